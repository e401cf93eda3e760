package runner

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/score"
	"github.com/settle-sim/settle/tensor"
)

// A run is judged against the best constant, which is what knowing nothing of the inputs achieves.

const (
	// blowUp is how many times worse than both the constant and the untrained network a loss is when it has blown up.
	blowUp = 100
	// rowsToConfirm is how many training rows show whether it has.
	rowsToConfirm = 1024
)

// judged returns the rows that tell most of how well a run has learned, and their name.
func (n *Network) judged() (*set, string) {
	switch {
	case n.test.len > 0:
		return &n.test, "test"
	case n.validation.len > 0:
		return &n.validation, "validation"
	}
	return &n.train, "training"
}

// targets reads those of s without the actors.
func (n *Network) targets(s *set) score.Targets {
	return func(out score.Output) iter.Seq[*tensor.Matrix[float64]] {
		return func(yield func(*tensor.Matrix[float64]) bool) {
			var batch tensor.Matrix[float64]
			for rows := range slices.Chunk(indices(s.len), n.testBatch) {
				batch.Resize(len(rows), n.graph.Nodes[out.Node].Size)
				s.fill(out.Node, rows, &batch)
				if !yield(&batch) {
					return
				}
			}
		}
	}
}

// fill copies some of a clamped node's rows.
func (s *set) fill(node int, rows []int, into *tensor.Matrix[float64]) {
	if s.file != nil {
		dataset.Fill(s.file, slices.Index(s.nodes, node), rows, into)
		return
	}
	for i, r := range rows {
		copy(into.Row(i), s.memory[node][r])
	}
}

// fitBaseline scores the best constant on the judged rows, unless the run will have no score to compare.
func (t *training) fitBaseline() {
	if *t.experiment.Learning.EvaluateEvery == 0 {
		return
	}
	t.constant = score.FitConstant(t.graph, t.outputs, t.targets(&t.train))
	if t.constant != nil {
		rows, _ := t.judged()
		t.result.Baseline = t.constant.Score(t.targets(rows))
	}
}

// blownUp compares a loss with the constant's, which may be nil, and with the first batch's. So a network that merely
// started far from its data has not blown up.
func (t *training) blownUp(s, baseline *Score) bool {
	usual := 1.0
	if baseline != nil && baseline.Loss > 0 && tensor.Finite(baseline.Loss) {
		usual = baseline.Loss
	}
	return s.Loss > blowUp*max(usual, math.Abs(t.FirstEnergy))
}

// checkBlowUp returns a [*Divergence] if the present model, which has this score on the judged rows, has blown up. The
// training rows have the last word, since one wild test row can ruin the score of a sound model.
func (t *training) checkBlowUp(ctx context.Context, judged *Score) (blownUp, err error) {
	if judged == nil || !t.blownUp(judged, t.result.Baseline) {
		return nil, nil
	}
	sample := t.train
	sample.len = min(sample.len, rowsToConfirm)
	trained, err := t.evaluate(ctx, &sample, nil)
	if err != nil || trained == nil {
		return nil, err
	}
	var baseline *Score
	if t.constant != nil {
		baseline = t.constant.Score(t.targets(&sample))
	}
	if !t.blownUp(trained, baseline) {
		return nil, nil
	}
	divergence := t.divergence(t.worstOutput(trained), true)
	divergence.Remedy = fmt.Sprintf("the loss on the training rows has blown up from %.3g to %.3g: %s", t.FirstEnergy, trained.Loss, divergence.Remedy)
	return divergence, nil
}

func (n *Network) worstOutput(s *Score) string {
	worst := n.outputs[0].Name
	for _, out := range n.outputs[1:] {
		if s.Outputs[out.Name].Loss > s.Outputs[worst].Loss {
			worst = out.Name
		}
	}
	return worst
}

// judge says whether a finished run has learned anything, and warns if it has not.
func (t *training) judge(r *Result) {
	if r.Status != Finished || r.Baseline == nil || r.Baseline.Perfect() || t.judgedScore() == nil {
		return
	}
	rows, name := t.judged()
	r.Learned = new(t.judgedScore().Beats(r.Baseline, rows.len))
	if *r.Learned {
		return
	}
	remedy := fmt.Sprintf("try another learning.rate than %g", t.experiment.Learning.Rate)
	if !t.stoppedImproving(&t.position) {
		remedy += fmt.Sprintf(", or more learning.epochs than %d", t.Epochs)
	}
	r.Warnings = append(r.Warnings, fmt.Sprintf("on the %d %s rows, the model is not clearly better than a constant that ignores the inputs; "+
		"check that they can tell the target, or %s", rows.len, name, remedy))
}
