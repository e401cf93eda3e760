package actors

import (
	"cmp"
	"context"

	"go.uber.org/zap"

	"github.com/settle-sim/settle/actors/cluster"
	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/actors/live"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
)

// host delivers the messages of a coordinator and its nodes.
type host interface {
	// Do gives the coordinator a request, and returns after its reply. If ctx ends first, it interrupts the coordinator.
	Do(ctx context.Context, request messages.Message) error
	// Trace sets who hears of the phases to come, or nil.
	Trace(t *event.Tracer)
	Close()
}

// Hosting says where the actors run. The zero value is live, in this process.
type Hosting struct {
	Log        *zap.Logger
	Simulation *Simulation
	Workers    *cluster.Workers
	Cores      int // the most that a live network in this process uses; 0 is all
}

func (n *Network[T]) startHost(plan node.Blueprint[T], h Hosting) (err error) {
	switch log := cmp.Or(h.Log, zap.NewNop()); {
	case h.Simulation != nil:
		n.simulated, err = startSimulated(plan, n.coordinator, h.Simulation)
		n.host = n.simulated
	case h.Workers != nil:
		n.host, err = cluster.Start(n.graph, plan.Settings, n.coordinator, h.Workers, log)
	default:
		local := live.New(cmp.Or(min(h.Cores, live.Cores()), live.Cores()), log)
		live.StartAll(local, plan, n.coordinator)
		n.host = local
	}
	return err
}

// Observe makes observe hear of all that happens from the next phase on, until it is replaced. It may be nil. Its calls
// come from any goroutine, but never overlap.
func (n *Network[T]) Observe(observe func(event.Event), withValues bool) {
	n.sampled = withValues
	if n.tracer != nil {
		n.tracer.Stop()
	}
	n.tracer = nil
	if observe != nil {
		n.tracer = event.NewTracer(n.layout, observe)
	}
	if n.host != nil {
		n.host.Trace(n.tracer)
	}
}
