package stepper

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// A hidden loss such as quartic is flat near its minimum, so the units of one row differ in curvature by orders of
// magnitude, and most lie far below the bound. Their rows may therefore go far beyond the safe rate, while each unit is
// held back by its own curvature h: it steps at 1/(1/rate + h).

// flatGain is how many times higher such a row's gain may go.
const flatGain = 1e4

// damper holds each unit back by its own curvature.
type damper[T tensor.Float] struct {
	loss     *loss.Kind       // nil where there is nothing to damp
	gradient tensor.Matrix[T] // g/(1 + rate·h)
}

// begin takes up a hidden node's loss, if its curvature varies without limit.
func (d *damper[T]) begin(s *node.State[T]) {
	if described := s.Part.Node; described.Hidden() && !described.Energy {
		if kind := loss.Find(described.Loss); !kind.Mild {
			d.loss = kind
			s.Shape(&d.gradient)
		}
	}
}

// damp returns the gradient that the rows are to descend. It also lowers their rates, though not below safe, so that no
// unit moves further than half of its row's largest error: a loss that is flat here may be steep beyond that.
func (d *damper[T]) damp(s *node.State[T], rows tensor.Rows, rates []T, safe T) *tensor.Matrix[T] {
	tensor.AddScaled(rows, &d.gradient, &s.Value, &s.Prediction.Out, -1)
	tensor.Peak(rows, &d.gradient, s.Scratch)
	loss.Stiffness(d.loss, s.Weight, rows, &s.Block, &d.gradient)
	for _, r := range rows {
		if reach := s.Scratch[r] / 2; rates[r]*s.Residual[r] > reach {
			rates[r] = min(rates[r], max(safe, reach/s.Residual[r]))
		}
		damped := d.gradient.Row(int(r))
		for u, g := range s.Gradient.Row(int(r)) {
			if h := damped[u]; h > 0 && tensor.Finite(float64(h)) {
				g /= 1 + rates[r]*h
			}
			damped[u] = g
		}
	}
	return &d.gradient
}
