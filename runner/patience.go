package runner

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/score"
)

// Under learning.patience a run watches the loss on its validation rows, or without any on its training rows. It stops
// once that no longer falls, and its result and its model are those of the best epoch.

// spareRows makes learning.holdout of the training rows the validation rows. It comes after the data's scaling is
// fitted, so that a model's columns do not depend on how it was stopped.
func (n *Network) spareRows() error {
	n.whole = n.train
	e := n.experiment
	if e.Learning.Holdout == 0 {
		return nil
	}
	kept, held, err := n.train.file.Spare("learning.holdout", e.Learning.Holdout, e.Data.SplitSeed)
	if err != nil {
		return e.Locate(err)
	}
	n.train.file, n.train.len = kept, kept.Len()
	n.validation.file, n.validation.len = held, held.Len()
	return nil
}

func (t *training) patient() bool { return t.experiment.Learning.Patience > 0 }

// lastEpoch is the one after which the run ends, unless it improves before then.
func (t *training) lastEpoch(at *position) int {
	learn := &t.experiment.Learning
	if !t.patient() {
		return learn.Epochs
	}
	every := *learn.EvaluateEvery
	due := max(at.BestEpoch, every) + learn.Patience
	return min(learn.Epochs, (due+every-1)/every*every) // Only an evaluation can show that nothing has improved.
}

// evaluates reports whether the run is scored after an epoch.
func (t *training) evaluates(epoch int) bool {
	learn := &t.experiment.Learning
	return *learn.EvaluateEvery > 0 && (epoch%(*learn.EvaluateEvery) == 0 || epoch == learn.Epochs)
}

func (t *training) ended(at *position) bool { return at.Epochs >= t.lastEpoch(at) }

// stoppedImproving reports whether the run has used up its patience.
func (t *training) stoppedImproving(at *position) bool {
	return t.ended(at) && at.Epochs < t.experiment.Learning.Epochs
}

// An improvement is at least the sum of these shares, of the best loss and of the first. Without the second, a loss
// that falls toward 0 would improve for ever.
const leastShareOfBest, leastShareOfFirst = 1e-3, 1e-4

// improves reports whether a loss on the watched rows is the best so far.
func (t *training) improves(loss float64) bool {
	least := leastShareOfBest*math.Abs(t.BestLoss) + leastShareOfFirst*min(math.Abs(t.FirstEnergy), 1)
	return t.BestEpoch == 0 || loss < t.BestLoss-least
}

// assess scores an epoch, and makes it the run's result unless patience has seen a better one. Only a model that may be
// the last to be kept can count as blown up, since a run may recover. That is returned apart from other errors, because
// the epoch has ended all the same.
func (t *training) assess(ctx context.Context, epoch *Epoch) (blownUp, err error) {
	if !t.evaluates(epoch.Number) {
		if !t.patient() { // The model that they describe is gone.
			t.Test, t.Validation, t.Trained, t.fit = nil, nil, nil, nil
		}
		return nil, nil
	}
	fit, err := t.scores(ctx, epoch)
	if err != nil {
		return nil, err
	}
	mayStay := t.patient() || epoch.Number == t.experiment.Learning.Epochs
	var trained *Score
	if mayStay && epoch.Validation == nil && (t.patient() || epoch.Test == nil) {
		if trained, err = t.evaluate(ctx, &t.train, nil); err != nil {
			return nil, err
		}
	}
	watched := cmp.Or(epoch.Validation, trained, score.None()).Loss
	if t.patient() && !t.improves(watched) {
		return nil, nil
	}
	if mayStay {
		if blownUp, err = t.checkBlowUp(ctx, cmp.Or(epoch.Test, epoch.Validation, trained)); err != nil {
			return nil, err
		}
	}
	if t.patient() && blownUp == nil {
		if err := t.engine.KeepBest(); err != nil {
			return nil, err
		}
		t.BestEpoch, t.BestLoss = epoch.Number, watched
	}
	t.Test, t.Validation, t.Trained, t.fit = epoch.Test, epoch.Validation, trained, fit
	return blownUp, nil
}

// judgedScore is that of the model that is kept, on the rows of [Network.judged].
func (t *training) judgedScore() *Score { return cmp.Or(t.Test, t.Validation, t.Trained) }

// keepModel saves the model that the result describes, and leaves the network with it, given what stopped the epochs.
// A best epoch outlasts a later divergence, and any model a change to the data's file.
func (t *training) keepModel(stop error) error {
	_, diverged := errors.AsType[*Divergence](stop)
	if sound := stop == nil || errors.Is(stop, dataset.ErrChanged) || diverged && t.BestEpoch > 0; !sound {
		return stop
	}
	if err := t.saveModel(); err != nil || t.BestEpoch == 0 {
		return cmp.Or(err, stop)
	}
	t.assigned = true
	return cmp.Or(t.engine.RestoreBest(), stop)
}
