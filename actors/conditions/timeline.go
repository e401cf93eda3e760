package conditions

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// Clock says how far a run has come through its events. With it, a resumed run meets them as an undisturbed one does.
type Clock struct {
	Batches  int     `yaml:"batches"`       // that have ended
	Ticks    float64 `yaml:"ticks"`         // that they took
	Happened []int   `yaml:"happened,flow"` // the events so far, by their places in the list
}

// state is what events have done to an actor or a link.
type state struct {
	stopped  bool // paused, or cut
	lesioned bool
	silent   bool // it was lesioned when the batch began, so the others go on without it
}

// blocks reports whether others would wait for it in vain.
func (s state) blocks() bool { return s.stopped || s.lesioned && !s.silent }

// Timeline lets events happen, and says what they have done. Its host tells it of each batch, and of the time within.
type Timeline struct {
	network         *Network
	events          []laidEvent
	byTick, byBatch []int // the places of those without a batch and with one, each in the order of their times
	severs          bool  // some event makes a link lose messages

	clock                 Clock
	tickQueue, batchQueue []int // what is left of byTick and byBatch
	actors, links         []state
	silenced              bool // something is silent
	lesionsChanged        bool // since the batch began
	timed                 bool // the batch is one that the clock counts
}

// Clock returns a copy of the clock.
func (t *Timeline) Clock() Clock {
	c := t.clock
	c.Happened = slices.Clone(c.Happened)
	return c
}

// SetClock puts the network in the state that it had at that time.
func (t *Timeline) SetClock(c Clock) error {
	clear(t.actors)
	clear(t.links)
	t.clock, t.silenced = Clock{Batches: c.Batches, Ticks: c.Ticks}, false
	t.tickQueue, t.batchQueue = t.byTick, t.byBatch
	for _, place := range c.Happened {
		switch {
		case len(t.tickQueue) > 0 && t.tickQueue[0] == place:
			t.happen(&t.tickQueue)
		case len(t.batchQueue) > 0 && t.batchQueue[0] == place:
			t.happen(&t.batchQueue)
		default:
			return errors.New("the state is that of a run with other events")
		}
	}
	return nil
}

// BeginBatch lets the events happen that are due. A batch that is not timed, such as one that is only scored, finds the
// lesions so far, but no pause or cut, and nothing happens during it.
func (t *Timeline) BeginBatch(timed bool) {
	for len(t.batchQueue) > 0 && t.events[t.batchQueue[0]].Batch <= t.clock.Batches { // Their batch ended too soon.
		t.happen(&t.batchQueue)
	}
	t.timed = false
	t.Advance(0)
	t.timed = timed
	t.Advance(0)
	if !t.lesionsChanged {
		return
	}
	t.lesionsChanged, t.silenced = false, false
	for _, states := range [][]state{t.actors, t.links} {
		for i := range states {
			states[i].silent = states[i].lesioned
			t.silenced = t.silenced || states[i].silent
		}
	}
}

// EndBatch moves the clock on by a batch of so many ticks, if it was timed.
func (t *Timeline) EndBatch(ticks float64) {
	if t.timed {
		t.clock.Batches++
		t.clock.Ticks += ticks
	}
}

// NextEvent returns the time of the next event that can happen in this batch, in ticks from its start, or infinity.
func (t *Timeline) NextEvent() float64 {
	if !t.timed {
		return math.Inf(1)
	}
	at, _ := t.next()
	return at
}

func (t *Timeline) next() (at float64, queue *[]int) {
	at = math.Inf(1)
	if len(t.tickQueue) > 0 {
		at, queue = t.events[t.tickQueue[0]].Tick-t.clock.Ticks, &t.tickQueue
	}
	if t.timed && len(t.batchQueue) > 0 {
		if e := &t.events[t.batchQueue[0]]; e.Batch == t.clock.Batches+1 && e.Tick < at {
			at, queue = e.Tick, &t.batchQueue
		}
	}
	return at, queue
}

// Advance lets the events happen up to so many ticks from the batch's start.
func (t *Timeline) Advance(ticks float64) {
	for at, queue := t.next(); at <= ticks; at, queue = t.next() {
		t.happen(queue)
	}
}

// happen takes the first event off a queue, and does it.
func (t *Timeline) happen(queue *[]int) {
	place := (*queue)[0]
	*queue = (*queue)[1:]
	t.clock.Happened = append(t.clock.Happened, place)
	e := &t.events[place]
	t.lesionsChanged = t.lesionsChanged || e.Do == Lesion || e.Do == Return
	for _, actor := range e.actors {
		s := &t.actors[actor]
		s.stopped = e.Do == Pause || s.stopped && e.Do != Return
		s.lesioned = e.Do == Lesion || s.lesioned && e.Do != Return
	}
	for _, link := range e.links {
		s := &t.links[link]
		s.stopped = e.Do == Cut || s.stopped && e.Do != Heal
		s.lesioned = e.Do == Lesion || s.lesioned && e.Do != Return
	}
}

// Halted reports whether an actor may not act for now.
func (t *Timeline) Halted(actor int) bool { return t.timed && t.actors[actor].blocks() }

func (t *Timeline) severed(link int) bool { return t.timed && t.links[link].blocks() }

// Lesioned reports whether an actor has been lesioned for all of the batch or for its end, so that it does not learn.
func (t *Timeline) Lesioned(actor int) bool {
	return t.actors[actor].silent || t.actors[actor].lesioned
}

// Silenced reports whether the batch goes without some actor or link.
func (t *Timeline) Silenced() bool { return t.silenced }

// Silent reports whether the batch goes without this actor.
func (t *Timeline) Silent(actor int) bool { return t.actors[actor].silent }

// Muted reports whether the signals from an actor's port are to carry only zeros.
func (t *Timeline) Muted(actor, port int) bool {
	n := t.network
	return t.silenced && (t.Silent(actor) || t.Silent(int(n.layout.Wires[actor][port].Part)) || t.links[n.Number(actor, port)].silent)
}

// Obstacle names the first thing that can keep the batch from ending, or is empty.
func (t *Timeline) Obstacle() string {
	n := t.network
	for actor, wires := range n.layout.Wires {
		name := n.actors[actor].Name
		if t.Halted(actor) {
			return "node " + name + t.actors[actor].describe("paused")
		}
		for port, end := range wires {
			if link := n.Number(actor, port); t.severed(link) {
				return fmt.Sprintf("the edge between %s and %s%s", name, n.actors[end.Part].Name, t.links[link].describe("cut"))
			}
		}
	}
	return ""
}

func (s state) describe(stopped string) string {
	if s.stopped {
		return " is " + stopped
	}
	return " was lesioned while the batch settled"
}
