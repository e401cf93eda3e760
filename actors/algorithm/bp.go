package algorithm

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/tensor"
)

// bp is the thesis's Algorithm 1, backpropagation: one sweep forward and one back, in which only outputs have a loss.
var bp = Algorithm{Name: "bp", Parts32: bpParts[float32], Parts64: bpParts[float64], Traits: Traits{NoInference: true, Acyclic: true, Additive: true}}

func bpParts[T tensor.Float](self *node.Self[T]) node.Parts[T] {
	if self.Part.Node.Hidden() {
		return node.Parts[T]{Term: relayTerm[T]{}, Pace: node.OneSweep}
	}
	return node.Parts[T]{Term: node.LossTerm[T]{}, Pace: node.OneSweep}
}

// relayTerm has no energy. It passes its children's feedback back through the node's activation (Eq. 8).
type relayTerm[T tensor.Float] struct{ idleTerm[T] }

func (relayTerm[T]) Compare(s *node.State[T], rows tensor.Rows) {
	s.Prediction.Back(rows, &s.Delta, s.Feedback(rows))
}
