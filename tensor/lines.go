package tensor

import (
	"sync"
	"unsafe"
)

// The sparse products are vectorised over the batch. They lay a group of rows out in lines: one unit's values in all
// those rows, side by side. An entry then costs one multiplication of whole vectors. A lone row is its own lines.

// stretchUnits is how many lines stay in the L1 cache between being laid out and being used.
const stretchUnits = 128

// groupRows returns the most rows that the sparse products take at once.
func groupRows[T Float]() int {
	if current == Portable {
		return 1
	}
	return lineBytes / sizeOf[T]()
}

// lines is the room in which a group of rows is laid out. Lanes that no row fills repeat the last.
type lines[T Float] struct {
	wide, tall     []T // for all the inputs, and for a stretch of units
	group          Rows
	vectors, width int // of a line; its width is in elements
	room           *[]float64
}

// rooms holds storage between calls, which may come from any core.
var rooms = sync.Pool{New: func() any { return new([]float64) }}

func borrowLines[T Float](group Rows, inputs int) lines[T] {
	l := lines[T]{group: group, vectors: (len(group) + lanes[T]() - 1) / lanes[T](), room: rooms.Get().(*[]float64)}
	l.width = l.vectors * lanes[T]()
	count := (stretchUnits + inputs) * l.width
	if words := count * sizeOf[T]() / 8; len(*l.room) < words {
		*l.room = allocate[float64](words)
	}
	all := unsafe.Slice((*T)(unsafe.Pointer(&(*l.room)[0])), count)
	l.tall, l.wide = all[:stretchUnits*l.width], all[stretchUnits*l.width:]
	return l
}

func (l *lines[T]) release() { rooms.Put(l.room) }

// SparseRowBlock is [RowBlock] for the sparse products: the rows that fill a vector.
func SparseRowBlock[T Float]() int { return lanes[T]() }

// lanes returns the number of elements in a vector.
func lanes[T Float]() int {
	if current == AVX512 {
		return 64 / sizeOf[T]()
	}
	return 32 / sizeOf[T]()
}

// read lays out the columns of m from first up to end, at the start of dst.
func (l *lines[T]) read(dst []T, m *Matrix[T], first, end int) {
	rest := l.transpose(dst, m, first, end, false)
	for lane := 0; rest < end && lane < l.width; lane++ {
		row := m.Row(l.row(lane))
		for c := rest; c < end; c++ {
			dst[(c-first)*l.width+lane] = row[c]
		}
	}
}

// write is the inverse of read.
func (l *lines[T]) write(m *Matrix[T], src []T, first, end int) {
	rest := l.transpose(src, m, first, end, true)
	for lane := 0; rest < end && lane < len(l.group); lane++ {
		row := m.Row(l.row(lane))
		for c := rest; c < end; c++ {
			row[c] = src[(c-first)*l.width+lane]
		}
	}
}

func (l *lines[T]) row(lane int) int { return int(l.group[min(lane, len(l.group)-1)]) }

// transpose moves the columns that fill whole squares, to the lines or back, and returns the first that is left.
func (l *lines[T]) transpose(data []T, m *Matrix[T], first, end int, back bool) (rest int) {
	rest = end - (end-first)&(lanes[T]()-1)
	if rest == first {
		return rest
	}
	var offsets [lineBytes / 4]int
	for lane := range l.width {
		offsets[lane] = l.row(lane) * m.Stride * sizeOf[T]()
	}
	for from := first; from < rest; from += stretchUnits {
		for lane := 0; lane < l.width; lane += lanes[T]() {
			at, matrix, rows := unsafe.Pointer(&data[(from-first)*l.width+lane]), unsafe.Pointer(&m.Data[from]), unsafe.Pointer(&offsets[lane])
			if cols := min(stretchUnits, rest-from); back {
				fromLines[T](at, matrix, rows, l.width*sizeOf[T](), cols)
			} else {
				toLines[T](at, matrix, rows, l.width*sizeOf[T](), cols)
			}
		}
	}
	return rest
}

// clearSpare zeroes the repeated lanes of so many lines, so that a sum over the lanes counts each row once.
func (l *lines[T]) clearSpare(data []T, count int) {
	for i := 0; len(l.group) < l.width && i < count; i++ {
		clear(data[i*l.width+len(l.group) : (i+1)*l.width])
	}
}
