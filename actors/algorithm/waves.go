package algorithm

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// inWaves turns a node's parts into those of inference.schedule: waves.
func inWaves[T tensor.Float](self *node.Self[T], parts node.Parts[T], completing bool) node.Parts[T] {
	if parts.Stepper != nil {
		described := self.Part.Node
		squared := described.Hidden() && described.Loss == loss.Squared && described.After().Name != activation.Softmax && !completing
		parts.Term, parts.Stepper = &heldError[T]{Term: parts.Term, squared: squared}, stepper.ForWaves[T](self.Settings)
	}
	return parts
}

// heldError is a term whose variable is the error e, while the value follows the prediction: v = μ + e.
type heldError[T tensor.Float] struct {
	node.Term[T]
	eps tensor.Matrix[T]
	// squared says that the term is just ½ w e². Working from e then keeps the digits that v − μ would lose.
	squared bool
}

func (h *heldError[T]) Traits() node.Traits {
	if h.squared {
		return h.Term.Traits() | node.Relays | node.ExactError
	}
	return h.Term.Traits() | node.Relays
}

func (h *heldError[T]) Begin(s *node.State[T]) {
	s.Shape(&h.eps)
	s.Variable = &h.eps
	h.Term.Begin(s)
}

func (h *heldError[T]) Compare(s *node.State[T], rows tensor.Rows) {
	switch {
	case s.Turn == 0: // The start gives the value.
		tensor.AddScaled(rows, &h.eps, &s.Value, &s.Prediction.Out, -1)
	case h.squared:
		tensor.Follow(rows, &s.Value, &s.Own, &s.Delta, &s.Prediction.Out, &h.eps, &s.Prediction.Slope, T(s.Weight))
		s.Prediction.Push(rows, &s.Own, -1)
		return
	default:
		tensor.AddScaled(rows, &s.Value, &s.Prediction.Out, &h.eps, 1)
		h.Started(s, rows)
	}
	h.Term.Compare(s, rows)
}

func (h *heldError[T]) Errors(s *node.State[T], dst *tensor.Matrix[T]) {
	if h.squared {
		tensor.Copy(s.All, dst, &h.eps)
	} else {
		h.Term.Errors(s, dst)
	}
}
