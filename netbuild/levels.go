package netbuild

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// Aside is the Level of a node from which no path of hidden nodes leads to an output.
const Aside = -1

// Identity is the node function that passes on its one parent's value.
const Identity = "identity"

var identityKind = &functionKind{
	name: Identity,
	check: func(n *Node, parents []function.Parent) error {
		if len(parents) != 1 || parents[0].Size != n.Size {
			return n.Refuse("parents", "function: identity passes one parent's value on; give it one parent, of size %d", n.Size)
		}
		return nil
	},
	parameters: func(*Node, []function.Parent) float64 { return 0 }, single: newIdentity[float32], double: newIdentity[float64],
}

func newIdentity[T tensor.Float](p *Part, _ uint64) function.Function[T] {
	return &function.Identity[T]{From: p.From}
}

// Levelled returns an acyclic graph with each node's Level set, and with identity nodes added after the others, so that
// all paths from a hidden node to the outputs are as long as its longest.
func (g *Graph) Levelled() (*Graph, error) {
	nodes := slices.Clone(g.Nodes)
	g.setLevels(nodes)
	pads := make([][]string, len(g.Nodes)) // by node: itself, and those that follow it
	for child, parents := range g.parents {
		nodes[child].Parents = slices.Clone(nodes[child].Parents)
		for k, p := range parents {
			parent, level := nodes[p], nodes[child].Level
			if !parent.Hidden() || level == Aside {
				continue
			}
			if pads[p] == nil {
				pads[p] = []string{parent.Name}
			}
			for i := len(pads[p]); i < parent.Level-level && len(nodes) <= MaxActors; i++ {
				pads[p] = append(pads[p], fmt.Sprintf("%s (padding %d)", parent.Name, i))
				nodes = append(nodes, Node{
					Name: pads[p][i], Size: parent.Size, Parents: pads[p][i-1 : i], Function: Identity, LossWeight: 1,
					Level: parent.Level - i, StandsFor: parent.Name,
				})
			}
			nodes[child].Parents[k] = pads[p][min(parent.Level-level, len(pads[p]))-1]
		}
	}
	return Build(nodes)
}

// setLevels takes each node after all its children.
func (g *Graph) setLevels(nodes []Node) {
	children := make([]int, len(nodes))
	for _, parents := range g.parents {
		for _, p := range parents {
			children[p]++
		}
	}
	var ready []int
	for i := range nodes {
		if nodes[i].Level = Aside; nodes[i].Output() {
			nodes[i].Level = 0
		}
		if children[i] == 0 {
			ready = append(ready, i)
		}
	}
	for at := 0; at < len(ready); at++ {
		for _, p := range g.parents[ready[at]] {
			if level := nodes[ready[at]].Level; nodes[p].Hidden() && level != Aside {
				nodes[p].Level = max(nodes[p].Level, level+1)
			}
			if children[p]--; children[p] == 0 {
				ready = append(ready, p)
			}
		}
	}
}

// Levels returns the highest Level.
func (g *Graph) Levels() int {
	return slices.MaxFunc(g.Nodes, func(a, b Node) int { return cmp.Compare(a.Level, b.Level) }).Level
}

// sourceName is the name under which n's children keep their weights from it.
func (n *Node) sourceName() string { return cmp.Or(n.StandsFor, n.Name) }
