package algorithm

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// stdp learns from Δρ(s_i) ρ(s_j) + ρ(s_i) Δρ(s_j), added up over the nudged steps and divided by β.
var stdp = Algorithm{Name: "stdp", Parts32: stdpParts[float32], Parts64: stdpParts[float64], Phases: freeThenNudged, Traits: eqprop.Traits}

func stdpParts[T tensor.Float](self *node.Self[T]) node.Parts[T] {
	parts := energyParts(self, stepper.Motion[T](self.Settings))
	parts.Learner = &timing[T]{}
	return parts
}

// timing differs from contrast in adding up each step's change, from the state before it.
type timing[T tensor.Float] struct {
	contrast[T]
	sums   [][]T
	change tensor.Matrix[T] // one tile's
}

func (l *timing[T]) Begin(s *node.State[T], next *messages.Plan) {
	l.contrast.Begin(s, next)
	l.sums = tensor.ZerosLike(l.sums, s.Synapses.Arrays())
}

func (l *timing[T]) Compared(s *node.State[T]) {
	if !s.Resume {
		return
	}
	l.stack(s, &l.before)
	for _, t := range s.Synapses.Tiles() {
		if !weighsFixed(s, t) {
			l.change.Resize(1, t.To-t.From)
			s.Synapses.Gradient(t, l.change.Data, &l.deltas, l.ins)
			tensor.SGD(l.sums[t.Array][t.From:t.To], l.change.Data, tensor.Step{Rate: -1, Scale: 1})
		}
	}
	l.remember(s)
}

func (l *timing[T]) Gradient(s *node.State[T], t function.Tile, dst []T) {
	if weighsFixed(s, t) {
		l.contrast.Gradient(s, t, dst)
	} else {
		copy(dst, l.sums[t.Array][t.From:t.To])
	}
}
