package actors

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
)

// Memory is all that a network takes from one batch to the next. It does not depend on where the actors run.
type Memory struct {
	Phase uint32 // keys noise, the sign of a centered nudge and simulated faults
	// Kinds holds, for each small kind of state, every actor's numbers. An actor that has none of a kind has nil.
	Kinds map[string][][]float64
	// Bulk says how many numbers each actor has of the kinds that are as large as the parameters. [Network.ReadBulk] and
	// [Network.WriteBulk] copy those.
	Bulk map[string][]int
}

// ErrOtherNetwork is the error of a [Memory] that does not fit.
var ErrOtherNetwork = errors.New("the state is that of another network")

// Phases returns how many phases the network has begun.
func (n *Network[T]) Phases() uint32 { return n.phases }

// Remember copies the network's memory, and changes nothing.
func (n *Network[T]) Remember() (*Memory, error) {
	states, err := n.inspect(0, len(n.layout.Parts), &messages.Inspect{Want: messages.WantMemory})
	if err != nil {
		return nil, err
	}
	m := &Memory{Phase: n.phases, Kinds: map[string][][]float64{}, Bulk: map[string][]int{}}
	for part, state := range states {
		for _, p := range state.Memory {
			if m.Kinds[p.Name] == nil {
				m.Kinds[p.Name] = make([][]float64, len(states))
			}
			m.Kinds[p.Name][part] = p.Data
		}
		for _, p := range state.Bulk {
			if m.Bulk[p.Name] == nil {
				m.Bulk[p.Name] = make([]int, len(states))
			}
			if part < n.layout.PerReplica() { // The other replicas have the same.
				m.Bulk[p.Name][part] = p.Len()
			}
		}
	}
	return m, nil
}

// Recall puts the network back in a state that one of the same graph and settings had. lengths says how many numbers of
// each kind each actor had, and fill gives a kind's numbers, end to end, from a position on.
func (n *Network[T]) Recall(phase uint32, lengths map[string][]int, fill func(kind string, from int, numbers []float64) error) error {
	present, err := n.Remember()
	if err != nil {
		return err
	}
	if err := n.checkLengths(lengths, present.Bulk); err != nil {
		return err
	}
	kinds := slices.Sorted(maps.Keys(lengths))
	assigns := make([]messages.Assign, len(n.layout.Parts))
	for _, kind := range kinds {
		if present.Bulk[kind] != nil {
			continue
		}
		numbers := make([]float64, sum(lengths[kind]))
		if err := fill(kind, 0, numbers); err != nil {
			return err
		}
		for part, length := range lengths[kind] {
			if length > 0 {
				assigns[part].Memory = append(assigns[part].Memory, messages.Vector(kind, numbers[:length]))
			}
			numbers = numbers[length:]
		}
	}
	questions := make([]messages.Message, len(assigns))
	for part := range assigns {
		questions[part] = &assigns[part]
	}
	n.coordinator.Phase, n.phases, n.learnable = phase, phase, false
	clear(n.assigned)
	for part, length := range lengths[node.MemoryAssigned] {
		if length > 0 {
			index, _ := n.graph.Index(n.layout.Parts[part].Node.Name)
			n.assigned[index] = true
		}
	}
	err = n.ask(0, questions)
	for _, kind := range kinds {
		if err == nil && present.Bulk[kind] != nil {
			err = n.WriteBulk(kind, lengths[kind], func(from int, numbers []float64) error { return fill(kind, from, numbers) })
		}
	}
	return err
}

func (n *Network[T]) checkLengths(lengths, bulk map[string][]int) error {
	for kind, byPart := range lengths {
		if len(byPart) != len(n.layout.Parts) {
			return fmt.Errorf("%w, which has other actors", ErrOtherNetwork)
		}
		for part, length := range byPart {
			absent := length == 0 && kind != node.MemoryParameters
			if bulk[kind] != nil && !absent && length != bulk[node.MemoryParameters][part] {
				return fmt.Errorf("%w, whose node %q has other parameters", ErrOtherNetwork, n.layout.Parts[part].Node.Name)
			}
		}
	}
	if lengths[node.MemoryParameters] == nil {
		return fmt.Errorf("%w, which has other actors", ErrOtherNetwork)
	}
	return nil
}
