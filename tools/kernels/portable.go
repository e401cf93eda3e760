package main

import (
	"fmt"
	"maps"
	"strings"
)

var goForms = map[string]string{
	"negate":   "-%s",
	"abs":      "T(math.Abs(float64(%s)))",
	"sqrt":     "T(math.Sqrt(float64(%s)))",
	"exp":      "T(math.Exp(float64(%s)))",
	"log":      "T(math.Log(float64(%s)))",
	"tanh":     "T(math.Tanh(float64(%s)))",
	"log1p":    "T(math.Log1p(float64(%s)))",
	"erfc":     "T(math.Erfc(float64(%s)))",
	"copysign": "T(math.Copysign(float64(%s), float64(%s)))",
	"min":      "min(%s, %s)",
	"max":      "max(%s, %s)",
	"flush":    "flush(%s)",
	"where":    "where(%s, %s, %s)",
}

var goReductions = map[string]struct{ start, step string }{
	"rowSum":  {"T(0)", "%s += %s"},
	"rowMax":  {"T(math.Inf(-1))", "%[1]s = max(%[1]s, %s)"},
	"rowPeak": {"T(0)", "%[1]s = max(%[1]s, T(math.Abs(float64(%s))))"},
}

// portable writes the kernel in plain Go.
func (s *source) portable(k *kernel) {
	declared, _ := k.goParams()
	s.line("\nfunc %sPortable[T Float](%s) {", k.stem(), declared)
	first := k.params[0].name
	if k.hasRows() {
		s.line("for _, r := range rows {")
		for _, p := range k.params {
			if p.kind == matrix {
				s.line("%[1]s := %[1]s.Row(int(r))", p.name)
			}
		}
	}
	totals := map[*node]string{}
	for _, sweep := range k.exact.sweeps() {
		for _, n := range sweep.reductions {
			totals[n] = fmt.Sprint("total", len(totals))
			s.line("%s := %s", totals[n], goReductions[n.op].start)
		}
		s.line("for col := range %s {", first)
		s.sweep(sweep, maps.Clone(totals))
		s.line("}")
	}
	for _, out := range k.exact {
		if out.kind == perRow {
			s.line("%s[r] = %s", out.name, totals[out.value])
		}
	}
	if k.hasRows() {
		s.line("}")
	}
	s.line("}")
}

func (s *source) sweep(sweep sweep, names map[*node]string) {
	for _, n := range sweep.reductions {
		s.line(goReductions[n.op].step, names[n], s.value(n.args[0], names))
	}
	var places, values []string
	for _, out := range sweep.stores {
		places, values = append(places, out.name+"[col]"), append(values, s.value(out.value, names))
	}
	if len(places) > 0 {
		s.line("%s = %s", strings.Join(places, ", "), strings.Join(values, ", "))
	}
}

// value returns an expression for n, after writing the statements that it needs.
func (s *source) value(n *node, names map[*node]string) string {
	switch {
	case names[n] != "":
		return names[n]
	case n.op == "number":
		return fmt.Sprintf("T(%v)", n.value)
	case n.op == "param":
		forms := map[kind]string{scalar: "%s", perRow: "%s[r]", matrix: "%s[col]", vector: "%s[col]", octets: "T(%s[col])"}
		return fmt.Sprintf(forms[n.param.kind], n.param.name)
	}
	var args []any
	for _, arg := range n.operands() {
		args = append(args, s.value(arg, names))
	}
	form, ok := goForms[n.op]
	if !ok {
		form = "%s " + n.op + " %s"
	}
	names[n] = fmt.Sprint("x", len(names))
	s.line("%s := "+form, append([]any{names[n]}, args...)...)
	return names[n]
}
