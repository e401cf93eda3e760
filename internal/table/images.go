package table

import (
	"math"
	"slices"
)

// Images are the samples of a NumPy array with three or four axes. Their elements stay packed, with channels first.
type Images struct {
	Rows  int
	Shape []int // height and width, after the channels if there are several
	array *array
}

// Packed returns the bytes of all the images, and says whether each is a pixel from 0 to 255.
func (m *Images) Packed() (data []byte, areBytes bool) {
	return m.array.data, m.array.kind == 'u' && m.array.size == 1
}

// At returns one pixel of image r.
func (m *Images) At(r, pixel int) float64 { return m.array.number(m.array.element(r, pixel)) }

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
	if err := a.loadAll(); err != nil {
		return nil, t.Refuse("%v", err)
	}
	t.arrays, t.Names = t.arrays[1:], t.Names[a.width:]
	t.Nominal = map[int]bool{0: t.Nominal[a.width]}

	m, channels := &Images{Rows: a.rows, Shape: a.shape[1:], array: a}, 1
	if len(m.Shape) == 3 && hasChannelsLast(m.Shape) {
		t.Note("the images are taken as height × width × channels, %d × %d × %d, and their channels are moved first", m.Shape[0], m.Shape[1], m.Shape[2])
		channels = m.Shape[2]
		m.Shape = []int{channels, m.Shape[0], m.Shape[1]}
	}
	if len(m.Shape) == 3 && m.Shape[0] == 1 {
		m.Shape = m.Shape[1:]
	}
	if channels > 1 || a.fortran {
		a.planar(channels)
	}
	for r := 0; r < a.rows && a.kind == 'f'; r++ {
		for pixel := range a.width {
			if v := m.At(r, pixel); math.IsNaN(v) || math.Abs(v) > MaxNumber {
				return nil, t.RefuseLine(r+1, "the image has the value %v; correct it, or reshape the array to two axes, where NaN is a missing cell", v)
			}
		}
	}
	return m, nil
}

// hasChannelsLast takes two equal neighbours for the height and width, or else the shorter end for the channels.
func hasChannelsLast(shape []int) bool {
	if (shape[0] == shape[1]) != (shape[1] == shape[2]) && min(shape[0], shape[2]) > 4 {
		return shape[0] == shape[1]
	}
	return shape[2] < shape[0]
}

// planar rewrites the array in C order, with each of the interleaved channels as a plane.
func (a *array) planar(channels int) {
	target := a.data
	if a.fortran {
		target = make([]byte, len(a.data))
	}
	image := make([]byte, 0, a.width*a.size)
	for r := range a.rows {
		image = image[:0]
		for channel := range channels {
			for c := channel; c < a.width; c += channels {
				image = append(image, a.element(r, c)...)
			}
		}
		copy(target[r*len(image):], image)
	}
	a.data, a.fortran = target, false
}
