package actors

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// zeroDivergence is z-il: pc in lock-step at rate 1 from a forward start, on a levelled graph. The first error to reach
// a node is then backpropagation's, and its parents have not moved yet, so that is the step at which it learns.
func zeroDivergence[T tensor.Float](n *Node[T]) conduct[T] {
	if n.part.Node.Level == netbuild.Aside { // Its errors would reach some parents too early.
		return conduct[T]{term: idleTerm[T]{}, pace: &lockStep[T]{}}
	}
	c := conduct[T]{term: lossTerm[T]{}, pace: &lockStep[T]{}, learner: &onArrival[T]{}}
	if n.part.Node.Hidden() {
		c.stepper = untilLearned[T]{}
	}
	return c
}

func checkZeroDivergence(g *netbuild.Graph, s *Settings) error {
	for i := range g.Nodes {
		n := &g.Nodes[i]
		switch {
		case !n.Hidden():
		case n.Loss != loss.Squared:
			return n.Refuse("loss", "z-il passes errors on exactly only through squared hidden losses; use squared")
		case n.LossWeight != 1:
			return n.Refuse("loss_weight", "z-il passes errors on exactly only at a hidden weight of 1; use 1")
		}
	}
	switch {
	case s.Rate != 1:
		return refuse("inference.rate", "z-il passes errors on exactly only at rate 1; remove this key")
	case s.Momentum > 0:
		return refuse("inference.momentum", "z-il passes errors on exactly only without momentum; remove this key")
	case s.Steps < g.Levels():
		return refuse("inference.steps", "the error needs %d steps to reach every node; remove this key", g.Levels())
	}
	return nil
}

// untilLearned holds a node still from the step at which it learns. Later moves would change no update, and since rate 1
// is unstable, they would make a deep network diverge.
type untilLearned[T tensor.Float] struct{ plain[T] }

func (untilLearned[T]) Move(n *Node[T], rows tensor.Rows) {
	var rate T
	if n.steps <= n.part.Node.Level {
		rate = 1
	}
	tensor.Descend(rows, &n.Value, &n.outgoing, &n.Own, n.sumFeedback(rows), rate, n.residual, n.moved)
}

// onArrival learns from the step that equals the node's distance from the outputs.
type onArrival[T tensor.Float] struct {
	atEnd[T]
	gradient [][]T
	taken    bool
}

func (l *onArrival[T]) Begin(n *Node[T], _ *messages.Plan) {
	l.gradient, l.taken = cleared(l.gradient, n.optimizer.arrays), false
}

func (l *onArrival[T]) Compared(n *Node[T]) {
	if l.taken || n.steps != n.part.Node.Level {
		return
	}
	for _, t := range n.optimizer.tiles {
		n.function.Gradient(t, l.gradient[t.Array][t.From:t.To], &n.Delta, n.in)
	}
	l.taken = true
}

func (l *onArrival[T]) Gradient(_ *Node[T], t function.Tile, dst []T) {
	copy(dst, l.gradient[t.Array][t.From:t.To])
}
