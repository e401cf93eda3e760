package tensor

import "unsafe"

// RowBlock is the number of rows that [Mul] takes at once. Blocks of parallel work should be a multiple of it.
const RowBlock = 6

// product asks the assembly for c[r][j] = init[r][j] + Σ a[r][k]·b[k][j], for r in rows, j < cols and k < depth.
// Distances are in bytes, and no count may be 0. The assembly overwrites c, init, b and cols.
type product struct {
	rows                *int32
	count               int
	c, init, a, b       unsafe.Pointer
	cRow, initRow, aRow int // from r to r+1
	aStep, bStep        int // from k to k+1
	depth, cols         int
}

// zeros is a panel's row of zeros in either precision.
var zeros [panelBytes / 8]float64

// firstRows lists the rows of a tile.
var firstRows = AllRows(nil, tileRows)

// Mul sets dst[r] = init[r] + a[r]·b. init may be nil for zero, a bias with Stride 0, or dst itself; a may not be dst.
func Mul[T Float](rows Rows, dst, a *Matrix[T], b *Packed[T], init *Matrix[T]) {
	if len(rows) == 0 {
		return
	}
	last := rows.last()
	if !dst.fits(last, b.N) || !a.fits(last, b.K) || init != nil && !init.fits(last, b.N) || !b.whole() {
		panic(badShape)
	}
	if current == Portable || b.K == 0 {
		mulPortable(rows, dst, a, b, init)
		return
	}
	size := sizeOf[T]()
	var p product
	p.depth, p.a, p.aRow, p.aStep, p.cRow = b.K, unsafe.Pointer(&a.Data[0]), a.Stride*size, size, dst.Stride*size
	height := len(rows)
	if current == AVX2 && height*b.K*size > nearBytes {
		height = RowBlock * max(1, nearBytes/(RowBlock*b.K*size))
	}
	for n := 0; n < b.N; n += panelCols[T]() {
		cols := min(panelCols[T](), b.N-n)
		for r := 0; r < len(rows); r += height {
			p.rows, p.count = &rows[r], min(height, len(rows)-r)
			p.c, p.b, p.bStep, p.cols = unsafe.Pointer(&dst.Data[n]), unsafe.Pointer(&b.Data[n*b.K]), cols*size, cols
			if init == nil {
				p.init = unsafe.Pointer(&zeros)
			} else {
				p.init, p.initRow = unsafe.Pointer(&init.Data[n]), init.Stride*size
			}
			if uint32(rows[r+p.count-1]) > uint32(last) || !multiply[T](&p) {
				panic(badRows)
			}
		}
	}
}

// nearBytes is how much of a stays in the L1 cache while AVX2's four narrow strips of a panel each read it.
const nearBytes = 24 << 10

// ColumnSums sets dst[c] to the sum of column c over all the rows of a.
func ColumnSums[T Float](dst []T, a *Matrix[T]) {
	if len(dst) < a.Cols || a.Rows > 0 && !a.fits(a.Rows-1, a.Cols) {
		panic(badShape)
	}
	dst = dst[:a.Cols]
	if current == Portable || a.Rows <= 0 {
		columnSumsPortable(dst, a)
		return
	}
	one := T(1)
	var p product
	p.rows, p.count, p.a, p.bStep, p.depth = &firstRows[0], 1, unsafe.Pointer(&one), a.Stride*sizeOf[T](), a.Rows
	for n := 0; n < a.Cols; n += panelCols[T]() {
		p.c, p.init, p.b = unsafe.Pointer(&dst[n]), unsafe.Pointer(&zeros), unsafe.Pointer(&a.Data[n])
		p.cols = min(panelCols[T](), a.Cols-n)
		multiply[T](&p)
	}
}
