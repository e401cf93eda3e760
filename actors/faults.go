package actors

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/netbuild"
)

// Faults are what befalls the messages on a link.
type Faults struct {
	Delay, Jitter   float64 // a message takes Delay + uniform(0, Jitter) ticks
	Drop, Duplicate float64 // chances per message between nodes
}

// Simulation describes a simulated network. A node's step takes one tick, and an answer none.
type Simulation struct {
	Faults
	// Slow gives some nodes other ticks per step. Those that take no steps, such as outputs, take them per answer.
	Slow  map[string]float64
	Edges []Edge
}

// Edge gives the links between two nodes other faults, in both directions.
type Edge struct {
	Between [2]string
	Faults
}

func (s *Simulation) ticks(node string) float64 { return cmp.Or(s.Slow[node], 1) }

func (s *Simulation) byEdge() func(a, b string) *Faults {
	chosen := make(map[[2]string]*Faults, len(s.Edges))
	for i := range s.Edges {
		chosen[unordered(s.Edges[i].Between[0], s.Edges[i].Between[1])] = &s.Edges[i].Faults
	}
	return func(a, b string) *Faults { return cmp.Or(chosen[unordered(a, b)], &s.Faults) }
}

func unordered(a, b string) [2]string { return [2]string{min(a, b), max(a, b)} }

// check refuses names that do not fit the graph.
func (s *Simulation) check(g *netbuild.Graph) error {
	for _, name := range slices.Sorted(maps.Keys(s.Slow)) {
		key := "simulation.slow." + name
		switch node, err := g.Find(name); {
		case err != nil:
			return setting.Refuse(key, "%v", err)
		case node.Input():
			return setting.Refuse(key, "%q is an input, which computes nothing; delay its edges with simulation.edges", name)
		}
	}
	listed := map[[2]string]bool{}
	for i, edge := range s.Edges {
		prefix, a, b := fmt.Sprintf("simulation.edges.%d.", i+1), edge.Between[0], edge.Between[1]
		first, errA := g.Find(a)
		second, errB := g.Find(b)
		switch err := cmp.Or(errA, errB); {
		case err != nil:
			return setting.Refuse(prefix+"between", "%v", err)
		case !slices.Contains(first.Parents, b) && !slices.Contains(second.Parents, a):
			return setting.Refuse(prefix+"between", "no edge joins %q and %q; name a node and one of its parents", a, b)
		case listed[unordered(a, b)]:
			return setting.Refuse(prefix+"between", "the edge between %q and %q is listed twice; merge the two", a, b)
		}
		listed[unordered(a, b)] = true
	}
	return nil
}
