package function

import (
	"math"

	"github.com/settle-sim/settle/netbuild/kink"
	"github.com/settle-sim/settle/tensor"
)

// Pool is the largest or the mean of each window of each channel of one parent. Padding is never the largest, and
// counts as 0 in a mean. Of equal cells, the first gets the feedback, unless multipliers share it out.
type Pool[T tensor.Float] struct {
	noParameters[T]
	grid[T]
	channels int
	mean     bool
	winners  tensor.Matrix[T] // by sample, a result that holds the largest cell's place in each window
	ties     *kink.Ties[T]    // nil unless they are watched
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

// WatchKinks implements [Function].
func (f *Pool[T]) WatchKinks() []*kink.Multipliers[T] {
	if f.mean || f.Kernel == 1 {
		return nil
	}
	f.ties = kink.NewTies[T](f.span*f.channels, f.Kernel*f.Kernel)
	return []*kink.Multipliers[T]{&f.ties.Multipliers}
}

// resultIn returns one sample's row of a block, laid out as a result.
func (f *Pool[T]) resultIn(block *tensor.Matrix[T], r int32) *tensor.Matrix[T] {
	return &tensor.Matrix[T]{Data: block.Row(int(r)), Rows: f.span, Cols: f.channels, Stride: f.channels}
}

// cell returns cell number i of every window of an image.
func (f *Pool[T]) cell(image []T, i int) tensor.Matrix[T] {
	return f.view(image, f.channels, i/f.Kernel, i%f.Kernel, 1)
}

// Forward implements [Function].
func (f *Pool[T]) Forward(rows tensor.Rows, drive *tensor.Matrix[T], in []tensor.Matrix[T], _ bool, _ tensor.Executor) {
	d, area := f.scratch.take(), f.Kernel*f.Kernel
	defer f.scratch.release(d)
	for at, r := range rows {
		f.spread(d.images[0], in[0].Row(int(r)), d.flat, f.channels)
		tensor.VecFill(d.result.Data, f.neutral())
		for i := range area {
			if cell := f.cell(d.images[0], i); f.mean {
				tensor.AddScaled(f.places, &d.result, &d.result, &cell, 1/T(area))
			} else {
				tensor.Compete(f.places, &d.result, f.resultIn(&f.winners, r), &cell, T(i))
			}
		}
		f.gatherResult(drive.Row(int(r)), &d.result, d.flat)
		if f.ties.Active() {
			f.ties.Scale[r] = tensor.VecFinitePeak(drive.Row(int(r)))
			f.moveTies(rows[at:at+1], d)
		}
	}
}

// moveTies tells the multipliers of a row how far each cell is below its window's maximum.
func (f *Pool[T]) moveTies(row tensor.Rows, d *scratch[T]) {
	for i := range f.ties.Below {
		cell := f.cell(d.images[0], i)
		tensor.AddScaled(f.places, f.resultIn(&f.ties.Below[i], row[0]), &cell, &d.result, -1)
	}
	if f.ties.Started(row[0]) {
		f.ties.Pass(row)
	}
}

// pushTies tells them of the force, for which their first pass has waited.
func (f *Pool[T]) pushTies(row tensor.Rows, force *tensor.Matrix[T]) {
	copy(f.ties.Force.Row(int(row[0])), force.Data)
	if !f.ties.Started(row[0]) {
		f.ties.Pass(row)
	}
}

// Backward implements [Function].
func (f *Pool[T]) Backward(rows tensor.Rows, _ int, feedback, delta *tensor.Matrix[T], _ []tensor.Matrix[T], _ tensor.Executor) {
	d, area := f.scratch.take(), f.Kernel*f.Kernel
	defer f.scratch.release(d)
	for at, r := range rows {
		f.spreadResult(&d.result, delta.Row(int(r)), d.flat)
		if f.ties.Active() {
			f.pushTies(rows[at:at+1], &d.result)
		}
		clear(d.gradients[0])
		for i := range area {
			switch cell := f.cell(d.gradients[0], i); {
			case f.mean:
				tensor.AddScaled(f.places, &cell, &cell, &d.result, 1/T(area))
			case f.ties.Active():
				tensor.AwardShare(f.places, &cell, f.resultIn(&f.winners, r), f.resultIn(&f.ties.Shares[i], r), &d.result, T(i))
			default:
				tensor.Award(f.places, &cell, f.resultIn(&f.winners, r), &d.result, T(i))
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
