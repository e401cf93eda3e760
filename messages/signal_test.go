package messages

import (
	"slices"
	"testing"

	"github.com/settle-sim/settle/tensor"
)

func TestSignalIsLentOnce(t *testing.T) {
	var s Signal[float32]
	if !s.Borrow() || s.Borrow() {
		t.Error("want only the first Borrow to succeed")
	}
	if s.Return(); !s.Borrow() {
		t.Error("a returned signal cannot be borrowed")
	}
}

func TestCloneOutlastsReuse(t *testing.T) {
	s := &Signal[float32]{Header: Header{Seq: 3}, Rows: tensor.Rows{1}, Block: tensor.New[float32](2, 1)}
	s.Block.Row(1)[0] = 5
	clone := s.Clone()
	s.Seq, s.Rows[0], s.Block.Row(1)[0] = 4, 0, 6
	if clone.Seq != 3 || !slices.Equal(clone.Rows, tensor.Rows{1}) || clone.Block.Row(1)[0] != 5 {
		t.Errorf("the clone changed with the original: %+v", clone)
	}
}

func TestACodeIsCountedClonedAndMuted(t *testing.T) {
	s := &Signal[float32]{Rows: tensor.Rows{1}, Block: tensor.New[float32](5, 3)}
	s.SetCode([]byte{1, 1, 7})
	clone := s.Clone()
	s.Mute()
	if !slices.Equal(clone.Code(), []byte{1, 1, 7}) || !slices.Equal(s.Code(), []byte{0, 0, 0}) || s.Bytes() != 48+3 {
		t.Errorf("the clone has %v, and the muted signal %v in %d bytes", clone.Code(), s.Code(), s.Bytes())
	}
}

func TestBytesCountOnlyTheRowsThatAreCarried(t *testing.T) {
	block := tensor.New[float32](5, 3)
	for want, s := range map[int]*Signal[float32]{
		48:               {Header: Header{Kind: Ack}, Block: block},
		48 + 2*(4+12):    {Rows: tensor.Rows{1, 4}, Block: block},
		48 + 4 + 24 + 12: {Rows: tensor.Rows{1}, Notes: make([]Note, 1), Block: block},
		48 + 5*12:        {Header: Header{Fixed: true}, Block: block},
	} {
		if got := s.Bytes(); got != want {
			t.Errorf("%+v has %d bytes, want %d", s, got, want)
		}
	}
}
