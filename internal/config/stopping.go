package config

import (
	"math"
	"slices"

	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/netbuild"
)

// The defaults of a run that goes on until it stops improving. docs/training.md measures them.
const (
	mostEpochs = 1000
	// Patience lasts about this many updates, since a small file has few in an epoch.
	patientUpdates              = 400
	leastPatience, mostPatience = 5, 50

	holdout = 0.15
	// With fewer training rows, those held out would say too little, and be missed too much.
	leastRowsToHoldOut = 50

	// A file of up to fewBatches has the highest rate. A larger one can afford the shorter steps that leave less noise.
	lowestRate, highestRate = 1e-3, 5e-3
	fewBatches              = 64
	// decayPerEpoch is the share of each weight that decay takes in an epoch, at most.
	decayPerEpoch = 0.024
)

// mupcRate is Adam's under μPC, whose weights are drawn from N(0, 1) and so have far to go.
const mupcRate = 0.1

// batches is the number in an epoch, with any rows that are held out.
func (r *Resolved) batches() float64 { return max(float64(r.source.Rows)/float64(r.Learning.Batch), 1) }

// short rounds a default, so that it reads well in experiment.yaml.
func short(v float64) float64 { return math.Round(1e4*v) / 1e4 }

func (r *Resolved) patientRate() float64 {
	return short(min(max(highestRate*math.Sqrt(fewBatches/r.batches()), lowestRate), highestRate))
}

// patienceDefaults let a file train until it stops improving, unless the run has a length: one that was given, or the
// one that a schedule of rates needs. A user who has asked for no validation rows has left nothing to watch,
// and so has one who wants no evaluation.
func (r *Resolved) patienceDefaults(d *Experiment) {
	learn := &r.Learning
	hasLength := r.given.Learning.Epochs != 0 || learn.Schedule != "constant" || learn.Warmup > 0
	if r.Data.Train != "" && !hasLength && r.chosen.Data.ValidationFraction != 0 && *learn.EvaluateEvery > 0 {
		d.Learning.Patience = min(max(int(patientUpdates/r.batches()), leastPatience), mostPatience)
	}
}

// evaluationDefaults spare a memory the test on its own rows. Without inputs it predicts the same for each, which tells
// nothing of what it has stored. And that takes a whole settling, where learning from clamped rows takes no step.
func (r *Resolved) evaluationDefaults(d *Experiment) {
	hasInputs := slices.ContainsFunc(r.graph.Nodes, func(n netbuild.Node) bool { return n.Input() })
	if !hasInputs && r.Data.Train == "" && len(r.Data.InlineTest) == 0 && r.Learning.Patience == 0 {
		d.Learning.EvaluateEvery = new(0)
	}
}

// stoppingDefaults follow from the patience.
func (r *Resolved) stoppingDefaults(d *Experiment) {
	if r.Learning.Patience == 0 {
		return
	}
	d.Learning.Epochs = mostEpochs
	if r.Data.Train != "" && r.chosen.Data.ValidationFraction == Unset && r.source.Rows >= leastRowsToHoldOut {
		d.Learning.Holdout = holdout
	}
}

// rateDefaults fit Adam to μPC, whose weights are large, and to a run that stops itself, which can afford longer steps.
func (r *Resolved) rateDefaults(d *Experiment) {
	switch {
	case r.Learning.Optimizer == "sgd" || r.Energy() || r.source.Task == dataset.Density:
	case r.Network.Scaling == "mupc":
		d.Learning.Rate = mupcRate
	case r.Learning.Patience > 0:
		d.Learning.Rate = r.patientRate()
	}
}

// decayDefaults keep a plain chain from fitting the noise of a small file before patience has found its best.
func (r *Resolved) decayDefaults(d *Experiment) {
	net, given := &r.Network, &r.given.Learning
	plain := !r.listed() && !r.Energy() && len(net.Adjust) == 0 && net.Load == "" && r.source.Task != dataset.Density
	validates := r.Learning.Patience > 0 && (r.Learning.Holdout > 0 || r.Data.ValidationFraction > 0)
	if !plain || !validates || given.Optimizer != "" || given.WeightDecay != Unset {
		return
	}
	travel := max(r.batches(), leastBatches) * max(r.Learning.Rate, r.patientRate())
	d.Learning.Optimizer = "adamw"
	d.Learning.WeightDecay = short(decayPerEpoch / travel)
}

func (r *Resolved) checkStopping() error {
	switch {
	case r.Learning.Patience > 0 && *r.Learning.EvaluateEvery == 0:
		return r.Refuse("learning.evaluate_every", "0 leaves learning.patience no loss to watch; raise this, or set the patience to 0")
	case r.Learning.Holdout == 0:
	case r.Learning.Patience == 0:
		return r.Refuse("learning.holdout", "has no effect without learning.patience; set that, or remove this key")
	case r.Data.ValidationFraction > 0:
		return r.Refuse("learning.holdout", "has no effect, since patience watches the rows of data.validation_fraction; remove it")
	}
	return nil
}
