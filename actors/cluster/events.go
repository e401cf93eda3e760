package cluster

import (
	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/messages/wire"
	"github.com/settle-sim/settle/messages/wire/pb"
)

// writeEvent adds to a frame what a worker has observed.
func writeEvent(w *wire.Writer, epoch uint32, e event.Event) error {
	return w.Add(&pb.Envelope{Trace: epoch, Body: &pb.Envelope_Event{Event: &pb.Event{
		Kind: string(e.Kind), Start: e.Start, End: e.End, Actor: uint32(e.Actor.ID), Step: int64(e.Step), Residual: e.Residual, Energy: e.Energy,
		Value: wire.AttachMatrix(w, e.Value), To: uint32(e.To.ID), Message: e.Message, Seq: int64(e.Seq), Rows: int64(e.Rows),
	}}})
}

// readEvent passes on what a worker has observed.
func readEvent(t *event.Tracer, r *wire.Record) error {
	d := r.GetEvent()
	value := wire.ReadMatrix[float64](r, d.Value)
	if r.Err() != nil || int(max(d.Actor, d.To)) >= len(t.Actors) {
		return wire.ErrMalformed
	}
	e := event.Event{
		Kind: event.Kind(d.Kind), Start: d.Start, End: d.End, Actor: t.Actors[d.Actor], Step: int(d.Step), Residual: d.Residual, Energy: d.Energy,
		Message: d.Message, Seq: int(d.Seq), Rows: int(d.Rows),
	}
	if e.Kind == event.Sent {
		e.To = t.Actors[d.To]
	}
	if d.Value != nil {
		e.Value = &value
	}
	t.Emit(e)
	return nil
}
