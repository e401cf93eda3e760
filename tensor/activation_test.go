package tensor

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
)

func logistic(x float64) float64 {
	if x < 0 {
		return math.Exp(x) / (1 + math.Exp(x))
	}
	return 1 / (1 + math.Exp(-x))
}

var definitions = []func(x float64) float64{
	Identity:    func(x float64) float64 { return x },
	Tanh:        math.Tanh,
	Sigmoid:     logistic,
	ReLU:        func(x float64) float64 { return max(x, 0) },
	LeakyReLU:   func(x float64) float64 { return max(x, 0.01*x) },
	GELU:        func(x float64) float64 { return x / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) },
	SiLU:        func(x float64) float64 { return x * logistic(x) },
	Softplus:    func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) },
	HardSigmoid: func(x float64) float64 { return min(max(x, 0), 1) },
	HardTanh:    func(x float64) float64 { return min(max(x, -1), 1) },

	GELUErf:         func(x float64) float64 { return x / 2 * math.Erfc(-x/math.Sqrt2) },
	HardSigmoidWide: func(x float64) float64 { return min(max((x+3)/6, 0), 1) },
}

func activateOne[T Float](f Activation, x T) (y, slope float64) {
	m, s := Matrix[T]{Data: []T{x}, Rows: 1, Cols: 1}, New[T](1, 1)
	Activate(f, Rows{0}, &m, &s, &m)
	return float64(m.Data[0]), float64(s.Data[0])
}

func TestActivate(t *testing.T) { everywhere(t, testActivate[float32], testActivate[float64]) }

func testActivate[T Float](t *testing.T) {
	random := seeded()
	for f, define := range definitions {
		for cols := 1; cols <= 150; cols++ {
			rows, in := someRows(random, 4), input[T](random, 4, cols)
			out, slope := strided[T](random, 4, cols), strided[T](random, 4, cols)
			for _, r := range rows {
				for c := range cols {
					x := in.at(int(r), c)
					derivative := fd.Derivative(define, x, &fd.Settings{Formula: fd.Central, Step: 1e-6})
					out.expect(int(r), c, define(x), x*x+1)
					slope.expect(int(r), c, derivative, max(1, 1e-9/epsilon[T]()))
				}
			}
			Activate(Activation(f), rows, &out.Matrix, &slope.Matrix, &in.Matrix)
			verify(t, fmt.Sprint("activation ", f), out, slope, in)
		}
	}
}

func TestActivationRange(t *testing.T) {
	everywhere(t, testActivationRange[float32], testActivationRange[float64])
}

// From subnormal to huge arguments, values are right to 4 ulp, and nothing is subnormal.
func testActivationRange[T Float](t *testing.T) {
	for f, define := range definitions {
		for size := 1e-44; size < 3e38; size *= 1.01 {
			for _, x := range []T{T(size), T(-size)} {
				y, slope := activateOne(Activation(f), x)
				want := define(float64(x))
				tolerance := 4*epsilon[T]()*math.Abs(want) + 100*smallest[T]()
				if (Activation(f) == GELU || Activation(f) == GELUErf) && x < 0 { // the tail magnifies rounding
					tolerance += epsilon[T]() * min(size, 10)
				}
				if !near(y, want, tolerance) || !(math.Abs(slope) < 1.2) || flush(T(y)) != T(y) || flush(T(slope)) != T(slope) {
					t.Fatalf("activation %d of %v is %v with slope %v, want %v", f, x, y, slope, want)
				}
			}
		}
		if y, _ := activateOne(Activation(f), T(math.NaN())); !math.IsNaN(y) {
			t.Errorf("activation %d of NaN is %v", f, y)
		}
		if y, _ := activateOne(Activation(f), T(math.Inf(1))); y != define(math.Inf(1)) {
			t.Errorf("activation %d of +Inf is %v", f, y)
		}
	}
}

func TestKinks(t *testing.T) { everywhere(t, testKinks[float32], testKinks[float64]) }

func testKinks[T Float](t *testing.T) {
	for _, k := range []struct {
		f        Activation
		x, slope T
	}{{ReLU, 0, 0}, {LeakyReLU, 0, 0.01}, {HardSigmoid, 0, 1}, {HardSigmoid, 1, 1}, {HardTanh, -1, 1}, {HardTanh, 1, 1}} {
		if _, slope := activateOne(k.f, k.x); T(slope) != k.slope {
			t.Errorf("activation %d has slope %v at %v, want %v", k.f, slope, k.x, k.slope)
		}
	}
}

func TestSoftmax(t *testing.T) { everywhere(t, testSoftmax[float32], testSoftmax[float64]) }

func testSoftmax[T Float](t *testing.T) {
	random := seeded()
	for cols := 1; cols <= 150; cols++ {
		m := strided[T](random, 5, cols)
		m.Row(3)[random.IntN(cols)] = T(math.NaN())
		m.Row(4)[random.IntN(cols)] = 1e30
		for _, r := range []int{0, 2, 3, 4} {
			logits := make([]float64, cols)
			for c := range cols {
				m.Row(r)[c] -= T(500 * r)
				logits[c] = m.at(r, c)
			}
			floats.AddConst(-floats.Max(logits), logits)
			total := floats.LogSumExp(logits)
			for c, x := range logits {
				want := math.Exp(x - total)
				m.expect(r, c, want, 4*want)
			}
		}
		Softmax(Rows{0, 2, 3, 4}, &m.Matrix, &m.Matrix)
		verify(t, "Softmax", m)
	}
}
