package actors

import (
	"slices"

	"github.com/settle-sim/settle/messages"
)

// stretchNumbers is how much of the bulk is copied at once. Small actors share a stretch, and a large one takes several.
const stretchNumbers = 1 << 18

// Visit is given numbers that follow from others. It must not keep them.
type Visit func(from int, numbers []float64) error

// stretch is the pieces of some actors in a row. Their data lie end to end in numbers.
type stretch struct {
	firstPart int
	pieces    []messages.Piece
	from      int
	numbers   []float64
}

func sum(lengths []int) (total int) {
	for _, length := range lengths {
		total += length
	}
	return total
}

// eachStretch cuts up a kind of which each actor has so many numbers. All stretches use the same storage.
func eachStretch(kind string, lengths []int, use func(*stretch) error) error {
	total := sum(lengths)
	buffer := make([]float64, min(total, stretchNumbers))
	part, done := 0, 0 // done counts within the part
	for s := new(stretch); s.from < total; s.from += len(s.numbers) {
		s.firstPart, s.pieces, s.numbers = part, s.pieces[:0], buffer[:min(len(buffer), total-s.from)]
		for rest := s.numbers; len(rest) > 0; {
			count := min(len(rest), lengths[part]-done)
			s.pieces = append(s.pieces, messages.Piece{Kind: kind, From: done, Count: count, Data: rest[:count]})
			rest, done = rest[count:], done+count
			if done == lengths[part] {
				part, done = part+1, 0
			}
		}
		if err := use(s); err != nil {
			return err
		}
	}
	return nil
}

func (s *stretch) questions(question func(messages.Piece) messages.Message) []messages.Message {
	questions := make([]messages.Message, len(s.pieces))
	for i, piece := range s.pieces {
		questions[i] = question(piece)
	}
	return questions
}

// ReadBulk passes one kind of [Memory.Bulk] to take, a stretch at a time and in the actors' order.
func (n *Network[T]) ReadBulk(kind string, lengths []int, take Visit) error {
	return eachStretch(kind, lengths, func(s *stretch) error {
		if err := n.fetch(s); err != nil {
			return err
		}
		return take(s.from, s.numbers)
	})
}

func (n *Network[T]) fetch(s *stretch) error {
	err := n.ask(s.firstPart, s.questions(func(p messages.Piece) messages.Message {
		return &messages.Inspect{Piece: messages.Piece{Kind: p.Kind, From: p.From, Count: p.Count}, Lent: p.Data}
	}))
	if err != nil {
		return err
	}
	for i, state := range n.coordinator.States {
		copy(s.pieces[i].Data, state.Piece.Data) // A worker answers in storage of its own.
	}
	n.coordinator.States = nil
	return nil
}

// WriteBulk is the inverse of [Network.ReadBulk].
func (n *Network[T]) WriteBulk(kind string, lengths []int, fill Visit) error {
	return eachStretch(kind, lengths, func(s *stretch) error {
		if err := fill(s.from, s.numbers); err != nil {
			return err
		}
		return n.store(s)
	})
}

func (n *Network[T]) store(s *stretch) error {
	n.learnable = false
	return n.askCopies(s.firstPart, s.questions(func(p messages.Piece) messages.Message { return &messages.Assign{Piece: p} }))
}

// CopyTo overwrites the parameters of a network of the same graph, a stretch at a time.
func (p *Parameters) CopyTo(other *Parameters) error {
	if !slices.Equal(p.lengths, other.lengths) {
		return ErrOtherNetwork
	}
	return eachStretch(p.kind, p.lengths, func(s *stretch) error {
		if err := p.fetch(s); err != nil {
			return err
		}
		return other.store(s)
	})
}

// ParametersOf copies the parameters of one node, and so spares the memory for all the others.
func (n *Network[T]) ParametersOf(index int) ([]messages.Parameter, error) {
	states, err := n.snapshot(index, index+1, &messages.Inspect{Want: messages.WantParameters})
	if err != nil {
		return nil, err
	}
	return states[0].Parameters, nil
}
