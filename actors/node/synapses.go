package node

import (
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// Synapses is all of a node that lasts for the run: its parameters, its optimizer, and whatever its parts keep.
// Checkpoints hold all of it, and models the parameters. A [Rule] adds to it when it chooses the parts for [Inferring].
type Synapses[T tensor.Float] struct {
	function  function.Function[T]
	arrays    [][]T // the function's parameters, and then the added ones
	tiles     []function.Tile
	added     []addedParameter[T]
	optimizer optimizer[T]

	best    [][]T // a copy of the arrays that has been set aside, or nil
	weight  weightControl[T]
	kept    []keptState[T]
	carried struct {
		value    tensor.Matrix[T] // the inferred value, from which a later phase may start
		assigned bool             // it has been set for the next phase
	}
	units int
}

type addedParameter[T tensor.Float] struct {
	name     string
	gradient func(s *State[T], dst []T)
}

func (w *Synapses[T]) build(part *netbuild.Part, s *Settings, executor tensor.Executor) {
	w.function, w.units = &function.Nothing[T]{}, part.Units
	if !part.Node.Input() {
		w.function = netbuild.NewFunction[T](part, s.Seed)
	}
	w.arrays, w.tiles = w.function.Arrays(), w.function.Tiles()
	w.optimizer.build(w, s, executor)
	w.optimizer.loops = newLoopLimit(w, part, s.LoopNorm)
}

// AddParameter gives the node a learned number for each unit, which models save as NODE.name. gradient writes what the
// optimizer descends, summed over the batch.
func (w *Synapses[T]) AddParameter(name string, start T, gradient func(s *State[T], dst []T)) []T {
	if slices.ContainsFunc(w.views(w.arrays), func(v function.View[T]) bool { return v.Name == name }) {
		panic("the node already has a parameter " + name)
	}
	array := tensor.Filled(nil, w.units, start)
	w.tiles = append(slices.Clip(w.tiles), function.Tile{Array: len(w.arrays), To: w.units})
	w.arrays = append(slices.Clip(w.arrays), array)
	w.added = append(w.added, addedParameter[T]{name, gradient})
	w.optimizer.size += w.units
	return array
}

// Arrays returns the parameters, in a layout of the node function's choosing.
func (w *Synapses[T]) Arrays() [][]T { return w.arrays }

// Tiles returns the pieces in which the node function's parameters are learned.
func (w *Synapses[T]) Tiles() []function.Tile { return w.tiles[:len(w.tiles)-len(w.added)] }

// Gradient writes one tile's gradient, summed over the batch, given that by the drive and the parents' values.
func (w *Synapses[T]) Gradient(t function.Tile, dst []T, delta *tensor.Matrix[T], parents []tensor.Matrix[T]) {
	w.function.Gradient(t, dst, delta, parents)
}

// Weighs returns the parent that a tile of a dense node weighs. It reports false for the bias, and for other functions.
func (w *Synapses[T]) Weighs(t function.Tile) (parent int, ok bool) {
	if dense, ok := w.function.(*function.Dense[T]); ok {
		return dense.Weighs(t)
	}
	return 0, false
}

// Version is a copy of the parameters and the optimizer's state.
type Version[T tensor.Float] struct {
	Arrays [][]T // the parameters, and then the optimizer's moments
	count  int
}

// CopyTo copies the present version to v, reusing its storage.
func (w *Synapses[T]) CopyTo(v *Version[T]) {
	arrays := w.optimizer.withMoments()
	if v.Arrays == nil {
		v.Arrays = tensor.ZerosLike(nil, arrays)
	}
	for i := range arrays {
		copy(v.Arrays[i], arrays[i])
	}
	v.count = w.optimizer.count
}

// Swap trades the present version for v.
func (w *Synapses[T]) Swap(v *Version[T]) {
	for i, array := range w.optimizer.withMoments() {
		for k, other := range v.Arrays[i] {
			array[k], v.Arrays[i][k] = other, array[k]
		}
	}
	w.optimizer.count, v.count = v.count, w.optimizer.count
	w.changed()
}

// changed tells the function that all its parameters have been written.
func (w *Synapses[T]) changed() {
	for _, t := range w.Tiles() {
		w.function.Changed(t)
	}
}

// functionArrays is how many of the arrays are the node function's.
func (w *Synapses[T]) functionArrays() int { return len(w.arrays) - len(w.added) }

// views shows arrays that are laid out like the parameters in the shapes that users know.
func (w *Synapses[T]) views(arrays [][]T) []function.View[T] {
	first := w.functionArrays()
	views := w.function.Views(arrays[:first])
	for i, p := range w.added {
		views = append(views, function.View[T]{Name: p.name, Shape: []int{w.units}, Data: arrays[first+i]})
	}
	return views
}

// export copies them whole.
func (w *Synapses[T]) export(arrays [][]T) []messages.Parameter {
	return function.Export(w.views(arrays))
}

// adopt is the inverse of export, for those parameters that are given.
func (w *Synapses[T]) adopt(arrays [][]T, given []messages.Parameter) {
	first := w.functionArrays()
	w.function.Import(arrays[:first], given)
	for _, p := range given {
		if i := slices.IndexFunc(w.added, func(a addedParameter[T]) bool { return a.name == p.Name }); i >= 0 {
			tensor.Convert(arrays[first+i], p.Data)
		}
	}
}

func widened[T tensor.Float](numbers []T) []float64 {
	wide := make([]float64, len(numbers))
	tensor.Convert(wide, numbers)
	return wide
}
