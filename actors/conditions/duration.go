package conditions

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/settle-sim/settle/internal/setting"
)

// The distributions of a [Duration].
const (
	Constant    = "constant"
	Exponential = "exponential"
	LogNormal   = "log-normal" // Its shape is the deviation of the logarithm.
	Pareto      = "pareto"     // Its shape is the tail's exponent α, so a smaller one is a heavier tail.
)

// The shapes where none is given.
const usualDeviation, usualExponent = 1, 2

// Duration is a time in ticks, which may be drawn afresh each time.
type Duration struct {
	Mean         float64
	Distribution string // empty for Constant
	Shape        float64
}

// Varies reports whether the duration is drawn.
func (d Duration) Varies() bool { return d.Distribution != "" && d.Distribution != Constant }

// Quantile returns the time that a share p of all draws stay below.
func (d Duration) Quantile(p float64) float64 {
	switch d.Distribution {
	case Exponential:
		return distuv.Exponential{Rate: 1 / d.Mean}.Quantile(p)
	case LogNormal:
		sigma := cmp.Or(d.Shape, usualDeviation)
		return distuv.LogNormal{Mu: math.Log(d.Mean) - sigma*sigma/2, Sigma: sigma}.Quantile(p)
	case Pareto:
		alpha := cmp.Or(d.Shape, usualExponent)
		return distuv.Pareto{Xm: d.Mean * (alpha - 1) / alpha, Alpha: alpha}.Quantile(p)
	}
	return d.Mean
}

// check refuses a mean or a shape that does not suit the distribution.
func (d Duration) check(key string) error {
	shaped := d.Distribution == LogNormal || d.Distribution == Pareto
	switch {
	case d.Varies() && d.Mean <= 0:
		return setting.Refuse(key, "a distribution needs a mean above 0, as in {distribution: %s, mean: 3}", d.Distribution)
	case d.Shape != 0 && !shaped:
		return setting.Refuse(key, "only %s and %s have a shape; choose one of them as the distribution, or remove the shape", LogNormal, Pareto)
	case d.Distribution == Pareto && d.Shape != 0 && d.Shape <= 1:
		return setting.Refuse(key, "a Pareto distribution of shape %g has no mean; use a shape above 1", d.Shape)
	}
	return nil
}
