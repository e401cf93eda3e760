package runfolder

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
)

// draftSuffix marks a file that is still being written. The next draft replaces one that a killed run has left.
const draftSuffix = ".pending"

// draft is a file that takes its name only once it is whole and on the disk.
type draft struct {
	file *os.File
	path string
}

func (f *Folder) draft(name string, write func(*os.File) error) (*draft, error) {
	file, err := os.Create(f.path(name + draftSuffix))
	if err != nil {
		return nil, err
	}
	d := &draft{file, f.path(name)}
	if err := write(file); err != nil {
		return nil, d.finish(err)
	}
	return d, nil
}

// finish flushes and closes the draft. It removes the draft if that fails, or if something else has.
func (d *draft) finish(failure error) error {
	if failure == nil {
		failure = d.file.Sync()
	}
	if err := errors.Join(failure, d.file.Close()); err != nil {
		_ = os.Remove(d.file.Name()) // It only takes up room.
		return err
	}
	return nil
}

func (d *draft) publish() error { return os.Rename(d.file.Name(), d.path) }

// replaceWith replaces a file at once, or leaves it as it was.
func (f *Folder) replaceWith(name string, write func(*os.File) error) error {
	d, err := f.draft(name, write)
	if err == nil {
		err = d.finish(nil)
	}
	if err == nil {
		err = d.publish()
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", f.path(name), err)
	}
	return nil
}

func (f *Folder) replace(name string, content []byte) error {
	return f.replaceWith(name, func(file *os.File) error {
		_, err := file.Write(content)
		return err
	})
}

// syncNames makes renames durable, on the systems that let a program ask for that.
func (f *Folder) syncNames() error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(f.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}
