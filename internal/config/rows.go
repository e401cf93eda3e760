package config

import (
	"encoding/json"

	"github.com/settle-sim/settle/tensor"
)

// Rows is a matrix: a row per sample for values, and a row per unit for weights.
type Rows [][]float64

// Vector is a list of numbers.
type Vector []float64

// MarshalJSON writes non-finite numbers as null.
func (r Rows) MarshalJSON() ([]byte, error) {
	vectors := make([]Vector, len(r))
	for i, row := range r {
		vectors[i] = row
	}
	return json.Marshal(vectors)
}

// MarshalJSON writes non-finite numbers as null.
func (v Vector) MarshalJSON() ([]byte, error) { return json.Marshal(v.nullable()) }

func (v Vector) nullable() []*float64 {
	numbers := make([]*float64, len(v))
	for i := range v {
		numbers[i] = tensor.FiniteOrNil(&v[i])
	}
	return numbers
}
