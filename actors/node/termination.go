package node

import "github.com/settle-sim/settle/messages"

// Silence is detected by the algorithm of Dijkstra and Scholten. Every Value and Feedback must be released by its
// receiver. A node that is awake releases at once; one that is asleep is woken by the signal, and holds on to it until
// it rests and all that it has sent is released. So every node that is awake hangs, through a chain of unreleased
// signals, from one that Start woke and that has not yet said Done. After the last Done, no node is awake and no signal
// that could wake one is in flight. Releases are cumulative and ride on other signals, so they cost a message only where
// a link falls silent.

// The wakers that are not ports.
const (
	asleep      = -1
	coordinator = -2
)

// readiness says what a node does next.
type readiness uint8

const (
	resting readiness = iota // nothing, unless a neighbour gives it cause
	waiting                  // it acts on a signal that is sure to come
	eager                    // it acts again at once
)

// accept takes in a header's acknowledgements, and reports whether the signal holds anything new.
func (a *activity[T]) accept(h *messages.Header) bool {
	port := int(h.Port)
	l := &a.links[port]
	l.acked, l.freed = max(l.acked, h.Seen), max(l.freed, h.Released)
	switch {
	case h.Kind == messages.Ack:
		return false
	case h.Kind == messages.Probe || h.Seq <= l.seen:
		l.owesAck = true
		return false
	}
	if a.waker == asleep {
		a.waker = port
	}
	if a.waker != port {
		l.released = h.Seq
	}
	return true
}

// acknowledge lets the node fall asleep if it can, and sends the acknowledgements that no other signal has carried. A
// node that is sure to act again keeps them for a later signal, unless the peer has asked.
func (a *activity[T]) acknowledge(next readiness) {
	if next == resting && a.waker != asleep && !a.unreleased() && !a.sendRemainders() {
		if a.waker == coordinator {
			a.done.Lane, a.done.Phase = a.lane, a.Number
			a.ports.Tell(&a.done)
		} else {
			a.links[a.waker].released = a.links[a.waker].seen
		}
		a.waker = asleep
	}
	if next != resting && !a.Settings.Lossy {
		return
	}
	for port := range a.links {
		l := &a.links[port]
		if l.owesAck || next == resting && (l.toldSeen != l.seen || l.toldReleased != l.released) {
			a.send(port, a.signal(port, messages.Ack), l.sent)
		}
	}
}

func (a *activity[T]) unreleased() bool {
	for i := range a.links {
		if a.links[i].freed != a.links[i].sent {
			return a.running
		}
	}
	return false
}

// resend repeats, on each link that has been quiet for a whole period, what is not yet seen, or else asks for the
// release, which may have been lost.
func (a *activity[T]) resend() {
	for port := range a.links {
		switch l := &a.links[port]; {
		case !a.running || l.freed == l.sent:
		case !l.quiet:
			l.quiet = true
		case l.acked == l.sent:
			a.send(port, a.signal(port, messages.Probe), l.sent)
		case port < len(a.parents):
			a.sendFeedback(port, l.sent)
		default:
			a.sendValue(port)
		}
	}
}
