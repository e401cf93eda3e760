package conditions

import (
	"math"
	"testing"
)

func TestDistributionsHaveTheirMeansAndShapes(t *testing.T) {
	for d, median := range map[Duration]float64{
		{3, "", 0}:          3,
		{3, Exponential, 0}: 3 * math.Ln2,
		{3, LogNormal, 0}:   3 * math.Exp(-0.5),
		{3, LogNormal, 0.5}: 3 * math.Exp(-0.125),
		{3, Pareto, 0}:      1.5 * math.Sqrt2,
		{3, Pareto, 3}:      2 * math.Cbrt(2),
	} {
		const points = 100_000
		mean := 0.0
		for i := range points {
			mean += d.Quantile((float64(i)+0.5)/points) / points
		}
		if math.Abs(mean-3) > 0.01 || math.Abs(d.Quantile(0.5)-median) > 1e-9 {
			t.Errorf("%+v has the mean %v and the median %v, want 3 and %v", d, mean, d.Quantile(0.5), median)
		}
	}
}
