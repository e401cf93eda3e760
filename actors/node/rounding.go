package node

import (
	"math"
	"math/bits"

	"github.com/settle-sim/settle/tensor"
)

// A gradient is no finer than the rounding of the node's own value, and of its children's predictions, whose numbers may
// be far larger. Each child says with its feedback how much it adds. That gives a ceiling on what rounding can explain.
// Most rows come to rest well below it, so a node loosens its tolerance toward it only once it has stopped making progress.
const (
	// roundings is how many of them the ceiling allows for, since a prediction is a sum and an activation.
	roundings = 4
	// patience is how many steps under the ceiling may bring no lower residual.
	patience = 12
	// loosening is the least factor by which the tolerance then grows.
	loosening = 1.25
	// plain is the share of the ceiling up to which it goes straight to the lowest residual. Above that, a pause in a real
	// descent is as likely a cause.
	plain = 0.125
)

// roundingFloor is the tolerance that rounding has been seen to require in this phase.
type roundingFloor[T tensor.Float] struct {
	level  T
	lowest T   // residual since it came under the ceiling, or 0
	step   int // at which it last looked
	stalls int // since the lowest
}

// observe takes in the largest residual of a node that is outside its tolerance, once a step.
func (f *roundingFloor[T]) observe(step int, residual, within, ceiling T) {
	f.step = step
	switch {
	case residual > ceiling, !tensor.Finite(float64(residual + ceiling)):
		f.lowest, f.stalls = 0, 0
	case f.lowest == 0 || residual < f.lowest:
		f.lowest, f.stalls = residual, 0
	case f.stalls < patience:
		f.stalls++
	default:
		f.level, f.stalls = min(max(min(f.lowest, plain*ceiling), loosening*within), ceiling), 0
	}
}

// updateMagnitude follows a comparison. Sizes soon stop changing, so it looks only after the 1st, 2nd, 4th and so on.
func (a *activity[T]) updateMagnitude() {
	c := &a.shares
	c.comparisons++
	if a.Settings.Tolerance != Auto || len(c.gains) == 0 || bits.OnesCount32(c.comparisons) > 1 {
		return
	}
	c.magnitude = max(peakOf(&a.Value), peakOf(&a.Prediction.Out))
	for p, gain := range c.gains {
		if gain > 0 { // Large terms may cancel in the drive.
			c.magnitude = max(c.magnitude, math.Sqrt(gain)*peakOf(&a.Parents[p]))
		}
	}
}

func peakOf[T tensor.Float](m *tensor.Matrix[T]) (peak float64) {
	for r := range m.Rows {
		peak = max(peak, float64(tensor.VecFinitePeak(m.Row(r))))
	}
	return peak
}

// roundingFor returns how far the feedback to a parent may be off, in units of the roundoff.
func (a *activity[T]) roundingFor(parent int) float32 {
	c := &a.shares
	if !c.wanted || parent >= len(c.gains) {
		return 0
	}
	return float32(c.byDrive * math.Sqrt(c.gains[parent]) * c.magnitude)
}

// childrenRounding adds up what the children have said of it.
func (a *activity[T]) childrenRounding() T {
	return T(a.addShares(0, func(l *link[T]) float64 { return float64(l.rounding) }))
}
