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
	phases []phase // by lane, and then by replica

	need     need
	mostRows int // in any batch of the run

	signals map[netbuild.End][]*messages.Signal[T] // by the port that receives them
	sums    map[sumSlot]*messages.Sum[T]
	tracer  *event.Tracer // the newest
}

// phase is the newest that anybody has spoken of, in one lane of one replica.
type phase struct {
	begun  bool
	number uint32
	rows   int // of its batch, or 0 until somebody has said
}

// sumSlot names the sums of which only one is ever on its way.
type sumSlot struct {
	to, from int // a part, and a replica
	total    bool
}

func (s *share[T]) phaseOf(part *netbuild.Part, lane messages.Lane) *phase {
	return &s.phases[int(lane)*s.Settings.Replicas+part.Replica]
}

func (s *share[T]) hear(from int, r *wire.Record) error {
	part := int(r.Part)
	switch {
	case from == messages.Coordinator && r.GetConnect() != nil:
		return s.connect()
	case !s.connected || part >= len(s.Placement) || !s.Holds(part) || int(r.Lane) >= s.Settings.Lanes():
		return wire.ErrMalformed
	case r.GetSum() != nil:
		return s.hearSum(from, part, r)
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
	present := s.phaseOf(part, m.Lane)
	needsData := part.Node.Input() && !m.Gaps || part.Node.NeedsData() && m.Mode == messages.Infer
	if (needsData || m.Data.Rows > 0) && (m.Data.Rows != m.Rows || m.Data.Cols != part.Units) ||
		m.Rows < 1 || m.Steps < 0 || m.Steps > math.MaxInt32 || m.Traced != observed || present.over(m.Phase) {
		return wire.ErrMalformed
	}
	return s.enter(present, m.Phase, m.Rows)
}

func (p *phase) over(number uint32) bool { return p.begun && int32(number-p.number) < 0 }

// enter holds all messages of a phase to one number of rows, although signals can overtake its Start.
func (s *share[T]) enter(p *phase, number uint32, rows int) error {
	if !p.begun || number != p.number {
		*p = phase{begun: true, number: number}
	}
	switch {
	case rows == 0 || rows == p.rows:
		return nil
	case p.rows != 0 || rows > math.MaxInt32:
		return wire.ErrMalformed
	}
	p.rows, s.mostRows = rows, max(s.mostRows, rows*s.Settings.Replicas)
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
	if !bare && d.Kind != uint32(carries) || d.Fixed && d.Kind != uint32(messages.Value) || d.Code > 0 && !s.Settings.Coded() ||
		d.Block != nil && (bare || d.Block.Rows == 0 || int(d.Block.Cols) != units) {
		return wire.ErrMalformed
	}
	present := s.phaseOf(part, messages.Lane(r.Lane))
	if present.over(d.Phase) { // It was on its way when the phase was interrupted, or is a last acknowledgement.
		return nil
	}
	if err := s.enter(present, d.Phase, int(d.Block.GetRows())); err != nil {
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

func (s *share[T]) hearSum(from, to int, r *wire.Record) error {
	d, part := r.GetSum(), &s.layout.Parts[to]
	slot := sumSlot{to, int(d.From), d.Total}
	if slot.from >= s.Settings.Replicas || part.Node.Input() || s.Placement[s.layout.CopyOf(to, slot.from)] != from {
		return wire.ErrMalformed
	}
	if s.sums[slot] == nil {
		s.sums[slot] = new(messages.Sum[T])
	}
	if !s.sums[slot].Borrow() {
		return wire.ErrMalformed
	}
	err := wire.ReadSum(r, s.sums[slot])
	if err == nil {
		s.post(s.tracerOf(r), s.layout.CopyOf(to, slot.from), to, s.sums[slot], r.Sent)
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
