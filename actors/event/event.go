// Package event turns what a host sees of a phase into events for an observer.
package event

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// Kind says what an [Event] is about.
type Kind string

// The kinds of event.
const (
	Stepped  Kind = "step"    // an actor took a step, from a state with this residual and energy
	Compared Kind = "compare" // one that takes no steps, such as an output, has a new energy
	Ended    Kind = "end"     // an actor's state at the end of the phase
	Sent     Kind = "message"
)

// Event is a step, a reading or a message.
type Event struct {
	Kind Kind
	// Start and End count from when observation began: in ticks if the run is simulated, and otherwise in microseconds.
	// A message leaves at Start and arrives at End.
	Start, End float64
	Actor      Actor // who acted, or sent

	Step             int // how many the actor has taken in this phase
	Residual, Energy float64
	Value            *tensor.Matrix[float64] // the actor's units after a step or a comparison, if values are observed

	To      Actor
	Message string // value, feedback, ack, probe or sum between nodes; start, done, poll, report or learn
	Seq     int    // numbers an actor's values, and its feedback, from 1 in each phase
	Rows    int    // how many samples the message carries
	Lost    bool
}

// Actor names an actor.
type Actor struct {
	ID   int    // 0 is the coordinator, and the nodes' actors follow in the graph's order
	Name string // such as "h1", or "h1[3]" and "h1[0:4]" for parts of a split node, and "h1 #2" in a second replica
	Node string // empty for the coordinator
	From int    // the first of the node's units that it holds
}

// Tracer turns what a host sees into events, one at a time.
type Tracer struct {
	Actors []Actor // by ID
	began  time.Time
	// Across workers, Epoch numbers the observation, and ahead is the time that had passed elsewhere when this began.
	Epoch uint32
	ahead atomic.Int64

	mu      sync.Mutex
	observe func(Event) // nil once observation has ended
}

// NewTracer returns a tracer whose clock starts now.
func NewTracer(layout *netbuild.Layout, observe func(Event)) *Tracer {
	return &Tracer{Actors: append([]Actor{{Name: "coordinator"}}, Actors(layout)...), began: time.Now(), observe: observe}
}

// Actors names the actors of a layout's parts.
func Actors(layout *netbuild.Layout) []Actor {
	actors := make([]Actor, len(layout.Parts))
	for i := range layout.Parts {
		p := &layout.Parts[i]
		a := Actor{ID: i + 1, Name: p.Node.Name, Node: p.Node.Name, From: p.From}
		if p.Units == 1 && p.Node.Size > 1 {
			a.Name += fmt.Sprintf("[%d]", p.From)
		} else if p.Units < p.Node.Size {
			a.Name += fmt.Sprintf("[%d:%d]", p.From, p.From+p.Units)
		}
		if p.Replica > 0 {
			a.Name += fmt.Sprintf(" #%d", p.Replica+1)
		}
		actors[i] = a
	}
	return actors
}

// Now returns the microseconds since observation began.
func (t *Tracer) Now() float64 {
	return float64(time.Since(t.began)+time.Duration(t.ahead.Load())) / float64(time.Microsecond)
}

// CatchUp sets the clock forward to the time at which another process sent a message, so that none arrives before it left.
func (t *Tracer) CatchUp(sent float64) {
	if behind := sent - t.Now(); behind > 0 {
		t.ahead.Add(int64(behind*float64(time.Microsecond)) + 1)
	}
}

// Emit passes an event to the observer.
func (t *Tracer) Emit(e Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.observe != nil {
		t.observe(e)
	}
}

// Stop ends the observation.
func (t *Tracer) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.observe = nil
}

// Reading emits what a node has read of itself.
func (t *Tracer) Reading(part int, r *messages.Reading, start, end float64) {
	kind := [...]Kind{messages.BeforeStep: Stepped, messages.AfterCompare: Compared, messages.AtEnd: Ended}[r.When]
	t.Emit(Event{Kind: kind, Start: start, End: end, Actor: t.Actors[part+1], Step: r.Step, Residual: r.Residual, Energy: r.Energy, Value: r.Value})
}

// Message emits a message between two parts. It leaves out snapshots, which are no part of a phase.
func Message[T tensor.Float](t *Tracer, from, to int, message messages.Message, sent, arrived float64, lost bool) {
	e := Event{Kind: Sent, Start: sent, End: arrived, Actor: t.Actors[from+1], To: t.Actors[to+1], Lost: lost}
	switch m := message.(type) {
	case *messages.Signal[T]:
		if e.Message, e.Seq, e.Rows = m.Kind.String(), int(m.Seq), len(m.Rows); m.Fixed {
			e.Rows = m.Block.Rows
		}
	case *messages.Start[T]:
		e.Message, e.Rows = "start", m.Data.Rows
	case *messages.Done:
		e.Message = "done"
	case *messages.Poll:
		e.Message = "poll"
	case *messages.Report:
		e.Message = "report"
	case *messages.Sum[T]:
		e.Message = "sum"
	case *messages.Learn:
		e.Message = "learn"
	default:
		return
	}
	t.Emit(e)
}
