package node

import (
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// bulk lists the kinds of state that are as large as the parameters, and so travel in pieces. One that has not been
// made has no length.
func (w *Synapses[T]) bulk() (kinds []messages.Parameter) {
	names := []string{MemoryParameters, MemoryBest, memoryMeans, memorySquares}
	for _, k := range w.kept {
		if k.rows == nil {
			names = append(names, k.name)
		}
	}
	for _, name := range names {
		kinds = append(kinds, messages.Parameter{Name: name, Shape: []int{elements(w.arraysOf(name))}})
	}
	return kinds
}

func elements[T any](arrays [][]T) (count int) {
	for _, array := range arrays {
		count += len(array)
	}
	return count
}

func (w *Synapses[T]) arraysOf(kind string) [][]T {
	switch kind {
	case MemoryParameters:
		return w.arrays
	case MemoryBest:
		return w.best
	case memoryMeans:
		return w.optimizer.means
	case memorySquares:
		return w.optimizer.squares
	}
	return w.kept[slices.IndexFunc(w.kept, func(k keptState[T]) bool { return k.name == kind })].arrays
}

func (w *Synapses[T]) shapes() (parameters []messages.Parameter) {
	for _, v := range w.views(w.arrays) {
		parameters = append(parameters, messages.Parameter{Name: v.Name, Shape: slices.Clone(v.Shape)})
	}
	return parameters
}

// readPiece answers in the storage that was lent, if there is any.
func (w *Synapses[T]) readPiece(p messages.Piece, lent []float64) messages.Piece {
	p.Data = lent
	if p.Data == nil {
		p.Count = min(p.Count, elements(w.arrays))
		p.Data = make([]float64, p.Count)
	}
	w.copyPiece(p, function.View[T].Read)
	return p
}

func (w *Synapses[T]) writePiece(p messages.Piece) {
	switch p.Kind {
	case memoryMeans, memorySquares:
		w.optimizer.makeMoments()
	case MemoryBest:
		w.makeBest()
	}
	w.copyPiece(p, function.View[T].Write)
	if p.Kind == MemoryParameters && p.From+p.Count == elements(w.arrays) {
		w.rewritten()
	}
}

// rewritten renews all that the function derives from its parameters.
func (w *Synapses[T]) rewritten() {
	w.function.Import(w.arrays[:w.functionArrays()], nil)
	w.changed()
}

func (w *Synapses[T]) makeBest() {
	if w.best == nil {
		w.best = tensor.ZerosLike(nil, w.arrays)
	}
}

func (w *Synapses[T]) keepBest() {
	w.makeBest()
	for i, array := range w.arrays {
		copy(w.best[i], array)
	}
}

func (w *Synapses[T]) restoreBest() {
	for i, array := range w.best {
		copy(w.arrays[i], array)
	}
	w.best = nil
	w.rewritten()
}

// copyPiece applies move to each array's share of p.
func (w *Synapses[T]) copyPiece(p messages.Piece, move func(v function.View[T], from int, numbers []float64)) {
	first := 0
	for _, v := range w.views(w.arraysOf(p.Kind)) {
		from, to := max(p.From, first), min(p.From+p.Count, first+len(v.Data))
		if from < to {
			move(v, from-first, p.Data[from-p.From:to-p.From])
		}
		first += len(v.Data)
	}
}
