package main

import (
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Offsets in tensor.Matrix, which the generated Go checks as it compiles.
const (
	colsOffset   = 32
	strideOffset = 40
)

// loops emits the loops of an element-wise kernel: over rows, sweeps and columns.
type loops struct {
	machine
	body
	starts      map[param]reg.Register   // where each stream's row starts
	known       map[*node]reg.VecVirtual // values that hold for the whole row
	whole, cols operand.Op               // the columns in whole vectors, and in all
	tail        reg.Register             // the lanes of the last, partial vector
}

func (k *kernel) signature(size int) string {
	list := []string{"cols int"}
	if k.hasRows() {
		list = []string{"rows *int32, count int"}
	}
	for _, p := range k.params {
		if p.kind == scalar {
			list = append(list, fmt.Sprintf("%s float%d", p.argument(), 8*size))
		} else {
			list = append(list, p.argument()+" unsafe.Pointer")
		}
	}
	return "(" + strings.Join(list, ", ") + ") bool"
}

// argument names p in assembly, where g is a register.
func (p param) argument() string { return p.name + "Arg" }

func (m machine) elementwise(k *kernel) {
	m.begin(k.stem(), k.signature(m.size))
	l := &loops{machine: m, body: k.expanded, starts: map[param]reg.Register{}, known: map[*node]reg.VecVirtual{}}
	if k.hasRows() {
		l.divide(m.integer(operand.Mem{Base: m.integer(m.argument(k.params[0].argument())), Disp: colsOffset}))
	} else {
		l.divide(m.integer(m.argument("cols")))
	}
	l.broadcast(scalar, func(p param) operand.Mem { return m.argument(p.argument()) })
	bad := m.label("bad")
	if k.hasRows() {
		l.rows(k, bad)
	} else {
		for _, p := range k.params {
			if p.streams() {
				l.starts[p] = m.integer(m.argument(p.argument()))
			}
		}
		l.row()
	}
	m.finish(bad)
}

// divide splits the columns into whole vectors and a tail.
func (l *loops) divide(cols reg.GPVirtual) {
	whole, rest := l.integer(cols), l.integer(cols)
	l.ANDQ(operand.I8(-l.lanes()), whole)
	l.SUBQ(whole, rest)
	l.whole, l.cols, l.tail = whole, cols, l.newMask()
	l.firstLanes(rest, l.GP64(), l.tail)
}

// broadcast loads the inputs of one kind.
func (l *loops) broadcast(of kind, address func(param) operand.Mem) {
	for _, n := range l.nodes() {
		if n.param.kind == of {
			l.known[n] = l.compute("VBROADCASTS#", address(n.param))
		}
	}
}

func (l *loops) rows(k *kernel, bad operand.LabelRef) {
	cursor, end := l.integer(l.argument("rows")), l.integer(l.argument("count"))
	l.LEAQ(operand.Mem{Base: cursor, Index: end, Scale: 4, Disp: -4}, end)
	next, row := l.label("row"), l.GP64()
	l.mark(next)
	l.MOVL(operand.Mem{Base: cursor}, row.As32())
	l.CMPL(row.As32(), operand.Mem{Base: end}) // the caller has checked only the last row
	l.JA(bad)
	for _, p := range k.params {
		if p.kind == matrix {
			start := l.integer(l.argument(p.argument()))
			offset := l.integer(operand.Mem{Base: start, Disp: strideOffset})
			l.IMULQ(row, offset)
			l.MOVQ(operand.Mem{Base: start}, start)
			l.LEAQ(l.element(start, offset), start)
			l.starts[p] = start
		}
	}
	entry := func(p param) operand.Mem { return l.element(l.integer(l.argument(p.argument())), row) }
	l.broadcast(perRow, entry)
	l.row()
	for _, out := range l.body {
		if out.kind == perRow {
			l.emit(l.typed("VMOVS#"), l.known[out.value].AsX(), entry(out.param))
		}
	}
	l.ADDQ(operand.U8(4), cursor)
	l.CMPQ(cursor, end)
	l.JBE(next)
}

func (m machine) element(base, index reg.Register) operand.Mem {
	return operand.Mem{Base: base, Index: index, Scale: uint8(m.size)}
}

func (l *loops) row() {
	for _, s := range l.sweeps() {
		for _, n := range s.reductions {
			if n.op == "rowMax" {
				l.known[n] = l.compute("VMOVUPS", l.number(math.Inf(-1)))
			} else {
				l.known[n] = l.zero()
			}
		}
		col, next, tail, done := l.integer(operand.U32(0)), l.label("vector"), l.label("tail"), l.label("done")
		l.interleaved(s, col)
		l.CMPQ(col, l.whole)
		l.JAE(tail)
		l.mark(next)
		l.step(s, col, nil, 1)
		l.ADDQ(operand.U8(l.lanes()), col)
		l.CMPQ(col, l.whole)
		l.JB(next)
		l.mark(tail)
		l.CMPQ(col, l.cols)
		l.JAE(done)
		l.step(s, col, l.tail, 1)
		l.mark(done)
		for _, n := range s.reductions {
			l.known[n] = l.across(l.known[n], l.combiner(n))
		}
	}
}

func (l *loops) combiner(n *node) func(a, b operand.Op) reg.VecVirtual {
	if n.op == "rowPeak" {
		return l.largerBits
	}
	name := map[string]string{"rowSum": "VADDP#", "rowMax": "VMAXP#"}[n.op]
	return func(a, b operand.Op) reg.VecVirtual { return l.compute(name, a, b) }
}

// interleaved runs several vectors at a time while they last. A long formula is one chain of dependent instructions,
// and the CPU cannot look far enough ahead to overlap many of them by itself.
func (l *loops) interleaved(s sweep, col reg.Register) {
	const vectors, longFormula, mostStreams = 4, 30, 4 // More streams would need more registers than there are.
	if !l.evex || len(l.nodes()) < longFormula || len(l.starts) > mostStreams {
		return
	}
	next, done, end := l.label("vectors"), l.label("done"), l.GP64()
	l.mark(next)
	l.LEAQ(operand.Mem{Base: col, Disp: vectors * l.lanes()}, end)
	l.CMPQ(end, l.whole)
	l.JA(done)
	l.step(s, col, nil, vectors)
	l.MOVQ(end, col)
	l.JMP(next)
	l.mark(done)
}

// step does a sweep's work on some vectors, starting at col.
func (l *loops) step(s sweep, col, mask reg.Register, vectors int) {
	group := make([]*evaluator, vectors)
	for i := range group {
		group[i] = &evaluator{loops: l, col: col, ahead: i * l.lanes(), mask: mask, values: maps.Clone(l.known), uses: l.uses()}
	}
	for _, n := range s.reductions {
		evaluateTogether(group, n.args[0])
		for _, e := range group {
			l.fold(n, e.register(n.args[0]), mask)
		}
	}
	for _, out := range s.stores {
		evaluateTogether(group, out.value)
	}
	for _, e := range group {
		results := make([]reg.Register, len(s.stores))
		for i, out := range s.stores {
			results[i] = e.register(out.value)
		}
		for i, out := range s.stores {
			l.store(results[i], mask, e.address(out.param))
		}
	}
}

// fold takes x into the running value of reduction n.
func (l *loops) fold(n *node, x reg.VecVirtual, mask reg.Register) {
	if n.op == "rowPeak" {
		x = l.compute("VANDP#", l.valueBits(), x)
	}
	total := l.combiner(n)(l.known[n], x)
	if mask != nil {
		total = l.blend(mask, total, l.known[n])
	}
	l.emit("VMOVAPS", total, l.known[n])
}

// uses counts the readers of each node.
func (b body) uses() map[*node]int {
	uses := map[*node]int{}
	for _, out := range b {
		uses[out.value]++
	}
	for _, n := range b.nodes() {
		for _, arg := range n.operands() {
			uses[arg]++
		}
	}
	return uses
}
