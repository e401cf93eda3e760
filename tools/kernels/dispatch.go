package main

import (
	"bytes"
	"fmt"
	"go/format"
	"strings"
)

// source is Go text, formatted once it is whole.
type source struct{ bytes.Buffer }

func (s *source) line(format string, args ...any) { fmt.Fprintf(s, format+"\n", args...) }

func goKernels(kernels []*kernel) []byte {
	s := &source{}
	s.line(header + "package tensor\n\nimport (\n\"math\"\n\"unsafe\"\n)")
	for _, stem := range []string{"multiply", "rankOne"} {
		s.line("\nfunc %s[T Float](p *product) (ok bool) {", stem)
		s.dispatch(stem, "ok = ", func(int) string { return "p" }, "")
		s.line("return ok\n}")
	}
	s.line("\nfunc transpose[T Float](dst, src unsafe.Pointer, dstRow, srcRow, rows, cols int) {")
	s.dispatch("transpose", "", func(int) string { return "dst, src, dstRow, srcRow, rows, cols" }, "")
	s.line("}")
	s.sparseEntries()
	for _, k := range kernels {
		s.entry(k)
		s.portable(k)
	}
	return must(format.Source(s.Bytes()))
}

// dispatch calls the routine for T and the current instruction set. Sizes for which arguments is empty have none.
func (s *source) dispatch(stem, assign string, arguments func(size int) string, otherwise string) {
	s.line("switch {")
	for _, set := range instructionSets {
		for _, size := range elementSizes {
			if list := arguments(size); list != "" {
				s.line("case unsafe.Sizeof(T(0)) == %d && current == %s:", size, set.name)
				s.line("%s%s(%s)", assign, set.routineName(stem, size), list)
			}
		}
	}
	if otherwise != "" {
		s.line("default:\n%s", otherwise)
	}
	s.line("}")
}

// goParams returns the kernel's parameters as they are declared, and as they are passed on.
func (k *kernel) goParams() (declared, passed string) {
	types := map[kind]string{matrix: "*Matrix[T]", perRow: "[]T", vector: "[]T", octets: "[]byte", scalar: "T"}
	var list, names []string
	if k.hasRows() {
		list, names = []string{"rows Rows"}, []string{"rows"}
	}
	for i, p := range k.params {
		names = append(names, p.name)
		if i+1 < len(k.params) && k.params[i+1].kind == p.kind {
			list = append(list, p.name)
		} else {
			list = append(list, p.name+" "+types[p.kind])
		}
	}
	return strings.Join(list, ", "), strings.Join(names, ", ")
}

// entry writes the function that callers see.
func (s *source) entry(k *kernel) {
	declared, passed := k.goParams()
	s.line("")
	for text := range strings.Lines(k.doc) {
		s.WriteString("// " + text)
	}
	s.line("func %s[T Float](%s) {", k.name, declared)
	s.checks(k)
	s.line("ok := true")
	s.dispatch(k.stem(), "ok = ", k.arguments, fmt.Sprintf("%sPortable(%s)", k.stem(), passed))
	s.line("if !ok {\npanic(badRows)\n}\n}")
}

func (s *source) checks(k *kernel) {
	if k.hasRows() {
		s.line("if len(rows) == 0 {\nreturn\n}\nlast, cols := rows.last(), %s.Cols", k.params[0].name)
	} else {
		s.line("cols := len(%s)", k.params[0].name)
	}
	faults := map[kind]string{
		matrix: "!%s.fits(last, cols)", perRow: "len(%s) <= last", vector: "len(%s) < cols", octets: "len(%s) < cols",
	}
	var list []string
	for _, p := range k.params {
		if p.kind != scalar {
			list = append(list, fmt.Sprintf(faults[p.kind], p.name))
		}
	}
	s.line("if %s {\npanic(badShape)\n}", strings.Join(list, " || "))
}

// arguments matches signature.
func (k *kernel) arguments(size int) string {
	if !k.vectorised(size) {
		return ""
	}
	list := []string{"cols"}
	if k.hasRows() {
		list = []string{"&rows[0], len(rows)"}
	}
	for _, p := range k.params {
		switch p.kind {
		case scalar:
			list = append(list, fmt.Sprintf("float%d(%s)", 8*size, p.name))
		case matrix:
			list = append(list, "unsafe.Pointer("+p.name+")")
		default:
			list = append(list, "unsafe.Pointer(unsafe.SliceData("+p.name+"))")
		}
	}
	return strings.Join(list, ", ")
}

func goDeclarations(routines []routine) []byte {
	s := &source{}
	s.line(header + "package tensor\n\nimport \"unsafe\"\n\nconst assembled = true\n")
	s.line("// These compile only while the fields are where the assembly reads them.\nvar (")
	offset := func(field string, at int) { s.line("_ [%d]byte = [unsafe.Offsetof(%s)]byte{}", at, field) }
	offset("Matrix[float32]{}.Data", 0)
	offset("Matrix[float32]{}.Cols", colsOffset)
	offset("Matrix[float32]{}.Stride", strideOffset)
	for i, name := range productFields {
		offset("product{}."+name, 8*i)
	}
	s.line(")")
	for _, r := range routines {
		s.line("\n//go:noescape\nfunc %s%s", r.name, r.signature)
	}
	return must(format.Source(s.Bytes()))
}

func goPlaceholders(routines []routine) []byte {
	s := &source{}
	s.line(header + "//go:build !amd64\n\npackage tensor\n\nimport \"unsafe\"\n\nconst assembled = false\n")
	s.line("const noAssembly = \"tensor: this architecture has no assembly kernels\"")
	for _, r := range routines {
		s.line("\nfunc %s%s {\npanic(noAssembly)\n}", r.name, r.signature)
	}
	return must(format.Source(s.Bytes()))
}
