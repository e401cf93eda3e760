package config

import (
	"cmp"
	"slices"

	"github.com/settle-sim/settle/netbuild"
)

// The defaults of the algorithms that take a fixed number of steps.
const (
	fixedSteps      = 20
	defaultDualRate = 1
)

// DefaultAlgorithm replaces the defaults that the algorithm cannot use.
func (e *Resolved) DefaultAlgorithm() {
	usual, in := NewExperiment(), &e.Inference
	switch e.Algorithm {
	case "z-il":
		ReplaceDefault(e, "inference.schedule", &in.Schedule, usual.Inference.Schedule, "sync")
		ReplaceDefault(e, "inference.rate", &in.Rate, Auto, 1)
		ReplaceDefault(e, "inference.tolerance", &in.Tolerance, Auto, 0)
		if len(e.Network.Nodes) == 0 {
			ReplaceDefault(e, "network.hidden_loss_weight", &e.Network.HiddenLossWeight, usual.Network.HiddenLossWeight, 1)
		}
	case "epc":
		ReplaceDefault(e, "inference.schedule", &in.Schedule, usual.Inference.Schedule, "sync")
	case "ipc", "pc-alm":
		ReplaceDefault(e, "inference.tolerance", &in.Tolerance, Auto, 0)
		ReplaceDefault(e, "inference.steps", &in.Steps, usual.Inference.Steps, fixedSteps)
	}
}

// CompletesAsPC reports whether the few fixed steps belong to the learning rule, so that completing needs pc's defaults.
func (e *Resolved) CompletesAsPC() bool {
	return slices.Contains([]string{"z-il", "ipc", "pc-alm"}, e.Algorithm) && !e.Inference.Detects()
}

func (in *Inference) DualRateOrDefault() float64 {
	return *cmp.Or(in.DualRate, new(float64(defaultDualRate)))
}

// Level pads the graph for z-il, which takes a step for each level.
func (e *Resolved) Level(g *netbuild.Graph) (*netbuild.Graph, error) {
	if e.Algorithm != "z-il" || g.Cycle() != "" {
		return g, nil
	}
	g, err := g.Levelled()
	if err == nil {
		ReplaceDefault(e, "inference.steps", &e.Inference.Steps, NewExperiment().Inference.Steps, g.Levels())
	}
	return g, err
}
