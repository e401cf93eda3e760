package algorithm

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// predictionParts is how a node behaves while outputs are free, whatever the algorithm. Without cycles each node passes
// its prediction on as its value. With them the graph settles as under pc, but without the losses of childless outputs.
// An energy network runs its free phase. There is no noise.
func predictionParts[T tensor.Float](self *node.Self[T]) node.Parts[T] {
	switch s := self.Settings; {
	case self.Part.Node.Energy:
		return energyParts(self, stepper.Descent[T](s))
	case !s.Cyclic:
		return node.Parts[T]{Term: idleTerm[T]{}, Pace: node.OneSweep}
	case self.Part.Node.Output() && self.Part.Node.Childless():
		return node.Parts[T]{Term: idleTerm[T]{}}
	default:
		return node.Parts[T]{Term: node.LossTerm[T]{Head: netbuild.NewFreeHead[T](self.Part)}, Stepper: orPlain(s, stepper.Descent[T](s))}
	}
}

// idleTerm has no energy, and so no feedback.
type idleTerm[T tensor.Float] struct{ node.LossTerm[T] }

func (idleTerm[T]) Traits() node.Traits                         { return node.Idle }
func (idleTerm[T]) Compare(s *node.State[T], rows tensor.Rows)  { tensor.Zero(rows, &s.Delta) }
func (idleTerm[T]) Energies(s *node.State[T], rows tensor.Rows) { tensor.SetRows(rows, s.Scratch, 0) }
