package actors

import "github.com/settle-sim/settle/tensor"

// stepper says how a node's state moves. Methods that take rows may run concurrently on disjoint ones.
type stepper[T tensor.Float] interface {
	Begin(n *Node[T])
	// Measure may widen n.residual, which holds the rows' largest |g|.
	Measure(n *Node[T], rows tensor.Rows)
	// Move takes one step, and sets n.moved.
	Move(n *Node[T], rows tensor.Rows)
}

// newMotion is newDescent, or Langevin sampling under a temperature.
func newMotion[T tensor.Float](s *Settings, summed bool) stepper[T] {
	if s.Temperature > 0 {
		return &langevin[T]{}
	}
	return newDescent[T](s, summed)
}

// newDescent returns the stepper that moves a value down the gradient as the settings say. summed says that the
// gradient is just Own plus the feedback.
func newDescent[T tensor.Float](s *Settings, summed bool) stepper[T] {
	switch {
	case isBold(s):
		return &adaptive[T]{share: 1, tune: secant[T]}
	case s.Sync && s.Rate == Auto && s.Momentum == Auto:
		return &adaptive[T]{share: 1, tune: restart[T]}
	case s.Staleness == 0 && s.Rate == Auto && s.Momentum == Auto:
		return &adaptive[T]{share: 1, tune: restartGently[T]}
	case summed && isPlain(s):
		return plain[T]{}
	}
	return newGlidingDescent[T](s, 1)
}

// plain reports whether every step is just the rate times the gradient, and no row rests.
func isPlain(s *Settings) bool { return s.Rate != Auto && s.Momentum <= 0 && s.Tolerance == 0 }

// bold reports whether nodes may go beyond the safe rate. For that, every answer must show the child's reaction.
func isBold(s *Settings) bool {
	return s.Rate == Auto && s.Momentum == Auto && !s.Sync && s.Staleness == 0 && !s.Cyclic
}

// newGlidingDescent is newDescent with at most a share of the safe rate, and no momentum unless the settings give one.
func newGlidingDescent[T tensor.Float](s *Settings, share T) stepper[T] {
	momentum := T(max(s.Momentum, 0))
	if s.Rate == Auto {
		return &adaptive[T]{share: share, tune: func(g *gait[T], rho, _ T) { guard(g, rho, momentum) }}
	}
	return &heavyBall[T]{momentum: momentum}
}

// plain is v ← v − rate·g (Eq. 16) for a fixed number of steps. Since no row rests, it needs no measure before it moves,
// and does all of a step in one pass.
type plain[T tensor.Float] struct{}

func (plain[T]) Begin(n *Node[T])              { n.blind = true }
func (plain[T]) Measure(*Node[T], tensor.Rows) {}
func (plain[T]) Move(n *Node[T], rows tensor.Rows) {
	tensor.Descend(rows, &n.Value, &n.outgoing, &n.Own, n.sumFeedback(rows), T(n.settings.Rate), n.residual, n.moved)
}

// glider is u ← m·u + g, v ← v − rate·u, with a rate and a momentum for each row. It carries each step's rounding
// remainder into the next, or steps below half an ulp of v would be lost, and the residual would stall.
type glider[T tensor.Float] struct {
	velocity, lost   tensor.Matrix[T]
	rates, momentums []T
	last             []int32 // by row: the step in which it last moved
}

func (g *glider[T]) Begin(n *Node[T]) {
	g.velocity.Resize(n.batch, n.part.Units)
	g.lost.Resize(n.batch, n.part.Units)
	clear(g.velocity.Data)
	clear(g.lost.Data)
	g.rates, g.momentums, g.last = filled(g.rates, n.batch, 0), filled(g.momentums, n.batch, 0), filled(g.last, n.batch, -1)
}

// resumes reports whether row r rested in the last step, which took its momentum, and notes that it moves in this one.
func (g *glider[T]) resumes(n *Node[T], r int32) bool {
	rested := g.last[r] != n.turn-1
	g.last[r] = n.turn
	return rested
}

func (g *glider[T]) glide(n *Node[T], rows tensor.Rows) {
	tensor.Glide(rows, &n.Value, &g.velocity, &g.lost, &n.gradient, g.rates, g.momentums, n.moved)
}

// leastResidual keeps a row from resting under a tolerance of 0.
const leastResidual = 1e-37

// heavyBall glides at the settings' rate.
type heavyBall[T tensor.Float] struct {
	glider[T]
	momentum T
}

// Measure keeps a row that has momentum moving where nothing rests, even if its gradient is 0 for a moment.
func (h *heavyBall[T]) Measure(n *Node[T], rows tensor.Rows) {
	if n.settings.Tolerance != 0 {
		return
	}
	for _, r := range rows {
		if h.last[r] >= 0 {
			n.residual[r] = max(n.residual[r], leastResidual)
		}
	}
}

func (h *heavyBall[T]) Move(n *Node[T], rows tensor.Rows) {
	for _, r := range rows {
		h.rates[r], h.momentums[r] = T(n.settings.Rate), h.momentum
		if h.resumes(n, r) {
			h.momentums[r] = 0
		}
	}
	h.glide(n, rows)
}
