package stepper

import (
	"cmp"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/tensor"
)

// rate: auto starts from the inverse of the node's curvature bound, which is safe but slow. Each row then adapts to what
// its last step u achieved: the share of the slope along u that is left,
//
//	ρ = (g now · u) / (g then · u),
//
// which is 1 for no progress, 0 at the minimum along u, and below −1 where the step was unstable.

// rowRate is one row's way of stepping.
type rowRate[T tensor.Float] struct {
	gain     T // its rate, in units of the safe one
	momentum T
	headroom T // multiplies its highest gain: 1, or flatGain
	trust    T // the share of the highest gain that it may still take
	run      T // steps since its momentum was dropped
}

// tuner adapts a row's rate to ρ. highest is the gain at which the node would cancel its own error in one step.
type tuner[T tensor.Float] func(r *rowRate[T], rho, highest T)

// inputGain is the highest gain of a free input, which has no error of its own to go by.
const inputGain = 30

// leastGain keeps a row that is upset by its neighbours from stalling.
const leastGain = 1e-3

// guard keeps a momentum, and slows a row that overshoots: the bound can be too low where a function bends sharply.
func guard[T tensor.Float](r *rowRate[T], rho, momentum T) {
	if rho < -1 {
		r.gain, r.momentum = max(r.gain/2, leastGain), 0
	} else {
		r.gain, r.momentum = min(r.gain*1.1, r.headroom), momentum
	}
}

// restart is for lock-step: Nesterov's growing momentum, dropped whenever the row passes the minimum along its path.
func restart[T tensor.Float](r *rowRate[T], rho, _ T) {
	r.run++
	if rho < 0 {
		r.run = 1
	}
	guard(r, rho, r.run/(r.run+3))
}

// restartGently is restart for asynchronous nodes on a graph with cycles, where momentum above ½ is unstable.
func restartGently[T tensor.Float](r *rowRate[T], rho, highest T) {
	restart(r, rho, highest)
	r.momentum = min(r.momentum, 0.5)
}

// secant is for asynchronous nodes that take turns. A child answers after its
// own step, which follows its parent's, so the curvature that a node really meets is far below the bound. The rate is
// therefore scaled to what would have reached the minimum along the last step (Barzilai and Borwein). Each unstable step
// costs trust, so a row that keeps failing ends at the safe rate.
func secant[T tensor.Float](r *rowRate[T], rho, highest T) {
	const aim, mostGrowth, distrust = 0.9, 3, 0.97
	factor := T(1) // A slope that has grown is the neighbours' doing, and says nothing of the rate.
	if rho < 1 {
		factor = min(aim/(1-rho), mostGrowth)
	}
	if rho < -1 {
		r.trust *= distrust
	}
	floor, ceiling := max(min(1, r.gain/2), leastGain), max(1, r.headroom*highest*r.trust)
	r.gain = max(floor, min(r.gain*factor, ceiling))
}

// adaptive is the stepper of rate: auto.
type adaptive[T tensor.Float] struct {
	withMomentum[T]
	tune          tuner[T]
	share         T    // of the safe rate
	bold          bool // its feedback is fresh and its momentum its own, so it can trust ρ to find a flat loss's rate
	damper        damper[T]
	rows          []rowRate[T]
	before, after []T // by row: g·u before and after its last step
}

func (a *adaptive[T]) Begin(s *node.State[T]) {
	a.withMomentum.Begin(s)
	first := rowRate[T]{gain: 1, headroom: 1, trust: 1}
	if a.bold {
		a.damper.begin(s)
	}
	if a.damper.loss != nil {
		first.headroom = flatGain
	}
	a.rows = tensor.Filled(a.rows, len(s.All), first)
	a.before, a.after = tensor.Filled(a.before, len(s.All), 0), tensor.Filled(a.after, len(s.All), 0)
}

func (a *adaptive[T]) Move(s *node.State[T], rows tensor.Rows) {
	tensor.Dot(rows, &s.Gradient, &a.velocity, a.after)
	bound := s.Curvature.Delayed
	safe, highest := a.share/T(bound), T(bound/cmp.Or(s.Curvature.Own, bound/inputGain))
	for _, r := range rows {
		row := &a.rows[r]
		if a.resumes(s, r) || a.before[r] <= 0 {
			row.momentum, row.run = 0, 1
		} else {
			a.tune(row, a.after[r]/a.before[r], highest)
		}
		a.rates[r], a.momentums[r] = safe*row.gain, row.momentum
	}
	gradient := &s.Gradient
	if a.damper.loss != nil {
		gradient = a.damper.damp(s, rows, a.rates, safe)
	}
	a.move(s, rows, gradient)
	tensor.Dot(rows, &s.Gradient, &a.velocity, a.before)
}
