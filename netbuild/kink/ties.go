package kink

import "github.com/settle-sim/settle/tensor"

// A window's c starts at firstGive times the force over the loss weight. A pass multiplies it by at least easing, and at
// most backing. It must be able to fall, or a window that once overshot would creep for the rest of the phase.
const firstGive, easing, backing = 1.5, 0.97, 2

// Ties holds the multipliers of windows that each take the maximum of some cells. A maximum that is pushed down has a
// convex corner wherever cells tie, and its slopes there are shares that sum to 1. A pass moves each share by its cell's
// value over c, and projects them back onto that simplex.
//
// The first pass starts from no shares, so equal cells, such as dead relu units, get equal shares at once. Each window then
// adapts its c to how far its last move overshot.
type Ties[T tensor.Float] struct {
	// Multipliers has no units. The owner sets its Scale, and its Force, which has a column for each window.
	Multipliers[T]
	// Below and Shares have a block for each cell, with a column for each window. Before a pass, the owner sets Below to
	// the cell's value less the maximum.
	Below, Shares []tensor.Matrix[T]

	anchors, moves []tensor.Matrix[T]  // by cell: the shares from which a pass starts, and the last change in Shares
	gives, reach   tensor.Matrix[T]    // c over the force, and 1/c
	level          tensor.Matrix[T]    // what the projection takes from each bid
	sums           [2]tensor.Matrix[T] // over a window's cells; 0 between uses
	peaks          []T                 // by row
	cells, windows int
}

// NewTies returns the multipliers of so many windows. They take no memory until they are first on.
func NewTies[T tensor.Float](windows, cells int) *Ties[T] {
	t := &Ties[T]{cells: cells, windows: windows}
	t.begin = t.reset
	return t
}

func (t *Ties[T]) reset(rows int) {
	fill := func(block *tensor.Matrix[T], with T) {
		block.Resize(rows, t.windows)
		tensor.VecFill(block.Data, with)
	}
	for _, byCell := range [...]*[]tensor.Matrix[T]{&t.Below, &t.Shares, &t.anchors, &t.moves} {
		if *byCell == nil {
			*byCell = make([]tensor.Matrix[T], t.cells)
		}
		for i := range *byCell {
			fill(&(*byCell)[i], 0)
		}
	}
	for _, block := range [...]*tensor.Matrix[T]{&t.Force, &t.reach, &t.level, &t.sums[0], &t.sums[1]} {
		fill(block, 0)
	}
	fill(&t.gives, firstGive*t.least)
	t.peaks = tensor.Filled(t.peaks, rows, 0)
}

// Active reports whether there are multipliers, and they are on.
func (t *Ties[T]) Active() bool { return t != nil && t.On }

// Started reports whether a row has had a pass. Its first should wait until the force is known.
func (t *Ties[T]) Started(r int32) bool { return t.passes[r] > 0 }

// Pass moves the shares of one row.
func (t *Ties[T]) Pass(row tensor.Rows) {
	t.count(row)
	along, size := &t.sums[0], &t.sums[1]
	for i := range t.cells {
		tensor.Trail(row, &t.Below[i], along, size, &t.moves[i], t.band)
	}
	tensor.Yield(row, &t.gives, &t.reach, &t.level, along, size, &t.Force, t.least, t.most, easing, backing)
	bids, r := t.moves, row[0]
	t.findLevel(row, bids)
	t.Gap[r] = 0
	for i := range t.cells {
		tensor.Allot(row, &t.Shares[i], &t.anchors[i], &bids[i], &t.level, &t.Below[i], t.kept, t.peaks)
		t.Gap[r] = max(t.Gap[r], t.peaks[r])
	}
}

// findLevel makes the bids, and finds the level that they exceed by 1 in all (Michelot's method). Each round but the last
// drops a bid, and most windows need only one.
func (t *Ties[T]) findLevel(row tensor.Rows, bids []tensor.Matrix[T]) {
	total, count := &t.sums[0], &t.sums[1]
	for i := range bids {
		tensor.Bid(row, &bids[i], total, count, &t.anchors[i], &t.Below[i], &t.reach)
	}
	for round := 1; ; round++ {
		tensor.RaiseLevel(row, &t.level, total, count, t.peaks)
		if rise := t.peaks[row[0]]; round == t.cells || rise == 0 || !tensor.Finite(float64(rise)) {
			return
		}
		for i := range bids {
			tensor.Tally(row, total, count, &bids[i], &t.level)
		}
	}
}
