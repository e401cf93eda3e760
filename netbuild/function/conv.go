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
	grid[T]
	channels int
	edges    []convEdge[T]
	bias     tensor.Matrix[T] // no Data without a bias
	bend     float64          // of f
	disjoint []tensor.Rows    // the windows, in sets within which no two share a cell of the same line
	scratch  scratchPool[T]
}

type convEdge[T tensor.Float] struct {
	name     string
	channels int
	// weights holds a packed matrix of (kernel · channels) × the node's channels for each line of the window.
	weights  []T
	backward []tensor.Packed[T] // their transposes
	before   *activation.Layer[T]
	probe    []T // the power iteration's vectors
}

// band is the number of windows that go through all their lines together, while they are in the L1 cache.
const band = 4 * tensor.RowBlock

// NewConv returns a convolution whose parameters are 0. before is the activation of the pre form, or nil.
func NewConv[T tensor.Float](parents []Parent, w Window, channels int, bias bool, before *activation.Kind) *Conv[T] {
	c := &Conv[T]{grid: newGrid[T](w), channels: channels, edges: make([]convEdge[T], len(parents)), bend: 1}
	depths := make([]int, len(parents))
	for p, parent := range parents {
		e := &c.edges[p]
		depths[p] = parent.Size / (w.Height * w.Width)
		e.name, e.channels = Weights(parent.Name), depths[p]
		e.weights = tensor.New[T](w.Kernel*w.Kernel*e.channels, channels).Data
		for range w.Kernel {
			e.backward = append(e.backward, tensor.NewPacked[T](channels, w.Kernel*e.channels))
		}
		if before != nil {
			e.before, c.bend = new(activation.NewLayer[T](before)), before.Bend
		}
	}
	if bias {
		c.bias = tensor.Matrix[T]{Data: make([]T, channels), Cols: channels}
	}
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

// packed returns the matrix for one line of the window, from an array that is laid out like an edge's weights.
func (c *Conv[T]) packed(array []T, line int) tensor.Packed[T] {
	size := len(array) / c.Kernel
	return tensor.Packed[T]{Data: array[line*size:][:size], K: size / c.channels, N: c.channels}
}

// Begin implements [Function].
func (c *Conv[T]) Begin(batch int, _ []bool) {
	for _, e := range c.edges {
		if e.before != nil {
			e.before.Resize(batch, e.channels*c.Height*c.Width)
		}
	}
}

// activated returns f(v_p), as of the last Forward.
func (c *Conv[T]) activated(p int, in []tensor.Matrix[T]) *tensor.Matrix[T] {
	if before := c.edges[p].before; before != nil {
		return &before.Out
	}
	return &in[p]
}

// Forward implements [Function].
func (c *Conv[T]) Forward(rows tensor.Rows, drive *tensor.Matrix[T], in []tensor.Matrix[T], _ bool, _ tensor.Executor) {
	d := c.scratch.take()
	defer c.scratch.release(d)
	for i, r := range rows {
		var sum *tensor.Matrix[T]
		if c.bias.Data != nil {
			sum = &c.bias
		}
		for p := range c.edges {
			if before := c.edges[p].before; before != nil {
				before.Apply(rows[i:i+1], &in[p])
			}
			c.add(d, sum, p, c.activated(p, in).Row(int(r)))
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
			cells, weights := c.view(d.images[p], e.channels, line, 0, c.Kernel), c.packed(e.weights, line)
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
		if before := c.edges[p].before; before != nil {
			before.Back(rows[i:i+1], feedback, feedback)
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
func (c *Conv[T]) Gain(p int) (gain float64) {
	d := c.scratch.take()
	defer c.scratch.release(d)
	e, iterations := &c.edges[p], 1
	if e.probe == nil {
		e.probe, iterations = make([]T, e.channels*c.Height*c.Width), 20
	}
	for range iterations {
		perturb(e.probe)
		c.add(d, nil, p, e.probe)
		c.back(d, p, e.probe)
		gain = normalise(e.probe)
	}
	return gain * c.bend
}

// Cost implements [Function].
func (c *Conv[T]) Cost(p int) int { return len(c.edges[p].weights) * len(c.places) }

// Arrays implements [Parameters]: the weights, then the bias.
func (c *Conv[T]) Arrays() (arrays [][]T) {
	for _, e := range c.edges {
		arrays = append(arrays, e.weights)
	}
	if c.bias.Data != nil {
		arrays = append(arrays, c.bias.Data)
	}
	return arrays
}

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
			cells, sum := c.view(d.images[p], c.edges[p].channels, line, 0, c.Kernel), c.packed(dst, line)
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
		weights := c.packed(e.weights, line)
		for i := range weights.Tiles() {
			weights.TransposeTile(i, &e.backward[line])
		}
	}
}

// eachWeight visits the weights of an array with their places in PyTorch's order: output, input, line, column.
func (c *Conv[T]) eachWeight(array []T, channels int, visit func(place int, w *tensor.Packed[T], k, n int)) {
	for line := range c.Kernel {
		w := c.packed(array, line)
		for k := range w.K {
			for n := range w.N {
				visit(((n*channels+k%channels)*c.Kernel+line)*c.Kernel+k/channels, &w, k, n)
			}
		}
	}
}

// Export implements [Parameters].
func (c *Conv[T]) Export(arrays [][]T) (out []messages.Parameter) {
	for p, e := range c.edges {
		data := make([]float64, len(e.weights))
		c.eachWeight(arrays[p], e.channels, func(place int, w *tensor.Packed[T], k, n int) { data[place] = float64(w.At(k, n)) })
		out = append(out, messages.Parameter{Name: e.name, Shape: []int{c.channels, e.channels, c.Kernel, c.Kernel}, Data: data})
	}
	if c.bias.Data != nil {
		out = append(out, export(Bias, arrays[len(c.edges)], c.channels))
	}
	return out
}

// Import implements [Parameters].
func (c *Conv[T]) Import(arrays [][]T, from []messages.Parameter) {
	given := dataByName(from)
	for p := range c.edges {
		e := &c.edges[p]
		if data := given[e.name]; data != nil {
			c.eachWeight(arrays[p], e.channels, func(place int, w *tensor.Packed[T], k, n int) { w.Set(k, n, T(data[place])) })
			e.probe = nil
			c.Changed(Tile{Array: p})
		}
	}
	if data := given[Bias]; data != nil {
		tensor.Convert(arrays[len(c.edges)], data)
	}
}
