package runner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/score"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/loss"
)

// kind reads the targets of the named output. Without a task, 0s and 1s are flags only under a loss for them.
func (s *source) kind(name, lossName string) score.Kind {
	switch e := s.encoding(name); {
	case e != nil && e.Classes != nil:
		return score.OneHot
	case e != nil && e.Flags && lossName == loss.CrossEntropy: // a column for each class
		return score.OneHot
	case e != nil && e.Flags:
		return score.Flags
	case e != nil || s.task == dataset.Regression:
		return score.Quantities
	}
	single := s.widths[name] > 1
	for _, row := range s.inline[name] {
		if slices.ContainsFunc(row, func(v float64) bool { return v != 0 && v != 1 && !math.IsNaN(v) }) {
			if lossName == loss.CrossEntropy { // soft labels count as their likeliest class
				return score.OneHot
			}
			return score.Quantities
		}
		single = single && (floats.Sum(row) == 1 || !hasValue(row))
	}
	switch {
	case single:
		return score.OneHot
	case s.task == dataset.Classification || lossName == loss.BinaryCrossEntropy:
		return score.Flags
	}
	return score.Quantities
}

// defaultLoss is that of a chain's y, or of an output with columns.
func (s *source) defaultLoss(name string) string {
	if s.task == dataset.Density {
		return loss.Likelihood
	}
	losses := [...]string{score.Quantities: loss.Squared, score.OneHot: loss.CrossEntropy, score.Flags: loss.BinaryCrossEntropy}
	return losses[s.kind(name, "")]
}

func (n *Network) findOutputs() error {
	classes, densities := false, false
	for i := range n.graph.Nodes {
		node := &n.graph.Nodes[i]
		out := score.Output{Node: i, Name: node.Name, Kind: score.NoTargets}
		switch {
		case !node.Output():
			continue
		case node.NeedsData():
			out.Kind, out.Encoding = n.source.kind(node.Name, node.Loss), n.source.encoding(node.Name)
		case n.graph.IsLikelihood(node):
			out.Kind, out.Weight, out.LogVolume = score.Density, node.LossWeight, n.logVolume(node)
		}
		n.outputs = append(n.outputs, out)
		classes, densities = classes || out.Kind == score.OneHot || out.Kind == score.Flags, densities || !node.NeedsData()
	}
	if n.experiment.Data.Task == dataset.Density && !densities {
		return n.experiment.Refuse("data.task", "no node has the likelihood loss; add one with function: gaussian-mixture, or remove this key")
	}
	if n.experiment.Data.Task == dataset.Classification && !classes {
		return n.experiment.Refuse("data.task", "no output has classes; give its rows as 0s and 1s, or remove this key")
	}
	return nil
}

// logVolume is the logarithm of the factor by which normalising shrank the space of a node's parents.
func (n *Network) logVolume(node *netbuild.Node) (sum float64) {
	for _, parent := range node.Parents {
		if e := n.source.encoding(parent); e != nil {
			for unit := range e.Width() {
				sum += math.Log(e.Scaling(unit).Scale)
			}
		}
	}
	return sum
}
