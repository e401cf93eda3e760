package cluster

import (
	"math"
	"unsafe"

	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/actors/live"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/messages/wire"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// intake is what a worker needs to check each record before a node sees it.
type intake[T tensor.Float] struct {
	begun bool
	phase uint32 // the newest that anybody has spoken of
	rows  int    // of its batch, or 0 until somebody has said

	need     need
	mostRows int // in any batch of the run

	signals map[netbuild.End][]*messages.Signal[T] // by the port that receives them
	tracer  *event.Tracer                          // the newest
}

func (s *share[T]) hear(from int, r *wire.Record) error {
	part := int(r.Part)
	switch {
	case from == messages.Coordinator && r.GetConnect() != nil:
		return s.connect()
	case !s.connected || part >= len(s.Placement) || !s.Holds(part):
		return wire.ErrMalformed
	case from != messages.Coordinator:
		return s.hearSignal(from, part, r)
	}
	message, err := wire.Read[T](r)
	if err != nil {
		return err
	}
	t := s.tracerOf(r)
	switch m := message.(type) {
	case *messages.Start[T]:
		err = s.checkStart(&s.layout.Parts[part], m, t != nil)
	case *messages.Assign:
		if m.Value.Rows > 0 && m.Value.Cols != s.layout.Parts[part].Units {
			err = wire.ErrMalformed
		}
	case *messages.Poll, *messages.Learn, *messages.Inspect:
	default:
		err = wire.ErrMalformed
	}
	if err == nil {
		s.noteOrder(message)
		s.hindrance.noteNews()
		s.live.Trace(t)
		s.post(t, messages.Coordinator, part, message, r.Sent)
	}
	return err
}

func (s *share[T]) post(t *event.Tracer, from, to int, m messages.Message, sent float64) {
	if t == nil {
		s.boxes[to].PostUserMessage(m)
	} else {
		s.boxes[to].PostUserMessage(&live.Traced{Tracer: t, Message: m, From: from, Sent: sent})
	}
}

// tracerOf returns nil unless the record belongs to the newest observation, whose events go to the coordinator.
func (s *share[T]) tracerOf(r *wire.Record) *event.Tracer {
	if epoch := r.Trace; epoch > 0 && (s.tracer == nil || epoch > s.tracer.Epoch) {
		s.tracer = event.NewTracer(s.layout, func(e event.Event) {
			s.toCoordinator.add(func(w *wire.Writer) error { return writeEvent(w, epoch, e) })
		})
		s.tracer.Epoch = epoch
	}
	if s.tracer == nil || r.Trace != s.tracer.Epoch {
		return nil
	}
	s.tracer.CatchUp(r.Sent)
	return s.tracer
}

func (s *share[T]) checkStart(part *netbuild.Part, m *messages.Start[T], observed bool) error {
	needsData := part.Node.Input() && !m.Gaps || part.Node.NeedsData() && m.Mode == messages.Infer
	if (needsData || m.Data.Rows > 0) && (m.Data.Rows != m.Rows || m.Data.Cols != part.Units) ||
		m.Rows < 1 || m.Steps < 0 || m.Steps > math.MaxInt32 || m.Traced != observed || s.over(m.Phase) {
		return wire.ErrMalformed
	}
	return s.enter(m.Phase, m.Rows)
}

func (s *share[T]) over(phase uint32) bool { return s.begun && int32(phase-s.phase) < 0 }

// enter holds all messages of a phase to one number of rows, although signals can overtake its Start.
func (s *share[T]) enter(phase uint32, rows int) error {
	if !s.begun || phase != s.phase {
		s.begun, s.phase, s.rows = true, phase, 0
	}
	switch {
	case rows == 0 || rows == s.rows:
		return nil
	case s.rows != 0 || rows > math.MaxInt32:
		return wire.ErrMalformed
	}
	s.rows, s.mostRows = rows, max(s.mostRows, rows)
	return s.makeRoom()
}

func (s *share[T]) hearSignal(from, to int, r *wire.Record) error {
	d, part, wires := r.GetSignal(), &s.layout.Parts[to], s.layout.Wires[to]
	if d == nil || d.Port < 0 || int(d.Port) >= len(wires) || s.Placement[wires[d.Port].Part] != from {
		return wire.ErrMalformed
	}
	carries, units := messages.Feedback, part.Width(int(d.Port))
	if int(d.Port) < len(part.Inlets) {
		carries = messages.Value
	}
	bare := d.Kind >= uint32(messages.Ack)
	if !bare && d.Kind != uint32(carries) || d.Fixed && d.Kind != uint32(messages.Value) ||
		d.Block != nil && (bare || d.Block.Rows == 0 || int(d.Block.Cols) != units) {
		return wire.ErrMalformed
	}
	if s.over(d.Phase) { // It was on its way when the phase was interrupted, or is a last acknowledgement.
		return nil
	}
	if err := s.enter(d.Phase, int(d.Block.GetRows())); err != nil {
		return err
	}
	signal, err := s.borrow(netbuild.End{Part: int32(to), Port: d.Port}, units)
	if err == nil {
		err = wire.ReadSignal(r, signal)
	}
	if err == nil {
		s.passOn(heldSignal[T]{signal: signal, from: int(wires[d.Port].Part), to: to, tracer: s.tracerOf(r), sent: r.Sent})
	}
	return err
}

// borrow returns a signal that the port's node has given back, or else a new one, if the memory allows.
func (s *share[T]) borrow(at netbuild.End, units int) (*messages.Signal[T], error) {
	for _, signal := range s.signals[at] {
		if signal.Borrow() {
			return signal, nil
		}
	}
	const perSignal = 256
	s.need.fixed += perSignal
	s.need.perRow += float64(units) * float64(unsafe.Sizeof(T(0)))
	signal := new(messages.Signal[T])
	signal.Borrow()
	s.signals[at] = append(s.signals[at], signal)
	return signal, s.makeRoom()
}
