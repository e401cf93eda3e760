package actors

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// Memory is all that a network takes from one batch to the next. It does not depend on where the actors run.
type Memory struct {
	Phase uint32 // keys noise, the sign of a centered nudge and simulated faults
	// Kinds holds, for each kind of state, every actor's numbers. An actor that has none of a kind has nil.
	Kinds map[string][][]float64
}

// ErrOtherNetwork is the error of a [Memory] that does not fit.
var ErrOtherNetwork = errors.New("the state is that of another network")

// Finite reports whether all parameters are finite.
func (m *Memory) Finite() bool {
	return !slices.ContainsFunc(m.Kinds[node.MemoryParameters], func(numbers []float64) bool { return !tensor.AllFinite(numbers) })
}

// Phases returns how many phases the network has begun.
func (n *Network[T]) Phases() uint32 { return n.coordinator.Phase }

// Remember copies the network's memory, and changes nothing.
func (n *Network[T]) Remember() (*Memory, error) {
	states, err := n.inspect(0, len(n.layout.Parts), &messages.Inspect{Want: messages.WantParameters | messages.WantMemory})
	if err != nil {
		return nil, err
	}
	m := &Memory{Phase: n.coordinator.Phase, Kinds: map[string][][]float64{}}
	for part, state := range states {
		for _, p := range append(state.Memory, messages.Parameter{Name: node.MemoryParameters, Data: messages.Flatten(state.Parameters)}) {
			if m.Kinds[p.Name] == nil {
				m.Kinds[p.Name] = make([][]float64, len(states))
			}
			m.Kinds[p.Name][part] = p.Data
		}
	}
	return m, nil
}

// Recall puts the network back where [Network.Remember] found one of the same graph and settings.
func (n *Network[T]) Recall(m *Memory) error {
	states, err := n.inspect(0, len(n.layout.Parts), &messages.Inspect{Want: messages.WantParameters})
	if err != nil {
		return err
	}
	kinds := slices.Sorted(maps.Keys(m.Kinds))
	if m.Kinds[node.MemoryParameters] == nil || slices.ContainsFunc(kinds, func(kind string) bool { return len(m.Kinds[kind]) != len(states) }) {
		return fmt.Errorf("%w, which has other actors", ErrOtherNetwork)
	}
	questions := make([]messages.Message, len(states))
	for part, state := range states {
		assign := &messages.Assign{Parameters: state.Parameters}
		if !messages.Unflatten(assign.Parameters, m.Kinds[node.MemoryParameters][part]) {
			return fmt.Errorf("%w, whose node %q has other parameters", ErrOtherNetwork, n.layout.Parts[part].Node.Name)
		}
		for _, kind := range kinds {
			if numbers := m.Kinds[kind][part]; kind != node.MemoryParameters && len(numbers) > 0 {
				assign.Memory = append(assign.Memory, messages.Vector(kind, numbers))
			}
		}
		questions[part] = assign
	}
	n.coordinator.Phase, n.learnable = m.Phase, false
	return n.do(context.Background(), &node.AskRequest{Questions: questions})
}
