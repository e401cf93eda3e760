package node

import (
	"math"
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// A fixed tolerance corrupts gradients that are not much larger than itself. So tolerance: auto is a share of the
// largest feedback that the node has in the batch, between what the precision can resolve and loosestTolerance. Only
// a [roundingFloor] takes it higher.
const (
	loosestTolerance = 1e-3
	feedbackShare    = 5e-4
	nudgeShare       = 1e-4
	// vanished is the share of the phase's largest feedback below which feedback is taken to be on its way to 0.
	vanished = 1e-2
)

// tolerance is the residual within which a node's rows rest.
type tolerance[T tensor.Float] struct {
	auto     bool
	fixed    T
	feedback []T // by row: the largest that it has now
	values   []T // by row: the largest |v|
	highest  T   // the largest feedback in this phase
	floor    roundingFloor[T]
}

func (a *activity[T]) beginTolerance() {
	t := &a.tolerance
	t.fixed, t.auto, t.highest = T(a.Settings.Tolerance), a.Settings.Tolerance == Auto, 0
	t.floor = roundingFloor[T]{}
	if t.auto {
		t.feedback, t.values = tensor.Filled(t.feedback, len(a.All), 0), tensor.Filled(t.values, len(a.All), 0)
	}
}

// noteScale takes in rows that are being measured. A node that gets no feedback goes by its own error.
func (a *activity[T]) noteScale(rows tensor.Rows, feedback *tensor.Matrix[T]) {
	t := &a.tolerance
	if !t.auto {
		return
	}
	if len(a.fromChildren) == 0 {
		feedback = &a.Own
	}
	tensor.Peak(rows, feedback, t.feedback)
	tensor.Peak(rows, &a.Value, t.values)
}

func (a *activity[T]) currentTolerance() T {
	t := &a.tolerance
	if !t.auto {
		return t.fixed
	}
	feedback := slices.Max(t.feedback)
	t.highest = max(t.highest, feedback)
	a.totalCurvature()
	stiffness := a.Curvature.Total
	if a.traits.has(ExactError) { // Rounding the value does not touch its own term.
		stiffness -= a.Curvature.Own
	}
	resolution := tensor.Roundoff[T]() * T(stiffness) * slices.Max(t.values)
	wanted := feedbackShare * max(feedback, vanished*t.highest)
	if a.traits.has(Symmetric) { // What is learned is the small change that the nudge makes.
		wanted = nudgeShare * T(math.Abs(a.Settings.Beta))
	}
	within := max(wanted, resolution)
	if within > loosestTolerance || math.IsNaN(float64(within)) || a.Mode == messages.Predict { // A prediction has no gradients to corrupt.
		within = loosestTolerance
	}
	within = max(within, t.floor.level)
	if residual := slices.Max(a.Residual); residual > within && a.Step > t.floor.step {
		t.floor.observe(a.Step, residual, within, roundings*(resolution+tensor.Roundoff[T]()*a.childrenRounding()))
	}
	return max(within, t.floor.level)
}
