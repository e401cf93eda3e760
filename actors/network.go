package actors

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"go.uber.org/zap"

	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// host delivers the messages of a coordinator and its nodes.
type host interface {
	// do gives the coordinator a request, and returns after its reply. If ctx ends first, it interrupts the coordinator.
	do(ctx context.Context, request messages.Message) error
	// ticks is the virtual time that the last request took, or 0 in real time.
	ticks() float64
	// trace sets who hears of the phases to come, or nil.
	trace(t *tracer)
	close()
}

// Hosting says where the actors run. The zero value is live, in this process.
type Hosting struct {
	Log        *zap.Logger
	Simulation *Simulation
	Workers    *Workers
	Cores      int // the most that a live network in this process uses; 0 is all
}

// Cores returns how many this process can use.
func Cores() int { return cores() }

// Network is a running set of actors. It is for one goroutine at a time.
type Network[T tensor.Float] struct {
	graph       *netbuild.Graph
	layout      *netbuild.Layout
	coordinator *Coordinator[T]
	host        host
	tracer      *tracer
	sampled     bool
	settings    *Settings
	algorithm   algorithm[T]

	// Nodes may still be learning from one batch while the next is filled.
	batches   [2][]tensor.Matrix[T]
	rows      int
	gaps      bool
	learnable bool
	plans     [2]messages.Plan
	request   phaseRequest
	outcome   Outcome
}

// ErrClosed is the error of a network that has been closed.
var ErrClosed = errors.New("the network is closed")

// Start builds and starts the actors of a graph. Settings that cannot work give a [*setting.Error].
func Start[T tensor.Float](g *netbuild.Graph, s Settings, h Hosting) (*Network[T], error) {
	err := prepare(&s, g, h.Simulation)
	if err != nil {
		return nil, err
	}
	n := &Network[T]{graph: g, layout: g.Cut(), settings: &s, algorithm: findAlgorithm[T](s.Algorithm)}
	n.coordinator = newCoordinator[T](len(n.layout.Parts))
	n.batches = [2][]tensor.Matrix[T]{make([]tensor.Matrix[T], len(g.Nodes)), make([]tensor.Matrix[T], len(g.Nodes))}
	n.outcome.Nodes = make([]NodeOutcome, len(g.Nodes))
	switch log := cmp.Or(h.Log, zap.NewNop()); {
	case h.Simulation != nil:
		n.host = startSimulated(n.layout, &s, n.coordinator, h.Simulation)
	case h.Workers != nil:
		if n.host, err = startRemote(g, &s, n.coordinator, h.Workers, log); err != nil {
			return nil, err
		}
	default:
		n.host = startLive(n.layout, &s, n.coordinator, cmp.Or(min(h.Cores, cores()), cores()), log)
	}
	return n, nil
}

// Check returns the error that [Start] would give for these settings, and starts nothing. The simulation may be nil.
func Check(g *netbuild.Graph, s Settings, simulation *Simulation) error {
	return prepare(&s, g, simulation)
}

func prepare(s *Settings, g *netbuild.Graph, simulation *Simulation) error {
	if err := resolve(s, g); err != nil || simulation == nil {
		return err
	}
	return simulation.check(g)
}

// resolve checks s, and fills in what follows from g.
func resolve(s *Settings, g *netbuild.Graph) error {
	if err := check(g, *s); err != nil {
		return err
	}
	s.Init, s.Cyclic = DefaultInit(s, g), g.Cycle() != ""
	if s.Temperature > 0 {
		s.Tolerance = 0
	}
	return nil
}

// Close stops the actors.
func (n *Network[T]) Close() {
	if n.host != nil {
		n.host.close()
		n.host, n.coordinator.ports = nil, nil
	}
}

func (n *Network[T]) do(ctx context.Context, request messages.Message) error {
	if n.host == nil {
		return ErrClosed
	}
	return n.host.do(ctx, request)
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
	n.rows = rows
	for i := range n.graph.Nodes {
		if n.batches[0][i].Rows = 0; given(i) {
			n.batches[0][i].Resize(rows, n.graph.Nodes[i].Size)
		}
	}
}

// Train settles on the batch and, unless that diverges, learns at the learning rate times schedule. Like those of
// Settle and Predict, its outcome is valid until the next call. With tolerance 0, its residual is from before the last step.
func (n *Network[T]) Train(ctx context.Context, schedule float64) (*Outcome, error) {
	return n.run(ctx, phaseRequest{learn: true, schedule: schedule}, n.inference(schedule), true)
}

// Settle runs one inference phase on the batch. schedule is that of the Learn that may follow, which ipc needs at once.
func (n *Network[T]) Settle(ctx context.Context, schedule float64) (*Outcome, error) {
	outcome, err := n.run(ctx, phaseRequest{}, n.inference(schedule), true)
	n.learnable = err == nil && outcome.Status != messages.Diverged
	return outcome, err
}

// Learn changes the parameters from the state in which Settle ended.
func (n *Network[T]) Learn(schedule float64) error {
	if !n.learnable {
		return errors.New("there is no settled state to learn from; settle first")
	}
	n.learnable = false
	return n.do(context.Background(), &learnRequest{schedule: schedule})
}

// Predict leaves the outputs free, so that a snapshot has their predictions. withTargets, an output's energy is its
// weighted loss against the batch's data.
func (n *Network[T]) Predict(ctx context.Context, withTargets bool) (*Outcome, error) {
	return n.run(ctx, phaseRequest{}, append(n.plans[:0], messages.Plan{Mode: messages.Predict, Steps: n.settings.Steps}), withTargets)
}

// inference lists the phases that the algorithm takes for the next batch.
func (n *Network[T]) inference(schedule float64) []messages.Plan {
	s := n.settings
	if n.gaps {
		return append(n.plans[:0], messages.Plan{Mode: messages.Complete, Steps: s.Steps})
	}
	if n.algorithm.phases == nil {
		return append(n.plans[:0], messages.Plan{Steps: s.Steps, Schedule: schedule})
	}
	beta := s.Beta
	if s.Centered && random.New(s.Seed).Named("nudge").At(uint64(n.coordinator.phase)).Uniform() < 0.5 {
		beta = -beta
	}
	return n.algorithm.phases(s, beta, n.plans[:0])
}

// run takes the batch through its phases, and makes the request of the last.
func (n *Network[T]) run(ctx context.Context, request phaseRequest, plans []messages.Plan, withTargets bool) (*Outcome, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if n.rows < 1 {
		return nil, errors.New("there is no batch; fill one before each phase")
	}
	rows := n.rows
	n.batches[0], n.batches[1], n.rows, n.learnable = n.batches[1], n.batches[0], 0, false
	clear(n.outcome.Nodes)
	n.outcome = Outcome{Nodes: n.outcome.Nodes}
	for i := 0; i < len(plans) && n.outcome.Status < messages.Diverged; i++ {
		n.fillStarts(messages.Start[T]{Plan: plans[i], Rows: rows, Brief: request.learn, Traced: n.tracer != nil, Sampled: n.sampled}, withTargets)
		n.request = phaseRequest{learn: request.learn && i == len(plans)-1, schedule: request.schedule}
		if err := n.do(ctx, &n.request); err != nil {
			return nil, err
		}
		if n.coordinator.status == messages.Interrupted {
			return nil, ctx.Err()
		}
		n.addReports()
	}
	return &n.outcome, nil
}

func (n *Network[T]) fillStarts(common messages.Start[T], withTargets bool) {
	for i := range n.graph.Nodes {
		node, data := &n.graph.Nodes[i], &n.batches[1][i]
		common.Gaps = common.Mode == messages.Complete &&
			(data.Rows == 0 || slices.ContainsFunc(data.Data, func(v T) bool { return math.IsNaN(float64(v)) }))
		for part := n.layout.First[i]; part < n.layout.First[i+1]; part++ {
			start := &n.coordinator.starts[part]
			if *start = common; data.Rows > 0 && (withTargets || node.Input()) {
				start.Data = data.Columns(n.layout.Parts[part].From, n.layout.Parts[part].Units)
			}
		}
	}
}
