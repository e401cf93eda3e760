package setting

import (
	"math"
	"testing"
)

func TestRange(t *testing.T) {
	for _, c := range []struct {
		r       Range
		words   string
		in, out float64
	}{
		{"(0, 2)", "between 0 and 2", 1.9, 2}, {"[0, 1)", "from 0 to below 1", 0, 1}, {"(0, 1e6]", "above 0 and up to 1e6", 1e6, 0},
		{"[-1, 1]", "from -1 to 1", -1, math.NaN()}, {"(0, inf)", "above 0", 1e300, 0}, {"[1, inf)", "from 1 up", 1, math.Inf(1)},
		{"", "that is finite", -5, math.Inf(-1)},
	} {
		if c.r.Words() != c.words || !c.r.Contains(c.in) || c.r.Contains(c.out) {
			t.Errorf("%q is %q, holds %v: %v, and holds %v: %v", c.r, c.r.Words(), c.in, c.r.Contains(c.in), c.out, c.r.Contains(c.out))
		}
	}
}
