package runfolder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/settle-sim/settle/internal/modelfile"
	"github.com/settle-sim/settle/internal/setting"
)

const (
	checkpointFile = "checkpoint.safetensors"
	previousFile   = "checkpoint.previous.safetensors"
)

// WriteCheckpoint writes s, and returns the step that makes it the checkpoint, durably, and keeps the one before. That
// step waits for the disk, and may run beside the folder's other methods. A failure of either loses no checkpoint.
func (f *Folder) WriteCheckpoint(s *modelfile.State) (commit func() error, err error) {
	explain := func(err error) error {
		return fmt.Errorf("cannot write a checkpoint: %w; the earlier ones are intact", err)
	}
	d, err := f.draft(checkpointFile, func(file *os.File) error { return s.Write(file) })
	if err != nil {
		return nil, explain(err)
	}
	return func() error {
		if err := d.finish(f.metrics.Sync()); err != nil { // A checkpoint counts on the rows of its epochs.
			return explain(err)
		}
		// Between the renames there is only the previous checkpoint, which is then the one that is read.
		if err := os.Rename(f.path(checkpointFile), f.path(previousFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := d.publish(); err != nil {
			return err
		}
		return f.syncNames()
	}, nil
}

// UseCheckpoint calls use with the newest checkpoint, or with nil if there is none.
func (f *Folder) UseCheckpoint(use func(*modelfile.Checkpoint) error) error {
	name := checkpointFile
	if !f.has(name) {
		name = previousFile
	}
	file, err := os.Open(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return use(nil)
	} else if err != nil {
		return refuse("%v", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	c, err := modelfile.OpenCheckpoint(file, info.Size())
	switch {
	case err == nil:
		return use(c)
	case errors.Is(err, modelfile.ErrNewer):
		return refuse("%s %v", f.path(name), err)
	case name == checkpointFile && f.has(previousFile):
		return refuse("%s is corrupt (%v); delete it, and resume again to go on from %s", f.path(name), err, previousFile)
	case f.finished():
		return refuse("%s is corrupt (%v), and there is no other; %s", f.path(name), err, f.trainOnFromModel())
	}
	return refuse("%s is corrupt (%v); delete it, and resume again to go on from the start", f.path(name), err)
}

// Unfinished returns the settings of a run that has no checkpoint, unless starting it again would replace a finished model.
func (f *Folder) Unfinished() ([]byte, error) {
	if f.finished() {
		return nil, fmt.Errorf("the run in %s has finished, and has no checkpoint; %s", f.dir, f.trainOnFromModel())
	}
	return os.ReadFile(f.path(experimentFile))
}

func (f *Folder) finished() bool {
	var summary struct{ Status string }
	text, err := os.ReadFile(f.path(summaryFile))
	return err == nil && json.Unmarshal(text, &summary) == nil && summary.Status == "finished" && f.has(ModelFile)
}

func (f *Folder) trainOnFromModel() string {
	return fmt.Sprintf("train on from its model with: settle run %s network.load=%s", f.path(experimentFile), f.dir)
}

func refuse(format string, args ...any) error { return setting.Refuse("", format, args...) }
