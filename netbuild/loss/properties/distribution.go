package properties

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// Distribution is that of a node's value given its prediction (Eq. 29): exp(−ℓ(a, b)) over its integral in a.
type Distribution struct {
	Prediction    float64  `json:"prediction"`
	LogNormaliser float64  `json:"log_normaliser"`
	Mean          *float64 `json:"mean"`   // nil if the tails are too heavy for one
	Spread        *float64 `json:"spread"` // the standard deviation; likewise

	loss loss.Pointwise
}

// Normaliser is the integral of exp(−ℓ) over all values.
func (d *Distribution) Normaliser() float64 { return math.Exp(d.LogNormaliser) }

// Density is the probability density at a value.
func (d *Distribution) Density(value float64) float64 {
	return math.Exp(-d.loss.Loss(value, d.Prediction) - d.LogNormaliser)
}

// NewDistribution integrates l at a prediction. The error says why there is no distribution.
func NewDistribution(l loss.Pointwise, prediction float64) (*Distribution, error) {
	peak := point{mode(l, prediction), prediction}
	least := l.Loss(peak.a, peak.b)
	if math.IsNaN(least) || math.IsInf(least, 1) {
		return nil, fmt.Errorf("the loss is not defined for every value: %s", show(l, peak))
	}
	var moments [3]float64
	for _, side := range []float64{1, -1} {
		half, err := halfMoments(l, ray{peak, point{side, 0}}, least)
		if err != nil {
			return nil, err
		}
		moments = [3]float64{moments[0] + half[0], moments[1] + side*half[1], moments[2] + half[2]}
	}
	if !tensor.Finite(moments[0]) || moments[0] == 0 {
		return nil, fmt.Errorf("at the prediction %g, the integral of exp(−ℓ) over all values is infinite", prediction)
	}
	d := &Distribution{Prediction: prediction, LogNormaliser: math.Log(moments[0]) - least, loss: l}
	if offset := moments[1] / moments[0]; tensor.Finite(offset) {
		d.Mean = new(peak.a + offset)
		if spread := math.Sqrt(moments[2]/moments[0] - offset*offset); tensor.Finite(spread) {
			d.Spread = &spread
		}
	}
	return d, nil
}

// mode finds the value of least loss, by a scan and then steps that halve.
func mode(l loss.Pointwise, b float64) float64 {
	best := b
	try := func(a float64) bool {
		better := l.Loss(a, b) < l.Loss(best, b) || math.IsNaN(l.Loss(best, b))
		if better {
			best = a
		}
		return better
	}
	for _, t := range distances {
		try(b + t)
		try(b - t)
	}
	for step := 1 + math.Abs(best-b); step > 1e-12; step /= 2 {
		for range 4 {
			if !try(best+step) && !try(best-step) {
				break
			}
		}
	}
	return best
}

// halfMoments integrates tᵏ exp(least − ℓ) along r for k = 0, 1, 2, over intervals that widen geometrically so that
// every scale is resolved. A moment that does not converge is infinite.
func halfMoments(l loss.Pointwise, r ray, least float64) (moments [3]float64, err error) {
	const order, growth, farthest = 16, 1.1, 1e30
	var nodes, weights [order]float64
	quad.Legendre{}.FixedLocations(nodes[:], weights[:], 0, 1)
	height := func(t float64) float64 { return math.Exp(least - r.loss(l, t)) }
	low := 0.0
	for high := 1e-12; high < farthest; low, high = high, growth*high {
		edge := r.loss(l, high)
		if math.IsNaN(edge) && high <= overflowFrom {
			return moments, fmt.Errorf("the loss is not defined for every value: %s", show(l, r.at(high)))
		} else if math.IsNaN(edge) {
			break
		}
		for i, node := range nodes {
			t := low + node*(high-low)
			mass := weights[i] * (high - low) * height(t)
			moments = [3]float64{moments[0] + mass, moments[1] + mass*t, moments[2] + mass*t*t}
		}
		if math.IsInf(edge, 1) {
			return moments, nil
		}
	}
	// What is left is taken for a power of t.
	if rest := height(low); rest > 0 {
		decay := math.Log10(height(low/10) / rest)
		for k := range moments {
			if excess := decay - float64(k+1); excess > 1e-6 {
				moments[k] += rest * math.Pow(low, float64(k+1)) / excess
			} else {
				moments[k] = math.Inf(1)
			}
		}
	}
	return moments, nil
}
