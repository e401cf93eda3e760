package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/settle-sim/settle/actors/conditions"
	"github.com/settle-sim/settle/actors/dispatch"
	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/messages/wire"
	"github.com/settle-sim/settle/messages/wire/pb"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// Workers says which other processes hold the nodes.
type Workers struct {
	Addresses   []string
	Names       []string // for errors, by address
	Placement   []int    // by part: a position in Addresses
	Credentials *mesh.Credentials
	// OwnCores says that workers on one machine have been given cores of their own, and so need not divide them.
	OwnCores bool
	// Cancelled, if closed, gives up the start.
	Cancelled <-chan struct{}
	Demand    Demand
	// Conditions, if any, befall the signals between workers. Only those of links count, with a [Tick] for a tick.
	Conditions *conditions.Description
	// Usage has an entry for each address once the host has started, which adds to them during its requests.
	Usage []Usage
}

// assignment is what a worker is told of a run. It travels as JSON, so that a new setting needs no code here.
type assignment struct {
	Run        string
	Self       int
	Addresses  []string
	Placement  []int
	Double     bool // the precision
	Settings   node.Settings
	Demand     Demand
	OwnCores   bool
	Conditions *conditions.Description
	// Nodes has a JSON object each, so that a worker can weigh their number before it decodes them.
	Nodes []json.RawMessage
}

// Host is the host whose nodes are on workers. The coordinator runs in the goroutine that makes a request.
type Host[T tensor.Float] struct {
	*Workers
	coordinator *node.Coordinator[T]
	endpoint    *mesh.Endpoint
	inbox       *inbox
	outboxes    []outbox
	tracer      *event.Tracer
	epochs      uint32

	replied bool
	ready   int // how many workers have answered during the start
	lost    int // the worker that failure names, if it is a LostError
	failure error
}

// Start has the workers build the nodes of g.
func Start[T tensor.Float](g *netbuild.Graph, s *node.Settings, c *node.Coordinator[T], w *Workers, log *zap.Logger) (*Host[T], error) {
	endpoint, err := mesh.New(mesh.Config{Credentials: w.Credentials, Log: log})
	if err != nil {
		return nil, err
	}
	h := &Host[T]{Workers: w, coordinator: c, endpoint: endpoint, inbox: newInbox(new(atomic.Int64)), outboxes: make([]outbox, len(w.Addresses))}
	c.Ports = h
	w.ResetUsage()
	if err = h.dial(); err == nil {
		err = h.assign(g, s)
	}
	if _, lost := errors.AsType[*LostError](err); lost {
		err = &AbsentError{Workers: []int{h.lost}, Cause: err}
	}
	if err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

func (h *Host[T]) dial() error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		select {
		case <-h.Cancelled:
			cancel()
		case <-ctx.Done():
		}
	}()
	faults := make([]error, len(h.Addresses))
	var dials sync.WaitGroup
	for i, address := range h.Addresses {
		dials.Go(func() {
			h.outboxes[i].link, faults[i] = h.endpoint.Dial(ctx, address, service, wire.Version, h.inbox.receiver(i))
			if faults[i] == nil {
				h.inbox.watch(i, h.outboxes[i].link)
			}
		})
	}
	dials.Wait()
	absent := new(AbsentError)
	for i, fault := range slices.Backward(faults) {
		if fault != nil {
			absent.Workers, absent.Cause = append(absent.Workers, i), fmt.Errorf("worker %s cannot be used: %w", h.Names[i], fault)
		}
	}
	if absent.Cause == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return absent
}

// assign has each worker build its nodes, and then link to the workers that hold their neighbours.
func (h *Host[T]) assign(g *netbuild.Graph, s *node.Settings) error {
	_, double := any(T(0)).(float64)
	a := assignment{Run: rand.Text(), Addresses: h.Addresses, Placement: h.Placement, Double: double, Settings: *s, Demand: h.Demand, Conditions: h.Conditions}
	a.OwnCores = h.OwnCores
	first := g.Cut().First
	for a.Self = range h.outboxes {
		a.Nodes = a.Nodes[:0]
		holds := func(node int) bool {
			for replica := range slices.Chunk(h.Placement, first[len(g.Nodes)]) {
				if slices.Contains(replica[first[node]:first[node+1]], a.Self) {
					return true
				}
			}
			return false
		}
		for i, node := range g.Nodes {
			if (node.Weights != nil || node.Bias != nil) && !holds(i) {
				node.Weights, node.Bias = nil, nil
			}
			text, err := json.Marshal(node)
			if err != nil {
				return err
			}
			a.Nodes = append(a.Nodes, text)
		}
		text, err := json.Marshal(a)
		if err != nil {
			return err
		}
		h.outboxes[a.Self].say(&pb.Envelope{Body: &pb.Envelope_Setup{Setup: &pb.Setup{}}}, text)
	}
	if err := h.awaitReady(); err != nil {
		return err
	}
	for i := range h.outboxes {
		h.outboxes[i].say(&pb.Envelope{Body: &pb.Envelope_Connect{Connect: &pb.Connect{}}}, nil)
	}
	return h.awaitReady()
}

func (h *Host[T]) awaitReady() error {
	for h.ready = 0; h.ready < len(h.outboxes) && h.failure == nil; {
		select {
		case <-h.inbox.bell:
			h.collect()
		case <-h.Cancelled:
			return context.Canceled
		}
	}
	return h.failure
}

// Do gives the coordinator a request, and returns after its reply. If ctx ends first, it interrupts the coordinator.
func (h *Host[T]) Do(ctx context.Context, request messages.Message) error {
	h.collect()
	if h.failure != nil {
		return h.failure
	}
	h.replied = false
	h.coordinator.Receive(request)
	for cancelled := ctx.Done(); h.failure == nil; {
		for i := range h.outboxes {
			h.outboxes[i].flush()
		}
		if h.replied {
			break
		}
		select {
		case <-h.inbox.bell:
			h.collect()
		case <-cancelled:
			cancelled = nil
			h.coordinator.Receive(&node.Interrupt{})
		}
	}
	return h.failure
}

// collect takes in what has arrived, up to the first failure.
func (h *Host[T]) collect() {
	for _, a := range h.inbox.take() {
		switch {
		case h.failure != nil:
		case a.ended != nil:
			h.failure = h.lose(a.from, a.ended.Error())
		default:
			h.failure = eachRecord(a.frame, func(r *wire.Record) error { return h.hear(a.from, r) })
			if errors.Is(h.failure, wire.ErrMalformed) {
				h.failure = h.lose(a.from, h.failure.Error())
			}
		}
	}
}

func (h *Host[T]) lose(worker int, reason string) error {
	h.lost = worker
	return &LostError{Worker: h.Names[worker], Reason: reason}
}

func (h *Host[T]) hear(from int, r *wire.Record) error {
	switch body := r.Body.(type) {
	case *pb.Envelope_Ready:
		h.ready++
		return nil
	case *pb.Envelope_Usage:
		h.Usage[from].add(body.Usage)
		return nil
	case *pb.Envelope_Failure:
		return h.failed(from, body.Failure)
	case *pb.Envelope_Event:
		if !h.observed(r) {
			return nil
		}
		return readEvent(h.tracer, r)
	}
	part, c := int(r.Part), h.coordinator
	m, err := wire.Read[T](r)
	if err != nil || int(r.Lane) >= len(c.Lanes) || part >= len(h.Placement) || h.Placement[part] != from || r.GetState() != nil && (part < c.Asked || part >= c.Asked+len(c.States)) {
		return wire.ErrMalformed
	}
	if t := h.tracer; h.observed(r) {
		event.Message[T](t, part, messages.Coordinator, m, r.Sent, max(r.Sent, t.Now()), false)
	}
	c.Receive(m)
	return nil
}

func (h *Host[T]) observed(r *wire.Record) bool {
	return h.tracer != nil && r.Trace == h.tracer.Epoch
}

func (h *Host[T]) failed(from int, f *pb.Failure) error {
	switch {
	case f.Kind == pb.Failure_PANICKED:
		return &dispatch.PanicError{Actor: f.Actor + " on worker " + h.Names[from], Reason: f.Reason, Stack: f.Stack}
	case f.Kind == pb.Failure_CUT_OFF && int(f.Peer) < len(h.Names):
		return h.lose(int(f.Peer), "worker "+h.Names[from]+" cannot reach it: "+f.Reason)
	}
	return setting.Refuse("workers", "worker %s refuses the run: %s", h.Names[from], f.Reason)
}

// Order and Reply are the coordinator's ports.
func (h *Host[T]) Order(part int, m messages.Message) {
	o := &h.outboxes[h.Placement[part]]
	o.add(func(w *wire.Writer) error { return wire.Write[T](w, addressed(part, h.tracer), m) })
	o.due.Store(true)
}

func (h *Host[T]) Reply() { h.replied = true }

// Trace sets who hears of the phases to come, or nil.
func (h *Host[T]) Trace(t *event.Tracer) {
	h.tracer = t
	if t != nil {
		h.epochs++
		t.Epoch = h.epochs
	}
}

// Close needs no goodbye, since a worker drops a run whenever its link ends.
func (h *Host[T]) Close() { h.endpoint.Close() }

// LostError says that a worker has died, frozen or been cut off. The network that ran on it is of no further use.
type LostError struct{ Worker, Reason string }

func (e *LostError) Error() string { return "worker " + e.Worker + " was lost: " + e.Reason }

// AbsentError says which workers could not be reached at the start, by this process or by another worker.
type AbsentError struct {
	Workers []int // positions in [Workers.Addresses]
	Cause   error // of the first
}

func (e *AbsentError) Error() string { return e.Cause.Error() }
func (e *AbsentError) Unwrap() error { return e.Cause }
