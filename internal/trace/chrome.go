// Package trace turns a network's events into files: Chrome traces, and NumPy archives of the values step by step.
package trace

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"

	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/tensor"
)

// Chrome streams a network's events in Chrome's Trace Event Format, which Perfetto opens. Each actor is a process, since
// counters belong to processes. Its steps and its messages have a thread each, since slices on one thread must nest.
type Chrome struct {
	stop    func()
	out     *bufio.Writer
	encoder *json.Encoder
	err     error

	scale    float64 // microseconds per unit of an event's time
	named    map[int]bool
	messages uint64
	closed   bool
}

// tickMicroseconds shows a tick as a millisecond.
const tickMicroseconds = 1000

// nanosecond is the finest time that Perfetto tells apart.
const nanosecond = 1e-3

// traceEvent is one record of the format.
type traceEvent struct {
	Phase    string    `json:"ph"`
	Name     string    `json:"name"`
	Category string    `json:"cat,omitempty"`
	Process  int       `json:"pid"`
	Thread   int       `json:"tid"`
	Time     float64   `json:"ts"`
	Duration *float64  `json:"dur,omitempty"`
	Flow     string    `json:"bind_id,omitempty"`
	FlowOut  bool      `json:"flow_out,omitempty"`
	FlowIn   bool      `json:"flow_in,omitempty"`
	Args     traceArgs `json:"args"`
}

type traceArgs struct {
	Name     string       `json:"name,omitempty"`
	Value    *float64     `json:"value,omitempty"`
	Step     int          `json:"step,omitempty"`
	Residual *traceNumber `json:"residual,omitempty"`
	Energy   *traceNumber `json:"energy,omitempty"`
	From     string       `json:"from,omitempty"`
	To       string       `json:"to,omitempty"`
	Seq      int          `json:"seq,omitempty"`
	Rows     int          `json:"rows,omitempty"`
}

// traceNumber is written as text where JSON has no such number.
type traceNumber float64

func (x traceNumber) MarshalJSON() ([]byte, error) {
	if !tensor.Finite(float64(x)) {
		return json.Marshal(fmt.Sprint(float64(x)))
	}
	return json.Marshal(float64(x))
}

// NewChrome starts a trace of a live or a simulated network. Its Close calls stop, after which no event may come.
func NewChrome(w io.Writer, simulated bool, stop func()) *Chrome {
	t := &Chrome{stop: stop, out: bufio.NewWriter(w), scale: 1, named: map[int]bool{}}
	t.encoder = json.NewEncoder(t.out)
	if simulated {
		t.scale = tickMicroseconds
	}
	_, t.err = t.out.WriteString(`{"traceEvents":[` + "\n")
	t.introduce(event.Actor{Name: "coordinator"})
	return t
}

// Close ends observation, completes the trace and returns the first error in writing it. It leaves the writer open.
func (t *Chrome) Close() error {
	if !t.closed {
		t.closed = true
		t.stop()
		_, err := t.out.WriteString("]}\n")
		t.err = cmp.Or(t.err, err, t.out.Flush())
	}
	return t.err
}

func (t *Chrome) write(e traceEvent) {
	if t.err == nil && len(t.named) > 0 {
		t.err = t.out.WriteByte(',')
	}
	e.Time = wholeNanoseconds(e.Time)
	if t.err == nil {
		t.err = t.encoder.Encode(e)
	}
}

func wholeNanoseconds(microseconds float64) float64 { return math.Round(microseconds*1000) / 1000 }

// threads returns an actor's two thread numbers. The first is also that of its process; 0 would be the system's.
func threads(a event.Actor) (steps, messages int) { return 2*a.ID + 1, 2*a.ID + 2 }

func (t *Chrome) introduce(a event.Actor) {
	if t.named[a.ID] {
		return
	}
	process, messages := threads(a)
	t.write(traceEvent{Phase: "M", Name: "process_name", Process: process, Thread: process, Args: traceArgs{Name: a.Name}})
	t.named[a.ID] = true
	t.write(traceEvent{Phase: "M", Name: "thread_name", Process: process, Thread: process, Args: traceArgs{Name: "steps"}})
	t.write(traceEvent{Phase: "M", Name: "thread_name", Process: process, Thread: messages, Args: traceArgs{Name: "messages"}})
}

// Record writes one event.
func (t *Chrome) Record(e event.Event) {
	e.Start, e.End = e.Start*t.scale, e.End*t.scale
	t.introduce(e.Actor)
	if e.Kind == event.Sent {
		t.message(e)
	} else {
		t.reading(e)
	}
}

func (t *Chrome) reading(e event.Event) {
	process, _ := threads(e.Actor)
	count := func(name string, value float64) *traceNumber {
		if tensor.Finite(value) {
			t.write(traceEvent{Phase: "C", Name: name, Process: process, Thread: process, Time: e.Start, Args: traceArgs{Value: &value}})
		}
		return new(traceNumber(value))
	}
	args := traceArgs{Step: e.Step, Energy: count("energy", e.Energy)}
	if e.Kind != event.Compared {
		args.Residual = count("residual", e.Residual)
	}
	// The gap keeps rounding from making a slice overlap the next.
	duration := wholeNanoseconds(max(0, e.End-e.Start-2*nanosecond))
	t.write(traceEvent{
		Phase: "X", Name: string(e.Kind), Category: "node", Process: process, Thread: process, Time: e.Start, Duration: &duration, Args: args,
	})
}

// message writes a mark at each end, joined by a flow. A lost message has only the first.
func (t *Chrome) message(e event.Event) {
	t.messages++
	var shift float64
	if t.scale == tickMicroseconds { // Viewers stack the marks of one instant, and only so deep.
		shift = float64(t.messages%1000) * nanosecond
	}
	mark := traceEvent{
		Phase: "X", Name: e.Message, Category: "message", Time: e.Start + shift, Duration: new(0.0),
		Args: traceArgs{From: e.Actor.Name, To: e.To.Name, Seq: e.Seq, Rows: e.Rows},
	}
	mark.Process, mark.Thread = threads(e.Actor)
	if e.Lost {
		mark.Name, mark.Category = "lost "+e.Message, "lost"
		t.write(mark)
		return
	}
	mark.Flow, mark.FlowOut = fmt.Sprintf("%#x", t.messages), true
	t.write(mark)
	t.introduce(e.To)
	mark.Process, mark.Thread = threads(e.To)
	mark.Time, mark.FlowOut, mark.FlowIn = max(e.End+shift, mark.Time+2*nanosecond), false, true
	t.write(mark)
}
