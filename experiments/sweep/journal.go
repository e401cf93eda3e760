package sweep

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/runner"
)

const journalFile = "trials.jsonl"

// journal has a line for each trial that need not run again. The other files of a sweep's folder follow from it.
type journal struct {
	earlier map[string]runner.Outcome // by trial
	file    *os.File                  // nil without a folder
	lock    *flock.Flock
}

type entry struct {
	ID string `json:"id"`
	runner.Outcome
}

// openJournal locks a folder that is absent, empty or a sweep's.
func openJournal(dir string) (*journal, error) {
	j := &journal{earlier: map[string]runner.Outcome{}}
	if dir == "" {
		return j, nil
	}
	path := filepath.Join(dir, journalFile)
	_, err := os.Stat(path)
	if err != nil {
		err = runfolder.MakeEmpty(dir)
	}
	if err == nil {
		j.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	}
	if err != nil {
		return nil, refuse("--out", "%v; choose a new or empty folder that can be written, or that of this sweep", err)
	}
	if j.lock, err = runfolder.Lock(dir); err != nil {
		return nil, errors.Join(refuse("--out", "%v", err), j.file.Close())
	}
	err = j.read(path)
	if err != nil {
		return nil, errors.Join(err, j.close())
	}
	return j, nil
}

// read drops a last line that a crash cut short.
func (j *journal) read(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	number := 0
	for line := range bytes.Lines(text) {
		var e entry
		if number++; json.Unmarshal(line, &e) != nil || e.Status() == runner.Failed {
			return &runner.InputError{Where: fmt.Sprintf("%s:%d", path, number), Message: "this is not a trial; delete the line, and its trial will run again"}
		}
		j.earlier[e.ID] = e.Outcome
	}
	return os.Truncate(path, int64(len(text)))
}

// add leaves out a trial that failed, so that the next attempt tries it again.
func (j *journal) add(id string, outcome runner.Outcome) error {
	if j.file == nil || outcome.Status() == runner.Failed {
		return nil
	}
	return json.NewEncoder(j.file).Encode(entry{id, outcome})
}

func (j *journal) close() error {
	if j.file == nil {
		return nil
	}
	return errors.Join(j.file.Close(), j.lock.Close())
}
