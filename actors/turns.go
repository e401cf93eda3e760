package actors

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// simulatedNode is a node of the simulated host, with its mailbox and its timer.
type simulatedNode[T tensor.Float] struct {
	*node.Node[T]
	host  *simulated[T]
	id    int
	name  string
	wires []netbuild.End

	roundTrip float64
	inbox     []messages.Message

	simulatedTimes
	offer
}

// simulatedTimes is what each request starts afresh.
type simulatedTimes struct {
	busyUntil     float64
	ordered, told float64 // when the last messages from and to the coordinator arrive
	linksClear    float64 // when all that is under way on its links has arrived; kept only where messages queue
	booked, timed bool    // the agenda holds its next turn; a Timeout
	timeouts      int     // since it last sent a value or feedback
	waiting
}

// posted is a message for a port, a replica or the coordinator.
type posted struct {
	port    int32
	early   bool // it was sent before the turn's step, and so does not wait for that
	message messages.Message
}

// Send and Tell are a node's ports. What it says leaves when its turn ends. But in rounds, a node answers its parents
// and then steps, often in one turn. If that answer waited for the step, neighbours would step in alternation.
func (n *simulatedNode[T]) Send(port int, s *messages.Signal[T]) {
	h, p := n.host, posted{port: int32(port), message: s}
	if h.inRounds {
		steps, _ := n.Progress()
		p.early = steps == h.stepsBefore
	}
	h.outbox = append(h.outbox, p)
}

func (n *simulatedNode[T]) Pass(replica int, s *messages.Sum[T]) {
	n.host.outbox = append(n.host.outbox, posted{port: int32(replica), message: s})
}

func (n *simulatedNode[T]) Tell(m messages.Message) {
	n.host.outbox = append(n.host.outbox, posted{port: messages.Coordinator, message: m})
}

func (n *simulatedNode[T]) deliver(m messages.Message) {
	if _, timeout := m.(*messages.Timeout); timeout {
		n.timed = false
		n.timeouts++
	}
	if n.host.outages != nil {
		n.host.outages.noteDelivery(n, m)
	}
	n.inbox = append(n.inbox, m)
	n.book(called)
}

func (n *simulatedNode[T]) book(r rank) {
	if !n.booked {
		n.booked = true
		n.host.agenda.add(entry{at: max(n.host.now, n.busyUntil), rank: r, to: n.id})
	}
}

// turn lets the node take in all that has arrived, and act once.
func (n *simulatedNode[T]) turn() {
	h := n.host
	if h.outages != nil && h.outages.halts(n) {
		return
	}
	h.acting = n.id
	for _, m := range n.inbox {
		n.Receive(m)
	}
	n.inbox, n.booked, n.busyUntil = n.inbox[:0], false, h.now
	steps, answers := n.Progress()
	h.stepsBefore = steps
	for i := range h.outbox { // What it said on receiving comes before any step.
		h.outbox[i].early = h.inRounds
	}
	again := n.act()
	stepsNow, answersNow := n.Progress()
	if stepsNow != steps {
		n.busyUntil += h.conditions.StepTicks(n.id)
		h.lastStep = max(h.lastStep, n.busyUntil)
	} else if answersNow != answers {
		n.busyUntil += h.conditions.AnswerTicks(n.id)
	}
	for _, p := range h.outbox {
		n.post(p, stepsNow != steps)
	}
	h.outbox = h.outbox[:0]
	if again {
		n.book(selfCalled)
	}
	if h.loses {
		n.setTimer()
	}
}

func (n *simulatedNode[T]) act() (again bool) {
	if n.host.chooser != nil {
		return n.host.chooser.act(n)
	}
	return n.Act()
}

// setTimer books a Timeout, if the node needs one. Waiting longer each time keeps it from pestering its neighbours while
// a distant one works. Waiting for its links to clear keeps repeats from piling up in their queues.
func (n *simulatedNode[T]) setTimer() {
	h := n.host
	if n.timed || !n.Unreleased() || h.outages != nil && h.outages.parks(n) {
		return
	}
	n.timed = true
	periods := 1 + max(n.timeouts, n.inVain/vainTimeoutsPerPeriod)
	at := max(h.now, n.busyUntil, n.linksClear) + n.roundTrip*float64(periods)
	h.agenda.add(entry{at: at, to: n.id, message: &messages.Timeout{}})
}

func (n *simulatedNode[T]) post(p posted, stepped bool) {
	switch h := n.host; m := p.message.(type) {
	case *messages.Signal[T]:
		if p.early && stepped {
			n.transmit(int(p.port), m, h.now)
		} else {
			n.transmit(int(p.port), m, n.busyUntil)
		}
	case *messages.Sum[T]: // Like the coordinator's messages, sums are delayed but never lost.
		h.carry(n.id, h.layout.CopyOf(n.id, int(p.port)), m, n.busyUntil, n.busyUntil+h.conditions.CoordinatorDelay(), false)
	case *messages.Reading:
		h.tracer.Reading(n.id, m, h.earlier+h.now, h.earlier+n.busyUntil)
	default:
		node.Sign(m, n.id)
		if h.outages != nil {
			h.outages.amend(n.id, m)
		}
		h.carryInOrder(n.id, messages.Coordinator, m, n.busyUntil, &n.told)
	}
}

func (n *simulatedNode[T]) transmit(port int, s *messages.Signal[T], sent float64) {
	h, to := n.host, int(n.wires[port].Part)
	s.Port = n.wires[port].Port
	if s.Kind == messages.Value || s.Kind == messages.Feedback {
		n.timeouts = 0
	}
	if h.conditions.Timeline != nil && h.conditions.Muted(n.id, port) {
		s.Mute()
	}
	fate := h.conditions.Decide(n.id, port, sent, s.Bytes())
	if h.queues {
		peer := &h.nodes[to]
		n.linksClear, peer.linksClear = max(n.linksClear, sent+fate.Delay), max(peer.linksClear, sent+fate.Delay)
	}
	if fate.Duplicated {
		h.carry(n.id, to, s.Clone(), sent, sent+fate.CopyDelay, false)
	}
	h.carry(n.id, to, s, sent, sent+fate.Delay, fate.Lost)
	if fate.Lost {
		s.Return() // Only the buffer comes back, as it would once written to a wire.
	}
}
