package main

import (
	"bytes"
	"fmt"
	"log"
	"regexp"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

type instructionSet struct {
	name, file string
	bytes      int  // in a vector
	evex       bool // has mask registers, and 32 vector registers
}

var (
	instructionSets = []instructionSet{{"AVX512", "avx512_gen_amd64.s", 64, true}, {"AVX2", "avx2_gen_amd64.s", 32, false}}
	elementSizes    = []int{4, 8}
)

func (s instructionSet) routineName(stem string, size int) string {
	return fmt.Sprintf("%s%sF%d", stem, s.name, 8*size)
}

// routine is the Go signature of an assembly function.
type routine struct{ name, signature string }

// assembly is the file of one instruction set.
type assembly struct {
	*build.Context
	instructionSet
	routines []routine
	tables   map[string]operand.Mem
	labels   int
}

func newAssembly(set instructionSet) *assembly {
	return &assembly{Context: build.NewContext(), instructionSet: set, tables: map[string]operand.Mem{}}
}

func (a *assembly) label(purpose string) operand.LabelRef {
	a.labels++
	return operand.LabelRef(fmt.Sprint(purpose, a.labels))
}

func (a *assembly) mark(l operand.LabelRef) { a.Label(string(l)) }

// table returns the address of read-only words.
func (a *assembly) table(name string, words []uint64) operand.Mem {
	if _, ok := a.tables[name]; !ok {
		a.tables[name] = a.StaticGlobal(name)
		a.DataAttributes(attr.RODATA | attr.NOPTR)
		for _, w := range words {
			a.AppendDatum(operand.U64(w))
		}
	}
	return a.tables[name]
}

// emit adds an instruction that writes its last operand. Its name can be computed, which avo's methods do not allow.
func (a *assembly) emit(name string, ops ...operand.Op) *ir.Instruction {
	parts, last := strings.Split(name, "."), len(ops)-1
	i := &ir.Instruction{Opcode: parts[0], Suffixes: parts[1:], Operands: ops, Inputs: ops[:last], Outputs: ops[last:]}
	a.Instruction(i)
	return i
}

// update adds an instruction that also reads its last operand.
func (a *assembly) update(name string, ops ...operand.Op) { a.emit(name, ops...).Inputs = ops }

func (a *assembly) print() []byte {
	file := must(a.Result())
	check(pass.Compile.Execute(file))
	text := must(printer.NewGoAsm(printer.Config{Name: "tools/kernels"}).Print(file))
	// avo hands out registers that only AVX-512 has, and the assembler would accept them.
	if at := regexp.MustCompile(`\b[XY](1[6-9]|[23]\d)\b`).FindIndex(text); at != nil && !a.evex {
		name, _, _ := bytes.Cut(text[bytes.LastIndex(text[:at[0]], []byte("TEXT")):], []byte("("))
		log.Fatalf("%s: %s needs more than 16 vector registers; split the kernel", a.file, name)
	}
	return text
}
