package runner

import (
	"context"
	"io"
	"slices"
	"sync/atomic"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/internal/machine"
	"github.com/settle-sim/settle/internal/report"
	"github.com/settle-sim/settle/internal/trace"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
)

type (
	// Event is a step, a reading or a message. It has a Kind, a Start and an End, and the Actor who acted or sent.
	// Steps and readings add Step, Residual and Energy; messages add To, Message, Seq, Rows and Lost.
	Event = event.Event
	// Actor has an ID, which is 0 for the coordinator, a Name such as "h1[3]", and the Node that it is part of.
	Actor = event.Actor
	// Trace streams events in Chrome's Trace Event Format, which Perfetto opens. Close ends observation, completes the
	// trace and returns the first error in writing it; it leaves the writer open. Record(Event) writes one event, for an
	// observer that has taken the trace's place.
	Trace = trace.Chrome
	// Samples is a map[string][]Rows with the values of each node that moves, as steps × batch × size. Entry k shows each
	// actor after its own step k + 1, or its last value if it took fewer. WriteNPZ(w) saves them for NumPy.
	Samples = trace.Samples
)

// The kinds of [Event].
const (
	Stepped  = event.Stepped  // an actor took a step, from a state with this residual and energy
	Compared = event.Compared // one that takes no steps, such as an output, has a new energy
	Ended    = event.Ended    // an actor's state at the end of the phase
	Sent     = event.Sent     // a message left at Start, and arrived at End unless it was Lost
)

// Observe makes observe hear of every step and message from the next phase on, until it is replaced; nil ends
// observation. Its calls come from any goroutine, but never overlap, and it must not use the network. Times count from
// this call: in ticks if the run is simulated, and otherwise in microseconds.
func (n *Network) Observe(observe func(Event)) { n.observe(observe, false) }

// ObserveValues is [Network.Observe], with the Value that each step leads to.
func (n *Network) ObserveValues(observe func(Event)) { n.observe(observe, true) }

// watch is how a report follows a network, beside any observer of the user's.
type watch struct {
	observer   func(Event) // the user's
	withValues bool
	replay     atomic.Pointer[report.Replay]
	trace      atomic.Pointer[Trace] // of one batch of a run
	settled    *actors.Outcome       // of the last Step or Settle
}

func (n *Network) observe(observer func(Event), withValues bool) {
	n.watch.observer, n.watch.withValues = observer, withValues && observer != nil
	n.connectObservers()
}

// connectObservers sends the events to the user's observer and to any replay or trace, and starts their clock. A replay
// can come and go beside an observer without another call, and so without resetting that clock.
func (n *Network) connectObservers() {
	observer := n.watch.observer
	if observer == nil && n.watch.replay.Load() == nil && n.watch.trace.Load() == nil {
		n.engine.Observe(nil, false)
		return
	}
	n.engine.Observe(func(e Event) {
		if replay := n.watch.replay.Load(); replay != nil {
			replay.Record(e)
		}
		if observer != nil {
			observer(e)
		}
		if trace := n.watch.trace.Load(); trace != nil {
			e.Actor, e.To = n.withWorker(e.Actor), n.withWorker(e.To)
			trace.Record(e)
		}
	}, n.watch.withValues)
}

// recordReplay gives the replay, unless it is nil, the events from now until the next call.
func (n *Network) recordReplay(replay *report.Replay) {
	if n.watch.replay.Swap(replay) != replay && n.watch.observer == nil {
		n.connectObservers()
	}
}

// recordTrace is recordReplay for a trace. It hears of nothing more once a call has replaced it.
func (n *Network) recordTrace(t *Trace) {
	n.watch.trace.Store(t)
	n.connectObservers()
}

// Trace writes the steps and messages of the phases to come to w, until the trace is closed. It takes the place of any
// observer. A tick of a simulated run is shown as a millisecond.
func (n *Network) Trace(w io.Writer) *Trace {
	t := trace.NewChrome(w, n.experiment.Simulated(), func() { n.Observe(nil) })
	n.Observe(t.Record)
	return t
}

// moving lists the nodes whose values can change in [Network.Step]: the free ones, and those with free cells in its batch.
func (n *Network) moving() (nodes []*netbuild.Node) {
	for i := range n.graph.Nodes {
		gaps := n.whole.gaps && n.whole.memory[i] != nil && slices.ContainsFunc(n.whole.memory[i][:n.batch], hasGap)
		if node := &n.graph.Nodes[i]; node.Free() || gaps {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// CheckSamples gives the error with which [Network.Sample] would refuse to start.
func (n *Network) CheckSamples() error {
	const numberBytes, rowBytes = 8, 24
	e := n.experiment
	var perRow float64
	for _, node := range n.moving() {
		perRow += rowBytes + numberBytes*float64(node.Size)
	}
	steps := e.Inference.Steps
	if e.Energy() {
		steps += *e.Inference.NudgedSteps
	}
	// The garbage collector lets the heap grow to twice what is kept.
	switch need, have := 2*perRow*float64(n.batch)*float64(steps), float64(machine.Memory()); {
	case !e.Infers():
		return e.Refuse("algorithm", "%s takes no steps, so there are no samples to save; use another algorithm", e.Algorithm)
	case perRow == 0:
		return &InputError{Message: "no node moves, so there are no samples to save; add a hidden node"}
	case have > 0 && need > have:
		return e.Refuse("inference.steps", "the samples of %d steps at a batch of %d need about %.3g GB, and this machine or job has %.3g GB; "+
			"lower this or learning.batch", steps, n.batch, need/1e9, have/1e9)
	}
	return nil
}

// Sample is [Network.Step], and also returns the values step by step. It ends any observation; the observers given,
// such as a trace's Record, hear of this phase.
func (n *Network) Sample(ctx context.Context, observers ...func(Event)) (*Phase, Samples, error) {
	if err := n.CheckSamples(); err != nil {
		return nil, nil, err
	}
	sampler := trace.NewSampler(n.moving(), n.batch)
	n.ObserveValues(func(e Event) {
		sampler.Record(e)
		for _, observe := range observers {
			observe(e)
		}
	})
	defer n.Observe(nil)
	phase, err := n.Step(ctx)
	if err != nil {
		return nil, nil, err
	}
	last, err := n.engine.Snapshot(messages.WantValues, 0) // A brief phase has no values.
	if err != nil {
		return nil, nil, err
	}
	return phase, sampler.Finish(func(node string) Rows {
		i, _ := n.graph.Index(node)
		return rowsOf(last[i].Value)
	}), nil
}
