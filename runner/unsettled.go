package runner

import (
	"fmt"
	"slices"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
)

// shortfall is the worst residual with which any batch hit the step limit. Checkpoints store it.
type shortfall struct {
	Node     string  `yaml:"node"`
	Residual float64 `yaml:"residual"`
}

func shortfallOf(outcome *actors.Outcome) shortfall {
	return shortfall{outcome.Worst, outcome.WorstResidual}
}

// noteUnsettled follows the counting of a batch. It tells the user of the run's first that stalled, and of
// its first that hit the step limit.
func (t *training) noteUnsettled(outcome *actors.Outcome) {
	if outcome.Status == messages.Stalled && t.Total.Stalled == 1 {
		t.say("batch %d could not finish, and was not learned from: %s", t.Total.Batches, outcome.Obstacle)
	}
	if outcome.Status != messages.StepLimit || !t.experiment.Detects() {
		return
	}
	batch := shortfallOf(outcome)
	if t.Worst.Node == "" {
		t.say("batch %d hit the step limit, and learned before equilibrium; %s", t.Total.Batches, t.explain(batch))
	}
	if batch.Residual >= t.Worst.Residual {
		t.Worst = batch
	}
}

// unsettledWarnings sums up the batches of training and of the last test that hit the step limit.
func (t *training) unsettledWarnings() (warnings []string) {
	w := &t.Total
	if w.Stalled > 0 {
		warnings = append(warnings, fmt.Sprintf("%d of %d batches could not finish under the simulated outages, and were not learned from", w.Stalled, w.Batches))
	}
	if !t.experiment.Detects() {
		return warnings
	}
	if limited := w.Batches - w.Settled - w.Lesioned - w.Stalled; limited > 0 {
		warnings = append(warnings, fmt.Sprintf("%d of %d batches hit the step limit, and learned before equilibrium; %s",
			limited, w.Batches, t.explain(t.Worst)))
	}
	if test := t.result.Test; test != nil && test.EquilibriumShare < 1 {
		warnings = append(warnings, fmt.Sprintf("%.1f%% of the test batches hit the step limit, and were scored before equilibrium; %s",
			100*(1-test.EquilibriumShare), t.remedy(shortfall{})))
	}
	return warnings
}

// explain names the node, if it is known, and says what to try.
func (n *Network) explain(s shortfall) string {
	if s.Node == "" {
		return n.remedy(s)
	}
	return fmt.Sprintf("node %s had the worst residual, %.2g; %s", s.Node, s.Residual, n.remedy(s))
}

// fewSteps is a limit so low that it explains a shortfall by itself.
const fewSteps = 100

// remedy blames the likeliest cause of a shortfall.
func (n *Network) remedy(s shortfall) string {
	e, in := n.experiment, &n.experiment.Inference
	raise := fmt.Sprintf("raise inference.steps from %d", in.Steps)
	uncoupled := func(node netbuild.Node) bool {
		return node.Feedback == netbuild.Random || node.Feedback == netbuild.Learned
	}
	switch {
	case n.isRounding(s):
		return "that is as fine as float32 resolves, so set inference.tolerance=auto or precision=float64"
	case in.Steps < fewSteps, e.Traits().OwnSteps:
		return raise
	case in.Rate != Auto:
		return fmt.Sprintf("a rate of %g may be too low to get there or too high to stay, so set inference.rate=auto, or %s", in.Rate, raise)
	case in.Momentum > 0:
		return fmt.Sprintf("a momentum of %g may keep it swinging, so set inference.momentum=auto, or %s", in.Momentum, raise)
	case in.Staleness > 0:
		return fmt.Sprintf("steps on old feedback must be short, so lower inference.staleness from %v, or %s", in.Staleness, raise)
	case slices.ContainsFunc(n.graph.Nodes, uncoupled):
		return "with separate feedback weights there may be no stable equilibrium, so set network.feedback=transpose, or lower learning.rate"
	case n.graph.Cycle() != "":
		return "a gain near 1 round a cycle settles slowly, so use smaller weights on it or a lower learning.loop_norm, or " + raise
	case in.Schedule != "waves" && e.Traits().Waves:
		return "relaxation passes an error down one layer a step, so set inference.schedule=waves, or " + raise
	case in.Tolerance != Auto:
		return fmt.Sprintf("%s, or loosen inference.tolerance from %g", raise, in.Tolerance)
	}
	return raise
}

// isRounding reports whether a chosen tolerance was missed by no more than float32 leaves of the largest loss weight.
func (n *Network) isRounding(s shortfall) bool {
	const resolution = 0x1p-21 // a few units in the last place of values near 1
	if e := n.experiment; s.Node == "" || e.Precision != "float32" || e.Inference.Tolerance == Auto {
		return false
	}
	return slices.ContainsFunc(n.graph.Nodes, func(node netbuild.Node) bool { return s.Residual < resolution*node.LossWeight })
}
