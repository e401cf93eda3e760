package loss

import (
	"math"

	"github.com/settle-sim/settle/internal/formula"
)

// Pointwise is a loss ℓ(a, b) between one unit's value a and its prediction b.
type Pointwise interface {
	Loss(a, b float64) float64
	// Gradient returns ∂ℓ/∂a and ∂ℓ/∂b.
	Gradient(a, b float64) (da, db float64)
}

// crossEntropy is −a log b. With a = 1 it is the likelihood loss.
type crossEntropy struct{}

func (crossEntropy) Loss(a, b float64) float64 {
	if a == 0 {
		return 0
	}
	return -a * math.Log(b)
}

func (crossEntropy) Gradient(a, b float64) (da, db float64) {
	if a != 0 {
		db = -a / b
	}
	return -math.Log(b), db
}

// binaryCrossEntropy is −a log b − (1 − a) log(1 − b).
type binaryCrossEntropy struct{}

func (binaryCrossEntropy) Loss(a, b float64) float64 {
	return crossEntropy{}.Loss(a, b) + crossEntropy{}.Loss(1-a, 1-b)
}

func (binaryCrossEntropy) Gradient(a, b float64) (da, db float64) {
	onA, onB := crossEntropy{}.Gradient(a, b)
	offA, offB := crossEntropy{}.Gradient(1-a, 1-b)
	return onA - offA, onB - offB
}

// formulaLoss is a loss given as a formula.
type formulaLoss struct{ *formula.Formula }

func (w formulaLoss) Loss(a, b float64) float64 { return w.Value.At(a, b)[0] }

func (w formulaLoss) Gradient(a, b float64) (da, db float64) {
	g := w.Formula.Gradient.At(a, b)
	return g[0], g[1]
}
