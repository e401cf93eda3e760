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

	"github.com/settle-sim/settle/internal/mapped"
)

const numpyMagic, maxArrayHeader = "\x93NUMPY", 1 << 16

var (
	elementType    = regexp.MustCompile(`^([<>|=]?)(b1|[iu][1248]|f[248]|[US][1-9]\d{0,3})$`)
	errArrayHeader = errors.New("has a damaged NumPy header; save it again")
	errPickled     = errors.New("holds Python objects or records, which are never loaded; save plain numbers or strings, as with astype(float)")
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
	source      mapped.Source // of the elements
	inArchive   bool          // which has its checksum and its length
	whole       *mapped.Bytes // if data has every row
	data        []byte        // or else one
	text        []byte        // of that row's strings
	classes     []int         // stand in for the elements of a one-hot array
}

func readArrayHeader(contents *bufio.Reader) (header npy.Header, err error) {
	defer func() {
		if recover() != nil { // npyio slices a malformed header out of range
			err = errArrayHeader
		}
	}()
	r, err := npy.NewReader(contents)
	if err != nil {
		return header, errArrayHeader
	}
	return r.Header, nil
}

// headerLength is where the elements start, given the first twelve bytes.
func headerLength(start []byte) int64 {
	if start[6] == 1 {
		return 10 + int64(binary.LittleEndian.Uint16(start[8:]))
	}
	return 12 + int64(binary.LittleEndian.Uint32(start[8:]))
}

// openArray reads the header of the source, which is a whole .npy file.
func openArray(name string, source mapped.Source) (*array, error) {
	contents := bufio.NewReader(source.Reader)
	start, _ := contents.Peek(12)
	if len(start) < 12 || start[6] > 1 && headerLength(start) > maxArrayHeader {
		return nil, errArrayHeader
	}
	skipped := headerLength(start)
	source.Reader, source.Offset, source.Known = contents, source.Offset+skipped, max(source.Known-int(skipped), 0)
	header, err := readArrayHeader(contents)
	if err != nil {
		return nil, err
	}
	match := elementType.FindStringSubmatch(strings.Trim(header.Descr.Type, `'"`))
	if match == nil {
		return nil, fmt.Errorf("of type %.40s %w", header.Descr.Type, errPickled)
	}
	a := &array{name: name, rows: 1, width: 1, shape: header.Descr.Shape, fortran: header.Descr.Fortran, kind: match[2][0], order: binary.LittleEndian, source: source}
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
		if length < 1 || length > MaxArrayRows || a.width > MaxColumns || a.width*a.size > MaxRowBytes || a.rows*a.width*a.size > MaxArrayBytes {
			return nil, fmt.Errorf("has the shape %v, but an array needs from 1 to %d rows, and at most %d columns and 1 TiB; save a part of it", a.shape, MaxArrayRows, MaxColumns)
		}
	}
	return a, nil
}

// explain words an error in reading the elements.
func (a *array) explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("is truncated: its header gives the shape %v; save it again", a.shape)
	}
	return err
}

// finish reads to the end, where a checksum is tested.
func (a *array) finish() (err error) {
	if a.inArchive || a.source.Info == nil {
		_, err = io.Copy(io.Discard, a.source.Reader)
	}
	return err
}

func (a *array) loadFrom(source mapped.Source) (err error) {
	length := a.rows * a.width * a.size
	if a.inArchive && length > source.Known {
		return a.explain(io.ErrUnexpectedEOF)
	}
	a.whole, err = mapped.Load(source, length)
	if err != nil {
		return a.explain(err)
	}
	a.data = a.whole.Data
	return a.finish()
}

// loadAll copies the array, so that its cells can be read without a guard.
func (a *array) loadAll() error {
	if a.whole != nil {
		return nil
	}
	return a.loadFrom(mapped.Source{Reader: a.source.Reader, Known: a.source.Known})
}

// load makes row r available.
func (a *array) load(r int) (err error) {
	a.text = a.text[:0]
	if a.whole != nil || a.fortran {
		return a.loadAll()
	}
	a.data, err = mapped.Append(a.data[:0], a.source, a.width*a.size)
	if err != nil || r < a.rows-1 {
		return a.explain(err)
	}
	return a.finish()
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
	case a.whole != nil:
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
	a.classes, a.width, a.data, a.whole = classes, 1, nil, new(mapped.Bytes)
	return nil
}

func (t *Table) startArray(source mapped.Source) error {
	a, err := openArray("", source)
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
