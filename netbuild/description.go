package netbuild

import (
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/netbuild/function"
)

// Node describes one node as a user gives it. Empty fields take their defaults in [Build].
type Node struct {
	Name    string
	Size    int
	Parents []string
	// Clamped says that the data gives this node's values. Nodes without parents must be clamped.
	Clamped bool
	// Energy says that the node is part of an energy network, where Activation is its ρ.
	Energy bool

	Function   string // default: dense
	Activation string // default: the one that the loss implies, else identity
	Form       string // post (default) or pre
	Loss       string // default: squared
	LossWeight float64
	AutoWeight bool // LossWeight is only where it starts

	Phi, Psi   string // of function sum
	Components int    // of function gaussian-mixture
	Feedback   string // transpose (default), random or learned

	// Connect gives some parents only some synapses.
	Connect map[string]Connection

	Weights map[string][][]float64 // by parent, size × parent size; drawn from the seed when absent
	Bias    []float64              // zeros when absent
	NoBias  bool

	// Shape is channels, height and width: as given, or as conv and pool work it out.
	Shape                             []int
	Channels, Kernel, Stride, Padding int    // of functions conv and pool
	Pool                              string // max or mean

	// Skips are the nodes whose values are added to the prediction as they are.
	Skips []string
	// Skipped and Unweighted are set by [Build]: where the skips' sources stand in Parents, and how many of them it has
	// appended there. The node function does not see those.
	Skipped    []int
	Unweighted int
	// Scale, if not 0, multiplies the drive, and a dense node's weights are then drawn from N(0, 1).
	Scale float64

	// Level and StandsFor are set by [Graph.Levelled]: the node's distance from the outputs, and the node that it pads.
	Level     int
	StandsFor string

	// LearningRate, if not 0, replaces the run's base learning rate at this node.
	LearningRate float64
	// Split, if not 0, is the most units that one actor holds.
	Split int
	// Worker, if not 0, is the worker that must hold the node, counted from 1.
	Worker int

	// These are set by [Build].
	window   function.Window  // of conv and pool
	wired    map[string]wired // by parent
	hasChild bool
}

// Childless reports whether n is no node's parent. A part of a node that has children may still have none of its own.
func (n *Node) Childless() bool { return !n.hasChild }

// Input reports whether n has no parents.
func (n *Node) Input() bool { return len(n.Parents) == 0 }

// Output reports whether n is clamped and has parents.
func (n *Node) Output() bool { return n.Clamped && !n.Input() }

// Hidden reports whether n's value is inferred.
func (n *Node) Hidden() bool { return !n.Clamped }

// Free reports whether n's value moves during inference, as the outputs of an energy network do too.
func (n *Node) Free() bool { return n.Hidden() || n.Energy && !n.Input() }

// Refuse returns a [*setting.Error] about one of n's keys, as users spell it.
func (n *Node) Refuse(key, format string, args ...any) error {
	return setting.Refuse("network.nodes."+n.Name+"."+key, format, args...)
}
