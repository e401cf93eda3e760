package algorithm

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// zil is z-il: pc in lock-step at rate 1 from a forward start, on a levelled graph. The first error to reach a node is
// then backpropagation's, and its parents have not moved yet, so that is the step at which it learns.
var zil = Algorithm{
	Name: "z-il", Parts32: zilParts[float32], Parts64: zilParts[float64], Check: checkZIL,
	Defaults: func(d *Defaults) { d.Rate, d.HiddenLossWeight = 1, 1 },
	Reshape:  (*netbuild.Graph).Levelled, Steps: (*netbuild.Graph).Levels,
	Traits: Traits{Acyclic: true, ForwardStart: true, LockStep: true, FixedSteps: true, OwnSteps: true, Additive: true},
}

func zilParts[T tensor.Float](self *node.Self[T]) node.Parts[T] {
	if self.Part.Node.Level == netbuild.Aside { // Its errors would reach some parents too early.
		return node.Parts[T]{Term: idleTerm[T]{}}
	}
	parts := node.Parts[T]{Term: node.LossTerm[T]{}, Learner: &onArrival[T]{}}
	if self.Part.Node.Hidden() {
		parts.Stepper = untilLearned[T]{}
	}
	return parts
}

func checkZIL(g *netbuild.Graph, s *node.Settings) error {
	for i := range g.Nodes {
		switch n := &g.Nodes[i]; {
		case !n.Hidden():
		case n.Loss != loss.Squared:
			return n.Refuse("loss", "z-il passes errors on exactly only through squared hidden losses; use squared")
		case n.LossWeight != 1:
			return n.Refuse("loss_weight", "z-il passes errors on exactly only at a hidden weight of 1; use 1")
		}
	}
	switch {
	case s.Rate != 1:
		return Refuse("inference.rate", "z-il passes errors on exactly only at rate 1; remove this key")
	case s.Momentum > 0:
		return Refuse("inference.momentum", "z-il passes errors on exactly only without momentum; remove this key")
	case s.Steps < g.Levels():
		return Refuse("inference.steps", "the error needs %d steps to reach every node; remove this key", g.Levels())
	}
	return nil
}

// untilLearned holds a node still from the step at which it learns. Later moves would change no update, and since rate 1
// is unstable, they would make a deep network diverge.
type untilLearned[T tensor.Float] struct{ stepper.Plain[T] }

func (u untilLearned[T]) Move(s *node.State[T], rows tensor.Rows) {
	var rate T
	if s.Step <= s.Part.Node.Level {
		rate = 1
	}
	u.MoveAt(s, rows, rate)
}

// onArrival learns from the step that equals the node's distance from the outputs.
type onArrival[T tensor.Float] struct {
	node.Hebbian[T]
	gradient [][]T
	taken    bool
}

func (l *onArrival[T]) Begin(s *node.State[T], _ *messages.Plan) {
	l.gradient, l.taken = tensor.ZerosLike(l.gradient, s.Synapses.Arrays()), false
}

func (l *onArrival[T]) Compared(s *node.State[T]) {
	if l.taken || s.Step != s.Part.Node.Level {
		return
	}
	for _, t := range s.Synapses.Tiles() {
		l.Hebbian.Gradient(s, t, l.gradient[t.Array][t.From:t.To])
	}
	l.taken = true
}

func (l *onArrival[T]) Gradient(_ *node.State[T], t function.Tile, dst []T) {
	copy(dst, l.gradient[t.Array][t.From:t.To])
}
