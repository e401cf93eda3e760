package algorithm

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// epc takes the errors e = v − μ as its variables, so a node's move carries all its descendants along. Each step
// therefore takes a sweep of values down the graph, and one of total gradients back.
var epc = Algorithm{
	Name: "epc", Parts32: epcParts[float32], Parts64: epcParts[float64],
	Traits: Traits{Acyclic: true, ForwardStart: true, LockStep: true},
}

func epcParts[T tensor.Float](self *node.Self[T]) node.Parts[T] {
	if !self.Part.Node.Hidden() {
		return node.Parts[T]{Term: node.LossTerm[T]{}, Pace: node.Sweeps}
	}
	term := &errorVariable[T]{}
	return node.Parts[T]{Term: term, Stepper: stepper.Safe[T](self.Settings, 1), Learner: byOwnLoss[T]{term: term}, Pace: node.Sweeps}
}

// errorVariable is the term of a hidden node.
type errorVariable[T tensor.Float] struct {
	node.LossTerm[T]
	eps      tensor.Matrix[T]
	ownDelta tensor.Matrix[T] // ∂(w ℓ)/∂drive at a fixed value
}

func (e *errorVariable[T]) Traits() node.Traits { return node.Relays }

func (e *errorVariable[T]) Begin(s *node.State[T]) {
	s.Zeroed(&e.eps)
	s.Shape(&e.ownDelta)
}

func (e *errorVariable[T]) Compare(s *node.State[T], rows tensor.Rows) {
	tensor.AddScaled(rows, &s.Value, &s.Prediction.Out, &e.eps, 1)
	e.LossTerm.Compare(s, rows)
	tensor.Copy(rows, &e.ownDelta, &s.Delta)
}

// Measure adds to Delta what the drive changes by way of the value.
func (e *errorVariable[T]) Measure(s *node.State[T], rows tensor.Rows, feedback *tensor.Matrix[T]) {
	e.LossTerm.Measure(s, rows, feedback)
	s.Prediction.Back(rows, &s.Delta, &s.Gradient)
	tensor.AddScaled(rows, &s.Delta, &s.Delta, &e.ownDelta, 1)
}

func (e *errorVariable[T]) Stepped(s *node.State[T], rows tensor.Rows) {
	tensor.AddScaled(rows, &e.eps, &s.Value, &s.Prediction.Out, -1)
}

// byOwnLoss learns by Eq. 17, without what the node has relayed.
type byOwnLoss[T tensor.Float] struct {
	node.Hebbian[T]
	term *errorVariable[T]
}

func (l byOwnLoss[T]) Gradient(s *node.State[T], t function.Tile, dst []T) {
	s.Synapses.Gradient(t, dst, &l.term.ownDelta, s.Parents)
}
