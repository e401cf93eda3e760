package actors

import (
	"cmp"
	"context"
	"errors"
	"math"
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

	// Nodes may still be learning from one batch while the next is filled.
	batches   [2][]tensor.Matrix[T]
	rows      int
	gaps      bool
	untimed   bool // the batch is only scored or completed, so no simulated event happens in it
	learnable bool
	plans     [2]messages.Plan
	request   node.PhaseRequest
	outcome   Outcome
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
	n := &Network[T]{graph: g, layout: plan.Layout, settings: plan.Settings, algorithm: a}
	n.coordinator = node.NewCoordinator[T](len(n.layout.Parts))
	n.batches = [2][]tensor.Matrix[T]{make([]tensor.Matrix[T], len(g.Nodes)), make([]tensor.Matrix[T], len(g.Nodes))}
	n.outcome.Nodes = make([]NodeOutcome, len(g.Nodes))
	if s.CountsByPort {
		n.edges, n.outcome.Edges = indexEdges(n.layout)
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
	return cmp.Or(err, simulation.Order.check(&s))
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
	return n.batches[0]
}

// BatchWithGaps is [Network.Batch] for any choice of nodes, in whose data NaN marks a free cell. Settle then completes
// the batch. Learning from that is pc's, whatever the algorithm.
func (n *Network[T]) BatchWithGaps(rows int, given func(node int) bool) []tensor.Matrix[T] {
	n.sizeBatch(rows, given)
	n.gaps = true
	return n.batches[0]
}

func (n *Network[T]) sizeBatch(rows int, given func(node int) bool) {
	n.rows, n.untimed = rows, false
	for i := range n.graph.Nodes {
		n.batches[0][i].Rows = 0
		if given(i) {
			n.batches[0][i].Resize(rows, n.graph.Nodes[i].Size)
		}
	}
}

// Train settles on the batch and, unless that diverges, learns at the learning rate times schedule. Like those of
// Settle and Predict, its outcome is valid until the next call. With tolerance 0, its residual is from before the last step.
func (n *Network[T]) Train(ctx context.Context, schedule float64) (*Outcome, error) {
	return n.run(ctx, node.PhaseRequest{Learn: true, Schedule: schedule}, n.inference(schedule), true)
}

// Settle runs one inference phase on the batch. schedule is that of the Learn that may follow, which ipc needs at once.
func (n *Network[T]) Settle(ctx context.Context, schedule float64) (*Outcome, error) {
	outcome, err := n.run(ctx, node.PhaseRequest{}, n.inference(schedule), true)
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
	return n.do(context.Background(), &node.LearnRequest{Schedule: schedule})
}

// Predict leaves the outputs free, so that a snapshot has their predictions. withTargets, an output's energy is its
// weighted loss against the batch's data.
func (n *Network[T]) Predict(ctx context.Context, withTargets bool) (*Outcome, error) {
	n.untimed = true
	return n.run(ctx, node.PhaseRequest{}, append(n.plans[:0], messages.Plan{Mode: messages.Predict, Steps: n.settings.Steps}), withTargets)
}

// inference lists the phases that the algorithm takes for the next batch.
func (n *Network[T]) inference(schedule float64) []messages.Plan {
	s := n.settings
	if n.gaps {
		return append(n.plans[:0], messages.Plan{Mode: messages.Complete, Steps: s.Steps})
	}
	if n.algorithm.Phases == nil {
		return append(n.plans[:0], messages.Plan{Steps: s.Steps, Schedule: schedule})
	}
	beta := s.Beta
	if s.Centered && random.New(s.Seed).Named("nudge").At(uint64(n.coordinator.Phase)).Uniform() < 0.5 {
		beta = -beta
	}
	return n.algorithm.Phases(s, beta, n.plans[:0])
}

// run takes the batch through its phases, and makes the request of the last.
func (n *Network[T]) run(ctx context.Context, request node.PhaseRequest, plans []messages.Plan, withTargets bool) (*Outcome, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if n.rows < 1 {
		return nil, errors.New("there is no batch; fill one before each phase")
	}
	rows := n.rows
	n.batches[0], n.batches[1], n.rows, n.learnable = n.batches[1], n.batches[0], 0, false
	clear(n.outcome.Nodes)
	n.outcome = Outcome{Nodes: n.outcome.Nodes, Edges: zeroed(n.outcome.Edges)}
	if n.simulated != nil {
		n.simulated.beginBatch(!n.untimed)
		defer n.simulated.endBatch(&n.outcome)
	}
	for i := 0; i < len(plans) && n.outcome.Status.Ended(); i++ {
		n.fillStarts(messages.Start[T]{Plan: plans[i], Rows: rows, Brief: request.Learn, Traced: n.tracer != nil, Sampled: n.sampled}, withTargets)
		n.request = node.PhaseRequest{Learn: request.Learn && i == len(plans)-1, Schedule: request.Schedule}
		if err := n.do(ctx, &n.request); err != nil {
			return nil, err
		}
		if n.coordinator.Status == messages.Interrupted {
			return nil, ctx.Err()
		}
		n.addReports()
	}
	return &n.outcome, nil
}

func (n *Network[T]) fillStarts(common messages.Start[T], withTargets bool) {
	for i := range n.graph.Nodes {
		described, data := &n.graph.Nodes[i], &n.batches[1][i]
		common.Gaps = common.Mode == messages.Complete &&
			(data.Rows == 0 || slices.ContainsFunc(data.Data, func(v T) bool { return math.IsNaN(float64(v)) }))
		for part := n.layout.First[i]; part < n.layout.First[i+1]; part++ {
			start := &n.coordinator.Starts[part]
			*start = common
			if data.Rows > 0 && (withTargets || described.Input()) {
				start.Data = data.Columns(n.layout.Parts[part].From, n.layout.Parts[part].Units)
			}
		}
	}
}
