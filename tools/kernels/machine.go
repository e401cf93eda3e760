package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// machine hides the differences between instruction sets, and between precisions.
type machine struct {
	*assembly
	size int // bytes in an element
}

// general is a general register, virtual or physical.
type general interface {
	reg.Register
	reg.GP
}

// predicates are VCMPPS's codes; all are false for NaN.
var predicates = map[string]operand.U8{"==": 0x00, "<": 0x11, "<=": 0x12, ">=": 0x1d, ">": 0x1e}

func (m machine) lanes() int { return m.bytes / m.size }

// bySize chooses between what float32 and float64 need.
func bySize[T any](m machine, single, double T) T {
	if m.size == 4 {
		return single
	}
	return double
}

// typed completes an instruction's name, in which # stands for S or D.
func (m machine) typed(name string) string { return strings.Replace(name, "#", bySize(m, "S", "D"), 1) }

// begin starts a function. Pointers are unsafe.Pointer, since assembly cannot be generic.
func (m machine) begin(stem, signature string) {
	name := m.routineName(stem, m.size)
	m.routines = append(m.routines, routine{name, signature})
	m.Function(name)
	m.Attributes(attr.NOSPLIT)
	m.SignatureExpr("func" + strings.NewReplacer("unsafe.Pointer", "uintptr", "*product", "uintptr").Replace(signature))
}

// finish ends a function that returns true, or false if it jumps to bad.
func (m machine) finish(bad operand.LabelRef) {
	result := must(m.ReturnIndex(0).Resolve())
	m.MOVB(operand.U8(1), result.Addr)
	m.leave()
	m.mark(bad)
	m.MOVB(operand.U8(0), result.Addr)
	m.leave()
}

func (m machine) leave() {
	m.VZEROUPPER()
	m.RET()
}

func (m machine) argument(name string) operand.Mem { return must(m.Param(name).Resolve()).Addr }

// integer copies from into a new general register.
func (m machine) integer(from operand.Op) reg.GPVirtual {
	r := m.GP64()
	m.MOVQ(from, r)
	return r
}

func (m machine) vector() reg.VecVirtual {
	if m.evex {
		return m.ZMM()
	}
	return m.YMM()
}

// compute applies an instruction to ops, given in the assembler's order, and returns the new vector.
func (m machine) compute(name string, ops ...operand.Op) reg.VecVirtual {
	v := m.vector()
	m.emit(m.typed(name), append(slices.Clone(ops), v)...)
	return v
}

func (m machine) zero() reg.VecVirtual {
	v := m.vector()
	m.emit("VXORPS", v, v, v).Inputs = nil
	return v
}

// bits returns the address of a vector with the given bits in every lane.
func (m machine) bits(x uint64) operand.Mem {
	x = bySize(m, x|x<<32, x)
	return m.table(fmt.Sprintf("splat%016x", x), slices.Repeat([]uint64{x}, m.bytes/8))
}

func (m machine) number(x float64) operand.Mem {
	return m.bits(bySize(m, uint64(math.Float32bits(float32(x))), math.Float64bits(x)))
}

func (m machine) signBit() operand.Mem   { return m.bits(1 << (8*m.size - 1)) }
func (m machine) valueBits() operand.Mem { return m.bits(1<<(8*m.size-1) - 1) }

func (m machine) newMask() reg.Register {
	if m.evex {
		return m.K()
	}
	return m.YMM()
}

// firstLanes sets mask to the first n lanes, where n ≤ lanes. It overwrites n and scratch.
func (m machine) firstLanes(n, scratch general, mask reg.Register) {
	if m.evex {
		m.MOVQ(operand.I32(-1), scratch)
		m.BZHIQ(n, scratch, scratch)
		m.KMOVW(scratch.As32(), mask)
		return
	}
	const on = math.MaxUint64
	m.LEAQ(m.table("window", []uint64{on, on, on, on, 0, 0, 0, 0}), scratch)
	m.NEGQ(n)
	m.emit("VMOVUPS", operand.Mem{Base: scratch, Index: n, Scale: uint8(m.size), Disp: m.bytes}, mask)
}

// load reads the lanes of mask, or all if it is nil. The others become 0.
func (m machine) load(from operand.Mem, mask, to reg.Register) { m.move(from, mask, to, ".Z") }

// store writes the lanes of mask, or all if it is nil.
func (m machine) store(from, mask reg.Register, to operand.Mem) { m.move(from, mask, to, "") }

func (m machine) move(from operand.Op, mask reg.Register, to operand.Op, evexSuffix string) {
	switch {
	case mask == nil:
		m.emit("VMOVUPS", from, to)
	case m.evex:
		m.emit(m.typed("VMOVUP#"+evexSuffix), from, mask, to)
	default:
		m.emit(m.typed("VMASKMOVP#"), from, mask, to)
	}
}

func (m machine) compare(op string, a, b operand.Op) reg.Register {
	mask := m.newMask()
	m.emit(m.typed("VCMPP#"), predicates[op], b, a, mask)
	return mask
}

// blend takes yes in the lanes of mask, and no in the others.
func (m machine) blend(mask, yes, no operand.Op) reg.VecVirtual {
	if m.evex {
		return m.compute("VBLENDMP#", yes, no, mask)
	}
	return m.compute("VBLENDVP#", mask, yes, no)
}

func (m machine) flush(x operand.Op) reg.VecVirtual {
	if m.evex {
		normal := m.K()
		m.emit(bySize(m, "VPTESTMD", "VPTESTMQ"), m.number(math.Inf(1)), x, normal) // ∞ has just the exponent's bits
		return m.compute("VMOVAP#.Z", x, normal)
	}
	smallest := m.number(bySize(m, 0x1p-126, 0x1p-1022))
	return m.compute("VANDNP#", x, m.compare("<", m.compute("VANDP#", m.valueBits(), x), smallest))
}

// largerBits compares magnitudes as integers, among which NaN is the largest.
func (m machine) largerBits(a, b operand.Op) reg.VecVirtual {
	if m.size == 8 && !m.evex {
		return m.blend(m.compute("VPCMPGTQ", b, a), a, b)
	}
	return m.compute(bySize(m, "VPMAXSD", "VPMAXSQ"), a, b)
}

// across combines all the lanes of v, and leaves the result in each.
func (m machine) across(v reg.VecVirtual, combine func(a, b operand.Op) reg.VecVirtual) reg.VecVirtual {
	if m.evex {
		v = combine(v, m.compute("VSHUFF32X4", operand.U8(0x4e), v, v))
		v = combine(v, m.compute("VSHUFF32X4", operand.U8(0xb1), v, v))
	} else {
		v = combine(v, m.compute("VPERM2F128", operand.U8(1), v, v))
	}
	v = combine(v, m.compute("VPERMILPS", operand.U8(0x4e), v))
	if m.size == 4 {
		v = combine(v, m.compute("VPERMILPS", operand.U8(0xb1), v))
	}
	return v
}
