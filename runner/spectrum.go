package runner

import (
	"context"
	"math"
	"slices"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/spectrum"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/tensor"
)

// Spectrum describes the Hessian of a sample's energy by the free values, over the samples of a batch. The rates are
// numeric ones for inference.rate under sync or async. They are 0 unless the smallest eigenvalue is above 0.
type Spectrum struct {
	Smallest float64 `json:"smallest"` // eigenvalue; below 0 the state is no minimum
	Largest  float64 `json:"largest"`

	StableRate float64 `json:"stable_rate,omitempty"` // below which lock-step is stable: 2(1 + momentum)/Largest
	BestRate   float64 `json:"best_rate,omitempty"`   // the quickest without momentum: 2/(Smallest + Largest)
	// StaleRate is the stable rate, without momentum, if the whole gradient were as stale as the phase's max_staleness d:
	// 2·sin(π/(4d + 2))/Largest. It is 0 where d is.
	StaleRate float64 `json:"stale_rate,omitempty"`

	KinkedRows int  `json:"kinked_rows,omitempty"` // samples that lie on a kink, have no Hessian, and are left out
	Converged  bool `json:"converged"`             // otherwise the true eigenvalues lie further out
}

// CheckSpectrum says why [Network.Spectrum] is not for this network, or returns nil.
func (n *Network) CheckSpectrum() error {
	e := n.experiment
	var reason string
	some := func(is func(*netbuild.Node) bool) bool {
		return slices.ContainsFunc(n.graph.Nodes, func(node netbuild.Node) bool { return is(&node) })
	}
	switch {
	case !e.Infers():
		reason = e.Algorithm + " lets no values settle; use pc"
	case !some((*netbuild.Node).Free):
		reason = "no value is free; add a hidden node"
	case n.whole.gaps:
		reason = "the data has free cells; give it none"
	case some(func(n *netbuild.Node) bool { return n.Feedback == netbuild.Random || n.Feedback == netbuild.Learned }):
		reason = "with separate feedback weights, values descend no energy; set network.feedback=transpose"
	case some(clipsValues):
		reason = "a hard activation clips an energy network's values, where the energy has no Hessian; use a smooth activation"
	case e.Energy() && e.Inference.Nudge == "centered":
		reason = "the energy depends on the nudge's sign, which is drawn; set inference.nudge=fixed"
	case slices.ContainsFunc(e.Simulation.Events, func(i Incident) bool { return i.Do == "lesion" }):
		reason = "it is that of the whole network; remove the lesions from simulation.events"
	default:
		return nil
	}
	return &InputError{Where: "--spectrum", Message: reason}
}

func clipsValues(n *netbuild.Node) bool {
	if !n.Energy || !n.Free() {
		return false
	}
	_, high := activation.Find(n.Activation).Interval()
	return !math.IsInf(high, 0)
}

// Spectrum examines the state in which the last [Network.Step] or [Network.Settle] ended, which is phase. It works on a
// copy of the network in float64, so the nodes take no part, and nothing about them changes.
func (n *Network) Spectrum(ctx context.Context, phase *Phase) (*Spectrum, error) {
	if err := n.CheckSpectrum(); err != nil {
		return nil, err
	}
	if n.watch.settled == nil || len(phase.Nodes) == 0 || phase.Status != Equilibrium && phase.Status != StepLimit {
		return nil, &InputError{Where: "--spectrum", Message: "there is no final state to examine; it takes a phase that has settled or hit the step limit"}
	}
	p, err := n.newProbe(phase)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	extremes, err := spectrum.Of(func(at [][]float64) ([][]float64, error) { return p.gradient(ctx, at) }, p.state)
	if err != nil {
		return nil, err
	}
	if extremes.Kinked == len(p.state) {
		return nil, &InputError{Where: "--spectrum", Message: "every sample ends on a kink, where the energy has no Hessian; use a smooth activation"}
	}
	s := &Spectrum{Smallest: extremes.Smallest, Largest: extremes.Largest, KinkedRows: extremes.Kinked, Converged: extremes.Converged}
	if s.Smallest > 0 {
		s.StableRate, s.BestRate = 2*(1+max(0, float64(n.experiment.Inference.Momentum)))/s.Largest, 2/(s.Smallest+s.Largest)
	}
	if d := phase.MaxStaleness; s.Smallest > 0 && d != nil && *d > 0 {
		s.StaleRate = 2 * math.Sin(math.Pi/float64(4**d+2)) / s.Largest
	}
	return s, nil
}

// probe is a copy of a network that takes one plain step of rate 1, by which it shows its gradient.
type probe struct {
	*actors.Network[float64]
	graph *netbuild.Graph
	data  []tensor.Matrix[float64] // by node
	state [][]float64              // by sample: the free nodes' values, end to end
}

func (n *Network) newProbe(phase *Phase) (*probe, error) {
	p := &probe{graph: new(*n.graph), data: make([]tensor.Matrix[float64], len(n.graph.Nodes))}
	p.graph.Nodes = slices.Clone(n.graph.Nodes)
	for i := range p.graph.Nodes {
		described := &p.graph.Nodes[i]
		if described.AutoWeight {
			described.AutoWeight, described.LossWeight = false, n.watch.settled.Nodes[i].Weight
		}
		n.engine.loaded(i, &p.data[i])
		p.take(i, phase.Nodes[described.Name].Value)
	}
	s := node.Settings{Algorithm: "pc", Sync: true, Rate: 1, Steps: 1, Init: node.InitZero, Beta: 1, Optimizer: "sgd"}
	if n.experiment.Energy() {
		s.Algorithm, s.Steps, s.NudgedSteps, s.Beta = "eqprop", 0, 1, *n.experiment.Inference.Beta
	}
	states, err := n.engine.Snapshot(messages.WantParameters, 0)
	if err != nil {
		return nil, err
	}
	if p.Network, err = actors.Start[float64](p.graph, s, actors.Hosting{Cores: n.cores}); err != nil {
		return nil, err
	}
	for i := range states {
		if err := p.SetParameters(i, states[i].Parameters); err != nil {
			p.Close()
			return nil, err
		}
	}
	return p, nil
}

// take notes a node's final value. A clamped one is its data, as a nudge may have moved that.
func (p *probe) take(i int, value Rows) {
	if p.state == nil {
		p.state = make([][]float64, len(value))
	}
	for r, row := range value {
		if p.graph.Nodes[i].Free() {
			p.state[r] = append(p.state[r], row...)
		} else if p.data[i].Rows > 0 {
			copy(p.data[i].Row(r), row)
		}
	}
}

func (p *probe) gradient(ctx context.Context, at [][]float64) ([][]float64, error) {
	batch, from := p.Batch(len(at)), 0
	for i := range p.graph.Nodes {
		copy(batch[i].Data, p.data[i].Data)
		if described := &p.graph.Nodes[i]; described.Free() {
			value := tensor.New[float64](len(at), described.Size)
			for r := range at {
				copy(value.Row(r), at[r][from:])
			}
			if err := p.StartAt(i, value); err != nil {
				return nil, err
			}
			from += described.Size
		}
	}
	if _, err := p.Settle(ctx, 1); err != nil {
		return nil, err
	}
	states, err := p.Snapshot(messages.WantValues, 0)
	gradient := make([][]float64, len(at))
	for i := range states {
		for r := 0; r < len(at) && p.graph.Nodes[i].Free(); r++ {
			for _, moved := range states[i].Value.Row(r) {
				gradient[r] = append(gradient[r], at[r][len(gradient[r])]-moved)
			}
		}
	}
	return gradient, err
}
