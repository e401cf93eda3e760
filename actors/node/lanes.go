package node

import (
	"math"
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// With learning.in_flight: K, a node has K further lanes, which take the batches in turn. Each has its own activity, and
// its own version of the parameters, which stays as it is while the lane settles. The first lane keeps the real parameters,
// and serves batches that have the graph to themselves.
//
// A lane learns by applying its gradient to the real parameters, and takes its next version from the result. So its next
// batch, K after the last, lacks exactly the K − 1 updates between the two, however the messages were timed.

// MostInFlight limits the batches in flight.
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
	lanes   []*lane[T]
	due     []bool        // by lane: it has had mail since it last acted, or wants to act again
	learned messages.Lane // the further lane that did so last
	started messages.Lane // last, and whose activity snapshots show
	// filled is false while the further lanes have no versions: at first, and once the parameters have been set.
	filled bool
	// outdated says that the first lane's function has not heard that its parameters have changed.
	outdated bool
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

// aged returns the further lane that learned so many batches ago, counted from 1.
func (p *pipeline[T]) aged(age int) int {
	further := len(p.lanes) - 1
	return 1 + (int(p.learned)+further-age)%further
}

// act gives one lane a turn: the one with the oldest batch, since the later ones cannot learn before it.
func (p *pipeline[T]) act() (again bool) {
	if p.due[0] {
		p.due[0] = p.lanes[0].activity.act()
		return slices.Contains(p.due, true)
	}
	for age := len(p.lanes) - 1; age > 0; age-- {
		if i := p.aged(age); p.due[i] {
			p.due[i] = p.lanes[i].activity.act()
			break
		}
	}
	return slices.Contains(p.due, true)
}

// prepare comes before a lane starts a phase.
func (p *pipeline[T]) prepare(i messages.Lane) {
	if p == nil {
		return
	}
	p.started = i
	first := &p.lanes[0].synapses
	switch {
	case i == 0 && p.outdated:
		p.outdated = false
		first.changed()
	case i > 0 && !p.filled:
		p.filled = true
		for _, l := range p.lanes[1:] {
			l.synapses.become(first)
		}
	}
}

// noteLearning comes before a lane learns.
func (p *pipeline[T]) noteLearning(i messages.Lane) {
	switch {
	case p == nil:
	case i == 0: // That leaves the versions too far behind.
		p.filled = false
	default:
		p.learned, p.outdated = i, true
	}
}

// become copies other parameters, and what their node takes from one batch to the next.
func (w *Synapses[T]) become(other *Synapses[T]) {
	for i, array := range other.arrays {
		copy(w.arrays[i], array)
	}
	w.rewritten()
	w.restore(other.save())
}

// takeOver moves the optimizer's state here, and copies that behind the hidden weight.
func (w *Synapses[T]) takeOver(other *Synapses[T]) {
	o, from := &w.optimizer, &other.optimizer
	o.count, o.means, o.squares, w.weight = from.count, from.means, from.squares, other.weight
	from.means, from.squares = nil, nil
}

// foresight returns how many times its last step Adam's momentum will still carry the parameters while a batch is in
// flight. A version that is moved ahead by that much is nearer to the parameters that its gradient will be applied to
// (Chen et al. 2018, SpecTrain). Without it, late updates overshoot at rates that suit prompt ones.
func (s *Settings) foresight() float64 {
	if s.Optimizer == sgd {
		return 0
	}
	return tensor.AdamBeta1 * (1 - math.Pow(tensor.AdamBeta1, float64(s.InFlight-1))) / (1 - tensor.AdamBeta1)
}
