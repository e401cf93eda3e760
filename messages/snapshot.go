package messages

import (
	"slices"

	"github.com/settle-sim/settle/tensor"
)

// Parameter is one named array of a node, in row-major order. Its first dimension is the node's units.
type Parameter struct {
	Name  string // "weights.PARENT" or "bias"
	Shape []int
	Data  []float64
}

// Vector returns a parameter of one dimension.
func Vector(name string, numbers []float64) Parameter {
	return Parameter{Name: name, Shape: []int{len(numbers)}, Data: numbers}
}

// Flatten returns the parameters' numbers, end to end.
func Flatten(parameters []Parameter) []float64 {
	lists := make([][]float64, len(parameters))
	for i, p := range parameters {
		lists[i] = p.Data
	}
	return slices.Concat(lists...)
}

// Unflatten points parameters at their shares of numbers, and reports whether those fit.
func Unflatten(parameters []Parameter, numbers []float64) bool {
	for i := range parameters {
		n := len(parameters[i].Data)
		if n > len(numbers) {
			return false
		}
		parameters[i].Data, numbers = numbers[:n], numbers[n:]
	}
	return len(numbers) == 0
}

// Want is a set of things to put in a State.
type Want uint8

// What a State can hold.
const (
	WantOutputs    Want = 1 << iota // the predictions of outputs
	WantValues                      // all values and errors
	WantParameters                  //
	WantUpdates                     // what Learn would add to the parameters
	WantMemory                      // all else that a node takes from one batch to the next
)

// Inspect asks a node for a copy of its state, and changes nothing.
type Inspect struct {
	Tag
	Want     Want
	Schedule float64 // as in Learn, for WantUpdates
}

// State answers Inspect, and, empty, Assign.
type State struct {
	Tag
	Part                int // which actor answers; the host sets it
	Value, Error        tensor.Matrix[float64]
	Parameters, Updates []Parameter
	Memory              []Parameter
}

// Assign sets those of a node's parameters that it holds, and, if it has rows, the value from which the node starts
// its next inference phase.
type Assign struct {
	Tag
	Parameters []Parameter
	Value      tensor.Matrix[float64]
	Memory     []Parameter // as a State had it
}
