package node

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

// firstPrediction comes once every parent has sent a value. A node that has not sent its own yet starts at the prediction.
func (a *activity[T]) firstPrediction() {
	a.predicted = true
	a.Synapses.function.Begin(len(a.All), a.FixedParents)
	a.estimateGains()
	a.beginKinks()
	a.stages.firstDrive()
	a.stages.start(predictStage, a.All)
	a.stale.prediction.reset(len(a.All))
	a.stale.comparison.fill(len(a.All))
	if a.values.version > 0 {
		a.stages.join()
	} else {
		a.outgoingReady = len(a.fromChildren) > 0
		a.stages.start(forwardStartStage, a.All)
		a.stages.join()
		a.publish(a.All)
	}
	a.newWeights = false
	a.noteForwardPass()
}

func (a *activity[T]) forwardStartRows(rows tensor.Rows) {
	if a.source == FromStepper {
		tensor.Copy(rows, &a.Value, &a.Prediction.Out)
		a.term.Started(&a.State, rows)
	}
	a.forgetFeedback(rows)
	a.copyOutgoing(rows)
}

// refresh starts to bring the prediction μ, and its comparison with the value, up to date. It returns the rows compared.
func (a *activity[T]) refresh() (rows tensor.Rows) {
	if a.stale.prediction.some {
		a.stale.comparison.addSet(&a.stale.prediction)
		outdated := a.stale.prediction.take()
		a.stages.start(driveStage, outdated)
		a.stages.start(predictStage, outdated)
	}
	if a.stale.comparison.some {
		a.stale.gradient.addSet(&a.stale.comparison)
		a.stale.feedback.addSet(&a.stale.comparison)
		rows = a.stale.comparison.take()
		a.shares.compared, a.unreported = rows, true
		a.stages.start(compareStage, rows)
		if a.learner != nil {
			a.await()
			a.learner.Compared(&a.State)
		}
	}
	return rows
}

// await waits for the stages that have been started.
func (a *activity[T]) await() {
	a.stages.join()
	if a.shares.wanted {
		a.updateCurvature()
	}
}

// measure brings the gradient up to date, lists the rows whose residual exceeds the tolerance, and reports whether there
// are any.
func (a *activity[T]) measure() bool {
	if !a.stale.gradient.some {
		return len(a.moving) > 0
	}
	a.stages.start(measureStage, a.stale.gradient.take())
	a.await()

	within, moving := a.currentTolerance(), a.moving[:0]
	for r, residual := range a.Residual {
		if residual <= within { // NaN does not rest.
			continue
		}
		moving = append(moving, int32(r))
	}
	a.moving = moving
	a.checkDivergence(moving)
	return len(moving) > 0
}

func (a *activity[T]) measureRows(rows tensor.Rows) {
	feedback := a.Feedback(rows)
	a.noteScale(rows, feedback)
	a.term.Measure(&a.State, rows, feedback)
	a.stepper.Measure(&a.State, rows)
}

// checkDivergence looks at rows that have just been measured.
func (a *activity[T]) checkDivergence(rows tensor.Rows) {
	for _, r := range rows {
		a.diverged = a.diverged || a.Residual[r] > runaway || math.IsNaN(float64(a.Residual[r]))
	}
	if !a.measured {
		a.measured, a.firstResidual = true, float64(slices.Max(a.Residual))
	}
}

// shouldStep is canStep, and counts as one of the node's chances.
func (a *activity[T]) shouldStep() bool {
	a.Turn++
	return a.canStep()
}

// canStep reports whether the node has steps left, and a row that is not at rest. With tolerance 0 it takes them all.
func (a *activity[T]) canStep() bool {
	if a.stepper == nil || a.Step >= a.Steps {
		return false
	}
	restless := a.traits.has(OnePass) || a.measure() || a.Settings.Tolerance == 0
	return restless && !a.diverged
}

// step moves the rows that are not at rest, and returns those whose value changed.
func (a *activity[T]) step() tensor.Rows {
	a.Step++
	if a.traced {
		defer a.reportStep(a.mean(energyStage))
	}
	a.totalCurvature()
	a.outgoingReady = len(a.fromChildren) > 0 && !a.Settings.Lossy
	if a.traits.has(OnePass) {
		a.stepInOnePass()
	} else {
		a.move(stepStage, a.moving)
		a.stale.comparison.add(a.moving)
	}
	if a.learner != nil {
		a.learnInStep()
	}
	return a.changed
}

// stepInOnePass moves the rows whose gradient may have changed. Any other stood still under the same gradient.
func (a *activity[T]) stepInOnePass() {
	rows := a.stale.gradient.take()
	a.move(onePassStage, rows)
	a.checkDivergence(rows)
	a.stale.comparison.add(a.changed)
}

// move runs a stage that moves rows, and lists those whose value changed.
func (a *activity[T]) move(s stage, rows tensor.Rows) {
	a.stages.start(s, rows)
	if s == stepStage && a.outgoingReady {
		a.stages.start(outgoingStage, rows)
	}
	a.await()
	changed := a.changed[:0]
	for _, r := range rows {
		if !a.fixed && a.Moved[r] != 0 {
			changed = append(changed, r)
		}
	}
	a.changed, a.hasMoved = changed, a.hasMoved || len(changed) > 0
}

// learnInStep tells the learner of a step. If it changes the parameters, every prediction is out of date.
func (a *activity[T]) learnInStep() {
	before := a.Synapses.optimizer.count
	a.learner.Stepped(&a.State)
	if a.Synapses.optimizer.count != before {
		a.newWeights = true
		a.stale.prediction.fill(len(a.All))
	}
}

// reportStep runs after the step, since a one-pass stepper finds the residual only as it moves.
func (a *activity[T]) reportStep(energy float64) {
	a.tellReading(&messages.Reading{When: messages.BeforeStep, Step: a.Step, Residual: float64(slices.Max(a.Residual)), Energy: energy})
}

// tellReading adds the value to it, if values are observed.
func (a *activity[T]) tellReading(reading *messages.Reading) {
	if a.sampled {
		reading.Value = new(tensor.Clone[float64](&a.Value))
	}
	a.ports.Tell(reading)
}

// computeFeedback brings ∂(w ℓ)/∂v_p up to date for every parent p that wants it.
func (a *activity[T]) computeFeedback() {
	rows := a.stale.feedback.take()
	if a.zeroFeedback { // Parents start from a feedback of 0, which is what most nodes have after a forward start.
		a.stages.start(peakDeltaStage, rows)
		a.await()
		rows = slices.DeleteFunc(rows, func(r int32) bool { return a.Scratch[r] == 0 })
		a.zeroFeedback = len(rows) == 0
	}
	a.stages.start(feedbackStage, rows)
	a.feedbacks.note(rows)
	a.await()
}

func (a *activity[T]) feedbackRows(rows tensor.Rows, spare tensor.Executor) {
	for p, fixed := range a.FixedParents {
		if !fixed {
			a.Synapses.function.Backward(rows, p, &a.toParents[p], &a.Delta, a.Parents, spare)
		}
	}
}
