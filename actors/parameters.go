package actors

import (
	"cmp"
	"slices"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// Array names one of the parameters of a whole node.
type Array struct {
	Node string
	messages.Parameter
}

// Parameters copies a network's parameters in pieces, as whole nodes have them.
type Parameters struct {
	Arrays []Array // without their numbers

	kind    string
	lengths []int   // by actor
	shares  []share // in the actors' order
	fetch   func(*stretch) error
	store   func(*stretch) error
}

// share is what one actor holds of an array.
type share struct {
	array, from int // the elements from that one on
	start, end  int // their place among the numbers of all actors
}

// Parameters finds out the shapes of the parameters, and how the actors share them. With best, they are those of
// [Network.KeepBest].
func (n *Network[T]) Parameters(best bool) (*Parameters, error) {
	states, err := n.inspect(0, n.layout.PerReplica(), &messages.Inspect{Want: messages.WantShapes})
	if err != nil {
		return nil, err
	}
	p := &Parameters{kind: node.MemoryParameters, lengths: make([]int, len(states)), fetch: n.fetch, store: n.store}
	if best {
		p.kind = node.MemoryBest
	}
	first, total := 0, 0 // the present node's first array, and the numbers so far
	for part, state := range states {
		described := &n.layout.Parts[part]
		if described.From == 0 {
			first = len(p.Arrays)
		}
		for k, own := range state.Parameters {
			s := share{array: first + k, start: total, end: total + own.Len()}
			if described.From == 0 {
				p.Arrays = append(p.Arrays, Array{described.Node.Name, own})
			} else {
				s.from = p.Arrays[s.array].Len()
				p.Arrays[s.array].Shape[0] += own.Shape[0]
			}
			p.shares, total = append(p.shares, s), s.end
			p.lengths[part] += s.end - s.start
		}
	}
	return p, nil
}

// VisitArray is given the elements of one of [Parameters.Arrays], from a position on. It must not keep them.
type VisitArray func(array, from int, numbers []float64) error

// NotFiniteError names a node that has a parameter that is NaN or infinite.
type NotFiniteError struct{ Node string }

func (e *NotFiniteError) Error() string { return "a parameter of node " + e.Node + " is not finite" }

// Read passes every element to take. It stops with a [*NotFiniteError] at one that is not finite.
func (p *Parameters) Read(take VisitArray) error {
	return eachStretch(p.kind, p.lengths, func(s *stretch) error {
		return p.visit(s, func(array, from int, numbers []float64) error {
			if !tensor.AllFinite(numbers) {
				return &NotFiniteError{p.Arrays[array].Node}
			}
			return take(array, from, numbers)
		})
	})
}

// Change lets change overwrite any of the elements.
func (p *Parameters) Change(change VisitArray) error {
	return eachStretch(p.kind, p.lengths, func(s *stretch) error {
		if err := p.visit(s, change); err != nil {
			return err
		}
		return p.store(s)
	})
}

func (p *Parameters) visit(s *stretch, visit VisitArray) error {
	err := p.fetch(s)
	end := s.from + len(s.numbers)
	i, _ := slices.BinarySearchFunc(p.shares, s.from+1, func(own share, at int) int { return cmp.Compare(own.end, at) })
	for ; err == nil && i < len(p.shares) && p.shares[i].start < end; i++ {
		own := p.shares[i]
		from, to := max(own.start, s.from), min(own.end, end)
		err = visit(own.array, own.from+from-own.start, s.numbers[from-s.from:to-s.from])
	}
	return err
}

// KeepBest has each actor set a copy of its parameters aside. The copy is part of the network's [Memory].
func (n *Network[T]) KeepBest() error { return n.assignAll(&messages.Assign{KeepBest: true}) }

// RestoreBest puts that copy in the place of the parameters, and drops it.
func (n *Network[T]) RestoreBest() error {
	n.learnable = false
	return n.assignAll(&messages.Assign{RestoreBest: true})
}

func (n *Network[T]) assignAll(m *messages.Assign) error {
	return n.ask(0, slices.Repeat([]messages.Message{m}, len(n.layout.Parts)))
}
