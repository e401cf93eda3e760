package runner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// targetKind says how an output's targets are read.
type targetKind int

const (
	quantities targetKind = iota
	oneHot                // a row is one class
	flags                 // each unit is a class of 0 or 1
	likelihood            // there are none, and the prediction is a density of the data
	energy                // there are none, and it is not
)

// kind reads the targets of the named output. Without a task, 0s and 1s are flags only under a loss for them.
func (s *source) kind(name, lossName string) targetKind {
	switch e := s.encoding(name); {
	case e != nil && e.Classes != nil:
		return oneHot
	case e != nil || s.task == dataset.Regression:
		return quantities
	}
	single := s.widths[name] > 1
	for _, row := range s.inline[name] {
		if slices.ContainsFunc(row, func(v float64) bool { return v != 0 && v != 1 && !math.IsNaN(v) }) {
			if lossName == loss.CrossEntropy { // soft labels count as their likeliest class
				return oneHot
			}
			return quantities
		}
		single = single && (floats.Sum(row) == 1 || !hasValue(row))
	}
	switch {
	case single:
		return oneHot
	case s.task == dataset.Classification || lossName == loss.BinaryCrossEntropy:
		return flags
	}
	return quantities
}

// defaultLoss is that of a chain's y, or of an output with columns.
func (s *source) defaultLoss(name string) string {
	if s.task == dataset.Density {
		return loss.Likelihood
	}
	losses := [...]string{quantities: loss.Squared, oneHot: loss.CrossEntropy, flags: loss.BinaryCrossEntropy}
	return losses[s.kind(name, "")]
}

// output is a node that is scored.
type output struct {
	node     int
	name     string
	kind     targetKind
	encoding *dataset.Encoding      // if a file gives the targets
	targets  tensor.Matrix[float64] // of the batch being scored
	// Of a likelihood: what turns its energy into nats in the data's own units.
	weight, logVolume float64
}

func (n *Network) findOutputs() error {
	classes, densities := false, false
	for i := range n.graph.Nodes {
		node := &n.graph.Nodes[i]
		out := output{node: i, name: node.Name, kind: energy}
		switch {
		case !node.Output():
			continue
		case node.NeedsData():
			out.kind, out.encoding = n.source.kind(node.Name, node.Loss), n.source.encoding(node.Name)
		case n.isLikelihood(node):
			out.kind, out.weight, out.logVolume = likelihood, node.LossWeight, n.logVolume(node)
		}
		n.outputs = append(n.outputs, out)
		classes, densities = classes || out.kind == oneHot || out.kind == flags, densities || !node.NeedsData()
	}
	if n.experiment.Data.Task == dataset.Density && !densities {
		return n.experiment.Refuse("data.task", "no node has the likelihood loss; add one with function: gaussian-mixture, or remove this key")
	}
	if n.experiment.Data.Task == dataset.Classification && !classes {
		return n.experiment.Refuse("data.task", "no output has classes; give its rows as 0s and 1s, or remove this key")
	}
	return nil
}
