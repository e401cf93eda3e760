package stepper

import (
	"cmp"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// ForWaves returns the stepper of a node whose term holds its error.
func ForWaves[T tensor.Float](s *node.Settings) node.Stepper[T] {
	if Rule(s) == Spectral {
		return &spectral[T]{}
	}
	return Descent[T](s)
}

// spectral is e ← e − α·g/w, with one α for each row across the whole graph. In these variables the Hessian is w plus a
// term of about the outputs' rank, so α = 1 is nearly exact under a large w. Otherwise α is what would have reached the
// minimum along the last step (Barzilai and Borwein). The sums for that come up with the feedback. A node without moving
// parents decides, and its α goes down with the values.
type spectral[T tensor.Float] struct {
	Still[T]
	before              tensor.Matrix[T] // g at each row's last step
	rows                []rowStep
	rates               []T // by row: α/w
	along, change, left []T
	damper              damper[T]
}

type rowStep struct {
	alpha, highest float32
	turn           int32 // of its last step
	kinked         bool  // a multiplier has been at work in it
}

// Each step that raises a row's energy lowers its highest α by distrust, and each other one restores a little.
const (
	distrust, recovery = 0.8, 1.02
	leastHighest       = 0.02
	leastAlpha         = 1e-4
	mostAlpha          = 1e4
	// A moving multiplier changes the gradient too, which looks like curvature. So α then falls by at most this factor,
	// and no step is taken back.
	kinkedDrop = 0.6
	// A step that ends on a slope this many times steeper than it began is taken back, to about the minimum along it.
	// Lesser overshoots are part of the method, and undoing them slows it.
	farOvershot, mostTakenBack = 1000, 0.9
	mostGrowth                 = 3 // of an α above 1, in one wave
)

func (p *spectral[T]) Begin(s *node.State[T]) {
	s.Shape(&p.before)
	p.damper.begin(s)
	p.rows = tensor.Filled(p.rows, len(s.All), rowStep{alpha: 1, highest: mostAlpha, turn: -1})
	for _, byRow := range [...]*[]T{&p.rates, &p.along, &p.change, &p.left} {
		*byRow = tensor.Filled(*byRow, len(s.All), 0)
	}
}

// stiffness is the node's w. A free input has none, and goes by what its children make of it.
func stiffness[T tensor.Float](s *node.State[T]) T {
	return T(cmp.Or(s.Curvature.Own, s.Curvature.Total, 1))
}

// Measure notes what the last step achieved.
func (p *spectral[T]) Measure(s *node.State[T], rows tensor.Rows) {
	switch {
	case s.Step == 0:
	case p.damper.loss == nil:
		tensor.Secant(rows, &p.before, &s.Gradient, p.along, p.change, p.left)
	default:
		p.dampedSecant(s, rows)
	}
	w := stiffness(s)
	for _, r := range rows {
		var sums messages.Sums
		if rate := p.rates[r]; p.rows[r].turn == s.Turn {
			sums = messages.Sums{Along: float32(rate * p.along[r]), Change: float32(p.change[r] / w), Slope: float32(-rate * p.left[r])}
		}
		s.Notes[r].Sums = sums
	}
}

// dampedSecant is [tensor.Secant] with each unit weighed by the share of its step that the damper left.
func (p *spectral[T]) dampedSecant(s *node.State[T], rows tensor.Rows) {
	for _, r := range rows {
		var along, change, left T
		damped, now := p.damper.gradient.Row(int(r)), s.Gradient.Row(int(r))
		for u, before := range p.before.Row(int(r)) {
			share, drop := T(1), before-now[u]
			if before != 0 {
				share = damped[u] / before
			}
			along += damped[u] * drop
			change += share * drop * drop
			left += damped[u] * now[u]
		}
		p.along[r], p.change[r], p.left[r] = along, change, left
	}
}

func (p *spectral[T]) Move(s *node.State[T], rows tensor.Rows) {
	// A squared loss alone has curvature w, so a longer step overshoots. A flat loss, or none, needs longer ones.
	longest := float32(mostAlpha)
	if s.Part.Node.Loss == loss.Squared && s.Curvature.Own > 0 {
		longest = 1
	}
	w, from := stiffness(s), 0
	for i, r := range rows {
		row, note := &p.rows[r], &s.Notes[r]
		if note.Rate == 0 {
			note.Rate = row.choose(note)
		}
		if note.Rate < 0 {
			p.stride(s, rows[from:i], w)
			p.retreat(s, r, -note.Rate)
			from = i + 1
			continue
		}
		row.alpha, row.turn = min(note.Rate, longest), s.Turn
		p.rates[r] = T(row.alpha) / w
	}
	p.stride(s, rows[from:], w)
}

// retreat takes back a share of a row's last step, if that was in the last wave. What is left counts as the step.
func (p *spectral[T]) retreat(s *node.State[T], r int32, share float32) {
	row, direction := &p.rows[r], &p.before
	if row.turn != s.Turn-1 {
		return
	}
	if p.damper.loss != nil {
		direction = &p.damper.gradient
	}
	eps, back := s.Variable.Row(int(r)), T(share)*p.rates[r]
	for u, g := range direction.Row(int(r)) {
		eps[u] += back * g
	}
	row.alpha, row.turn, p.rates[r] = (1-share)*row.alpha, s.Turn, p.rates[r]-back
}

func (p *spectral[T]) stride(s *node.State[T], rows tensor.Rows, w T) {
	if p.damper.loss == nil {
		tensor.Stride(rows, s.Variable, &p.before, &s.Gradient, p.rates)
		return
	}
	tensor.Stride(rows, s.Variable, &p.before, p.damper.damp(s, rows, p.rates, 1/w), p.rates)
	tensor.Copy(rows, &p.before, &s.Gradient)
}

// choose returns the next α, or minus the share of the last step to take back. A step has raised the energy if the slope along it is now steeper uphill than it was downhill.
func (r *rowStep) choose(note *messages.Note) float32 {
	last := note.Sums
	r.kinked = r.kinked || note.Busy&messages.Multiplier != 0
	best := last.Along / last.Change
	if !(last.Along > 0 && best < mostAlpha*mostAlpha) { // The energy does not curve upward along it, or there was none.
		return min(r.alpha, r.highest)
	}
	if before := last.Slope - last.Along; last.Slope > -before {
		r.highest = max(distrust*min(r.highest, max(r.alpha, 1)), leastHighest)
	} else {
		r.highest = min(recovery*r.highest, mostAlpha)
	}
	if before := last.Slope - last.Along; !r.kinked && before < 0 && last.Slope > -farOvershot*before {
		return -min(last.Slope/last.Along, mostTakenBack)
	}
	if r.kinked {
		best = max(best, kinkedDrop*r.alpha)
	}
	return max(leastAlpha, min(best, r.highest, mostGrowth*max(r.alpha, 1)))
}
