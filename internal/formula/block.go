package formula

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/settle-sim/settle/tensor"
)

// chunk is how many elements go through a program at a time: few enough for its registers to stay in the nearest cache.
const chunk = 1024

// spaces holds registers for either precision, so that nodes need none of their own.
var spaces = sync.Pool{New: func() any { return new([]float64) }}

// Run writes weight times the program's first results at x[i], y[i] to results, which must not overlap x or y.
func Run[T tensor.Float](p *Program, x, y []T, weight float64, results ...[]T) {
	RunWithSides(p, x, y, nil, weight, results...)
}

// RunWithSides is [Run] for the programs of [Corners]. sides returns the slopes of |z| at a corner, one for each x.
func RunWithSides[T tensor.Float](p *Program, x, y []T, sides func(corner int) []T, weight float64, results ...[]T) {
	space := spaces.Get().(*[]float64)
	defer spaces.Put(space)
	const line = 64
	size := p.registers * chunk
	*space = slices.Grow((*space)[:0], size+line/8)
	start := unsafe.Pointer(unsafe.SliceData(*space))
	all := unsafe.Slice((*T)(unsafe.Add(start, -uintptr(start)%line)), size)
	for from := 0; from < len(x); from += chunk {
		n := min(chunk, len(x)-from)
		register := func(i int) []T {
			switch {
			case i == int(varX):
				return x[from:][:n]
			case i == int(varY):
				return y[from:][:n]
			case i < p.inputs:
				return sides(i - int(varSide))[from:][:n]
			}
			return all[i*chunk:][:n]
		}
		for _, s := range p.steps {
			execute(s.op, register(s.to), register(s.x), register(s.y), s.k)
		}
		for i, dst := range results {
			tensor.VecScale(dst[from:][:n], register(p.results[i].register), T(weight*p.results[i].k))
		}
	}
}

func execute[T tensor.Float](o op, dst, x, y []T, k float64) {
	switch o {
	case number:
		tensor.VecFill(dst, T(k))
	case scale:
		tensor.VecScale(dst, x, T(k))
	case shift:
		tensor.VecShift(dst, x, T(k))
	case sum:
		tensor.VecAdd(dst, x, y, T(k))
	case product:
		tensor.VecMul(dst, x, y)
	case quotient:
		tensor.VecDiv(dst, x, y)
	case least:
		tensor.VecMin(dst, x, y)
	case most:
		tensor.VecMax(dst, x, y)
	case exp:
		tensor.VecExp(dst, x)
	case log:
		tensor.VecLog(dst, x)
	case logSlope:
		tensor.VecLogSlope(dst, x)
	case log1p:
		tensor.VecLog1p(dst, x)
	case sqrt:
		tensor.VecSqrt(dst, x)
	case abs:
		tensor.VecAbs(dst, x)
	case sign:
		tensor.VecSign(dst, x)
	case tanh:
		tensor.VecTanh(dst, x)
	case logCosh:
		tensor.VecLogCosh(dst, x)
	case sigmoid:
		tensor.VecSigmoid(dst, x)
	case softplus:
		tensor.VecSoftplus(dst, x)
	case relu:
		tensor.VecReLU(dst, x)
	case huber:
		tensor.VecHuber(dst, x)
	default:
		for i := range dst {
			dst[i] = T(o.at(float64(x[i]), float64(y[i]), k))
		}
	}
}
