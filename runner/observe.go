package runner

import (
	"sync/atomic"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/report"
)

type (
	// Event is a step, a reading or a message. It has a Kind, a Start and an End, and the Actor who acted or sent.
	// Steps and readings add Step, Residual and Energy; messages add To, Message, Seq, Rows and Lost.
	Event = actors.Event
	// Actor has an ID, which is 0 for the coordinator, a Name such as "h1[3]", and the Node that it is part of.
	Actor = actors.Actor
)

// The kinds of [Event].
const (
	Stepped  = actors.Stepped  // an actor took a step, from a state with this residual and energy
	Compared = actors.Compared // one that takes no steps, such as an output, has a new energy
	Ended    = actors.Ended    // an actor's state at the end of the phase
	Sent     = actors.Sent     // a message left at Start, and arrived at End unless it was Lost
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
	fit        *fit
	settled    *actors.Outcome // of the last Step or Settle
}

func (n *Network) observe(observer func(Event), withValues bool) {
	n.watch.observer, n.watch.withValues = observer, withValues && observer != nil
	n.connectObservers()
}

// connectObservers sends the events to the user's observer and to any replay, and starts their clock. A replay can come
// and go beside an observer without another call, and so without resetting that clock.
func (n *Network) connectObservers() {
	observer := n.watch.observer
	if observer == nil && n.watch.replay.Load() == nil {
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
	}, n.watch.withValues)
}
