package tensor

import "unsafe"

// Float is the type of a matrix's elements.
type Float interface{ float32 | float64 }

// Matrix is a row-major view of Data: row r starts at r·Stride. A Stride of 0 repeats one row.
type Matrix[T Float] struct {
	Data               []T
	Rows, Cols, Stride int
}

// Rows lists, in ascending order, the rows that an operation reads and writes. Other rows are left alone.
type Rows []int32

// New returns a matrix of zeros.
func New[T Float](rows, cols int) Matrix[T] {
	return Matrix[T]{Data: allocate[T](rows * cols), Rows: rows, Cols: cols, Stride: cols}
}

// Row returns row r, which shares m's storage.
func (m *Matrix[T]) Row(r int) []T { return m.Data[r*m.Stride:][:m.Cols] }

// Columns returns a view of n columns, starting at column from.
func (m *Matrix[T]) Columns(from, n int) Matrix[T] {
	return Matrix[T]{Data: m.Data[from:], Rows: m.Rows, Cols: n, Stride: m.Stride}
}

// Resize gives m a new shape, keeping its storage if that is large enough. If the columns stay as they were and the
// storage is kept, so are the elements; otherwise they are unspecified.
func (m *Matrix[T]) Resize(rows, cols int) {
	if cap(m.Data) < rows*cols {
		*m = New[T](rows, cols)
		return
	}
	*m = Matrix[T]{Data: m.Data[:rows*cols], Rows: rows, Cols: cols, Stride: cols}
}

// KeepRows is [Matrix.Resize] that keeps m's rows, also those that an earlier, smaller size left out. New rows are 0.
func (m *Matrix[T]) KeepRows(rows, cols int) {
	old := m.Data[:cap(m.Data)]
	m.Resize(rows, cols)
	if len(old) < len(m.Data) {
		copy(m.Data, old)
	}
}

// allocate returns n zeros. All but short slices start on a cache line, so that no vector load straddles two.
func allocate[T Float](n int) []T {
	const line = 64
	size := sizeOf[T]()
	if n*size < 4*line {
		return make([]T, n)
	}
	data := make([]T, n+line/size)
	skip := int(-uintptr(unsafe.Pointer(&data[0]))%line) / size
	return data[skip : skip+n : skip+n]
}

// sizeOf is a constant in each instantiation, so branching on it costs nothing.
func sizeOf[T Float]() int { return int(unsafe.Sizeof(T(0))) }

// fits reports whether m has cols columns, and storage for every row up to last.
func (m *Matrix[T]) fits(last, cols int) bool {
	return m.Cols == cols && m.Stride|cols >= 0 && last*m.Stride+cols <= len(m.Data)
}

// last returns the highest row. A negative one comes out too high for any matrix.
func (rows Rows) last() int { return int(uint32(rows[len(rows)-1])) }

const (
	badShape = "tensor: the shapes do not match, or a row is out of range"
	badRows  = "tensor: the rows are negative or not in ascending order"
)

// Convert copies src to dst, which has the same length and may have another precision.
func Convert[To, From Float](dst []To, src []From) {
	for i, x := range src {
		dst[i] = To(x)
	}
}

// Clone returns a compact copy of m in the precision To.
func Clone[To, From Float](m *Matrix[From]) Matrix[To] {
	clone := New[To](m.Rows, m.Cols)
	for r := range m.Rows {
		Convert(clone.Row(r), m.Row(r))
	}
	return clone
}

// Roundoff is the relative error that T's arithmetic leaves in a value.
func Roundoff[T Float]() T {
	if sizeOf[T]() == 4 {
		return 0x1p-24
	}
	return 0x1p-48
}
