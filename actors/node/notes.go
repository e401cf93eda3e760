package node

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// notes are what goes with each row of a node's signals under [waves].
type notes struct {
	down, up []messages.Note   // by row: with a value, and with feedback
	heard    [][]messages.Note // by port and row: the peer's newest
}

// reset makes them all blank.
func (n *notes) reset(ports, rows int) {
	blank := messages.Note{}
	n.down, n.up = tensor.Filled(n.down, rows, blank), tensor.Filled(n.up, rows, blank)
	if n.heard == nil {
		n.heard = make([][]messages.Note, ports)
	}
	for port := range n.heard {
		n.heard[port] = tensor.Filled(n.heard[port], rows, blank)
	}
}

// hearNotes keeps those of a signal, if the node goes by any.
func (a *activity[T]) hearNotes(s *messages.Signal[T]) {
	if a.notes == nil {
		return
	}
	heard := a.notes.heard[s.Port]
	for i, note := range s.Notes {
		heard[s.Rows[i]] = note
	}
}

// attachNotes gives a value or feedback the notes of its rows, if there are any.
func (a *activity[T]) attachNotes(s *messages.Signal[T]) {
	if a.notes == nil {
		return
	}
	byRow := a.notes.down
	if s.Kind == messages.Feedback {
		byRow = a.notes.up
	}
	for _, r := range s.Rows {
		s.Notes = append(s.Notes, byRow[r])
	}
}
