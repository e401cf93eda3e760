package loss

import (
	"math"
	"slices"

	"github.com/settle-sim/settle/tensor"
)

// logitHead serves the rarer logarithmic losses from the drive, since a prediction that has rounded to 0 or 1 would
// make them infinite. Only outputs have it, so it leaves Own alone.
type logitHead[T tensor.Float] struct {
	pointwiseHead[T]
	// row returns a row's ℓ, and sets delta to w times its gradient by the drive.
	row func(delta, drive, value []T, w float64) float64
}

func (h *logitHead[T]) Compare(rows tensor.Rows, b *Block[T]) { h.Energies(rows, b) }

func (h *logitHead[T]) Energies(rows tensor.Rows, b *Block[T]) {
	for _, r := range rows {
		b.Scratch[r] = T(h.weight * h.row(b.Delta.Row(int(r)), b.Drive.Row(int(r)), b.Value.Row(int(r)), h.weight))
	}
}

func logAddExp(x, y float64) float64 { return max(x, y) + math.Log1p(math.Exp(-math.Abs(x-y))) }

// logOfSoftplus is −a log softplus(z).
func logOfSoftplus[T tensor.Float](delta, drive, value []T, w float64) (sum float64) {
	for u := range drive {
		a, z := float64(value[u]), float64(drive[u])
		log, slope := z, 1.0 // Far to the left, softplus is exp.
		if z > -40 {
			mu := logAddExp(z, 0)
			log, slope = math.Log(mu), math.Exp(z-mu)/mu
		}
		sum, delta[u] = sum-a*log, T(-w*a*slope)
	}
	return sum
}

// binaryOfSoftmax is −a log μ − (1 − a) log(1 − μ) after softmax. Only the top unit's μ can be near 1, and its 1 − μ
// is the sum of the rest.
func binaryOfSoftmax[T tensor.Float](delta, drive, value []T, w float64) (sum float64) {
	top, logRest := max(slices.Index(drive, slices.Max(drive)), 0), math.Inf(-1)
	for u, z := range drive {
		if u != top {
			logRest = logAddExp(logRest, float64(z))
		}
	}
	logAll, topOff := logAddExp(logRest, float64(drive[top])), 1-float64(value[top])
	// The gradient by drive u is μ_u Σ pull − pull_u.
	pull := func(u int) float64 {
		a, z := float64(value[u]), float64(drive[u])
		if u == top {
			return a
		}
		return a - (1-a)/math.Expm1(logAll-z) + topOff*math.Exp(z-logRest)
	}
	var pulls float64
	for u := range drive {
		pulls += pull(u)
	}
	for u := range drive {
		a, logOn, logOff := float64(value[u]), float64(drive[u])-logAll, logRest-logAll
		if u != top {
			logOff = math.Log1p(-math.Exp(logOn))
		}
		sum, delta[u] = sum-a*logOn-(1-a)*logOff, T(w*(math.Exp(logOn)*pulls-pull(u)))
	}
	return sum
}

// densityHead is the likelihood loss after exp, where −log μ is −drive however small μ is. Only outputs have it.
type densityHead[T tensor.Float] struct{ weight float64 }

func (h *densityHead[T]) Compare(rows tensor.Rows, b *Block[T]) {
	for _, r := range rows {
		tensor.VecFill(b.Delta.Row(int(r)), T(-h.weight))
	}
}

func (h *densityHead[T]) Energies(rows tensor.Rows, b *Block[T]) {
	for _, r := range rows {
		b.Scratch[r] = T(-h.weight) * total(b.Drive.Row(int(r)))
	}
}

// Curvature passes on the weight, which scales the curvature of the node function.
func (h *densityHead[T]) Curvature(tensor.Rows, *Block[T]) (byValue, byDrive float64) {
	return 0, h.weight
}
