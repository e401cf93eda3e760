package cluster

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/settle-sim/settle/actors/dispatch"
	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/internal/machine"
	"github.com/settle-sim/settle/messages/wire"
	"github.com/settle-sim/settle/messages/wire/pb"
)

// service is the name under which workers host nodes.
const service = "nodes"

// arrival is news from a link: a frame, its end, or that it has opened.
type arrival struct {
	from   int // a worker, or messages.Coordinator
	frame  []byte
	ended  error
	opened *mesh.Link
}

// inbox gathers the arrivals of all links for one goroutine. It never blocks a link, since two processes that each
// waited for the other to read would wait for ever.
type inbox struct {
	bell chan struct{}
	pool atomic.Pointer[dispatch.Pool] // if that goroutine attends one
	all  *atomic.Int64                 // the bytes that wait in all the inboxes of its worker

	mu             sync.Mutex
	waiting, taken []arrival
	bytes          int64
	closed         bool
}

func newInbox(all *atomic.Int64) *inbox { return &inbox{bell: make(chan struct{}, 1), all: all} }

var errFlooded = errors.New("more messages wait to be read than fit in memory")

func (b *inbox) put(a arrival) {
	const perArrival = 256
	bytes := perArrival + int64(cap(a.frame))
	b.mu.Lock()
	if !b.closed {
		b.waiting = append(b.waiting, a)
		b.bytes += bytes
		b.all.Add(bytes)
	}
	b.mu.Unlock()
	if pool := b.pool.Load(); pool != nil {
		pool.Ring()
	}
	select {
	case b.bell <- struct{}{}:
	default:
	}
}

// take returns what has arrived, which is valid until the next take.
func (b *inbox) take() []arrival {
	for _, a := range b.taken {
		mesh.Recycle(a.frame)
	}
	clear(b.taken)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.all.Add(-b.bytes)
	b.waiting, b.taken, b.bytes = b.taken[:0], b.waiting, 0
	return b.taken
}

// close drops whatever arrives from now on.
func (b *inbox) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
}

func (b *inbox) receiver(from int) mesh.Receiver {
	return func(link *mesh.Link, frame []byte) {
		b.put(arrival{from: from, frame: frame})
		if have := machine.Memory(); have > 0 && uint64(b.all.Load()) > have/3 {
			link.Abort(errFlooded)
		}
	}
}

// watch reports the end of a link.
func (b *inbox) watch(from int, link *mesh.Link) {
	go func() {
		<-link.Done()
		b.put(arrival{from: from, ended: link.Err()})
	}()
}

// eachRecord stops at the first error.
func eachRecord(frame []byte, use func(*wire.Record) error) (err error) {
	for len(frame) > 0 && err == nil {
		var r *wire.Record
		if r, frame, err = wire.Next(frame); err == nil {
			err = use(r)
		}
	}
	return err
}

// outbox gathers records for one link into frames. It reports no errors: they end the link, which is watched.
type outbox struct {
	link *mesh.Link
	due  atomic.Bool

	sent       atomic.Uint64 // bytes, since the meter last took them
	unanswered atomic.Bool   // nothing has come over the link since the last frame left

	mu     sync.Mutex
	writer wire.Writer
}

// add lets write add a record. A frame that is large enough to be worth its own trip leaves at once.
func (o *outbox) add(write func(*wire.Writer) error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.writer.Send == nil {
		o.writer.Send = o.send
	}
	if err := write(&o.writer); err != nil {
		o.link.Abort(err)
	}
}

func (o *outbox) send(pieces ...[]byte) {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	o.sent.Add(uint64(size))
	o.unanswered.Store(true)
	_ = o.link.Send(pieces...)
}

// flush sends what has been added, if that is due.
func (o *outbox) flush() {
	if !o.due.Load() || !o.due.Swap(false) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.writer.Len() > 0 {
		o.send(o.writer.Take())
	}
}

// say sends one of the hosts' own records at once.
func (o *outbox) say(e *pb.Envelope, bulk []byte) {
	o.add(func(w *wire.Writer) error {
		w.Attach(bulk)
		return w.Add(e)
	})
	o.due.Store(true)
	o.flush()
}

// addressed returns an envelope for a part, with the time if phases are observed.
func addressed(part int, t *event.Tracer) *pb.Envelope {
	if t == nil {
		return &pb.Envelope{Part: uint32(part)}
	}
	return &pb.Envelope{Part: uint32(part), Trace: t.Epoch, Sent: t.Now()}
}

// writeEvent adds to a frame what a worker has observed.
func writeEvent(w *wire.Writer, epoch uint32, e event.Event) error {
	return w.Add(&pb.Envelope{Trace: epoch, Body: &pb.Envelope_Event{Event: &pb.Event{
		Kind: string(e.Kind), Start: e.Start, End: e.End, Actor: uint32(e.Actor.ID), Step: int64(e.Step), Residual: e.Residual, Energy: e.Energy,
		Value: wire.AttachMatrix(w, e.Value), To: uint32(e.To.ID), Message: e.Message, Seq: int64(e.Seq), Rows: int64(e.Rows), Lost: e.Lost,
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
		Message: d.Message, Seq: int(d.Seq), Rows: int(d.Rows), Lost: d.Lost,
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
