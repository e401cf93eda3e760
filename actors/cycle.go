package actors

import (
	"math"
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// The cycle of a node: predict, compare, measure the gradient, step, publish, feed back. A pace calls these in its own
// order. Each works only on the rows that are out of date, so a node that nothing has reached does nothing.

// runaway is the residual from which a node gives up, well before float32 overflows.
const runaway = 1e30

// firstPrediction opens the phase, once every parent has sent a value.
func (n *Node[T]) firstPrediction() {
	n.open = true
	n.function.Begin(n.batch, n.fixedParents)
	n.curvature.open(n)
	switch {
	case n.resumed && !slices.Contains(n.fixedParents, false): // The drive is as it was.
	case n.prefersColumns():
		n.forker.run(driving, n.all, n.forker.executor)
	default:
		n.forker.start(driving, n.all)
	}
	if n.part.Node.Energy && !slices.Contains(n.fixedParents, false) {
		// Only light passes remain. Sharing few rows of those would just move them between caches.
		n.forker.grain = 1 + tensor.ShareWork/(2*passWork*n.part.Units*tensor.RowBlock)
	}
	n.forker.start(predicting, n.all)
	n.stale.prediction.reset(n.batch)
	n.stale.comparison.fill(n.batch)
	if n.values.version > 0 {
		n.forker.join()
	} else {
		n.staged = len(n.heard) > 0
		n.forker.start(opening, n.all)
		n.forker.join()
		n.publish(n.all)
	}
	n.fresh = false
}

// prefersColumns reports whether the first product is better shared by columns, as learning is: where it is the only
// one, and the weights outweigh the batch, they then stay in their cores' caches.
func (n *Node[T]) prefersColumns() bool {
	return !slices.Contains(n.fixedParents, false) && n.optimizer.size > 4*n.batch*n.part.Units &&
		tensor.Panels[T](n.part.Units)%n.forker.executor.Workers() == 0
}

// openRows starts the value at the prediction.
func (n *Node[T]) openRows(rows tensor.Rows) {
	if n.source == inferred {
		tensor.Copy(rows, &n.Value, &n.Prediction.Out)
		n.show(rows)
	}
	n.forgetFeedback(rows)
	n.stage(rows)
}

// refresh starts to bring the prediction μ, and its comparison with the value, up to date.
func (n *Node[T]) refresh() {
	if n.stale.prediction.some {
		n.stale.comparison.addSet(&n.stale.prediction)
		rows := n.stale.prediction.take()
		n.forker.start(driving, rows)
		n.forker.start(predicting, rows)
	}
	if n.stale.comparison.some {
		n.stale.gradient.addSet(&n.stale.comparison)
		n.stale.feedback.addSet(&n.stale.comparison)
		n.curvature.outdated, n.unread = n.stale.comparison.take(), true
		n.forker.start(comparing, n.curvature.outdated)
		if n.learner != nil {
			n.complete()
			n.learner.Compared(n)
		}
	}
}

// complete waits for the stages that have been started.
func (n *Node[T]) complete() {
	n.forker.join()
	if n.curvature.wanted {
		n.curvature.update(n)
	}
}

// measure brings g = w ∂ℓ/∂v + Σ feedback up to date, lists the rows whose residual exceeds the tolerance, and
// reports whether there are any.
func (n *Node[T]) measure() bool {
	if !n.stale.gradient.some {
		return len(n.moving) > 0
	}
	n.forker.start(measuring, n.stale.gradient.take())
	n.complete()

	within, moving := n.tolerance.now(n), n.moving[:0]
	for r, residual := range n.residual {
		if residual <= within {
			continue
		}
		moving = append(moving, int32(r))
	}
	n.moving = moving
	n.watch(moving)
	return len(moving) > 0
}

// watch looks for divergence in rows that have just been measured.
func (n *Node[T]) watch(rows tensor.Rows) {
	for _, r := range rows {
		n.diverged = n.diverged || n.residual[r] > runaway || math.IsNaN(float64(n.residual[r]))
	}
	if !n.measured {
		n.measured, n.first = true, float64(slices.Max(n.residual))
	}
}

func (n *Node[T]) measureRows(rows tensor.Rows) {
	feedback := n.sumFeedback(rows)
	n.tolerance.note(n, rows, feedback)
	if l, ok := n.term.(*leaky[T]); ok {
		l.gradient(n, rows, feedback)
	} else {
		tensor.SumPeak(rows, &n.gradient, &n.Own, feedback, n.residual)
	}
	n.stepper.Measure(n, rows)
}

// sumFeedback adds up the children's feedback, always in the same order.
func (n *Node[T]) sumFeedback(rows tensor.Rows) *tensor.Matrix[T] {
	if len(n.heard) == 0 {
		tensor.Zero(rows, &n.gradient)
		return &n.gradient
	}
	sum := &n.heard[0]
	for c := 1; c < len(n.heard); c++ {
		tensor.AddScaled(rows, &n.gradient, sum, &n.heard[c], 1)
		sum = &n.gradient
	}
	return sum
}

// mayMove reports whether the node has reason and leave to step. With tolerance 0 it needs no reason.
func (n *Node[T]) mayMove() bool {
	n.turn++
	return n.stepper != nil && n.steps < n.limit && (n.blind || n.measure() || n.settings.Tolerance == 0) && !n.diverged
}

// step moves the rows that are not at rest, and returns those whose value changed.
func (n *Node[T]) step() tensor.Rows {
	n.steps++
	if n.traced {
		defer n.readStep(n.energy(weighing))
	}
	n.curvature.total(n)
	moving := n.moving
	if n.blind { // Any other row stood still under the same gradient.
		moving = n.stale.gradient.take()
	}
	n.staged = len(n.heard) > 0 && !n.settings.Lossy
	n.forker.start(stepping, moving)
	n.complete()
	changed := n.changed[:0]
	for _, r := range moving {
		if !n.fixed && n.moved[r] != 0 {
			changed = append(changed, r)
		}
	}
	n.changed, n.hasMoved = changed, n.hasMoved || len(changed) > 0
	if n.blind {
		n.watch(moving)
		moving = changed
	}
	n.stale.comparison.add(moving)
	if n.learner != nil {
		n.learner.Stepped(n)
	}
	return changed
}

// readStep runs after the step, since a blind stepper finds the residual only as it moves.
func (n *Node[T]) readStep(energy float64) {
	reading := &messages.Reading{When: messages.BeforeStep, Step: n.steps, Residual: float64(slices.Max(n.residual)), Energy: energy}
	if n.sampled {
		reading.Value = new(tensor.Clone[float64](&n.Value))
	}
	n.ports.Tell(reading)
}

func (n *Node[T]) stepRows(rows tensor.Rows) {
	if n.stepper.Move(n, rows); !n.blind {
		n.stage(rows)
	}
}

// computeFeedback brings ∂(w ℓ)/∂v_p up to date for every parent p that wants it.
func (n *Node[T]) computeFeedback() {
	rows := n.stale.feedback.take()
	if n.silent { // Parents start from a feedback of 0, which is what most nodes have after a forward start.
		n.forker.start(sounding, rows)
		n.complete()
		rows = slices.DeleteFunc(rows, func(r int32) bool { return n.Scratch[r] == 0 })
		n.silent = len(rows) == 0
	}
	n.forker.start(feedingBack, rows)
	n.feedbacks.note(rows)
	n.complete()
}

func (n *Node[T]) feedBackRows(rows tensor.Rows, spare tensor.Executor) {
	for p, fixed := range n.fixedParents {
		if !fixed {
			n.function.Backward(rows, p, &n.feedback[p], &n.Delta, n.in, spare)
		}
	}
}
