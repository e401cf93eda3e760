// Package score measures how well a network's outputs predict their targets.
package score

import (
	"github.com/settle-sim/settle/internal/dataset"
)

// Output is a node that is scored.
type Output struct {
	Node     int // its position in the graph
	Name     string
	Kind     Kind
	Encoding *dataset.Encoding // if a file gives the targets
	// Of a Density: its loss weight, and the logarithm of the factor by which normalising shrank the data's space. They
	// turn its energy into nats in the data's own units.
	Weight, LogVolume float64
}

// Kind says how an output's targets are read.
type Kind int

// The kinds of output.
const (
	Quantities Kind = iota
	OneHot          // a row is one class
	Flags           // each unit is a class of 0 or 1
	Density         // it has no targets, and predicts a density of the data
	NoTargets       // it has none, and predicts something else
)

// Flag returns the class, 0 or 1, for which a unit of [Flags] stands.
func Flag(v float64) int {
	if v > 0.5 {
		return 1
	}
	return 0
}
