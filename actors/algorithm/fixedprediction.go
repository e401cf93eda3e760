package algorithm

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/tensor"
)

// fixedPrediction is pc in which children go on seeing a node's forward value, so that predictions and their derivatives
// stay as they were. A node then settles where w ε = −feedback, which is backpropagation's recursion.
var fixedPrediction = Algorithm{
	Name: "fixed-prediction", Parts32: fixedParts[float32], Parts64: fixedParts[float64],
	Traits: Traits{SafeSteps: true, Acyclic: true, ForwardStart: true, Additive: true},
}

func fixedParts[T tensor.Float](self *node.Self[T]) node.Parts[T] {
	parts := node.Parts[T]{Term: unseenTerm[T]{}}
	if self.Part.Node.Hidden() {
		parts.Stepper = stepper.Safe[T](self.Settings, 1)
	}
	return parts
}

type unseenTerm[T tensor.Float] struct{ node.LossTerm[T] }

func (unseenTerm[T]) Traits() node.Traits { return node.ShowsFirstValue }
