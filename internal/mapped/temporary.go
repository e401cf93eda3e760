package mapped

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

// ErrNoRoom is wrapped by the error of a temporary file.
var ErrNoRoom = errors.New("is too large to keep in memory, and its temporary file failed")

func noRoom(cause error) error {
	return fmt.Errorf("%w (%w); set TMPDIR (on Windows, TMP) to a folder on a disk with room for it", ErrNoRoom, cause)
}

// createUnnamed returns a temporary file that is gone once it is closed, however the process ends.
func createUnnamed() (*os.File, error) {
	folder, err := os.OpenRoot(os.TempDir()) // Windows lets a file that is opened through a root be removed while it is open.
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	name := "settle-" + rand.Text()
	file, err := folder.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := folder.Remove(name); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// spill copies contents to a temporary file, and maps that for reading and writing.
func spill(contents io.Reader, length int) (*Bytes, error) {
	file, err := createUnnamed()
	if err != nil {
		return nil, noRoom(err)
	}
	var piece []byte
	for left := length; left > 0; left -= len(piece) {
		const most = 1 << 20
		piece, err = Append(piece[:0], Source{Reader: contents, Known: most}, min(left, most))
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		if _, err := file.Write(piece); err != nil {
			return nil, errors.Join(noRoom(err), file.Close())
		}
	}
	b, err := mapFile(file, length, mmap.RDWR)
	if err != nil {
		return nil, noRoom(err)
	}
	return b, nil
}

// zeros are written out, so that a full disk is an error now and not a fault later.
type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// Make returns zeros to be written over.
func Make(length int) (*Bytes, error) {
	if length <= Budget() {
		return &Bytes{Data: make([]byte, length)}, nil
	}
	return spill(zeros{}, length)
}

// Arena hands out numbers from memory up to the [Budget], and then from temporary files. They must not outlive it.
type Arena struct {
	Held int // bytes in memory

	budget, total int
	files         []*Bytes
	spare         []byte // of the last file
}

// Floats returns zeros.
func (a *Arena) Floats(count int) ([]float64, error) {
	if a.total == 0 {
		a.budget = Budget()
	}
	length := 8 * count
	a.total += length
	if a.total <= a.budget {
		a.Held = a.total
		return make([]float64, count), nil
	}
	if len(a.spare) < length {
		file, err := spill(zeros{}, max(length, a.total/8)) // Files grow with the data, so they stay few.
		if err != nil {
			return nil, err
		}
		a.files, a.spare = append(a.files, file), file.Data
	}
	floats := unsafe.Slice((*float64)(unsafe.Pointer(&a.spare[0])), count)
	a.spare = a.spare[length:]
	return floats, nil
}

// Spilled reports whether some of the numbers are in files.
func (a *Arena) Spilled() bool { return a.files != nil }

// Prefetch announces that some of the arena's numbers, which follow so many others, will soon be read.
func (a *Arena) Prefetch(floats []float64, after int) {
	if 8*after >= a.Held {
		prefetch(unsafe.Pointer(&floats[0]), 8*len(floats))
	}
}
