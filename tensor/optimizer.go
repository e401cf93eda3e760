package tensor

import "math"

// Step describes one update of parameters p from their gradient g, which counts as g' = Scale·g.
type Step struct {
	Rate, Decay, Scale float64
	Count              int // 1 for the first update
}

// Adam's β₁, β₂ and ε.
const (
	AdamBeta1   = 0.9
	adamBeta2   = 0.999
	adamEpsilon = 1e-8
)

// SGD sets p −= Rate·(g' + Decay·p).
func SGD[T Float](p, g []T, s Step) { sgd(p, g, T(s.Rate*s.Scale), T(s.Rate*s.Decay)) }

// AdamStep holds the coefficients that every tile of one [Adam] update shares.
type AdamStep[T Float] struct{ gain1, gain2, rate, epsilon, decay T }

// NewAdamStep folds the scale and the bias corrections of s into Adam's coefficients.
func NewAdamStep[T Float](s Step) AdamStep[T] {
	bias1 := 1 - math.Pow(AdamBeta1, float64(s.Count))
	root2 := math.Sqrt(1 - math.Pow(adamBeta2, float64(s.Count)))
	return AdamStep[T]{
		gain1:   T((1 - AdamBeta1) * s.Scale),
		gain2:   T((1 - adamBeta2) * s.Scale * s.Scale),
		rate:    T(s.Rate * root2 / bias1),
		epsilon: T(adamEpsilon * root2),
		decay:   T(s.Rate * s.Decay),
	}
}

// Adam sets m = β₁m + (1−β₁)g', v = β₂v + (1−β₂)g'² and p −= Rate·(m̂/(√v̂ + ε) + Decay·p), where m̂ and v̂ are the
// moments corrected for bias, β₁ = 0.9, β₂ = 0.999 and ε = 1e-8. Subnormal moments become 0.
func Adam[T Float](p, m, v, g []T, s *AdamStep[T]) {
	adam(p, m, v, g, AdamBeta1, adamBeta2, s.gain1, s.gain2, s.rate, s.epsilon, s.decay)
}
