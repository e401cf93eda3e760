// Package formula reads arithmetic in two variables, differentiates it exactly, and evaluates it on numbers or on
// blocks of them.
package formula

// Formula is a function f(x, y) with its derivatives. It never changes, so it may be shared.
type Formula struct {
	// Value gives f; Gradient ∂f/∂x and ∂f/∂y; DX and DY one of these each.
	Value, Gradient, DX, DY *Program
	// Curvature gives ∂²f/∂x² and ∂²f/∂y².
	Curvature *Program
	// Corners is nil for a formula without abs, relu, min or max.
	Corners *Corners
}

// Parse reads a formula in the variables named x and y. Its error is an [*Error].
func Parse(text, x, y string) (*Formula, error) {
	g := newGraph()
	f, err := read(g, text, x, y)
	if err != nil {
		return nil, err
	}
	byX, byY := g.variables()
	dx, dy := g.derive(f, byX), g.derive(f, byY)
	return &Formula{
		Value: compile(f), Gradient: compile(dx, dy), DX: compile(dx), DY: compile(dy),
		Curvature: compile(g.derive(dx, byX), g.derive(dy, byY)), Corners: g.findCorners(f),
	}, nil
}
