package algorithm

import (
	"slices"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// ipc is incremental pc: each step changes the value and the parameters, both from the same old state.
var ipc = Algorithm{
	Name: "ipc", Parts32: ipcParts[float32], Parts64: ipcParts[float64],
	Defaults: func(d *Defaults) { d.Steps = 20 }, Traits: Traits{SafeSteps: true, FixedSteps: true, LearnsAsItSteps: true},
}

func ipcParts[T tensor.Float](self *node.Self[T]) node.Parts[T] {
	parts := node.Parts[T]{Term: node.LossTerm[T]{}, Stepper: stepper.Still[T]{}, Learner: &incremental[T]{}, Pace: node.InTurns}
	if self.Part.Node.Hidden() {
		parts.Stepper = stepper.Safe[T](self.Settings, 1)
	}
	return parts
}

// incremental learns at every step. When the phase ends it puts what it has learned aside until Learn, so that a phase
// that is only looked at, or that diverges or is interrupted, changes nothing.
type incremental[T tensor.Float] struct {
	node.Hebbian[T]
	parents parentsCopy[T] // as compared; in lock-step a parent's next value can come before the step
	aside   node.Version[T]
}

func (l *incremental[T]) Begin(s *node.State[T], _ *messages.Plan) { s.Synapses.CopyTo(&l.aside) }
func (l *incremental[T]) Compared(s *node.State[T])                { l.parents.take(s) }
func (l *incremental[T]) Stepped(s *node.State[T])                 { l.Hebbian.Learn(s, s.Schedule) }
func (l *incremental[T]) End(s *node.State[T])                     { s.Synapses.Swap(&l.aside) }
func (l *incremental[T]) Learn(s *node.State[T], _ float64)        { s.Synapses.Swap(&l.aside) }

func (l *incremental[T]) Gradient(s *node.State[T], t function.Tile, dst []T) {
	s.Synapses.Gradient(t, dst, &s.Delta, l.parents.values)
}

func (l *incremental[T]) Preview(s *node.State[T], _ float64) (updates [][]T) {
	for i, array := range s.Synapses.Arrays() {
		updates = append(updates, slices.Clone(l.aside.Arrays[i]))
		tensor.SGD(updates[i], array, tensor.Step{Rate: 1, Scale: 1})
	}
	return updates
}

// parentsCopy keeps the parents' values as they were at one moment. Fixed parents need no copy.
type parentsCopy[T tensor.Float] struct{ values, storage []tensor.Matrix[T] }

func (c *parentsCopy[T]) take(s *node.State[T]) {
	if c.storage == nil {
		c.storage = make([]tensor.Matrix[T], len(s.Parents))
	}
	c.values = append(c.values[:0], s.Parents...)
	for p, fixed := range s.FixedParents {
		if !fixed {
			copyOf(s.All, &c.storage[p], &s.Parents[p])
			c.values[p] = c.storage[p]
		}
	}
}

func copyOf[T tensor.Float](all tensor.Rows, dst, src *tensor.Matrix[T]) {
	dst.Resize(src.Rows, src.Cols)
	tensor.Copy(all, dst, src)
}
