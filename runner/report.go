package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/report"
	"github.com/settle-sim/settle/internal/report/runpage"
)

const (
	// reportInterval is the least time between reports of a run under way.
	reportInterval = time.Second
	// reportRatio is the least time between them, as a multiple of what the last one took.
	reportRatio = 100
)

// reporting is what a run keeps for its report.
type reporting struct {
	page  *runpage.Page // nil without a folder
	due   time.Time     // when to write it next
	stale bool          // it has been written, so the next batch is to be shown
	fit   *runpage.Fit  // of the last evaluation
}

// learnBatch trains on the loaded batch. Where there is a report, it shows the first batch, the one after each
// rewriting, the first of the last epoch, and any that diverges.
func (t *training) learnBatch(ctx context.Context) (*actors.Outcome, error) {
	r, firstOfLastEpoch := &t.reporting, t.Epoch.Batches == 0 && t.Epochs+1 == t.experiment.Learning.Epochs
	var replay *report.Replay
	wanted := r.page != nil && (!r.page.HasPhase() || r.stale || firstOfLastEpoch)
	if wanted {
		replay = r.page.NewReplay()
		t.recordReplay(replay)
		defer t.recordReplay(nil)
	}
	outcome, err := t.engine.Train(ctx, t.rates.at(t.Total.Batches))
	if err == nil && (wanted || r.page != nil && outcome.Culprit != "") {
		r.page.Show(fmt.Sprintf("Batch %d of epoch %d", t.Epoch.Batches+1, t.Epochs+1), *outcome, replay)
		r.stale = false
	}
	return outcome, err
}

// scores evaluates the held-out rows. A report gets the predictions for the test rows, or without any for the validation rows.
func (t *training) scores(ctx context.Context) (validation, test *Score, err error) {
	var validationFit, testFit *runpage.Fit
	switch {
	case t.reporting.page == nil:
	case t.test.len > 0:
		testFit = runpage.NewFit("test", t.test.len)
	case t.validation.len > 0:
		validationFit = runpage.NewFit("validation", t.validation.len)
	}
	if validation, err = t.evaluate(ctx, &t.validation, validationFit); err != nil {
		return nil, nil, err
	}
	if test, err = t.evaluate(ctx, &t.test, testFit); err != nil {
		return nil, nil, err
	}
	t.reporting.fit = cmp.Or(testFit, validationFit)
	return validation, test, nil
}

// refreshReport rewrites the report if that is due. A failure does not stop the run, which tries again.
func (t *training) refreshReport() {
	began := time.Now()
	if t.record.folder == nil || began.Before(t.reporting.due) {
		return
	}
	running := Result{Status: "running"}
	t.sumUp(&running)
	if err := t.writeReport(&running); err != nil {
		t.log.Warn("report not written", zap.Error(err))
	}
	t.reporting.due, t.reporting.stale = time.Now().Add(max(reportInterval, reportRatio*time.Since(began))), true
}

// finishReport comes after the last checkpoint. A run that was resumed at its end has taken no batch and no score, so
// here it does, without learning.
func (t *training) finishReport(ctx context.Context) error {
	if t.record.folder == nil {
		return nil
	}
	if r := &t.reporting; t.options.Resume && t.result.Status == Finished && !r.page.HasPhase() {
		var scoring error
		if r.fit == nil {
			_, _, scoring = t.scores(ctx)
		}
		t.engine.load(&t.train, indices(t.batch))
		replay := r.page.NewReplay()
		t.recordReplay(replay)
		outcome, err := t.engine.Settle(ctx, 1)
		t.recordReplay(nil)
		if err == nil {
			r.page.Show("The first rows, after training", *outcome, replay)
		}
		if err := errors.Join(scoring, err); err != nil {
			t.log.Warn("report incomplete", zap.Error(err))
		}
	}
	return t.writeReport(&t.result)
}

func (t *training) writeReport(r *Result) (err error) {
	run := runpage.Run{
		Ending: ending(r.Status, r.Divergence), Epochs: r.Epochs, PlannedEpochs: t.experiment.Learning.Epochs,
		EquilibriumShare: r.EquilibriumShare, MeanSteps: r.MeanSteps, Seconds: r.TrainSeconds,
		Test: r.Test, Validation: r.Validation, Fit: t.reporting.fit,
	}
	run.Warnings = r.Warnings
	if r.Error != "" {
		run.Errors = append(run.Errors, r.Error)
	}
	if run.Metrics, err = t.record.folder.Metrics(); err != nil {
		return err
	}
	return t.reporting.page.WriteRun(run)
}
