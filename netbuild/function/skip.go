package function

import (
	"math"
	"slices"
	"sync"

	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/kink"
	"github.com/settle-sim/settle/tensor"
)

// Skip is drive = σ(branch) + Σ skipped values. It applies the node's σ itself, since the skips go round that too.
type Skip[T tensor.Float] struct {
	Function[T]
	weighed int // the branch sees the first so many parents
	skipped []int
	parents []Parent
	from    int // the first unit of the part
	units   int

	after   *activation.Layer[T] // nil for the identity
	bend    float64
	inner   tensor.Matrix[T] // the gradient by the branch
	all     tensor.Rows
	scratch sync.Pool // of matrices like inner, since tiles are learned concurrently
}

// NewSkip adds units from to from+units of the skipped parents to a branch, which weighs the first parents.
func NewSkip[T tensor.Float](branch Function[T], after *activation.Kind, parents []Parent, weighed int, skipped []int, from, units int) *Skip[T] {
	s := &Skip[T]{Function: branch, weighed: weighed, skipped: skipped, parents: parents, from: from, units: units, bend: after.Bend}
	if after.Name != activation.Identity {
		s.after = new(activation.NewLayer[T](after))
	}
	s.scratch.New = func() any { return new(tensor.Matrix[T]) }
	return s
}

// Begin implements [Function].
func (s *Skip[T]) Begin(batch int, fixed []bool) {
	s.Function.Begin(batch, fixed[:s.weighed])
	if s.after == nil {
		return
	}
	s.after.Resize(batch, s.units)
	s.inner.Resize(batch, s.units)
	s.all = tensor.AllRows(s.all, batch)
}

// WatchKinks implements [Function].
func (s *Skip[T]) WatchKinks() []*kink.Multipliers[T] {
	if s.after == nil {
		return s.Function.WatchKinks()
	}
	return append(s.Function.WatchKinks(), s.after.WatchKinks(s.units)...)
}

// Forward implements [Function].
func (s *Skip[T]) Forward(rows tensor.Rows, drive *tensor.Matrix[T], in []tensor.Matrix[T], fresh bool, spare tensor.Executor) {
	s.Function.Forward(rows, drive, in[:s.weighed], fresh, spare)
	sum := drive
	if s.after != nil {
		s.after.Apply(rows, drive)
		sum = &s.after.Out
	}
	for _, p := range s.skipped {
		units := s.own(p, &in[p])
		tensor.AddScaled(rows, drive, sum, &units, 1)
		sum = drive
	}
}

// own returns the columns of the part's own units, in a matrix that has one for each unit that it sees of parent p.
func (s *Skip[T]) own(p int, m *tensor.Matrix[T]) tensor.Matrix[T] {
	return m.Columns(s.from-int(s.parents[p].Shift), s.units)
}

// Backward implements [Function].
func (s *Skip[T]) Backward(rows tensor.Rows, p int, feedback, delta *tensor.Matrix[T], in []tensor.Matrix[T], spare tensor.Executor) {
	switch {
	case p >= s.weighed:
		tensor.Zero(rows, feedback)
	case s.after == nil:
		s.Function.Backward(rows, p, feedback, delta, in[:s.weighed], spare)
	default:
		s.after.PushBack(rows, &s.inner, delta)
		s.Function.Backward(rows, p, feedback, &s.inner, in[:s.weighed], spare)
	}
	if slices.Contains(s.skipped, p) {
		units := s.own(p, feedback)
		tensor.AddScaled(rows, &units, &units, delta, 1)
	}
}

// Gain implements [Function], by the triangle inequality.
func (s *Skip[T]) Gain(p int) float64 {
	var norm float64
	if p < s.weighed {
		norm = math.Sqrt(s.bend * s.Function.Gain(p))
	}
	if slices.Contains(s.skipped, p) {
		norm++
	}
	return norm * norm
}

// Cost implements [Function].
func (s *Skip[T]) Cost(p int) int {
	if p >= s.weighed {
		return s.units
	}
	return s.Function.Cost(p)
}

// Gradient implements [Parameters].
func (s *Skip[T]) Gradient(t Tile, dst []T, delta *tensor.Matrix[T], in []tensor.Matrix[T]) {
	if s.after != nil {
		inner := s.scratch.Get().(*tensor.Matrix[T])
		defer s.scratch.Put(inner)
		inner.Resize(len(s.all), s.units)
		s.after.Back(s.all, inner, delta)
		delta = inner
	}
	s.Function.Gradient(t, dst, delta, in[:s.weighed])
}
