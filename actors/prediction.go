package actors

import (
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// prediction is how a node behaves while outputs are free. Without cycles each node passes its prediction on as its
// value. With them the graph settles as under pc, but without the losses of childless outputs. An energy network
// runs its free phase. There is no noise.
func prediction[T tensor.Float](n *Node[T]) conduct[T] {
	switch {
	case n.part.Node.Energy:
		return energyNode(n, newDescent[T](n.settings, false))
	case !n.settings.Cyclic:
		return conduct[T]{term: idleTerm[T]{}, pace: sweep[T]{}}
	case n.part.Node.Output() && n.part.Children == 0:
		return conduct[T]{term: idleTerm[T]{}, pace: scheduled[T](n.settings)}
	}
	return conduct[T]{
		term: lossTerm[T]{}, head: netbuild.NewFreeHead[T](n.part), stepper: newDescent[T](n.settings, true), pace: scheduled[T](n.settings),
	}
}

// idleTerm has no energy, and so no feedback.
type idleTerm[T tensor.Float] struct{ lossTerm[T] }

func (idleTerm[T]) Compare(n *Node[T], rows tensor.Rows)  { tensor.Zero(rows, &n.Delta) }
func (idleTerm[T]) Energies(n *Node[T], rows tensor.Rows) { zeroAt(n.Scratch, rows) }

// scoreRows writes the loss of each row's prediction against the node's data, if there is any, to Scratch.
func (n *Node[T]) scoreRows(rows tensor.Rows) {
	if n.data.Rows == 0 {
		zeroAt(n.Scratch, rows)
		return
	}
	scored := *n.term.Forecast(n)
	scored.Value, scored.Scratch = n.data, n.Scratch
	n.loss.Compare(rows, &scored)
	n.loss.Energies(rows, &scored)
}
