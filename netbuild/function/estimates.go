package function

import (
	"slices"

	"github.com/settle-sim/settle/tensor"
)

// Estimator is a [Function] whose Gain goes on from the work of earlier phases.
type Estimator interface {
	// Estimates copies that work. Checkpoints store it, so its layout must not change.
	Estimates() []float64
	// SetEstimates takes it back, after the parameters.
	SetEstimates(from []float64)
}

// appendProbe appends a 0 if the power iteration has not begun, and otherwise a 1 and its vector.
func appendProbe[T tensor.Float](out []float64, probe []T) []float64 {
	out = append(out, flag(probe != nil))
	for _, v := range probe {
		out = append(out, float64(v))
	}
	return out
}

// readProbe is the inverse of appendProbe, for a vector of that length.
func readProbe[T tensor.Float](from []float64, length int) (probe []T, rest []float64) {
	if from[0] == 0 {
		return nil, from[1:]
	}
	probe = make([]T, length)
	tensor.Convert(probe, from[1:][:length])
	return probe, from[1+length:]
}

// Estimates implements [Estimator], with a probe for each set of weights.
func (d *Dense[T]) Estimates() (out []float64) {
	for _, w := range d.weights {
		out = appendProbe(out, w.probe[:min(len(w.probe), w.forward.K)])
	}
	return out
}

// SetEstimates implements [Estimator].
func (d *Dense[T]) SetEstimates(from []float64) {
	for _, w := range d.weights {
		w.probe, from = readProbe[T](from, w.forward.K)
		if w.probe != nil {
			w.probe = append(w.probe, make([]T, d.size)...) // the iteration's second vector
		}
	}
}

// Estimates implements [Estimator], with a probe for each parent.
func (c *Conv[T]) Estimates() (out []float64) {
	for _, e := range c.edges {
		out = appendProbe(out, e.probe)
	}
	return out
}

// SetEstimates implements [Estimator].
func (c *Conv[T]) SetEstimates(from []float64) {
	for p, e := range c.edges {
		c.edges[p].probe, from = readProbe[T](from, e.channels*c.Height*c.Width)
	}
}

// Estimates implements [Estimator]: which parents have been probed, and then each row's input and probe.
func (c *Custom[T]) Estimates() (out []float64) {
	for _, probed := range c.probed {
		out = append(out, flag(probed))
	}
	for r := range c.seen {
		out = slices.Concat(out, c.seen[r].all, c.probes[r].all)
	}
	return out
}

// SetEstimates implements [Estimator].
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
