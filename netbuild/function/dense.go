package function

import (
	"math"
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/tensor"
)

// Bias is the name of the bias parameter.
const Bias = "bias"

// Weights returns the name of the parameter that weighs a parent.
func Weights(parent string) string { return "weights." + parent }

// Feedback returns the name of the separate weights that carry feedback to a parent.
func Feedback(parent string) string { return "feedback." + parent }

// Parent is what a function knows of a parent.
type Parent struct {
	Name string
	Size int
	// Recurrent says that the edge closes a cycle.
	Recurrent bool
	// Fixed says that the parent wants no feedback in any phase.
	Fixed bool
}

// Dense is drive = b + Σ_p f(v_p) W_pᵀ, where f is the identity in the post form and σ in the pre form.
type Dense[T tensor.Float] struct {
	edges   []denseEdge[T]
	weights []*denseWeights[T] // each edge's own, then the separate ones for feedback
	bias    tensor.Matrix[T]   // no Data without a bias
	size    int
	bend    float64 // of f

	fixed []bool
	// fixedDrive is the bias and the fixed parents' share of the drive. It is kept only where some parents are not fixed.
	fixedDrive  tensor.Matrix[T]
	cachesFixed bool

	product tensor.SharedMul[T]
}

type denseEdge[T tensor.Float] struct {
	denseWeights[T]
	back   *denseWeights[T] // those that carry feedback: the edge's own, unless it is uncoupled
	before *activation.Layer[T]
}

type denseWeights[T tensor.Float] struct {
	name     string
	edge     int
	frozen   bool
	forward  tensor.Packed[T] // Wᵀ
	backward tensor.Packed[T] // W, laid out once feedback is wanted
	probe    []T              // the power iteration's vectors
}

// NewDense returns a dense function whose parameters are 0. before is the activation of the pre form, or nil.
func NewDense[T tensor.Float](parents []Parent, size int, bias bool, before *activation.Kind) *Dense[T] {
	d := &Dense[T]{edges: make([]denseEdge[T], len(parents)), size: size, bend: 1}
	for p, parent := range parents {
		e := &d.edges[p]
		e.denseWeights = denseWeights[T]{name: Weights(parent.Name), edge: p, forward: tensor.NewPacked[T](parent.Size, size)}
		e.back, d.weights = &e.denseWeights, append(d.weights, &e.denseWeights)
		if before != nil {
			layer := activation.NewLayer[T](before)
			e.before, d.bend = &layer, before.Bend
		}
	}
	if bias {
		d.bias = tensor.Matrix[T]{Data: make([]T, size), Cols: size}
	}
	return d
}

// Uncouple gives parent p's edge separate weights for feedback, which are 0. If learned, they have the forward
// weights' gradient, so that weight decay draws the two together (Kolen and Pollack). Call it before Arrays.
func (d *Dense[T]) Uncouple(p int, name string, learned bool) {
	e := &d.edges[p]
	e.back = &denseWeights[T]{name: name, edge: p, frozen: !learned, forward: tensor.NewPacked[T](e.forward.K, d.size)}
	d.weights = append(d.weights, e.back)
}

// Begin implements [Function].
func (d *Dense[T]) Begin(batch int, fixed []bool) {
	d.fixed, d.bias.Rows = fixed, batch
	d.cachesFixed = slices.Contains(fixed, true) && slices.Contains(fixed, false)
	if d.cachesFixed {
		d.fixedDrive.Resize(batch, d.size)
	}
	for p := range d.edges {
		e := &d.edges[p]
		if e.before != nil {
			e.before.Resize(batch, e.forward.K)
		}
	}
	for _, w := range d.weights {
		if !fixed[w.edge] && w.backward.Data == nil {
			w.backward = tensor.NewPacked[T](d.size, w.forward.K)
			for i := range w.forward.Tiles() {
				w.forward.TransposeTile(i, &w.backward)
			}
		}
	}
}

// Forward implements [Function].
func (d *Dense[T]) Forward(rows tensor.Rows, drive *tensor.Matrix[T], in []tensor.Matrix[T], fresh bool, spare tensor.Executor) {
	var sum *tensor.Matrix[T]
	if d.bias.Data != nil {
		sum = &d.bias
	}
	if d.cachesFixed {
		for p := range d.edges {
			if fresh && d.fixed[p] {
				d.add(rows, &d.fixedDrive, sum, p, &in[p], spare)
				sum = &d.fixedDrive
			}
		}
		sum = &d.fixedDrive
	}
	for p := range d.edges {
		if !d.cachesFixed || !d.fixed[p] {
			d.add(rows, drive, sum, p, &in[p], spare)
			sum = drive
		}
	}
}

// add sets dst to sum plus parent p's share.
func (d *Dense[T]) add(rows tensor.Rows, dst, sum *tensor.Matrix[T], p int, value *tensor.Matrix[T], spare tensor.Executor) {
	e := &d.edges[p]
	if e.before != nil {
		e.before.Apply(rows, value)
		value = &e.before.Out
	}
	d.product.Mul(spare, rows, dst, value, &e.forward, sum)
}

// Backward implements [Function].
func (d *Dense[T]) Backward(rows tensor.Rows, p int, feedback, delta *tensor.Matrix[T], _ []tensor.Matrix[T], spare tensor.Executor) {
	e := &d.edges[p]
	d.product.Mul(spare, rows, feedback, delta, &e.back.backward, nil)
	if e.before != nil {
		e.before.Back(rows, feedback, feedback)
	}
}

// Gain implements [Function]. With separate weights B for feedback, it is ‖B‖₂‖W‖₂.
func (d *Dense[T]) Gain(p int) float64 {
	e := &d.edges[p]
	gain := e.gain()
	if e.back != &e.denseWeights {
		gain = math.Sqrt(gain * e.back.gain())
	}
	return gain * d.bend
}

// gain estimates ‖W‖₂² by power iteration. Weights change slowly, so one iteration per phase keeps up.
func (w *denseWeights[T]) gain() float64 {
	k, size, iterations := w.forward.K, w.forward.N, 1
	if w.probe == nil {
		w.probe, iterations = make([]T, k+size), 20
	}
	x := tensor.Matrix[T]{Data: w.probe[:k], Rows: 1, Cols: k, Stride: k}
	y := tensor.Matrix[T]{Data: w.probe[k:], Rows: 1, Cols: size, Stride: size}
	var gain float64
	for range iterations {
		perturb(x.Data)
		tensor.Mul(firstRow, &y, &x, &w.forward, nil)
		tensor.Mul(firstRow, &x, &y, &w.backward, nil)
		gain = normalise(x.Data)
	}
	return gain
}

var firstRow = tensor.Rows{0}

// perturb adds a little of an irregular vector, which keeps a probe from being orthogonal to the leading direction, and
// normalises it.
func perturb[T tensor.Float](probe []T) {
	for i := range probe {
		probe[i] += T(1e-3 / (1.618 + float64(i)))
	}
	normalise(probe)
}

// normalise scales x to length 1, or zeroes it if that cannot be done, and returns its former length.
func normalise[T tensor.Float](x []T) float64 {
	var sum float64
	for _, v := range x {
		sum += float64(v) * float64(v)
	}
	length := math.Sqrt(sum)
	if !(length > 1e-30 && length < 1e30) {
		clear(x)
		return length
	}
	scale := T(1 / length)
	for i := range x {
		x[i] *= scale
	}
	return length
}

// Cost implements [Function].
func (d *Dense[T]) Cost(p int) int { return d.edges[p].forward.K * d.size }

// Arrays implements [Parameters]: the weights, then the bias.
func (d *Dense[T]) Arrays() [][]T {
	arrays := make([][]T, 0, len(d.weights)+1)
	for _, w := range d.weights {
		arrays = append(arrays, w.forward.Data)
	}
	if d.bias.Data != nil {
		arrays = append(arrays, d.bias.Data)
	}
	return arrays
}

// Tiles implements [Parameters]. Frozen weights have none, so no optimizer reaches them.
func (d *Dense[T]) Tiles() (tiles []Tile) {
	for a, w := range d.weights {
		if w.frozen {
			continue
		}
		for i := range w.forward.Tiles() {
			from, to := w.forward.TileSpan(i)
			tiles = append(tiles, Tile{a, i, from, to})
		}
	}
	return appendTiles(tiles, len(d.weights), len(d.bias.Data))
}

// Gradient implements [Parameters].
func (d *Dense[T]) Gradient(t Tile, dst []T, delta *tensor.Matrix[T], in []tensor.Matrix[T]) {
	if t.Array == len(d.weights) {
		columns := delta.Columns(t.From, t.To-t.From)
		tensor.ColumnSums(dst, &columns)
		return
	}
	p := d.weights[t.Array].edge
	e, value := &d.edges[p], &in[p]
	if e.before != nil {
		value = &e.before.Out
	}
	e.forward.OuterTile(t.Index, dst, value, delta)
}

// Weighs returns the parent that a tile weighs, unless it is of the bias.
func (d *Dense[T]) Weighs(t Tile) (parent int, ok bool) {
	if t.Array == len(d.weights) {
		return 0, false
	}
	return d.weights[t.Array].edge, true
}

// Changed implements [Parameters].
func (d *Dense[T]) Changed(t Tile) {
	if t.Array < len(d.weights) && d.weights[t.Array].backward.Data != nil {
		w := d.weights[t.Array]
		w.forward.TransposeTile(t.Index, &w.backward)
	}
}

// Export implements [Parameters].
func (d *Dense[T]) Export(arrays [][]T) []messages.Parameter {
	out := make([]messages.Parameter, 0, len(arrays))
	for a, own := range d.weights {
		w := own.forward
		w.Data = arrays[a]
		data := make([]float64, d.size*w.K)
		for u := range d.size {
			for i := range w.K {
				data[u*w.K+i] = float64(w.At(i, u))
			}
		}
		out = append(out, messages.Parameter{Name: own.name, Shape: []int{d.size, w.K}, Data: data})
	}
	if d.bias.Data != nil {
		out = append(out, export(Bias, arrays[len(d.weights)], d.size))
	}
	return out
}

// Import implements [Parameters].
func (d *Dense[T]) Import(arrays [][]T, from []messages.Parameter) {
	given := dataByName(from)
	for a, own := range d.weights {
		data, w := given[own.name], own.forward
		if data == nil {
			continue
		}
		w.Data, own.probe = arrays[a], nil
		if own.frozen { // It has no tile to hear of the change by.
			own.backward.Data = nil
		}
		for u := range d.size {
			for i := range w.K {
				w.Set(i, u, T(data[u*w.K+i]))
			}
		}
	}
	if data := given[Bias]; data != nil {
		tensor.Convert(arrays[len(d.weights)], data)
	}
}
