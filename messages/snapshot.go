package messages

import (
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

// Len is the number of elements that the shape holds.
func (p Parameter) Len() int {
	count := 1
	for _, extent := range p.Shape {
		count *= extent
	}
	return count
}

// Piece is a stretch of one kind of a node's bulk: its parameters end to end, or state that is laid out like them.
type Piece struct {
	Kind        string
	From, Count int
	Data        []float64
}

// Want is a set of things to put in a State.
type Want uint8

// What a State can hold.
const (
	WantOutputs    Want = 1 << iota // the predictions of outputs
	WantValues                      // all values and errors
	WantParameters                  //
	WantUpdates                     // what Learn would add to the parameters
	WantMemory                      // what a node takes from one batch to the next, but of its bulk only the lengths
	WantShapes                      // the parameters without their numbers
)

// Inspect asks a node for a copy of its state, and changes nothing.
type Inspect struct {
	Tag
	Want     Want
	Schedule float64   // as in Learn, for WantUpdates
	Piece    Piece     // is wanted if it has a Count
	Lent     []float64 // storage for that answer, which does not leave the process
}

// State answers Inspect, and, empty, Assign.
type State struct {
	Tag
	Part                int // which actor answers; the host sets it
	Value, Error        tensor.Matrix[float64]
	Parameters, Updates []Parameter
	Memory, Bulk        []Parameter
	Piece               Piece
}

// Assign sets those of a node's parameters that it holds, and, if it has rows, the value from which the node starts
// its next inference phase.
type Assign struct {
	Tag
	Parameters []Parameter
	Value      tensor.Matrix[float64]
	Memory     []Parameter // as a State had it; the bulk beside the parameters becomes 0
	Piece      Piece       // The pieces of a kind must come in order, up to its end.
	// KeepBest sets a copy of the parameters aside. RestoreBest puts that back in their place, and drops it.
	KeepBest, RestoreBest bool
}
