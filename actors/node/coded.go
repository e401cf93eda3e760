package node

import (
	"math"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/messages/changes"
	"github.com/settle-sim/settle/tensor"
)

// Under signals.threshold and signals.bits, a link carries coded changes in place of rows. Both ends keep the copy that
// those add up to, so the sender knows the remainder, which goes into its later changes. The cycle sees none of this:
// a signal is coded as it leaves, and has rows again before it is heard.
//
// A node may not fall asleep while it has a remainder. It sends that exactly, which may set its neighbours moving again.
// So when all is silent, every node has its neighbours' real values and feedback.

// A threshold hides a child's reaction to small moves, so a node could overshoot by that much for ever. It therefore
// falls in the course of a phase.
const (
	thresholdPatience = 16 // signals on a link, after which it halves
	afterRemainder    = 0.125
)

// coded is a node's state for that.
type coded[T tensor.Float] struct {
	changes.Coder[T]
	links   []codedLink[T]
	exactly bool // it is sending its remainders
}

type codedLink[T tensor.Float] struct {
	actual, told tensor.Matrix[T] // what we have for the peer, and what it has been sent of that
	heard        tensor.Matrix[T] // what the peer has sent us
	unseen       []byte           // the entries that it may lack. Changes add up, so it needs every one.
	threshold    float64
	signals      int
}

// resetCoded starts all copies at 0. They get storage only once they are used, which a fixed value's never are.
func (a *activity[T]) resetCoded() {
	if !a.Settings.Coded() {
		return
	}
	if a.coded == nil {
		a.coded = &coded[T]{links: make([]codedLink[T], len(a.links))}
	}
	for port := range a.coded.links {
		l := &a.coded.links[port]
		for _, m := range [...]*tensor.Matrix[T]{&l.actual, &l.told, &l.heard} {
			m.Resize(0, 0)
		}
		l.unseen, l.threshold, l.signals = l.unseen[:0], a.Settings.Threshold, 0
	}
}

// prepare gives a link's copy its zeros, if this phase has not used it yet.
func (a *activity[T]) prepare(m *tensor.Matrix[T], port int) {
	if m.Rows == 0 {
		m.Resize(len(a.All), a.Part.Width(port))
		clear(m.Data)
	}
}

// encode replaces the rows of a signal that is about to leave by their changes.
func (a *activity[T]) encode(port int, s *messages.Signal[T], seq uint32) {
	s.SetCode(nil)
	if s.Fixed || s.Kind != messages.Value && s.Kind != messages.Feedback {
		return
	}
	l, counters := &a.coded.links[port], &a.links[port]
	a.prepare(&l.actual, port)
	a.prepare(&l.told, port)
	if len(s.Rows) > 0 {
		tensor.Copy(s.Rows, &l.actual, &s.Block)
	}
	arrived := counters.sent
	if a.Settings.Lossy {
		arrived = counters.acked
	}
	l.unseen = append(l.unseen[:0], changes.After(l.unseen, arrived)...)
	if seq > counters.sent { // A repeat must say nothing new, since the peer may have seen the first.
		rows, grain := s.Rows, changes.Grain{Threshold: l.nextThreshold(), Bits: a.Settings.Bits}
		if a.coded.exactly || s.Kind == messages.Value && seq == 1 { // A first value is no change, and a forward start rests on it.
			rows, grain = a.All, changes.Grain{}
		}
		l.unseen = a.coded.Append(l.unseen, seq, rows, &l.told, &l.actual, grain)
	}
	s.SetCode(l.unseen)
	if s.Coded() {
		s.Block.Resize(l.told.Rows, l.told.Cols)
	} else {
		s.Rows = s.Rows[:0]
	}
}

func (l *codedLink[T]) nextThreshold() float64 {
	l.signals++
	return math.Ldexp(l.threshold, -(l.signals / thresholdPatience))
}

// decode gives a signal that has been accepted the rows that its changes lead to.
func (a *activity[T]) decode(s *messages.Signal[T]) {
	if s.Fixed {
		return
	}
	heard, seen := &a.coded.links[s.Port].heard, a.links[s.Port].seen
	a.prepare(heard, int(s.Port))
	s.Rows, _ = a.coded.Apply(s.Code(), seen, heard, s.Rows[:0]) // A code from another process has been checked.
	if s.Kind == messages.Value && seen == 0 {
		s.Rows = append(s.Rows[:0], a.All...)
	}
	if len(s.Rows) > 0 {
		s.Block.Resize(heard.Rows, heard.Cols)
		tensor.Copy(s.Rows, &s.Block, heard)
	}
}

// sendRemainders sends all that the neighbours lack, and reports whether there was anything.
func (a *activity[T]) sendRemainders() (some bool) {
	if a.coded == nil {
		return false
	}
	a.coded.exactly = true
	ofValue := false
	for port := range a.coded.links {
		l := &a.coded.links[port]
		if !changes.Differ(&l.told, &l.actual) {
			continue
		}
		some = true
		l.threshold *= afterRemainder
		if port < len(a.parents) {
			a.feedbacks.version++
			a.sendFeedback(port, a.feedbacks.version)
		} else {
			ofValue = true
		}
	}
	if ofValue {
		a.publish(nil)
	}
	a.coded.exactly = false
	return some
}
