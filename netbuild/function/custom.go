package function

import (
	"math"
	"slices"
	"sync"

	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// Array describes one named parameter. Its elements start from a normal distribution.
type Array struct {
	Name         string
	Shape        []int
	Mean, Spread float64 // Spread is the standard deviation
}

// Len returns the number of elements.
func (a Array) Len() int {
	n := 1
	for _, extent := range a.Shape {
		n *= extent
	}
	return n
}

// Definition is a node function written for one sample. in[p] is the value of parent p, and theta[k] is array k,
// row-major. Its methods are called from several goroutines at once, and must not change in or theta, or keep a slice.
type Definition interface {
	// Arrays lists the parameters of a node of that size, whose parents have those sizes.
	Arrays(size int, parents []int) []Array
	// Forward computes the drive. out arrives zeroed.
	Forward(out []float64, in, theta [][]float64)
	// Backward turns the gradient by out into those by in and by theta. dIn and dTheta arrive zeroed.
	Backward(dIn, dTheta [][]float64, dOut []float64, in, theta [][]float64)
}

// Sizes returns the parents' sizes.
func Sizes(parents []Parent) []int {
	sizes := make([]int, len(parents))
	for p, parent := range parents {
		sizes[p] = parent.Size
	}
	return sizes
}

// Custom is the [Function] of a [Definition]. Its parameters are one array and one tile, since one call of Backward
// yields the gradients of them all.
type Custom[T tensor.Float] struct {
	store[T]   // the definition's arrays, which are parts of own
	definition Definition
	size       int
	parents    []int
	lengths    []int // of the arrays
	own        []T
	theta      pieces // own, in float64
	samples    sync.Pool
	seen       [gainRows]pieces // the last inputs of the first rows, at which Gain is estimated
	probes     [gainRows]pieces
	probed     []bool // by parent
}

const gainRows = 4

// pieces is a vector, and its division into arrays.
type pieces struct {
	all  []float64
	each [][]float64
}

func newPieces(lengths []int) pieces {
	total := 0
	for _, n := range lengths {
		total += n
	}
	p := pieces{all: make([]float64, total)}
	p.each = cut(p.all, lengths)
	return p
}

func cut[T tensor.Float](all []T, lengths []int) [][]T {
	each := make([][]T, len(lengths))
	for i, n := range lengths {
		each[i], all = all[:n:n], all[n:]
	}
	return each
}

// sample is the room that one call of the definition needs.
type sample struct {
	in, dIn, dTheta pieces
	out, dOut       []float64
}

// NewCustom returns the function of size units, whose parameters are 0.
func NewCustom[T tensor.Float](definition Definition, parents []Parent, size int) *Custom[T] {
	c := &Custom[T]{definition: definition, size: size, parents: Sizes(parents), probed: make([]bool, len(parents))}
	arrays := definition.Arrays(size, Sizes(parents))
	for _, a := range arrays {
		c.lengths = append(c.lengths, a.Len())
	}
	c.theta = newPieces(c.lengths)
	c.own = tensor.New[T](1, len(c.theta.all)).Data
	for k, data := range cut(c.own, c.lengths) {
		c.keep(arrays[k].Name, data, 0, arrays[k].Shape...)
	}
	c.samples.New = func() any {
		return &sample{newPieces(c.parents), newPieces(c.parents), newPieces(c.lengths), make([]float64, size), make([]float64, size)}
	}
	for r := range c.seen { // The first phase needs a gain before there are inputs.
		c.seen[r], c.probes[r] = newPieces(c.parents), newPieces(c.parents)
		for i := range c.seen[r].all {
			c.seen[r].all[i] = random.New(uint64(r)).At(uint64(i)).Normal()
		}
	}
	return c
}

// Begin implements [Function].
func (c *Custom[T]) Begin(int, []bool) {}

func (c *Custom[T]) load(s *sample, r int, in []tensor.Matrix[T]) {
	for p := range in {
		tensor.Convert(s.in.each[p], in[p].Row(r))
	}
}

func (c *Custom[T]) forward(s *sample, out []float64) {
	clear(out)
	c.definition.Forward(out, s.in.each, c.theta.each)
}

func (c *Custom[T]) backward(s *sample) {
	clear(s.dIn.all)
	clear(s.dTheta.all)
	c.definition.Backward(s.dIn.each, s.dTheta.each, s.dOut, s.in.each, c.theta.each)
}

// Forward implements [Function].
func (c *Custom[T]) Forward(rows tensor.Rows, drive *tensor.Matrix[T], in []tensor.Matrix[T], _ bool, _ tensor.Executor) {
	s := c.samples.Get().(*sample)
	defer c.samples.Put(s)
	for _, r := range rows {
		c.load(s, int(r), in)
		if r < gainRows {
			copy(c.seen[r].all, s.in.all)
		}
		c.forward(s, s.out)
		tensor.Convert(drive.Row(int(r)), s.out)
	}
}

// Backward implements [Function].
func (c *Custom[T]) Backward(rows tensor.Rows, p int, feedback, delta *tensor.Matrix[T], in []tensor.Matrix[T], _ tensor.Executor) {
	s := c.samples.Get().(*sample)
	defer c.samples.Put(s)
	for _, r := range rows {
		c.load(s, int(r), in)
		tensor.Convert(s.dOut, delta.Row(int(r)))
		c.backward(s)
		tensor.Convert(feedback.Row(int(r)), s.dIn.each[p])
	}
}

// Gain implements [Function] by power iteration at a few recent inputs. A finite difference of Forward multiplies by
// the Jacobian, and Backward by its transpose. Inputs outside the function's domain are passed over.
func (c *Custom[T]) Gain(p int) float64 {
	const step = 1e-6
	iterations := 2
	if !c.probed[p] {
		c.probed[p], iterations = true, 10
	}
	s := c.samples.Get().(*sample)
	defer c.samples.Put(s)
	var gains []float64
	for r, at := range c.seen {
		probe, gain := c.probes[r].each[p], 0.0
		copy(s.in.all, at.all)
		c.forward(s, s.out)
		for range iterations {
			perturb(probe)
			for i, x := range at.each[p] {
				s.in.each[p][i] = x + step*probe[i]
			}
			c.forward(s, s.dOut)
			for u, base := range s.out {
				s.dOut[u] = (s.dOut[u] - base) / step
			}
			copy(s.in.each[p], at.each[p])
			c.backward(s)
			copy(probe, s.dIn.each[p])
			gain = normalise(probe)
		}
		if gain < math.Inf(1) {
			gains = append(gains, gain)
		}
	}
	if gains == nil {
		return 1
	}
	return slices.Max(gains)
}

// Cost implements [Function] with a guess: scalar code takes several times as long as a kernel.
func (c *Custom[T]) Cost(p int) int { return 8 * (len(c.own)/len(c.parents) + c.parents[p] + c.size) }

// Arrays implements [Parameters].
func (c *Custom[T]) Arrays() [][]T { return [][]T{c.own} }

// Tiles implements [Parameters].
func (c *Custom[T]) Tiles() []Tile { return []Tile{{To: len(c.own)}} }

// Gradient implements [Parameters].
func (c *Custom[T]) Gradient(_ Tile, dst []T, delta *tensor.Matrix[T], in []tensor.Matrix[T]) {
	s := c.samples.Get().(*sample)
	defer c.samples.Put(s)
	clear(dst)
	for r := range delta.Rows {
		c.load(s, r, in)
		tensor.Convert(s.dOut, delta.Row(r))
		c.backward(s)
		for i, g := range s.dTheta.all {
			dst[i] += T(g)
		}
	}
}

// Changed implements [Parameters].
func (c *Custom[T]) Changed(Tile) { tensor.Convert(c.theta.all, c.own) }

// Views implements [Parameters].
func (c *Custom[T]) Views(arrays [][]T) []View[T] { return c.store.Views(cut(arrays[0], c.lengths)) }

// Import implements [Parameters].
func (c *Custom[T]) Import(arrays [][]T, from []messages.Parameter) {
	c.store.Import(cut(arrays[0], c.lengths), from)
	c.Changed(Tile{})
}
