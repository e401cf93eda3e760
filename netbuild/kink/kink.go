// Package kink lets inference settle where the energy has a corner.
//
// A relu unit whose error pushes it down has a convex corner at drive z = 0, and minima often lie on it. Neither side's
// slope cancels the gradient there, but one between them does. That slope is a multiplier, found by the method of
// multipliers: it moves by z/c, within its bounds, until z is 0 or a bound is reached. The function is never smoothed.
//
// c is how far z moves when the slope goes from one side to the other, which no node knows. So each unit starts from the
// jump with which it crossed the corner, raises c when z changes sign, and lowers it when z does not.
package kink

import "github.com/settle-sim/settle/tensor"

const (
	// softest bounds c, in units of the force over the loss weight. Deep networks give way that much more than one node.
	softest = 30
	// After eagerPasses, a multiplier keeps less and less of each change, down to leastKept. That is slower, but lets
	// the values catch up where they depend on it strongly.
	eagerPasses = 20
	leastKept   = 0.02
	// roundings is how many of them a drive may be from a corner and still lie on it.
	roundings = 8
)

// Multipliers holds the slopes of a block of units that each have a corner.
type Multipliers[T tensor.Float] struct {
	// On says that they are in use in this phase. If not, the owner takes the slope of the side that a unit is on.
	On bool
	// Gap is, by row, the farthest from its corner that a unit is while it has not that side's slope.
	Gap []T

	// Force is the energy's gradient by the function's result, which the owner keeps here. It starts at 0.
	Force tensor.Matrix[T]
	// The owner sets these before each pass. Push is the force toward lower z: a corner is convex, and so may hold its
	// unit, where that is positive. Scale is, by row, the size of the numbers from which z was computed.
	Push  tensor.Matrix[T]
	Scale []T

	share, give, last  tensor.Matrix[T] // the multiplier, from 0 to 1; c, or 0 until the unit first crosses; z at the last pass
	passes, kept, band []T              // by row
	least, most        T                // c lies between the force times these
	units              int
	begin              func(rows int) // if any, starts what another kind of multiplier adds to these
}

// New returns the multipliers of so many units. They take no memory until they are first on.
func New[T tensor.Float](units int) *Multipliers[T] { return &Multipliers[T]{units: units} }

// Begin starts a phase. lightest and heaviest are the extremes of the loss weights of the node and its free parents.
func (m *Multipliers[T]) Begin(on bool, rows int, lightest, heaviest float64) {
	m.On, m.least, m.most = on, T(1/heaviest), T(softest/lightest)
	if !on {
		return
	}
	for _, block := range [...]*tensor.Matrix[T]{&m.share, &m.give, &m.last, &m.Force, &m.Push} {
		block.Resize(rows, m.units)
	}
	clear(m.Force.Data) // Without a force, the first pass sets the rest.
	for _, byRow := range [...]*[]T{&m.Gap, &m.band, &m.Scale, &m.passes, &m.kept} {
		*byRow = tensor.Filled(*byRow, rows, 0)
	}
	if m.begin != nil {
		m.begin(rows)
	}
}

// Pass moves the multipliers of units at z, and sets their slopes: from low, on the side of the corner where z is at
// most edge, to 1 on the other. slope may be z.
func (m *Multipliers[T]) Pass(rows tensor.Rows, slope, z *tensor.Matrix[T], edge, low T) {
	m.count(rows)
	tensor.AdaptGive(rows, &m.share, &m.give, &m.last, z, &m.Push, edge, m.least, m.most)
	tensor.MoveShare(rows, slope, &m.share, &m.give, &m.last, edge, low, m.kept, m.band, m.Gap)
}

// count notes that rows have another pass, and sets what depends on that.
func (m *Multipliers[T]) count(rows tensor.Rows) {
	for _, r := range rows {
		m.passes[r]++
		m.kept[r] = max(leastKept, min(1, eagerPasses/m.passes[r]))
		m.band[r] = roundings * tensor.Roundoff[T]() * max(1, m.Scale[r])
	}
}

// Active reports whether there are multipliers, and they are on.
func (m *Multipliers[T]) Active() bool { return m != nil && m.On }
