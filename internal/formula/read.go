package formula

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/settle-sim/settle/internal/suggest"
)

// The limits of a formula.
const (
	MaxLength  = 1000 // characters
	MaxNesting = 32   // open parentheses
)

// Error is a fault in a formula.
type Error struct {
	Position int // of the character, from 1
	Message  string
}

func (e *Error) Error() string { return fmt.Sprintf("position %d: %s", e.Position, e.Message) }

func fault(offset int, format string, args ...any) error {
	return &Error{offset + 1, fmt.Sprintf(format, args...)}
}

const onlyArithmetic = "use numbers, + - * / ^, parentheses and functions"

var functions = map[string]op{
	"exp": exp, "expm1": expm1, "log": log, "log1p": log1p, "sqrt": sqrt, "abs": abs, "sign": sign,
	"sin": sin, "cos": cos, "tan": tan, "atan": atan, "sinh": sinh, "cosh": cosh, "tanh": tanh, "erf": erf,
	"sigmoid": sigmoid, "softplus": softplus, "relu": relu, "huber": huber, "min": least, "max": most, "pow": power,
}

// checkText applies the limits, and keeps from the parser all that it would skip or read as more than arithmetic.
func checkText(text string) error {
	if strings.TrimSpace(text) == "" {
		return fault(0, "the formula is empty")
	}
	depth := 0
	for i, c := range text {
		switch {
		case i >= MaxLength:
			return fault(i, "the formula is too long; use at most %d characters", MaxLength)
		case c == '(':
			if depth++; depth > MaxNesting {
				return fault(i, "the formula is nested too deeply; use at most %d levels", MaxNesting)
			}
		case c == ')':
			depth--
		case strings.HasPrefix(text[i:], "//"), strings.HasPrefix(text[i:], "/*"):
			return fault(i, "%q is not arithmetic; %s", text[i:i+2], onlyArithmetic)
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', strings.ContainsRune("+-*/^.,_ \t\r\n", c):
		default:
			return fault(i, "%q is not arithmetic; %s", c, onlyArithmetic)
		}
	}
	return nil
}

func read(g *graph, text, x, y string) (*node, error) {
	if err := checkText(text); err != nil {
		return nil, err
	}
	tree, err := parser.Parse(text)
	if syntax := (*file.Error)(nil); errors.As(err, &syntax) {
		if strings.HasSuffix(syntax.Message, "EOF") {
			return nil, fault(len(text), "the formula ends too soon; finish it, and close each parenthesis")
		}
		return nil, fault(min(max(syntax.From, 0), len(text)), "syntax error: %s", syntax.Message)
	} else if err != nil {
		return nil, fault(0, "syntax error: %v", err)
	}
	return reader{g, x, y}.read(tree.Node)
}

// reader turns the parser's tree into a graph.
type reader struct {
	*graph
	x, y string
}

func (r reader) read(from ast.Node) (*node, error) {
	n, err := r.translate(from)
	if err == nil && (math.IsNaN(n.k) || math.IsInf(n.k, 0)) {
		return nil, fault(from.Location().From, "this has no finite value")
	}
	return n, err
}

func (r reader) translate(from ast.Node) (*node, error) {
	at := from.Location().From
	switch n := from.(type) {
	case *ast.IntegerNode:
		return r.number(float64(n.Value)), nil
	case *ast.FloatNode:
		return r.number(n.Value), nil
	case *ast.IdentifierNode:
		return r.name(at, n.Value)
	case *ast.UnaryNode:
		if k, ok := map[string]float64{"+": 1, "-": -1}[n.Operator]; ok {
			return r.combine(func(x, _ *node) *node { return r.scale(k, x) }, n.Node)
		}
	case *ast.BinaryNode:
		operators := map[string]func(x, y *node) *node{"+": r.add, "-": r.sub, "*": r.mul, "/": r.div, "^": r.pow, "**": r.pow}
		if operator := operators[n.Operator]; operator != nil {
			return r.combine(operator, n.Left, n.Right)
		}
	case *ast.BuiltinNode:
		return r.call(at, n.Name, n.Arguments)
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			return r.call(at, callee.Value, n.Arguments)
		}
	}
	return nil, fault(at, "this is not arithmetic; %s", onlyArithmetic)
}

func (r reader) name(at int, name string) (*node, error) {
	switch name {
	case r.x:
		return r.intern(node{op: varX}), nil
	case r.y:
		return r.intern(node{op: varY}), nil
	case "pi":
		return r.number(math.Pi), nil
	}
	if _, ok := functions[name]; ok {
		return nil, fault(at, "%s is a function; write %[1]s(…)", name)
	}
	return nil, fault(at, "unknown name %q; the variables are %s and %s", name, r.x, r.y)
}

func (r reader) call(at int, name string, arguments []ast.Node) (*node, error) {
	o, ok := functions[name]
	switch binary := o == least || o == most || o == power; {
	case !ok:
		return nil, fault(at, "unknown function %q; %s", name, suggest.Fix(name, slices.Sorted(maps.Keys(functions))))
	case binary && len(arguments) != 2:
		return nil, fault(at, "%s takes two arguments", name)
	case !binary && len(arguments) != 1:
		return nil, fault(at, "%s takes one argument", name)
	case o == power:
		return r.combine(r.pow, arguments...)
	}
	return r.combine(func(x, y *node) *node { return r.apply(o, x, y) }, arguments...)
}

func (r reader) combine(operator func(x, y *node) *node, operands ...ast.Node) (_ *node, err error) {
	var nodes [2]*node
	for i, operand := range operands {
		if nodes[i], err = r.read(operand); err != nil {
			return nil, err
		}
	}
	return operator(nodes[0], nodes[1]), nil
}
