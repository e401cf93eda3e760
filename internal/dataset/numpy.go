package dataset

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/x448/float16"
)

const maxArrayHeader = 1 << 16

var (
	elementType = regexp.MustCompile(`^([<>|=]?)(b1|[iu][1248]|f[248]|[US][1-9]\d{0,3})$`)
	partOfName  = regexp.MustCompile(`(?i)^(train|test)_?|_?(train|test)$`)
	targetName  = regexp.MustCompile(`(?i)^(y|labels?|targets?)$`)
	errPickled  = errors.New("holds Python objects or records, which are never loaded; save plain numbers or strings, as with astype(float)")
)

// array is a NumPy array, seen as rows. Its elements stay packed, and npyio reads only its header.
type array struct {
	name        string
	rows, width int
	shape       []int
	fortran     bool
	kind        byte
	size        int // of an element
	order       binary.ByteOrder
	contents    io.Reader
	data        []byte // one row, or everything in Fortran order
}

func readArrayHeader(contents *bufio.Reader) (header npy.Header, err error) {
	damaged := errors.New("has a damaged NumPy header; save it again")
	if start, _ := contents.Peek(12); len(start) < 12 || start[6] > 1 && binary.LittleEndian.Uint32(start[8:]) > maxArrayHeader {
		return header, damaged
	}
	defer func() {
		if recover() != nil { // npyio slices a malformed header out of range
			err = damaged
		}
	}()
	r, err := npy.NewReader(contents)
	if err != nil {
		return header, damaged
	}
	return r.Header, nil
}

func openArray(name string, contents *bufio.Reader) (*array, error) {
	header, err := readArrayHeader(contents)
	if err != nil {
		return nil, err
	}
	match := elementType.FindStringSubmatch(strings.Trim(header.Descr.Type, `'"`))
	if match == nil {
		return nil, fmt.Errorf("of type %.40s %w", header.Descr.Type, errPickled)
	}
	a := &array{name: name, rows: 1, width: 1, shape: header.Descr.Shape, fortran: header.Descr.Fortran, kind: match[2][0], order: binary.LittleEndian, contents: contents}
	if a.size, _ = strconv.Atoi(match[2][1:]); a.kind == 'U' {
		a.size *= 4
	}
	if match[1] == ">" {
		a.order = binary.BigEndian
	}
	for axis, length := range a.shape {
		if axis == 0 {
			a.rows = length
		} else {
			a.width *= length
		}
		if length < 1 || length > maxCells || a.width > maxColumns || a.rows*a.width > maxCells || a.width*a.size > maxRowBytes {
			return nil, fmt.Errorf("has the shape %v, but an array needs from 1 to %d values, in at most %d columns; save a part of it", a.shape, maxCells, maxColumns)
		}
	}
	return a, nil
}

// load makes row r available. Memory grows with the bytes that are there, not with those that the header promises.
func (a *array) load(r int) (err error) {
	switch length := a.width * a.size; {
	case !a.fortran:
		a.data = slices.Grow(a.data[:0], length)[:length]
		_, err = io.ReadFull(a.contents, a.data)
	case r == 0:
		var all bytes.Buffer
		_, err = io.CopyN(&all, a.contents, int64(a.rows*length))
		a.data = all.Bytes()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("is truncated: its header gives the shape %v; save it again", a.shape)
	}
	if err == nil && r == a.rows-1 {
		_, err = io.Copy(io.Discard, a.contents) // a checksum is tested at the end
	}
	return err
}

// element returns the bytes of a row's column, with further axes flattened in C order.
func (a *array) element(r, c int) []byte {
	if a.fortran {
		at := 0
		for axis := len(a.shape) - 1; axis > 0; axis-- {
			at, c = at*a.shape[axis]+c%a.shape[axis], c/a.shape[axis]
		}
		c = at*a.rows + r
	}
	return a.data[c*a.size:][:a.size]
}

// format appends an element as a text table would hold it, without loss.
func (a *array) format(cell, element []byte) []byte {
	var bits uint64
	switch {
	case a.kind == 'S':
		return append(cell, bytes.TrimRight(element, "\x00")...)
	case a.kind == 'U':
		for letter := range slices.Chunk(element, 4) {
			cell = utf8.AppendRune(cell, rune(a.order.Uint32(letter)))
		}
		return bytes.TrimRight(cell, "\x00")
	case a.size == 1:
		bits = uint64(element[0])
	case a.size == 2:
		bits = uint64(a.order.Uint16(element))
	case a.size == 4:
		bits = uint64(a.order.Uint32(element))
	default:
		bits = a.order.Uint64(element)
	}
	switch spare := 64 - 8*a.size; {
	case a.kind == 'i':
		return strconv.AppendInt(cell, int64(bits<<spare)>>spare, 10)
	case a.kind != 'f':
		return strconv.AppendUint(cell, bits, 10)
	case a.size == 2:
		return strconv.AppendFloat(cell, float64(float16.Frombits(uint16(bits)).Float32()), 'g', -1, 64)
	case a.size == 4:
		return strconv.AppendFloat(cell, float64(math.Float32frombits(uint32(bits))), 'g', -1, 64)
	}
	return strconv.AppendFloat(cell, math.Float64frombits(bits), 'g', -1, 64)
}

func (t *table) startArray(contents *bufio.Reader) error {
	a, err := openArray("", contents)
	if err != nil {
		return t.refuse("%v", err)
	}
	t.numberColumns(a.width)
	t.readArrays([]*array{a})
	return nil
}

// startArchive puts the arrays of an .npz file side by side. Of x_train and x_test, data.train takes the first.
func (t *table) startArchive(ctx context.Context, file io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return t.refuse("is damaged (%v); copy it again", err)
	}
	entries := slices.DeleteFunc(archive.File, func(f *zip.File) bool { return !strings.HasSuffix(f.Name, ".npy") })
	if len(entries) == 0 || len(entries) > mostArrays {
		return t.refuse("is a workbook or an archive, but not one of 1 to %d NumPy arrays; save the table as CSV", mostArrays)
	}
	name := func(f *zip.File) string { return strings.TrimSuffix(f.Name, ".npy") }
	in := func(part string) func(*zip.File) bool {
		return func(f *zip.File) bool {
			return strings.EqualFold(strings.Trim(partOfName.FindString(name(f)), "_"), part)
		}
	}
	if t.hasTest = slices.ContainsFunc(entries, in("train")) && slices.ContainsFunc(entries, in("test")); t.hasTest {
		wanted := in("test")
		if t.key == keyTrain {
			wanted = in("train")
		}
		entries = slices.DeleteFunc(entries, func(f *zip.File) bool { return !wanted(f) })
		t.note("only the arrays named for training and for testing are used, each for its purpose")
	}
	var arrays []*array
	var unpacked int64
	for _, f := range entries {
		if unpacked += int64(min(f.UncompressedSize64, maxFileBytes+1)); isBomb(size, unpacked) { // zip holds an entry to this size
			return t.refuse("%v", errBomb)
		}
		contents, err := f.Open()
		if err != nil {
			return t.refuse("is damaged (%v); copy it again", err)
		}
		a, err := openArray(cmp.Or(partOfName.ReplaceAllString(name(f), ""), name(f)), bufio.NewReader(cancellable{ctx, contents}))
		if err != nil {
			return t.refuse("the array %.60q %v", name(f), err)
		}
		arrays = append(arrays, a)
	}
	rows := slices.MaxFunc(arrays, func(a, b *array) int { return cmp.Compare(a.rows*a.width, b.rows*b.width) }).rows
	var features, targets []*array
	for _, a := range arrays {
		switch {
		case a.rows != rows && targetName.MatchString(a.name):
			return t.refuse("the array %q has %d rows, and the largest has %d; save a row for each sample", a.name, a.rows, rows)
		case a.rows != rows:
			t.note("the array %q is left out: it has %d rows, not %d", a.name, a.rows, rows)
		case targetName.MatchString(a.name):
			targets = append(targets, a)
		default:
			features = append(features, a)
		}
	}
	slices.SortStableFunc(features, func(a, b *array) int { return cmp.Compare(min(b.width, 2), min(a.width, 2)) })
	arrays, t.arrays = append(features, targets...), true
	for _, a := range arrays {
		if len(t.names)+a.width > maxColumns {
			return t.refuse("%v", errWide)
		}
		for c := range a.width {
			if t.names = append(t.names, a.name); a.width > 1 {
				t.names[len(t.names)-1] += "." + strconv.Itoa(c+1)
			}
		}
	}
	t.readArrays(arrays)
	return nil
}

const mostArrays = 1000

func (t *table) readArrays(arrays []*array) {
	cells := make([][]byte, len(t.names))
	t.next = func() ([][]byte, error) {
		r, column := t.line, 0
		if r == arrays[0].rows {
			return nil, io.EOF
		}
		t.line++
		for _, a := range arrays {
			if err := a.load(r); err != nil {
				return nil, t.refuse("%v", err)
			}
			for c := range a.width {
				cells[column] = a.format(cells[column][:0], a.element(r, c))
				column++
			}
		}
		return cells, nil
	}
}
