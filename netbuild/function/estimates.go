package function

import (
	"math"
	"slices"

	"github.com/settle-sim/settle/tensor"
)

// iterate estimates ‖W‖₂² by power iteration, given the product with WᵀW in place. Weights change slowly, so one
// iteration per phase keeps up.
func (a *array[T]) iterate(multiply func(probe []T)) (gain float64) {
	iterations := 1
	if a.probe == nil {
		a.probe, iterations = make([]T, a.inputs), 20
	}
	for range iterations {
		perturb(a.probe)
		multiply(a.probe)
		gain = normalise(a.probe)
	}
	return gain
}

// perturb adds a little of an irregular vector, which keeps a probe from being orthogonal to the leading direction, and
// normalises it.
func perturb[T tensor.Float](probe []T) {
	for i := range probe {
		probe[i] += T(1e-3 / (1.618 + float64(i)))
	}
	normalise(probe)
}

// normalise scales x to length 1, or zeroes it if that cannot be done, and returns its former length.
func normalise[T tensor.Float](x []T) float64 {
	var sum float64
	for _, v := range x {
		sum += float64(v) * float64(v)
	}
	length := math.Sqrt(sum)
	if !(length > 1e-30 && length < 1e30) {
		clear(x)
		return length
	}
	scale := T(1 / length)
	for i := range x {
		x[i] *= scale
	}
	return length
}

// Estimates implements [Function]. Packed weights have a 0 if their power iteration has not begun, and otherwise a 1
// and its vector.
func (s *store[T]) Estimates() (out []float64) {
	for _, a := range s.arrays {
		if a.inputs > 0 {
			out = append(out, flag(a.probe != nil))
		}
		for _, v := range a.probe {
			out = append(out, float64(v))
		}
	}
	return out
}

// SetEstimates implements [Function].
func (s *store[T]) SetEstimates(from []float64) {
	for i := range s.arrays {
		switch a := &s.arrays[i]; {
		case a.inputs == 0:
		case from[0] == 0:
			a.probe, from = nil, from[1:]
		default:
			a.probe = make([]T, a.inputs)
			tensor.Convert(a.probe, from[1:][:a.inputs])
			from = from[1+a.inputs:]
		}
	}
}

// Estimates implements [Function]: which parents have been probed, and then each row's input and probe.
func (c *Custom[T]) Estimates() (out []float64) {
	for _, probed := range c.probed {
		out = append(out, flag(probed))
	}
	for r := range c.seen {
		out = slices.Concat(out, c.seen[r].all, c.probes[r].all)
	}
	return out
}

// SetEstimates implements [Function].
func (c *Custom[T]) SetEstimates(from []float64) {
	for p := range c.probed {
		c.probed[p], from = from[0] != 0, from[1:]
	}
	for r := range c.seen {
		from = from[copy(c.seen[r].all, from):]
		from = from[copy(c.probes[r].all, from):]
	}
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
