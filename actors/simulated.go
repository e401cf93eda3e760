package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/settle-sim/settle/actors/conditions"
	"github.com/settle-sim/settle/actors/dispatch"
	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// Simulation describes a simulated network. A node's step takes one tick, and an answer none.
type Simulation struct {
	conditions.Description
	Order Order
}

// check refuses the conditions that follow one phase at a time, or one copy of a node.
func (sim *Simulation) check(s *node.Settings) error {
	switch {
	case s.InFlight > 1 && (len(sim.Events) > 0 || sim.Hook != "" || sim.Order != Natural):
		return setting.Refuse("learning.in_flight", "simulation.events, hook and order follow one batch at a time; remove them, or this key")
	case s.Replicas > 1 && len(sim.Events) > 0:
		return setting.Refuse("replicas", "simulation.events happen to one copy of the graph; remove them, or this key")
	}
	return sim.Order.check(s)
}

// errStalled can only come from a fault in the protocol. An empty agenda never passes for the end of a phase.
var errStalled = errors.New("the simulated network fell silent before the phase had ended")

// simulated is the host that runs all state machines on one thread, in virtual time. It only moves messages: it tells
// nobody what it has lost, and a request ends when the coordinator replies.
type simulated[T tensor.Float] struct {
	coordinator *node.Coordinator[T]
	nodes       []simulatedNode[T]
	layout      *netbuild.Layout
	conditions  *conditions.Network
	loses       bool // so nodes need timers
	queues      bool // as in [conditions.Network.Queues]
	inRounds    bool
	outages     *outages[T] // nil where every phase can finish
	chooser     *chooser[T] // nil in the natural order

	agenda   agenda
	now      float64 // since the graph was last empty
	began    float64 // when the last request came
	took     float64 // from the last request to its reply
	lastStep float64 // when that request's last step ended, or 0
	earlier  float64 // the ticks of all phases before this one
	replied  bool
	failure  error
	tracer   *event.Tracer

	// Of the node whose turn it is:
	acting      int // for a panic to blame
	stepsBefore int
	outbox      []posted
}

func startSimulated[T tensor.Float](plan node.Blueprint[T], c *node.Coordinator[T], sim *Simulation) (*simulated[T], error) {
	layout, s := plan.Layout, plan.Settings
	laid, err := conditions.New(&sim.Description, layout, s.Seed)
	if err := cmp.Or(err, sim.check(s)); err != nil {
		return nil, err
	}
	h := &simulated[T]{coordinator: c, layout: layout, conditions: laid, loses: laid.Loses(), queues: laid.Queues(), inRounds: s.Sync}
	h.nodes, h.outages, c.Ports = make([]simulatedNode[T], len(layout.Parts)), newOutages(h), h
	s.Lossy, s.OneAtATime = s.Lossy || laid.Lossy(), sim.Order != Natural
	if s.OneAtATime {
		h.chooser = &chooser[T]{host: h, order: sim.Order}
	}
	for i := range h.nodes {
		n := &h.nodes[i]
		n.host, n.id, n.name, n.wires, n.roundTrip = h, i, layout.Parts[i].Node.Name, layout.Wires[i], laid.RoundTrip(i)
		n.Node = plan.New(i, n, tensor.Serial{})
	}
	return h, nil
}

func (h *simulated[T]) Close()                {}
func (h *simulated[T]) Trace(t *event.Tracer) { h.tracer, h.earlier = t, 0 }

// Do starts a request that finds the graph empty from an empty agenda and a stream of its own, so that snapshots do not
// change a run. While other batches are in flight, the clock stands still between a reply and the next request.
func (h *simulated[T]) Do(ctx context.Context, request messages.Message) (err error) {
	if h.failure != nil {
		return h.failure
	}
	defer func() {
		if reason := recover(); reason != nil {
			err = &dispatch.PanicError{Actor: fmt.Sprintf("node %q", h.nodes[h.acting].name), Reason: fmt.Sprint(reason), Stack: string(debug.Stack())}
		}
		h.failure = err
	}()
	if h.coordinator.Idle() {
		h.begin()
	}
	h.began, h.lastStep, h.replied = h.now, 0, false
	h.coordinator.Receive(request)
	h.run(ctx)
	if !h.replied {
		return errStalled
	}
	if h.layout.Replicas() > 1 { // The next batch must wait for the sums, which went on after the reply.
		h.took = h.now - h.began
	}
	if _, asks := request.(*node.AskRequest); !asks && h.coordinator.Idle() {
		h.earlier += h.began + h.took
	}
	return nil
}

func (h *simulated[T]) begin() {
	h.now = 0
	h.conditions.BeginPhase(h.coordinator.Phase)
	for i := range h.nodes {
		h.nodes[i].simulatedTimes = simulatedTimes{}
	}
	if h.outages != nil {
		h.outages.beginPhase()
	}
	if h.chooser != nil {
		h.chooser.freeAt = 0
	}
}

// run works through the agenda until it is empty, or until the reply if other phases are running.
func (h *simulated[T]) run(ctx context.Context) {
	const betweenChecks = 256
	for count := 1; ; count++ {
		if count%betweenChecks == 0 && ctx.Err() != nil {
			h.coordinator.Receive(&node.Interrupt{})
		}
		switch {
		case h.outages != nil && h.outages.intervene():
		case h.agenda.empty(), h.replied && !h.coordinator.Idle():
			return
		default:
			h.happen(h.agenda.next())
		}
	}
}

func (h *simulated[T]) happen(e entry) {
	h.now = e.at
	switch {
	case e.rank == choosing:
		h.chooser.choose()
	case e.to == messages.Coordinator:
		h.coordinator.Receive(e.message)
	case e.message == nil:
		h.nodes[e.to].turn()
	default:
		h.nodes[e.to].deliver(e.message)
	}
}

// beginBatch comes before a batch's first phase. Events happen only in one that is timed.
func (h *simulated[T]) beginBatch(timed bool) {
	if h.outages != nil {
		h.outages.beginBatch(timed)
	}
}

// endPhase adds the last phase's times to its batch's outcome.
func (h *simulated[T]) endPhase(o *Outcome) {
	if h.lastStep > 0 {
		o.SettledAt = o.Ticks + h.lastStep - h.began
	}
	o.Ticks += h.took
	if h.outages != nil {
		h.outages.endPhase(o)
	}
}

func (h *simulated[T]) endBatch(o *Outcome) {
	if h.conditions.Timeline != nil {
		h.conditions.EndBatch(o.Ticks)
	}
}

// Order and Reply are the coordinator's ports.
func (h *simulated[T]) Order(part int, m messages.Message) {
	if h.outages == nil || !h.outages.withholds(part, m) {
		h.carryInOrder(messages.Coordinator, part, m, h.now, &h.nodes[part].ordered)
	}
}

func (h *simulated[T]) Reply() { h.replied, h.took = true, h.now-h.began }

func (h *simulated[T]) carryInOrder(from, to int, m messages.Message, sent float64, last *float64) {
	*last = max(*last, sent+h.conditions.CoordinatorDelay())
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
