package runner

import (
	"math"
	"slices"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/netbuild"
)

// The defaults of data.task: density.
const (
	densityComponents = 8
	rowsPerParameter  = 5    // fewer rows get fewer components
	densityRate       = 0.05 // means have whole standard deviations to travel
	densityUpdates    = 2000
	mostDensityEpochs = 100
)

// defaultDensity puts a density's mixture on the data itself, unless network.hidden is given.
func (n *Network) defaultDensity() error {
	e := n.experiment
	if n.source.task != dataset.Density || len(e.Network.Nodes) > 0 {
		return nil
	}
	net := &e.Network
	if !e.Origins().Has("network.hidden") && slices.Equal(net.Hidden, NewExperiment().Network.Hidden) {
		net.Hidden = Sizes{}
	}
	if n.source.widths[inputName] == 0 {
		return e.Refuse("data.inline", "has no rows for x, whose density a chain fits; add them")
	}
	return nil
}

// defaultFunction is that of a chain's y.
func (s *source) defaultFunction() string {
	if s.task == dataset.Density {
		return netbuild.GaussianMixture
	}
	return netbuild.Dense
}

// mixture fills in the last node of a chain for a density.
func (s *source) mixture(y *Node) {
	rows := len(s.inline[inputName])
	if s.file != nil {
		rows = s.file.Train.Len()
	}
	y.Function, y.Form = netbuild.GaussianMixture, netbuild.Post
	y.Components = min(max(rows/(rowsPerParameter*(2*s.widths[inputName]+1)), 1), densityComponents)
}

// paceDensity replaces the learning defaults where only mixtures learn. Those for deep networks would hardly move them.
func (n *Network) paceDensity() error {
	if n.source.task != dataset.Density ||
		slices.ContainsFunc(n.graph.Nodes, func(node netbuild.Node) bool { return !node.Input() && !n.isLikelihood(&node) }) {
		return nil
	}
	e, learn, usual := n.experiment, &n.experiment.Learning, NewExperiment().Learning
	config.ReplaceDefault(e, "learning.rate", &learn.Rate, usual.Rate, densityRate)
	config.ReplaceDefault(e, "learning.schedule", &learn.Schedule, usual.Schedule, "cosine")
	config.ReplaceDefault(e, "learning.epochs", &learn.Epochs, usual.Epochs, min(max(densityUpdates*n.batch/n.train.len, usual.Epochs), mostDensityEpochs))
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

// isLikelihood reports whether a node's prediction is a density of the data. That of hidden values lacks the
// change-of-variables term, and other functions do not integrate to 1.
func (n *Network) isLikelihood(node *netbuild.Node) bool {
	return node.Function == netbuild.GaussianMixture && !slices.ContainsFunc(node.Parents, func(name string) bool {
		i, _ := n.graph.Index(name)
		return !n.graph.Nodes[i].Input()
	})
}
