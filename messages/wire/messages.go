package wire

import (
	"fmt"
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/messages/changes"
	"github.com/settle-sim/settle/messages/wire/pb"
	"github.com/settle-sim/settle/tensor"
)

// Write adds a message to a frame, in an envelope that has its address. Readings and Timeouts never leave their host.
func Write[T tensor.Float](w *Writer, e *pb.Envelope, message messages.Message) error {
	switch m := message.(type) {
	case *messages.Sum[T]:
		w.Attach(raw(m.Numbers))
		e.Body = &pb.Envelope_Sum{Sum: &pb.Sum{From: uint32(m.From), Total: m.Total, Length: uint64(len(m.Numbers))}}
	case *messages.Signal[T]:
		e.Lane = uint32(m.Lane)
		e.Body = &pb.Envelope_Signal{Signal: attachSignal(w, m)}
	case *messages.Start[T]:
		e.Lane = uint32(m.Lane)
		e.Body = &pb.Envelope_Start{Start: &pb.Start{
			Phase: m.Phase, Mode: uint32(m.Mode), Steps: int64(m.Steps), Beta: m.Beta, Resume: m.Resume, Rows: uint32(m.Rows),
			Brief: m.Brief, Traced: m.Traced, Sampled: m.Sampled, Schedule: m.Schedule, Gaps: m.Gaps, Data: AttachMatrix(w, &m.Data),
			FirstRow: uint32(m.FirstRow), Spare: m.Spare,
		}}
	case *messages.Done:
		e.Lane = uint32(m.Lane)
		e.Body = &pb.Envelope_Done{Done: &pb.Done{Phase: m.Phase}}
	case *messages.Poll:
		e.Lane = uint32(m.Lane)
		e.Body = &pb.Envelope_Poll{Poll: &pb.Poll{}}
	case *messages.Report:
		w.Attach(raw(m.ByPort))
		e.Lane = uint32(m.Lane)
		e.Body = &pb.Envelope_Report{Report: &pb.Report{
			Status: uint32(m.Status), Residual: m.Residual, FirstResidual: m.FirstResidual, Energy: m.Energy, Weight: m.Weight, ForwardLoss: m.ForwardLoss,
			Steps: int64(m.Steps), Bytes: m.Bytes, Ports: uint32(len(m.ByPort)),
			Moved: m.Moved, LeftDomain: m.LeftDomain, Signals: m.Signals, MaxStaleness: int64(m.MaxStaleness),
		}}
	case *messages.Learn:
		e.Lane = uint32(m.Lane)
		e.Body = &pb.Envelope_Learn{Learn: &pb.Learn{Schedule: m.Schedule, Rows: int64(m.Rows)}}
	case *messages.Inspect:
		e.Body = &pb.Envelope_Inspect{Inspect: &pb.Inspect{Want: uint32(m.Want), Schedule: m.Schedule, Piece: attachPiece[T](w, m.Piece)}}
	case *messages.Assign:
		e.Body = &pb.Envelope_Assign{Assign: &pb.Assign{
			Parameters: w.attachParameters(m.Parameters), Value: AttachMatrix(w, &m.Value), Memory: w.attachParameters(m.Memory),
			Piece: attachPiece[T](w, m.Piece), KeepBest: m.KeepBest, RestoreBest: m.RestoreBest,
		}}
	case *messages.State:
		e.Body = &pb.Envelope_State{State: &pb.State{
			Value: AttachMatrix(w, &m.Value), Error: AttachMatrix(w, &m.Error), Parameters: w.attachParameters(m.Parameters),
			Updates: w.attachParameters(m.Updates), Memory: w.attachParameters(m.Memory), Bulk: w.attachParameters(m.Bulk),
			Piece: attachPiece[T](w, m.Piece),
		}}
	default:
		return fmt.Errorf("%T has no wire form", m)
	}
	return w.Add(e)
}

func attachSignal[T tensor.Float](w *Writer, s *messages.Signal[T]) *pb.Signal {
	d := &pb.Signal{
		Kind: uint32(s.Kind), Fixed: s.Fixed, Port: s.Port, Phase: s.Phase, Seq: s.Seq, Seen: s.Seen, Released: s.Released,
		Answers: s.Answers, Round: s.Round, Curvature: s.Curvature, Rounding: s.Rounding, Weight: s.Weight,
	}
	if s.Coded() {
		d.Code, d.Block = uint64(len(s.Code())), &pb.Matrix{Rows: uint32(s.Block.Rows), Cols: uint32(s.Block.Cols)}
		w.Attach(s.Code())
		return d
	}
	d.Listed, d.Noted = uint32(len(s.Rows)), len(s.Notes) > 0
	w.Attach(raw(s.Rows))
	w.Attach(raw(s.Notes))
	if s.Fixed || len(s.Rows) == s.Block.Rows {
		d.Block = AttachMatrix(w, &s.Block)
	} else if len(s.Rows) > 0 {
		d.Block = &pb.Matrix{Rows: uint32(s.Block.Rows), Cols: uint32(s.Block.Cols)}
		for _, r := range s.Rows {
			w.Attach(raw(s.Block.Row(int(r))))
		}
	}
	return d
}

// Read returns the message of a record that holds no signal, no sum, and nothing that only hosts say.
func Read[T tensor.Float](r *Record) (message messages.Message, err error) {
	lane := messages.Lane(r.Lane)
	switch body := r.Body.(type) {
	case *pb.Envelope_Start:
		d := body.Start
		if d.Mode > uint32(messages.Complete) {
			return nil, ErrMalformed
		}
		message = &messages.Start[T]{
			Phase: d.Phase, Plan: messages.Plan{Mode: messages.Mode(d.Mode), Steps: int(d.Steps), Beta: d.Beta, Schedule: d.Schedule, Resume: d.Resume},
			Rows: int(d.Rows), Brief: d.Brief, Traced: d.Traced, Sampled: d.Sampled, Gaps: d.Gaps, Data: ReadMatrix[T](r, d.Data),
			Lane: lane, FirstRow: int(d.FirstRow), Spare: d.Spare,
		}
	case *pb.Envelope_Done:
		message = &messages.Done{Lane: lane, Phase: body.Done.Phase}
	case *pb.Envelope_Poll:
		message = &messages.Poll{Lane: lane}
	case *pb.Envelope_Report:
		d := body.Report
		if d.Status > uint32(messages.Interrupted) {
			return nil, ErrMalformed
		}
		message = &messages.Report{
			Lane: lane, Part: int(r.Part), Status: messages.Status(d.Status), Residual: d.Residual, FirstResidual: d.FirstResidual, Energy: d.Energy, Weight: d.Weight, ForwardLoss: d.ForwardLoss,
			Steps: int(d.Steps), Moved: d.Moved, LeftDomain: d.LeftDomain, MaxStaleness: int(d.MaxStaleness),
			Traffic: messages.Traffic{Signals: d.Signals, Bytes: d.Bytes}, ByPort: r.readTraffic(d.Ports),
		}
	case *pb.Envelope_Learn:
		message = &messages.Learn{Lane: lane, Schedule: body.Learn.Schedule, Rows: int(body.Learn.Rows)}
	case *pb.Envelope_Inspect:
		message = &messages.Inspect{Want: messages.Want(body.Inspect.Want), Schedule: body.Inspect.Schedule, Piece: readPiece[T](r, body.Inspect.Piece)}
	case *pb.Envelope_Assign:
		d := body.Assign
		message = &messages.Assign{
			Parameters: r.readParameters(d.Parameters), Value: ReadMatrix[float64](r, d.Value), Memory: r.readParameters(d.Memory),
			Piece: readPiece[T](r, d.Piece), KeepBest: d.KeepBest, RestoreBest: d.RestoreBest,
		}
	case *pb.Envelope_State:
		d := body.State
		message = &messages.State{
			Part: int(r.Part), Value: ReadMatrix[float64](r, d.Value), Error: ReadMatrix[float64](r, d.Error),
			Parameters: r.readParameters(d.Parameters), Updates: r.readParameters(d.Updates), Memory: r.readParameters(d.Memory),
			Bulk: r.readParameters(d.Bulk), Piece: readPiece[T](r, d.Piece),
		}
	default:
		return nil, ErrMalformed
	}
	return message, r.Err()
}

// ReadSignal reads a record's signal into s, reusing its storage unless that was lent. A block can be larger than the
// rows that came, so the caller must first have accepted its shape.
func ReadSignal[T tensor.Float](r *Record, s *messages.Signal[T]) error {
	d := r.GetSignal()
	if d == nil || d.Kind > uint32(messages.Probe) || !holds[int32](r, uint64(d.Listed)) || (d.Block != nil) != (d.Fixed || d.Listed > 0 || d.Code > 0) {
		return ErrMalformed
	}
	if s.Fixed {
		s.Block = tensor.Matrix[T]{}
	}
	s.Header = messages.Header{
		Kind: messages.Kind(d.Kind), Fixed: d.Fixed, Lane: messages.Lane(r.Lane), Port: d.Port, Phase: d.Phase, Seq: d.Seq, Seen: d.Seen, Released: d.Released,
		Answers: d.Answers, Round: d.Round, Curvature: d.Curvature, Rounding: d.Rounding, Weight: d.Weight,
	}
	s.SetCode(nil)
	if d.Code > 0 {
		return readCode(r, d, s)
	}
	s.Rows = slices.Grow(s.Rows[:0], int(d.Listed))[:d.Listed]
	read(r, s.Rows)
	s.Notes = s.Notes[:0]
	if d.Noted && holds[messages.Note](r, uint64(d.Listed)) {
		s.Notes = slices.Grow(s.Notes, int(d.Listed))[:d.Listed]
		read(r, s.Notes)
	}
	for i, row := range s.Rows {
		if row < 0 || uint32(row) >= d.Block.Rows || i > 0 && row <= s.Rows[i-1] {
			return ErrMalformed
		}
	}
	if d.Fixed {
		s.Block = ReadMatrix[T](r, d.Block)
	} else if d.Listed > 0 && holds[T](r, uint64(d.Listed)*uint64(d.Block.Cols)) {
		s.Block.Resize(int(d.Block.Rows), int(d.Block.Cols))
		for _, row := range s.Rows {
			read(r, s.Block.Row(int(row)))
		}
	}
	return r.Err()
}

// ReadSum reads a record's sum into s, reusing its storage.
func ReadSum[T tensor.Float](r *Record, s *messages.Sum[T]) error {
	d := r.GetSum()
	if d == nil || !holds[T](r, d.Length) {
		return ErrMalformed
	}
	s.From, s.Total, s.Numbers = int(d.From), d.Total, slices.Grow(s.Numbers[:0], int(d.Length))[:d.Length]
	read(r, s.Numbers)
	return r.Err()
}

// readCode tries the code on the signal's own block, so that no node gets one that is malformed.
func readCode[T tensor.Float](r *Record, d *pb.Signal, s *messages.Signal[T]) error {
	if d.Fixed || d.Listed > 0 || d.Noted || d.Code != uint64(len(r.Raw)) {
		return ErrMalformed
	}
	s.Block.Resize(int(d.Block.Rows), int(d.Block.Cols))
	rows, ok := new(changes.Coder[T]).Apply(r.Raw, 0, &s.Block, s.Rows[:0])
	if !ok {
		return ErrMalformed
	}
	s.Rows, s.Notes = rows, s.Notes[:0]
	s.SetCode(r.Raw)
	return nil
}
