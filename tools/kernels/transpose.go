package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// transpose emits a transposition of rows×cols elements, in squares of one vector's length. Strides are in bytes.
func (m machine) transpose() {
	m.begin("transpose", "(dst, src unsafe.Pointer, dstRow, srcRow, rows, cols int)")
	dstRow, srcRow := m.integer(m.argument("dstRow")), m.integer(m.argument("srcRow"))
	nextCol, nextRow, edge, done := m.label("col"), m.label("row"), m.label("edge"), m.label("done")
	col := m.integer(operand.U32(0))
	m.mark(nextCol)
	row := m.integer(operand.U32(0))
	m.mark(nextRow)
	from, to := m.corner("src", srcRow, row, col), m.corner("dst", dstRow, col, row)
	rows, cols := m.remaining("rows", row), m.remaining("cols", col)
	for _, n := range []reg.Register{rows, cols} {
		m.CMPQ(n, operand.U8(m.lanes()))
		m.JL(edge)
	}
	m.writeSquare(m.transposeSquare(m.readSquare(from, srcRow, nil, nil)), to, dstRow, nil, nil)
	m.JMP(done)
	m.mark(edge)
	square := m.transposeSquare(m.readSquare(from, srcRow, rows, m.upTo(cols)))
	m.writeSquare(square, to, dstRow, cols, m.upTo(rows))
	m.mark(done)
	m.ADDQ(operand.U8(m.lanes()), row)
	m.CMPQ(row, m.argument("rows"))
	m.JL(nextRow)
	m.ADDQ(operand.U8(m.lanes()), col)
	m.CMPQ(col, m.argument("cols"))
	m.JL(nextCol)
	m.leave()
}

func (m machine) corner(base string, stride, row, col reg.Register) reg.Register {
	at := m.integer(row)
	m.IMULQ(stride, at)
	m.ADDQ(m.argument(base), at)
	m.LEAQ(m.element(at, col), at)
	return at
}

func (m machine) remaining(total string, used reg.Register) reg.Register {
	n := m.integer(m.argument(total))
	m.SUBQ(used, n)
	return n
}

// upTo masks the first n lanes, or all if there are fewer.
func (m machine) upTo(n reg.Register) reg.Register {
	count, mask := m.integer(operand.U32(m.lanes())), m.newMask()
	m.CMPQ(n, count)
	m.CMOVQLT(n, count)
	m.firstLanes(count, m.GP64(), mask)
	return mask
}

// eachLine visits a square's lines: all of them, or at most limit if that is not nil.
func (m machine) eachLine(at, stride, limit reg.Register, visit func(i int, line operand.Mem)) {
	done := m.label("done")
	for i := range m.lanes() {
		if i > 0 {
			if limit != nil {
				m.CMPQ(limit, operand.U8(i))
				m.JLE(done)
			}
			m.ADDQ(stride, at)
		}
		visit(i, operand.Mem{Base: at})
	}
	if limit != nil {
		m.mark(done)
	}
}

func (m machine) readSquare(at, stride, limit, mask reg.Register) []reg.Register {
	square := make([]reg.Register, m.lanes())
	for i := range square {
		if square[i] = m.vector(); limit != nil {
			square[i] = m.zero()
		}
	}
	m.eachLine(at, stride, limit, func(i int, line operand.Mem) { m.load(line, mask, square[i]) })
	return square
}

func (m machine) writeSquare(square []reg.Register, at, stride, limit, mask reg.Register) {
	m.eachLine(at, stride, limit, func(i int, line operand.Mem) { m.store(square[i], mask, line) })
}

// transposeSquare transposes a square: first the small squares within 128-bit lanes, and then the lanes themselves.
func (m machine) transposeSquare(square []reg.Register) []reg.Register {
	side := 16 / m.size
	var small []reg.Register
	for i := 0; i < len(square); i += side {
		small = append(small, m.transposeWithinLanes(square[i:i+side])...)
	}
	transposed := make([]reg.Register, len(square))
	for j := range side {
		var group []reg.Register
		for i := j; i < len(small); i += side {
			group = append(group, small[i])
		}
		for lane, v := range m.transposeLanes(group) {
			transposed[lane*side+j] = v
		}
	}
	return transposed
}

func (m machine) transposeWithinLanes(v []reg.Register) []reg.Register {
	unpack := func(suffix string, a, b reg.Register) []reg.Register {
		return []reg.Register{m.compute("VUNPCKL"+suffix, b, a), m.compute("VUNPCKH"+suffix, b, a)}
	}
	if len(v) == 2 {
		return unpack("PD", v[0], v[1])
	}
	top, bottom := unpack("PS", v[0], v[1]), unpack("PS", v[2], v[3])
	return append(unpack("PD", top[0], bottom[0]), unpack("PD", top[1], bottom[1])...)
}

func (m machine) transposeLanes(v []reg.Register) []reg.Register {
	if len(v) == 2 {
		return []reg.Register{
			m.compute("VPERM2F128", operand.U8(0x20), v[1], v[0]), m.compute("VPERM2F128", operand.U8(0x31), v[1], v[0]),
		}
	}
	deal := func(a, b reg.Register) (even, odd reg.Register) {
		return m.compute("VSHUFF32X4", operand.U8(0x88), b, a), m.compute("VSHUFF32X4", operand.U8(0xdd), b, a)
	}
	topEven, topOdd := deal(v[0], v[1])
	bottomEven, bottomOdd := deal(v[2], v[3])
	lane0, lane2 := deal(topEven, bottomEven)
	lane1, lane3 := deal(topOdd, bottomOdd)
	return []reg.Register{lane0, lane1, lane2, lane3}
}
