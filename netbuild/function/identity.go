package function

import "github.com/settle-sim/settle/tensor"

// Identity is drive = the parent's units from From on.
type Identity[T tensor.Float] struct {
	noParameters[T]
	From int
}

// Begin implements [Function].
func (*Identity[T]) Begin(int, []bool) {}

// Forward implements [Function].
func (f *Identity[T]) Forward(rows tensor.Rows, drive *tensor.Matrix[T], in []tensor.Matrix[T], _ bool, _ tensor.Executor) {
	units := in[0].Columns(f.From, drive.Cols)
	tensor.Copy(rows, drive, &units)
}

// Backward implements [Function].
func (f *Identity[T]) Backward(rows tensor.Rows, _ int, feedback, delta *tensor.Matrix[T], _ []tensor.Matrix[T], _ tensor.Executor) {
	tensor.Zero(rows, feedback)
	units := feedback.Columns(f.From, delta.Cols)
	tensor.Copy(rows, &units, delta)
}

// Gain implements [Function].
func (*Identity[T]) Gain(int) float64 { return 1 }

// Cost implements [Function].
func (*Identity[T]) Cost(int) int { return 0 }

// noParameters is the [Parameters] of a function that has none.
type noParameters[T tensor.Float] struct{ store[T] }

// Gradient implements [Parameters].
func (*noParameters[T]) Gradient(Tile, []T, *tensor.Matrix[T], []tensor.Matrix[T]) {}

// Nothing is drive = 0: the function of an input while it is free.
type Nothing[T tensor.Float] struct{ Identity[T] }

// Forward implements [Function].
func (*Nothing[T]) Forward(rows tensor.Rows, drive *tensor.Matrix[T], _ []tensor.Matrix[T], _ bool, _ tensor.Executor) {
	tensor.Zero(rows, drive)
}
