// Package properties probes a loss for what the thesis asks of it. Its findings are numerical evidence, not proof.
package properties

import (
	"fmt"
	"math"
	"slices"

	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

type point struct{ a, b float64 }

// show writes the loss at p, as in ℓ(1, 0) = 0.5.
func show(l loss.Pointwise, p point) string {
	return fmt.Sprintf("ℓ(%.15g, %.15g) = %.6g", p.a, p.b, l.Loss(p.a, p.b)+0)
}

// ray is the path from + t·along.
type ray struct{ from, along point }

func (r ray) at(t float64) point { return point{r.from.a + t*r.along.a, r.from.b + t*r.along.b} }

func (r ray) loss(l loss.Pointwise, t float64) float64 {
	p := r.at(t)
	return l.Loss(p.a, p.b)
}

// logSteps lists 1, 3, 10, 30, … times 10^first, up to 10^last.
func logSteps(first, last int) (steps []float64) {
	for power := first; power < last; power++ {
		steps = append(steps, math.Pow10(power), 3*math.Pow10(power))
	}
	return append(steps, math.Pow10(last))
}

var (
	outward = logSteps(-2, 30)
	inward  = []float64{1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-11, 1e-12}
)

// Unbounded returns a witness that l has no lower bound over all values and predictions, or "" if it finds none.
// It follows straight lines to infinity, and into the points among its starts where l is not finite.
func Unbounded(l loss.Pointwise) (reason string) {
	for _, from := range []point{{0, 0}, {1, 1}, {1, 0}, {0, 1}, {-1, -1}, {0.5, 0.5}, {-1, 0}, {2, 1}} {
		for _, along := range []point{{1, 0}, {0, 1}, {1, 1}, {1, -1}, {2, 1}, {1, 2}, {2, -1}, {1, -2}} {
			for _, r := range []ray{{from, along}, {from, point{-along.a, -along.b}}} {
				if reason = r.fall(l, outward, 2); reason == "" && !tensor.Finite(l.Loss(from.a, from.b)) {
					reason = r.fall(l, inward, 1)
				}
				if reason != "" {
					return reason
				}
			}
		}
	}
	return ""
}

// fall describes how l falls without slowing over the last decades of steps before their end or an overflow.
func (r ray) fall(l loss.Pointwise, steps []float64, perDecade int) string {
	const decades = 3
	end := len(steps) - 1
	for end >= 0 && math.IsInf(r.loss(l, steps[end]), -1) {
		end--
	}
	if end < decades*perDecade {
		return ""
	}
	var drop float64
	for i := end - (decades-1)*perDecade; i <= end; i += perDecade {
		here := r.loss(l, steps[i])
		next := r.loss(l, steps[i-perDecade]) - here
		if !tensor.Finite(next) || next <= 1e-9*math.Abs(here) || next < 0.99*drop {
			return ""
		}
		// Rounding error jumps about under a nudge that leaves a true fall alone.
		for _, nudge := range []float64{1.1e-7, 2.3e-7, 3.7e-7, 5.9e-7} {
			if !(math.Abs(r.loss(l, steps[i]*(1+nudge))-here) < 0.01*next) {
				return ""
			}
		}
		drop = next
	}
	// The witness begins early in the fall, where the numbers are easy to check by hand.
	first := end
	for first > 0 && steps[first] != 10 && r.loss(l, steps[first-1]) > r.loss(l, steps[first]) {
		first--
	}
	// Coefficients that cancel but for rounding, as in 0.3 − 0.1 − 0.2, leave a fall that never stands out from the noise.
	if !slices.ContainsFunc(steps[first:end+1], func(t float64) bool {
		return r.loss(l, steps[first])-r.loss(l, t) > roundingBound(l, r.at(t), 0)
	}) {
		return ""
	}
	return fmt.Sprintf("%s, %s, and it keeps falling", show(l, r.at(steps[first])), show(l, r.at(steps[min(end, first+2*perDecade)])))
}
