package netbuild

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/netbuild/wiring"
	"github.com/settle-sim/settle/tensor"
)

// A part of a node with connections reads only some of a parent's units: the sources of its synapses, and those that it
// skips from. It sees them side by side, as if the parent had no others, and has a link only to the parts that hold any.

// Outlets says which of a part's units go to those of its children that do not read them all.
type Outlets struct {
	Units   [][]int32 // by child link, counted within the part; nil or absent where the child reads all
	Overlap int       // the most of those lists that share a unit
}

// Picked returns the units that a child link carries, counted within the part, or nil if it carries all.
func (p *Part) Picked(child int) []int32 {
	if p.Outlets == nil || child >= len(p.Outlets.Units) {
		return nil
	}
	return p.Outlets.Units[child]
}

// Width returns the number of units that a port's signals carry.
func (p *Part) Width(port int) int {
	if port < len(p.Inlets) {
		return int(p.Inlets[port].Units)
	}
	if picked := p.Picked(port - len(p.Inlets)); picked != nil {
		return len(picked)
	}
	return p.Units
}

// pick says that the part's next child reads only these units of the node.
func (p *Part) pick(units []int32) {
	if p.Outlets == nil {
		p.Outlets = new(Outlets)
	}
	own := make([]int32, len(units))
	for i, unit := range units {
		own[i] = unit - int32(p.From)
	}
	between := make([][]int32, p.Children-len(p.Outlets.Units))
	p.Outlets.Units = append(append(p.Outlets.Units, between...), own)
}

func (o *Outlets) findOverlap(units int) {
	readers := make([]int32, units)
	for _, picked := range o.Units {
		for _, unit := range picked {
			readers[unit]++
		}
	}
	o.Overlap = int(slices.Max(readers))
}

// reading finds the units that each part of a node reads of one parent, in time that follows the part's synapses.
type reading struct {
	wiring  *wiring.Wiring // nil for a parent that is only skipped from
	skipped bool
	parent  *Node

	marks   []uint64 // a bit for each of the parent's units
	units   []int32  // of the part at hand, ascending
	columns []int32  // by the parent's unit: its place in units
}

// readingOf returns nil if every part of node i reads all of its parent number k.
func (g *Graph) readingOf(i, k int) *reading {
	n, parent := &g.Nodes[i], &g.Nodes[g.parents[i][k]]
	w := n.Wiring(parent.sourceName())
	if n.wired == nil || w == nil && k < n.weightedParents() {
		return nil
	}
	return &reading{wiring: w, skipped: slices.Contains(n.Skipped, k), parent: parent, marks: make([]uint64, (parent.Size+63)/64)}
}

// find lists what the part with the units from first up to end reads.
func (r *reading) find(first, end int) {
	r.units = r.units[:0]
	if r.wiring != nil {
		for _, source := range r.wiring.Of(first, end) {
			r.mark(source)
		}
	}
	for u := first; r.skipped && u < end; u++ {
		r.mark(int32(u))
	}
	if 8*len(r.units) < len(r.marks) { // Sorting a few is quicker than passing over all the marks.
		slices.Sort(r.units)
		for _, unit := range r.units {
			r.marks[unit>>6] = 0
		}
		return
	}
	r.units = r.units[:0]
	for i, word := range r.marks {
		for ; word != 0; word &= word - 1 {
			r.units = append(r.units, int32(64*i+bits.TrailingZeros64(word)))
		}
	}
	clear(r.marks)
}

func (r *reading) mark(unit int32) {
	if word, bit := &r.marks[unit>>6], uint64(1)<<(unit&63); *word&bit == 0 {
		*word |= bit
		r.units = append(r.units, unit)
	}
}

// byPart yields the units that were found, with the number of the parent's part that holds them.
func (r *reading) byPart() iter.Seq2[int, []int32] {
	return func(yield func(int, []int32) bool) {
		most := r.parent.unitsPerPart()
		for rest := r.units; len(rest) > 0; {
			part := int(rest[0]) / most
			count, _ := slices.BinarySearch(rest, int32((part+1)*most))
			if !yield(part, rest[:count]) {
				return
			}
			rest = rest[count:]
		}
	}
}

// narrow makes a parent what the part sees of it: the units that were found.
func (r *reading) narrow(parent *function.Parent, part *Part) {
	parent.Size = len(r.units)
	if r.skipped {
		column, _ := slices.BinarySearch(r.units, int32(part.From))
		parent.Shift = int32(part.From - column)
	}
	if r.wiring == nil {
		return
	}
	starts, columns := r.wiring.Starts[part.From:][:part.Units+1], r.wiring.Of(part.From, part.From+part.Units)
	if first := starts[0]; first != 0 {
		starts = slices.Clone(starts)
		for u := range starts {
			starts[u] -= first
		}
	}
	if len(r.units) < r.parent.Size {
		columns = r.renumber(columns)
	}
	parent.Pattern = new(tensor.NewPattern(starts, columns, parent.Size))
}

func (r *reading) renumber(sources []int32) []int32 {
	if r.columns == nil {
		r.columns = make([]int32, r.parent.Size)
	}
	for column, unit := range r.units {
		r.columns[unit] = int32(column)
	}
	columns := make([]int32, len(sources))
	for i, source := range sources {
		columns[i] = r.columns[source]
	}
	return columns
}

// countLinks finds how many edges there are between actors, and how many units all of them carry.
func (g *Graph) countLinks() {
	for i, parents := range g.parents {
		n := &g.Nodes[i]
		for k, p := range parents {
			r := g.readingOf(i, k)
			if r == nil {
				g.links += int64(n.parts()) * int64(g.Nodes[p].parts())
				g.carried += volume(n.parts(), g.Nodes[p].Size)
				continue
			}
			for from, most := 0, n.unitsPerPart(); from < n.Size; from += most {
				r.find(from, min(from+most, n.Size))
				g.carried += float64(len(r.units))
				for range r.byPart() {
					g.links++
				}
			}
		}
	}
}
