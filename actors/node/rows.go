package node

import (
	"math/bits"

	"github.com/settle-sim/settle/tensor"
)

// rowSet is a set of a batch's rows.
type rowSet struct {
	words []uint64
	some  bool
	list  tensor.Rows
}

// reset empties the set, and sizes it for a batch.
func (s *rowSet) reset(batch int) {
	s.words, s.some = tensor.Filled(s.words, (batch+63)/64, 0), false
}

func (s *rowSet) fill(batch int) {
	for i := range s.words {
		s.words[i] = 1<<min(batch-64*i, 64) - 1
	}
	s.some = true
}

func (s *rowSet) add(rows tensor.Rows) {
	for _, r := range rows {
		s.words[r>>6] |= 1 << (r & 63)
		s.some = true
	}
}

func (s *rowSet) addSet(other *rowSet) {
	for i, w := range other.words {
		s.words[i] |= w
	}
	s.some = s.some || other.some
}

// take empties the set into a list, which is valid until the next take.
func (s *rowSet) take() tensor.Rows {
	rows := s.list[:0]
	for i, w := range s.words {
		for ; w != 0; w &= w - 1 {
			rows = append(rows, int32(64*i+bits.TrailingZeros64(w)))
		}
		s.words[i] = 0
	}
	s.list, s.some = rows, false
	return rows
}

// history remembers in which version of a block each row last changed.
type history struct {
	version uint32 // the newest that has been sent
	changed uint32 // the newest in which any row changed
	stamps  []uint32
}

func (h *history) reset(batch int) { *h = history{stamps: tensor.Filled(h.stamps, batch, 0)} }

// note records that rows change in the next version.
func (h *history) note(rows tensor.Rows) {
	for _, r := range rows {
		h.stamps[r], h.changed = h.version+1, h.version+1
	}
}

// since lists the rows that have changed after a version, reusing buffer.
func (h *history) since(version uint32, buffer tensor.Rows) tensor.Rows {
	rows := buffer[:0]
	if h.changed > version {
		for r, stamp := range h.stamps {
			if stamp > version {
				rows = append(rows, int32(r))
			}
		}
	}
	return rows
}
