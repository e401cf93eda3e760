package node

import (
	"cmp"
	"slices"

	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// The optimizers that are treated specially. The third is adamw.
const (
	sgd  = "sgd"
	adam = "adam" // whose weight decay is part of the gradient
)

// optimizer changes a node's parameters by the batch mean of a gradient, a tile at a time.
type optimizer[T tensor.Float] struct {
	synapses *Synapses[T]
	settings *Settings
	executor tensor.Executor
	size     int // parameters in all

	means, squares [][]T         // Adam's moments
	count          int           // of its steps
	loops          *loopLimit[T] // nil unless weights that close a cycle are limited

	*update[T] // nil until the node first needs one
}

// update is the optimizer's step at hand.
type update[T tensor.Float] struct {
	scratch [][]T // by worker
	lesson[T]
	state *State[T]
	step  tensor.Step
	adam  tensor.AdamStep[T]
}

// lesson says how a step departs from the usual one, which is from the present parameters and the node's own rows.
type lesson[T tensor.Float] struct {
	rows   int   // of the whole batch
	summed [][]T // the gradient over all replicas
	// real are the parameters to change, if the synapses hold only a version of them. That becomes the result, and so
	// many times the step ahead of it.
	real  [][]T
	ahead T
}

func (o *optimizer[T]) build(w *Synapses[T], s *Settings, executor tensor.Executor) {
	o.synapses, o.settings, o.executor = w, s, executor
	for _, array := range w.arrays {
		o.size += len(array)
	}
}

// next returns the step at hand. Its storage is reused by the one after.
func (o *optimizer[T]) next() *update[T] {
	if o.update == nil {
		o.update = &update[T]{scratch: make([][]T, o.executor.Workers())}
	}
	return o.update
}

func (o *optimizer[T]) work(rows int) int { return o.size * (rows + 2*passWork) }

// learn takes one step.
func (o *optimizer[T]) learn(s *State[T], schedule float64) {
	o.prepare(s, schedule)
	o.makeMoments()
	o.count++
	if o.loops != nil {
		o.loops.note(o.synapses, o.starting())
		defer o.loops.after(o.synapses)
		if o.real != nil {
			defer o.loops.confine(o.synapses, o.real)
		}
	}
	o.eachTile(len(s.All), o)
}

// starting returns the parameters that the step starts from.
func (o *optimizer[T]) starting() [][]T {
	if o.real != nil {
		return o.real
	}
	return o.synapses.arrays
}

// eachTile runs a task on all tiles, on several cores if that pays.
func (o *optimizer[T]) eachTile(rows int, task tensor.Task) {
	tiles := len(o.synapses.tiles)
	if tiles == 0 {
		return
	}
	perTile := 1 + o.work(rows)/tiles
	if perTile*tiles < 2*tensor.ShareWork {
		task.Do(0, 0, tiles)
		return
	}
	o.executor.Run(tiles, 1+tensor.ShareWork/perTile, task)
}

// Do implements [tensor.Task].
func (o *optimizer[T]) Do(worker, from, to int) {
	w := o.synapses
	for _, t := range w.tiles[from:to] {
		gradient, own, target := o.gradient(worker, t), span(w.arrays, t), span(o.starting(), t)
		copy(own, span(o.real, t))
		o.apply(t, gradient, target, span(o.means, t), span(o.squares, t))
		if o.real != nil {
			tensor.VecAdd(own, target, own, -1)
			tensor.VecAdd(own, target, own, o.ahead)
		}
		if t.Array < w.functionArrays() {
			w.function.Changed(t)
		}
	}
}

// preview returns what learn would add. Stepping from 0 keeps the digits that adding to the parameters would round off,
// but leaves a decoupled weight decay nothing to act on, so that follows.
func (o *optimizer[T]) preview(s *State[T], schedule float64) [][]T {
	defer func(kept *update[T]) { o.update = kept }(o.update) // A node that never learns keeps none.
	o.prepare(s, schedule)
	w := o.synapses
	updates := tensor.ZerosLike(nil, w.arrays)
	for _, t := range w.tiles {
		mean, square := make([]T, t.To-t.From), make([]T, t.To-t.From)
		copy(mean, span(o.means, t))
		copy(square, span(o.squares, t))
		o.apply(t, o.gradient(0, t), span(updates, t), mean, square)
		if o.settings.Optimizer != adam {
			tensor.SGD(span(updates, t), span(w.arrays, t), tensor.Step{Rate: o.step.Rate * o.step.Decay, Scale: 1})
		}
	}
	if o.loops != nil {
		o.loops.preview(w, updates)
	}
	return updates
}

func (o *optimizer[T]) prepare(s *State[T], schedule float64) {
	rate := cmp.Or(s.Part.Node.LearningRate, o.settings.LearningRate) * schedule
	o.next().state = s
	o.step = tensor.Step{Rate: rate, Decay: o.settings.WeightDecay, Scale: 1 / float64(cmp.Or(o.rows, len(s.All))), Count: o.count + 1}
	switch decoupled := o.step; o.settings.Optimizer {
	case sgd:
	case adam:
		decoupled.Decay = 0
		fallthrough
	default:
		o.adam = tensor.NewAdamStep[T](decoupled)
	}
}

// gradient returns one tile's, in storage that the caller may overwrite.
func (o *optimizer[T]) gradient(worker int, t function.Tile) []T {
	if o.summed != nil {
		return span(o.summed, t)
	}
	length := t.To - t.From
	if cap(o.scratch[worker]) < length {
		o.scratch[worker] = tensor.New[T](1, length).Data
	}
	o.state.gradient(t, o.scratch[worker][:length])
	return o.scratch[worker][:length]
}

// gradient writes one tile's, summed over the node's rows.
func (s *State[T]) gradient(t function.Tile, dst []T) {
	if added := t.Array - s.Synapses.functionArrays(); added >= 0 {
		s.Synapses.added[added].gradient(s, dst)
	} else {
		s.learnerOrUsual().Gradient(s, t, dst)
	}
}

// apply adds one tile's step to target.
func (o *optimizer[T]) apply(t function.Tile, gradient, target, mean, square []T) {
	w := o.synapses
	if o.settings.Optimizer == sgd {
		tensor.SGD(target, gradient, o.step)
		return
	}
	if o.step.Decay != 0 && o.settings.Optimizer == adam {
		tensor.SGD(gradient, span(w.arrays, t), tensor.Step{Rate: -o.step.Decay / o.step.Scale, Scale: 1})
	}
	tensor.Adam(target, mean, square, gradient, &o.adam)
}

// span returns a tile's elements, or nil if there are no arrays.
func span[T tensor.Float](arrays [][]T, t function.Tile) []T {
	if arrays == nil {
		return nil
	}
	return arrays[t.Array][t.From:t.To]
}

func (o *optimizer[T]) makeMoments() {
	if o.means == nil && o.settings.Optimizer != sgd {
		o.means, o.squares = tensor.ZerosLike(nil, o.synapses.arrays), tensor.ZerosLike(nil, o.synapses.arrays)
	}
}

// withMoments lists the parameters and the moments.
func (o *optimizer[T]) withMoments() [][]T {
	o.makeMoments()
	return slices.Concat(o.synapses.arrays, o.means, o.squares)
}
