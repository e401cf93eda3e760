package node

import (
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// blowUp is how many times its largest first residual a phase may end with before it counts as diverged.
const blowUp = 1e6

// Requests that a network makes of its coordinator. Each gets one reply.
type (
	// PhaseRequest starts the phases that some lanes have been given. Its reply comes once any lane's has ended.
	PhaseRequest struct {
		messages.Tag
		Lanes []messages.Lane
	}
	// LearnRequest orders learning from a lane's last phase.
	LearnRequest struct {
		messages.Tag
		Lane messages.Lane
	}
	// AskRequest sends the parts from First on a message each, and gathers the States that come back.
	AskRequest struct {
		messages.Tag
		First     int
		Questions []messages.Message
	}
	// Interrupt ends the running phases early. It has no reply of its own.
	Interrupt struct {
		messages.Tag
		Stalled bool // the host has found that it cannot finish
	}
)

// CoordinatorPorts is all of the world that the coordinator can reach.
type CoordinatorPorts interface {
	Order(part int, m messages.Message)
	// Reply ends the current request.
	Reply()
}

// Coordinator is the state machine that starts a phase, detects that it is over, and then orders learning. During a
// phase it hears one Done from each node, and after it one Report.
type Coordinator[T tensor.Float] struct {
	Ports CoordinatorPorts
	Lanes []Track[T]
	Phase uint32 // the highest number that it has begun

	// The network reads these after a reply.
	Ended  messages.Lane
	States []*messages.State
	Asked  int // the part of States[0]

	ended   []messages.Lane // of which the network has yet to hear
	owed    bool            // the network waits for one
	running int             // phases
	awaited int             // States
}

// Track is the coordinator's record of one lane. The network fills in the first fields before it starts a phase, and
// reads the next once that has ended.
type Track[T tensor.Float] struct {
	Starts []messages.Start[T]
	Learns bool // as soon as the phase has ended, unless it diverged
	Learn  messages.Learn

	Reports []messages.Report
	Status  messages.Status

	settling bool
	awaited  int
	poll     messages.Poll
	learn    messages.Learn // as it was sent
}

// NewCoordinator returns the coordinator of so many actors.
func NewCoordinator[T tensor.Float](parts, lanes int) *Coordinator[T] {
	c := &Coordinator[T]{Lanes: make([]Track[T], lanes)}
	for i := range c.Lanes {
		c.Lanes[i] = Track[T]{Starts: make([]messages.Start[T], parts), Reports: make([]messages.Report, parts)}
		c.Lanes[i].poll.Lane = messages.Lane(i)
	}
	return c
}

// Idle reports whether no phase is running.
func (c *Coordinator[T]) Idle() bool { return c.running == 0 }

// Receive takes in one message.
func (c *Coordinator[T]) Receive(message messages.Message) {
	switch m := message.(type) {
	case *PhaseRequest:
		for _, lane := range m.Lanes {
			c.start(&c.Lanes[lane])
		}
		c.owed = true
		c.tellEnd()
	case *messages.Done:
		if t := &c.Lanes[m.Lane]; t.settling && m.Phase == t.Starts[0].Phase && last(&t.awaited) {
			c.end(t, messages.Equilibrium)
		}
	case *Interrupt:
		status := messages.Interrupted
		if m.Stalled {
			status = messages.Stalled
		}
		for i := range c.Lanes {
			if c.Lanes[i].settling {
				c.end(&c.Lanes[i], status)
			}
		}
	case *messages.Report:
		t := &c.Lanes[m.Lane]
		t.Reports[m.Part] = *m
		if last(&t.awaited) {
			c.announce(m.Lane)
		}
	case *LearnRequest:
		c.orderLearning(&c.Lanes[m.Lane])
		c.Ports.Reply()
	case *AskRequest:
		c.ask(m)
	case *messages.State:
		c.States[m.Part-c.Asked] = m
		if last(&c.awaited) {
			c.Ports.Reply()
		}
	}
}

// Settling reports whether a phase has started, and its nodes have not yet been polled.
func (c *Coordinator[T]) Settling() bool {
	for i := range c.Lanes {
		if c.Lanes[i].settling {
			return true
		}
	}
	return false
}

// last counts an answer, and reports whether it was the last one awaited.
func last(awaited *int) bool {
	*awaited--
	return *awaited == 0
}

func (c *Coordinator[T]) start(t *Track[T]) {
	t.settling, t.awaited = true, len(t.Starts)
	c.running++
	if phase := t.Starts[0].Phase; int32(phase-c.Phase) > 0 {
		c.Phase = phase
	}
	for part := range t.Starts {
		c.Ports.Order(part, &t.Starts[part])
	}
}

func (c *Coordinator[T]) end(t *Track[T], status messages.Status) {
	t.Status, t.settling, t.awaited = status, false, len(t.Starts)
	c.broadcast(&t.poll)
}

// announce decides how the phase ended: in equilibrium only if every node, in the silence, finds itself settled.
func (c *Coordinator[T]) announce(lane messages.Lane) {
	t := &c.Lanes[lane]
	var first, last float64
	for i := range t.Reports {
		r := &t.Reports[i]
		t.Status, first, last = max(t.Status, r.Status), max(first, r.FirstResidual), max(last, r.Residual)
	}
	if t.Status == messages.StepLimit && last > blowUp*max(first, 1) {
		t.Status = messages.Diverged
	}
	if t.Learns && t.Status.Ended() {
		c.orderLearning(t)
	}
	c.running--
	c.ended = append(c.ended, lane)
	c.tellEnd()
}

func (c *Coordinator[T]) tellEnd() {
	if c.owed && len(c.ended) > 0 {
		c.Ended, c.owed = c.ended[0], false
		c.ended = slices.Delete(c.ended, 0, 1)
		c.Ports.Reply()
	}
}

// orderLearning sends a copy, since nodes may still read it while the network prepares the lane's next phase.
func (c *Coordinator[T]) orderLearning(t *Track[T]) {
	t.learn = t.Learn
	c.broadcast(&t.learn)
}

func (c *Coordinator[T]) broadcast(m messages.Message) {
	for part := range c.Lanes[0].Starts {
		c.Ports.Order(part, m)
	}
}

func (c *Coordinator[T]) ask(r *AskRequest) {
	c.States, c.Asked, c.awaited = make([]*messages.State, len(r.Questions)), r.First, len(r.Questions)
	for i, question := range r.Questions {
		c.Ports.Order(r.First+i, question)
	}
}

// Sign writes into a node's message which part it comes from, which the node itself does not know.
func Sign(m messages.Message, part int) {
	switch m := m.(type) {
	case *messages.Report:
		m.Part = part
	case *messages.State:
		m.Part = part
	}
}
