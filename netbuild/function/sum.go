package function

import (
	"math"

	"github.com/settle-sim/settle/internal/formula"
	"github.com/settle-sim/settle/tensor"
)

// Sum is the thesis's Eq. 2: drive_u = ψ(s_u, b_u), where s_u = Σ_p Σ_i φ(v_p[i], W_p[u,i]).
type Sum[T tensor.Float] struct {
	store[T]
	phi, psi *formula.Formula
	weights  []tensor.Matrix[T] // by parent, size × parent size
	bias     []T                // 0 unless learned

	sums, bySum, byBias tensor.Matrix[T] // s, ∂ψ/∂s and ∂ψ/∂b
	jacobian            tensor.Matrix[T] // Gain's
	outer               []T              // and its slopes of ψ
}

// sumPiece is how many terms are computed at a time.
const sumPiece = 256

// NewSum returns a sum function whose parameters are 0.
func NewSum[T tensor.Float](parents []Parent, size int, bias bool, phi, psi *formula.Formula) *Sum[T] {
	f := &Sum[T]{phi: phi, psi: psi, bias: make([]T, size), outer: make([]T, size)}
	for p, parent := range parents {
		f.weights = append(f.weights, tensor.New[T](size, parent.Size))
		f.keep(Weights(parent.Name), f.weights[p].Data, 0, size, parent.Size)
	}
	if bias {
		f.keep(Bias, f.bias, 0, size)
	}
	return f
}

// Begin implements [Function].
func (f *Sum[T]) Begin(batch int, _ []bool) {
	for _, m := range [...]*tensor.Matrix[T]{&f.sums, &f.bySum, &f.byBias} {
		m.Resize(batch, len(f.bias))
	}
}

// Forward implements [Function].
func (f *Sum[T]) Forward(rows tensor.Rows, drive *tensor.Matrix[T], in []tensor.Matrix[T], _ bool, _ tensor.Executor) {
	var terms [sumPiece]T
	for _, r := range rows {
		sums := f.sums.Row(int(r))
		clear(sums)
		for p := range f.weights {
			value := in[p].Row(int(r))
			for from := 0; from < len(value); from += sumPiece {
				n := min(sumPiece, len(value)-from)
				for u := range sums {
					formula.Run(f.phi.Value, value[from:][:n], f.weights[p].Row(u)[from:], 1, terms[:])
					sums[u] += tensor.VecSum(terms[:n])
				}
			}
		}
		formula.Run(f.psi.Value, sums, f.bias, 1, drive.Row(int(r)))
		formula.Run(f.psi.Gradient, sums, f.bias, 1, f.bySum.Row(int(r)), f.byBias.Row(int(r)))
	}
}

// accumulate adds to dst one of φ's derivatives, times the energy's by the sum of unit u in row r.
func (f *Sum[T]) accumulate(dst []T, slope *formula.Program, value, weights []T, delta *tensor.Matrix[T], r, u int, terms *[sumPiece]T) {
	for from := 0; from < len(dst); from += sumPiece {
		part := dst[from:][:min(sumPiece, len(dst)-from)]
		formula.Run(slope, value[from:][:len(part)], weights[from:], 1, terms[:])
		tensor.VecAdd(part, part, terms[:], delta.Row(r)[u]*f.bySum.Row(r)[u])
	}
}

// Backward implements [Function].
func (f *Sum[T]) Backward(rows tensor.Rows, p int, feedback, delta *tensor.Matrix[T], in []tensor.Matrix[T], _ tensor.Executor) {
	var terms [sumPiece]T
	tensor.Zero(rows, feedback)
	for _, r := range rows {
		for u := range f.bias {
			f.accumulate(feedback.Row(int(r)), f.phi.DX, in[p].Row(int(r)), f.weights[p].Row(u), delta, int(r), u, &terms)
		}
	}
}

// probes are the values and sums at which Gain looks for the steepest slopes, since it runs before the real ones are known.
var probes = [...]float64{-2, -1, -0.3, 0, 0.3, 1, 2}

// steepest sets dst[i] to the steepest finite ∂f/∂x among the probes, at y[i].
func steepest[T tensor.Float](dst []T, f *formula.Formula, y []T) {
	var x, slopes [sumPiece]T
	clear(dst)
	for _, probe := range probes {
		tensor.VecFill(x[:], T(probe))
		for from := 0; from < len(dst); from += sumPiece {
			n := min(sumPiece, len(dst)-from)
			formula.Run(f.DX, x[:n], y[from:], 1, slopes[:])
			for i, slope := range slopes[:n] {
				if size := math.Abs(float64(slope)); size > math.Abs(float64(dst[from+i])) && !math.IsInf(size, 0) {
					dst[from+i] = slope
				}
			}
		}
	}
}

// Gain implements [Function], by power iteration on the steepest slopes.
func (f *Sum[T]) Gain(p int) (gain float64) {
	const iterations = 12
	size, j := len(f.bias), &f.jacobian
	j.Resize(size+2, f.weights[p].Cols) // The last rows hold the iteration's vectors.
	x, next, outer := j.Row(size), j.Row(size+1), f.outer
	steepest(outer, f.psi, f.bias)
	for u := range size {
		row := j.Row(u)
		steepest(row, f.phi, f.weights[p].Row(u))
		tensor.VecScale(row, row, outer[u])
	}
	clear(x)
	perturb(x)
	for range iterations {
		clear(next)
		for u := range size {
			var dot T
			for i, slope := range j.Row(u) {
				dot += slope * x[i]
			}
			tensor.VecAdd(next, next, j.Row(u), dot)
		}
		gain, x, next = normalise(next), next, x
	}
	return gain
}

// Cost implements [Function]. A term costs far more than a multiplication in a matrix product.
func (f *Sum[T]) Cost(p int) int { return 16 * len(f.weights[p].Data) }

// Gradient implements [Parameters].
func (f *Sum[T]) Gradient(t Tile, dst []T, delta *tensor.Matrix[T], in []tensor.Matrix[T]) {
	dst = dst[:t.To-t.From]
	clear(dst)
	if t.Array == len(f.weights) {
		for r := range delta.Rows {
			for i := range dst {
				dst[i] += delta.Row(r)[t.From+i] * f.byBias.Row(r)[t.From+i]
			}
		}
		return
	}
	var terms [sumPiece]T
	w := &f.weights[t.Array]
	for at := t.From; at < t.To; {
		u, i := at/w.Cols, at%w.Cols
		n := min(w.Cols-i, t.To-at)
		for r := range delta.Rows {
			f.accumulate(dst[at-t.From:][:n], f.phi.DY, in[t.Array].Row(r)[i:], w.Data[at:], delta, r, u, &terms)
		}
		at += n
	}
}
