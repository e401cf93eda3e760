package netbuild

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// Dense is the default node function.
const Dense = "dense"

// The weights that carry a dense node's feedback.
const (
	Transpose = "transpose" // the forward ones
	Random    = "random"    // separate and fixed
	Learned   = "learned"   // separate, with the forward ones' update and decay
)

var denseKind = &functionKind{
	name: Dense, keys: []string{"form", "weights", "bias", "connect"}, uncouples: true,
	parameters: countWeights, single: newDense[float32], double: newDense[float64],
}

// WeightRows is the number of rows in n's weights, and of its biases: one for each unit, or each channel of a convolution.
func (n *Node) WeightRows() int { return cmp.Or(n.Channels, n.Size) }

// weightColumns is the number of a parent's units that one row of weights sees.
func (n *Node) weightColumns(parentSize int) int {
	if n.Function == Conv {
		return n.depth(parentSize) * n.Kernel * n.Kernel
	}
	return parentSize
}

// countWeights counts each weight, another where feedback has its own, and the bias.
func countWeights(n *Node, parents []function.Parent) (count float64) {
	if !n.NoBias {
		count = float64(n.WeightRows())
	}
	for _, parent := range parents {
		weights := volume(n.WeightRows(), n.weightColumns(parent.Size))
		if w := n.Wiring(parent.Name); w != nil {
			weights = float64(w.Len())
		} else if parent.Itself {
			weights -= float64(n.Size)
		}
		count += weights
		if n.uncoupled(parent) {
			count += weights
		}
	}
	return count
}

// fans returns how many weights from a parent lead into one of n's units, and out of one of the parent's, on average.
func (n *Node) fans(parent function.Parent) (in, out float64) {
	if w, ok := n.wired[parent.Name]; ok {
		return float64(w.Len()) / float64(n.Size), float64(w.Len()) / float64(w.parentSize)
	}
	return float64(n.weightColumns(parent.Size)), float64(n.WeightRows())
}

func (n *Node) uncoupled(parent function.Parent) bool {
	return (n.Feedback == Random || n.Feedback == Learned) && !parent.Fixed
}

// preActivation returns the activation that n applies to its parents in the pre form, and otherwise nil.
func (n *Node) preActivation() *activation.Kind {
	if n.Form != Pre {
		return nil
	}
	return activation.Find(n.Activation)
}

func newDense[T tensor.Float](p *Part, seed uint64) function.Function[T] {
	n := p.Node
	f := function.NewDense[T](p.Parents, p.From, p.Units, !n.NoBias, n.preActivation(), n.uncoupled, n.Feedback == Learned)
	return start(f, p.startingParameters(seed)...)
}

// recurrentNorm is about the Frobenius norm of drawn weights that close a cycle. With a gain near 1 round it, the energy
// would have long flat valleys, and settle slowly.
const recurrentNorm = 0.1

// feedbackScale shrinks the drawn weights B of separate feedback. Inference then descends no energy, and has a stable
// equilibrium only while B Wᵀ has no eigenvalue far below 0.
const feedbackScale = 0.25

// energyScale shrinks an energy network's drawn weights. Between free nodes Glorot's rule gives a norm of up to 2, and
// the energy is convex only below 1. A wide input's random weights are noise that learning is slow to remove.
func energyScale(parent function.Parent, fanIn float64) float64 {
	const wideInput = 48
	if parent.Fixed {
		return min(1, math.Sqrt(wideInput/fanIn))
	}
	return 0.5
}

// startingParameters draws the weights that are not given by Glorot's rule. That bounds their spectral norm whatever
// the shape, and with it the curvature that inference meets. A convolution counts each channel once for every cell of
// its window, and a connection only its synapses. The weights of any other node that is scaled are normal.
func (p *Part) startingParameters(seed uint64) (parameters []starting) {
	n, distribution := p.Node, symmetric
	var fanIn, fanOut float64
	for _, parent := range p.Parents {
		in, out := n.fans(parent)
		fanIn, fanOut = fanIn+in, max(fanOut, out*float64(max(n.Kernel*n.Kernel, 1)))
	}
	bound := activation.Find(n.Activation).Gain * math.Sqrt(6/(fanIn+fanOut))
	if n.Scale != 0 && n.Function != Conv {
		distribution, bound = random.Key.Normal, 1 // the standard deviation
	}
	full := bound
	draw := func(name string, parent function.Parent, bound float64) starting {
		in, out := n.fans(parent)
		if parent.Recurrent {
			bound *= recurrentNorm / max(1, full*math.Sqrt(in*out/3))
		}
		if n.Energy {
			bound *= energyScale(parent, in)
		}
		drawn := n.draw(seed, name, p.firstWeight(parent), func(k random.Key) float64 { return bound * distribution(k) })
		return p.withoutDiagonal(parent, drawn)
	}
	for _, parent := range p.Parents {
		name := function.Weights(parent.Name)
		if given := p.givenWeights(parent); given != nil {
			parameters = append(parameters, listed(name, given))
		} else {
			parameters = append(parameters, draw(name, parent, bound))
		}
		if n.uncoupled(parent) {
			parameters = append(parameters, draw(function.Feedback(parent.Name), parent, feedbackScale*bound))
		}
	}
	if n.Bias != nil && !n.NoBias {
		parameters = append(parameters, listed(function.Bias, n.Bias[p.From:][:p.weightRows()]))
	}
	return parameters
}

func (p *Part) weightRows() int { return cmp.Or(p.Node.Channels, p.Units) }

// firstWeight returns where the part's weights from a parent start among the whole node's.
func (p *Part) firstWeight(parent function.Parent) int {
	if w := p.Node.Wiring(parent.Name); w != nil {
		return int(w.Starts[p.From])
	}
	return p.From * p.Node.weightColumns(parent.Size)
}

// givenWeights returns the part's weights from a parent, or nil if they are to be drawn.
func (p *Part) givenWeights(parent function.Parent) []float64 {
	matrix, w := p.Node.Weights[parent.Name], p.Node.Wiring(parent.Name)
	switch {
	case w != nil && w.Weights != nil:
		return w.Weights[w.Starts[p.From]:]
	case matrix == nil:
		return nil
	case w == nil:
		return slices.Concat(matrix[p.From:][:p.weightRows()]...)
	}
	var weights []float64
	for u := p.From; u < p.From+p.Units; u++ {
		for _, source := range w.Of(u, u+1) {
			weights = append(weights, matrix[u][source])
		}
	}
	return weights
}

// withoutDiagonal keeps the units of a node that is its own parent from feeding themselves. A wiring does so already.
func (p *Part) withoutDiagonal(parent function.Parent, weights starting) starting {
	if !parent.Itself || parent.Pattern != nil {
		return weights
	}
	return starting{weights.name, func(element int) float64 {
		if element%parent.Size == p.From+element/parent.Size {
			return 0
		}
		return weights.at(element)
	}}
}

// symmetric is uniform between −1 and 1.
func symmetric(k random.Key) float64 { return 2*k.Uniform() - 1 }
