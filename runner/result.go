package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/score"
	"github.com/settle-sim/settle/messages"
)

// Result sums up a run. Its scores are those of the last epoch that ended, if it was evaluated, or under
// learning.patience of the best.
type Result struct {
	Status           Status        `json:"status"`
	Out              string        `json:"out"`     // the run's folder, if any
	Epochs           int           `json:"epochs"`  // that ended
	Samples          int64         `json:"samples"` // learned from
	TrainSeconds     float64       `json:"train_seconds"`
	SamplesPerSecond float64       `json:"samples_per_second"`
	EquilibriumShare float64       `json:"equilibrium_share"`            // of batches
	MeanSteps        float64       `json:"mean_steps"`                   // of each batch's busiest node
	StepRule         string        `json:"step_rule,omitempty"`          // by which values moved; empty if the algorithm has its own
	WorstNode        string        `json:"worst_node,omitempty"`         // with the worst residual in the batches that hit the step limit
	HiddenLossWeight float64       `json:"hidden_loss_weight,omitempty"` // that auto has reached
	NodeSteps        int64         `json:"node_steps"`
	Messages         int64         `json:"messages"`
	Bytes            int64         `json:"bytes"`                      // of those messages
	Edges            []EdgeTraffic `json:"edges,omitempty"`            // both by edge and direction; nil for a graph of over 500 edges
	Ticks            *float64      `json:"ticks,omitempty"`            // of training; nil unless simulated
	SettledAt        *float64      `json:"settled_at,omitempty"`       // those of them up to each batch's last step
	LesionedBatches  int64         `json:"lesioned_batches,omitempty"` // in which what was left of the network settled
	StalledBatches   int64         `json:"stalled_batches,omitempty"`  // that could not finish, and were not learned from
	Restarts         int           `json:"restarts"`                   // after a worker was lost
	Test             *Score        `json:"test,omitempty"`
	Validation       *Score        `json:"validation,omitempty"`
	BestEpoch        int           `json:"best_epoch,omitempty"` // 0 without patience
	// Workers counts from their last start, so a restart or a resumption begins afresh.
	Workers []WorkerUsage `json:"workers,omitempty"`
	// Baseline is the best constant's score on the test rows; without any on the validation rows, or else the training rows.
	Baseline *Score `json:"baseline,omitempty"`
	// Learned says whether a finished run is clearly better than that. It is nil if there is nothing to beat.
	Learned    *bool       `json:"learned,omitempty"`
	Divergence *Divergence `json:"divergence,omitempty"`
	Warnings   []string    `json:"warnings,omitempty"`
	Error      string      `json:"error,omitempty"` // why the run could not go on, if it failed
}

// Unlearned reports whether the run has finished no better than its baseline.
func (r *Result) Unlearned() bool { return r.Learned != nil && !*r.Learned }

// Score measures the predictions for a set of rows. A measure that applies to no output is NaN. Its fields are:
//
//	Loss             float64           // the outputs' weighted losses, per row; for a density, the negative log-likelihood
//	LossKind         LossKind          // empty if no output has the likelihood loss
//	Accuracy         float64           // in 0…1, over the outputs that are classes
//	RMSE             float64           // in the targets' own units, over the other outputs
//	EquilibriumShare float64           // of the batches, where predicting needs inference
//	Outputs          map[string]*Score // each output's own score, where there are several
type Score = score.Score

// LossKind tells a true likelihood from what only looks like one.
type LossKind = score.LossKind

// The kinds of loss.
const (
	Likelihood = score.Likelihood // in nats, of the data in its own units
	Energy     = score.Energy     // not that of a density of the data, so not comparable between networks
)

// Epoch measures one pass over the training rows.
type Epoch struct {
	Number           int     // from 1
	Seconds          float64 // of training, without evaluation
	Energy           float64 // per sample, at the end of inference
	EquilibriumShare float64
	MeanSteps        float64
	Test, Validation *Score // nil without such rows, and where learning.evaluate_every skips the epoch
}

// Progress says how far a run has come.
type Progress struct {
	Samples, TotalSamples int64
	Epochs                int    // in the whole run; under patience, if it improves no more
	Patience              int    // learning.patience
	Ended                 *Epoch // the epoch that has just ended, or nil in the middle of one
}

// work adds up the phases of training.
type work struct {
	Samples        int64   `yaml:"samples"`
	Batches        int64   `yaml:"batches"`
	Settled        int64   `yaml:"settled"`
	Steps          int64   `yaml:"steps"`
	NodeSteps      int64   `yaml:"node_steps"`
	Messages       int64   `yaml:"messages"`
	Bytes          int64   `yaml:"bytes"`
	Energy         float64 `yaml:"energy"`
	ForwardLoss    float64 `yaml:"forward_loss,omitempty"`
	Seconds        float64 `yaml:"seconds"`
	Ticks          float64 `yaml:"ticks"`
	SettledAt      float64 `yaml:"settled_at,omitempty"`
	Lesioned       int64   `yaml:"lesioned,omitempty"`
	Stalled        int64   `yaml:"stalled,omitempty"`
	StalledSamples int64   `yaml:"stalled_samples,omitempty"`

	Edges []EdgeTraffic `yaml:"edges,omitempty,flow"`
}

func (w *work) add(outcome *actors.Outcome, rows int) {
	w.Samples += int64(rows)
	w.Batches++
	switch outcome.Status {
	case messages.Equilibrium:
		w.Settled++
	case messages.Lesioned:
		w.Lesioned++
	case messages.Stalled:
		w.Stalled++
		w.StalledSamples += int64(rows)
	}
	w.Steps += int64(outcome.Steps)
	w.NodeSteps += outcome.NodeSteps
	w.Messages += outcome.Messages
	w.Bytes += outcome.Bytes
	w.addEdges(outcome.Edges)
	w.Ticks += outcome.Ticks
	w.SettledAt += outcome.SettledAt
	if outcome.Status != messages.Stalled {
		w.ForwardLoss += outcome.ForwardLoss * float64(rows)
		w.Energy += outcome.Energy * float64(rows)
	}
}

// perSample leaves out the batches that stalled, which have no energy. It is NaN if all did.
func (w *work) perSample(sum float64) float64 { return sum / float64(w.Samples-w.StalledSamples) }

func (w *work) addEdges(edges []EdgeTraffic) {
	if len(w.Edges) != len(edges) {
		w.Edges = slices.Clone(edges)
		return
	}
	for i := range edges {
		w.Edges[i].Messages += edges[i].Messages
		w.Edges[i].Bytes += edges[i].Bytes
	}
}

func (w *work) perBatch(count int64) float64 { return float64(count) / float64(max(w.Batches, 1)) }

// conclude completes the result, given what stopped the run. It returns the errors that have no status of their own.
func (t *training) conclude(ctx context.Context, stop error) error {
	r := &t.result
	if divergence, ok := errors.AsType[*Divergence](stop); ok {
		r.Status, r.Divergence, stop = Diverged, divergence, nil
	} else if !t.ended(&t.position) {
		r.Status = Interrupted
	}
	if errors.Is(stop, ctx.Err()) { // while workers were starting again
		stop = nil
	}
	stop = cmp.Or(t.writing.Wait(), stop)
	if stop != nil {
		r.Status, r.Error = Interrupted, stop.Error()
	}
	t.sumUp(r)
	r.Warnings = slices.Concat(t.warnings(), t.timingWarnings(), t.traceWarnings())
	t.judge(r)
	return stop
}

// sumUp fills in the figures so far.
func (t *training) sumUp(r *Result) {
	w := &t.Total
	r.Epochs, r.BestEpoch, r.Test, r.Validation = t.Epochs, t.BestEpoch, t.Test, t.Validation
	r.Samples, r.TrainSeconds, r.NodeSteps, r.Messages = w.Samples, w.Seconds, w.NodeSteps, w.Messages
	r.EquilibriumShare, r.MeanSteps, r.Ticks = w.perBatch(w.Settled), w.perBatch(w.Steps), t.experiment.Ticks(w.Ticks)
	r.SettledAt, r.LesionedBatches, r.StalledBatches = t.experiment.Ticks(w.SettledAt), w.Lesioned, w.Stalled
	r.Bytes, r.Edges, r.StepRule = w.Bytes, slices.Clone(w.Edges), t.experiment.StepRule()
	r.WorstNode, r.HiddenLossWeight = t.Worst.Node, t.Absorption.Weight
	r.Workers = t.usage()
	if w.Seconds > 0 {
		r.SamplesPerSecond = float64(w.Samples) / w.Seconds
	}
}

func (t *training) warnings() (warnings []string) {
	warnings = append(t.unsettledWarnings(), t.Absorption.warnings()...)
	if change := t.experiment.DataChange(t.source.hash); change != "" {
		warnings = append(warnings, change)
	}
	if len(t.Unmoved) > 0 && t.Total.Batches > 0 {
		var names []string
		for _, i := range t.Unmoved {
			names = append(names, t.graph.Nodes[i].Name)
		}
		warnings = append(warnings, fmt.Sprintf("hidden nodes that never moved: %.200s; no error reached them, "+
			"so tighten inference.tolerance or raise inference.steps", strings.Join(names, ", ")))
	}
	return warnings
}
