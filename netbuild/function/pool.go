package function

import (
	"math"

	"github.com/settle-sim/settle/tensor"
)

// Pool is the largest or the mean of each window of each channel of one parent. Padding is never the largest, and
// counts as 0 in a mean. Of equal cells, the first gets the feedback.
type Pool[T tensor.Float] struct {
	noParameters[T]
	grid[T]
	channels int
	mean     bool
	winners  tensor.Matrix[T] // by sample, a result that holds the largest cell's place in each window
	scratch  scratchPool[T]
}

// NewPool returns a pool over that many channels.
func NewPool[T tensor.Float](w Window, channels int, mean bool) *Pool[T] {
	f := &Pool[T]{grid: newGrid[T](w), channels: channels, mean: mean}
	f.scratch.build = func() *scratch[T] {
		d := f.newScratch(channels, channels)
		tensor.VecFill(d.images[0], f.neutral())
		return d
	}
	return f
}

// neutral is the value of a cell that adds nothing to a window.
func (f *Pool[T]) neutral() T {
	if f.mean {
		return 0
	}
	return T(math.Inf(-1))
}

// Begin implements [Function].
func (f *Pool[T]) Begin(batch int, _ []bool) {
	if !f.mean {
		f.winners.Resize(batch, f.span*f.channels)
	}
}

func (f *Pool[T]) winnersOf(r int32) tensor.Matrix[T] {
	return tensor.Matrix[T]{Data: f.winners.Row(int(r)), Rows: f.span, Cols: f.channels, Stride: f.channels}
}

// Forward implements [Function].
func (f *Pool[T]) Forward(rows tensor.Rows, drive *tensor.Matrix[T], in []tensor.Matrix[T], _ bool, _ tensor.Executor) {
	d, area := f.scratch.take(), f.Kernel*f.Kernel
	defer f.scratch.release(d)
	for _, r := range rows {
		f.spread(d.images[0], in[0].Row(int(r)), d.flat, f.channels)
		tensor.VecFill(d.result.Data, f.neutral())
		for i := range area {
			if cell := f.view(d.images[0], f.channels, i/f.Kernel, i%f.Kernel, 1); f.mean {
				tensor.AddScaled(f.places, &d.result, &d.result, &cell, 1/T(area))
			} else {
				tensor.Compete(f.places, &d.result, new(f.winnersOf(r)), &cell, T(i))
			}
		}
		f.gatherResult(drive.Row(int(r)), &d.result, d.flat)
	}
}

// Backward implements [Function].
func (f *Pool[T]) Backward(rows tensor.Rows, _ int, feedback, delta *tensor.Matrix[T], _ []tensor.Matrix[T], _ tensor.Executor) {
	d, area := f.scratch.take(), f.Kernel*f.Kernel
	defer f.scratch.release(d)
	for _, r := range rows {
		f.spreadResult(&d.result, delta.Row(int(r)), d.flat)
		clear(d.gradients[0])
		for i := range area {
			if cell := f.view(d.gradients[0], f.channels, i/f.Kernel, i%f.Kernel, 1); f.mean {
				tensor.AddScaled(f.places, &cell, &cell, &d.result, 1/T(area))
			} else {
				tensor.Award(f.places, &cell, new(f.winnersOf(r)), &d.result, T(i))
			}
		}
		f.gather(feedback.Row(int(r)), d.gradients[0], d.flat, f.channels)
	}
}

// Gain implements [Function], by a bound: the number of windows that share a cell, times the square of a window's norm.
func (f *Pool[T]) Gain(int) float64 {
	shared := float64(f.overlap() * f.overlap())
	if f.mean {
		return shared / float64(f.Kernel*f.Kernel)
	}
	return shared
}

// Cost implements [Function]. A comparison takes about as long as a dozen of a product's multiplications.
func (f *Pool[T]) Cost(int) int { return 12 * f.Kernel * f.Kernel * f.channels * len(f.places) }
