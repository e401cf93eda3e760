package live

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/settle-sim/settle/actors/dispatch"
	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// Traced is a message's envelope while phases are observed.
type Traced struct {
	Tracer  *event.Tracer
	Message messages.Message
	From    int
	Sent    float64
}

func envelope(t *event.Tracer, from int, m messages.Message) any {
	if t == nil {
		return m
	}
	return &Traced{t, m, from, t.Now()}
}

func unwrap[T tensor.Float](mail any, to int) any {
	e, ok := mail.(*Traced)
	if !ok {
		return mail
	}
	event.Message[T](e.Tracer, e.From, to, e.Message, e.Sent, e.Tracer.Now(), false)
	return e.Message
}

// nodeActor delivers one node's messages. Its only addresses are the mailboxes of the node's neighbours and
// the coordinator: finding one from its PID would cost three cache misses a message.
type nodeActor[T tensor.Float] struct {
	node    *node.Node[T]
	mailbox *dispatch.Mailbox

	part        int
	peers       []*dispatch.Mailbox // nil for those that others reaches
	wires       []netbuild.End
	coordinator *dispatch.Mailbox
	others      Exporter
	host        *Host
	began       float64 // its turn, if traced

	rowWork int
	waking  bool
}

// wake is the message by which a node that waits for nobody makes itself act again.
type wake struct{}

func (a *nodeActor[T]) Receive(ctx actor.Context) {
	if t := a.host.Tracer(); t != nil {
		a.began = t.Now()
	}
	switch m := unwrap[T](ctx.Message(), a.part).(type) {
	case *messages.Signal[T]:
		a.node.Hear(m)
	case wake:
		a.waking = false
	case messages.Message:
		a.node.Receive(m)
	default:
		return
	}
	if !a.mailbox.Drained() {
		return
	}
	if a.node.Act() && !a.waking {
		a.waking = true
		a.mailbox.Send(a.mailbox, wake{})
	}
	if a.others != nil {
		a.others.Flush()
	}
}

func (a *nodeActor[T]) Send(port int, s *messages.Signal[T]) {
	s.Port = a.wires[port].Port
	if a.peers[port] == nil {
		a.others.Export(a.part, int(a.wires[port].Part), s)
		s.Return()
		return
	}
	a.mailbox.Send(a.peers[port], envelope(a.host.Tracer(), a.part, s))
}

func (a *nodeActor[T]) Pass(replica int, s *messages.Sum[T]) {
	to := a.host.layout.CopyOf(a.part, replica)
	if box := a.host.boxes[to]; box != nil {
		a.mailbox.Send(box, envelope(a.host.Tracer(), a.part, s))
	} else {
		a.others.Export(a.part, to, s)
	}
}

func (a *nodeActor[T]) Tell(m messages.Message) {
	t := a.host.Tracer()
	if r, ok := m.(*messages.Reading); ok {
		t.Reading(a.part, r, a.began, t.Now())
		return
	}
	node.Sign(m, a.part)
	if a.others != nil {
		a.others.Export(a.part, messages.Coordinator, m)
		return
	}
	a.mailbox.Send(a.coordinator, envelope(t, a.part, m))
}

// Work implements [dispatch.Estimator]. Work that the node shares out itself counts little: that keeps each row in one
// core's cache, which is quicker than running whole nodes side by side, unless many are waiting.
func (a *nodeActor[T]) Work(message any) int {
	const shared = dispatch.JoinWork / 5
	switch m := message.(type) {
	case *messages.Signal[T]:
		rows := len(m.Rows)
		if m.Fixed {
			rows = m.Block.Rows
		}
		if work := rows * a.rowWork; m.Kind == messages.Value && work < 2*tensor.ShareWork {
			return work
		} else if m.Kind == messages.Value {
			return shared
		}
	case *Traced:
		return a.Work(m.Message)
	case *messages.Learn:
		if m.Rows > tensor.RowBlock { // Then it is worth starting while the caller loads the next batch.
			return a.node.LearnWork(m.Rows)
		}
	}
	return 0
}

// coordinatorActor delivers the coordinator's messages.
type coordinatorActor[T tensor.Float] struct {
	coordinator *node.Coordinator[T]
	host        *Host
	context     actor.Context
}

func (a *coordinatorActor[T]) Receive(ctx actor.Context) {
	if m, ok := unwrap[T](ctx.Message(), messages.Coordinator).(messages.Message); ok {
		a.context = ctx
		a.coordinator.Receive(m)
	}
}

func (a *coordinatorActor[T]) Order(part int, m messages.Message) {
	a.context.Send(a.host.nodes[part], envelope(a.host.tracer.Load(), messages.Coordinator, m))
}

func (a *coordinatorActor[T]) Reply() { a.host.Pool.Finish() }
