package wiring

import "math"

// Lattice joins each unit to the parent's cells within a radius of the one that it faces, in all their channels. Both
// sides need a shape. Distances are Euclidean, in the parent's cells.
type Lattice struct {
	Edge
	Radius float64
	Wrap   bool // opposite borders meet, as on a torus
}

// reach returns the offsets that a cell may have within a distance, along a side of so many cells. On a torus they stop
// before they meet.
func (l Lattice) reach(distance float64, cells int) (low, high int) {
	whole := int(min(distance, float64(cells-1)))
	if l.Wrap {
		return -min(whole, (cells-1)/2), min(whole, cells/2)
	}
	return -whole, whole
}

// across is reach along the line of cells that lies dy from the centre.
func (l Lattice) across(dy int) (low, high int) {
	return l.reach(math.Sqrt(l.Radius*l.Radius-float64(dy)*float64(dy)), l.Parent.Shape[2])
}

// MostSources returns a bound on the sources of one unit. It is their number wherever the whole disc fits.
func (l Lattice) MostSources() int {
	cells := 0
	top, bottom := l.reach(l.Radius, l.Parent.Shape[1])
	for dy := top; dy <= bottom; dy++ {
		left, right := l.across(dy)
		cells += min(right-left+1, l.Parent.Shape[2])
	}
	return min(cells*l.Parent.Shape[0], l.Parent.Size)
}

// Wiring lists the synapses.
func (l Lattice) Wiring() *Wiring {
	height, width := l.Parent.Shape[1], l.Parent.Shape[2]
	ownHeight, ownWidth := l.Child.Shape[1], l.Child.Shape[2]
	return byUnit(l.Edge, l.MostSources(), func(u int, sources []int32) []int32 {
		y, x := facing(u/ownWidth%ownHeight, ownHeight, height), facing(u%ownWidth, ownWidth, width)
		top, bottom := l.reach(l.Radius, height)
		top, bottom = l.clip(top, bottom, y, height)
		for dy := top; dy <= bottom; dy++ {
			left, right := l.across(dy)
			left, right = l.clip(left, right, x, width)
			for dx := left; dx <= right; dx++ {
				for source := (y+dy+height)%height*width + (x+dx+width)%width; source < l.Parent.Size; source += height * width {
					if source != u || !l.Loops() {
						sources = append(sources, int32(source))
					}
				}
			}
		}
		return sources
	})
}

// clip drops the offsets that lead from a cell over a border.
func (l Lattice) clip(low, high, cell, cells int) (int, int) {
	if l.Wrap {
		return low, high
	}
	return max(low, -cell), min(high, cells-1-cell)
}
