package function

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// The names of a mixture's parameters. The first two are components × dimensions.
const (
	Means     = "means"
	LogScales = "log_scales"
	Logits    = "logits"
)

// A mixture's arrays.
const (
	mixtureMeans = iota
	mixtureLogScales
	mixtureLogits
)

// Mixture is the log-density of its parents' values, laid end to end, under a mixture of diagonal Gaussians.
type Mixture[T tensor.Float] struct {
	store[T]
	components, dimensions int
	starts                 []int // each parent's first dimension, and then their number
	// shares holds, for each row, the probability that each component made it.
	shares tensor.Matrix[float64]

	// The rest follows from the parameters, and is refreshed only before a forward pass. A tile's gradient reads the
	// other arrays, which may already have been updated.
	mutex                sync.Mutex
	current              bool
	means, inverseScales []float64
	priors               []float64
	peaks                []float64 // the logarithm of a component's prior times its density at its mean
}

// NewMixture returns a mixture of standard Gaussians.
func NewMixture[T tensor.Float](parents []Parent, components int) *Mixture[T] {
	m := &Mixture[T]{components: components, starts: []int{0}}
	for _, parent := range parents {
		m.dimensions += parent.Size
		m.starts = append(m.starts, m.dimensions)
	}
	all := components * m.dimensions
	m.keep(Means, make([]T, all), 0, components, m.dimensions)
	m.keep(LogScales, make([]T, all), 0, components, m.dimensions)
	m.keep(Logits, make([]T, components), 0, components)
	m.means, m.inverseScales = make([]float64, all), make([]float64, all)
	m.priors, m.peaks = make([]float64, components), make([]float64, components)
	return m
}

func (m *Mixture[T]) refresh() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.current {
		return
	}
	m.current = true
	tensor.Convert(m.means, m.arrays[mixtureMeans].data)
	tensor.Convert(m.peaks, m.arrays[mixtureLogits].data)
	floats.AddConst(-floats.LogSumExp(m.peaks), m.peaks)
	for k, logPrior := range m.peaks {
		m.priors[k] = math.Exp(logPrior)
	}
	for i, logScale := range m.arrays[mixtureLogScales].data {
		m.inverseScales[i] = math.Exp(-float64(logScale))
		m.peaks[i/m.dimensions] -= float64(logScale) + math.Log(2*math.Pi)/2
	}
}

// component returns component k's means and inverse scales for parent p.
func (m *Mixture[T]) component(k, p int) (means, inverseScales []float64) {
	from, to := k*m.dimensions+m.starts[p], k*m.dimensions+m.starts[p+1]
	return m.means[from:to], m.inverseScales[from:to]
}

// Begin implements [Function].
func (m *Mixture[T]) Begin(batch int, _ []bool) { m.shares.Resize(batch, m.components) }

// Forward implements [Function].
func (m *Mixture[T]) Forward(rows tensor.Rows, drive *tensor.Matrix[T], in []tensor.Matrix[T], _ bool, _ tensor.Executor) {
	m.refresh()
	for _, r := range rows {
		shares := m.shares.Row(int(r))
		for k := range shares {
			var squares float64
			for p := range in {
				means, inverseScales := m.component(k, p)
				for d, v := range in[p].Row(int(r)) {
					z := (float64(v) - means[d]) * inverseScales[d]
					squares += z * z
				}
			}
			shares[k] = m.peaks[k] - squares/2
		}
		logDensity := floats.LogSumExp(shares)
		for k := range shares {
			shares[k] = math.Exp(shares[k] - logDensity)
		}
		drive.Row(int(r))[0] = T(logDensity)
	}
}

// Backward implements [Function].
func (m *Mixture[T]) Backward(rows tensor.Rows, p int, feedback, delta *tensor.Matrix[T], in []tensor.Matrix[T], _ tensor.Executor) {
	for _, r := range rows {
		out, by := feedback.Row(int(r)), float64(delta.Row(int(r))[0])
		clear(out)
		for k, share := range m.shares.Row(int(r)) {
			means, inverseScales := m.component(k, p)
			for d, v := range in[p].Row(int(r)) {
				out[d] += T(by * share * (means[d] - float64(v)) * inverseScales[d] * inverseScales[d])
			}
		}
	}
}

// Gain implements [Function]. The likelihood loss is linear in the drive, so the curvature that a parent meets is that
// of −drive itself, which the narrowest component bounds.
func (m *Mixture[T]) Gain(p int) float64 {
	m.refresh()
	var most float64
	for k := range m.components {
		_, inverseScales := m.component(k, p)
		most = max(most, slices.Max(inverseScales))
	}
	return most * most
}

// Cost implements [Function].
func (m *Mixture[T]) Cost(p int) int { return 2 * m.components * (m.starts[p+1] - m.starts[p]) }

// Gradient implements [Parameters].
func (m *Mixture[T]) Gradient(t Tile, dst []T, delta *tensor.Matrix[T], in []tensor.Matrix[T]) {
	for i := t.From; i < t.To; i++ {
		var sum float64
		if t.Array == mixtureLogits {
			for r := range delta.Rows {
				sum += float64(delta.Row(r)[0]) * (m.shares.Row(r)[i] - m.priors[i])
			}
			dst[i-t.From] = T(sum)
			continue
		}
		k, d := i/m.dimensions, i%m.dimensions
		next, _ := slices.BinarySearch(m.starts, d+1)
		values, unit := &in[next-1], d-m.starts[next-1]
		for r := range delta.Rows {
			z := (float64(values.Row(r)[unit]) - m.means[i]) * m.inverseScales[i]
			slope := z * m.inverseScales[i]
			if t.Array == mixtureLogScales {
				slope = z*z - 1
			}
			sum += float64(delta.Row(r)[0]) * m.shares.Row(r)[k] * slope
		}
		dst[i-t.From] = T(sum)
	}
}

// Changed implements [Parameters].
func (m *Mixture[T]) Changed(Tile) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.current = false
}

// Import implements [Parameters].
func (m *Mixture[T]) Import(arrays [][]T, from []messages.Parameter) {
	m.store.Import(arrays, from)
	m.Changed(Tile{})
}
