package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
)

// conclude completes the result, given what stopped the run. It returns the errors that have no status of their own.
func (t *training) conclude(ctx context.Context, stop error) error {
	r := &t.result
	if divergence, ok := errors.AsType[*Divergence](stop); ok {
		r.Status, r.Divergence, stop = Diverged, divergence, nil
	} else if t.Epochs < t.experiment.Learning.Epochs {
		r.Status = Interrupted
	}
	if errors.Is(stop, ctx.Err()) { // while workers were starting again
		stop = nil
	}
	if stop = cmp.Or(t.record.flush(), stop); stop != nil {
		r.Status, r.Error = Interrupted, stop.Error()
	}
	t.sumUp(r)
	r.Warnings = t.warnings()
	return stop
}

// sumUp fills in the figures so far.
func (t *training) sumUp(r *Result) {
	w := &t.Total
	r.Epochs, r.Test, r.Validation = t.Epochs, t.Test, t.Validation
	r.Samples, r.TrainSeconds, r.NodeSteps, r.Messages = w.Samples, w.Seconds, w.NodeSteps, w.Messages
	r.EquilibriumShare, r.MeanSteps, r.Ticks = w.perBatch(w.Settled), w.perBatch(w.Steps), t.experiment.Ticks(w.Ticks)
	if w.Seconds > 0 {
		r.SamplesPerSecond = float64(w.Samples) / w.Seconds
	}
}

func (t *training) warnings() (warnings []string) {
	in, w := &t.experiment.Inference, &t.Total
	if w.Settled < w.Batches && in.Detects() {
		warnings = append(warnings, fmt.Sprintf("%d of %d batches hit the step limit, and learned before equilibrium; "+
			"raise inference.steps from %d, loosen inference.tolerance, or use a smooth activation",
			w.Batches-w.Settled, w.Batches, in.Steps))
	}
	if test := t.result.Test; test != nil && test.EquilibriumShare < 1 && in.Detects() {
		warnings = append(warnings, fmt.Sprintf("%.1f%% of the test batches hit the step limit, and were scored before equilibrium; "+
			"raise inference.steps from %d", 100*(1-test.EquilibriumShare), in.Steps))
	}
	if len(t.Unmoved) > 0 && w.Batches > 0 {
		var names []string
		for _, i := range t.Unmoved {
			names = append(names, t.graph.Nodes[i].Name)
		}
		warnings = append(warnings, fmt.Sprintf("hidden nodes that never moved: %.200s; no error reached them, "+
			"so tighten inference.tolerance or raise inference.steps", strings.Join(names, ", ")))
	}
	return warnings
}
