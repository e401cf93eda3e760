package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/report/runpage"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// Status says why a phase or a run ended.
type Status string

// A phase ends as Equilibrium, StepLimit or Diverged, and a run as Finished, Interrupted or Diverged. Under
// simulation.events a phase may also end as Lesioned or Stalled.
const (
	Equilibrium Status = "equilibrium"
	StepLimit   Status = "step-limit"
	Diverged    Status = "diverged"
	Lesioned    Status = "lesioned" // what is left of the network has settled
	Stalled     Status = "stalled"  // it could not finish
	Finished    Status = "finished"
	Interrupted Status = "interrupted"
)

// Phase is the state in which one inference phase ended.
type Phase struct {
	Status       Status               `json:"status"`
	Residual     float64              `json:"-"`                       // the largest |∂L/∂v| over hidden units and samples
	WorstNode    string               `json:"worst_node,omitempty"`    // with the worst residual; at the step limit, of those that did not settle
	Warning      string               `json:"warning,omitempty"`       // at the step limit, what to try; if it stalled, why
	Energy       float64              `json:"-"`                       // the batch mean
	Steps        int                  `json:"steps"`                   // of the busiest node
	StepRule     string               `json:"step_rule,omitempty"`     // by which values moved; empty if the algorithm has its own
	NodeSteps    int64                `json:"node_steps"`              // of all nodes
	Messages     int64                `json:"messages"`                // between nodes
	Bytes        int64                `json:"bytes"`                   // of those messages
	Edges        []EdgeTraffic        `json:"edges,omitempty"`         // both by edge and direction; nil for a graph of over 500 edges
	Actors       int                  `json:"actors"`                  // node actors
	MaxStaleness *int                 `json:"max_staleness,omitempty"` // nil in lock-step
	Ticks        *float64             `json:"ticks,omitempty"`         // nil unless simulated
	SettledAt    *float64             `json:"settled_at,omitempty"`    // when the last step ended; Ticks adds the time to detect that
	Divergence   *Divergence          `json:"divergence,omitempty"`
	Spectrum     *Spectrum            `json:"spectrum,omitempty"` // for the caller to set, from [Network.Spectrum]
	Nodes        map[string]NodeState `json:"nodes,omitempty"`    // nil after [Network.SetBrief]
}

// EdgeTraffic has the Messages and Bytes that went From one node To another.
type EdgeTraffic = actors.EdgeTraffic

// NodeState is one node at the end of a phase. Inputs have only a value.
type NodeState struct {
	Value  Rows       `json:"value"`
	Error  Rows       `json:"error,omitempty"` // v − μ, or the error value under pc-e
	Update Parameters `json:"update,omitzero"` // what the optimizer would add
}

// MarshalJSON writes non-finite numbers as null.
func (p Phase) MarshalJSON() ([]byte, error) {
	type plain Phase
	return json.Marshal(struct {
		Status   Status   `json:"status"`
		Residual *float64 `json:"residual"`
		Energy   *float64 `json:"energy"`
		plain
	}{p.Status, tensor.FiniteOrNil(&p.Residual), tensor.FiniteOrNil(&p.Energy), plain(p)})
}

// UnmarshalJSON reads what MarshalJSON wrote. A residual or energy of null is NaN.
func (p *Phase) UnmarshalJSON(text []byte) error {
	type plain Phase
	read := struct {
		Residual, Energy float64
		*plain
	}{math.NaN(), math.NaN(), (*plain)(p)}
	err := json.Unmarshal(text, &read)
	p.Residual, p.Energy = read.Residual, read.Energy
	return err
}

// Divergence says where numbers left their range, and what to try.
type Divergence struct {
	Node   string `json:"node"`
	Remedy string `json:"remedy"`
}

func (d *Divergence) Error() string { return fmt.Sprintf("node %s diverged; %s", d.Node, d.Remedy) }

// divergence blames the settings that can have caused it, given whether any learning has happened.
func (n *Network) divergence(node string, learned bool) *Divergence {
	if n.engine.LeftDomain() == node {
		return &Divergence{Node: node, Remedy: "its loss left its domain: use an activation that keeps the prediction inside it, or a loss that is defined everywhere"}
	}
	e := n.experiment
	remedy := "use smaller data, starting weights or loss weights, or precision=float64"
	if learned || e.Traits().LearnsAsItSteps {
		remedy = fmt.Sprintf("lower learning.rate from %g, and check that the data is normalised", e.Learning.Rate)
	}
	switch in := &e.Inference; {
	case !e.Infers(), e.Traits().OwnSteps:
	case in.Staleness > 0:
		remedy = fmt.Sprintf("lower inference.staleness from %v, or set a lower inference.rate; failing that, %s", in.Staleness, remedy)
	case in.Rate != Auto:
		remedy = fmt.Sprintf("lower inference.rate from %g or set it to auto; failing that, %s", in.Rate, remedy)
	case in.Momentum > 0:
		remedy = "set inference.momentum=auto; failing that, " + remedy
	}
	return &Divergence{Node: node, Remedy: remedy}
}

// Step builds e's network, runs [Network.Step] and closes it.
func Step(ctx context.Context, e *Experiment) (*Phase, error) {
	n, err := Build(ctx, e)
	if err != nil {
		return nil, err
	}
	defer n.Close()
	return n.Step(ctx)
}

// Step runs one inference phase on the first batch of the training rows, unshuffled. It does not learn.
func (n *Network) Step(ctx context.Context) (*Phase, error) {
	return n.settle(ctx, &n.whole, n.batch)
}

// Settle runs one inference phase on a batch of the caller's: rows for each clamped node, used as given.
// It does not learn.
func (n *Network) Settle(ctx context.Context, batch map[string]Rows) (*Phase, error) {
	s, err := n.memorySet("batch", batch, (*netbuild.Node).NeedsData, false)
	if err != nil {
		return nil, err
	}
	if err := n.checkMemory("batch", s.len); err != nil {
		return nil, err
	}
	return n.settle(ctx, &s, s.len)
}

// SetBrief says whether [Network.Step] and [Network.Settle] leave out a phase's Nodes from now on. In a large network,
// copying those takes more time and memory than settling does. [Network.Spectrum] needs them.
func (n *Network) SetBrief(brief bool) { n.brief = brief }

// Learn adds the updates that the last [Network.Step] or [Network.Settle] showed.
func (n *Network) Learn() error {
	if n.unlearnable != nil {
		return n.unlearnable
	}
	return n.engine.Learn(n.schedule().at(0))
}

func (n *Network) settle(ctx context.Context, s *set, rows int) (*Phase, error) {
	n.unlearnable = nil
	if s.gaps {
		n.unlearnable = checkLearnsFromGaps(n.experiment)
	}
	if err := n.engine.load(s, indices(rows)); err != nil {
		return nil, err
	}
	outcome, err := n.engine.Settle(ctx, n.schedule().at(0))
	if err != nil {
		return nil, err
	}
	n.watch.settled = new(*outcome)
	phase := &Phase{
		Status: Status(outcome.Status.String()), Residual: outcome.Residual, Energy: outcome.Energy, Steps: outcome.Steps,
		NodeSteps: outcome.NodeSteps, Messages: outcome.Messages, Actors: n.graph.Actors(),
		Ticks: n.experiment.Ticks(outcome.Ticks), SettledAt: n.experiment.Ticks(outcome.SettledAt),
		StepRule: n.experiment.StepRule(), WorstNode: outcome.Worst, Bytes: outcome.Bytes, Edges: slices.Clone(outcome.Edges),
	}
	if n.experiment.Inference.Schedule == "async" {
		phase.MaxStaleness = new(outcome.MaxStaleness)
	}
	if phase.Status == StepLimit && n.experiment.Detects() {
		phase.Warning = "the batch hit the step limit; " + n.explain(shortfallOf(outcome))
	}
	if phase.Status == Stalled {
		phase.Residual, phase.Energy = math.NaN(), math.NaN() // Some nodes know nothing of their neighbours' last values.
		phase.Warning = "the batch could not finish: " + outcome.Obstacle
		n.unlearnable = errors.New(phase.Warning + ", so there is nothing to learn from")
	}
	if phase.Status == Diverged {
		phase.Divergence = n.divergence(outcome.Culprit, n.shuffles > 0)
	}
	if n.brief {
		return phase, nil
	}
	if phase.Nodes, err = n.nodeStates(); err != nil {
		return nil, err
	}
	return phase, nil
}

// nodeStates copies every node as the last phase left it.
func (n *Network) nodeStates() (map[string]NodeState, error) {
	want := messages.WantValues
	if n.unlearnable == nil {
		want |= messages.WantUpdates
	}
	states, err := n.engine.Snapshot(want, n.schedule().at(0))
	if err != nil {
		return nil, err
	}
	nodes := make(map[string]NodeState, len(states))
	for i, state := range states {
		node, shown := &n.graph.Nodes[i], NodeState{Value: rowsOf(state.Value)}
		if !node.Input() {
			shown.Error = rowsOf(state.Error)
			if n.unlearnable == nil {
				shown.Update = parametersOf(node, state.Updates)
			}
		}
		nodes[node.Name], states[i] = shown, actors.NodeState{} // The copy can go at once.
	}
	return nodes, nil
}

// StepTo is [Network.Step], and keeps the phase in dir as [Network.SavePhase] does.
func (n *Network) StepTo(ctx context.Context, dir string) (*Phase, error) {
	return n.SavePhase(dir, func() (*Phase, error) { return n.Step(ctx) })
}

// SavePhase calls run, which runs one phase by [Network.Step], [Network.Settle] or [Network.Sample]. It writes
// phase.json, experiment.yaml and report.html to dir, which must be new or empty.
func (n *Network) SavePhase(dir string, run func() (*Phase, error)) (*Phase, error) {
	settings, err := n.described()
	if err != nil {
		return nil, err
	}
	if err := runfolder.MakeEmpty(dir); err != nil {
		return nil, &InputError{Message: err.Error() + "; choose a new or empty folder that can be written"}
	}
	page := n.newPage(dir, settings)
	replay := page.NewReplay()
	n.recordReplay(replay)
	n.watch.settled = nil
	phase, err := run()
	n.recordReplay(nil)
	if err != nil {
		return nil, err
	}
	if phase == nil || n.watch.settled == nil {
		return nil, &InputError{Message: "there is no phase to save; run one on this network, and return it"}
	}
	text, err := json.Marshal(phase)
	if err != nil {
		return nil, err
	}
	if err := runfolder.WritePhase(dir, settings, append(text, '\n'), n.copies()); err != nil {
		return nil, err
	}
	page.Show("One batch", *n.watch.settled, replay)
	return phase, page.WritePhase(ending(phase.Status, phase.Divergence))
}

// newPage prepares the report in dir.
func (n *Network) newPage(dir string, settings []byte) *runpage.Page {
	e := n.experiment
	return &runpage.Page{
		Dir: dir, Algorithm: e.Algorithm, Data: e.Data.Train, Simulated: e.Simulated(), Graph: n.graph, Network: n, Settings: settings,
	}
}

// ending tells a report of a status, and of the divergence if there is one.
func ending(status Status, divergence *Divergence) runpage.Ending {
	if divergence == nil {
		return runpage.Ending{Status: string(status)}
	}
	return runpage.Ending{Status: string(status), Errors: []string{divergence.Error()}}
}
