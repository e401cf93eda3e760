package node

import (
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// The kinds of state that every node may take from one batch to the next. Checkpoints store these names.
const (
	MemoryParameters = "parameters" // as users see them, end to end
	MemoryBest       = "best"       // those that have been set aside, likewise
	memoryMeans      = "means"      // Adam's moments, likewise
	memorySquares    = "squares"
	memoryCount      = "count"     // of the optimizer's steps
	memoryEstimates  = "estimates" // behind rate: auto
	memoryValue      = "value"     // rows × units, if the next phase starts from it
	MemoryAssigned   = "assigned"  // 1 if it does so because it was set
	memoryWeight     = "weight"    // behind hidden_loss_weight: auto
)

var reservedNames = []string{MemoryParameters, MemoryBest, memoryMeans, memorySquares, memoryCount, memoryEstimates, memoryValue, MemoryAssigned, memoryWeight}

// keptState is state that a part has asked to keep: rows, or else arrays.
type keptState[T tensor.Float] struct {
	name   string
	rows   *tensor.Matrix[T]
	arrays [][]T
}

// Keep returns zeros with a column for each unit, which checkpoints save under that name. A part that keeps a row for
// each sample resizes them with [tensor.Matrix.KeepRows]. Hold on to the pointer, since resuming replaces the storage.
func (w *Synapses[T]) Keep(name string, rows int) *tensor.Matrix[T] {
	m := new(tensor.New[T](rows, w.units))
	w.keep(keptState[T]{name: name, rows: m})
	return m
}

// KeepByParameter is [Synapses.Keep] for zeros laid out like [Synapses.Arrays]. Add any parameters first.
func (w *Synapses[T]) KeepByParameter(name string) [][]T {
	arrays := tensor.ZerosLike(nil, w.arrays)
	w.keep(keptState[T]{name: name, arrays: arrays})
	return arrays
}

func (w *Synapses[T]) keep(k keptState[T]) {
	if slices.Contains(reservedNames, k.name) || slices.ContainsFunc(w.kept, func(o keptState[T]) bool { return o.name == k.name }) {
		panic("the node already keeps state under the name " + k.name)
	}
	w.kept = append(w.kept, k)
}

// save copies what the node takes to the next batch, beside its bulk.
func (w *Synapses[T]) save() (memory []messages.Parameter) {
	add := func(name string, numbers ...float64) { memory = append(memory, messages.Vector(name, numbers)) }
	o := &w.optimizer
	add(memoryCount, float64(o.count))
	add(memoryEstimates, w.function.Estimates()...)
	if c := &w.weight; o.settings.FirstWeight != 0 {
		add(memoryWeight, widened([]T{c.asked, c.first, c.last, c.rows})...)
	}
	if w.carried.assigned {
		add(MemoryAssigned, 1)
	}
	if w.carried.assigned || o.settings.Init == InitCarry {
		add(memoryValue, w.saveRows(&w.carried.value)...)
	}
	for _, k := range w.kept {
		if k.rows != nil {
			add(k.name, w.saveRows(k.rows)...)
		}
	}
	return memory
}

// restore is the inverse of save. It zeroes the bulk beside the parameters, whose pieces follow.
func (w *Synapses[T]) restore(memory []messages.Parameter) {
	given := make(map[string][]float64, len(memory))
	for _, p := range memory {
		given[p.Name] = p.Data
	}
	o := &w.optimizer
	o.count, o.means, o.squares, w.best = int(given[memoryCount][0]), nil, nil, nil
	if c := given[memoryWeight]; c != nil {
		w.weight = weightControl[T]{T(c[0]), T(c[1]), T(c[2]), T(c[3])}
	}
	w.carried.value, w.carried.assigned = w.restoreRows(given[memoryValue]), given[MemoryAssigned] != nil
	for _, k := range w.kept {
		if k.rows != nil {
			*k.rows = w.restoreRows(given[k.name])
		}
		for _, array := range k.arrays {
			clear(array)
		}
	}
	w.function.SetEstimates(given[memoryEstimates])
}

// saveRows copies all rows that [tensor.Matrix.KeepRows] could bring back.
func (w *Synapses[T]) saveRows(m *tensor.Matrix[T]) []float64 {
	return widened(m.Data[:cap(m.Data)/w.units*w.units])
}

func (w *Synapses[T]) restoreRows(numbers []float64) tensor.Matrix[T] {
	m := tensor.New[T](len(numbers)/w.units, w.units)
	tensor.Convert(m.Data, numbers)
	return m
}
