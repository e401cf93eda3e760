// Package runfolder keeps the files of a run.
package runfolder

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"

	"github.com/settle-sim/settle/internal/modelfile"
)

const (
	experimentFile = "experiment.yaml"
	metricsFile    = "metrics.csv"
	summaryFile    = "summary.json"
	phaseFile      = "phase.json"
	lockFile       = ".lock"
)

// The files of a run that hold a model.
const (
	ModelFile = "model.safetensors"
	StartFile = "start.safetensors" // the parameters that the run loaded
)

// MetricsHeader names the columns of metrics.csv.
var MetricsHeader = []string{
	"epoch", "samples", "train_seconds", "energy", "equilibrium_share", "mean_steps",
	"validation_loss", "validation_accuracy", "validation_rmse", "test_loss", "test_accuracy", "test_rmse",
}

// Folder is the open folder of one run. It is locked until [Folder.Close], or the end of the process.
type Folder struct {
	dir     string
	lock    *flock.Flock
	metrics *os.File
	log     *Log
}

// Fresh makes an empty folder under parent, called by name and the time, and returns its path.
func Fresh(parent, name string) (string, error) {
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	base := filepath.Join(parent, name+time.Now().Format("-20060102-150405"))
	for dir, n := base, 2; ; dir, n = fmt.Sprintf("%s-%d", base, n), n+1 {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

// MakeEmpty makes dir if it is absent, and refuses it if it holds anything.
func MakeEmpty(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return fmt.Errorf("the folder %s is not empty", dir)
	}
	return err
}

// Create starts a run in dir, which must be absent or empty.
func Create(dir string, experiment []byte, log *Log) (*Folder, error) {
	if err := MakeEmpty(dir); err != nil {
		return nil, err
	}
	// Exclusive creation decides between two runs that both found the folder empty.
	f, err := lock(dir, os.O_EXCL)
	if err != nil {
		return nil, err
	}
	if err := f.Start(experiment, log); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Open locks the folder of an earlier run, and changes nothing until [Folder.Start].
func Open(dir string) (*Folder, error) {
	if _, err := os.Stat(filepath.Join(dir, experimentFile)); err != nil {
		return nil, fmt.Errorf("%w; name the folder of a run", err)
	}
	return lock(dir, 0)
}

func lock(dir string, flag int) (*Folder, error) {
	f := &Folder{dir: dir}
	f.lock = flock.New(f.path(lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR|flag), flock.SetPermissions(0o666))
	locked, err := f.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("the folder %s is in use by another run; wait for that to end, or stop it", dir)
	}
	return f, nil
}

// Experiment returns the path of the settings of a run that is not in use.
func Experiment(dir string) (string, error) {
	f, err := Open(dir)
	if err != nil {
		return "", err
	}
	return f.path(experimentFile), f.Close()
}

// Unfinished returns the settings of a run that has no checkpoint, unless starting it again would replace a finished model.
func (f *Folder) Unfinished() ([]byte, error) {
	var summary struct{ Status string }
	if text, err := os.ReadFile(f.path(summaryFile)); err == nil && json.Unmarshal(text, &summary) == nil && summary.Status == "finished" {
		return nil, fmt.Errorf("the run in %s has finished, and has no checkpoint to train on from; run %s to repeat it",
			f.dir, f.path(experimentFile))
	}
	return os.ReadFile(f.path(experimentFile))
}

// Start writes the settings, drops the summary from before a resumption, and sends log to the folder until [Folder.Close].
func (f *Folder) Start(experiment []byte, log *Log) (err error) {
	if err := f.replace(experimentFile, experiment); err != nil {
		return err
	}
	if err := os.Remove(f.path(summaryFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	const appending = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	file, err := os.OpenFile(f.path("log.jsonl"), appending, 0o666)
	if err != nil {
		return err
	}
	f.log = log
	log.file.Store(file)
	if f.metrics, err = os.OpenFile(f.path(metricsFile), appending, 0o666); err != nil {
		return err
	}
	if _, err := f.metricsEnd(0); err == nil {
		return nil
	}
	return errors.Join(os.Truncate(f.path(metricsFile), 0), f.AddMetrics(MetricsHeader))
}

// AddMetrics appends a row to metrics.csv, where readers see it at once.
func (f *Folder) AddMetrics(row []string) error {
	return WriteCSV(f.metrics, row)
}

// Metrics reads the rows of metrics.csv below its header.
func (f *Folder) Metrics() ([][]string, error) {
	text, err := os.ReadFile(f.path(metricsFile))
	if err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path(metricsFile), err)
	}
	return rows[min(1, len(rows)):], nil
}

// CheckMetrics refuses a metrics.csv that has fewer rows.
func (f *Folder) CheckMetrics(rows int) (err error) {
	if rows > 0 {
		_, err = f.metricsEnd(rows)
	}
	return err
}

// KeepMetrics drops all but the first rows of metrics.csv.
func (f *Folder) KeepMetrics(rows int) error {
	end, err := f.metricsEnd(rows)
	if err != nil {
		return err
	}
	return os.Truncate(f.path(metricsFile), end)
}

func (f *Folder) metricsEnd(rows int) (int64, error) {
	text, err := os.ReadFile(f.path(metricsFile))
	rest, whole := text, err == nil
	for line := 0; whole && line <= rows; line++ {
		_, rest, whole = bytes.Cut(rest, []byte("\n"))
	}
	if !whole {
		return 0, errors.Join(err, fmt.Errorf("%s lacks some of the %d epochs before the checkpoint; restore it", f.path(metricsFile), rows))
	}
	return int64(len(text) - len(rest)), nil
}

// WriteSummary replaces summary.json.
func (f *Folder) WriteSummary(text []byte) error { return f.replace(summaryFile, text) }

// WritePhase keeps a single phase in dir, with its settings and any encoded model that it started from.
func WritePhase(dir string, experiment, phase, start []byte) error {
	f := Folder{dir: dir}
	return errors.Join(f.replace(experimentFile, experiment), f.replace(phaseFile, phase), f.WriteStart(start))
}

// replace is atomic, except on Windows.
func (f *Folder) replace(name string, content []byte) error {
	if err := maybe.WriteFile(f.path(name), content, 0o666); err != nil {
		return fmt.Errorf("cannot write %s: %w", f.path(name), err)
	}
	return nil
}

func (f *Folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *Folder) has(name string) bool {
	_, err := os.Stat(f.path(name))
	return err == nil
}

// Close ends the metrics and the log, and gives up the lock.
func (f *Folder) Close() (err error) {
	if f.log != nil {
		err = f.log.file.Swap(nil).Close()
	}
	if f.metrics != nil {
		err = errors.Join(err, f.metrics.Close())
	}
	return errors.Join(err, f.lock.Close())
}

// WriteModel replaces [ModelFile].
func (f *Folder) WriteModel(m modelfile.Model) error {
	content, err := m.Encode()
	if err != nil {
		return err
	}
	return f.replace(ModelFile, content)
}

// WriteStart keeps an encoded model as [StartFile], unless it is nil or the folder has one.
func (f *Folder) WriteStart(content []byte) error {
	if content == nil || f.has(StartFile) {
		return nil
	}
	return f.replace(StartFile, content)
}

// OpenModel opens a safetensors file, or the model in a run's folder.
func OpenModel(path string) (*modelfile.File, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return modelfile.Open(path)
	}
	file := filepath.Join(path, ModelFile)
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the folder %s has no %s; name the folder of a run that has saved its model", path, ModelFile)
	}
	return modelfile.Open(file)
}
