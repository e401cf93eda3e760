package actors

import (
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
)

// mostCountedEdges is the size of the largest graph whose traffic is counted by edge.
const mostCountedEdges = 500

// EdgeTraffic is what the actors of one node sent to those of another.
type EdgeTraffic struct {
	From     string `json:"from" yaml:"from"`
	To       string `json:"to" yaml:"to"`
	Messages int64  `json:"messages" yaml:"messages"`
	Bytes    int64  `json:"bytes" yaml:"bytes"`
}

func countsByEdge(g *netbuild.Graph) bool {
	edges := 0
	for i := range g.Nodes {
		edges += len(g.Nodes[i].Parents)
	}
	return edges <= mostCountedEdges
}

// edgeIndex gives each port of each part its place in a list of [EdgeTraffic]. It is nil where edges are not counted.
type edgeIndex [][]int32

// indexEdges also returns that list, with counts of 0.
func indexEdges(layout *netbuild.Layout) (index edgeIndex, edges []EdgeTraffic) {
	places := map[[2]*netbuild.Node]int32{}
	index = make(edgeIndex, len(layout.Wires))
	for part, wires := range layout.Wires {
		index[part] = make([]int32, len(wires))
		for port, end := range wires {
			from, to := layout.Parts[part].Node, layout.Parts[end.Part].Node
			place, known := places[[2]*netbuild.Node{from, to}]
			if !known {
				place = int32(len(edges))
				places[[2]*netbuild.Node{from, to}] = place
				edges = append(edges, EdgeTraffic{From: from.Name, To: to.Name})
			}
			index[part][port] = place
		}
	}
	return index, edges
}

// add adds what the parts have reported by port to the edges.
func (index edgeIndex) add(edges []EdgeTraffic, reports []messages.Report) {
	for part, places := range index {
		byPort := reports[part].ByPort
		for port := range min(len(places), len(byPort)) {
			edge := &edges[places[port]]
			edge.Messages += byPort[port].Signals
			edge.Bytes += byPort[port].Bytes
		}
	}
}

// zeroed sets the edges' counts to 0.
func zeroed(edges []EdgeTraffic) []EdgeTraffic {
	for i := range edges {
		edges[i].Messages, edges[i].Bytes = 0, 0
	}
	return edges
}

// Edges lists the edges by which outcomes count traffic, each direction apart, with counts of 0.
func (n *Network[T]) Edges() []EdgeTraffic {
	return zeroed(slices.Clone(n.flights[n.latest].outcome.Edges))
}
