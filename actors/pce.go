package actors

import (
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// errorValues is the thesis's Algorithm 3: a node with a squared loss holds an error value ε, which chases v − μ and
// stands in for it. Other outputs behave as under pc.
func errorValues[T tensor.Float](n *Node[T]) conduct[T] {
	c := predictiveCoding(n)
	if n.part.Node.Loss != loss.Squared {
		return c
	}
	e := &errorValue[T]{}
	if n.part.Node.Hidden() {
		// The lag of ε already acts as momentum, and halves the stable rate.
		e.value = newGlidingDescent[T](n.settings, 0.5)
	}
	c.term, c.stepper = e, e
	return c
}

func checkErrorValues(g *netbuild.Graph, s *Settings) error {
	if !(s.Own["inference.error_rate"] > 0 && s.Own["inference.error_rate"] < 2) {
		return refuse("inference.error_rate", "error values cannot settle at %v; use a rate between 0 and 2", s.Own["inference.error_rate"])
	}
	for _, n := range g.Nodes {
		if n.Hidden() && n.Loss != loss.Squared {
			return n.Refuse("loss", "pc-e has no error value for the hidden loss %s; use squared, or algorithm: pc", n.Loss)
		}
	}
	return nil
}

// errorValue is both the term and the stepper of such a node.
type errorValue[T tensor.Float] struct {
	lossTerm[T]
	value     stepper[T] // nil in an output
	eps, lost tensor.Matrix[T]
	lag       tensor.Matrix[T] // ε − (v − μ), which is the gradient that ε descends
	rate      []T
	none      []T // ε has no momentum
}

func (e *errorValue[T]) Begin(n *Node[T]) {
	rows, units := n.batch, n.part.Units
	keepRows(&e.eps, rows, units)
	e.lost.Resize(rows, units)
	e.lag.Resize(rows, units)
	clear(e.lost.Data)
	if n.settings.Init != InitCarry {
		clear(e.eps.Data)
	}
	e.rate, e.none = filled(e.rate, rows, T(n.settings.Own["inference.error_rate"])), filled(e.none, rows, 0)
	if e.value != nil {
		e.value.Begin(n)
	}
}

func (e *errorValue[T]) Compare(n *Node[T], rows tensor.Rows) {
	w := T(n.part.Node.LossWeight)
	tensor.Scale(rows, &n.Own, &e.eps, w)
	tensor.Scale(rows, &n.Delta, &e.eps, -w)
	n.Prediction.Back(rows, &n.Delta, &n.Delta)
}

// Energies goes by the true error, not by ε.
func (e *errorValue[T]) Energies(n *Node[T], rows tensor.Rows) { plainEnergies(n, rows) }

func (e *errorValue[T]) Errors(n *Node[T], dst *tensor.Matrix[T]) { tensor.Copy(n.all, dst, &e.eps) }

// Measure makes the residual cover |v − μ − ε|. An automatic tolerance is in the units of g, so there it is weighted.
func (e *errorValue[T]) Measure(n *Node[T], rows tensor.Rows) {
	tensor.AddScaled(rows, &e.lag, &n.Prediction.Out, &n.Value, -1)
	tensor.SumPeak(rows, &e.lag, &e.lag, &e.eps, n.Scratch)
	weight := T(1)
	if n.settings.Tolerance == Auto {
		weight = T(max(1, n.part.Node.LossWeight))
	}
	for _, r := range rows {
		if e.value == nil {
			n.residual[r] = 0
		}
		n.residual[r] = max(n.residual[r], weight*n.Scratch[r])
	}
}

// Move changes ε and v from the same old state (Eq. 21, 22).
func (e *errorValue[T]) Move(n *Node[T], rows tensor.Rows) {
	tensor.Glide(rows, &e.eps, &e.lag, &e.lost, &e.lag, e.rate, e.none, n.Scratch)
	if e.value != nil {
		e.value.Move(n, rows)
	}
}
