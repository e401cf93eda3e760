package actors

import (
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// augmentedLagrangian is pc-alm: hidden nodes descend, and learn from, L + Σ λ·(v − μ).
func augmentedLagrangian[T tensor.Float](n *Node[T]) conduct[T] {
	c := conduct[T]{term: lossTerm[T]{}, pace: inTurns[T](n.settings)}
	if w := n.part.Node.LossWeight; n.part.Node.Hidden() {
		// λ stiffens the node as half its rate of further loss weight would.
		m := &multiplier[T]{value: newGlidingDescent[T](n.settings, T(w/(w+n.settings.Own["inference.dual_rate"]/2)))}
		c.term, c.stepper = m, m
	}
	return c
}

func checkAugmentedLagrangian(_ *netbuild.Graph, s *Settings) error {
	if !(s.Own["inference.dual_rate"] >= 0 && s.Own["inference.dual_rate"] < 1e30) {
		return refuse("inference.dual_rate", "%v is out of range; use a number from 0 up", s.Own["inference.dual_rate"])
	}
	return nil
}

// multiplier is both the term and the stepper of a hidden node. Before each step but the first, λ gains dual_rate·(v − μ).
type multiplier[T tensor.Float] struct {
	lossTerm[T]
	restless[T]
	value         stepper[T]
	lambda, spare tensor.Matrix[T]
	due           []T // by row: the dual rate from its step until its next comparison, and otherwise 0
}

func (m *multiplier[T]) Begin(n *Node[T]) {
	m.lambda.Resize(n.batch, n.part.Units)
	m.spare.Resize(n.batch, n.part.Units)
	clear(m.lambda.Data)
	m.due = filled(m.due, n.batch, 0)
	m.value.Begin(n)
}

func (m *multiplier[T]) Compare(n *Node[T], rows tensor.Rows) {
	tensor.Ascend(rows, &m.lambda, &n.Value, &n.Prediction.Out, m.due)
	zeroAt(m.due, rows)
	m.lossTerm.Compare(n, rows)
	tensor.AddScaled(rows, &n.Own, &n.Own, &m.lambda, 1)
	n.Prediction.Back(rows, &m.spare, &m.lambda)
	tensor.AddScaled(rows, &n.Delta, &n.Delta, &m.spare, -1)
}

// Energies is L's share, without the multiplier's.
func (m *multiplier[T]) Energies(n *Node[T], rows tensor.Rows) { plainEnergies(n, rows) }

func (m *multiplier[T]) Move(n *Node[T], rows tensor.Rows) {
	m.value.Move(n, rows)
	for _, r := range rows {
		if n.steps < n.limit {
			m.due[r] = T(n.settings.Own["inference.dual_rate"])
		}
	}
}
