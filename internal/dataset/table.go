package dataset

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"

	"github.com/klauspost/compress/gzip"
)

// The limits on a table. docs/data.md states them.
const (
	maxFileBytes  = 8 << 30 // packed or unpacked
	maxRowBytes   = 16 << 20
	maxColumns    = 100_000 // also of a node's units
	maxCells      = 500_000_000
	maxCategories = 10_000
	// A packed file may unpack to freeBytes, and to maxPacking times its size on top.
	freeBytes, maxPacking = 4 << 20, 400
)

var errBomb = fmt.Errorf("unpacks to more than %d times its size, or to more than %d GiB; if it is real data, unpack or shorten it", maxPacking, maxFileBytes>>30)

// table is a text or NumPy file that is being read.
type table struct {
	source
	names      []string // "1", "2", … if there is no header
	headerless bool
	arrays     bool // the names are those of an archive's arrays
	hasTest    bool // the archive has arrays for testing too
	notation   notation
	notes      []string
	// next returns a row's cells, which last until the next call, or io.EOF.
	next  func() ([][]byte, error)
	line  int // where that row began
	close func() error
}

func (t *table) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *table) refuseLine(line int, format string, args ...any) error {
	return refuse(t.key, "%s:%d: %s", t.path, line, fmt.Sprintf(format, args...))
}

func (t *table) refuseCell(line, column int, format string, args ...any) error {
	return t.refuseLine(line, "column %d (%.60q): %s", column+1, t.names[column], fmt.Sprintf(format, args...))
}

// numberColumns names the columns of a table that has no header.
func (t *table) numberColumns(width int) {
	t.headerless, t.names = true, make([]string, width)
	for c := range t.names {
		t.names[c] = strconv.Itoa(c + 1)
	}
}

// openTable reads up to the first row. The contents tell the kind of file. A row with an expected name is the header.
func openTable(ctx context.Context, from source, form Form, expected []string) (*table, error) {
	open := func(path string) (fs.File, error) { return os.Open(path) }
	if from.embedded {
		open = func(name string) (fs.File, error) { return embedded.Open("builtin/" + name + ".csv") }
	}
	file, err := open(from.path)
	if err != nil {
		return nil, refuse(from.key, "%v", err)
	}
	t := &table{source: from, close: file.Close}
	if err := t.start(ctx, file, form, expected); err != nil {
		file.Close()
		return nil, err
	}
	return t, nil
}

func (t *table) start(ctx context.Context, file fs.File, form Form, expected []string) error {
	info, err := file.Stat()
	if err != nil {
		return t.refuse("%v", err)
	}
	if info.Size() > maxFileBytes {
		return t.refuse("is larger than %d GiB; use a part of it", maxFileBytes>>30)
	}
	contents := bufio.NewReaderSize(cancellable{ctx, file}, 1<<16)
	starts := func(magic string) bool {
		head, _ := contents.Peek(len(magic))
		return bytes.Equal(head, []byte(magic))
	}
	if at, ok := file.(io.ReaderAt); ok && starts("PK\x03\x04") {
		return t.startArchive(ctx, at, info.Size())
	}
	if starts(string(gzipMagic)) {
		packed := &countingReader{reader: contents} // after the buffer, whose unread bytes would raise a bomb's allowance
		unpacked, err := gzip.NewReader(packed)
		if err != nil {
			return t.refuse("is damaged (%v); copy it again", err)
		}
		contents = bufio.NewReaderSize(&countingReader{reader: unpacked, packed: packed}, 1<<16)
	}
	if starts("\x93NUMPY") {
		return t.startArray(contents)
	}
	return t.startText(contents, form, expected)
}

// countingReader counts the bytes read. Given that of a packed file, it stops a decompression bomb.
type countingReader struct {
	reader io.Reader
	bytes  int64
	packed *countingReader
}

func (c *countingReader) Read(p []byte) (int, error) {
	if c.packed != nil && isBomb(c.packed.bytes, c.bytes) {
		return 0, errBomb
	}
	n, err := c.reader.Read(p)
	c.bytes += int64(n)
	return n, err
}

func isBomb(packed, unpacked int64) bool {
	return unpacked > min(maxFileBytes, freeBytes+maxPacking*packed)
}
