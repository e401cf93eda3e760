package tensor

import (
	"slices"
	"sort"
	"unsafe"
)

// Pattern says which entries a sparse matrix has, in compressed rows. The entries themselves are a plain slice in the
// same order, so weights, their gradient and their moments share one pattern.
//
// The matrix W has a row for each unit, and a column for each input. Its products cost in proportion to the entries.
type Pattern struct {
	starts, columns []int32
	inputs          int
}

// NewPattern returns the pattern in which unit u has the entries starts[u] to starts[u+1], in those columns. It keeps both
// slices, which must not change, since the kernels trust what is checked here.
func NewPattern(starts, columns []int32, inputs int) Pattern {
	outside := func(column int32) bool { return column < 0 || int(column) >= inputs }
	if starts[0] != 0 || int(starts[len(starts)-1]) != len(columns) || !slices.IsSorted(starts) || slices.ContainsFunc(columns, outside) {
		panic(badShape)
	}
	return Pattern{starts, columns, inputs}
}

// Units returns the number of W's rows.
func (p *Pattern) Units() int { return len(p.starts) - 1 }

// Len returns the number of entries.
func (p *Pattern) Len() int { return len(p.columns) }

// Start returns the first entry of a unit, or Len after the last unit.
func (p *Pattern) Start(unit int) int { return int(p.starts[unit]) }

// UnitFrom returns the first unit whose entries start at that one or later, or else Units.
func (p *Pattern) UnitFrom(entry int) int {
	return sort.Search(p.Units(), func(u int) bool { return p.Start(u) >= entry })
}

// TransposedPattern is the pattern of Wᵀ. [SparseMul] with it gives the same bits as [SparseMulBack], in about two thirds of the time.
type TransposedPattern struct {
	Pattern
	Places []int32 // by entry of W: where it stands here
}

// Transposed returns that of p.
func (p *Pattern) Transposed() *TransposedPattern {
	starts, units, places := make([]int32, p.inputs+1), make([]int32, p.Len()), make([]int32, p.Len())
	for _, column := range p.columns {
		starts[column+1]++
	}
	for column := range p.inputs {
		starts[column+1] += starts[column]
	}
	next := slices.Clone(starts)
	for u := range p.Units() {
		for e := p.Start(u); e < p.Start(u+1); e++ {
			place := &next[p.columns[e]]
			units[*place], places[e] = int32(u), *place
			*place++
		}
	}
	return &TransposedPattern{Pattern{starts, units, p.Units()}, places}
}

// SparseMul sets dst[r] = init[r] + a[r]·Wᵀ. init is as for [Mul]. Each sum runs in the order of the entries.
func SparseMul[T Float](rows Rows, dst, a *Matrix[T], p *Pattern, w []T, init *Matrix[T]) {
	if len(rows) == 0 {
		return
	}
	last := checkAscending(rows)
	if !dst.fits(last, p.Units()) || !a.fits(last, p.inputs) || init != nil && !init.fits(last, p.Units()) || len(w) < p.Len() {
		panic(badShape)
	}
	for group := range slices.Chunk(rows, groupRows[T]()) {
		if len(group) > 1 {
			mulGroup(group, dst, a, p, w, init)
			continue
		}
		r := int(group[0])
		if init == nil {
			clear(dst.Row(r))
		} else {
			copy(dst.Row(r), init.Row(r))
		}
		visit(gather, p, 0, p.Units(), w, a.Row(r), dst.Row(r), 0)
	}
}

func mulGroup[T Float](group Rows, dst, a *Matrix[T], p *Pattern, w []T, init *Matrix[T]) {
	l := borrowLines[T](group, p.inputs)
	defer l.release()
	l.read(l.wide, a, 0, p.inputs)
	for from := 0; from < p.Units(); from += stretchUnits {
		to := min(from+stretchUnits, p.Units())
		if init == nil {
			clear(l.tall[:(to-from)*l.width])
		} else {
			l.read(l.tall, init, from, to)
		}
		visit(gather, p, from, to, w[p.Start(from):], l.wide, l.tall, l.vectors)
		l.write(dst, l.tall, from, to)
	}
}

// SparseMulBack sets dst[r] = d[r]·W. It adds each entry to its column's sum, in their order, so it needs no transpose.
func SparseMulBack[T Float](rows Rows, dst, d *Matrix[T], p *Pattern, w []T) {
	if len(rows) == 0 {
		return
	}
	last := checkAscending(rows)
	if !dst.fits(last, p.inputs) || !d.fits(last, p.Units()) || len(w) < p.Len() {
		panic(badShape)
	}
	for group := range slices.Chunk(rows, groupRows[T]()) {
		if len(group) > 1 {
			mulBackGroup(group, dst, d, p, w)
			continue
		}
		r := int(group[0])
		clear(dst.Row(r))
		visit(scatter, p, 0, p.Units(), w, dst.Row(r), d.Row(r), 0)
	}
}

func mulBackGroup[T Float](group Rows, dst, d *Matrix[T], p *Pattern, w []T) {
	l := borrowLines[T](group, p.inputs)
	defer l.release()
	clear(l.wide)
	for from := 0; from < p.Units(); from += stretchUnits {
		to := min(from+stretchUnits, p.Units())
		l.read(l.tall, d, from, to)
		visit(scatter, p, from, to, w[p.Start(from):], l.wide, l.tall, l.vectors)
	}
	l.write(dst, l.wide, 0, p.inputs)
}

// SparseOuter writes the entries of dᵀ·a that the units from first up to end have, to the start of dst. The sum is over
// all the rows of a. Each call lays out all of a, so give it many more entries than there are inputs.
func SparseOuter[T Float](dst []T, a, d *Matrix[T], p *Pattern, first, end int) {
	dst = dst[:p.Start(end)-p.Start(first)]
	clear(dst)
	if a.Rows <= 0 || len(dst) == 0 {
		return
	}
	if !a.fits(a.Rows-1, p.inputs) || !d.fits(a.Rows-1, p.Units()) {
		panic(badShape)
	}
	for r := 0; r < a.Rows; r += groupRows[T]() {
		group := firstRows[:min(groupRows[T](), a.Rows-r)]
		if len(group) == 1 {
			visit(outerProduct, p, first, end, dst, a.Row(r), d.Row(r)[first:], 0)
			continue
		}
		restOfA, restOfD := *a, *d
		restOfA.Data, restOfD.Data = a.Data[r*a.Stride:], d.Data[r*d.Stride:]
		outerGroup(group, dst, &restOfA, &restOfD, p, first, end)
	}
}

func outerGroup[T Float](group Rows, dst []T, a, d *Matrix[T], p *Pattern, first, end int) {
	l := borrowLines[T](group, p.inputs)
	defer l.release()
	l.read(l.wide, a, 0, p.inputs)
	for from := first; from < end; from += stretchUnits {
		to := min(from+stretchUnits, end)
		l.read(l.tall, d, from, to)
		l.clearSpare(l.tall, to-from)
		visit(outerProduct, p, from, to, dst[p.Start(from)-p.Start(first):], l.wide, l.tall, l.vectors)
	}
}

// checkAscending returns the last row.
func checkAscending(rows Rows) int {
	if rows[0] < 0 || !slices.IsSorted(rows) {
		panic(badRows)
	}
	return rows.last()
}

// sparseKernel is what is done with each entry e, the line x of its column and the line y of its unit.
type sparseKernel uint8

const (
	gather       sparseKernel = iota // y += e·x
	scatter                          // x += e·y
	outerProduct                     // e += Σ x·y
)

// visit runs a kernel on the units from first up to end, with whose entries and lines those slices start. wide has the
// lines of all the inputs. A line has so many vectors, or with none one element.
func visit[T Float](k sparseKernel, p *Pattern, first, end int, entries, wide, tall []T, vectors int) {
	if p.Start(first) == p.Start(end) {
		return
	}
	if current == Portable {
		visitPortable(k, p.starts[first:end+1], p.columns, entries, wide, tall)
		return
	}
	starts, columns := unsafe.Pointer(&p.starts[first]), unsafe.Pointer(&p.columns[0])
	e, x, y := unsafe.Pointer(&entries[0]), unsafe.Pointer(&wide[0]), unsafe.Pointer(&tall[0])
	switch k {
	case gather:
		sparseGather[T](starts, columns, e, x, y, end-first, vectors)
	case scatter:
		sparseScatter[T](starts, columns, e, x, y, end-first, vectors)
	case outerProduct:
		sparseOuter[T](starts, columns, e, x, y, end-first, vectors)
	}
}

func visitPortable[T Float](k sparseKernel, starts, allColumns []int32, allEntries, x, y []T) {
	for u := range len(starts) - 1 {
		columns := allColumns[starts[u]:starts[u+1]]
		entries, own := allEntries[starts[u]-starts[0]:][:len(columns)], y[u]
		switch k {
		case gather:
			for i, c := range columns {
				own += entries[i] * x[c]
			}
			y[u] = own
		case scatter:
			for i, c := range columns {
				x[c] += entries[i] * own
			}
		case outerProduct:
			for i, c := range columns {
				entries[i] += x[c] * own
			}
		}
	}
}

// Pick sets column i of dst to column units[i] of src.
func Pick[T Float](rows Rows, dst, src *Matrix[T], units []int32) {
	for _, r := range rows {
		to, from := dst.Row(int(r))[:len(units)], src.Row(int(r))
		for i, u := range units {
			to[i] = from[u]
		}
	}
}

// AddAt adds column i of src to column units[i] of dst.
func AddAt[T Float](rows Rows, dst, src *Matrix[T], units []int32) {
	for _, r := range rows {
		to, from := dst.Row(int(r)), src.Row(int(r))[:len(units)]
		for i, u := range units {
			to[u] += from[i]
		}
	}
}
