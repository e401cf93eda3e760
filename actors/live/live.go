// Package live is the host that runs each state machine as a protoactor actor, on the cores of one process.
package live

import (
	"context"
	"log/slog"
	"runtime"
	"strconv"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"

	"github.com/settle-sim/settle/actors/dispatch"
	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// Host is an actor system with its pool of cores. On a worker it holds only some of the nodes.
type Host struct {
	Pool *dispatch.Pool

	system      *actor.ActorSystem
	spawn       func(id int, a actor.Actor, box *dispatch.Mailbox) *actor.PID
	coordinator *actor.PID          // nil on a worker
	nodes       []*actor.PID        // nil for those elsewhere
	boxes       []*dispatch.Mailbox // likewise
	layout      *netbuild.Layout
	interrupt   func()
	tracer      atomic.Pointer[event.Tracer]
}

// Exporter carries what a worker's nodes say to other processes.
type Exporter interface {
	Holds(part int) bool
	// Export has copied the message when it returns. It may wait for Flush.
	Export(from, to int, m messages.Message)
	Flush()
}

// Cores returns how many this process can use. Further workers in a pool would spin in the way of those that work.
func Cores() int { return min(runtime.GOMAXPROCS(0), runtime.NumCPU()) }

// New returns a host without actors.
func New(cores int, log *zap.Logger) *Host {
	h := &Host{Pool: dispatch.NewPool(cores)}
	h.system = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(zapslog.NewHandler(log.Core(), zapslog.WithName("protoactor")))
	}))
	// By default protoactor restarts an actor that panics, which would silently reset its weights.
	stop := actor.NewOneForOneStrategy(0, 0, func(any) actor.Directive { return actor.StopDirective })
	// Each actor keeps its props, so all share one. Spawning calls both producers at once, and nothing calls them again.
	var next actor.Actor
	var nextBox *dispatch.Mailbox
	props := actor.PropsFromProducer(func() actor.Actor { return next },
		actor.WithMailbox(func() actor.Mailbox { return nextBox }), actor.WithGuardian(stop))
	h.spawn = func(id int, a actor.Actor, box *dispatch.Mailbox) *actor.PID {
		next, nextBox = a, box
		pid, err := h.system.Root.SpawnNamed(props, strconv.Itoa(id))
		if err != nil {
			panic(err) // The names are distinct.
		}
		return pid
	}
	return h
}

// StartAll starts the actors of the coordinator and of all nodes.
func StartAll[T tensor.Float](h *Host, plan node.Blueprint[T], c *node.Coordinator[T]) {
	h.interrupt = func() { h.system.Root.Send(h.coordinator, &node.Interrupt{}) }
	a := &coordinatorActor[T]{coordinator: c, host: h}
	c.Ports = a
	box := h.Pool.NewMailbox("the coordinator", nil)
	h.coordinator = h.spawn(messages.Coordinator, a, box)
	startNodes(h, plan, box, nil)
}

// StartSome starts the actors of the nodes that a worker holds, and returns their mailboxes by part.
func StartSome[T tensor.Float](h *Host, plan node.Blueprint[T], others Exporter) []*dispatch.Mailbox {
	return startNodes(h, plan, nil, others)
}

func startNodes[T tensor.Float](h *Host, plan node.Blueprint[T], coordinator *dispatch.Mailbox, others Exporter) []*dispatch.Mailbox {
	h.nodes = make([]*actor.PID, len(plan.Parts))
	actors, boxes := make([]nodeActor[T], len(plan.Parts)), make([]*dispatch.Mailbox, len(plan.Parts))
	for i := range actors {
		if others != nil && !others.Holds(i) {
			continue
		}
		a := &actors[i]
		a.part, a.wires, a.coordinator, a.others, a.host = i, plan.Wires[i], coordinator, others, h
		a.mailbox = h.Pool.NewMailbox("node "+strconv.Quote(plan.Parts[i].Node.Name), a)
		a.node = plan.New(i, a, a.mailbox)
		a.rowWork = a.node.RowWork()
		h.nodes[i], boxes[i] = h.spawn(i, a, a.mailbox), a.mailbox
	}
	for i := range actors {
		actors[i].peers = make([]*dispatch.Mailbox, len(actors[i].wires))
		for port, end := range actors[i].wires {
			actors[i].peers[port] = boxes[end.Part]
		}
	}
	h.layout, h.boxes = plan.Layout, boxes
	h.Pool.Open()
	return boxes
}

// Do gives the coordinator a request, and works until its reply. If ctx ends first, it interrupts the coordinator.
func (h *Host) Do(ctx context.Context, request messages.Message) error {
	if err := h.Pool.Err(); err != nil {
		return err
	}
	h.system.Root.Send(h.coordinator, request)
	return h.Pool.Work(ctx, h.interrupt)
}

// Trace sets who hears of the phases to come, or nil.
func (h *Host) Trace(t *event.Tracer) { h.tracer.Store(t) }

// Tracer returns what Trace has set.
func (h *Host) Tracer() *event.Tracer { return h.tracer.Load() }

// Close stops the actors itself, since the system's Shutdown does not.
func (h *Host) Close() {
	h.Pool.Close(func() {
		for _, pid := range append(h.nodes, h.coordinator) {
			if pid != nil {
				h.system.Root.Stop(pid)
			}
		}
	})
	h.system.Shutdown()
}
