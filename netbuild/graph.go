// Package netbuild turns a description of a network into a checked graph, cuts its nodes into the parts that actors
// hold, and builds each part's function and loss.
package netbuild

import (
	"fmt"
	"slices"

	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/internal/suggest"
	"github.com/settle-sim/settle/netbuild/function"
)

// Limits on a graph, far above real use.
const (
	MaxSize          = 1 << 26 // units of one node
	MaxParameters    = 1 << 32 // of one node
	MaxAllParameters = 1 << 40
	MaxActors        = 2_000_000
	MaxLinks         = 10_000_000 // edges between actors
)

// Graph is a checked network.
type Graph struct {
	// Nodes are in the description's order, with their defaults resolved.
	Nodes []Node

	index   map[string]int
	parents [][]int
	links   int64   // edges between actors
	carried float64 // units, on all of those
	// Only on a graph with cycles:
	cycle            string
	component, depth []int // by node: its strongly connected component, and its distance from the inputs
}

// Build checks a description, whose keys are each within the range and choices that internal/config gives them.
// Its errors are of type [*setting.Error].
func Build(nodes []Node) (*Graph, error) {
	g := &Graph{Nodes: slices.Clone(nodes), index: make(map[string]int, len(nodes)), parents: make([][]int, len(nodes))}
	for i := range g.Nodes {
		n := &g.Nodes[i]
		if err := n.resolve(); err != nil {
			return nil, err
		}
		if _, taken := g.index[n.Name]; taken {
			return nil, n.Refuse("name", "two nodes are named %q; rename one", n.Name)
		}
		g.index[n.Name], n.hasChild = i, false
	}
	for i := range g.Nodes {
		if err := g.connect(i); err != nil {
			return nil, err
		}
	}
	if err := g.resolveWindows(); err != nil {
		return nil, err
	}
	if err := g.wire(); err != nil {
		return nil, err
	}
	for i := range g.Nodes {
		if err := g.checkWithParents(i); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(g.Nodes, func(n Node) bool { return n.Output() }) {
		return nil, setting.Refuse("network.nodes", "there is no output; give data for a node that has parents")
	}
	if err := g.checkSize(); err != nil {
		return nil, err
	}
	g.findCycles()
	return g, nil
}

func (g *Graph) connect(i int) error {
	n := &g.Nodes[i]
	if err := g.checkSkipNames(n); err != nil {
		return err
	}
	listed := make(map[string]bool, len(n.Parents))
	for _, name := range n.Parents {
		p := g.index[name]
		switch _, err := g.Find(name); {
		case err != nil:
			return n.Refuse("parents", "%v", err)
		case p == i && n.checkOwnParent() != nil:
			return n.checkOwnParent()
		case listed[name]:
			return n.Refuse("parents", "%q is listed twice; remove one", name)
		case !g.Nodes[p].NeedsData() && g.Nodes[p].Clamped:
			return n.Refuse("parents", "%q has the likelihood loss, so it has no value to pass on; remove it", name)
		}
		listed[name], listed[g.Nodes[p].sourceName()] = true, true
		g.parents[i], g.Nodes[p].hasChild = append(g.parents[i], p), true
	}
	for name := range n.Weights {
		if !listed[name] {
			return n.Refuse("weights", "%q is not a parent; %s", name, suggest.Fix(name, n.Parents))
		}
	}
	return nil
}

// checkWithParents checks what depends on the parents' sizes.
func (g *Graph) checkWithParents(i int) error {
	n := &g.Nodes[i]
	for _, p := range g.parents[i] {
		if err := n.checkWeights(&g.Nodes[p]); err != nil {
			return err
		}
	}
	for _, k := range n.Skipped {
		if source := &g.Nodes[g.parents[i][k]]; source.Size != n.Size {
			return n.Refuse("skip", "%q has %d units and %q has %d; a skip adds unit to unit, so give them one size",
				source.Name, source.Size, n.Name, n.Size)
		}
	}
	if kind := functions.Find(n.Function); !n.Input() && kind.check != nil {
		return kind.check(n, g.parentsOf(i))
	}
	return nil
}

// Names lists the nodes' names.
func (g *Graph) Names() []string {
	names := make([]string, len(g.Nodes))
	for i := range g.Nodes {
		names[i] = g.Nodes[i].Name
	}
	return names
}

func (g *Graph) checkSize() error {
	for i := range g.Nodes {
		if p := g.parametersOf(i); p > MaxParameters {
			return setting.Refuse("network.nodes", "the %.3g parameters of %q are more than the limit of %d; make the nodes smaller",
				p, g.Nodes[i].Name, int64(MaxParameters))
		}
	}
	if p := g.parameters(); p > MaxAllParameters {
		return setting.Refuse("network.nodes", "%.3g parameters are more than the limit of %d; make the nodes smaller", p, int64(MaxAllParameters))
	}
	if actors := g.Actors(); actors > MaxActors {
		return setting.Refuse("network.split", "%d actors are more than the limit of %d; raise split, or use fewer nodes", actors, MaxActors)
	}
	g.countLinks()
	if g.links > MaxLinks {
		return setting.Refuse("network.split", "%d edges between actors are more than the limit of %d; raise split", g.links, MaxLinks)
	}
	return nil
}

// Index returns the position in Nodes of the node with that name.
func (g *Graph) Index(name string) (int, bool) {
	i, ok := g.index[name]
	return i, ok
}

// Find returns the node with that name, or an error that suggests another.
func (g *Graph) Find(name string) (*Node, error) {
	if i, ok := g.index[name]; ok {
		return &g.Nodes[i], nil
	}
	return nil, fmt.Errorf("no node %q; %s", name, suggest.Fix(name, g.Names()))
}

// Actors returns the number of actors that hold the nodes.
func (g *Graph) Actors() (count int) {
	for i := range g.Nodes {
		count += g.Nodes[i].parts()
	}
	return count
}

// Links returns the number of edges between actors.
func (g *Graph) Links() int64 { return g.links }

// Parameters returns the number of learned parameters.
func (g *Graph) Parameters() int64 { return int64(g.parameters()) }

func (g *Graph) parameters() (count float64) {
	for i := range g.Nodes {
		count += g.parametersOf(i)
	}
	return count
}

func (g *Graph) parametersOf(i int) float64 {
	n := &g.Nodes[i]
	if n.Input() {
		return 0
	}
	return functions.Find(n.Function).parameters(n, g.parentsOf(i))
}

// fanIn counts the units of all the parents.
func fanIn(parents []function.Parent) (units int) {
	for _, parent := range parents {
		units += parent.Size
	}
	return units
}

// Bytes estimates the memory that training takes.
func (g *Graph) Bytes(batch, bytesPerElement int) float64 {
	const perParameter, perUnit, perParentUnit, perActor, perLink, perSynapse = 4, 10, 6, 5000, 1100, 16
	elements := perParameter*g.parameters() + float64(batch)*perParentUnit*g.carried
	for i := range g.Nodes {
		elements += float64(batch) * perUnit * float64(g.Nodes[i].Size)
	}
	return elements*float64(bytesPerElement) + perActor*float64(g.Actors()) + perLink*float64(g.links) + perSynapse*float64(g.Synapses())
}
