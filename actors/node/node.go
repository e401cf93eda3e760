package node

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// Ports is all of the world that a node can reach.
type Ports[T tensor.Float] interface {
	// Send sends a signal to a parent or a child.
	Send(port int, s *messages.Signal[T])
	// Pass sends a sum to the node's own copy in another replica.
	Pass(replica int, s *messages.Sum[T])
	// Tell sends a message to the coordinator.
	Tell(m messages.Message)
}

// Node is the state machine of one actor, which holds some or all units of one node of the graph. Its host gives it all
// the messages that have arrived, with Receive, and then lets it compute once, with Act.
//
// A graph may have a million, so what only some modes need lies behind a pointer. The study scale bounds their size.
type Node[T tensor.Float] struct {
	lane[T]               // the first
	pipeline *pipeline[T] // nil unless there are several lanes
	exchange *exchange[T] // nil unless it learns with copies in other replicas
}

// Blueprint is what a host builds nodes from. Each node gets only its own part of the layout.
type Blueprint[T tensor.Float] struct {
	*netbuild.Layout
	Settings *Settings
	Rule     Rule[T]
}

// New returns the node that holds a part. The executor lends it cores.
func (b Blueprint[T]) New(part int, ports Ports[T], executor tensor.Executor) *Node[T] {
	build := func(l *lane[T]) {
		l.synapses.build(&b.Parts[part], b.Settings, executor)
		l.activity.build(Self[T]{Part: &b.Parts[part], Settings: b.Settings, Synapses: &l.synapses}, b.Rule, ports, executor)
	}
	n := new(Node[T])
	build(&n.lane)
	if b.Settings.InFlight > 1 {
		n.pipeline = newPipeline(&n.lane, b.Settings.Lanes(), build)
	}
	if b.Settings.Replicas > 1 && !b.Parts[part].Node.Input() {
		n.exchange = newExchange(n, b.Settings.Replicas)
	}
	return n
}

// Receive takes in one message.
func (n *Node[T]) Receive(message messages.Message) {
	switch m := message.(type) {
	case *messages.Signal[T]:
		n.Hear(m)
	case *messages.Timeout:
		for i := range n.lanes() {
			n.laneAt(i).activity.resend()
		}
	case *messages.Sum[T]:
		n.exchange.hear(m)
	default:
		if !n.exchange.holdsBack(m) {
			n.obey(m)
		}
	}
}

// obey carries out an order of the coordinator.
func (n *Node[T]) obey(order messages.Message) {
	switch m := order.(type) {
	case *messages.Start[T]:
		n.pipeline.prepare(m.Lane)
		n.called(m.Lane).start(m)
	case *messages.Poll:
		n.laneAt(m.Lane).activity.finish()
	case *messages.Learn:
		n.beginLearning(m)
	case *messages.Inspect:
		n.activity.ports.Tell(n.inspect(m))
	case *messages.Assign:
		n.assign(m)
		n.activity.ports.Tell(&messages.State{})
	}
}

// Hear is Receive for a signal.
func (n *Node[T]) Hear(s *messages.Signal[T]) { n.called(s.Lane).hear(s) }

func (n *Node[T]) beginLearning(m *messages.Learn) {
	n.pipeline.noteLearning(m.Lane)
	switch {
	case n.activity.Part.Node.Input():
	case n.exchange != nil:
		n.exchange.begin(m)
	default:
		n.learn(m, nil, n.laneAt(m.Lane).activity.weightNews())
	}
}

// learn changes the parameters, by the gradient that the replicas have summed or else by the lane's own.
func (n *Node[T]) learn(m *messages.Learn, summed [][]T, news weightNews[T]) {
	l := n.laneAt(m.Lane)
	a, w := &l.activity, &l.synapses
	w.optimizer.next().lesson = lesson[T]{rows: m.Rows, summed: summed}
	if m.Lane > 0 {
		w.optimizer.real, w.optimizer.ahead = n.synapses.arrays, T(a.Settings.foresight())
		w.takeOver(&n.synapses)
		defer n.synapses.takeOver(w)
	}
	a.learnerOrUsual().Learn(&a.State, m.Schedule)
	w.optimizer.lesson = lesson[T]{}
	w.weight.learn(news, a.Settings)
}

// Act does the work that the messages so far call for, with at most one step. It reports whether the node wants to
// act again even if no message comes.
func (n *Node[T]) Act() (again bool) {
	if n.pipeline != nil {
		return n.pipeline.act()
	}
	return n.activity.act()
}

// Unreleased reports whether the node has sent something that is not yet released. While it has, a host that loses
// signals must keep sending it Timeouts.
func (n *Node[T]) Unreleased() bool {
	for i := range n.lanes() {
		if n.laneAt(i).activity.unreleased() {
			return true
		}
	}
	return false
}

// Progress counts what a simulated clock charges for: the node's steps or, if it takes none, its answers.
func (n *Node[T]) Progress() (steps int, answers uint32) {
	for i := range n.lanes() {
		if a := &n.laneAt(i).activity; a.stepper != nil {
			steps += a.Step
		} else {
			answers += a.feedbacks.version + a.values.version
		}
	}
	return steps, answers
}

// RowWork estimates the multiplications that one row of a parent's value causes. Any goroutine may call it.
func (n *Node[T]) RowWork() int { return n.activity.stages.rowWork }

// LearnWork is the same for learning from a batch.
func (n *Node[T]) LearnWork(rows int) int {
	return n.synapses.optimizer.work(rows / n.activity.Settings.Replicas)
}
