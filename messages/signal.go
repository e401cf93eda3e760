package messages

import (
	"slices"
	"sync/atomic"

	"github.com/settle-sim/settle/tensor"
)

// Kind says what a Signal carries.
type Kind uint8

// The kinds of signal. Only Value and Feedback give a node work, so only they are numbered and acknowledged.
const (
	Value    Kind = iota // parent → child
	Feedback             // child → parent
	Ack                  // only Seen and Released
	Probe                // an Ack that asks for one in return
)

func (k Kind) String() string { return [...]string{"value", "feedback", "ack", "probe"}[k] }

// Header is a signal's scalars. All its counters only grow during a phase, so the newest signal wins, and duplicates
// and reordering are harmless.
type Header struct {
	Kind Kind
	// Fixed marks a Value that will not change in this phase and wants no feedback. Its Block is lent to the receiver
	// until the next phase starts.
	Fixed bool
	Lane  Lane
	// Port is the receiver's port. The host sets it.
	Port  int32
	Phase uint32

	// Seq numbers the sender's values, or its feedback, from 1.
	Seq uint32
	// Seen is the newest Seq that the sender has taken in from the receiver.
	Seen uint32
	// Released is the newest Seq that the sender has acknowledged in the sense of Dijkstra and Scholten. It lags
	// behind Seen while the receiver is the one who woke the sender.
	Released uint32

	// Answers is the Seq of the value that Feedback answers.
	Answers uint32
	// Round is the lock-step round of Feedback's sender. It wakes a parent that rests in an earlier round.
	Round uint32
	// Curvature is the share of the parent's curvature that is due to Feedback's sender, for rate: auto.
	Curvature float64
	// Rounding is how far Feedback may be off, in units of the precision's roundoff, for tolerance: auto.
	Rounding float32
	// Weight is, with a Value, the sender's loss weight. With Feedback it is the one that an output asks hidden nodes for, or 0.
	Weight float32
}

// Note goes with a row of a signal under waves.
type Note struct {
	Wave uint32  // to which it belongs, counted from 1
	Busy Cause   // why the row has not settled, or 0
	Rate float32 // with a Value: the size of the row's step, 0 if the sender took none, or minus the share of the last that it took back
	Sums Sums    // with Feedback: the receiver's share of them, over the sender and its descendants
}

// Cause is a set of reasons.
type Cause uint32

// The reasons why a row is busy.
const (
	Gradient   Cause = 1 << iota // its residual exceeds the tolerance
	Multiplier                   // a unit has a slope from a kink that it does not lie on
)

// Sums say what a row's last step s achieved, where it changed the gradient g by y.
type Sums struct {
	Along  float32 // s·y
	Change float32 // y·y, over the loss weight
	Slope  float32 // s·g
}

// Plus adds two nodes' sums.
func (a Sums) Plus(b Sums) Sums {
	return Sums{a.Along + b.Along, a.Change + b.Change, a.Slope + b.Slope}
}

// Times takes a share of them.
func (a Sums) Times(share float32) Sums {
	return Sums{share * a.Along, share * a.Change, share * a.Slope}
}

// Signal is the one message that travels between parents and children.
type Signal[T tensor.Float] struct {
	Tag
	Header
	// Rows are the rows of Block that hold state, not increments. They include every row that the receiver may lack.
	Rows  tensor.Rows
	Block tensor.Matrix[T]
	Notes []Note  // one for each of Rows, or none
	code  *[]byte // see [Signal.Code]; a pointer keeps the signals of other runs small

	Loan
}

// Loan lets a sender reuse a message once its receiver has read it.
type Loan struct {
	loans   uint32
	returns atomic.Uint32
}

// Borrow takes the message for sending, unless its last receiver may still read it.
func (s *Loan) Borrow() bool {
	if s.returns.Load() != s.loans {
		return false
	}
	s.loans++
	return true
}

// Return gives the message back to its sender. A signal's receiver may first trade Block for one of the same shape.
func (s *Loan) Return() { s.returns.Add(1) }

// Mute makes the signal carry zeros, as one from a lesioned node does.
func (s *Signal[T]) Mute() {
	if s.Fixed { // The block is only lent.
		s.Block = tensor.New[T](s.Block.Rows, s.Block.Cols)
	} else if s.Coded() { // The receiver's copy starts each phase at 0, and so stays there.
		clear(s.Code())
	} else if len(s.Rows) > 0 {
		tensor.Zero(s.Rows, &s.Block)
	}
}

// Clone returns a copy that its sender will not reuse, for hosts that keep or duplicate signals.
func (s *Signal[T]) Clone() *Signal[T] {
	clone := &Signal[T]{Header: s.Header, Rows: slices.Clone(s.Rows), Notes: slices.Clone(s.Notes)}
	if s.Fixed {
		clone.Block = s.Block
	} else if s.Coded() {
		clone.SetCode(s.Code())
	} else if len(s.Rows) > 0 {
		clone.Block = tensor.New[T](s.Block.Rows, s.Block.Cols)
		tensor.Copy(s.Rows, &clone.Block, &s.Block)
	}
	return clone
}

// Timeout is a host's reminder to send again what is still unacknowledged. Only hosts that lose signals send it.
type Timeout struct{ Tag }
