package formula

import (
	"math"
	"slices"
)

// Corners describes a formula's kinks. Each of abs, relu, min and max is a smooth part plus a multiple of some |z|, and
// those that have the same z, but for a factor, are one corner. These programs take the slope of each |z|, from −1 to 1,
// as a variable, so they need [RunWithSides].
type Corners struct {
	// Gradient gives ∂f/∂x and ∂f/∂y.
	Gradient *Program
	Each     []Corner
}

// Corner holds programs that give the signed distance from z = 0, and the push: half the jump in f's slope across it,
// which is positive where the corner is convex. Both are measured along the variable by which z is steeper.
type Corner struct {
	Place *Program
	// PlaceByCurvature divides the push by |∂²f/∂x²|, where that exceeds 1.
	PlaceByCurvature *Program
}

// cornerSet lists the z of each corner.
type cornerSet struct {
	z      []*node
	closed bool // Second derivatives have corners of their own, which are not the formula's.
}

// findCorners differentiates f anew, with variables for the slopes at its corners.
func (g *graph) findCorners(f *node) *Corners {
	plain := *g // An inner corner's variable may be near 0, which must not make an outer corner seem far away.
	g.derivatives, g.corners = map[derivative]*node{}, &cornerSet{}
	x, y := g.variables()
	dx, dy := g.derive(f, x), g.derive(f, y)
	if len(g.corners.z) == 0 {
		return nil
	}
	g.corners.closed = true
	all, curvature := &Corners{Gradient: compile(dx, dy)}, g.apply(most, g.number(1), g.call(abs, g.derive(dx, x)))
	for _, z := range g.corners.z {
		steepness := plain.steepness(z)
		distance, push := g.div(z, steepness), g.mul(g.derive(f, g.side(z)), steepness)
		all.Each = append(all.Each, Corner{compile(distance, push), compile(distance, g.div(push, curvature))})
	}
	return all
}

// steepness returns the larger of z's slopes, which is never quite 0.
func (g *graph) steepness(z *node) *node {
	const flattest = 1e-18
	x, y := g.variables()
	return g.apply(most, g.number(flattest), g.apply(most, g.call(abs, g.derive(z, x)), g.call(abs, g.derive(z, y))))
}

// side returns the slope of |z|: the sign of z, or the variable of its corner.
func (g *graph) side(z *node) *node {
	c := g.corners
	if c == nil || z.op == number {
		return g.call(sign, z)
	}
	k, rest := z.factor()
	i := slices.Index(c.z, rest)
	if i < 0 && c.closed {
		return g.call(sign, z)
	}
	if i < 0 {
		i, c.z = len(c.z), append(c.z, rest)
	}
	return g.scale(math.Copysign(1, k), g.intern(node{op: varSide, k: float64(i)}))
}

// shareOfCorner returns the multiple of a corner's |z| that n's own operation adds. by is any variable.
func (g *graph) shareOfCorner(n, by *node) float64 {
	share := map[op]float64{abs: 1, relu: 0.5, most: 0.5, least: -0.5}[n.op]
	if by.op != varSide || share == 0 {
		return 0
	}
	z := n.x
	if n.y != nil {
		z = g.sub(n.x, n.y)
	}
	if _, variable := g.side(z).factor(); variable != by {
		return 0
	}
	k, _ := z.factor()
	return share * math.Abs(k)
}
