package cli

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/settle-sim/settle/runner"
)

// runTrace is the file of run's --trace. It is made at the first write, so it may lie in the run's new folder, and a
// run that is refused leaves an earlier trace alone.
type runTrace struct {
	path string
	file *os.File
}

// check refuses a path that cannot take the trace of an experiment whose run is in dir.
func (t *runTrace) check(e *runner.Experiment, args []string, dir string) error {
	if t.path == "" {
		return nil
	}
	if err := cmp.Or(checkNotInput(inputsOf(e, args), "--trace", t.path), checkOutsideFolder(dir, "--trace", t.path)); err != nil {
		return err
	}
	if isFolder(t.path) || !isFolder(filepath.Dir(t.path)) && !liesIn(dir, t.path) {
		return &runner.InputError{Where: "--trace", Message: "cannot write " + t.path + "; name a file in a folder that exists"}
	}
	return nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// addTo asks for the trace, if there is to be one.
func (t *runTrace) addTo(options runner.Options) runner.Options {
	if t.path != "" {
		options.Trace = t
	}
	return options
}

func (t *runTrace) Write(text []byte) (_ int, err error) {
	if t.file == nil {
		t.file, err = os.Create(t.path)
	}
	if err != nil {
		return 0, err
	}
	return t.file.Write(text)
}

func (t *runTrace) close() error {
	if t.file == nil {
		return nil
	}
	return t.file.Close()
}
