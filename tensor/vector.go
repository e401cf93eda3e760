package tensor

import (
	"math"
	"slices"
)

// VecSum returns Σ x.
func VecSum[T Float](x []T) T {
	var sum [1]T
	sumRows(Rows{0}, &Matrix[T]{Data: x, Rows: 1, Cols: len(x)}, sum[:])
	return sum[0]
}

// VecFinitePeak returns the largest |x| that is finite, or 0.
func VecFinitePeak[T Float](x []T) T {
	var peak [1]T
	finitePeak(Rows{0}, &Matrix[T]{Data: x, Rows: 1, Cols: len(x)}, peak[:])
	return peak[0]
}

// Finite reports whether x is neither NaN nor infinite.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// AllFinite reports whether no element of x is NaN or infinite.
func AllFinite(x []float64) bool {
	return !slices.ContainsFunc(x, func(v float64) bool { return !Finite(v) })
}

// FiniteOrNil returns x if it points to a finite number. JSON has no others, and writes nil as null.
func FiniteOrNil(x *float64) *float64 {
	if Finite(*x) {
		return x
	}
	return nil
}
