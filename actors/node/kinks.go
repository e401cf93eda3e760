package node

import (
	"slices"

	"github.com/settle-sim/settle/netbuild/kink"
	"github.com/settle-sim/settle/tensor"
)

// A slope between the two sides of a kink is true only of a unit that lies on it. So a unit's distance from its kink,
// times the loss weight, is held to the tolerance like a gradient. Package kink has the method.

// kinks is the node's part in that.
type kinks[T tensor.Float] struct {
	all     []*kink.Multipliers[T] // of its activation, its function and its loss
	on      bool
	weight  T // turns a distance into a gradient
	within  T // the distance that the tolerance allows
	retries int
	rows    tensor.Rows
}

// beginKinks comes once the parents are known. A drive that cannot move needs no multipliers, and nor do fixed steps.
func (a *activity[T]) beginKinks() {
	k := &a.kinks
	k.retries = 0
	k.on = len(k.all) > 0 && a.pace.Relaxes() && a.Settings.Tolerance != 0 && !a.traits.has(Idle|ShowsFirstValue) &&
		slices.Contains(a.FixedParents, false)
	lightest, heaviest := a.Weight, a.Weight
	for i := 0; k.on && i < len(a.parents); i++ {
		if l := &a.parents[i]; !l.fixed && l.weight > 0 {
			lightest, heaviest = min(lightest, float64(l.weight)), max(heaviest, float64(l.weight))
		}
	}
	for _, m := range k.all {
		m.Begin(k.on, len(a.All), lightest, heaviest)
	}
	a.beginCorners(lightest, heaviest)
	k.weight, k.within = T(heaviest), T(a.Settings.Tolerance/heaviest)
	if a.Settings.Tolerance == Auto { // Any gap that matters to a tighter tolerance shows in the parents' gradients.
		k.within = T(loosestTolerance / heaviest)
	}
}

// gap returns how far a row's multipliers are from being true.
func (k *kinks[T]) gap(r int32) (most T) {
	for _, m := range k.all {
		if m.On {
			most = max(most, m.Gap[r])
		}
	}
	return most
}

func (k *kinks[T]) unsettled(r int32) bool { return k.on && k.gap(r) > k.within }

// kinkResidual returns the largest gap as a gradient, and whether it exceeds the tolerance.
func (a *activity[T]) kinkResidual() (residual float64, unsettled bool) {
	var most T
	for i := 0; a.kinks.on && i < len(a.All); i++ {
		most = max(most, a.kinks.gap(a.All[i]))
	}
	return float64(most * a.kinks.weight), most > a.kinks.within
}

// retryKinks gives another pass to the rows whose multipliers are not yet true, and reports whether there are any.
// Mostly a parent's move does that, but a change of slope may be too small to move the parent.
func (a *activity[T]) retryKinks() bool {
	k := &a.kinks
	if !k.on || k.retries >= a.Steps || a.diverged {
		return false
	}
	k.rows = k.rows[:0]
	for _, r := range a.All {
		if k.unsettled(r) {
			k.rows = append(k.rows, r)
		}
	}
	if len(k.rows) == 0 {
		return false
	}
	k.retries++
	a.stale.prediction.add(k.rows)
	return true
}
