package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/modelfile"
	"github.com/settle-sim/settle/internal/report/runpage"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/internal/score"
	"github.com/settle-sim/settle/tensor"
)

// saveInterval is the least time between saves of the model during a run.
const saveInterval = 10 * time.Second

// openFolder starts the run's folder, or takes it over to resume. Without one, a run writes nothing.
func (t *training) openFolder(ctx context.Context) (err error) {
	dir := t.options.Out
	if dir == "" && !t.options.Resume {
		return nil
	}
	if t.settings, err = t.described(); err != nil {
		return err
	}
	t.page, t.reportDue = t.newPage(dir, t.settings), time.Now().Add(reportInterval)
	if t.options.Resume {
		err = t.reopen(ctx, dir)
	} else {
		err = t.create(dir)
	}
	if err == nil {
		err = t.addColumns()
	}
	if err == nil && !t.folder.Locked() {
		t.say("the file system of %s has no locks, so start no other run in this folder while this one lasts", dir)
	}
	return err
}

func (t *training) create(dir string) (err error) {
	if t.folder, err = runfolder.Create(dir, t.settings, t.copies(), t.log); err != nil {
		return &InputError{Message: err.Error() + "; choose a new or empty folder that can be written"}
	}
	t.log.Info("run started", zap.Stringer("network", t.Network))
	return nil
}

// recordEpoch adds a row of metrics, and saves the model if that is due.
func (t *training) recordEpoch(e *Epoch, w *work) error {
	if t.folder == nil {
		return nil
	}
	numbers := []float64{e.Seconds, e.Energy, e.EquilibriumShare, e.MeanSteps}
	for _, s := range []*Score{e.Validation, e.Test} {
		s = cmp.Or(s, score.None())
		numbers = append(numbers, s.Loss, s.Accuracy, s.RMSE)
	}
	row := []string{strconv.Itoa(e.Number), strconv.FormatInt(t.Total.Samples, 10)}
	for _, v := range append(numbers, t.trafficNumbers(w)...) {
		cell := ""
		if tensor.Finite(v) {
			cell = runfolder.FormatNumber(v)
		}
		row = append(row, cell)
	}
	if err := t.folder.AddMetrics(row); err != nil {
		return err
	}
	if !t.ended(&t.position) && time.Since(t.modelSaved) >= max(saveInterval, saveRatio*t.modelCost) {
		return t.saveModel()
	}
	return nil
}

// saveModel writes the parameters of the best epoch, or without one the present ones. If one is not finite it returns a
// [*Divergence], and leaves the file as it was.
func (t *training) saveModel() error {
	parameters, err := t.engine.Parameters(t.BestEpoch > 0)
	switch {
	case err != nil:
	case t.folder == nil:
		err = parameters.Read(func(int, int, []float64) error { return nil })
	default:
		err = t.writeModel(parameters)
	}
	if diverged, ok := errors.AsType[*actors.NotFiniteError](err); ok {
		return t.divergence(diverged.Node, true)
	}
	return err
}

func (t *training) writeModel(parameters *actors.Parameters) (err error) {
	model := modelfile.Model{Graph: t.graph, Parameters: parameters, Float64: t.isFloat64(), Experiment: t.experiment.ModelFile(t.provenance().Inline)}
	if file := t.source.file; file != nil {
		if model.Preprocessing, err = json.Marshal(file.Preprocessing); err != nil {
			return err
		}
	}
	began := time.Now()
	if err := t.folder.WriteModel(model); err != nil {
		return err
	}
	t.modelSaved, t.modelCost = time.Now(), time.Since(began)
	t.log.Info("model saved")
	return nil
}

// closeFolder logs how the run ended, and writes its summary.
func (t *training) closeFolder() error {
	result := &t.result
	for _, warning := range result.Warnings {
		t.log.Warn(warning)
	}
	if result.Divergence != nil {
		t.log.Error(result.Divergence.Error())
	}
	if result.Error != "" {
		t.log.Error("run failed", zap.String("error", result.Error))
	}
	t.log.Info("run ended", zap.String("status", string(result.Status)), zap.Int("epochs", result.Epochs))
	summary, err := json.MarshalIndent(struct {
		*Result
		runfolder.Platform
		DataHash string `json:"data_hash"`
	}{result, runfolder.ThisPlatform(), t.source.hash()}, "", "  ")
	if err == nil {
		err = t.folder.WriteSummary(append(summary, '\n'))
	}
	return errors.Join(err, t.folder.Close())
}

const (
	// reportInterval is the least time between reports of a run under way.
	reportInterval = time.Second
	// reportRatio is the least time between them, as a multiple of what the last one took.
	reportRatio = 100
)

// scores evaluates the held-out rows for e. For a report, it returns the predictions for the test rows, or without any
// for the validation rows.
func (t *training) scores(ctx context.Context, e *Epoch) (_ *runpage.Fit, err error) {
	var validationFit, testFit *runpage.Fit
	switch {
	case t.page == nil:
	case t.test.len > 0:
		testFit = runpage.NewFit("test", t.test.len)
	case t.validation.len > 0:
		validationFit = runpage.NewFit("validation", t.validation.len)
	}
	if e.Validation, err = t.evaluate(ctx, &t.validation, validationFit); err != nil {
		return nil, err
	}
	e.Test, err = t.evaluate(ctx, &t.test, testFit)
	return cmp.Or(testFit, validationFit), err
}

// refreshReport rewrites the report if that is due. A failure does not stop the run, which tries again.
func (t *training) refreshReport() {
	began := time.Now()
	if t.folder == nil || began.Before(t.reportDue) {
		return
	}
	running := Result{Status: "running"}
	t.sumUp(&running)
	if err := t.writeReport(&running); err != nil {
		t.log.Warn("report not written", zap.Error(err))
	}
	t.reportDue, t.showNext = time.Now().Add(max(reportInterval, reportRatio*time.Since(began))), true
}

// finishReport comes after the last checkpoint. A run that was resumed at its end has taken no batch and no score, so
// here it does, without learning.
func (t *training) finishReport(ctx context.Context) error {
	resumed := t.options.Resume && t.result.Status == Finished
	var failed error
	if resumed && t.fit == nil && t.evaluates(t.Epochs) {
		t.fit, failed = t.scores(ctx, new(Epoch))
	}
	if resumed && !t.page.HasPhase() && t.engine.load(&t.whole, indices(t.batch)) == nil { // A changed file costs only the replay.
		replay := t.page.NewReplay()
		t.recordReplay(replay)
		outcome, err := t.engine.Settle(ctx, 1)
		t.recordReplay(nil)
		if err == nil {
			t.page.Show("The first rows, after training", *outcome, replay)
		}
		failed = errors.Join(failed, err)
	}
	if failed != nil {
		t.log.Warn("report incomplete", zap.Error(failed))
	}
	return t.writeReport(&t.result)
}

func (t *training) writeReport(r *Result) (err error) {
	run := runpage.Run{
		Ending: ending(r.Status, r.Divergence), Epochs: r.Epochs, PlannedEpochs: t.experiment.Learning.Epochs,
		EquilibriumShare: r.EquilibriumShare, MeanSteps: r.MeanSteps, Seconds: r.TrainSeconds,
		Test: r.Test, Validation: r.Validation, Baseline: r.Baseline, BestEpoch: r.BestEpoch, Fit: t.fit,
	}
	run.Unlearned = r.Unlearned()
	run.Warnings, run.Workers = r.Warnings, r.Workers
	if r.Error != "" {
		run.Errors = append(run.Errors, r.Error)
	}
	if run.Metrics, err = t.folder.Metrics(); err != nil {
		return err
	}
	return t.page.WriteRun(run)
}
