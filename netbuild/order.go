package netbuild

import (
	"cmp"
	"slices"
)

// Placement cuts an order of the parts into stretches. The graph's order suits dense layers, which cost the same wherever
// they are cut. Under connections it would put a sheet on one worker and the sheet that it feeds on another, so two more
// are tried, in which parts lie near those that they have synapses with.

// orders lists the orders that are worth trying.
func (g *Graph) orders(l *Layout) [][]int {
	own := make([]int, l.First[len(g.Nodes)])
	for part := range own {
		own[part] = part
	}
	if g.Synapses() == 0 {
		return [][]int{own}
	}
	byPosition := slices.Clone(own)
	slices.SortStableFunc(byPosition, func(a, b int) int { return cmp.Compare(l.Parts[a].position(), l.Parts[b].position()) })
	return [][]int{own, byPosition, l.outward(l.outward(own))}
}

// position says how far down its node's ring or sheet the middle of a part lies, from 0 to 1. The rules join units that
// have about the same.
func (p *Part) position() float64 {
	cells := p.Node.Size
	if p.Node.Shape != nil {
		cells /= p.Node.Shape[0]
	}
	return float64((p.From+p.Units/2)%cells) / float64(cells)
}

// outward lists the parts breadth first along synapses, from the last of an order that has not been reached. It is for a
// file whose numbering says nothing. A second pass starts from a far end, and so has narrow fronts (Cuthill and McKee).
func (l *Layout) outward(order []int) []int {
	reached, listed := make([]bool, len(order)), make([]int, 0, len(order))
	for _, start := range slices.Backward(order) {
		if reached[start] {
			continue
		}
		at := len(listed)
		reached[start], listed = true, append(listed, start)
		for ; at < len(listed); at++ {
			for port, end := range l.Wires[listed[at]] {
				if !reached[end.Part] && l.isLocal(listed[at], port) {
					reached[end.Part], listed = true, append(listed, int(end.Part))
				}
			}
		}
	}
	return listed
}

// isLocal reports whether a port follows a connection between two nodes that are split. Any other may lead everywhere.
func (l *Layout) isLocal(part, port int) bool {
	end := l.Wires[part][port]
	child, parent := &l.Parts[part], &l.Parts[end.Part]
	if port >= len(child.Inlets) {
		child, parent, port = parent, child, int(end.Port)
	}
	return child.Parents[child.Inlets[port].Parent].Pattern != nil && child.Node.parts() > 1 && parent.Node.parts() > 1
}
