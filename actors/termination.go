package actors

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

// activity is what a node does next.
type activity uint8

const (
	resting activity = iota // nothing, unless a neighbour gives it cause
	waiting                 // it acts on a signal that is sure to come
	eager                   // it acts again at once
)

// accept takes in a header's acknowledgements, and reports whether the signal holds anything new.
func (n *Node[T]) accept(h *messages.Header) bool {
	port := int(h.Port)
	l := &n.links[port]
	l.acked, l.freed = max(l.acked, h.Seen), max(l.freed, h.Released)
	switch {
	case h.Kind == messages.Ack:
		return false
	case h.Kind == messages.Probe || h.Seq <= l.seen:
		l.owesAck = true
		return false
	}
	if n.waker == asleep {
		n.waker = port
	}
	if n.waker != port {
		l.released = h.Seq
	}
	return true
}

// acknowledge lets the node fall asleep if it can, and sends the acknowledgements that no other signal has carried. A
// node that is sure to act again keeps them for a later signal, unless the peer has asked.
func (n *Node[T]) acknowledge(state activity) {
	if state == resting && n.waker != asleep && !n.Unreleased() {
		if n.waker == coordinator {
			n.done.Phase = n.number
			n.ports.Tell(&n.done)
		} else {
			n.links[n.waker].released = n.links[n.waker].seen
		}
		n.waker = asleep
	}
	if state != resting && !n.settings.Lossy {
		return
	}
	for port := range n.links {
		l := &n.links[port]
		if l.owesAck || state == resting && (l.toldSeen != l.seen || l.toldReleased != l.released) {
			n.send(port, n.signal(port, messages.Ack), l.sent)
		}
	}
}

// Unreleased reports whether the node has sent something that is not yet released. While it has, a host that loses
// signals must keep sending it Timeouts.
func (n *Node[T]) Unreleased() bool {
	for i := range n.links {
		if n.links[i].freed != n.links[i].sent {
			return n.running
		}
	}
	return false
}

// resend repeats, on each link that has been quiet for a whole period, what is not yet seen, or else asks for the
// release, which may have been lost.
func (n *Node[T]) resend() {
	for port := range n.links {
		switch l := &n.links[port]; {
		case !n.running || l.freed == l.sent:
		case !l.quiet:
			l.quiet = true
		case l.acked == l.sent:
			n.send(port, n.signal(port, messages.Probe), l.sent)
		case port < len(n.parents):
			n.sendFeedback(port, l.sent)
		default:
			n.sendValue(port)
		}
	}
}
