package loss

import (
	"math"
	"slices"

	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/kink"
	"github.com/settle-sim/settle/tensor"
)

// Block is the part of a node's state that its loss reads and writes. Each matrix is batch × size.
type Block[T tensor.Float] struct {
	Value      tensor.Matrix[T]    // v
	Drive      tensor.Matrix[T]    // what the node function makes of the parents' values
	Prediction activation.Layer[T] // μ = σ(drive)
	Own        tensor.Matrix[T]    // ∂(w ℓ)/∂v
	Delta      tensor.Matrix[T]    // ∂(w ℓ)/∂drive
	Scratch    []T                 // a number per row
	Corners    []*kink.Corner[T]   // of the loss, if they are watched
}

// Resize sets the shape of all but Value. Unless the head reads the drive, the prediction overwrites it, which spares cache.
func (b *Block[T]) Resize(rows, units int, h Head[T]) {
	b.Prediction.Resize(rows, units)
	b.Own.Resize(rows, units)
	b.Delta.Resize(rows, units)
	if _, overwrites := h.(*squaredHead[T]); overwrites {
		b.Drive = b.Prediction.Out
	} else {
		b.Drive.Resize(rows, units)
	}
	b.Scratch = slices.Grow(b.Scratch[:0], rows)[:rows]
}

// Head is a weighted loss joined to the activation before it.
type Head[T tensor.Float] interface {
	// Compare sets Own and Delta from Value and Prediction. It may run concurrently on disjoint rows.
	Compare(rows tensor.Rows, b *Block[T])
	// Energies writes each row's w ℓ to Scratch. Compare has run on the rows.
	Energies(rows tensor.Rows, b *Block[T])
	// Curvature estimates the largest second derivative of w ℓ in the rows, by the value and by the drive.
	Curvature(rows tensor.Rows, b *Block[T]) (byValue, byDrive float64)
}

// NewHead returns the quickest and most exact head for a loss after an activation.
func NewHead[T tensor.Float](l *Kind, after *activation.Kind, weight float64) Head[T] {
	general := pointwiseHead[T]{l, weight, after.Bend}
	logarithmic := l.Name == CrossEntropy || l.Name == Likelihood
	switch {
	case l.Name == Squared && after.Name != activation.Softmax:
		return &squaredHead[T]{general}
	case l.Name == Likelihood && after.Name == activation.Exp:
		return &densityHead[T]{weight}
	case logarithmic && after.Name == activation.Softmax:
		return &softmaxHead[T]{weight}
	case (logarithmic || l.Name == BinaryCrossEntropy) && after.Name == activation.Sigmoid:
		return &sigmoidHead[T]{weight, !logarithmic}
	case logarithmic && after.Name == activation.Softplus:
		return &logitHead[T]{general, logOfSoftplus[T]}
	case l.Name == BinaryCrossEntropy && after.Name == activation.Softmax:
		return &logitHead[T]{general, binaryOfSoftmax[T]}
	case l.hasCorners():
		return &cornerHead[T]{formulaHead[T]{general}}
	case l.formula != nil:
		return &formulaHead[T]{general}
	}
	return &general
}

// pointwiseHead serves any loss, one element at a time.
type pointwiseHead[T tensor.Float] struct {
	loss         *Kind
	weight, bend float64
}

func (h *pointwiseHead[T]) Compare(rows tensor.Rows, b *Block[T]) {
	for _, r := range rows {
		mu, own, delta := b.Prediction.Out.Row(int(r)), b.Own.Row(int(r)), b.Delta.Row(int(r))
		for u, v := range b.Value.Row(int(r)) {
			da, db := h.loss.Gradient(float64(v), float64(mu[u]))
			own[u], delta[u] = T(h.weight*da), T(h.weight*db)
		}
	}
	b.Prediction.PushBack(rows, &b.Delta, &b.Delta)
}

func (h *pointwiseHead[T]) Energies(rows tensor.Rows, b *Block[T]) {
	for _, r := range rows {
		var sum float64
		mu := b.Prediction.Out.Row(int(r))
		for u, v := range b.Value.Row(int(r)) {
			sum += h.loss.Loss(float64(v), float64(mu[u]))
		}
		b.Scratch[r] = T(h.weight * sum)
	}
}

// nudge is the width of the differences that measure a curvature.
const nudge = 1e-6

// Curvature never falls below a squared loss's: a loss that is flat here may be steep one step away.
func (h *pointwiseHead[T]) Curvature(rows tensor.Rows, b *Block[T]) (byValue, byDrive float64) {
	byValue, byDrive = 1, h.bend
	if h.loss.Mild {
		return h.weight * byValue, h.weight * byDrive
	}
	for _, r := range rows {
		mu := b.Prediction.Out.Row(int(r))
		for u, v := range b.Value.Row(int(r)) {
			a, m := float64(v), float64(mu[u])
			slope := m * (1 - m) // softmax's
			if b.Prediction.Slope.Rows > 0 {
				slope = float64(b.Prediction.Slope.Row(int(r))[u])
			}
			da, db := h.loss.Gradient(a, m)
			daNear, _ := h.loss.Gradient(a+nudge, m)
			_, dbNear := h.loss.Gradient(a, m+nudge*slope)
			// Written so that a probe outside the loss's domain, which gives NaN, counts for nothing.
			if c := math.Abs(daNear-da) / nudge; c > byValue {
				byValue = c
			}
			if c := math.Abs((dbNear - db) * slope / nudge); c > byDrive {
				byDrive = c
			}
		}
	}
	return h.weight * byValue, h.weight * byDrive
}

// squaredHead is the squared loss on the vector kernels.
type squaredHead[T tensor.Float] struct{ pointwiseHead[T] }

func (h *squaredHead[T]) Compare(rows tensor.Rows, b *Block[T]) {
	tensor.Compare(rows, &b.Own, &b.Delta, &b.Value, &b.Prediction.Out, &b.Prediction.Slope, T(h.weight))
	b.Prediction.Push(rows, &b.Own, -1)
}

func (h *squaredHead[T]) Energies(rows tensor.Rows, b *Block[T]) {
	tensor.Dot(rows, &b.Own, &b.Own, b.Scratch)
	for _, r := range rows {
		b.Scratch[r] /= T(2 * h.weight)
	}
}

// softmaxHead is cross-entropy after softmax, from the logits. Only outputs have it, so it leaves Own alone.
type softmaxHead[T tensor.Float] struct{ weight float64 }

func (h *softmaxHead[T]) Compare(rows tensor.Rows, b *Block[T]) {
	w := T(h.weight)
	for _, r := range rows {
		v, mu, delta := b.Value.Row(int(r)), b.Prediction.Out.Row(int(r)), b.Delta.Row(int(r))
		mass := total(v)
		for u, a := range v {
			delta[u] = w * (mass*mu[u] - a)
		}
	}
}

func (h *softmaxHead[T]) Energies(rows tensor.Rows, b *Block[T]) {
	for _, r := range rows {
		var sum float64
		drive := b.Drive.Row(int(r))
		// The largest probability never underflows, so it gives the normaliser safely.
		normaliser := float64(slices.Max(drive)) - math.Log(float64(slices.Max(b.Prediction.Out.Row(int(r)))))
		for u, a := range b.Value.Row(int(r)) {
			sum += float64(a) * (normaliser - float64(drive[u]))
		}
		b.Scratch[r] = T(h.weight * sum)
	}
}

func (h *softmaxHead[T]) Curvature(rows tensor.Rows, b *Block[T]) (byValue, byDrive float64) {
	var mass T
	for _, r := range rows {
		mass = max(mass, total(b.Value.Row(int(r))))
	}
	return 0, h.weight * float64(mass) / 2
}

func total[T tensor.Float](row []T) (sum T) {
	for _, x := range row {
		sum += x
	}
	return sum
}

// sigmoidHead is −a log μ after a sigmoid, from the logits, plus −(1 − a) log(1 − μ) if binary. Only outputs have it.
type sigmoidHead[T tensor.Float] struct {
	weight float64
	binary bool
}

func (h *sigmoidHead[T]) Compare(rows tensor.Rows, b *Block[T]) {
	w := T(h.weight)
	for _, r := range rows {
		mu, delta := b.Prediction.Out.Row(int(r)), b.Delta.Row(int(r))
		for u, a := range b.Value.Row(int(r)) {
			if h.binary {
				delta[u] = w * (mu[u] - a)
			} else {
				delta[u] = w * a * (mu[u] - 1)
			}
		}
	}
}

func (h *sigmoidHead[T]) Energies(rows tensor.Rows, b *Block[T]) {
	for _, r := range rows {
		var sum float64
		drive := b.Drive.Row(int(r))
		for u, v := range b.Value.Row(int(r)) {
			a, z := float64(v), float64(drive[u])
			tail := math.Log1p(math.Exp(-math.Abs(z)))
			sum += a * (max(-z, 0) + tail)
			if h.binary {
				sum += (1 - a) * (max(z, 0) + tail)
			}
		}
		b.Scratch[r] = T(h.weight * sum)
	}
}

func (h *sigmoidHead[T]) Curvature(tensor.Rows, *Block[T]) (byValue, byDrive float64) {
	return 0, h.weight / 4
}
