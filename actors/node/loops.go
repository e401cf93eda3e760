package node

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// Learning likes to raise the gain round a cycle, since that amplifies a signal cheaply. Near 1 the energy has long flat
// valleys. Beyond it there are several minima, and a prediction settles in another than the one that the target picked
// in training. So learning may not grow the weights that close a cycle past a norm, Settings.LoopNorm. Each unit has an
// equal share of it, and so needs to know of no other. Under a connection only the units that read one source add up, so
// they share it among themselves: the norm then bounds the gain as before, and does not shrink as the node grows.

// loopLimit holds a node's weights to that.
type loopLimit[T tensor.Float] struct {
	closing []int       // the arrays that close a cycle
	longest []float64   // by closing array: the norm of one unit's weights
	allowed [][]float64 // by closing array and unit: that, or the norm before the step if it was larger
	row     []float64
}

// newLoopLimit returns nil for a node that has nothing to limit.
func newLoopLimit[T tensor.Float](w *Synapses[T], part *netbuild.Part, norm float64) *loopLimit[T] {
	var l loopLimit[T]
	for _, parent := range part.Parents {
		if !parent.Recurrent || norm == 0 {
			continue
		}
		views := w.function.Views(w.arrays)
		array := slices.IndexFunc(views, func(v function.View[T]) bool { return v.Name == function.Weights(parent.Name) })
		if array >= 0 {
			l.closing, l.allowed = append(l.closing, array), append(l.allowed, make([]float64, views[array].Units()))
			l.longest = append(l.longest, norm/math.Sqrt(float64(part.Node.FanOut(parent.Name))))
		}
	}
	if l.closing == nil {
		return nil
	}
	return new(l)
}

// eachUnit reads the weights of each unit in each closing array, and writes them back if visit has changed them.
func (l *loopLimit[T]) eachUnit(w *Synapses[T], arrays [][]T, visit func(weights []float64, longest float64, allowed *float64) (changed bool)) {
	for i, array := range l.closing {
		view := w.function.Views(arrays[:w.functionArrays()])[array]
		for u := range l.allowed[i] {
			from, length := view.Start(u), view.Start(u+1)-view.Start(u)
			l.row = slices.Grow(l.row[:0], length)[:length]
			view.Read(from, l.row)
			if visit(l.row, l.longest[i], &l.allowed[i][u]) {
				view.Write(from, l.row)
			}
		}
	}
}

// note comes before a step. Weights that are beyond the limit already, as given or loaded ones may be, keep their norm.
func (l *loopLimit[T]) note(w *Synapses[T], arrays [][]T) {
	l.eachUnit(w, arrays, func(weights []float64, longest float64, allowed *float64) bool {
		*allowed = max(longest, floats.Norm(weights, 2))
		return false
	})
}

// confine scales back the units that a step has taken too far.
func (l *loopLimit[T]) confine(w *Synapses[T], arrays [][]T) {
	l.eachUnit(w, arrays, func(weights []float64, _ float64, allowed *float64) bool {
		norm := floats.Norm(weights, 2)
		if norm <= *allowed {
			return false
		}
		floats.Scale(*allowed/norm, weights)
		return true
	})
}

// after follows the step.
func (l *loopLimit[T]) after(w *Synapses[T]) {
	l.confine(w, w.arrays)
	for _, t := range w.Tiles() {
		if slices.Contains(l.closing, t.Array) {
			w.function.Changed(t)
		}
	}
}

// preview turns the optimizer's updates into those that the limit would leave.
func (l *loopLimit[T]) preview(w *Synapses[T], updates [][]T) {
	l.note(w, w.arrays)
	for _, array := range l.closing {
		tensor.VecAdd(updates[array], updates[array], w.arrays[array], 1)
	}
	l.confine(w, updates)
	for _, array := range l.closing {
		tensor.VecAdd(updates[array], updates[array], w.arrays[array], -1)
	}
}
