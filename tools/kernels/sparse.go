package main

import (
	"strings"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// lineBytes is the longest line of a sparse product: one unit's values in several rows of the batch, side by side.
const lineBytes = 128

// The routines of the sparse products, with their parameters as the Go around them declares and passes them.
const (
	sparseSignature = "(starts, columns, entries, wide, tall unsafe.Pointer, units, vectors int)"
	sparseArguments = "starts, columns, entries, wide, tall, units, vectors"
	linesSignature  = "(lines, matrix, offsets unsafe.Pointer, stride, cols int)"
	linesArguments  = "lines, matrix, offsets, stride, cols"
)

// sparse emits the three products with a sparse matrix, and the transpositions between rows and lines. Each product
// visits the entries of a matrix in compressed rows. wide has a line for each of its columns, and tall for each row.
func (m machine) sparse() {
	m.eachEntry("sparseGather", true, func(l line, own []reg.VecVirtual, entry operand.Mem, other []operand.Mem) {
		weight := l.broadcast(entry)
		for v := range own {
			l.update(l.named("VFMADD231P#"), other[v], weight, own[v])
		}
	})
	m.eachEntry("sparseScatter", false, func(l line, own []reg.VecVirtual, entry operand.Mem, other []operand.Mem) {
		weight := l.broadcast(entry)
		for v := range own {
			sum := l.read(other[v])
			l.update(l.named("VFMADD231P#"), own[v], weight, sum)
			l.write(sum, other[v])
		}
	})
	m.eachEntry("sparseOuter", false, func(l line, own []reg.VecVirtual, entry operand.Mem, other []operand.Mem) {
		products := l.register()
		l.emit(l.named("VMULP#"), other[0], own[0], products)
		for v := 1; v < len(own); v++ {
			l.update(l.named("VFMADD231P#"), other[v], own[v], products)
		}
		if l.vectors > 0 {
			products = l.across(products, func(a, b operand.Op) reg.VecVirtual { return l.compute("VADDP#", a, b) })
		}
		sum := l.XMM()
		l.emit(l.typed("VADDS#"), entry, products.AsX(), sum)
		l.emit(l.typed("VMOVS#"), sum, entry)
	})
	m.eachSquare("toLines", func(rows, lines func(int) operand.Mem) { m.moveSquare(rows, lines) })
	m.eachSquare("fromLines", func(rows, lines func(int) operand.Mem) { m.moveSquare(lines, rows) })
}

// line is a number of vectors, or with none a single element. An element gets the same arithmetic as a vector's lane.
type line struct {
	machine
	vectors int
}

func (l line) length() int { return max(l.vectors*l.bytes, l.size) }

func (l line) register() reg.VecVirtual {
	if l.vectors == 0 {
		return l.XMM()
	}
	return l.vector()
}

// named turns the name of a packed instruction into the one for this line.
func (l line) named(packed string) string {
	if l.vectors == 0 {
		return l.typed(strings.NewReplacer("VMOVUP#", "VMOVS#", "VBROADCASTS#", "VMOVS#", "P#", "S#").Replace(packed))
	}
	return l.typed(packed)
}

func (l line) read(from operand.Mem) reg.VecVirtual {
	v := l.register()
	l.emit(l.named("VMOVUP#"), from, v)
	return v
}

func (l line) write(v reg.VecVirtual, to operand.Mem) { l.emit(l.named("VMOVUP#"), v, to) }

func (l line) broadcast(from operand.Mem) reg.VecVirtual {
	v := l.register()
	l.emit(l.named("VBROADCASTS#"), from, v)
	return v
}

// at returns the addresses of the vectors of the line that starts at base.
func (l line) at(base reg.Register) (vectors []operand.Mem) {
	for v := range max(l.vectors, 1) {
		vectors = append(vectors, operand.Mem{Base: base, Disp: v * l.bytes})
	}
	return vectors
}

// visitor emits the work on one entry. own holds the line of the entry's row, and other locates that of its column.
type visitor func(l line, own []reg.VecVirtual, entry operand.Mem, other []operand.Mem)

// eachEntry emits a routine with a loop for every length of line. With stores, it writes each row's line back.
func (m machine) eachEntry(stem string, stores bool, visit visitor) {
	m.begin(stem, sparseSignature)
	for vectors := range lineBytes/m.bytes + 1 {
		longer := m.label("longer")
		m.CMPQ(m.argument("vectors"), operand.U8(vectors))
		m.JNE(longer)
		line{m, vectors}.loop(stores, visit)
		m.leave()
		m.mark(longer)
	}
	m.RET()
}

func (l line) loop(stores bool, visit visitor) {
	starts, columns, entries := l.integer(l.argument("starts")), l.integer(l.argument("columns")), l.integer(l.argument("entries"))
	wide, tall, units := l.integer(l.argument("wide")), l.integer(l.argument("tall")), l.integer(l.argument("units"))
	at, end, other := l.GP64(), l.GP64(), l.GP64()
	nextRow, nextEntry, rowDone := l.label("row"), l.label("entry"), l.label("done")
	l.MOVLQSX(operand.Mem{Base: starts}, at)
	l.IMUL3Q(operand.U8(l.size), at, end)
	l.SUBQ(end, entries) // The entries that are given start with those of the first row.

	last := l.GP64()
	l.MOVLQSX(operand.Mem{Base: starts, Index: units, Scale: 4}, last)

	l.mark(nextRow)
	l.MOVLQSX(operand.Mem{Base: starts, Disp: 4}, end)
	l.CMPQ(at, end)
	l.JGE(rowDone)
	var own []reg.VecVirtual
	for _, from := range l.at(tall) {
		own = append(own, l.read(from))
	}
	prefetch := l.prefetcher(columns, wide, end, last)
	l.mark(nextEntry)
	prefetch(at)
	l.MOVLQSX(operand.Mem{Base: columns, Index: at, Scale: 4}, other)
	l.IMUL3Q(operand.U32(l.length()), other, other)
	l.ADDQ(wide, other)
	visit(l, own, l.element(entries, at), l.at(other))
	l.INCQ(at)
	l.CMPQ(at, end)
	l.JL(nextEntry)
	for v, to := range l.at(tall) {
		if stores {
			l.write(own[v], to)
		}
	}
	l.mark(rowDone)
	l.ADDQ(operand.U8(4), starts)
	l.ADDQ(operand.U32(l.length()), tall)
	l.DECQ(units)
	l.JNZ(nextRow)
}

// prefetcher begins a row whose entries stop at end, and returns what asks for the line of a later entry. It looks no
// further than last. Short lines stay in the nearer caches, so asking for them would only cost time.
func (l line) prefetcher(columns, wide, end, last reg.Register) func(at reg.Register) {
	const cacheLine, distance = 64, 12
	if l.length() <= cacheLine {
		return func(reg.Register) {}
	}
	ahead, most := l.integer(last), l.integer(operand.U32(distance))
	l.SUBQ(end, ahead)
	l.CMPQ(ahead, most)
	l.CMOVQGT(most, ahead)
	l.LEAQ(operand.Mem{Base: columns, Index: ahead, Scale: 4}, ahead)
	return func(at reg.Register) {
		later := l.GP64()
		l.MOVLQSX(operand.Mem{Base: ahead, Index: at, Scale: 4}, later)
		l.IMUL3Q(operand.U32(l.length()), later, later)
		for offset := 0; offset < l.length(); offset += cacheLine {
			l.PREFETCHT0(operand.Mem{Base: wide, Index: later, Scale: 1, Disp: offset})
		}
	}
}

// eachSquare emits a routine that covers cols columns, a multiple of a vector's length, of as many rows as a vector has
// lanes. The rows lie at the given offsets in bytes. Ask for a square's rows, and for its lines, once each and in order.
func (m machine) eachSquare(stem string, move func(rows, lines func(i int) operand.Mem)) {
	m.begin(stem, linesSignature)
	lines, matrix, offsets := m.integer(m.argument("lines")), m.integer(m.argument("matrix")), m.integer(m.argument("offsets"))
	stride, cols, next := m.integer(m.argument("stride")), m.integer(m.argument("cols")), m.label("square")
	m.SUBQ(stride, lines)
	m.mark(next)
	move(func(i int) operand.Mem {
		return operand.Mem{Base: matrix, Index: m.integer(operand.Mem{Base: offsets, Disp: 8 * i}), Scale: 1}
	}, func(int) operand.Mem {
		m.ADDQ(stride, lines)
		return operand.Mem{Base: lines}
	})
	m.ADDQ(operand.U8(m.bytes), matrix)
	m.SUBQ(operand.U8(m.lanes()), cols)
	m.JG(next)
	m.leave()
}

func (m machine) moveSquare(from, to func(i int) operand.Mem) {
	square := make([]reg.Register, m.lanes())
	for i := range square {
		square[i] = m.vector()
		m.load(from(i), nil, square[i])
	}
	for i, v := range m.transposeSquare(square) {
		m.store(v, nil, to(i))
	}
}

// sparseEntries writes the Go functions that choose among those routines.
func (s *source) sparseEntries() {
	entry := func(stem, signature, arguments string) {
		s.line("\nfunc %s[T Float]%s {", stem, signature)
		s.dispatch(stem, "", func(int) string { return arguments }, "")
		s.line("}")
	}
	s.line("\n// lineBytes is the length of the longest line that the sparse products take.\nconst lineBytes = %d", lineBytes)
	for _, stem := range []string{"sparseGather", "sparseScatter", "sparseOuter"} {
		entry(stem, sparseSignature, sparseArguments)
	}
	for _, stem := range []string{"toLines", "fromLines"} {
		entry(stem, linesSignature, linesArguments)
	}
}
