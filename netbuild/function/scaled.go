package function

import "github.com/settle-sim/settle/tensor"

// Scaled is another function's drive times a constant. The parameters stay as they are, and so does an optimizer's step.
type Scaled[T tensor.Float] struct {
	Function[T]
	scale T
}

// NewScaled returns scale × f.
func NewScaled[T tensor.Float](f Function[T], scale float64) *Scaled[T] {
	return &Scaled[T]{f, T(scale)}
}

// Forward implements [Function].
func (s *Scaled[T]) Forward(rows tensor.Rows, drive *tensor.Matrix[T], in []tensor.Matrix[T], fresh bool, spare tensor.Executor) {
	s.Function.Forward(rows, drive, in, fresh, spare)
	tensor.Scale(rows, drive, drive, s.scale)
}

// Backward implements [Function].
func (s *Scaled[T]) Backward(rows tensor.Rows, p int, feedback, delta *tensor.Matrix[T], in []tensor.Matrix[T], spare tensor.Executor) {
	s.Function.Backward(rows, p, feedback, delta, in, spare)
	tensor.Scale(rows, feedback, feedback, s.scale)
}

// Gain implements [Function].
func (s *Scaled[T]) Gain(p int) float64 { return float64(s.scale*s.scale) * s.Function.Gain(p) }

// Gradient implements [Parameters].
func (s *Scaled[T]) Gradient(t Tile, dst []T, delta *tensor.Matrix[T], in []tensor.Matrix[T]) {
	s.Function.Gradient(t, dst, delta, in)
	flat := tensor.Matrix[T]{Data: dst, Rows: 1, Cols: len(dst)}
	tensor.Scale(firstRow, &flat, &flat, s.scale)
}
