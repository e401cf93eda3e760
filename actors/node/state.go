package node

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// Self is what a node knows of itself for a whole run. Nothing in it leads to another node.
type Self[T tensor.Float] struct {
	Part     *netbuild.Part // its description, and which of its units this actor holds
	Settings *Settings
	Loss     loss.Head[T] // nil in an input
	Synapses *Synapses[T]
}

// State is what a node's parts see of the batch at hand. Matrices have a row for each sample.
type State[T tensor.Float] struct {
	// Parts only read these.
	Self[T]
	Phase
	All          tensor.Rows        // every row of the batch
	Data         tensor.Matrix[T]   // empty in a node that has none
	Parents      []tensor.Matrix[T] // their values, as the node last heard them
	FixedParents []bool             // which of them do not change in this phase
	Curvature    Curvature
	Weight       float64 // w, the factor of its loss

	// A term writes these.
	loss.Block[T]
	Shown    *tensor.Matrix[T] // what the children see; the value, unless the term's Begin points it elsewhere
	Variable *tensor.Matrix[T] // what a step moves; likewise the value
	Gradient tensor.Matrix[T]  // g, by the value
	Residual []T               // by row: the largest |g|

	// A stepper writes these, and the value.
	Moved    []T              // by row: how far the last step took the value
	Outgoing tensor.Matrix[T] // see [OnePass]
	// Notes are by row, under waves. A stepper's Measure writes its own Sums, and its Move finds them totalled over the
	// descendants. Move also finds the parents' Rate, and sets one if there is none.
	Notes []messages.Note

	fromChildren []tensor.Matrix[T] // by child link: its feedback
	learner      Learner[T]         // of this phase, or nil
}

// Phase is what the coordinator has asked for, and how far the node has come.
type Phase struct {
	messages.Plan
	Number   uint32 // counts the run's phases, and so keys random draws
	Clamped  bool   // the value is the data
	FirstRow int32  // of this replica's share of the batch, which keys them too
	Turn     int32  // counts its chances to step, taken or not
	Step     int    // how many the node has taken
}

// Curvature bounds how fast the gradient changes with the value. It is known only where a setting is [Auto].
type Curvature struct {
	Own   float64 // of the node's own term
	Total float64 // with its children's shares
	// Delayed is what a safe step must go by: Total, and more where the node steps before its children have answered.
	Delayed float64
}

// Shape gives m a row for each sample and a column for each unit. Its elements are then unspecified.
func (s *State[T]) Shape(m *tensor.Matrix[T]) { m.Resize(len(s.All), s.Part.Units) }

// Zeroed is [State.Shape], and sets the elements to 0.
func (s *State[T]) Zeroed(m *tensor.Matrix[T]) {
	s.Shape(m)
	clear(m.Data)
}

// Feedback returns the sum of the children's feedback, always added in the same order. It may overwrite Gradient.
func (s *State[T]) Feedback(rows tensor.Rows) *tensor.Matrix[T] {
	if s.Part.Outlets != nil {
		return s.scatterFeedback(rows)
	}
	if len(s.fromChildren) == 0 {
		tensor.Zero(rows, &s.Gradient)
		return &s.Gradient
	}
	sum := &s.fromChildren[0]
	for c := 1; c < len(s.fromChildren); c++ {
		tensor.AddScaled(rows, &s.Gradient, sum, &s.fromChildren[c], 1)
		sum = &s.Gradient
	}
	return sum
}
