package netbuild

import (
	"slices"

	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// Part is all that one actor is built from: some units of one node, and its ports. It says nothing of the rest of
// the graph.
type Part struct {
	Node        *Node
	From, Units int
	Parents     []function.Parent
	// Inlets are the ports to the parents' parts. The ports to the children's parts follow them.
	Inlets   []Inlet
	Children int
	Outlets  *Outlets // nil if every child reads all its units
	Replica  int      // counted from 0
}

// Inlet is a port that brings units From to From+Units of those that the part sees of parent number Parent.
type Inlet struct {
	Parent, From, Units int32
	Picked              bool // they are only some of those that the sender holds
}

// End is where a port leads. Only hosts know it.
type End struct{ Part, Port int32 }

// Layout is a graph cut into parts.
type Layout struct {
	Parts []Part
	// Wires gives the other end of each port of each part.
	Wires [][]End
	// First[i] is the first part of node i, and First[i+1] the one after its last.
	First []int
}

// Cut cuts the nodes into parts and wires them. A part's ports are in the order of the graph's nodes and units, so
// that sums over them are the same in every run.
func (g *Graph) Cut() *Layout {
	l := &Layout{Parts: make([]Part, 0, g.Actors()), First: make([]int, len(g.Nodes)+1)}
	for i := range g.Nodes {
		n := &g.Nodes[i]
		parents := g.sourcesOf(i)
		for from, most := 0, n.unitsPerPart(); from < n.Size; from += most {
			l.Parts = append(l.Parts, Part{Node: n, From: from, Units: min(most, n.Size-from), Parents: parents})
		}
		l.First[i+1] = len(l.Parts)
	}
	l.Wires = make([][]End, len(l.Parts))
	for i := range g.Nodes {
		g.link(l, i)
	}
	for child := range l.Parts {
		part := &l.Parts[child]
		for port := range part.Inlets {
			up := &l.Wires[child][port]
			up.Port = int32(len(l.Wires[up.Part]))
			l.Wires[up.Part] = append(l.Wires[up.Part], End{int32(child), int32(port)})
		}
		if part.Outlets != nil {
			part.Outlets.findOverlap(part.Units)
		}
	}
	return l
}

// link gives node i's parts their inlets.
func (g *Graph) link(l *Layout, i int) {
	readings := make([]*reading, len(g.parents[i]))
	for k := range readings {
		readings[k] = g.readingOf(i, k)
	}
	for child := l.First[i]; child < l.First[i+1]; child++ {
		part := &l.Parts[child]
		if part.Node.wired != nil {
			part.Parents = slices.Clone(part.Parents)
		}
		for k, p := range g.parents[i] {
			if readings[k] != nil {
				l.linkSome(child, k, l.First[p], readings[k])
				continue
			}
			for parent := l.First[p]; parent < l.First[p+1]; parent++ {
				l.addInlet(child, parent, Inlet{Parent: int32(k), From: int32(l.Parts[parent].From), Units: int32(l.Parts[parent].Units)})
			}
		}
	}
}

// linkSome links a part to those that hold what it reads of its parent number k, whose parts start at first.
func (l *Layout) linkSome(child, k, first int, r *reading) {
	part, from := &l.Parts[child], 0
	r.find(part.From, part.From+part.Units)
	r.narrow(&part.Parents[k], part)
	for nth, units := range r.byPart() {
		parent := &l.Parts[first+nth]
		inlet := Inlet{Parent: int32(k), From: int32(from), Units: int32(len(units)), Picked: len(units) < parent.Units}
		if inlet.Picked {
			parent.pick(units)
		}
		l.addInlet(child, first+nth, inlet)
		from += len(units)
	}
}

func (l *Layout) addInlet(child, parent int, inlet Inlet) {
	l.Parts[child].Inlets = append(l.Parts[child].Inlets, inlet)
	l.Wires[child] = append(l.Wires[child], End{Part: int32(parent)})
	l.Parts[parent].Children++
}

// parentsOf returns the parents that node i's function sees.
func (g *Graph) parentsOf(i int) []function.Parent {
	return g.sourcesOf(i)[:g.Nodes[i].weightedParents()]
}

// sourcesOf returns those, and then the ones that are only skipped from.
func (g *Graph) sourcesOf(i int) []function.Parent {
	parents := make([]function.Parent, len(g.parents[i]))
	for k, p := range g.parents[i] {
		parents[k] = function.Parent{
			Name: g.Nodes[p].sourceName(), Size: g.Nodes[p].Size, Itself: p == i, Recurrent: g.closesCycle(p, i),
			Fixed: g.Nodes[p].Input() || !g.Nodes[p].Free() && g.cycle == "",
		}
	}
	return parents
}

// unitsPerPart keeps a node whole if its units depend on each other.
func (n *Node) unitsPerPart() int {
	if n.Split == 0 || n.Activation == activation.Softmax && n.Form == Post || !n.Input() && functions.Find(n.Function).whole {
		return n.Size
	}
	return min(n.Split, n.Size)
}

func (n *Node) parts() int { return (n.Size + n.unitsPerPart() - 1) / n.unitsPerPart() }

// After returns the activation that turns the node's drive into its prediction.
func (n *Node) After() *activation.Kind {
	if n.Skipped != nil { // The function has applied it, before the skips.
		return activation.Find(activation.Identity)
	}
	return n.afterBranch()
}

func (n *Node) afterBranch() *activation.Kind {
	if n.Form == Pre || n.Energy {
		return activation.Find(activation.Identity)
	}
	return activation.Find(n.Activation)
}

// NewHead returns the loss of a part that has parents, at that weight.
func NewHead[T tensor.Float](p *Part, weight float64) loss.Head[T] {
	return loss.NewHead[T](loss.Find(p.Node.Loss), p.Node.After(), weight)
}

// HasMinimum reports whether n's loss has one over its value, so that the value can be let go under that loss.
func (n *Node) HasMinimum() bool { return ImpliedActivation(n.Loss) == "" && unbounded(n.Loss) == "" }

// NewFreeHead returns the loss of a part whose value is free. A loss that has no minimum there gives way to squared.
func NewFreeHead[T tensor.Float](p *Part) loss.Head[T] {
	if p.Node.HasMinimum() {
		return NewHead[T](p, p.Node.LossWeight)
	}
	return loss.NewHead[T](loss.Find(loss.Squared), p.Node.After(), p.Node.LossWeight)
}
