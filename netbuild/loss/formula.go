package loss

import (
	"math"

	"github.com/settle-sim/settle/internal/formula"
	"github.com/settle-sim/settle/tensor"
)

// formulaHead is a loss that has a formula, on the vector kernels.
type formulaHead[T tensor.Float] struct{ pointwiseHead[T] }

// piece is how many elements the buffers on the stack hold.
const piece = 1024

// spans yields the elements of the rows as ranges of at most limit, joining adjacent rows if the value is stored
// without gaps, as the rest of a block is. at is where the range starts in the rest.
func (b *Block[T]) spans(rows tensor.Rows, limit int, each func(value []T, at int)) {
	cols := b.Value.Cols
	for len(rows) > 0 {
		first, n := int(rows[0]), 1
		for b.Value.Stride == cols && n < len(rows) && int(rows[n]) == first+n {
			n++
		}
		value := b.Value.Data[first*b.Value.Stride:][:n*cols]
		for from := 0; from < len(value); from += limit {
			each(value[from:][:min(limit, len(value)-from)], first*cols+from)
		}
		rows = rows[n:]
	}
}

func (h *formulaHead[T]) Compare(rows tensor.Rows, b *Block[T]) {
	b.spans(rows, math.MaxInt32, func(value []T, at int) {
		formula.Run(h.loss.formula.Gradient, value, b.Prediction.Out.Data[at:], h.weight, b.Own.Data[at:], b.Delta.Data[at:])
	})
	b.Prediction.PushBack(rows, &b.Delta, &b.Delta)
}

func (h *formulaHead[T]) Energies(rows tensor.Rows, b *Block[T]) {
	var losses [piece]T
	for _, r := range rows {
		value, mu := b.Value.Row(int(r)), b.Prediction.Out.Row(int(r))
		b.Scratch[r] = 0
		for from := 0; from < len(value); from += piece {
			n := min(piece, len(value)-from)
			formula.Run(h.loss.formula.Value, value[from:][:n], mu[from:], h.weight, losses[:])
			b.Scratch[r] += tensor.VecSum(losses[:n])
		}
	}
}

// Curvature never falls below a squared loss's: a loss that is flat here may be steep one step away. By the drive it
// is ℓ″σ′², without the term in σ″.
func (h *formulaHead[T]) Curvature(rows tensor.Rows, b *Block[T]) (byValue, byDrive float64) {
	byValue, byDrive = 1, h.bend
	if h.loss.Mild {
		return h.weight * byValue, h.weight * byDrive
	}
	var aa, bb, softmax [piece]T
	b.spans(rows, piece, func(value []T, at int) {
		n := len(value)
		mu, slope := b.Prediction.Out.Data[at:][:n], softmax[:n]
		if b.Prediction.Slope.Rows > 0 {
			slope = b.Prediction.Slope.Data[at:][:n]
		} else {
			tensor.VecMul(slope, mu, mu)
			tensor.VecAdd(slope, mu, slope, -1)
		}
		formula.Run(h.loss.formula.Curvature, value, mu, 1, aa[:], bb[:])
		tensor.VecMul(bb[:n], bb[:], slope)
		tensor.VecMul(bb[:n], bb[:], slope)
		byValue, byDrive = max(byValue, float64(tensor.VecFinitePeak(aa[:n]))), max(byDrive, float64(tensor.VecFinitePeak(bb[:n])))
	})
	return h.weight * byValue, h.weight * byDrive
}

// Outside reports whether the loss, or a derivative that is needed, has no value at ordinary numbers a and b. That by
// a is needed only if a is free. An infinity at large numbers is taken for an overflow.
func (k *Kind) Outside(a, b float64, free bool) bool {
	const small, ordinary = 20, 1e6
	da, db := k.Gradient(a, b)
	if !free {
		da = 0
	}
	size, all := max(math.Abs(a), math.Abs(b)), math.Abs(k.Loss(a, b))+math.Abs(da)+math.Abs(db)
	return size < ordinary && math.IsNaN(all) || size < small && math.IsInf(all, 0)
}
