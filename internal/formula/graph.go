package formula

import "math"

// node is a value in a graph. Equal expressions share one node.
type node struct {
	op   op
	x, y *node
	k    float64
	id   int
}

// graph builds nodes, simplifying as it goes. Constant factors move outwards, so that expressions that differ only by
// one, like the two derivatives of a function of x − y, share all the rest.
type graph struct {
	nodes       map[node]*node
	derivatives map[derivative]*node
	corners     *cornerSet // nil unless the slopes at corners are variables
}

func newGraph() *graph { return &graph{nodes: map[node]*node{}, derivatives: map[derivative]*node{}} }

func (g *graph) intern(key node) *node {
	if n := g.nodes[key]; n != nil {
		return n
	}
	n := key
	n.id = len(g.nodes)
	g.nodes[key] = &n
	return &n
}

func (g *graph) number(k float64) *node { return g.intern(node{op: number, k: k}) }

func (g *graph) variables() (x, y *node) { return g.intern(node{op: varX}), g.intern(node{op: varY}) }

// factor splits n into a constant and the rest.
func (n *node) factor() (float64, *node) {
	if n.op == scale {
		return n.k, n.x
	}
	return 1, n
}

func (g *graph) scale(k float64, x *node) *node {
	inner, x := x.factor()
	switch k *= inner; {
	case k == 0:
		return g.number(0)
	case x.op == number:
		return g.number(product.at(k, x.k, 0))
	case k == 1:
		return x
	}
	return g.intern(node{op: scale, x: x, k: k})
}

func (g *graph) shift(x *node, k float64) *node {
	switch {
	case x.op == number:
		return g.number(x.k + k)
	case k == 0:
		return x
	}
	return g.intern(node{op: shift, x: x, k: k})
}

func (g *graph) add(x, y *node) *node {
	switch {
	case x.op == number:
		return g.shift(y, x.k)
	case y.op == number:
		return g.shift(x, y.k)
	}
	kx, restX := x.factor()
	ky, restY := y.factor()
	switch {
	case restX == restY:
		return g.scale(kx+ky, restX)
	case math.Abs(kx) == math.Abs(ky) && restX.id < restY.id:
		return g.scale(kx, g.intern(node{op: sum, x: restX, y: restY, k: ky / kx}))
	case math.Abs(kx) == math.Abs(ky), math.Abs(ky) == 1:
		return g.scale(ky, g.intern(node{op: sum, x: restY, y: restX, k: kx / ky}))
	}
	direction := math.Copysign(1, kx)
	return g.scale(direction, g.intern(node{op: sum, x: g.scale(direction, x), y: restY, k: direction * ky}))
}

func (g *graph) sub(x, y *node) *node { return g.add(x, g.scale(-1, y)) }

func (g *graph) mul(x, y *node) *node {
	switch {
	case x.op == number:
		return g.scale(x.k, y)
	case y.op == number:
		return g.scale(y.k, x)
	}
	kx, x := x.factor()
	ky, y := y.factor()
	if x.id > y.id {
		x, y = y, x
	}
	return g.scale(kx*ky, g.intern(node{op: product, x: x, y: y}))
}

func (g *graph) div(x, y *node) *node {
	if y.op == number && x.op != number {
		return g.scale(1/y.k, x)
	}
	k, x := x.factor()
	return g.scale(k, g.apply(quotient, x, y))
}

func (g *graph) inverse(x *node) *node { return g.div(g.number(1), x) }

// pow multiplies out small whole and half powers, which is quicker.
func (g *graph) pow(x, y *node) *node {
	const largest = 64
	switch k := y.k; {
	case x.op == number || y.op != number || math.Abs(k) > largest || 2*k != math.Trunc(2*k):
		return g.apply(power, x, y)
	case k < 0:
		return g.inverse(g.pow(x, g.number(-k)))
	case k == 0:
		return g.number(1)
	case k == 0.5:
		return g.call(sqrt, x)
	case math.Mod(k, 2) == 0:
		half := g.pow(x, g.number(k/2))
		return g.mul(half, half)
	default:
		return g.mul(g.pow(x, g.number(k-1)), x)
	}
}

func (g *graph) call(o op, x *node) *node { return g.apply(o, x, nil) }

// apply folds constants, and chooses the forms of logarithms that do not overflow. y is nil for a function of x alone.
func (g *graph) apply(o op, x, y *node) *node {
	switch {
	case x.op == number && y == nil:
		return g.number(o.at(x.k, 0, 0))
	case x.op == number && y.op == number:
		return g.number(o.at(x.k, y.k, 0))
	case o == log && x.op == cosh:
		return g.call(logCosh, x.x)
	case o == log && x.op == exp:
		return x.x
	case o == log && x.op == sigmoid:
		return g.scale(-1, g.call(softplus, g.scale(-1, x.x)))
	case o == log && x.op == shift && x.k == 1:
		return g.call(log1p, x.x)
	case o == log1p && x.op == exp:
		return g.call(softplus, x.x)
	}
	return g.intern(node{op: o, x: x, y: y})
}
