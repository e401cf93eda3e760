package runner

import (
	"math"
	"slices"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/tensor"
)

// rowsOf shares m's storage.
func rowsOf(m tensor.Matrix[float64]) Rows {
	var rows Rows
	for r := range m.Rows {
		rows = append(rows, slices.Clip(m.Row(r)))
	}
	return rows
}

func copyRows(m tensor.Matrix[float64]) Rows {
	m.Data = slices.Clone(m.Data)
	return rowsOf(m)
}

// indices returns the numbers 0 to n − 1.
func indices(n int) []int {
	rows := make([]int, n)
	for i := range rows {
		rows[i] = i
	}
	return rows
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

func orNull(v *float64) *float64 {
	if finite(*v) {
		return v
	}
	return nil
}

// largestNumber is the greatest number of the experiment's precision.
func largestNumber(e *config.Resolved) float64 {
	if e.Precision == "float32" {
		return math.MaxFloat32
	}
	return math.MaxFloat64
}
