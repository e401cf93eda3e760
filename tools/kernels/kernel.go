package main

import (
	"slices"
	"strings"
)

// kind is the type of a kernel's parameter.
type kind string

const (
	matrix kind = "Matrix"
	perRow kind = "PerRow"
	scalar kind = "Scalar"
	vector kind = "Vector"
	octets kind = "Bytes"
)

type param struct {
	name string
	kind kind
}

// streams reports whether p has an element for each column.
func (p param) streams() bool { return p.kind != scalar && p.kind != perRow }

// node is a value in a kernel. Equal expressions share one node.
type node struct {
	op    string // "number", "param", an operator or a built-in function
	args  [3]*node
	value float64
	param param
}

func (n *node) operands() []*node {
	if i := slices.Index(n.args[:], nil); i >= 0 {
		return n.args[:i]
	}
	return n.args[:]
}

func (n *node) reduces() bool { return strings.HasPrefix(n.op, "row") }

// depth counts the passes over a row that must end before n is known.
func (n *node) depth() int {
	d := 0
	for _, arg := range n.operands() {
		d = max(d, arg.depth())
	}
	if n.reduces() {
		d++
	}
	return d
}

type output struct {
	param
	value *node
}

// body is what a kernel computes.
type body []output

// nodes lists every node once, after its operands.
func (b body) nodes() []*node {
	var list []*node
	var visit func(*node)
	visit = func(n *node) {
		if slices.Contains(list, n) {
			return
		}
		for _, arg := range n.operands() {
			visit(arg)
		}
		list = append(list, n)
	}
	for _, out := range b {
		visit(out.value)
	}
	return list
}

// sweep is one pass over a row's elements.
type sweep struct {
	reductions []*node
	stores     []output
}

// sweeps plans the passes. Only the last one stores, so that outputs may be inputs.
func (b body) sweeps() []sweep {
	count := 1
	var stores []output
	for _, out := range b {
		if out.streams() {
			stores = append(stores, out)
			count = max(count, out.value.depth()+1)
		}
		count = max(count, out.value.depth())
	}
	sweeps := make([]sweep, count)
	sweeps[count-1].stores = stores
	for _, n := range b.nodes() {
		if n.reduces() {
			s := &sweeps[n.depth()-1]
			s.reductions = append(s.reductions, n)
		}
	}
	return sweeps
}

type kernel struct {
	name, doc string
	params    []param
	exact     body // calls exp, log, tanh, log1p and erfc
	expanded  body // has their float32 forms in their place
}

func (k *kernel) hasRows() bool { return k.params[0].kind == matrix }

func (k *kernel) vectorised(size int) bool {
	return size == 4 || !slices.ContainsFunc(k.exact.nodes(), func(n *node) bool { return transcendental(n.op) })
}

// stem begins the names of the kernel's implementations.
func (k *kernel) stem() string { return strings.ToLower(k.name[:1]) + k.name[1:] }

func transcendental(op string) bool {
	return op == "exp" || op == "log" || op == "tanh" || op == "log1p" || op == "erfc"
}
