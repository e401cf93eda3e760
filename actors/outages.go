package actors

import (
	"math"

	"github.com/settle-sim/settle/actors/conditions"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// outages is the simulated host's part in events, and in whatever else can keep a phase from finishing.
//
// Timers would keep such a phase going for ever. So while there is an obstacle, a node's timer is parked once it has run
// out so often, with no news anywhere, that chance losses cannot be the cause. The agenda then empties. If an event is
// still to come, time leaps to it, and otherwise the phase ends as stalled. Giving up too soon could only make that
// status too gloomy, never an equilibrium false.
type outages[T tensor.Float] struct {
	host     *simulated[T]
	timeline *conditions.Timeline // nil if there is only a hook
	patience int                  // the timeouts without news after which a timer is parked

	offset    float64 // the ticks of the batch's earlier phases
	due       float64 // when the next event is, in this phase's time
	obstacle  string  // what may keep the phase from finishing now, or empty
	stalledAt string  // the one that has, or empty

	newest         []uint64 // by link: the sum of the counters in the newest header that has arrived
	news           int      // counts the arrivals that raised one
	halted, parked []*simulatedNode[T]
}

// waiting is a node's share of that.
type waiting struct {
	inVain, news int // its timeouts since the count of news was this
	parked       bool
}

const (
	// vainTimeoutsPerPeriod lengthens the timer while nothing gets through.
	vainTimeoutsPerPeriod = 8
	// hookDrop is the loss that a program's hook is given credit for.
	hookDrop = 0.9
	// falseAlarm is the chance that random losses alone outlast the patience.
	falseAlarm = 1e-9
)

func newOutages[T tensor.Float](h *simulated[T]) *outages[T] {
	c := h.conditions
	if c.Timeline == nil && !c.Hooked() {
		return nil
	}
	drop := c.Drop()
	if c.Hooked() {
		drop = max(drop, hookDrop)
	}
	// An attempt needs a message each way, and every second timeout makes one.
	attempts := math.Ceil(math.Log(falseAlarm) / math.Log(1-(1-drop)*(1-drop)))
	return &outages[T]{host: h, timeline: c.Timeline, patience: 2 * (int(attempts) + 2), newest: make([]uint64, c.Links()), due: math.Inf(1)}
}

func (o *outages[T]) beginBatch(timed bool) {
	o.offset = 0
	if o.timeline != nil {
		o.timeline.BeginBatch(timed)
	}
	o.survey()
}

func (o *outages[T]) beginPhase() {
	clear(o.newest)
	o.news, o.parked, o.stalledAt = 0, o.parked[:0], ""
}

func (o *outages[T]) endPhase(outcome *Outcome) {
	outcome.Obstacle = o.stalledAt
	o.offset = outcome.Ticks
	o.survey()
}

// survey follows every change of the timeline.
func (o *outages[T]) survey() {
	o.obstacle = ""
	if o.timeline != nil {
		o.due, o.obstacle = o.timeline.NextEvent()-o.offset, o.timeline.Obstacle()
	}
	if o.obstacle == "" && o.host.conditions.Hooked() {
		o.obstacle = "simulation.hook lets no message through on some link"
	}
}

// intervene comes before each entry of the agenda, and reports whether it has done something in that entry's place.
func (o *outages[T]) intervene() bool {
	h := o.host
	switch {
	case !h.coordinator.Settling(): // Even a halted node reports, and can be inspected.
		return o.releaseHalted()
	case !math.IsInf(o.due, 1) && (h.agenda.empty() || o.due <= h.agenda.nextTime()):
		h.now = max(h.now, o.due)
		o.timeline.Advance(o.timeline.NextEvent())
		o.survey()
		o.releaseHalted()
		o.noteNews()
		return true
	case h.agenda.empty() && o.obstacle != "":
		o.stalledAt = o.obstacle
		h.coordinator.Receive(&node.Interrupt{Stalled: true})
		return true
	}
	return false
}

// halts puts off a node's turn while an event has stopped it. The node stays booked, so its mail only gathers.
func (o *outages[T]) halts(n *simulatedNode[T]) bool {
	if o.timeline == nil || !o.timeline.Halted(n.id) || !o.host.coordinator.Settling() {
		return false
	}
	o.halted = append(o.halted, n)
	return true
}

// releaseHalted books the turns that were put off, and reports whether there were any.
func (o *outages[T]) releaseHalted() (some bool) {
	for _, n := range o.halted {
		n.booked = false
		n.book(called)
	}
	some, o.halted = len(o.halted) > 0, o.halted[:0]
	return some
}

func (o *outages[T]) noteDelivery(n *simulatedNode[T], message messages.Message) {
	switch m := message.(type) {
	case *messages.Timeout:
		n.inVain++
	case *messages.Signal[T]:
		link, sum := o.host.conditions.Number(n.id, int(m.Port)), uint64(m.Seq)+uint64(m.Seen)+uint64(m.Released)
		if sum > o.newest[link] {
			o.newest[link] = sum
			o.noteNews()
		}
	}
}

// noteNews starts the parked timers again.
func (o *outages[T]) noteNews() {
	o.news++
	for _, n := range o.parked {
		n.parked, n.timeouts = false, 0
		n.setTimer()
	}
	o.parked = o.parked[:0]
}

// parks reports whether a node is to go without its timer until there is news.
func (o *outages[T]) parks(n *simulatedNode[T]) bool {
	if n.news != o.news || o.obstacle == "" {
		n.inVain, n.news = 0, o.news
	}
	if n.inVain >= o.patience && !n.parked {
		n.parked, o.parked = true, append(o.parked, n)
	}
	return n.parked
}

// withholds keeps a lesioned node from learning.
func (o *outages[T]) withholds(part int, order messages.Message) bool {
	_, learns := order.(*messages.Learn)
	return learns && o.timeline != nil && o.timeline.Lesioned(part)
}

// amend makes what a node tells the coordinator true of the lesioned network. A silent node still follows the protocol,
// but to all others it is 0.
func (o *outages[T]) amend(part int, message messages.Message) {
	if o.timeline == nil {
		return
	}
	switch m := message.(type) {
	case *messages.Report:
		if o.timeline.Silent(part) {
			*m = messages.Report{Part: part, Weight: m.Weight, Steps: m.Steps, Traffic: m.Traffic, ByPort: m.ByPort}
		}
		if o.timeline.Silenced() {
			m.Status = max(m.Status, messages.Lesioned)
		}
	case *messages.State:
		if o.timeline.Silent(part) {
			clear(m.Value.Data)
			clear(m.Error.Data)
		}
		for i := 0; i < len(m.Updates) && o.timeline.Lesioned(part); i++ {
			clear(m.Updates[i].Data)
		}
	}
}

// Clock says how far a simulated network has come through its events. Without any it is nil.
func (n *Network[T]) Clock() *conditions.Clock {
	if n.simulated == nil || n.simulated.conditions.Timeline == nil {
		return nil
	}
	return new(n.simulated.conditions.Clock())
}

// SetClock takes the events back, or on, to where [Network.Clock] found them.
func (n *Network[T]) SetClock(c *conditions.Clock) error {
	if c == nil || n.Clock() == nil {
		return nil
	}
	return n.simulated.conditions.SetClock(*c)
}
