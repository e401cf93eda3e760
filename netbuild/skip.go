package netbuild

import (
	"slices"

	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// resolveSkips makes a parent of each skip's source, and checks what can be checked without the neighbours.
func (n *Node) resolveSkips() error {
	switch {
	case len(n.Skips) == 0, n.Skipped != nil:
		return nil
	case n.Input():
		return n.Refuse("skip", "%q has no parents, so no prediction to add to; give it parents, or remove this key", n.Name)
	case n.Energy:
		return n.Refuse("skip", "an energy network's nodes make no prediction to add to, and its edges act both ways; remove this key")
	case ImpliedActivation(n.Loss) != "":
		return n.Refuse("skip", "%s takes the logarithm of a prediction, which a skip can put out of range; "+
			"move the skip to a hidden node, or use another loss", n.Loss)
	}
	n.Parents = slices.Clone(n.Parents)
	for i, name := range n.Skips {
		p := slices.Index(n.Parents, name)
		if slices.Contains(n.Skips[:i], name) {
			return n.Refuse("skip", "%q is listed twice; remove one", name)
		} else if p < 0 {
			p, n.Parents, n.Unweighted = len(n.Parents), append(n.Parents, name), n.Unweighted+1
		}
		n.Skipped = append(n.Skipped, p)
	}
	return nil
}

// weightedParents is the number of parents that the node function sees.
func (n *Node) weightedParents() int { return len(n.Parents) - n.Unweighted }

// checkSkipNames runs before the edges are made, so that a fault is laid at the key where it was written.
func (g *Graph) checkSkipNames(n *Node) error {
	if slices.Contains(n.Skips, n.Name) {
		return n.Refuse("skip", "a node cannot skip from itself; remove %q", n.Name)
	}
	for _, name := range n.Parents[n.weightedParents():] {
		if _, err := g.Find(name); err != nil {
			return n.Refuse("skip", "%v", err)
		} else if _, given := n.Weights[name]; given {
			return n.Refuse("weights", "%q is only skipped from, which takes no weights; list it in parents too, or remove them", name)
		}
	}
	return nil
}

// branch is the part as its node function sees it.
func (p *Part) branch() *Part {
	branch := *p
	branch.Parents = p.Parents[:p.Node.weightedParents()]
	return &branch
}

// NewFunction returns the function of a part that has parents, with its starting parameters, its scale and its skips.
func NewFunction[T tensor.Float](p *Part, seed uint64) function.Function[T] {
	n, f := p.Node, newBranch[T](p.branch(), seed)
	if n.Scale != 0 {
		f = function.NewScaled(f, n.Scale)
	}
	if n.Skipped != nil {
		f = function.NewSkip(f, n.afterBranch(), p.Parents, n.weightedParents(), n.Skipped, p.From, p.Units)
	}
	return f
}
