package runfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"github.com/settle-sim/settle/internal/modelfile"
)

const (
	checkpointFile = "checkpoint.safetensors"
	previousFile   = "checkpoint.previous.safetensors"
	pendingFile    = "checkpoint.pending"
)

// WriteCheckpoint makes c the checkpoint, durably, and keeps the one before. A failure loses neither. It may run
// beside the folder's other methods.
func (f *Folder) WriteCheckpoint(c *modelfile.Checkpoint) error {
	if err := f.writePending(c); err != nil {
		_ = os.Remove(f.path(pendingFile)) // it only takes up room
		return fmt.Errorf("cannot write a checkpoint: %w; the earlier ones are intact", err)
	}
	// Between the renames there is only the previous checkpoint, which is then the one that is read.
	if err := os.Rename(f.path(checkpointFile), f.path(previousFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(f.path(pendingFile), f.path(checkpointFile)); err != nil || runtime.GOOS == "windows" {
		return err
	}
	dir, err := os.Open(f.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (f *Folder) writePending(c *modelfile.Checkpoint) error {
	if err := f.metrics.Sync(); err != nil { // A checkpoint counts on the rows of its epochs.
		return err
	}
	file, err := os.Create(f.path(pendingFile))
	if err != nil {
		return err
	}
	if err = c.Write(file); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// ReadCheckpoint returns the newest checkpoint, or nil if there is none.
func (f *Folder) ReadCheckpoint() (*modelfile.Checkpoint, error) {
	for _, name := range []string{checkpointFile, previousFile} {
		content, err := os.ReadFile(f.path(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		c, err := modelfile.ParseCheckpoint(content)
		if errors.Is(err, modelfile.ErrNewer) {
			return nil, fmt.Errorf("%s %w", f.path(name), err)
		} else if err != nil {
			from := "the start"
			if name == checkpointFile && f.has(previousFile) {
				from = previousFile
			}
			return nil, fmt.Errorf("%s is corrupt (%w); delete it, and resume again to go on from %s", f.path(name), err, from)
		}
		return c, nil
	}
	return nil, nil
}
