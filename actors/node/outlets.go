package node

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// A child whose synapses leave from only some of a node's units gets just those, side by side, and sends feedback for
// just those. Its inlet says that they are picked, and beyond that it need not know.

// sendsPicked fills a signal for such a child, and reports whether the port leads to one.
func (a *activity[T]) sendsPicked(s *messages.Signal[T], port int) bool {
	units := a.picked(port)
	switch {
	case units == nil:
		return false
	case a.fixed: // The block is the signal's own, so the child copies it.
		s.Fixed = true
		s.Block.Resize(len(a.All), len(units))
		tensor.Pick(a.All, &s.Block, &a.Value, units)
	case a.choose(s, port, &a.values, len(units)):
		tensor.Pick(s.Rows, &s.Block, a.Shown, units)
	}
	return true
}

// picked returns the units that a port's child reads, or nil if it reads all or is a parent.
func (a *activity[T]) picked(port int) []int32 {
	if a.Part.Outlets == nil || port < len(a.parents) {
		return nil
	}
	return a.Part.Picked(port - len(a.parents))
}

// scatterFeedback is [State.Feedback] for a node that has such children.
func (s *State[T]) scatterFeedback(rows tensor.Rows) *tensor.Matrix[T] {
	tensor.Zero(rows, &s.Gradient)
	for c := range s.fromChildren {
		if units := s.Part.Picked(c); units != nil {
			tensor.AddAt(rows, &s.Gradient, &s.fromChildren[c], units)
		} else {
			tensor.AddScaled(rows, &s.Gradient, &s.Gradient, &s.fromChildren[c], 1)
		}
	}
	return &s.Gradient
}

// addShares adds up something that each child contributes to every unit that it reads, and returns a bound for any one
// unit. A block may have a hundred children, of which few read the same unit.
func (a *activity[T]) addShares(total float64, share func(*link[T]) float64) float64 {
	var sum, largest float64
	for c := range a.fromChildren {
		if own := share(&a.children[c]); a.Part.Picked(c) == nil {
			total += own
		} else {
			sum, largest = sum+own, max(largest, own)
		}
	}
	if a.Part.Outlets == nil {
		return total
	}
	return total + min(sum, float64(a.Part.Outlets.Overlap)*largest)
}

// fixUnread gives a part that reads none of a parent's units, and so will never hear from it, a fixed value of no width.
func (a *activity[T]) fixUnread() {
	for p := range a.Part.Parents {
		if a.Part.Parents[p].Size == 0 {
			a.Parents[p], a.FixedParents[p] = tensor.Matrix[T]{Rows: len(a.All)}, true
		}
	}
}
