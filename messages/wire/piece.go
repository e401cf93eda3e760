package wire

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/messages/wire/pb"
)

func (w *Writer) attachPiece(p messages.Piece) *pb.Piece {
	if p.Count == 0 {
		return nil
	}
	w.Attach(raw(p.Data))
	return &pb.Piece{Kind: p.Kind, From: uint64(p.From), Count: uint32(p.Count), Length: uint32(len(p.Data))}
}

func (r *Record) readPiece(d *pb.Piece) messages.Piece {
	p := messages.Piece{Kind: d.GetKind(), From: int(d.GetFrom()), Count: int(d.GetCount())}
	if d.GetLength() > 0 && holds[float64](r, uint64(d.Length)) {
		p.Data = make([]float64, d.Length)
		read(r, p.Data)
	}
	return p
}
