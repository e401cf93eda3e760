package runner

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/settle-sim/settle/internal/modelfile"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/internal/score"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// saveInterval is the least time between saves of the model during a run.
const saveInterval = 10 * time.Second

// record keeps a run in its folder. Without a folder it writes nothing.
type record struct {
	*Network
	folder   *runfolder.Folder
	settings []byte    // the text of experiment.yaml
	saved    time.Time // when the model was last saved

	writing errgroup.Group // writes a checkpoint
	broken  atomic.Bool    // whether that has failed
}

func (n *Network) startRecord(dir string) (*record, error) {
	r := &record{Network: n, saved: time.Now()}
	if dir == "" {
		return r, nil
	}
	var err error
	if r.settings, err = n.described(); err != nil {
		return nil, err
	}
	if r.folder, err = runfolder.Create(dir, r.settings, n.log); err != nil {
		return nil, &InputError{Message: err.Error() + "; choose a new or empty folder that can be written"}
	}
	n.log.Info("run started", zap.Stringer("network", n))
	return r, nil
}

// epoch adds a row of metrics, and saves the model if that is due.
func (r *record) epoch(e *Epoch, samples int64) error {
	if r.folder == nil {
		return nil
	}
	numbers := []float64{e.Seconds, e.Energy, e.EquilibriumShare, e.MeanSteps}
	for _, s := range []*Score{e.Validation, e.Test} {
		s = cmp.Or(s, score.None())
		numbers = append(numbers, s.Loss, s.Accuracy, s.RMSE)
	}
	row := []string{strconv.Itoa(e.Number), strconv.FormatInt(samples, 10)}
	for _, v := range numbers {
		cell := ""
		if tensor.Finite(v) {
			cell = strconv.FormatFloat(v, 'g', -1, 64)
		}
		row = append(row, cell)
	}
	if err := r.folder.AddMetrics(row); err != nil {
		return err
	}
	if e.Number < r.experiment.Learning.Epochs && time.Since(r.saved) >= saveInterval {
		return r.saveModel()
	}
	return nil
}

// saveModel writes the parameters. If one is not finite it returns a [*Divergence], and leaves the file as it was.
func (r *record) saveModel() error {
	parameters, err := r.parameters()
	if err != nil {
		return err
	}
	for i, arrays := range parameters {
		if slices.ContainsFunc(arrays, func(p messages.Parameter) bool { return !tensor.AllFinite(p.Data) }) {
			return r.divergence(r.graph.Nodes[i].Name, true)
		}
	}
	if r.folder == nil {
		return nil
	}
	model := modelfile.Model{Float64: r.experiment.Precision == "float64", Tensors: parameters.Tensors(r.graph)}
	if file := r.source.file; file != nil {
		if model.Preprocessing, err = json.Marshal(file.Preprocessing); err != nil {
			return err
		}
	}
	if err := r.folder.WriteModel(model); err != nil {
		return err
	}
	r.saved = time.Now()
	r.log.Info("model saved")
	return nil
}

// finish writes the summary and closes the folder.
func (r *record) finish(result *Result) error {
	if r.folder == nil {
		return nil
	}
	for _, warning := range result.Warnings {
		r.log.Warn(warning)
	}
	if result.Divergence != nil {
		r.log.Error(result.Divergence.Error())
	}
	if result.Error != "" {
		r.log.Error("run failed", zap.String("error", result.Error))
	}
	r.log.Info("run ended", zap.String("status", string(result.Status)), zap.Int("epochs", result.Epochs))
	summary, err := json.MarshalIndent(struct {
		*Result
		runfolder.Platform
		DataHash string `json:"data_hash"`
	}{result, runfolder.ThisPlatform(), r.source.hash()}, "", "  ")
	if err == nil {
		err = r.folder.WriteSummary(append(summary, '\n'))
	}
	return errors.Join(err, r.folder.Close())
}
