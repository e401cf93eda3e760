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
	name: Dense, keys: []string{"form", "weights", "bias"}, uncouples: true,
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
		count = 1
	}
	for _, parent := range parents {
		count += float64(n.weightColumns(parent.Size))
		if n.uncoupled(parent) {
			count += float64(parent.Size)
		}
	}
	return count * float64(n.WeightRows())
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
	f := function.NewDense[T](p.Parents, p.Units, !n.NoBias, n.preActivation(), n.uncoupled, n.Feedback == Learned)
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
func energyScale(parent function.Parent) float64 {
	const wideInput = 48
	if parent.Fixed {
		return min(1, math.Sqrt(wideInput/float64(parent.Size)))
	}
	return 0.5
}

// startingParameters draws the weights that are not given by Glorot's rule. That bounds their spectral norm whatever
// the shape, and with it the curvature that inference meets. A convolution counts each channel once for every cell of
// its window. The weights of any other node that is scaled are normal.
func (p *Part) startingParameters(seed uint64) (parameters []starting) {
	n, distribution := p.Node, symmetric
	rows, fan := cmp.Or(n.Channels, p.Units), n.WeightRows()*max(n.Kernel*n.Kernel, 1)
	for _, parent := range p.Parents {
		fan += n.weightColumns(parent.Size)
	}
	bound := activation.Find(n.Activation).Gain * math.Sqrt(6/float64(fan))
	if n.Scale != 0 && n.Function != Conv {
		distribution, bound = random.Key.Normal, 1 // the standard deviation
	}
	full := bound
	draw := func(name string, parent function.Parent, bound float64) starting {
		columns := n.weightColumns(parent.Size)
		if parent.Recurrent {
			bound *= recurrentNorm / max(1, full*math.Sqrt(float64(n.WeightRows()*columns)/3))
		}
		if n.Energy {
			bound *= energyScale(parent)
		}
		return n.draw(seed, name, p.From*columns, func(k random.Key) float64 { return bound * distribution(k) })
	}
	for _, parent := range p.Parents {
		name := function.Weights(parent.Name)
		if given, ok := n.Weights[parent.Name]; ok {
			parameters = append(parameters, listed(name, slices.Concat(given[p.From:][:rows]...)))
		} else {
			parameters = append(parameters, draw(name, parent, bound))
		}
		if n.uncoupled(parent) {
			parameters = append(parameters, draw(function.Feedback(parent.Name), parent, feedbackScale*bound))
		}
	}
	if n.Bias != nil && !n.NoBias {
		parameters = append(parameters, listed(function.Bias, n.Bias[p.From:][:rows]))
	}
	return parameters
}

// symmetric is uniform between −1 and 1.
func symmetric(k random.Key) float64 { return 2*k.Uniform() - 1 }
