package netbuild

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// GaussianMixture is the node function that gives the density of its parents' values.
const GaussianMixture = "gaussian-mixture"

var mixtureKind = &functionKind{
	name: GaussianMixture,
	keys: []string{"components"}, resolve: resolveMixture, check: exponentiate, whole: true,
	parameters: func(n *Node, parents []function.Parent) float64 {
		return float64(n.Components) * float64(2*fanIn(parents)+1)
	},
	single: newMixture[float32], double: newMixture[float64],
}

func resolveMixture(n *Node) error {
	n.Components, n.Loss = cmp.Or(n.Components, 1), cmp.Or(n.Loss, loss.Likelihood)
	switch {
	case n.Size != 1:
		return n.Refuse("size", "a density is one number, not %d; set the size to 1, and give the node no columns", n.Size)
	case cmp.Or(n.Activation, activation.Exp) != activation.Exp:
		return n.Refuse("activation", "a mixture computes its log-density, which only exp makes a density; remove %q", n.Activation)
	}
	n.Activation = ""
	return nil
}

// exponentiate gives a mixture its activation after the general checks, which know only those that users may choose.
func exponentiate(n *Node, _ []function.Parent) error {
	n.Activation = activation.Exp
	return nil
}

// newMixture starts from unit scales and equal shares, which suit standardised values. Several components get drawn
// means, or they would learn alike. These lie about as far apart in any dimension, so that each wins some rows.
func newMixture[T tensor.Float](p *Part, seed uint64) function.Function[T] {
	n, width := p.Node, fanIn(p.Parents)
	f := function.NewMixture[T](p.Parents, n.Components)
	if n.Components > 1 {
		bound := 2 / math.Sqrt(float64(width))
		means := n.draw(seed, function.Means, 0, func(k random.Key) float64 { return bound * symmetric(k) })
		return start(f, means)
	}
	return f
}

// IsLikelihood reports whether n's prediction is a density of the data. That of hidden values lacks the
// change-of-variables term, and other functions do not integrate to 1.
func (g *Graph) IsLikelihood(n *Node) bool {
	return n.Function == GaussianMixture && !slices.ContainsFunc(n.Parents, func(name string) bool { return !g.Nodes[g.index[name]].Input() })
}
