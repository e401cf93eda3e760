// Package function holds the node functions, which turn the values of a node's parents into its drive.
package function

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/kink"
	"github.com/settle-sim/settle/tensor"
)

// Function computes the drive of some units of one node, and owns their parameters. Everywhere, in[p] is the value of
// parent p, and delta is the gradient of the energy by the drive. Methods may run concurrently on disjoint rows or tiles.
// A call that runs alone gets a spare executor, and otherwise nil.
type Function[T tensor.Float] interface {
	// Begin prepares for a phase in which the parents marked fixed neither change nor want feedback.
	Begin(batch int, fixed []bool)
	// Forward computes the drive. Unless fresh, the parameters and the fixed parents are as in the last call for these rows.
	Forward(rows tensor.Rows, drive *tensor.Matrix[T], in []tensor.Matrix[T], fresh bool, spare tensor.Executor)
	// Backward computes the gradient by parent p's value.
	Backward(rows tensor.Rows, p int, feedback, delta *tensor.Matrix[T], in []tensor.Matrix[T], spare tensor.Executor)
	// Gain estimates ‖∂drive/∂in[p]‖₂². It is called once per phase for each parent that is not fixed.
	Gain(p int) float64
	// Estimates copies the work of earlier phases that Gain goes on from. Checkpoints store it, so its layout must not change.
	Estimates() []float64
	// SetEstimates takes it back, after the parameters.
	SetEstimates(from []float64)
	// WatchKinks gives the function multipliers for its kinks, and returns them. Backward tells them of the force.
	WatchKinks() []*kink.Multipliers[T]
	// Cost is the number of multiplications that parent p adds to one row of Forward.
	Cost(p int) int

	Parameters[T]
}

// Parameters is a function's learnable state: flat arrays in a layout of the function's choosing, cut into tiles so
// that a whole gradient is never stored.
type Parameters[T tensor.Float] interface {
	Arrays() [][]T
	Tiles() []Tile
	// Gradient writes the gradient of one tile, summed over the batch, to dst.
	Gradient(t Tile, dst []T, delta *tensor.Matrix[T], in []tensor.Matrix[T])
	// Changed says that the tile's elements have been written.
	Changed(t Tile)
	// Views shows arrays that are laid out like Arrays in the shapes that users know.
	Views(arrays [][]T) []View[T]
	// Import writes those parameters that are given, and renews what the function derives from its arrays.
	Import(arrays [][]T, from []messages.Parameter)
}

// Tile is the elements From to To of one array.
type Tile struct {
	Array, Index int
	From, To     int
}
