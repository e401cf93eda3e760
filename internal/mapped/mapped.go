// Package mapped holds data that need not fit in memory. Large contents stay in their file, or go to a temporary one if
// they had to be unpacked or parsed, and the system pages them in as they are used.
package mapped

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"github.com/settle-sim/settle/internal/machine"
)

// small contents are always copied, which leaves the user free to change their file.
const small = 16 << 20

// Budget returns the most bytes of one file that are kept in memory: an eighth of what the process may use.
var Budget = func() int {
	have := debug.SetMemoryLimit(-1) // This only reads the limit.
	if known := machine.Memory(); known > 0 {
		have = min(have, int64(known))
	}
	return int(min(have/8, math.MaxInt))
}

// ErrChanged is wrapped by the error of [Bytes.Err].
var ErrChanged = errors.New("has been changed or cut short while in use, or can no longer be read")

// Bytes are contents in memory or in a mapped file, which is released when they are collected. So a slice of Data must
// not outlive them.
type Bytes struct {
	Data []byte // of the user's file, it may be read only under [Guard]

	mapping mmap.MMap
	large   bool // the system may not keep all of the mapping in memory
	file    *os.File
	first   fs.FileInfo // of the user's file, before anything was read
	faulted atomic.Bool
}

// Source is where contents come from.
type Source struct {
	Reader io.Reader
	Known  int // bytes that are known to be there; more are allocated only as they arrive
	// If Reader gives a stretch of a regular file as it is, these are that file and where the stretch starts.
	Path   string
	Info   fs.FileInfo
	Offset int64
}

// Load returns the source's next bytes, or io.ErrUnexpectedEOF. Unless they are [Bytes.InPlace], it has read past them.
func Load(from Source, length int) (*Bytes, error) {
	if from.Info != nil && from.Offset+int64(length) > from.Info.Size() {
		return nil, io.ErrUnexpectedEOF
	}
	if from.Info != nil && length > min(small, Budget()) {
		if b, err := inPlace(from, length); err == nil { // Some file systems cannot map.
			return b, nil
		}
	}
	if length > Budget() {
		return spill(from.Reader, length)
	}
	data, err := Append(nil, from, length)
	return &Bytes{Data: data}, err
}

// Append adds the source's next bytes to a slice, or returns io.ErrUnexpectedEOF.
func Append(data []byte, from Source, length int) ([]byte, error) {
	for end := len(data) + length; len(data) < end; {
		have := len(data)
		step := min(end-have, max(have, from.Known, 1<<16))
		if have == 0 && step > cap(data) {
			data = make([]byte, 0, step) // Unlike slices.Grow, this leaves fresh pages untouched.
		}
		data = slices.Grow(data, step)[:have+step]
		_, err := io.ReadFull(from.Reader, data[have:])
		if errors.Is(err, io.EOF) {
			return nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, err
		}
	}
	return data, nil
}

func inPlace(from Source, length int) (*Bytes, error) {
	file, err := os.Open(from.Path)
	if err != nil {
		return nil, err
	}
	b, err := mapFile(file, int(from.Offset)+length, mmap.RDONLY)
	if err != nil {
		return nil, err
	}
	b.Data, b.first = b.Data[from.Offset:], from.Info
	return b, b.Err()
}

// mapFile maps the start of a file, which it takes over.
func mapFile(file *os.File, length, protection int) (*Bytes, error) {
	mapping, err := mmap.MapRegion(file, length, protection, 0, 0)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	b := &Bytes{Data: mapping, mapping: mapping, large: length > Budget(), file: file}
	runtime.AddCleanup(b, func(file *os.File) {
		_ = mapping.Unmap() // Nobody is left to tell.
		_ = file.Close()
	}, file)
	return b, nil
}

// InPlace reports whether the bytes are those of the user's file.
func (b *Bytes) InPlace() bool { return b.first != nil }

// Prefetch announces that some of the bytes will soon be read.
func (b *Bytes) Prefetch(at, length int) {
	if b.large {
		prefetch(unsafe.Pointer(&b.Data[at]), length)
	}
}

// Held returns how many of the bytes take memory that the system cannot reclaim.
func (b *Bytes) Held() int {
	if b.mapping != nil {
		return 0
	}
	return len(b.Data)
}

// Err says whether what has been read so far may differ from the file as it first was. A file that has been deleted, or
// replaced by renaming another, is still whole here.
func (b *Bytes) Err() error {
	if !b.InPlace() {
		return nil
	}
	now, err := b.file.Stat()
	if err != nil || b.faulted.Load() || !os.SameFile(now, b.first) || now.Size() != b.first.Size() || !now.ModTime().Equal(b.first.ModTime()) {
		return fmt.Errorf("%s %w", b.file.Name(), ErrChanged)
	}
	return nil
}

// Guard calls read, on this goroutine. Touching a page that one of the files has lost would end the program. Here it
// only ends read, and shows in that file's [Bytes.Err].
func Guard(files []*Bytes, read func()) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		reason := recover()
		if reason == nil {
			return
		}
		fault, isFault := reason.(interface{ Addr() uintptr })
		for _, b := range files {
			if isFault && b.InPlace() && fault.Addr()-address(b.mapping) < uintptr(len(b.mapping)) {
				b.faulted.Store(true)
				return
			}
		}
		panic(reason)
	}()
	read()
}

func address(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }
