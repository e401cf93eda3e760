package formula

import "math"

// op is an operation on up to two operands x and y, and a constant k.
type op uint8

const (
	varX op = iota
	varY
	varSide // the slope of |z| at corner number k
	number  // k
	scale   // k·x
	shift   // x + k
	sum     // x + k·y
	product // x·y, where 0·∞ = 0
	quotient
	power
	least
	most
	exp
	expm1
	log
	logSlope // 1/x, but NaN where log x is, so that a gradient shows that its formula has left its domain
	log1p
	sqrt
	abs
	sign
	sin
	cos
	tan
	atan
	sinh
	cosh
	tanh
	logCosh
	erf
	sigmoid
	softplus
	relu
	huber
)

var unary = [...]func(float64) float64{
	exp: math.Exp, expm1: math.Expm1, log: math.Log, log1p: math.Log1p, sqrt: math.Sqrt, abs: math.Abs, erf: math.Erf,
	sin: math.Sin, cos: math.Cos, tan: math.Tan, atan: math.Atan, sinh: math.Sinh, cosh: math.Cosh, tanh: math.Tanh,
	logCosh: logCoshAt, huber: huberAt,
	sigmoid:  func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
	softplus: func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) },
	relu:     func(x float64) float64 { return max(x, 0) },
	logSlope: func(x float64) float64 {
		if x < 0 {
			return math.NaN()
		}
		return 1 / math.Abs(x)
	},
	sign: func(x float64) float64 {
		if x == 0 || math.IsNaN(x) {
			return x
		}
		return math.Copysign(1, x)
	},
}

func (o op) at(x, y, k float64) float64 {
	switch o {
	case number:
		return k
	case scale:
		return k * x
	case shift:
		return x + k
	case sum:
		return x + k*y
	case product:
		if p := x * y; !math.IsNaN(p) || math.IsNaN(x) || math.IsNaN(y) {
			return p
		}
		return 0
	case quotient:
		return x / y
	case power:
		return math.Pow(x, y)
	case least:
		return min(x, y)
	case most:
		return max(x, y)
	default:
		return unary[o](x)
	}
}

// huberAt is ½x² up to |x| = 1, and |x| − ½ beyond.
func huberAt(x float64) float64 {
	if x = math.Abs(x); x <= 1 {
		return x * x / 2
	}
	return x - 0.5
}

// logCoshAt is log cosh x.
func logCoshAt(x float64) float64 {
	if x = math.Abs(x); x < 1 { // The other form cancels near 0, and this one overflows far from it.
		s := math.Sinh(x / 2)
		return math.Log1p(2 * s * s)
	}
	return x + math.Log1p(math.Exp(-2*x)) - math.Ln2
}
