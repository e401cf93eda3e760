package algorithm

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// eqprop is equilibrium propagation. It learns from (∂E/∂θ at the nudged state − ∂E/∂θ at the free state) / β.
var eqprop = Algorithm{
	Name: "eqprop", Parts32: eqpropParts[float32], Parts64: eqpropParts[float64], Phases: freeThenNudged,
	Traits: Traits{Descends: true, Energy: true, Nudges: true, Samples: true, Additive: true},
}

func eqpropParts[T tensor.Float](self *node.Self[T]) node.Parts[T] {
	parts := energyParts(self, stepper.Motion[T](self.Settings))
	parts.Learner = &contrast[T]{}
	return parts
}

// contrast is the learner of eqprop. An edge's ∂E/∂θ is δ ⊗ in, with δ = −ρ(s). Its change is formed as
// Δδ ⊗ in_before + δ ⊗ Δin, which does not cancel, and is one product once the two pairs are stacked.
type contrast[T tensor.Float] struct {
	node.Hebbian[T]
	shift    tensor.Matrix[T] // δ at the free state, and at the end its change over β
	before   tensor.Matrix[T] // δ
	inBefore parentsCopy[T]
	deltas   tensor.Matrix[T] // stacked
	ins      []tensor.Matrix[T]
}

func (c *contrast[T]) Begin(s *node.State[T], next *messages.Plan) {
	if next.Resume {
		copyOf(s.All, &c.shift, &s.Delta)
		c.remember(s)
	}
}

func (c *contrast[T]) remember(s *node.State[T]) {
	copyOf(s.All, &c.before, &s.Delta)
	c.inBefore.take(s)
}

// stack pairs Δδ with in_before, and delta with Δin, for the change since remember.
func (c *contrast[T]) stack(s *node.State[T], delta *tensor.Matrix[T]) {
	top, bottom := halves(&c.deltas, len(s.All), s.Part.Units)
	tensor.AddScaled(s.All, &top, &s.Delta, &c.before, -1)
	tensor.Scale(s.All, &top, &top, T(1/s.Beta))
	tensor.Scale(s.All, &bottom, delta, T(1/s.Beta))
	if c.ins == nil {
		c.ins = make([]tensor.Matrix[T], len(s.Parents))
	}
	for p, fixed := range s.FixedParents {
		if !fixed {
			top, bottom = halves(&c.ins[p], len(s.All), s.Parents[p].Cols)
			tensor.Copy(s.All, &top, &c.inBefore.values[p])
			tensor.AddScaled(s.All, &bottom, &s.Parents[p], &c.inBefore.values[p], -1)
		}
	}
}

func halves[T tensor.Float](m *tensor.Matrix[T], rows, cols int) (top, bottom tensor.Matrix[T]) {
	m.Resize(2*rows, cols)
	top, bottom = *m, *m
	top.Rows, bottom.Rows, bottom.Data = rows, rows, m.Data[rows*cols:]
	return top, bottom
}

func (c *contrast[T]) End(s *node.State[T]) {
	if s.Resume {
		tensor.AddScaled(s.All, &c.shift, &c.shift, &s.Delta, -1)
		tensor.Scale(s.All, &c.shift, &c.shift, T(-1/s.Beta))
		c.stack(s, &s.Delta)
	}
}

// weighsFixed reports whether a tile is of the bias or a fixed parent, so that only δ's change counts.
func weighsFixed[T tensor.Float](s *node.State[T], t function.Tile) bool {
	p, weighs := s.Synapses.Weighs(t)
	return !weighs || s.FixedParents[p]
}

func (c *contrast[T]) Gradient(s *node.State[T], t function.Tile, dst []T) {
	switch {
	case !s.Resume:
		clear(dst)
	case weighsFixed(s, t):
		s.Synapses.Gradient(t, dst, &c.shift, s.Parents)
	default:
		s.Synapses.Gradient(t, dst, &c.deltas, c.ins)
	}
}
