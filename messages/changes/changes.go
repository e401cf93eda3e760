// Package changes codes how a matrix differs from a receiver's copy of it, roughly in a few bits or exactly.
//
// A code is a series of entries, each a version, a length and that many bytes. Version 0 ends it, so a code of zeros
// changes nothing. An entry holds rows, each with:
//
//	its distance from the last row, where 0 ends the entry
//	whether it is exact, and a width in bits
//	unless it is exact, the step between levels, as a float32
//	whether only some units follow, and if so a bit for each that says which
//	for each of those a level of that width, or how far the number's binary form has moved
package changes

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/settle-sim/settle/tensor"
)

// MostBits is the finest that a rough change can be.
const MostBits = 16

const widthBits = 6

// Grain says how coarsely changes are coded. Its zero value is exact.
type Grain struct {
	Threshold float64 // smaller changes are left out
	Bits      int     // for each change, or 0 for as many as it takes
}

// Coder holds the storage that coding needs. Its zero value is ready.
type Coder[T tensor.Float] struct {
	entry writer
	units []int32 // of the row at hand, those that change
}

// Append adds an entry that brings the rows of known toward those of actual, and changes known as the receiver will.
// What still differs is the remainder. If no row has anything to say, it adds nothing.
func (c *Coder[T]) Append(code []byte, version uint32, rows tensor.Rows, known, actual *tensor.Matrix[T], g Grain) []byte {
	c.entry = writer{bytes: c.entry.bytes[:0]}
	last := int32(-1)
	for _, r := range rows {
		from, to := known.Row(int(r)), actual.Row(int(r))
		peak, usual := c.survey(from, to, g.Threshold)
		if len(c.units) == 0 {
			continue
		}
		c.entry.number(uint64(r-last), 1)
		last = r
		step := float32(math.Ldexp(peak, 1-g.Bits))
		if g.Bits == 0 || usual < g.Bits || step == 0 || !tensor.Finite(float64(step)) {
			c.putExact(from, to, usual)
		} else {
			c.putRough(from, to, step, g.Bits)
		}
	}
	if last < 0 {
		return code
	}
	c.entry.number(0, 1)
	entry := c.entry.finish()
	code = binary.AppendUvarint(code, uint64(version))
	code = binary.AppendUvarint(code, uint64(len(entry)))
	return append(code, entry...)
}

// survey lists the units to send. It returns their largest change, and the mean length of an exact one.
func (c *Coder[T]) survey(from, to []T, threshold float64) (peak float64, usual int) {
	c.units = c.units[:0]
	for u := range to {
		moved, change := distance(from[u], to[u]), math.Abs(float64(to[u]-from[u]))
		if moved == 0 || change < threshold {
			continue
		}
		c.units = append(c.units, int32(u))
		peak, usual = max(peak, change), usual+bits.Len64(moved)
	}
	return peak, min(usual/max(len(c.units), 1), 1<<widthBits-1)
}

func (c *Coder[T]) putExact(from, to []T, usual int) {
	c.entry.flag(true)
	c.entry.put(uint64(usual), widthBits)
	c.putUnits(len(to))
	for _, u := range c.units {
		c.entry.number(distance(from[u], to[u]), usual)
		from[u] = to[u]
	}
}

// putRough cuts the range of the changes into equal steps, and sends the middle of the one in which each lies. So even
// one bit halves the largest difference.
func (c *Coder[T]) putRough(from, to []T, step float32, width int) {
	c.entry.flag(false)
	c.entry.put(uint64(width), widthBits)
	c.entry.put(uint64(math.Float32bits(step)), 32)
	c.putUnits(len(to))
	levels := float64(int(1) << width)
	for _, u := range c.units {
		level := uint64(min(max(float64(to[u]-from[u])/float64(step)+levels/2, 0), levels-1))
		c.entry.put(level, width)
		from[u] += middle[T](level, step, width)
	}
}

func (c *Coder[T]) putUnits(all int) {
	some := len(c.units) < all
	c.entry.flag(some)
	for u, next := 0, 0; some && u < all; u++ {
		listed := next < len(c.units) && int(c.units[next]) == u
		c.entry.flag(listed)
		if listed {
			next++
		}
	}
}

// Apply makes the changes of the entries after a version, and appends the rows that they reach to rows, in order and
// once each. It reports whether the code was well formed for a matrix of that shape.
func (c *Coder[T]) Apply(code []byte, after uint32, known *tensor.Matrix[T], rows tensor.Rows) (_ tensor.Rows, ok bool) {
	for {
		version, entry, rest, whole := cut(code)
		if !whole || version == 0 {
			slices.Sort(rows)
			return slices.Compact(rows), whole
		}
		code = rest
		if version <= uint64(after) {
			continue
		}
		in := reader{bytes: entry}
		for r, gap := -1, in.number(1); gap > 0; gap = in.number(1) {
			if gap >= uint64(known.Rows-r) {
				return rows, false
			}
			r += int(gap)
			rows = append(rows, int32(r))
			c.applyRow(&in, known.Row(r))
		}
		if in.faulty {
			return rows, false
		}
	}
}

func (c *Coder[T]) applyRow(in *reader, row []T) {
	exact, width := in.flag(), int(in.get(widthBits))
	var step float32
	if !exact {
		step = math.Float32frombits(uint32(in.get(32)))
		in.faulty = in.faulty || width < 1 || width > MostBits
	}
	some := in.flag()
	c.units = c.units[:0]
	for u := range row {
		if !some || in.flag() {
			c.units = append(c.units, int32(u))
		}
	}
	for _, u := range c.units {
		if exact {
			row[u] = shifted(row[u], in.number(width))
		} else {
			row[u] += middle[T](in.get(width), step, width)
		}
	}
}

// After returns the entries of a code that come after a version.
func After(code []byte, version uint32) []byte {
	for {
		first, _, rest, _ := cut(code)
		if first == 0 || first > uint64(version) {
			return code
		}
		code = rest
	}
}

// cut takes the first entry off a code. At the end, its version is 0.
func cut(code []byte) (version uint64, entry, rest []byte, whole bool) {
	version, n := binary.Uvarint(code)
	if version == 0 {
		return 0, nil, nil, n > 0 || len(code) == 0
	}
	length, m := binary.Uvarint(code[n:])
	if m <= 0 || length > uint64(len(code)-n-m) {
		return 0, nil, nil, false
	}
	code = code[n+m:]
	return version, code[:length], code[length:], true
}

// middle is the change that a level stands for. The conversion keeps a processor from fusing the product with the sum
// that follows, since both ends must round alike.
func middle[T tensor.Float](level uint64, step float32, width int) T {
	halves := 2*int64(level) + 1 - int64(1)<<width
	return T(float64(halves) * float64(step) / 2)
}

// distance counts the numbers between two, with the direction in its lowest bit. It is 0 only if they have the same bits.
func distance[T tensor.Float](from, to T) uint64 {
	var d int64
	if unsafe.Sizeof(to) == 4 {
		d = int64(int32(math.Float32bits(float32(to)) - math.Float32bits(float32(from))))
	} else {
		d = int64(math.Float64bits(float64(to)) - math.Float64bits(float64(from)))
	}
	return uint64(d<<1 ^ d>>63)
}

// shifted is the number at a distance from another.
func shifted[T tensor.Float](from T, distance uint64) T {
	d := distance>>1 ^ -(distance & 1)
	if unsafe.Sizeof(from) == 4 {
		return T(math.Float32frombits(math.Float32bits(float32(from)) + uint32(d)))
	}
	return T(math.Float64frombits(math.Float64bits(float64(from)) + d))
}

// Differ reports whether two matrices of one shape differ in any bit.
func Differ[T tensor.Float](a, b *tensor.Matrix[T]) bool {
	return !slices.EqualFunc(a.Data, b.Data, func(x, y T) bool { return distance(x, y) == 0 })
}
