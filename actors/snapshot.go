package actors

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/suggest"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// NodeState is a copy of one node's state. A split node is shown whole.
type NodeState struct {
	Value, Error        tensor.Matrix[float64]
	Parameters, Updates []messages.Parameter
}

// Snapshot copies what is wanted of every node, in the graph's order. Updates are what Learn(schedule) would add.
func (n *Network[T]) Snapshot(want messages.Want, schedule float64) ([]NodeState, error) {
	return n.snapshot(0, len(n.graph.Nodes), &messages.Inspect{Want: want, Schedule: schedule})
}

// snapshot takes the parameters from the first replica, and the rows from all that had a share of the last batch.
func (n *Network[T]) snapshot(from, to int, question *messages.Inspect) ([]NodeState, error) {
	states, err := n.snapshotOf(0, from, to, question)
	rows := &messages.Inspect{Want: question.Want & (messages.WantValues | messages.WantOutputs)}
	for replica := 1; replica < n.settings.Replicas && rows.Want != 0 && err == nil; replica++ {
		if first, end := n.flights[n.latest].share(replica); first == end {
			continue
		}
		var more []NodeState
		more, err = n.snapshotOf(replica, from, to, rows)
		for i := range more {
			if !n.assigned[from+i] || rows.Want&messages.WantValues == 0 {
				joinRows(&states[i].Value, &more[i].Value)
				joinRows(&states[i].Error, &more[i].Error)
			}
		}
	}
	return states, err
}

func joinRows(whole, more *tensor.Matrix[float64]) {
	for r := range more.Rows {
		whole.Data = append(whole.Data[:whole.Rows*whole.Stride], more.Row(r)...)
		whole.Rows++
	}
}

func (n *Network[T]) snapshotOf(replica, from, to int, question *messages.Inspect) ([]NodeState, error) {
	first := n.layout.First[from]
	answers, err := n.inspect(n.layout.CopyOf(first, replica), n.layout.First[to]-first, question)
	if err != nil {
		return nil, err
	}
	states := make([]NodeState, to-from)
	for i := from; i < to; i++ {
		whole, size := &states[i-from], n.graph.Nodes[i].Size
		for part := n.layout.First[i]; part < n.layout.First[i+1]; part++ {
			state, at := answers[part-first], n.layout.Parts[part].From
			joinColumns(&whole.Value, &state.Value, at, size)
			joinColumns(&whole.Error, &state.Error, at, size)
			whole.Parameters, whole.Updates = joinUnits(whole.Parameters, state.Parameters), joinUnits(whole.Updates, state.Updates)
		}
	}
	return states, nil
}

// ask sends the actors from first on a question each. Their answers are the coordinator's States.
func (n *Network[T]) ask(first int, questions []messages.Message) error {
	if len(n.flying) > 0 {
		return errors.New("the nodes cannot be asked while batches are in flight; land those first")
	}
	return n.do(context.Background(), &node.AskRequest{First: first, Questions: questions})
}

// askCopies is ask in every replica, so that a node's copies stay the same.
func (n *Network[T]) askCopies(first int, questions []messages.Message) (err error) {
	for replica := 0; replica < n.settings.Replicas && err == nil; replica++ {
		err = n.ask(n.layout.CopyOf(first, replica), questions)
	}
	return err
}

// inspect returns the answers of so many actors from first on.
func (n *Network[T]) inspect(first, count int, question *messages.Inspect) ([]*messages.State, error) {
	err := n.ask(first, slices.Repeat([]messages.Message{question}, count))
	answers := n.coordinator.States
	n.coordinator.States = nil
	return answers, err
}

func joinColumns(whole, part *tensor.Matrix[float64], at, size int) {
	if part.Cols == size {
		*whole = *part
		return
	}
	if part.Rows > 0 && at == 0 {
		*whole = tensor.New[float64](part.Rows, size)
	}
	for r := range min(part.Rows, whole.Rows) {
		copy(whole.Row(r)[at:], part.Row(r))
	}
}

func joinUnits(whole, part []messages.Parameter) []messages.Parameter {
	if whole == nil {
		return part
	}
	for i, p := range part {
		whole[i].Shape[0] += p.Shape[0]
		whole[i].Data = append(whole[i].Data, p.Data...)
	}
	return whole
}

// SetParameters replaces some of a node's parameters.
func (n *Network[T]) SetParameters(index int, parameters []messages.Parameter) error {
	if len(parameters) == 0 {
		return nil
	}
	present, err := n.snapshot(index, index+1, &messages.Inspect{Want: messages.WantParameters})
	if err != nil {
		return err
	}
	for _, p := range parameters {
		if err := checkParameter(p, present[0].Parameters); err != nil {
			return fmt.Errorf("node %q: %w", n.graph.Nodes[index].Name, err)
		}
	}
	n.learnable = false
	return n.askCopies(n.layout.First[index], n.assigns(index, func(from, units int) *messages.Assign {
		share := make([]messages.Parameter, len(parameters))
		for i, p := range parameters {
			described := &n.graph.Nodes[index]
			first, end := described.Element(p.Name, len(p.Data), from), described.Element(p.Name, len(p.Data), from+units)
			share[i] = messages.Parameter{Name: p.Name, Data: p.Data[first:end]}
		}
		return &messages.Assign{Parameters: share}
	}))
}

func checkParameter(p messages.Parameter, present []messages.Parameter) error {
	var names []string
	for _, q := range present {
		switch names = append(names, q.Name); {
		case q.Name != p.Name:
		case !slices.Equal(p.Shape, q.Shape) || len(p.Data) != len(q.Data):
			return fmt.Errorf("%s has the shape %v, but got %v with %d numbers", p.Name, q.Shape, p.Shape, len(p.Data))
		case !tensor.AllFinite(p.Data):
			return fmt.Errorf("%s has a NaN or an infinity; use finite numbers", p.Name)
		default:
			return nil
		}
	}
	if names == nil {
		return fmt.Errorf("there is no %s, nor any other parameter", p.Name)
	}
	return fmt.Errorf("no parameter %q; %s", p.Name, suggest.Fix(p.Name, names))
}

// SetValue makes a hidden node start its next inference phase from these values. Further rows start from 0.
func (n *Network[T]) SetValue(index int, value tensor.Matrix[float64]) error {
	switch described := &n.graph.Nodes[index]; {
	case !described.Free():
		return fmt.Errorf("node %q is clamped; give its values as data", described.Name)
	case value.Rows < 1 || value.Cols != described.Size:
		return fmt.Errorf("node %q has %d units, but got %d rows of %d", described.Name, described.Size, value.Rows, value.Cols)
	case !tensor.AllFinite(value.Data):
		return fmt.Errorf("node %q: the value has a NaN or an infinity; use finite numbers", described.Name)
	}
	return n.StartAt(index, value)
}

// StartAt is SetValue without its checks. It also serves for the free cells of an input, if a completion follows.
func (n *Network[T]) StartAt(index int, value tensor.Matrix[float64]) error {
	n.assigned[index] = true
	return n.ask(n.layout.First[index], n.assigns(index, func(from, units int) *messages.Assign {
		return &messages.Assign{Value: value.Columns(from, units)}
	}))
}

// assigns returns a message for each of a node's parts.
func (n *Network[T]) assigns(index int, share func(from, units int) *messages.Assign) (questions []messages.Message) {
	for _, part := range n.layout.Parts[n.layout.First[index]:n.layout.First[index+1]] {
		questions = append(questions, share(part.From, part.Units))
	}
	return questions
}
