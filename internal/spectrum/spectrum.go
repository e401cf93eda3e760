// Package spectrum finds the extreme eigenvalues of a Hessian from its gradient alone, by the method of Lanczos.
//
// The function is a sum over samples, so its Hessian has a block for each. All blocks are worked on at once.
package spectrum

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/settle-sim/settle/internal/random"
)

// Gradient returns the gradient at a point. Both have a row for each sample.
type Gradient func(at [][]float64) ([][]float64, error)

// Extremes are over all samples but those on a kink.
type Extremes struct {
	Smallest, Largest float64
	Kinked            int  // the samples at which the gradient jumps or bends, so that there is no Hessian
	Converged         bool // Otherwise the true extremes lie further out.
}

const (
	// nudge is the step of the differences, relative to the values. It balances rounding against third derivatives.
	nudge = 1e-6
	// kinkGap is the disagreement between a forward and a backward difference that marks a kink.
	kinkGap = 1e-3
	// The extremes have converged once they move by less than precision in checkEvery iterations.
	precision      = 1e-5
	checkEvery     = 10
	mostIterations = 1000
	// A product with less than this share outside the earlier vectors has nothing new but rounding.
	exhausted = 1e-7
)

// block is one sample's iteration.
type block struct {
	point, gradient   []float64
	step              float64
	vector, previous  []float64
	diagonal, beside  []float64 // of the tridiagonal matrix so far
	scale             float64   // the longest product so far
	smallest, largest float64
	done, kinked      bool
}

// Of returns the extremes at a point.
func Of(gradient Gradient, at [][]float64) (Extremes, error) {
	base, err := gradient(at)
	if err != nil {
		return Extremes{}, err
	}
	blocks := make([]block, len(at))
	for r := range blocks {
		blocks[r].begin(at[r], base[r], random.New(uint64(r)))
	}
	unfinished := func(b block) bool { return !b.done }
	for i := 0; i < mostIterations && slices.ContainsFunc(blocks, unfinished); i++ {
		ahead, err := gradient(displaced(blocks, 1))
		if err != nil {
			return Extremes{}, err
		}
		behind, err := gradient(displaced(blocks, -1))
		if err != nil {
			return Extremes{}, err
		}
		for r := range blocks {
			blocks[r].iterate(ahead[r], behind[r])
		}
	}
	e := Extremes{Smallest: math.Inf(1), Largest: math.Inf(-1), Converged: !slices.ContainsFunc(blocks, unfinished)}
	for _, b := range blocks {
		if b.kinked {
			e.Kinked++
		} else {
			e.Smallest, e.Largest = min(e.Smallest, b.smallest), max(e.Largest, b.largest)
		}
	}
	return e, nil
}

func (b *block) begin(point, gradient []float64, key random.Key) {
	*b = block{point: point, gradient: gradient, vector: make([]float64, len(point)), previous: make([]float64, len(point))}
	b.step = nudge * max(1, floats.Norm(point, math.Inf(1)))
	for i := range b.vector {
		b.vector[i] = key.At(uint64(i)).Normal()
	}
	floats.Scale(1/floats.Norm(b.vector, 2), b.vector)
}

// displaced moves each point along its vector, forward or back.
func displaced(blocks []block, sign float64) [][]float64 {
	points := make([][]float64, len(blocks))
	for r, b := range blocks {
		points[r] = floats.AddScaledTo(make([]float64, len(b.point)), b.point, sign*b.step, b.vector)
	}
	return points
}

// iterate takes one step of Lanczos, given the gradients on either side of the point, which it overwrites.
func (b *block) iterate(ahead, behind []float64) {
	if b.done {
		return
	}
	forward, backward := floats.SubTo(ahead, ahead, b.gradient), floats.SubTo(behind, b.gradient, behind)
	gap := floats.Distance(forward, backward, 2) / b.step
	product := floats.AddTo(forward, forward, backward)
	floats.Scale(1/(2*b.step), product)
	b.scale = max(b.scale, floats.Norm(product, 2))
	if !(gap <= kinkGap*b.scale) {
		b.done, b.kinked = true, true
		return
	}
	if len(b.beside) > 0 {
		floats.AddScaled(product, -b.beside[len(b.beside)-1], b.previous)
	}
	along := floats.Dot(product, b.vector)
	floats.AddScaled(product, -along, b.vector)
	left := floats.Norm(product, 2)
	b.diagonal, b.done = append(b.diagonal, along), left <= exhausted*b.scale
	if b.done || len(b.diagonal)%checkEvery == 0 {
		b.estimate()
	}
	if !b.done {
		floats.Scale(1/left, product)
		b.beside, b.previous, b.vector = append(b.beside, left), b.vector, product
	}
}

// estimate takes the extremes of the tridiagonal matrix, which close in on the Hessian's from within.
func (b *block) estimate() {
	values := slices.Clone(b.diagonal)
	gonum.Implementation{}.Dsterf(len(values), values, slices.Clone(b.beside))
	smallest, largest := slices.Min(values), slices.Max(values)
	still := func(now, before float64) bool {
		return math.Abs(now-before) <= precision*max(math.Abs(now), precision*b.scale)
	}
	b.done = b.done || len(values) > checkEvery && still(smallest, b.smallest) && still(largest, b.largest)
	b.smallest, b.largest = smallest, largest
}
