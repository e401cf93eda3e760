package properties

import (
	"fmt"
	"math"
	"slices"

	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// Each check in this file returns a counterexample, or "" if it finds none.

// anchors are where the probes hold one argument while they move the other.
var anchors = []float64{0, 1, -1, 2, -2, 0.5, -0.5, 0.125, -0.125, 3.25, -3.25, 5, -5, 10, -10, 100, -100}

// distances rise from 0 to 1e6, and lie closest up to 16.
var distances = func() []float64 {
	all := append(logSteps(-3, 6), 0)
	for i := 1.0; i <= 256; i++ {
		all = append(all, i/16)
	}
	slices.Sort(all)
	return slices.Compact(all)
}()

// overflowFrom is the distance beyond which a NaN may be ∞/∞ from exp, and so says nothing about the domain.
const overflowFrom = 300

// raysFromDiagonal lists the rays that leave a = b by moving one argument, from each anchor.
func raysFromDiagonal(anchors []float64) (rays []ray) {
	for _, c := range anchors {
		for _, along := range []point{{1, 0}, {-1, 0}, {0, 1}, {0, -1}} {
			rays = append(rays, ray{point{c, c}, along})
		}
	}
	return rays
}

// roundingBound bounds the rounding in a loss of that value near p, allowing for terms that cancel, as in a² − 2ab + b².
func roundingBound(l loss.Pointwise, p point, value float64) float64 {
	size := 1 + math.Abs(value)
	for _, term := range []float64{l.Loss(p.a, 0), l.Loss(0, p.b)} {
		if tensor.Finite(term) {
			size += math.Abs(term)
		}
	}
	return 1e-12 * size
}

func undefined(l loss.Pointwise) string {
	for _, r := range raysFromDiagonal(slices.Concat(anchors[1:], anchors[:1])) { // 0 last, since ℓ(0, 0) is often a matter of convention
		for _, t := range distances {
			value := r.loss(l, t)
			// A pole has finite values just beyond it, and an overflow has none.
			if math.IsNaN(value) && t <= overflowFrom || math.IsInf(value, 0) && tensor.Finite(r.loss(l, t+1e-3)) {
				return show(l, r.at(t))
			}
			if !tensor.Finite(value) && t > 0 {
				break
			}
		}
	}
	return ""
}

// findKink looks for a jump in a partial derivative. Only it uses the gradient, which rounding disturbs less than
// differences of the loss.
func findKink(l loss.Pointwise) string {
	const skew = 0.0137 // keeps the ends of the intervals off round numbers, where kinks lie
	for _, r := range raysFromDiagonal(anchors[:7]) {
		slope := func(t float64) float64 {
			p := r.at(t)
			da, db := l.Gradient(p.a, p.b)
			if r.along.a != 0 {
				return da
			}
			return db
		}
		bend := func(low, high float64) float64 { return math.Abs(slope(low) - 2*slope((low+high)/2) + slope(high)) }
		for low, high := -skew, 0.1; low < 1000; low, high = high, 1.2*high+0.1 {
			from, to := low, high
			for to-from > 1e-11 {
				if middle := (from + to) / 2; bend(from, middle) > bend(middle, to) {
					to = middle
				} else {
					from = middle
				}
			}
			left, right := slope(from-1e-9), slope(from+1e-9)
			jump := math.Abs(right - left)
			if tensor.Finite(jump) && jump > 1e-6*(1+math.Abs(left)) && jump > 0.9*math.Abs(slope(from+1e-7)-slope(from-1e-7)) {
				p := r.at(math.Round(from*1e6) / 1e6)
				return fmt.Sprintf("at (%.6g, %.6g) a partial derivative jumps between %.4g and %.4g", p.a, p.b, left, right)
			}
		}
	}
	return ""
}

// findDip looks for a loss that falls as a and b part.
func findDip(l loss.Pointwise) string {
	for _, r := range raysFromDiagonal(anchors) {
		var top, bottom, highest, deepest float64
		for _, t := range distances {
			value := r.loss(l, t)
			if !tensor.Finite(value) || deepest > 0 && t > 2*bottom+1 {
				break
			}
			if value >= r.loss(l, highest) {
				highest = t
			} else if depth := r.loss(l, highest) - value; depth > deepest && depth > roundingBound(l, r.from, value) && (deepest == 0 || t <= top+1) {
				top, bottom, deepest = highest, t, depth
			}
		}
		if deepest > 0 {
			return show(l, r.at(top)) + ", but " + show(l, r.at(bottom))
		}
	}
	return ""
}

// findPlateau looks for a loss that stays finite as a, or else b, goes to ±∞.
func findPlateau(l loss.Pointwise, inA bool) string {
	for _, r := range raysFromDiagonal(anchors) {
		if (r.along.a != 0) != inA {
			continue
		}
		far := 0.0
		for _, t := range outward {
			if math.IsNaN(r.loss(l, t)) {
				break
			}
			if far = t; math.IsInf(r.loss(l, t), 0) {
				break
			}
		}
		last := r.loss(l, far)
		if math.IsInf(last, 1) {
			continue
		}
		// Even log log t gains over half as much in the last third of the decades as in the third before.
		first, second := r.loss(l, math.Cbrt(far)), r.loss(l, math.Cbrt(far*far))
		if !(last-second > 1e-9*math.Abs(last) && last-second > (second-first)/2) {
			return show(l, r.at(math.Round(math.Cbrt(far)))) + " and " + show(l, r.at(far))
		}
	}
	return ""
}

// shifted looks for two points with the same a − b and different losses.
func shifted(l loss.Pointwise) string {
	for _, shift := range anchors[1:] {
		for _, b := range anchors {
			for _, gap := range anchors[1:] {
				p, q := point{b + gap, b}, point{b + gap + shift, b + shift}
				here, there := l.Loss(p.a, p.b), l.Loss(q.a, q.b)
				if tensor.Finite(here) && tensor.Finite(there) && math.Abs(here-there) > roundingBound(l, p, here)+roundingBound(l, q, there) {
					return show(l, p) + ", but " + show(l, q)
				}
			}
		}
	}
	return ""
}

// leastOnlyWhereEqual says whether the points a = b are the global minima, and the only ones.
func leastOnlyWhereEqual(l loss.Pointwise) bool {
	least := l.Loss(0, 0)
	for _, r := range raysFromDiagonal(anchors) {
		slack := roundingBound(l, r.from, least)
		if math.Abs(r.loss(l, 0)-least) > slack {
			return false
		}
		for _, t := range distances[1:] {
			p := r.at(t)
			// A loss as flat as (a − b)⁸ + 1 rises by less than rounding, but still has a slope.
			da, db := l.Gradient(p.a, p.b)
			if value := l.Loss(p.a, p.b); value < least-slack || value <= least && da == 0 && db == 0 && math.Abs(r.from.a) <= 1 {
				return false
			}
		}
	}
	return true
}

// isSquared says whether l is c(a − b)² plus a constant, for some c > 0.
func isSquared(l loss.Pointwise) bool {
	floor := l.Loss(0, 0)
	scale := l.Loss(1, 0) - floor
	for _, r := range raysFromDiagonal(anchors) {
		for _, t := range distances {
			if want := floor + scale*t*t; !(math.Abs(r.loss(l, t)-want) <= roundingBound(l, r.from, want)) {
				return false
			}
		}
	}
	return scale > 0
}
