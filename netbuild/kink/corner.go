package kink

import "github.com/settle-sim/settle/tensor"

// mostKept is the largest part of a change that the multiplier of a free value keeps. The rest is a spring that holds the
// value to the corner, without which a loss that has no curvature would swing about it for ever.
const mostKept = 0.25

// Corner holds the multipliers of one corner |z| in a node's loss.
//
// Where the node's value is free, c is the force over the loss weight, which adds the curvature of a squared loss: the
// augmented Lagrangian. Where it is clamped, only the parents give way, and c adapts as at an activation.
type Corner[T tensor.Float] struct {
	// Multipliers has the owner set Push to half the jump in the slope of the loss, without its weight, and Scale.
	Multipliers[T]
	// Free says that the node's own value moves in this phase.
	Free bool
	// The owner sets Distance to z before each pass, which sets Slope to that of |z|.
	Distance, Slope tensor.Matrix[T]
}

// NewCorner returns the multipliers of so many units. They take no memory until they are first on.
func NewCorner[T tensor.Float](units int) *Corner[T] {
	c := &Corner[T]{Multipliers: *New[T](units)}
	c.begin = func(rows int) {
		c.Distance.Resize(rows, units)
		c.Slope.Resize(rows, units)
		clear(c.Slope.Data)
	}
	return c
}

// Pass moves the multipliers of a loss with that weight. A row's first pass gives each unit the slope of its side.
func (c *Corner[T]) Pass(rows tensor.Rows, weight T) {
	for _, r := range rows {
		if c.passes[r] == 0 {
			clear(c.Push.Row(int(r)))
		}
	}
	if !c.Free {
		tensor.Scale(rows, &c.Push, &c.Push, 2*weight)
		c.Multipliers.Pass(rows, &c.Slope, &c.Distance, 0, -1)
		return
	}
	c.count(rows)
	for _, r := range rows {
		c.kept[r] = min(c.kept[r], mostKept)
	}
	tensor.Lean(rows, &c.Slope, &c.share, &c.Distance, &c.Push, c.kept, c.band, c.Gap)
}
