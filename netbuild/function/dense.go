package function

import (
	"math"
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/kink"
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
	Size int // of the units that the function sees
	// Pattern, if any, says which of them feed which of the function's own. Otherwise all feed all.
	Pattern *tensor.Pattern
	// Shift is how many of the parent's units are left out before those that are skipped from.
	Shift int32
	// Itself says that the node is its own parent. No unit then feeds itself.
	Itself bool
	// Recurrent says that the edge closes a cycle.
	Recurrent bool
	// Fixed says that the parent wants no feedback in any phase.
	Fixed bool
}

// affine is what [Dense] and [Conv] share: the bias, and the function f through which they see their parents.
type affine[T tensor.Float] struct {
	store[T]
	bias   *tensor.Matrix[T]     // nil without one
	before []activation.Layer[T] // f, by parent; nil for the identity
	bend   float64               // of f
}

// complete adds the bias after the weights. before is the activation of the pre form, or nil.
func (a *affine[T]) complete(parents, size int, bias bool, before *activation.Kind) {
	a.bend = 1
	if before != nil {
		a.before, a.bend = slices.Repeat([]activation.Layer[T]{activation.NewLayer[T](before)}, parents), before.Bend
	}
	if bias {
		a.bias = &tensor.Matrix[T]{Data: a.keep(Bias, make([]T, size), 0, size), Cols: size}
	}
}

// Begin implements [Function].
func (a *affine[T]) Begin(batch int, _ []bool) {
	for p := range a.before {
		a.before[p].Resize(batch, a.arrays[p].inputs)
	}
}

// WatchKinks implements [Function].
func (a *affine[T]) WatchKinks() (all []*kink.Multipliers[T]) {
	for p := range a.before {
		all = append(all, a.before[p].WatchKinks(a.arrays[p].inputs)...)
	}
	return all
}

// activate computes f(v_p) for the rows.
func (a *affine[T]) activate(rows tensor.Rows, p int, in []tensor.Matrix[T]) *tensor.Matrix[T] {
	if a.before != nil && in[p].Cols > 0 {
		a.before[p].Apply(rows, &in[p])
	}
	return a.activated(p, in)
}

// activated returns f(v_p), as of the last Forward.
func (a *affine[T]) activated(p int, in []tensor.Matrix[T]) *tensor.Matrix[T] {
	if a.before != nil {
		return &a.before[p].Out
	}
	return &in[p]
}

// Dense is drive = b + Σ_p f(v_p) W_pᵀ, where f is the identity in the post form and σ in the pre form.
type Dense[T tensor.Float] struct {
	affine[T]
	weights []denseWeights[T] // each parent's own, then the separate ones for feedback
	size    int
	image   []T // the power iteration's second vector

	fixed []bool
	// fixedDrive is the bias and the fixed parents' share of the drive. It is kept only where some parents are not fixed.
	fixedDrive  tensor.Matrix[T]
	cachesFixed bool

	product tensor.SharedMul[T]
}

// NewDense returns the dense function of size units from that one on, whose parameters are 0. before is the activation of
// the pre form, or nil.
//
// The parents for which uncoupled holds get separate weights for feedback. If learned, these have the forward weights'
// gradient, so that weight decay draws the two together (Kolen and Pollack).
func NewDense[T tensor.Float](parents []Parent, from, size int, bias bool, before *activation.Kind, uncoupled func(Parent) bool, learned bool) *Dense[T] {
	d := &Dense[T]{size: size, image: make([]T, size)}
	d.arrays = slices.Grow(d.arrays, len(parents)+1) // Growing by doubling would add much to a node of one unit.
	d.weights = slices.Grow(d.weights, len(parents))
	add := func(name string, p int, frozen bool) {
		w := newWeights[T](p, parents[p], from, size)
		w.frozen = frozen
		if w.pattern == nil {
			d.keep(name, w.forward.Data, w.forward.K, size, w.forward.K)
		} else {
			d.keep(name, w.forward.Data, w.forward.K, w.pattern.Len())
			d.arrays[len(d.arrays)-1].pattern = w.pattern
		}
		d.weights = append(d.weights, w)
		d.weights[p].back = int32(len(d.weights) - 1)
	}
	for p, parent := range parents {
		add(Weights(parent.Name), p, false)
	}
	for p, parent := range parents {
		if uncoupled(parent) {
			add(Feedback(parent.Name), p, !learned)
		}
	}
	d.complete(len(parents), size, bias, before)
	return d
}

// Begin implements [Function].
func (d *Dense[T]) Begin(batch int, fixed []bool) {
	d.affine.Begin(batch, fixed)
	d.fixed, d.cachesFixed = fixed, slices.Contains(fixed, true) && slices.Contains(fixed, false)
	if d.cachesFixed {
		d.fixedDrive.Resize(batch, d.size)
	}
	for a := range d.weights {
		if w := &d.weights[a]; !fixed[w.parent] {
			w.prepareBack(batch)
		}
	}
}

// Forward implements [Function].
func (d *Dense[T]) Forward(rows tensor.Rows, drive *tensor.Matrix[T], in []tensor.Matrix[T], fresh bool, spare tensor.Executor) {
	sum := d.bias
	if d.cachesFixed {
		for p := range in {
			if fresh && d.fixed[p] {
				d.weights[p].mul(&d.product, spare, rows, &d.fixedDrive, d.activate(rows, p, in), sum)
				sum = &d.fixedDrive
			}
		}
		sum = &d.fixedDrive
	}
	for p := range in {
		if !d.cachesFixed || !d.fixed[p] {
			d.weights[p].mul(&d.product, spare, rows, drive, d.activate(rows, p, in), sum)
			sum = drive
		}
	}
}

// Backward implements [Function].
func (d *Dense[T]) Backward(rows tensor.Rows, p int, feedback, delta *tensor.Matrix[T], _ []tensor.Matrix[T], spare tensor.Executor) {
	d.weights[d.weights[p].back].mulBack(&d.product, spare, rows, feedback, delta)
	if d.before != nil {
		d.before[p].PushBack(rows, feedback, feedback)
	}
}

// Gain implements [Function]. With separate weights B for feedback, it is ‖B‖₂‖W‖₂.
func (d *Dense[T]) Gain(p int) float64 {
	gain := d.squaredNorm(p)
	if back := int(d.weights[p].back); back != p {
		gain = math.Sqrt(gain * d.squaredNorm(back))
	}
	return gain * d.bend
}

func (d *Dense[T]) squaredNorm(a int) float64 {
	return d.arrays[a].iterate(func(probe []T) {
		x := tensor.Matrix[T]{Data: probe, Rows: 1, Cols: len(probe), Stride: len(probe)}
		y := tensor.Matrix[T]{Data: d.image, Rows: 1, Cols: d.size, Stride: d.size}
		d.weights[a].mul(&d.product, nil, firstRow, &y, &x, nil)
		d.weights[a].mulBack(&d.product, nil, firstRow, &x, &y)
	})
}

var firstRow = tensor.Rows{0}

// Cost implements [Function].
func (d *Dense[T]) Cost(p int) int { return d.weights[p].cost() }

// Tiles implements [Parameters]. Frozen weights have none, so no optimizer reaches them.
func (d *Dense[T]) Tiles() []Tile {
	tiles := make([]Tile, 0, len(d.arrays)) // enough for a small node
	for a := range d.weights {
		if w := &d.weights[a]; !w.frozen {
			tiles = w.appendTiles(tiles, a)
		}
	}
	return append(tiles, d.tilesFrom(len(d.weights))...)
}

// Gradient implements [Parameters].
func (d *Dense[T]) Gradient(t Tile, dst []T, delta *tensor.Matrix[T], in []tensor.Matrix[T]) {
	if t.Array == len(d.weights) {
		columns := delta.Columns(t.From, t.To-t.From)
		tensor.ColumnSums(dst, &columns)
		return
	}
	w := &d.weights[t.Array]
	w.gradient(t, dst, delta, d.activated(int(w.parent), in))
}

// Weighs returns the parent that a tile weighs, unless it is of the bias.
func (d *Dense[T]) Weighs(t Tile) (parent int, ok bool) {
	if t.Array == len(d.weights) {
		return 0, false
	}
	return int(d.weights[t.Array].parent), true
}

// Changed implements [Parameters].
func (d *Dense[T]) Changed(t Tile) {
	if t.Array < len(d.weights) {
		d.weights[t.Array].changed(t)
	}
}

// Import implements [Parameters].
func (d *Dense[T]) Import(arrays [][]T, from []messages.Parameter) {
	d.store.Import(arrays, from)
	for a := range d.weights {
		if w := &d.weights[a]; w.frozen { // It has no tile to hear of the change by.
			for _, t := range w.appendTiles(nil, a) {
				w.changed(t)
			}
		}
	}
}
