package node

import (
	"sync/atomic"

	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// watchedLoss is a user's loss, which may be asked about values outside its domain. A NaN soon spreads to every node, so
// its source must be caught as it arises.
type watchedLoss[T tensor.Float] struct {
	loss.Head[T]
	kind   *loss.Kind
	hidden bool
	off    bool // while predicting, when no gradient is used
	left   atomic.Bool
}

// begin and leftDomain also take the nil of a built-in loss.
func (w *watchedLoss[T]) begin(predicting bool) {
	if w != nil {
		w.off = predicting
		w.left.Store(false)
	}
}

func (w *watchedLoss[T]) leftDomain() bool { return w != nil && w.left.Load() }

// Compare also overwrites the rows' Scratch.
func (w *watchedLoss[T]) Compare(rows tensor.Rows, b *loss.Block[T]) {
	w.Head.Compare(rows, b)
	tensor.Peak(rows, &b.Delta, b.Scratch)
	w.search(rows, b)
	if w.hidden {
		tensor.Peak(rows, &b.Own, b.Scratch)
		w.search(rows, b)
	}
}

func (w *watchedLoss[T]) Energies(rows tensor.Rows, b *loss.Block[T]) {
	w.Head.Energies(rows, b)
	w.search(rows, b)
}

// search looks through the rows whose Scratch is not finite.
func (w *watchedLoss[T]) search(rows tensor.Rows, b *loss.Block[T]) {
	for _, r := range rows {
		if w.off || tensor.Finite(float64(b.Scratch[r])) || w.left.Load() {
			continue
		}
		for u, a := range b.Value.Row(int(r)) {
			if w.kind.Outside(float64(a), float64(b.Prediction.Out.Row(int(r))[u]), w.hidden) {
				w.left.Store(true)
			}
		}
	}
}
