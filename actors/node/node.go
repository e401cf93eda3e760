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
	// Tell sends a message to the coordinator.
	Tell(m messages.Message)
}

// Node is the state machine of one actor, which holds some or all units of one node of the graph. Its host gives it all
// the messages that have arrived, with Receive, and then lets it compute once, with Act.
type Node[T tensor.Float] struct {
	activity activity[T]
	synapses Synapses[T]
	early    []*messages.Signal[T] // those that have overtaken the Start of their phase
}

// Blueprint is what a host builds nodes from. Each node gets only its own part of the layout.
type Blueprint[T tensor.Float] struct {
	*netbuild.Layout
	Settings *Settings
	Rule     Rule[T]
}

// New returns the node that holds a part. The executor lends it cores.
func (b Blueprint[T]) New(part int, ports Ports[T], executor tensor.Executor) *Node[T] {
	n := new(Node[T])
	n.synapses.build(&b.Parts[part], b.Settings, executor)
	n.activity.build(Self[T]{Part: &b.Parts[part], Settings: b.Settings, Synapses: &n.synapses}, b.Rule, ports, executor)
	return n
}

// Receive takes in one message.
func (n *Node[T]) Receive(message messages.Message) {
	a := &n.activity
	switch m := message.(type) {
	case *messages.Signal[T]:
		n.Hear(m)
	case *messages.Start[T]:
		a.start(m)
		n.hearEarly()
	case *messages.Poll:
		a.finish()
	case *messages.Learn:
		a.learn(m.Schedule)
	case *messages.Timeout:
		a.resend()
	case *messages.Inspect:
		a.ports.Tell(n.inspect(m))
	case *messages.Assign:
		n.assign(m)
		a.ports.Tell(&messages.State{})
	}
}

// Hear is Receive for a signal.
func (n *Node[T]) Hear(s *messages.Signal[T]) {
	if int32(s.Phase-n.activity.Number) > 0 {
		n.early = append(n.early, s)
		return
	}
	n.activity.hear(s)
}

func (n *Node[T]) hearEarly() {
	early := n.early
	n.early = early[:0]
	for _, s := range early {
		n.Hear(s)
	}
}

// Act does the work that the messages so far call for, with at most one step. It reports whether the node wants to
// act again even if no message comes.
func (n *Node[T]) Act() (again bool) { return n.activity.act() }

// Unreleased reports whether the node has sent something that is not yet released. While it has, a host that loses
// signals must keep sending it Timeouts.
func (n *Node[T]) Unreleased() bool { return n.activity.unreleased() }

// Progress counts what a simulated clock charges for: the node's steps or, if it takes none, its answers.
func (n *Node[T]) Progress() (steps int, answers uint32) {
	a := &n.activity
	if a.stepper != nil {
		return a.Step, 0
	}
	return 0, a.feedbacks.version + a.values.version
}

// RowWork estimates the multiplications that one row of a parent's value causes. Any goroutine may call it.
func (n *Node[T]) RowWork() int { return n.activity.stages.rowWork }

// LearnWork is the same for learning from a batch.
func (n *Node[T]) LearnWork(rows int) int { return n.synapses.optimizer.work(rows) }
