package actors

import (
	"context"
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

func (n *Network[T]) snapshot(from, to int, question *messages.Inspect) ([]NodeState, error) {
	first := n.layout.First[from]
	answers, err := n.inspect(first, n.layout.First[to], question)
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

// inspect returns the answer of each actor from first up to end.
func (n *Network[T]) inspect(first, end int, question *messages.Inspect) ([]*messages.State, error) {
	err := n.do(context.Background(), &node.AskRequest{First: first, Questions: slices.Repeat([]messages.Message{question}, end-first)})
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
	return n.assign(index, func(from, units int) *messages.Assign {
		share := make([]messages.Parameter, len(parameters))
		for i, p := range parameters {
			described := &n.graph.Nodes[index]
			first, end := described.Element(p.Name, len(p.Data), from), described.Element(p.Name, len(p.Data), from+units)
			share[i] = messages.Parameter{Name: p.Name, Data: p.Data[first:end]}
		}
		return &messages.Assign{Parameters: share}
	})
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
	return n.assign(index, func(from, units int) *messages.Assign { return &messages.Assign{Value: value.Columns(from, units)} })
}

// assign sends each of a node's parts its share.
func (n *Network[T]) assign(index int, share func(from, units int) *messages.Assign) error {
	var questions []messages.Message
	first := n.layout.First[index]
	for _, part := range n.layout.Parts[first:n.layout.First[index+1]] {
		questions = append(questions, share(part.From, part.Units))
	}
	return n.do(context.Background(), &node.AskRequest{First: first, Questions: questions})
}
