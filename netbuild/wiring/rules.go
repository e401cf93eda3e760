package wiring

import (
	"slices"

	"github.com/settle-sim/settle/internal/random"
)

// Each unit's sources are drawn from a stream of its own, so they do not depend on how the node is split. A run that is
// resumed draws them again, so a rule must give the same wiring in every release.

// Candidates returns how many of the parent's units may feed one of the child's.
func (e Edge) Candidates() int {
	if e.Loops() {
		return e.Parent.Size - 1
	}
	return e.Parent.Size
}

// Random gives each unit so many sources, all sets of them being equally likely. degree is at most e.Candidates.
func Random(e Edge, degree int, key random.Key) *Wiring {
	taken := make([]bool, e.Candidates())
	return byUnit(e, degree, func(u int, sources []int32) []int32 {
		draws := key.At(uint64(u))
		for top := len(taken) - degree; top < len(taken); top++ { // Floyd's algorithm
			candidate := below(top+1, draws.At(uint64(top)))
			if taken[candidate] {
				candidate = top
			}
			taken[candidate], sources = true, append(sources, int32(candidate))
		}
		for i, candidate := range sources {
			taken[candidate] = false
			if e.Loops() && int(candidate) >= u {
				sources[i]++
			}
		}
		return sources
	})
}

// SmallWorld is the rule of Watts and Strogatz. Each unit has its nearest sources on a ring, and each of those gives way,
// with the chance rewire, to any unit that is not yet a source. degree is at most e.Candidates.
func SmallWorld(e Edge, degree int, rewire float64, key random.Key) *Wiring {
	size, first := e.Parent.Size, e.Parent.Size-e.Candidates()
	taken := make([]bool, size)
	return byUnit(e, degree, func(u int, sources []int32) []int32 {
		centre := facing(u, e.Child.Size, size)
		for i := first; i < first+degree; i++ { // The offsets are 0, 1, −1, 2, −2 and so on.
			offset := (i + 1) / 2
			if i%2 == 0 {
				offset = size - offset
			}
			source := (centre + offset) % size
			taken[source], sources = true, append(sources, int32(source))
		}
		for i, near := range sources {
			draws := key.At(uint64(u)).At(uint64(i))
			if degree == e.Candidates() || draws.Uniform() >= rewire {
				continue
			}
			far := int(near)
			for try := uint64(0); taken[far] || far == u && e.Loops(); try++ {
				far = below(size, draws.At(try))
			}
			taken[near], taken[far], sources[i] = false, true, int32(far)
		}
		for _, source := range sources {
			taken[source] = false
		}
		return sources
	})
}

// below returns the key's draw from 0 to n − 1.
func below(n int, key random.Key) int { return int(key.Uniform() * float64(n)) }

// facing returns which of the parent's cells lies under the middle of one of the child's, along one side.
func facing(cell, cells, parentCells int) int {
	return int((2*int64(cell) + 1) * int64(parentCells) / (2 * int64(cells)))
}

// byUnit makes a wiring of the sources that choose appends for each unit, in any order. None has more than most.
func byUnit(e Edge, most int, choose func(u int, sources []int32) []int32) *Wiring {
	w := &Wiring{Starts: make([]int32, 1, e.Child.Size+1), Sources: make([]int32, 0, e.Child.Size*most)}
	sources := make([]int32, 0, most)
	for u := range e.Child.Size {
		sources = choose(u, sources[:0])
		slices.Sort(sources)
		w.Sources = append(w.Sources, sources...)
		w.Starts = append(w.Starts, int32(w.Len()))
	}
	return w
}
