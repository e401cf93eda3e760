package sweep

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/gofrs/flock"

	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/runner"
)

const journalFile = "trials.jsonl"

// journal has a line for each trial that need not run again. The other files of a sweep's folder follow from it.
type journal struct {
	earlier  map[string]runner.Outcome // by trial
	outdated map[string]bool           // the trials that other versions of the program ran
	file     *os.File                  // nil without a folder
	lock     *flock.Flock
}

type entry struct {
	ID      string `json:"id"`
	Version string `json:"version"`
	runner.Outcome
}

// version is that of the simulator in this program. Another may compute otherwise, so its trials are not ranked beside ours.
var version = sync.OnceValue(func() string {
	release := runfolder.ThisPlatform().Versions["github.com/settle-sim/settle"]
	if release != "" && release != "(devel)" && !strings.HasSuffix(release, "+dirty") {
		return release
	}
	// Builds from edited sources share a version, so only the program itself tells them apart.
	path, _ := os.Executable() // Without a path, opening fails.
	program, err := os.Open(path)
	if err != nil {
		return release
	}
	defer program.Close()
	sum := xxhash.New()
	_, _ = io.Copy(sum, program) // A part gives another sum, and trials run again.
	return fmt.Sprintf("%s %x", release, sum.Sum64())
})

// openJournal locks a folder that is absent, empty or a sweep's.
func openJournal(dir string) (*journal, error) {
	j := &journal{earlier: map[string]runner.Outcome{}, outdated: map[string]bool{}}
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
		if e.Version == version() {
			j.earlier[e.ID] = e.Outcome
		} else {
			j.outdated[e.ID] = true
		}
	}
	return os.Truncate(path, int64(len(text)))
}

// add leaves out a trial that failed, so that the next attempt tries it again.
func (j *journal) add(id string, outcome runner.Outcome) error {
	if j.file == nil || outcome.Status() == runner.Failed {
		return nil
	}
	return json.NewEncoder(j.file).Encode(entry{id, version(), outcome})
}

func (j *journal) close() error {
	if j.file == nil {
		return nil
	}
	return errors.Join(j.file.Close(), j.lock.Close())
}
