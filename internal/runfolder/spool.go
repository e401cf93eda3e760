package runfolder

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/settle-sim/settle/internal/modelfile"
)

// Spool keeps the last checkpoint of a run that has no folder, in a temporary file that only its user can read. The zero
// value has none.
type Spool struct{ file *os.File }

// WriteCheckpoint replaces the checkpoint by s. A failure leaves the earlier one.
func (p *Spool) WriteCheckpoint(s *modelfile.State) error {
	file, err := os.CreateTemp("", "settle-checkpoint-")
	if err == nil {
		_ = os.Remove(file.Name()) // Without a name it goes however the process ends. Windows refuses, and Close tries again.
		err = s.Write(file)
	}
	if err == nil {
		file, p.file = p.file, file
	}
	discard(file)
	if _, ofFile := errors.AsType[*os.PathError](err); ofFile {
		return fmt.Errorf("cannot keep a checkpoint for restarts: %w; give the run a folder, or set TMPDIR to one that has room", err)
	}
	return err
}

// UseCheckpoint calls use with the checkpoint, or with nil if there is none.
func (p *Spool) UseCheckpoint(use func(*modelfile.Checkpoint) error) error {
	if p.file == nil {
		return use(nil)
	}
	info, err := p.file.Stat()
	if err != nil {
		return err
	}
	c, err := modelfile.OpenCheckpoint(p.file, info.Size())
	if err != nil {
		return err
	}
	return use(c)
}

// Close drops the checkpoint.
func (p *Spool) Close() {
	discard(p.file)
	p.file = nil
}

func discard(file *os.File) {
	if file != nil {
		_ = file.Close() // Nobody will read it.
		if runtime.GOOS == "windows" {
			_ = os.Remove(file.Name())
		}
	}
}
