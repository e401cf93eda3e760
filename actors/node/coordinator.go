package node

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// blowUp is how many times its largest first residual a phase may end with before it counts as diverged.
const blowUp = 1e6

// Requests that a network makes of its coordinator. Each gets one reply.
type (
	// PhaseRequest runs a phase with the coordinator's Starts, and then learns if it should.
	PhaseRequest struct {
		messages.Tag
		Learn    bool
		Schedule float64
	}
	// LearnRequest orders learning from the last phase.
	LearnRequest struct {
		messages.Tag
		Schedule float64
	}
	// AskRequest sends the parts from First on a message each, and gathers the States that come back.
	AskRequest struct {
		messages.Tag
		First     int
		Questions []messages.Message
	}
	// Interrupt ends the running phase early. It has no reply of its own.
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

	// The network fills Starts before a request, and reads the rest after the reply.
	Starts  []messages.Start[T]
	Reports []messages.Report
	Status  messages.Status
	Phase   uint32 // how many it has begun
	States  []*messages.State
	Asked   int // the part of States[0]

	request  PhaseRequest
	settling bool
	awaited  int
	poll     messages.Poll
	learn    messages.Learn
}

// NewCoordinator returns the coordinator of so many actors.
func NewCoordinator[T tensor.Float](parts int) *Coordinator[T] {
	return &Coordinator[T]{Starts: make([]messages.Start[T], parts), Reports: make([]messages.Report, parts)}
}

// Receive takes in one message.
func (c *Coordinator[T]) Receive(message messages.Message) {
	switch m := message.(type) {
	case *PhaseRequest:
		c.start(m)
	case *messages.Done:
		if c.settling && m.Phase == c.Phase && c.last() {
			c.end(messages.Equilibrium)
		}
	case *Interrupt:
		if c.settling && m.Stalled {
			c.end(messages.Stalled)
		} else if c.settling {
			c.end(messages.Interrupted)
		}
	case *messages.Report:
		c.Reports[m.Part] = *m
		if c.last() {
			c.announce()
		}
	case *LearnRequest:
		c.orderLearning(m.Schedule)
		c.Ports.Reply()
	case *AskRequest:
		c.ask(m)
	case *messages.State:
		c.States[m.Part-c.Asked] = m
		if c.last() {
			c.Ports.Reply()
		}
	}
}

// Settling reports whether a phase has started, and its nodes have not yet been polled.
func (c *Coordinator[T]) Settling() bool { return c.settling }

// last counts an answer, and reports whether it was the last one awaited.
func (c *Coordinator[T]) last() bool {
	c.awaited--
	return c.awaited == 0
}

func (c *Coordinator[T]) start(request *PhaseRequest) {
	c.request, c.Phase, c.settling, c.awaited = *request, c.Phase+1, true, len(c.Starts)
	for part := range c.Starts {
		c.Starts[part].Phase = c.Phase
		c.Ports.Order(part, &c.Starts[part])
	}
}

func (c *Coordinator[T]) end(status messages.Status) {
	c.Status, c.settling, c.awaited = status, false, len(c.Starts)
	c.broadcast(&c.poll)
}

// announce decides how the phase ended: in equilibrium only if every node, in the silence, finds itself settled.
func (c *Coordinator[T]) announce() {
	var first, last float64
	for i := range c.Reports {
		r := &c.Reports[i]
		c.Status, first, last = max(c.Status, r.Status), max(first, r.FirstResidual), max(last, r.Residual)
	}
	if c.Status == messages.StepLimit && last > blowUp*max(first, 1) {
		c.Status = messages.Diverged
	}
	if c.request.Learn && c.Status.Ended() {
		c.orderLearning(c.request.Schedule)
	}
	c.Ports.Reply()
}

func (c *Coordinator[T]) orderLearning(schedule float64) {
	c.learn = messages.Learn{Schedule: schedule, Rows: c.Starts[0].Rows}
	c.broadcast(&c.learn)
}

func (c *Coordinator[T]) broadcast(m messages.Message) {
	for part := range c.Starts {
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
