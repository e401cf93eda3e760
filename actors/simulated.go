package actors

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"

	"github.com/settle-sim/settle/actors/dispatch"
	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// errStalled can only come from a fault in the protocol. An empty agenda never passes for the end of a phase.
var errStalled = errors.New("the simulated network fell silent before the phase had ended")

// simulated is the host that runs all state machines on one thread, in virtual time. It only moves messages: it tells
// nobody what it has lost, and a request ends when the coordinator replies.
type simulated[T tensor.Float] struct {
	coordinator *node.Coordinator[T]
	nodes       []simulatedNode[T]
	faults      *Faults // of the coordinator's links, which neither lose nor reorder
	loses       bool
	key         random.Key

	agenda  agenda
	source  rand.PCG
	now     float64 // since the request
	took    float64 // from the last request to its reply
	earlier float64 // the ticks of all phases before this one
	replied bool
	acting  string // the node to blame for a panic
	failure error
	tracer  *event.Tracer
}

// simulatedNode is a node with its mailbox and its timer.
type simulatedNode[T tensor.Float] struct {
	*node.Node[T]
	host   *simulated[T]
	id     int
	name   string
	wires  []netbuild.End
	faults []*Faults // by port

	stepTicks, answerTicks float64
	roundTrip              float64 // the longest that a link of its own can take
	inbox                  []messages.Message
	outbox                 []posted

	simulatedTimes
}

// simulatedTimes is what each request starts afresh.
type simulatedTimes struct {
	busyUntil     float64
	ordered, told float64 // when the last messages from and to the coordinator arrive
	booked, timed bool    // the agenda holds its next turn; a Timeout
	timeouts      int     // since it last sent a value or feedback
}

// posted is a message for a port, or for the coordinator.
type posted struct {
	port    int
	message messages.Message
}

func startSimulated[T tensor.Float](plan node.Blueprint[T], c *node.Coordinator[T], sim *Simulation) *simulated[T] {
	layout, s := plan.Layout, plan.Settings
	h := &simulated[T]{coordinator: c, faults: &sim.Faults, key: random.New(s.Seed).Named("simulation")}
	h.nodes, c.Ports = make([]simulatedNode[T], len(layout.Parts)), h
	faultsBetween := sim.byEdge()
	for i := range h.nodes {
		n, part := &h.nodes[i], &layout.Parts[i]
		n.host, n.id, n.name, n.wires = h, i, part.Node.Name, layout.Wires[i]
		n.stepTicks, n.answerTicks = sim.ticks(part.Node.Name), sim.Slow[part.Node.Name]
		for _, end := range n.wires {
			peer := layout.Parts[end.Part].Node.Name
			f := faultsBetween(part.Node.Name, peer)
			n.faults, n.roundTrip = append(n.faults, f), max(n.roundTrip, 2*(f.Delay+f.Jitter+sim.ticks(peer)))
			h.loses, s.Lossy = h.loses || f.Drop > 0, s.Lossy || f.Drop > 0 || f.Jitter > 0
		}
	}
	for i := range h.nodes {
		h.nodes[i].Node = plan.New(i, &h.nodes[i], tensor.Serial{})
	}
	return h
}

func (h *simulated[T]) Close()                {}
func (h *simulated[T]) Trace(t *event.Tracer) { h.tracer, h.earlier = t, 0 }

// Do starts each request from an empty agenda and a stream of its own, so that snapshots do not change a run.
func (h *simulated[T]) Do(ctx context.Context, request messages.Message) (err error) {
	if h.failure != nil {
		return h.failure
	}
	defer func() {
		if reason := recover(); reason != nil {
			err = &dispatch.PanicError{Actor: fmt.Sprintf("node %q", h.acting), Reason: fmt.Sprint(reason), Stack: string(debug.Stack())}
		}
		h.failure = err
	}()
	h.now, h.replied = 0, false
	h.source.Seed(uint64(h.key), uint64(h.key.At(uint64(h.coordinator.Phase))))
	for i := range h.nodes {
		h.nodes[i].simulatedTimes = simulatedTimes{}
	}
	const betweenChecks = 256
	h.coordinator.Receive(request)
	for count := 1; h.agenda.Len() > 0; count++ {
		if count%betweenChecks == 0 && ctx.Err() != nil {
			h.coordinator.Receive(&node.Interrupt{})
		}
		h.happen(h.agenda.next())
	}
	if !h.replied {
		return errStalled
	}
	if _, asks := request.(*node.AskRequest); !asks {
		h.earlier += h.took
	}
	return nil
}

func (h *simulated[T]) happen(e entry) {
	h.now = e.at
	if e.to == messages.Coordinator {
		h.coordinator.Receive(e.message)
		return
	}
	n := &h.nodes[e.to]
	if e.message == nil {
		n.turn()
		return
	}
	if _, timeout := e.message.(*messages.Timeout); timeout {
		n.timed = false
		n.timeouts++
	}
	n.inbox = append(n.inbox, e.message)
	n.book(called)
}

// Order and Reply are the coordinator's ports.
func (h *simulated[T]) Order(part int, m messages.Message) {
	h.carryInOrder(messages.Coordinator, part, m, h.now, &h.nodes[part].ordered)
}

func (h *simulated[T]) Reply() { h.replied, h.took = true, h.now }

func (h *simulated[T]) carryInOrder(from, to int, m messages.Message, sent float64, last *float64) {
	*last = max(*last, sent+h.latency(h.faults))
	h.carry(from, to, m, sent, *last, false)
}

func (h *simulated[T]) carry(from, to int, m messages.Message, sent, arrives float64, lost bool) {
	if h.tracer != nil {
		event.Message[T](h.tracer, from, to, m, h.earlier+sent, h.earlier+arrives, lost)
	}
	if !lost {
		h.agenda.add(entry{at: arrives, to: to, message: m})
	}
}

func (h *simulated[T]) latency(f *Faults) float64 { return f.Delay + f.Jitter*h.uniform() }

func (h *simulated[T]) uniform() float64 { return random.Key(h.source.Uint64()).Uniform() }

// Send and Tell are a node's ports. What it says leaves when its turn ends.
func (n *simulatedNode[T]) Send(port int, s *messages.Signal[T]) {
	n.outbox = append(n.outbox, posted{port, s})
}

func (n *simulatedNode[T]) Tell(m messages.Message) {
	n.outbox = append(n.outbox, posted{messages.Coordinator, m})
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
	h.acting = n.name
	for _, m := range n.inbox {
		n.Receive(m)
	}
	steps, answers := n.Progress()
	again := n.Act()
	n.inbox, n.booked, n.busyUntil = n.inbox[:0], false, h.now
	if stepsNow, answersNow := n.Progress(); stepsNow != steps {
		n.busyUntil += n.stepTicks
	} else if answersNow != answers {
		n.busyUntil += n.answerTicks
	}
	for _, p := range n.outbox {
		n.post(p)
	}
	n.outbox = n.outbox[:0]
	if again {
		n.book(selfCalled)
	}
	if h.loses && !n.timed && n.Unreleased() {
		// Waiting longer each time keeps a node from pestering its neighbours while a distant one works.
		n.timed = true
		h.agenda.add(entry{at: n.busyUntil + n.roundTrip*float64(1+n.timeouts), to: n.id, message: &messages.Timeout{}})
	}
}

func (n *simulatedNode[T]) post(p posted) {
	switch h := n.host; m := p.message.(type) {
	case *messages.Signal[T]:
		n.transmit(p.port, m)
	case *messages.Reading:
		h.tracer.Reading(n.id, m, h.earlier+h.now, h.earlier+n.busyUntil)
	default:
		node.Sign(m, n.id)
		h.carryInOrder(n.id, messages.Coordinator, m, n.busyUntil, &n.told)
	}
}

func (n *simulatedNode[T]) transmit(port int, s *messages.Signal[T]) {
	h, f, end := n.host, n.faults[port], n.wires[port]
	s.Port = end.Port
	if s.Kind == messages.Value || s.Kind == messages.Feedback {
		n.timeouts = 0
	}
	lost := h.uniform() < f.Drop
	if !lost && h.uniform() < f.Duplicate {
		h.carry(n.id, int(end.Part), s.Clone(), n.busyUntil, n.busyUntil+h.latency(f), false)
	}
	h.carry(n.id, int(end.Part), s, n.busyUntil, n.busyUntil+h.latency(f), lost)
	if lost {
		s.Return() // Only the buffer comes back, as it would once written to a wire.
	}
}
