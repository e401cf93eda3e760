package table

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/settle-sim/settle/internal/mapped"
)

// Images are the samples of a NumPy array with three or four axes. Their elements stay packed, an image after another.
type Images struct {
	Rows   int
	Shape  []int // height and width, after the channels if there are several
	Packed *mapped.Bytes

	array       *array
	interleaved int // the channels, if they come last in Packed
}

// AreBytes reports whether each byte is a pixel from 0 to 255.
func (m *Images) AreBytes() bool { return m.array.kind == 'u' && m.array.size == 1 }

// Planar returns a packed image with its channels first. If that takes a copy, it is made in the buffer.
func (m *Images) Planar(image []byte, buffer *[]byte) []byte {
	if m.interleaved <= 1 {
		return image
	}
	*buffer = slices.Grow((*buffer)[:0], len(image))[:len(image)]
	size, step, to := m.array.size, m.array.size*m.interleaved, *buffer
	for channel := range m.interleaved {
		plane := to[channel*len(to)/m.interleaved:][:len(to)/m.interleaved]
		for b := range size {
			for i, from := b, channel*size+b; i < len(plane); i, from = i+size, from+step {
				plane[i] = image[from]
			}
		}
	}
	return to
}

// Numbers unpacks an image. The result reuses the buffer.
func (m *Images) Numbers(image []byte, buffer *[]float64) []float64 {
	a := m.array
	*buffer = slices.Grow((*buffer)[:0], a.width)[:a.width]
	numbers := *buffer
	if a.kind == 'f' && a.size == 4 && a.order == binary.LittleEndian { // The usual kind is spared a call for each pixel.
		for i := range numbers {
			numbers[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(image[4*i:])))
		}
		return numbers
	}
	for i := range numbers {
		numbers[i] = a.number(image[i*a.size:])
	}
	return numbers
}

// HasImages reports whether the table is one array of images, with at most one other array, of targets.
func (t *Table) HasImages() bool {
	if len(t.arrays) == 0 || len(t.arrays) > 2 || len(t.arrays) == 2 && len(t.arrays[1].shape) > 2 {
		return false
	}
	a := t.arrays[0]
	if len(t.arrays) == 2 && t.arrays[1].width > 1 && !IsTargetName(t.arrays[1].name) {
		return false
	}
	return !a.isText() && (len(a.shape) == 4 || len(a.shape) == 3 && slices.Min(a.shape[1:]) > 1)
}

// TakeImages reads the images of a table that has them, before its first row. The table keeps the other columns.
func (t *Table) TakeImages() (*Images, error) {
	a := t.arrays[0]
	if err := a.loadImages(); err != nil {
		return nil, t.Refuse("%v", err)
	}
	t.arrays, t.Names = t.arrays[1:], t.Names[a.width:]
	t.Nominal = map[int]bool{0: t.Nominal[a.width]}

	m := &Images{Rows: a.rows, Shape: a.shape[1:], Packed: a.whole, array: a}
	if len(m.Shape) == 3 && hasChannelsLast(m.Shape) {
		t.Note("the images are taken as height × width × channels, %d × %d × %d, and their channels are moved first", m.Shape[0], m.Shape[1], m.Shape[2])
		m.interleaved = m.Shape[2]
		m.Shape = []int{m.interleaved, m.Shape[0], m.Shape[1]}
	}
	if len(m.Shape) == 3 && m.Shape[0] == 1 {
		m.Shape = m.Shape[1:]
	}
	var err error
	if a.kind == 'f' {
		mapped.Guard([]*mapped.Bytes{m.Packed}, func() { err = t.checkPixels(m) })
	}
	if changed := m.Packed.Err(); changed != nil {
		err = t.Refuse("%v", mapped.ErrChanged)
	}
	return m, cmp.Or(t.ctx.Err(), err)
}

func (t *Table) checkPixels(m *Images) error {
	var buffer []float64
	size := len(m.Packed.Data) / m.Rows
	for r := 0; r < m.Rows && t.ctx.Err() == nil; r++ {
		for _, v := range m.Numbers(m.Packed.Data[r*size:], &buffer) {
			if !(math.Abs(v) <= MaxNumber) {
				return t.RefuseLine(r+1, "the image has the value %v; correct it, or reshape the array to two axes, where NaN is a missing cell", v)
			}
		}
	}
	return nil
}

// hasChannelsLast takes two equal neighbours for the height and width, or else the shorter end for the channels.
func hasChannelsLast(shape []int) bool {
	if (shape[0] == shape[1]) != (shape[1] == shape[2]) && min(shape[0], shape[2]) > 4 {
		return shape[0] == shape[1]
	}
	return shape[2] < shape[0]
}

// loadImages leaves the array in its file where it can, and otherwise copies it in C order.
func (a *array) loadImages() error {
	if !a.fortran {
		return a.loadFrom(a.source)
	}
	if err := a.loadAll(); err != nil {
		return err
	}
	ordered, err := mapped.Make(len(a.data))
	if err != nil {
		return err
	}
	for r := range a.rows {
		for c := range a.width {
			copy(ordered.Data[(r*a.width+c)*a.size:], a.element(r, c))
		}
	}
	a.whole, a.data, a.fortran = ordered, ordered.Data, false
	return nil
}
