package function

import (
	"cmp"
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/tensor"
)

// Conv is drive[o, y, x] = b[o] + Σ_p Σ_c,i,j W_p[o, c, i, j] f(v_p)[c, y·stride + i − padding, x·stride + j − padding],
// where f is as in [Dense], and the padding is 0.
type Conv[T tensor.Float] struct {
	affine[T]
	grid[T]
	channels int
	edges    []convEdge[T]
	disjoint []tensor.Rows // the windows, in sets within which no two share a cell of the same line
	scratch  scratchPool[T]
}

type convEdge[T tensor.Float] struct {
	channels int
	// weights holds a packed matrix of (kernel · channels) × the node's channels for each line of the window.
	weights  []T
	backward []tensor.Packed[T] // their transposes
}

// band is the number of windows that go through all their lines together, while they are in the L1 cache.
const band = 4 * tensor.RowBlock

// NewConv returns a convolution whose parameters are 0. before is the activation of the pre form, or nil.
func NewConv[T tensor.Float](parents []Parent, w Window, channels int, bias bool, before *activation.Kind) *Conv[T] {
	c := &Conv[T]{grid: newGrid[T](w), channels: channels, edges: make([]convEdge[T], len(parents))}
	depths := make([]int, len(parents))
	for p, parent := range parents {
		e := &c.edges[p]
		depths[p] = parent.Size / (w.Height * w.Width)
		e.channels = depths[p]
		e.weights = tensor.New[T](w.Kernel*w.Kernel*e.channels, channels).Data
		c.keep(Weights(parent.Name), e.weights, parent.Size, channels, e.channels, w.Kernel, w.Kernel)
		for range w.Kernel {
			e.backward = append(e.backward, tensor.NewPacked[T](channels, w.Kernel*e.channels))
		}
	}
	c.complete(len(parents), channels, bias, before)
	for first := range c.overlap() {
		c.disjoint = slices.AppendSeq(c.disjoint, slices.Chunk(c.everyNthWindow(c.overlap(), first), band))
	}
	slices.SortFunc(c.disjoint, func(a, b tensor.Rows) int { return cmp.Compare(a[0], b[0]) })
	c.scratch.build = func() *scratch[T] {
		d := c.newScratch(channels, depths...)
		d.flat = tensor.New[T](1, max(len(d.flat), tensor.TileSize)).Data
		return d
	}
	return c
}

// Forward implements [Function].
func (c *Conv[T]) Forward(rows tensor.Rows, drive *tensor.Matrix[T], in []tensor.Matrix[T], _ bool, _ tensor.Executor) {
	d := c.scratch.take()
	defer c.scratch.release(d)
	for i, r := range rows {
		sum := c.bias
		for p := range c.edges {
			c.add(d, sum, p, c.activate(rows[i:i+1], p, in).Row(int(r)))
			sum = &d.result
		}
		c.gatherResult(drive.Row(int(r)), &d.result, d.flat)
	}
}

// add sets the scratch's result to sum plus parent p's share.
func (c *Conv[T]) add(d *scratch[T], sum *tensor.Matrix[T], p int, value []T) {
	e := &c.edges[p]
	c.spread(d.images[p], value, d.flat, e.channels)
	for from := 0; from < len(c.places); from += 2 * band {
		places, sum := c.places[from:min(from+2*band, len(c.places))], sum
		for line := range c.Kernel {
			cells, weights := c.view(d.images[p], e.channels, line, 0, c.Kernel), packedLine(e.weights, line, c.Kernel, c.channels)
			tensor.Mul(places, &d.result, &cells, &weights, sum)
			sum = &d.result
		}
	}
}

// Backward implements [Function].
func (c *Conv[T]) Backward(rows tensor.Rows, p int, feedback, delta *tensor.Matrix[T], _ []tensor.Matrix[T], _ tensor.Executor) {
	d := c.scratch.take()
	defer c.scratch.release(d)
	for i, r := range rows {
		c.spreadResult(&d.result, delta.Row(int(r)), d.flat)
		c.back(d, p, feedback.Row(int(r)))
		if c.before != nil {
			c.before[p].PushBack(rows[i:i+1], feedback, feedback)
		}
	}
}

// back takes the scratch's result through the transpose of parent p's convolution.
func (c *Conv[T]) back(d *scratch[T], p int, feedback []T) {
	e := &c.edges[p]
	clear(d.gradients[p])
	for _, places := range c.disjoint {
		for line := range c.Kernel {
			cells := c.view(d.gradients[p], e.channels, line, 0, c.Kernel)
			tensor.Mul(places, &cells, &d.result, &e.backward[line], &cells)
		}
	}
	c.gather(feedback, d.gradients[p], d.flat, e.channels)
}

// Gain implements [Function], by power iteration on one image.
func (c *Conv[T]) Gain(p int) float64 {
	d := c.scratch.take()
	defer c.scratch.release(d)
	return c.bend * c.arrays[p].iterate(func(probe []T) {
		c.add(d, nil, p, probe)
		c.back(d, p, probe)
	})
}

// Cost implements [Function].
func (c *Conv[T]) Cost(p int) int { return len(c.edges[p].weights) * len(c.places) }

// Tiles implements [Parameters]. Each is a whole array, since each has to lay the batch out again.
func (c *Conv[T]) Tiles() (tiles []Tile) {
	for a, array := range c.Arrays() {
		tiles = append(tiles, Tile{Array: a, To: len(array)})
	}
	return tiles
}

// Gradient implements [Parameters].
func (c *Conv[T]) Gradient(t Tile, dst []T, delta *tensor.Matrix[T], in []tensor.Matrix[T]) {
	d := c.scratch.take()
	defer c.scratch.release(d)
	p, dst := t.Array, dst[:t.To]
	if p == len(c.edges) {
		tensor.ColumnSums(d.flat, delta)
		for o := range dst {
			dst[o] = tensor.VecSum(d.flat[o*len(c.places):][:len(c.places)])
		}
		return
	}
	clear(dst)
	for r := range delta.Rows {
		c.spreadResult(&d.result, delta.Row(r), d.flat)
		c.spread(d.images[p], c.activated(p, in).Row(r), d.flat, c.edges[p].channels)
		for line := range c.Kernel {
			cells, sum := c.view(d.images[p], c.edges[p].channels, line, 0, c.Kernel), packedLine(dst, line, c.Kernel, c.channels)
			for i := range sum.Tiles() {
				from, to := sum.TileSpan(i)
				sum.OuterTile(i, d.flat, &cells, &d.result)
				tensor.VecAdd(sum.Data[from:to], sum.Data[from:to], d.flat, 1)
			}
		}
	}
}

// Changed implements [Parameters].
func (c *Conv[T]) Changed(t Tile) {
	if t.Array == len(c.edges) {
		return
	}
	e := &c.edges[t.Array]
	for line := range c.Kernel {
		weights := packedLine(e.weights, line, c.Kernel, c.channels)
		weights.TransposeTo(&e.backward[line])
	}
}

// Import implements [Parameters].
func (c *Conv[T]) Import(arrays [][]T, from []messages.Parameter) {
	c.store.Import(arrays, from)
	for p := range c.edges {
		c.Changed(Tile{Array: p})
	}
}
