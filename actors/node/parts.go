package node

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// Parts is how a node behaves in one role. A node without a term only passes its data on.
type Parts[T tensor.Float] struct {
	Term    Term[T]
	Stepper Stepper[T] // nil if the node takes no steps
	Learner Learner[T] // nil for [Hebbian]
	Pace    Pace
	Source  Source
}

// Role is what a phase asks of a node.
type Role uint8

// The roles.
const (
	Inferring  Role = iota // outputs are clamped, and learning may follow
	Predicting             // outputs are free
	Given                  // a completion, which gives all of this node's cells
	Completing             // a completion, which leaves some or all of them free
	roles
)

// Rule chooses a node's parts for a role.
type Rule[T tensor.Float] func(self *Self[T], role Role) Parts[T]

// Source says where a node's value comes from.
type Source uint8

// The sources of a value.
const (
	// Usual is the data for an output that infers, the stepper for any other node that has one, and else the prediction.
	Usual Source = iota
	FromData
	FromPrediction
	FromStepper
)

// Term is a node's share of the energy. Embed [LossTerm], and replace the methods that differ. Those that take rows may
// run concurrently on disjoint ones.
type Term[T tensor.Float] interface {
	Traits() Traits
	// Begin starts a phase, once Value has its storage.
	Begin(s *State[T])
	// Started follows the setting of a starting value.
	Started(s *State[T], rows tensor.Rows)
	// Compare sets Own and Delta, the share's gradients by the value and by the drive.
	Compare(s *State[T], rows tensor.Rows)
	// Measure sets Gradient and Residual, given the sum of the children's feedback.
	Measure(s *State[T], rows tensor.Rows, feedback *tensor.Matrix[T])
	// Stepped follows the stepper. A term with variables of its own moves them here.
	Stepped(s *State[T], rows tensor.Rows)
	// Curvature estimates the share's largest second derivatives in the rows, by the value and by the drive.
	Curvature(s *State[T], rows tensor.Rows) (byValue, byDrive float64)

	// Energies writes each row's share to Scratch.
	Energies(s *State[T], rows tensor.Rows)
	// Errors writes the error that users see.
	Errors(s *State[T], dst *tensor.Matrix[T])
	// Forecast returns the block whose prediction an output offers when it is free.
	Forecast(s *State[T]) *loss.Block[T]
}

// Stepper moves a value down its gradient. Methods that take rows may run concurrently on disjoint ones.
type Stepper[T tensor.Float] interface {
	Traits() Traits
	// Begin starts a phase.
	Begin(s *State[T])
	// Measure follows the term's. It may raise a row's Residual, to keep the row from resting.
	Measure(s *State[T], rows tensor.Rows)
	// Move takes one step, and sets Moved.
	Move(s *State[T], rows tensor.Rows)
}

// Learner says when, and from what, a node's parameters change. Embed [Hebbian], and replace the methods that differ.
type Learner[T tensor.Float] interface {
	// Begin comes before a phase, while the state is still as the last one left it.
	Begin(s *State[T], next *messages.Plan)
	// Compared comes after each comparison, while Delta and the parents' values agree.
	Compared(s *State[T])
	// Stepped comes after each step.
	Stepped(s *State[T])
	// End comes after the last.
	End(s *State[T])

	// Gradient writes what the optimizer descends for one tile of the node function's parameters, summed over the batch.
	// It may run concurrently on disjoint tiles, and also for an update that is only shown, so it must change nothing else.
	Gradient(s *State[T], t function.Tile, dst []T)
	// Learn changes the parameters, and any other state that lasts. schedule multiplies the learning rate.
	Learn(s *State[T], schedule float64)
	// Preview returns what Learn would add to the parameters.
	Preview(s *State[T], schedule float64) [][]T
}

// Traits are what a term or a stepper tells the cycle about itself.
type Traits uint8

// The traits.
const (
	// Idle is a term without energy, and so without curvature.
	Idle Traits = 1 << iota
	// Symmetric is a term of an energy network, where an edge's weights act at both of its ends.
	Symmetric
	// ShowsFirstValue is a term whose children keep the node's first value, wherever it moves.
	ShowsFirstValue
	// Relays is a term that holds the error, as waves need, so that the node's feedback includes its children's.
	Relays
	// ExactError is a term whose own gradient does not depend on how the value is rounded.
	ExactError
	// OnePass is a stepper under which no row rests, so that it need not measure before it moves. Its Move does all of
	// a step in one pass: it also sets Residual and Shown, and copies the latter to Outgoing.
	OnePass
)

func (t Traits) has(trait Traits) bool { return t&trait != 0 }
