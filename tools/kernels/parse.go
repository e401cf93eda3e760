package main

import (
	"embed"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"slices"
	"strconv"
	"strings"
)

//go:embed *.kernels
var sources embed.FS

var arity = map[string]int{
	"abs": 1, "sqrt": 1, "flush": 1, "exp": 1, "tanh": 1, "log1p": 1, "toExponent": 1, "fromExponent": 1, "log": 1,
	"rowSum": 1, "rowMax": 1, "rowPeak": 1, "min": 2, "max": 2, "copysign": 2, "where": 3, "erfc": 1,
}

// reader turns descriptions into graphs of nodes.
type reader struct {
	files  *token.FileSet
	macros map[string]*ast.FuncDecl
	nodes  map[node]*node
	expand bool // whether to replace transcendentals with their float32 forms
}

type scope map[string]*node

func parseKernels() (kernels []*kernel) {
	r := &reader{files: token.NewFileSet(), macros: map[string]*ast.FuncDecl{}, nodes: map[node]*node{}}
	var decls []*ast.FuncDecl
	for _, entry := range must(sources.ReadDir(".")) {
		text := must(sources.ReadFile(entry.Name()))
		file := must(parser.ParseFile(r.files, entry.Name(), text, parser.ParseComments))
		for _, decl := range file.Decls {
			f, ok := decl.(*ast.FuncDecl)
			r.require(ok, decl, "only functions can be declared")
			if f.Type.Results == nil {
				decls = append(decls, f)
			} else {
				r.macros[f.Name.Name] = f
			}
		}
	}
	for _, f := range decls {
		kernels = append(kernels, r.kernel(f))
	}
	return kernels
}

func (r *reader) require(ok bool, at ast.Node, problem string) {
	if !ok {
		log.Fatalf("%v: %s", r.files.Position(at.Pos()), problem)
	}
}

func parameters(f *ast.FuncDecl) (params []param) {
	for _, field := range f.Type.Params.List {
		for _, name := range field.Names {
			params = append(params, param{name.Name, kind(types.ExprString(field.Type))})
		}
	}
	return params
}

func (r *reader) kernel(f *ast.FuncDecl) *kernel {
	k := &kernel{name: f.Name.Name, doc: f.Doc.Text(), params: parameters(f)}
	r.require(len(k.params) > 0 && k.params[0].streams(), f, "the first parameter must be a Matrix or a Vector")
	kinds := []kind{vector, octets, scalar}
	if k.hasRows() {
		kinds = []kind{matrix, perRow, scalar}
	}
	for _, p := range k.params {
		r.require(slices.Contains(kinds, p.kind), f, p.name+" cannot be a "+string(p.kind)+" in this kernel")
	}
	k.exact, k.expanded = r.body(f, false), r.body(f, true)
	return k
}

func (r *reader) body(f *ast.FuncDecl, expand bool) (b body) {
	r.expand = expand
	s := scope{}
	for _, p := range parameters(f) {
		s[p.name] = r.intern(node{op: "param", param: p})
	}
	r.run(f, s)
	for _, p := range parameters(f) {
		if n := s[p.name]; n.param != p {
			writable := p.kind == matrix || p.kind == vector || p.kind == perRow && n.reduces()
			r.require(writable, f, p.name+": only a Matrix or a Vector can be assigned, or a PerRow from a reduction")
			b = append(b, output{p, n})
		}
	}
	return b
}

// run follows f's statements, and returns its results.
func (r *reader) run(f *ast.FuncDecl, s scope) []*node {
	for _, statement := range f.Body.List {
		if ret, ok := statement.(*ast.ReturnStmt); ok {
			return r.values(ret.Results, s)
		}
		assign, ok := statement.(*ast.AssignStmt)
		r.require(ok, statement, "only assignments and return are allowed")
		values := r.values(assign.Rhs, s)
		r.require(len(values) == len(assign.Lhs), assign, "the two sides differ in length")
		for i, left := range assign.Lhs {
			name := types.ExprString(left)
			r.require(assign.Tok == token.DEFINE || s[name] != nil || f.Type.Results != nil, left, "unknown name "+name)
			if op := strings.TrimRight(assign.Tok.String(), ":="); op != "" {
				values[i] = r.binary(assign, op, r.value(left, s), values[i])
			}
			s[name] = values[i]
		}
	}
	return nil
}

func (r *reader) values(list []ast.Expr, s scope) (values []*node) {
	for _, e := range list {
		if call, ok := e.(*ast.CallExpr); ok {
			values = append(values, r.call(call, s)...)
		} else {
			values = append(values, r.value(e, s))
		}
	}
	return values
}

func (r *reader) value(e ast.Expr, s scope) *node {
	var n *node
	switch e := e.(type) {
	case *ast.Ident:
		n = s[e.Name]
	case *ast.ParenExpr:
		n = r.value(e.X, s)
	case *ast.BasicLit:
		if x, err := strconv.ParseFloat(e.Value, 64); err == nil {
			n = r.number(x)
		}
	case *ast.UnaryExpr:
		r.require(e.Op == token.SUB, e, "unknown operator")
		if x := r.value(e.X, s); x.op == "number" {
			n = r.number(-x.value)
		} else {
			n = r.apply("negate", x)
		}
	case *ast.BinaryExpr:
		n = r.binary(e, e.Op.String(), r.value(e.X, s), r.value(e.Y, s))
	case *ast.CallExpr:
		if results := r.call(e, s); len(results) == 1 {
			n = results[0]
		}
	}
	r.require(n != nil, e, types.ExprString(e)+" is not a known value")
	return n
}

func (r *reader) call(e *ast.CallExpr, s scope) []*node {
	name, args := types.ExprString(e.Fun), r.values(e.Args, s)
	if r.expand && transcendental(name) {
		name += "32"
	}
	macro := r.macros[name]
	if macro == nil {
		r.require(len(args) > 0 && arity[name] == len(args), e, "unknown function, or wrong number of arguments")
		return []*node{r.apply(name, args...)}
	}
	params, inner := parameters(macro), scope{}
	r.require(len(params) == len(args), e, "wrong number of arguments")
	for i, p := range params {
		inner[p.name] = args[i]
	}
	return r.run(macro, inner)
}

func (r *reader) binary(at ast.Node, op string, a, b *node) *node {
	x, y := a.value, b.value
	folded, arithmetic := map[string]float64{"+": x + y, "-": x - y, "*": x * y, "/": x / y}[op]
	r.require(arithmetic || predicates[op] != 0 || op == "==", at, "unknown operator "+op)
	if arithmetic && a.op == "number" && b.op == "number" {
		return r.number(folded)
	}
	if (op == "+" || op == "*") && a.op == "number" { // only the second operand can come from memory
		a, b = b, a
	}
	return r.apply(op, a, b)
}

func (r *reader) number(x float64) *node { return r.intern(node{op: "number", value: x}) }

func (r *reader) apply(op string, args ...*node) *node {
	n := node{op: op}
	copy(n.args[:], args)
	return r.intern(n)
}

func (r *reader) intern(n node) *node {
	if r.nodes[n] == nil {
		r.nodes[n] = &n
	}
	return r.nodes[n]
}
