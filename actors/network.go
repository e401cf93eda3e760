package actors

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/actors/conditions"
	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/internal/suggest"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// Network is a running set of actors. It is for one goroutine at a time.
type Network[T tensor.Float] struct {
	graph       *netbuild.Graph
	layout      *netbuild.Layout
	coordinator *node.Coordinator[T]
	host        host
	simulated   *simulated[T] // the host, if it is that
	tracer      *event.Tracer
	sampled     bool
	settings    *node.Settings
	algorithm   *algorithm.Algorithm
	edges       edgeIndex

	// The batch that is being filled:
	batch   []tensor.Matrix[T]
	rows    int
	gaps    bool
	untimed bool // it is only scored or completed, so no simulated event happens in it

	traffic[T]
	phases    uint32 // how many have been given numbers
	learnable bool
	assigned  map[int]bool // the nodes whose values have been set for the next phase that infers
}

// ErrClosed is the error of a network that has been closed.
var ErrClosed = errors.New("the network is closed")

// Start builds and starts the actors of a graph. Settings that do not go together give a [*setting.Error].
func Start[T tensor.Float](g *netbuild.Graph, s node.Settings, h Hosting) (*Network[T], error) {
	err := Check(g, s, nil) // A simulated host checks its own conditions.
	if err != nil {
		return nil, err
	}
	a := algorithm.Find(s.Algorithm)
	s.CountsByPort = countsByEdge(g)
	plan := algorithm.Blueprint[T](a, g, s)
	n := &Network[T]{graph: g, layout: plan.Layout, settings: plan.Settings, algorithm: a, assigned: map[int]bool{}}
	n.coordinator = node.NewCoordinator[T](len(n.layout.Parts), n.settings.Lanes())
	n.flights = make([]flight[T], n.settings.Lanes())
	if s.CountsByPort {
		var edges []EdgeTraffic
		n.edges, edges = indexEdges(n.layout)
		for i := range n.flights {
			n.flights[i].outcome.Edges = slices.Clone(edges)
		}
	}
	if err = n.startHost(plan, h); err != nil {
		return nil, err
	}
	return n, nil
}

// Check returns the error that [Start] would give for these settings, and starts nothing. The simulation may be nil.
// It judges how they go together; package config has checked the range of each.
func Check(g *netbuild.Graph, s node.Settings, simulation *Simulation) error {
	a := algorithm.Find(s.Algorithm)
	if a == nil {
		return setting.Refuse("algorithm", "%q is not known; %s", s.Algorithm, suggest.Fix(s.Algorithm, algorithm.Names()))
	}
	if err := a.Accepts(g, &s); err != nil || simulation == nil {
		return err
	}
	_, err := conditions.New(&simulation.Description, g.Cut(), s.Seed)
	return cmp.Or(err, simulation.check(&s))
}

// Close stops the actors.
func (n *Network[T]) Close() {
	if n.host != nil {
		n.host.Close()
		n.host, n.simulated, n.coordinator.Ports = nil, nil, nil
	}
}

func (n *Network[T]) do(ctx context.Context, request messages.Message) error {
	if n.host == nil {
		return ErrClosed
	}
	return n.host.Do(ctx, request)
}

// Batch returns the matrices to fill with the next phase's data, in the order of the graph's nodes. Those of nodes that
// need no data are empty.
func (n *Network[T]) Batch(rows int) []tensor.Matrix[T] {
	n.sizeBatch(rows, func(node int) bool { return n.graph.Nodes[node].NeedsData() })
	n.gaps = false
	return n.batch
}

// BatchWithGaps is [Network.Batch] for any choice of nodes, in whose data NaN marks a free cell. Settle then completes
// the batch. Learning from that is pc's, whatever the algorithm.
func (n *Network[T]) BatchWithGaps(rows int, given func(node int) bool) []tensor.Matrix[T] {
	n.sizeBatch(rows, given)
	n.gaps = true
	return n.batch
}

func (n *Network[T]) sizeBatch(rows int, given func(node int) bool) {
	n.rows, n.untimed = rows, false
	if n.batch == nil {
		n.batch = n.spareBatch(len(n.graph.Nodes))
	}
	for i := range n.graph.Nodes {
		n.batch[i].Rows = 0
		if given(i) {
			n.batch[i].Resize(rows, n.graph.Nodes[i].Size)
		}
	}
}

// Train settles on the batch and, unless that diverges, learns at the learning rate times schedule. Like those of
// Settle and Predict, its outcome is valid until the next call. With tolerance 0, its residual is from before the last step.
func (n *Network[T]) Train(ctx context.Context, schedule float64) (*Outcome, error) {
	if err := n.Launch(ctx, schedule); err != nil {
		return nil, err
	}
	return n.Land(ctx)
}

// Launch is the first half of Train, and does not wait. Up to learning.in_flight batches may be launched and not yet
// landed. While any is, only Batch, Launch and Land may be called.
func (n *Network[T]) Launch(ctx context.Context, schedule float64) error {
	if len(n.assigned) > 0 { // Those values are in the first lane of the first replica.
		return n.launch(ctx, mission{learns: true, schedule: schedule, replicas: 1})
	}
	return n.launch(ctx, mission{learns: true, schedule: schedule, replicas: n.settings.Replicas, pipelined: n.settings.InFlight > 1})
}

// Room reports whether another batch may be launched.
func (n *Network[T]) Room() bool {
	return len(n.flying) == 0 || len(n.flying) < n.settings.InFlight && n.flights[n.flying[0]].pipelined
}

// Settle runs one inference phase on the batch. schedule is that of the Learn that may follow, which ipc needs at once.
func (n *Network[T]) Settle(ctx context.Context, schedule float64) (*Outcome, error) {
	outcome, err := n.fly(ctx, mission{schedule: schedule, replicas: 1})
	n.learnable = err == nil && outcome.Status.Ended()
	return outcome, err
}

// Complete is Settle for a batch that is no part of training.
func (n *Network[T]) Complete(ctx context.Context) (*Outcome, error) {
	n.untimed = true
	return n.Settle(ctx, 1)
}

// Learn changes the parameters from the state in which Settle ended.
func (n *Network[T]) Learn(schedule float64) error {
	if !n.learnable {
		return errors.New("there is no settled state to learn from; settle first")
	}
	n.learnable = false
	n.coordinator.Lanes[n.latest].Learn.Schedule = schedule
	return n.do(context.Background(), &node.LearnRequest{Lane: n.latest})
}

// Predict leaves the outputs free, so that a snapshot has their predictions. withTargets, an output's energy is its
// weighted loss against the batch's data.
func (n *Network[T]) Predict(ctx context.Context, withTargets bool) (*Outcome, error) {
	return n.fly(ctx, mission{predicts: true, blind: !withTargets, replicas: n.settings.Replicas})
}

// plan appends the phases that the next batch takes.
func (n *Network[T]) plan(m mission, plans []messages.Plan) []messages.Plan {
	s := n.settings
	if m.predicts {
		return append(plans, messages.Plan{Mode: messages.Predict, Steps: s.Steps})
	}
	if n.gaps {
		return append(plans, messages.Plan{Mode: messages.Complete, Steps: s.Steps})
	}
	if n.algorithm.Phases == nil {
		return append(plans, messages.Plan{Steps: s.Steps, Schedule: m.schedule})
	}
	beta := s.Beta
	if s.Centered && random.New(s.Seed).Named("nudge").At(uint64(n.phases)).Uniform() < 0.5 {
		beta = -beta
	}
	return n.algorithm.Phases(s, beta, plans)
}
