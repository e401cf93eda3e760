package messages

import "unsafe"

// The sizes by which traffic is counted. They are fixed, so that counts can be compared between hosts and releases.
const (
	HeaderBytes = 48 // a signal's counters and scalars, which are all of an Ack
	rowBytes    = 4  // a row's number
	noteBytes   = 24
)

// Bytes is the size of the signal: its header, and each row that it carries with its number and its note, or else its
// code. Results count it, and a link's bandwidth is spent on it.
func (s *Signal[T]) Bytes() int {
	if s.Coded() {
		return HeaderBytes + len(s.Code())
	}
	rows := len(s.Rows)
	if s.Fixed {
		rows = s.Block.Rows
	}
	numbers := rows * s.Block.Cols * int(unsafe.Sizeof(T(0)))
	return HeaderBytes + len(s.Rows)*rowBytes + len(s.Notes)*noteBytes + numbers
}

// Traffic counts the signals that were sent, whether or not they arrived.
type Traffic struct{ Signals, Bytes int64 }

// Add adds other's counts.
func (t *Traffic) Add(other Traffic) {
	t.Signals += other.Signals
	t.Bytes += other.Bytes
}
