package tensor

import "unsafe"

// OuterTile writes tile i of aᵀ·d, in p's layout, to the start of dst. a has K columns and d has N; the sum is over all
// their rows.
func (p *Packed[T]) OuterTile(i int, dst []T, a, d *Matrix[T]) {
	t := p.tile(i)
	if len(dst) < t.rows*t.cols || a.Rows > 0 && (!a.fits(a.Rows-1, p.K) || !d.fits(a.Rows-1, p.N)) {
		panic(badShape)
	}
	dst = dst[:t.rows*t.cols]
	switch {
	case a.Rows <= 0:
		clear(dst)
	case current == Portable:
		outerPortable(t, dst, a, d)
	case current == AVX2 && a.Rows > gatherAbove && d.Stride*sizeOf[T]() > 2*panelBytes:
		outerGathered(t, dst, a, d)
	default:
		outer(t, dst, unsafe.Pointer(&zeros), 0, &a.Data[t.k], a.Stride, &d.Data[t.n], d.Stride, a.Rows)
	}
}

const (
	gatherAbove = 16 // rows; fewer fit in the cache at any stride
	gatherRows  = 64
)

// outerGathered copies the operands side by side first, since rows that lie far apart evict each other from the cache.
// That pays on AVX2, whose narrow strips read a four times, but not on AVX-512.
func outerGathered[T Float](t tile, dst []T, a, d *Matrix[T]) {
	const line = 64
	var space [gatherRows*(panelBytes+tileRows*8) + line]byte
	start := unsafe.Pointer(&space[-uintptr(unsafe.Pointer(&space))%line])
	near := unsafe.Slice((*T)(start), gatherRows*(t.cols+t.rows))
	nearD := Matrix[T]{Data: near, Cols: t.cols, Stride: t.cols}
	nearA := Matrix[T]{Data: near[gatherRows*t.cols:], Cols: t.rows, Stride: t.rows}
	init, initStride := unsafe.Pointer(&zeros), 0
	for r := 0; r < a.Rows; r += gatherRows {
		rows := firstRows[:min(gatherRows, a.Rows-r)]
		Copy(rows, &nearD, &Matrix[T]{Data: d.Data[r*d.Stride+t.n:], Cols: t.cols, Stride: d.Stride})
		Copy(rows, &nearA, &Matrix[T]{Data: a.Data[r*a.Stride+t.k:], Cols: t.rows, Stride: a.Stride})
		outer(t, dst, init, initStride, &nearA.Data[0], t.rows, &near[0], t.cols, len(rows))
		init, initStride = unsafe.Pointer(&dst[0]), t.cols
	}
}

// outer sets dst = init + aᵀ·d, over depth rows. An init of stride 0 is zero.
func outer[T Float](t tile, dst []T, init unsafe.Pointer, initStride int, a *T, aStride int, d *T, dStride, depth int) {
	size := sizeOf[T]()
	var p product
	p.rows, p.count, p.depth, p.cols = &firstRows[0], t.rows, depth, t.cols
	p.c, p.cRow, p.init, p.initRow = unsafe.Pointer(&dst[0]), t.cols*size, init, initStride*size
	p.a, p.aRow, p.aStep, p.b, p.bStep = unsafe.Pointer(a), size, aStride*size, unsafe.Pointer(d), dStride*size
	if depth == 1 && initStride == 0 {
		rankOne[T](&p)
	} else {
		multiply[T](&p)
	}
}

// ClearDiagonal zeroes the elements (first + n, n) in data, which is laid out like tile i.
func (p *Packed[T]) ClearDiagonal(i int, data []T, first int) {
	t := p.tile(i)
	for c := range t.cols {
		if r := first + t.n + c - t.k; r >= 0 && r < t.rows {
			data[r*t.cols+c] = 0
		}
	}
}

// TransposeTo writes every element to its place in into, an N×K matrix.
func (p *Packed[T]) TransposeTo(into *Packed[T]) {
	for i := range p.Tiles() {
		p.TransposeTile(i, into)
	}
}

// TransposeTile writes the elements of tile i to their places in into, an N×K matrix.
func (p *Packed[T]) TransposeTile(i int, into *Packed[T]) {
	if into.K != p.N || into.N != p.K || !p.whole() || !into.whole() {
		panic(badShape)
	}
	t, size := p.tile(i), sizeOf[T]()
	for k, end := t.k, t.k+t.rows; k < end; { // the tile's rows may fall in several panels of into
		first, width := into.panel(k)
		rows := min(end, first+width) - k
		src, dst := p.Data[p.start(t)+(k-t.k)*t.cols:], into.Data[first*into.K+t.n*width+k-first:]
		if current == Portable {
			transposePortable(dst, src, width, rows, t.cols)
		} else {
			transpose[T](unsafe.Pointer(&dst[0]), unsafe.Pointer(&src[0]), width*size, t.cols*size, rows, t.cols)
		}
		k += rows
	}
}

// Transpose writes the transpose of src, a row-major rows×cols matrix, to the start of dst.
func Transpose[T Float](dst, src []T, rows, cols int) {
	if rows < 1 || cols < 1 || min(len(dst), len(src))/rows < cols {
		panic(badShape)
	}
	switch size := sizeOf[T](); {
	case rows == 1 || cols == 1:
		copy(dst, src[:rows*cols])
	case current == Portable:
		transposePortable(dst, src, rows, rows, cols)
	default:
		transpose[T](unsafe.Pointer(&dst[0]), unsafe.Pointer(&src[0]), rows*size, cols*size, rows, cols)
	}
}
