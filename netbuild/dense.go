package netbuild

import (
	"math"
	"slices"

	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/messages"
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

func init() {
	registerFunction(Dense, &functionKind{
		keys: []string{"form", "weights", "bias"}, uncouples: true,
		parameters: countWeights, single: newDense[float32], double: newDense[float64],
	})
}

// countWeights counts a weight for each pair of units, another where feedback has its own, and the bias.
func countWeights(n *Node, parents []function.Parent) (count float64) {
	if !n.NoBias {
		count = 1
	}
	for _, parent := range parents {
		count += float64(parent.Size)
		if n.uncoupled(parent) {
			count += float64(parent.Size)
		}
	}
	return count * float64(n.Size)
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
	f := function.NewDense[T](p.Parents, p.Units, !p.Node.NoBias, p.Node.preActivation())
	for k, parent := range p.Parents {
		if p.Node.uncoupled(parent) {
			f.Uncouple(k, function.Feedback(parent.Name), p.Node.Feedback == Learned)
		}
	}
	f.Import(f.Arrays(), p.startingParameters(seed))
	return f
}

// recurrentScale shrinks the drawn weights that close a cycle. With a gain near 1 round it, the energy would have long
// flat valleys, and settle slowly.
const recurrentScale = 0.1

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
// the shape, and with it the curvature that inference meets. Those of a scaled node are normal.
func (p *Part) startingParameters(seed uint64) (parameters []messages.Parameter) {
	n, fan := p.Node, p.Node.Size+fanIn(p.Parents)
	bound := activation.Find(n.Activation).Gain * math.Sqrt(6/float64(fan))
	if n.Scale != 0 {
		bound = 1 // the standard deviation
	}
	draw := func(name string, parent function.Parent, bound float64) messages.Parameter {
		key, data := random.New(seed).Named(n.Name).Named(name), make([]float64, p.Units*parent.Size)
		if parent.Recurrent {
			bound *= recurrentScale
		}
		if n.Energy {
			bound *= energyScale(parent)
		}
		for i := range data {
			if at := key.At(uint64(p.From*parent.Size + i)); n.Scale != 0 {
				data[i] = bound * at.Normal()
			} else {
				data[i] = bound * (2*at.Uniform() - 1)
			}
		}
		return messages.Parameter{Name: name, Data: data}
	}
	for _, parent := range p.Parents {
		name := function.Weights(parent.Name)
		if given, ok := n.Weights[parent.Name]; ok {
			parameters = append(parameters, messages.Parameter{Name: name, Data: slices.Concat(given[p.From:][:p.Units]...)})
		} else {
			parameters = append(parameters, draw(name, parent, bound))
		}
		if n.uncoupled(parent) {
			parameters = append(parameters, draw(function.Feedback(parent.Name), parent, feedbackScale*bound))
		}
	}
	if n.Bias != nil && !n.NoBias {
		parameters = append(parameters, messages.Parameter{Name: function.Bias, Data: n.Bias[p.From:][:p.Units]})
	}
	return parameters
}
