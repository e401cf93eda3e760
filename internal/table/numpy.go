package table

import (
	"bufio"
	"bytes"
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
	vouched     int    // bytes that are known to be there
	whole       bool   // data has every row
	data        []byte // or else one
	text        []byte // of that row's strings
	classes     []int  // stand in for the elements of a one-hot array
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
		if length < 1 || length > MaxCells || a.width > MaxColumns || a.rows*a.width > MaxCells || a.width*a.size > MaxRowBytes {
			return nil, fmt.Errorf("has the shape %v, but an array needs from 1 to %d values, in at most %d columns; save a part of it", a.shape, MaxCells, MaxColumns)
		}
	}
	return a, nil
}

// read makes the next rows the array's data. Memory grows with the bytes that are there, and not with those that the
// header promises, unless a checked archive vouches for them.
func (a *array) read(rows int, last bool) error {
	length := rows * a.width * a.size
	a.data = a.data[:0]
	for len(a.data) < length {
		have := len(a.data)
		step := min(length-have, max(have, a.vouched, 1<<16))
		a.data = slices.Grow(a.data, step)[:have+step]
		_, err := io.ReadFull(a.contents, a.data[have:])
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("is truncated: its header gives the shape %v; save it again", a.shape)
		} else if err != nil {
			return err
		}
	}
	if last {
		_, err := io.Copy(io.Discard, a.contents) // A checksum is tested at the end.
		return err
	}
	return nil
}

func (a *array) loadAll() error {
	if a.whole {
		return nil
	}
	a.whole = true
	return a.read(a.rows, true)
}

// load makes row r available.
func (a *array) load(r int) error {
	a.text = a.text[:0]
	if a.whole || a.fortran {
		return a.loadAll()
	}
	return a.read(1, r == a.rows-1)
}

// element returns the bytes of a row's column, with further axes flattened in C order.
func (a *array) element(r, c int) []byte {
	switch {
	case a.fortran:
		at := 0
		for axis := len(a.shape) - 1; axis > 0; axis-- {
			at, c = at*a.shape[axis]+c%a.shape[axis], c/a.shape[axis]
		}
		c = at*a.rows + r
	case a.whole:
		c += r * a.width
	}
	return a.data[c*a.size:][:a.size]
}

func (a *array) isText() bool { return a.kind == 'S' || a.kind == 'U' }

// cell returns a column of the row that was loaded last.
func (a *array) cell(r, c int) Cell {
	if a.classes != nil {
		return Cell{Number: float64(a.classes[r])}
	}
	element := a.element(r, c)
	if !a.isText() {
		return numberCell(a.number(element))
	}
	if a.kind == 'U' {
		start := len(a.text)
		for letter := range slices.Chunk(element, 4) {
			a.text = utf8.AppendRune(a.text, rune(a.order.Uint32(letter)))
		}
		element = a.text[start:]
	}
	return notation{}.cell(bytes.TrimRight(element, "\x00"))
}

func (a *array) number(element []byte) float64 {
	var bits uint64
	switch a.size {
	case 1:
		bits = uint64(element[0])
	case 2:
		bits = uint64(a.order.Uint16(element))
	case 4:
		bits = uint64(a.order.Uint32(element))
	default:
		bits = a.order.Uint64(element)
	}
	switch spare := 64 - 8*a.size; {
	case a.kind == 'i':
		return float64(int64(bits<<spare) >> spare)
	case a.kind != 'f':
		return float64(bits)
	case a.size == 2:
		return float64(float16.Frombits(uint16(bits)).Float32())
	case a.size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// collapse makes a one-hot array one column of classes, and leaves any other as it is.
func (a *array) collapse() error {
	if len(a.shape) != 2 || a.width < 2 || a.isText() {
		return nil
	}
	if err := a.loadAll(); err != nil {
		return err
	}
	classes := make([]int, 0, a.rows)
	for r := range a.rows {
		for c := range a.width {
			switch v := a.number(a.element(r, c)); {
			case v == 1 && len(classes) == r:
				classes = append(classes, c)
			case v != 0:
				return nil
			}
		}
		if len(classes) == r {
			return nil
		}
	}
	a.classes, a.width, a.data = classes, 1, nil
	return nil
}

func (t *Table) startArray(contents *bufio.Reader) error {
	a, err := openArray("", contents)
	if err != nil {
		return t.Refuse("%v", err)
	}
	t.numberColumns(a.width)
	t.readArrays([]*array{a})
	return nil
}

// readArrays puts the arrays side by side.
func (t *Table) readArrays(arrays []*array) {
	t.arrays, t.binary = arrays, true
	rows := arrays[0].rows
	var cells []Cell
	t.next = func() ([]Cell, error) {
		r := t.Line
		if r == rows {
			return nil, io.EOF
		}
		t.Line++
		cells = cells[:0]
		for _, a := range t.arrays {
			if err := a.load(r); err != nil {
				return nil, t.Refuse("%v", err)
			}
			for c := range a.width {
				cells = append(cells, a.cell(r, c))
			}
		}
		return cells, nil
	}
}
