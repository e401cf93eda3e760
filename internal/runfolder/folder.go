// Package runfolder keeps the files of a run.
package runfolder

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	experimentFile = "experiment.yaml"
	metricsFile    = "metrics.csv"
	summaryFile    = "summary.json"
	phaseFile      = "phase.json"
	logFile        = "log.jsonl"
)

// The files of a run that hold a model.
const (
	ModelFile = "model.safetensors"
	StartFile = "start.safetensors" // the parameters that the run loaded
)

// Copy is an input that a folder keeps, so that its run can be resumed or repeated without the original.
type Copy struct {
	Name  string
	Write func(io.Writer) error
}

// MetricsHeader names the first columns of metrics.csv.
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

// firstFiles are those that a run may leave if it is killed before it has written its settings.
var firstFiles = []string{lockFile, experimentFile + draftSuffix, StartFile + draftSuffix}

func isFirstFile(name string) bool {
	final, isDraft := strings.CutSuffix(name, draftSuffix)
	return slices.Contains(firstFiles, name) || isDraft && edgeFile.MatchString(final)
}

// MakeEmpty makes dir if it is absent, and refuses it if it holds anything but the traces of a run that never began.
func MakeEmpty(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !isFirstFile(e.Name()) }) {
		return fmt.Errorf("the folder %s is not empty", dir)
	}
	return err
}

// Create starts a run in dir, which must be absent or empty, and is so again after a failure.
func Create(dir string, experiment []byte, copies []Copy, log *Log) (*Folder, error) {
	if err := MakeEmpty(dir); err != nil {
		return nil, err
	}
	f, err := lock(dir)
	if err != nil {
		return nil, err
	}
	if err := MakeEmpty(dir); err != nil { // Another run may have come and gone.
		return nil, errors.Join(err, f.Close())
	}
	if err = f.writeFirst(experiment, copies); err == nil {
		err = f.open(log)
	}
	if err != nil {
		f.remove(copies, experimentFile, logFile, metricsFile)
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// writeFirst writes the copies, which may take long, before any file takes its name.
func (f *Folder) writeFirst(experiment []byte, copies []Copy) error {
	if len(copies) == 0 {
		return f.replace(experimentFile, experiment)
	}
	return f.replaceWith(copies[0].Name, func(file *os.File) error {
		if err := copies[0].Write(file); err != nil {
			return err
		}
		if err := file.Sync(); err != nil {
			return err
		}
		return f.writeFirst(experiment, copies[1:])
	})
}

func (f *Folder) remove(copies []Copy, names ...string) {
	for _, c := range copies {
		names = append(names, c.Name)
	}
	for _, name := range names {
		_ = os.Remove(f.path(name)) // It may never have been made.
	}
}

// Open locks the folder of an earlier run, and changes nothing until [Folder.Resume].
func Open(dir string) (*Folder, error) {
	if _, err := os.Stat(filepath.Join(dir, experimentFile)); err != nil {
		return nil, fmt.Errorf("%w; name the folder of a run", err)
	}
	return lock(dir)
}

func lock(dir string) (*Folder, error) {
	held, err := Lock(dir)
	return &Folder{dir: dir, lock: held}, err
}

// HoldsRun reports whether a run has begun in dir.
func HoldsRun(dir string) bool { return (&Folder{dir: dir}).has(experimentFile) }

// Locked reports false on a file system that has no locks.
func (f *Folder) Locked() bool { return f.lock.Locked() }

// Experiment returns the path of the settings of a run that is not in use.
func Experiment(dir string) (string, error) {
	f, err := Open(dir)
	if err != nil {
		return "", err
	}
	return f.path(experimentFile), f.Close()
}

// Resume writes the settings, and drops the summary from before.
func (f *Folder) Resume(experiment []byte, log *Log) error {
	if err := f.replace(experimentFile, experiment); err != nil {
		return err
	}
	if err := os.Remove(f.path(summaryFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return f.open(log)
}

// open opens the metrics, and sends log to the folder until [Folder.Close].
func (f *Folder) open(log *Log) error {
	const appending = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	file, err := os.OpenFile(f.path(logFile), appending, 0o666)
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

// WritePhase keeps a single phase in the empty folder dir, with its settings and the copies of its inputs. A failure
// leaves the folder empty.
func WritePhase(dir string, experiment, phase []byte, copies []Copy) error {
	f := Folder{dir: dir}
	err := f.writeFirst(experiment, copies)
	if err == nil {
		err = f.replace(phaseFile, phase)
	}
	if err != nil {
		f.remove(copies, experimentFile)
	}
	return err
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
