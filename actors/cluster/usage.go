package cluster

import (
	"sync/atomic"
	"time"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/messages/wire"
	"github.com/settle-sim/settle/messages/wire/pb"
)

// Usage says how a worker has spent the time of training. It leaves out evaluation and checkpoints.
type Usage struct {
	Name          string  `json:"name"`
	BusySeconds   float64 `json:"busy_seconds"` // in which any of its nodes had work
	IdleSeconds   float64 `json:"idle_seconds"`
	BytesSent     uint64  `json:"bytes_sent"` // in messages, without the links' framing
	BytesReceived uint64  `json:"bytes_received"`
	// RoundTrips counts how often it sent on a link and then heard from it, over all its links.
	RoundTrips uint64 `json:"round_trips"`
}

// ResetUsage makes the workers' usage count from now.
func (w *Workers) ResetUsage() {
	w.Usage = make([]Usage, len(w.Addresses))
	for i, name := range w.Names {
		w.Usage[i].Name = name
	}
}

func (u *Usage) add(d *pb.Usage) {
	u.BusySeconds += d.Busy
	u.IdleSeconds += d.Idle
	u.BytesSent += d.Sent
	u.BytesReceived += d.Received
	u.RoundTrips += d.RoundTrips
}

// meter measures a worker's usage from one answer to the coordinator to the next. It sends that along with the Reports
// of training, so measuring costs no round trip.
type meter struct {
	received, roundTrips atomic.Uint64

	// The outbox to the coordinator guards the rest.
	training bool
	since    time.Time
	idled    time.Duration // the pool's total by then
}

// noteOrder learns from an order whether the run is training.
func (s *share[T]) noteOrder(order messages.Message) {
	var training bool
	switch m := order.(type) {
	case *messages.Start[T]:
		training = m.Mode != messages.Predict
	case *messages.Inspect, *messages.Assign:
	default:
		return
	}
	s.toCoordinator.mu.Lock()
	defer s.toCoordinator.mu.Unlock()
	if training && !s.meter.training {
		s.meter.since, s.meter.idled = time.Now(), s.live.Pool.Idled()
	}
	s.meter.training = training
}

// noteArrival counts a frame from a worker or the coordinator.
func (s *share[T]) noteArrival(a arrival) {
	o := s.neighbours[a.from]
	if a.from == messages.Coordinator {
		o = &s.toCoordinator
	}
	s.meter.received.Add(uint64(len(a.frame)))
	if o != nil && o.unanswered.Swap(false) {
		s.meter.roundTrips.Add(1)
	}
}

// takeCounts returns the traffic since its last call.
func (s *share[T]) takeCounts() *pb.Usage {
	d := &pb.Usage{Received: s.meter.received.Swap(0), RoundTrips: s.meter.roundTrips.Swap(0)}
	for _, o := range s.outboxes {
		d.Sent += o.sent.Swap(0)
	}
	return d
}

// writeUsage adds the usage since the last answer to a frame for the coordinator, if it was training, and starts afresh.
func (s *share[T]) writeUsage(w *wire.Writer) error {
	m := &s.meter
	d := s.takeCounts()
	if !m.training {
		return nil
	}
	now, idled := time.Now(), s.live.Pool.Idled()
	d.Idle = (idled - m.idled).Seconds()
	d.Busy = now.Sub(m.since).Seconds() - d.Idle
	m.since, m.idled = now, idled
	return w.Add(&pb.Envelope{Body: &pb.Envelope_Usage{Usage: d}})
}
