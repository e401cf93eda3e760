package formula

import "math"

type derivative struct{ of, by *node }

// derive returns the derivative of n by a variable. A corner's variable stands here for its |z|. The chain rule always
// multiplies, never divides, so that an inner slope of 0 prevails over an infinite outer one, as in sqrt(x^4) at 0.
func (g *graph) derive(n, by *node) *node {
	switch {
	case n == by:
		return g.number(1)
	case n.x == nil:
		return g.number(0)
	}
	key := derivative{n, by}
	if g.derivatives[key] == nil {
		byX, byY := g.slopes(n)
		d := g.mul(g.derive(n.x, by), byX)
		if n.y != nil {
			d = g.add(d, g.mul(g.derive(n.y, by), byY))
		}
		g.derivatives[key] = g.shift(d, g.shareOfCorner(n, by))
	}
	return g.derivatives[key]
}

// slopes returns the derivatives of n by its operands. At a corner, each is the mean of those on either side,
// unless it is a variable.
func (g *graph) slopes(n *node) (byX, byY *node) {
	x, y, one := n.x, n.y, g.number(1)
	switch n.op {
	case sum:
		return one, g.number(n.k)
	case product:
		return y, x
	case quotient:
		return g.inverse(y), g.scale(-1, g.mul(n, g.inverse(y)))
	case power:
		return g.mul(y, g.pow(x, g.shift(y, -1))), g.mul(n, g.call(log, x))
	case least:
		return g.step(g.sub(y, x)), g.step(g.sub(x, y))
	case most:
		return g.step(g.sub(x, y)), g.step(g.sub(y, x))
	default:
		return g.slope(n), nil
	}
}

func (g *graph) step(x *node) *node { return g.scale(0.5, g.shift(g.side(x), 1)) }

func (g *graph) slope(n *node) *node {
	x, one := n.x, g.number(1)
	switch n.op {
	case scale:
		return g.number(n.k)
	case shift:
		return one
	case exp, expm1:
		return g.call(exp, x)
	case log:
		return g.call(logSlope, x)
	case log1p:
		return g.call(logSlope, g.shift(x, 1))
	case logSlope:
		return g.scale(-1, g.mul(n, n))
	case sqrt:
		return g.scale(0.5, g.inverse(n))
	case abs:
		return g.side(x)
	case sign:
		return g.number(0)
	case sin:
		return g.call(cos, x)
	case cos:
		return g.scale(-1, g.call(sin, x))
	case tan:
		return g.shift(g.mul(n, n), 1)
	case atan:
		return g.inverse(g.shift(g.mul(x, x), 1))
	case sinh:
		return g.call(cosh, x)
	case cosh:
		return g.call(sinh, x)
	case tanh:
		return g.sub(one, g.mul(n, n))
	case logCosh:
		return g.call(tanh, x)
	case erf:
		return g.scale(2/math.SqrtPi, g.call(exp, g.scale(-1, g.mul(x, x))))
	case sigmoid:
		return g.mul(n, g.call(sigmoid, g.scale(-1, x)))
	case softplus:
		return g.call(sigmoid, x)
	case relu:
		return g.step(x)
	case huber:
		return g.apply(least, one, g.apply(most, g.number(-1), x))
	default:
		panic("formula: an operation has no derivative")
	}
}
