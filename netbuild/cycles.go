package netbuild

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"
	"gonum.org/v1/gonum/graph/traverse"
)

// Cycle describes one of the graph's cycles, such as "a → b → a". It is empty if there is none.
func (g *Graph) Cycle() string { return g.cycle }

// closesCycle reports whether an edge lies on a cycle, and leads no further from the inputs.
func (g *Graph) closesCycle(parent, child int) bool {
	return g.cycle != "" && g.component[parent] == g.component[child] && g.depth[parent] >= g.depth[child]
}

func (g *Graph) findCycles() {
	sorted := true
	for child, parents := range g.parents {
		sorted = sorted && !slices.ContainsFunc(parents, func(p int) bool { return p >= child })
	}
	if sorted {
		return
	}
	edges, source := simple.NewDirectedGraph(), simple.Node(len(g.Nodes))
	edges.AddNode(source)
	for i := range g.Nodes {
		edges.AddNode(simple.Node(i))
	}
	first := len(g.Nodes) // of those on a cycle
	for child, parents := range g.parents {
		if len(parents) == 0 {
			edges.SetEdge(simple.Edge{F: source, T: simple.Node(child)})
		}
		for _, p := range parents {
			if p == child { // The library's graph takes no such edge.
				first = min(first, child)
			} else {
				edges.SetEdge(simple.Edge{F: simple.Node(p), T: simple.Node(child)})
			}
		}
	}
	g.component, g.depth = make([]int, len(g.Nodes)+1), slices.Repeat([]int{math.MaxInt}, len(g.Nodes)+1)
	for c, members := range topo.TarjanSCC(edges) {
		for _, m := range members {
			if g.component[m.ID()] = c; len(members) > 1 {
				first = min(first, int(m.ID()))
			}
		}
	}
	if first == len(g.Nodes) {
		return
	}
	g.cycle = strings.Join(g.cycleFrom(first), " → ")
	new(traverse.BreadthFirst).Walk(edges, source, func(n graph.Node, depth int) bool {
		g.depth[n.ID()] = depth
		return false
	})
}

// cycleFrom returns the nodes of one cycle in the direction of its edges, with the first repeated last. Within a
// strongly connected component, following parents must come round.
func (g *Graph) cycleFrom(at int) (walk []string) {
	for visited := map[int]int{}; ; {
		walk = append(walk, g.Nodes[at].Name)
		if from, again := visited[at]; again {
			slices.Reverse(walk[from:])
			return walk[from:]
		}
		visited[at] = len(walk) - 1
		at = g.parents[at][slices.IndexFunc(g.parents[at], func(p int) bool { return g.component[p] == g.component[at] })]
	}
}

// Depth returns the most hidden nodes on any path of an acyclic graph.
func (g *Graph) Depth() int {
	nodes := slices.Clone(g.Nodes)
	g.setLevels(nodes)
	return (&Graph{Nodes: nodes}).Levels()
}
