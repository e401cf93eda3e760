package wire

import (
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/messages/wire/pb"
	"github.com/settle-sim/settle/tensor"
)

// attachPiece sends the numbers in the run's precision, which is all that a node keeps of them.
func attachPiece[T tensor.Float](w *Writer, p messages.Piece) *pb.Piece {
	if p.Count == 0 {
		return nil
	}
	narrow := make([]T, len(p.Data))
	tensor.Convert(narrow, p.Data)
	w.Attach(raw(narrow))
	return &pb.Piece{Kind: p.Kind, From: uint64(p.From), Count: uint32(p.Count), Length: uint32(len(p.Data))}
}

func readPiece[T tensor.Float](r *Record, d *pb.Piece) messages.Piece {
	p := messages.Piece{Kind: d.GetKind(), From: int(d.GetFrom()), Count: int(d.GetCount())}
	if d.GetLength() > 0 && holds[T](r, uint64(d.Length)) {
		p.Data = make([]float64, d.Length)
		var aligned [1024]T // A record's arrays may begin at any byte.
		for part := range slices.Chunk(p.Data, len(aligned)) {
			read(r, aligned[:len(part)])
			tensor.Convert(part, aligned[:len(part)])
		}
	}
	return p
}
