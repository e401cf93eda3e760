// Package stepper holds the ways in which a node's value moves down its gradient. An algorithm calls [Descent], [Safe]
// or [Motion], which choose among them by the run's settings.
package stepper

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/tensor"
)

// Motion is [Descent], or Langevin sampling under a temperature.
func Motion[T tensor.Float](s *node.Settings) node.Stepper[T] {
	if s.Temperature > 0 {
		return &langevin[T]{}
	}
	return Descent[T](s)
}

// Safe is [Descent] with at most a share of the safe rate, and no momentum unless the settings give one.
func Safe[T tensor.Float](s *node.Settings, share T) node.Stepper[T] {
	momentum := T(max(s.Momentum, 0))
	if s.Rate == node.Auto {
		return &adaptive[T]{share: share, tune: func(r *rowRate[T], rho, _ T) { guard(r, rho, momentum) }}
	}
	return &heavyBall[T]{momentum: momentum}
}

// IsPlain reports whether every step is just the rate times the gradient, and no row rests.
func IsPlain(s *node.Settings) bool {
	return s.Rate != node.Auto && s.Momentum <= 0 && s.Tolerance == 0 && s.Temperature == 0
}

// Still takes steps in which the value stays where it is, for a node whose term or learner has work to do in each.
// Other steppers embed it for the methods that they do not need.
type Still[T tensor.Float] struct{}

func (Still[T]) Traits() node.Traits                 { return 0 }
func (Still[T]) Begin(*node.State[T])                {}
func (Still[T]) Measure(*node.State[T], tensor.Rows) {}
func (Still[T]) Move(*node.State[T], tensor.Rows)    {}

// Plain is v ← v − rate·g (Eq. 16) in one pass, for settings that are [IsPlain] and a gradient that is just Own plus
// the feedback.
type Plain[T tensor.Float] struct{ Still[T] }

func (Plain[T]) Traits() node.Traits { return node.OnePass }

func (p Plain[T]) Move(s *node.State[T], rows tensor.Rows) { p.MoveAt(s, rows, T(s.Settings.Rate)) }

// MoveAt is Move at another rate.
func (Plain[T]) MoveAt(s *node.State[T], rows tensor.Rows, rate T) {
	tensor.Descend(rows, &s.Value, &s.Outgoing, &s.Own, s.Feedback(rows), rate, s.Residual, s.Moved)
}

// withMomentum is u ← m·u + g, v ← v − rate·u, with a rate and a momentum for each row. It carries each step's rounding
// remainder into the next, or steps below half an ulp of v would be lost, and the residual would stall.
type withMomentum[T tensor.Float] struct {
	Still[T]
	velocity, remainder tensor.Matrix[T]
	rates, momentums    []T
	last                []int32 // by row: the turn in which it last moved
}

func (m *withMomentum[T]) Begin(s *node.State[T]) {
	s.Zeroed(&m.velocity)
	s.Zeroed(&m.remainder)
	m.rates, m.momentums = tensor.Filled(m.rates, len(s.All), 0), tensor.Filled(m.momentums, len(s.All), 0)
	m.last = tensor.Filled(m.last, len(s.All), -1)
}

// resumes reports whether row r rested in the last turn, which took its momentum, and notes that it moves in this one.
func (m *withMomentum[T]) resumes(s *node.State[T], r int32) bool {
	rested := m.last[r] != s.Turn-1
	m.last[r] = s.Turn
	return rested
}

func (m *withMomentum[T]) move(s *node.State[T], rows tensor.Rows, gradient *tensor.Matrix[T]) {
	tensor.Glide(rows, s.Variable, &m.velocity, &m.remainder, gradient, m.rates, m.momentums, s.Moved)
}

// leastResidual keeps a row from resting under a tolerance of 0.
const leastResidual = 1e-37

// KeepMoving keeps rows from resting under a tolerance of 0, even where their gradient is 0.
func KeepMoving[T tensor.Float](s *node.State[T], rows tensor.Rows) {
	for _, r := range rows {
		s.Residual[r] = max(s.Residual[r], leastResidual)
	}
}

// heavyBall moves at the settings' rate and momentum.
type heavyBall[T tensor.Float] struct {
	withMomentum[T]
	momentum T
}

// Measure keeps a row that has momentum moving where nothing rests, even if its gradient is 0 for a moment.
func (h *heavyBall[T]) Measure(s *node.State[T], rows tensor.Rows) {
	if s.Settings.Tolerance != 0 {
		return
	}
	for _, r := range rows {
		if h.last[r] >= 0 {
			s.Residual[r] = max(s.Residual[r], leastResidual)
		}
	}
}

func (h *heavyBall[T]) Move(s *node.State[T], rows tensor.Rows) {
	for _, r := range rows {
		h.rates[r], h.momentums[r] = T(s.Settings.Rate), h.momentum
		if h.resumes(s, r) {
			h.momentums[r] = 0
		}
	}
	h.move(s, rows, &s.Gradient)
}
