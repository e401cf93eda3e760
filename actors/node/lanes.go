package node

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// With learning.in_flight: K, a node has K lanes, which take the batches in turn. Each has its own activity, and its own
// version of the parameters, which stays as it is while the lane settles. A lane learns by applying its gradient to the
// newest version, and keeps the result. So its next batch, K after the last, starts from parameters that lack exactly
// the K − 1 updates between the two, however the messages were timed.

// MostInFlight limits the lanes.
const MostInFlight = 64

// lane is what a node needs to settle one batch.
type lane[T tensor.Float] struct {
	activity activity[T]
	synapses Synapses[T]
	early    []*messages.Signal[T] // those that have overtaken the Start of their phase
}

func (l *lane[T]) hear(s *messages.Signal[T]) {
	if int32(s.Phase-l.activity.Number) > 0 {
		l.early = append(l.early, s)
		return
	}
	l.activity.hear(s)
}

func (l *lane[T]) start(m *messages.Start[T]) {
	l.activity.start(m)
	early := l.early
	l.early = early[:0]
	for _, s := range early {
		l.hear(s)
	}
}

// pipeline is the lanes of a node that has several.
type pipeline[T tensor.Float] struct {
	lanes  []*lane[T]
	due    []bool        // by lane: it has had mail since it last acted, or wants to act again
	newest messages.Lane // the last that learned, which also holds the optimizer's state
	last   messages.Lane // that was started, and whose activity snapshots show
	// filled is false while only the newest lane has the parameters: at first, and once they have been set.
	filled bool
}

func newPipeline[T tensor.Float](first *lane[T], count int, build func(*lane[T])) *pipeline[T] {
	p := &pipeline[T]{lanes: []*lane[T]{first}, due: make([]bool, count)}
	for len(p.lanes) < count {
		l := new(lane[T])
		build(l)
		p.lanes = append(p.lanes, l)
	}
	return p
}

func (n *Node[T]) lanes() messages.Lane {
	if n.pipeline == nil {
		return 1
	}
	return messages.Lane(len(n.pipeline.lanes))
}

func (n *Node[T]) laneAt(i messages.Lane) *lane[T] {
	if n.pipeline == nil {
		return &n.lane
	}
	return n.pipeline.lanes[i]
}

// called returns a lane that is being given work.
func (n *Node[T]) called(i messages.Lane) *lane[T] {
	if n.pipeline != nil {
		n.pipeline.due[i] = true
	}
	return n.laneAt(i)
}

// aged returns the lane whose version lacks so many of the newest updates.
func (p *pipeline[T]) aged(age int) int {
	return (int(p.newest) + len(p.lanes) - age) % len(p.lanes)
}

// act gives one lane a turn: the one with the oldest batch, since the later ones cannot learn before it.
func (p *pipeline[T]) act() (again bool) {
	acted := false
	for age := len(p.lanes) - 1; age >= 0; age-- {
		i := p.aged(age)
		if p.due[i] && !acted {
			p.due[i], acted = p.lanes[i].activity.act(), true
		}
		again = again || p.due[i]
	}
	return again
}

// prepare comes before a lane starts a phase.
func (p *pipeline[T]) prepare(i messages.Lane) {
	if p == nil {
		return
	}
	p.last = i
	if p.filled || i == p.newest {
		return
	}
	p.filled = true
	for age := 1; age < len(p.lanes); age++ {
		p.lanes[p.aged(age)].synapses.become(&p.lanes[p.newest].synapses)
	}
}

// advance makes a lane the newest, before it learns. It returns the parameters to start from, unless they are its own.
func (p *pipeline[T]) advance(i messages.Lane) (origin [][]T) {
	if p == nil {
		return nil
	}
	if i == p.newest { // A batch that was alone in the graph leaves the other versions too far behind.
		p.filled = false
		return nil
	}
	from, to := &p.lanes[p.newest].synapses, &p.lanes[i].synapses
	to.succeed(from)
	p.newest = i
	return from.arrays
}

// become copies the parameters of another version, and what it takes from one batch to the next.
func (w *Synapses[T]) become(other *Synapses[T]) {
	for i, array := range other.arrays {
		copy(w.arrays[i], array)
	}
	w.rewritten()
	w.restore(other.save())
}

// succeed takes over from the newest version what there is only one of.
func (w *Synapses[T]) succeed(newest *Synapses[T]) {
	o, from := &w.optimizer, &newest.optimizer
	o.count, o.means, o.squares, w.best, w.weight = from.count, from.means, from.squares, newest.best, newest.weight
	from.means, from.squares, newest.best = nil, nil, nil
}
