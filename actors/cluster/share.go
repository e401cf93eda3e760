package cluster

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net"
	"net/netip"
	"runtime"
	"slices"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/actors/dispatch"
	"github.com/settle-sim/settle/actors/live"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/messages/wire"
	"github.com/settle-sim/settle/messages/wire/pb"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// share is the nodes that one worker holds of a run. One goroutine brings them their mail and attends their pool.
type share[T tensor.Float] struct {
	*job
	layout     *netbuild.Layout
	live       *live.Host
	boxes      []*dispatch.Mailbox // by part
	held       int
	neighbours map[int]*outbox // by worker: those that hold a node's neighbour
	outboxes   []*outbox       // those, and the one to the coordinator

	connecting, connected bool
	told                  []struct{ dones, reports int } // by lane; guarded by the outbox to the coordinator
	intake[T]
	meter     meter
	hindrance *hindrance[T] // nil without conditions
}

func hostShare[T tensor.Float](j *job) error {
	a := algorithm.Find(j.Settings.Algorithm)
	if a == nil {
		return lacks("algorithm %.60q", j.Settings.Algorithm)
	}
	g, err := j.graph(a)
	if err != nil {
		return err
	}
	if err := a.Accepts(g, &j.Settings); err != nil {
		return err
	}
	plan := algorithm.Blueprint[T](a, g, j.Settings)
	s := &share[T]{job: j, layout: plan.Layout, neighbours: map[int]*outbox{}, outboxes: []*outbox{&j.toCoordinator}}
	s.signals = map[netbuild.End][]*messages.Signal[T]{}
	s.sums, s.phases = map[sumSlot]*messages.Sum[T]{}, make([]phase, j.Settings.Lanes()*j.Settings.Replicas)
	s.told = make([]struct{ dones, reports int }, j.Settings.Lanes())
	s.survey()
	if err := s.claimMemory(g); err != nil {
		return err
	}
	if err := s.layConditions(plan.Settings); err != nil {
		return err
	}
	defer s.hindrance.stop()
	s.live = live.New(s.cores(), zap.NewNop())
	defer s.live.Close()
	s.boxes = live.StartSome(s.live, plan, s)
	j.inbox.pool.Store(s.live.Pool)
	defer j.inbox.pool.Store(nil)
	j.expect(slices.Collect(maps.Keys(s.neighbours))...)
	s.sayReady()
	for err == nil {
		for _, a := range j.takeMail() {
			if err := s.take(a); err != nil {
				return err
			}
		}
		s.releaseDue()
		err = s.live.Pool.Attend()
	}
	return err
}

// survey finds the neighbouring workers.
func (s *share[T]) survey() {
	for i := range s.layout.Parts {
		if !s.Holds(i) {
			continue
		}
		s.held++
		for _, end := range s.layout.Wires[i] {
			s.meet(s.Placement[end.Part])
		}
		for replica := 0; replica < s.Settings.Replicas && !s.layout.Parts[i].Node.Input(); replica++ {
			s.meet(s.Placement[s.layout.CopyOf(i, replica)])
		}
	}
}

// meet makes a worker a neighbour.
func (s *share[T]) meet(worker int) {
	if worker != s.Self && s.neighbours[worker] == nil {
		s.neighbours[worker] = new(outbox)
		s.outboxes = append(s.outboxes, s.neighbours[worker])
	}
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}

// cores divides the machine among the run's workers on it, by their weights. It leaves one thread to the links, unless
// steps are so long that the links can wait for one.
func (s *share[T]) cores() int {
	const heavy = 500_000
	own, here := 0.0, 1.0
	for part, worker := range s.Placement {
		weights := s.layout.Parts[part].Parameters()
		if worker == s.Self {
			own += weights
		}
		if s.onThisHost(worker) {
			here += weights
		}
	}
	count := int(math.Round(float64(live.Cores()) * own / here))
	if s.OwnCores {
		count = live.Cores()
	}
	if own < heavy {
		count = min(count, runtime.GOMAXPROCS(0)-1)
	}
	return max(1, count)
}

func (s *share[T]) take(a arrival) error {
	o := s.neighbours[a.from]
	switch {
	case a.ended != nil && a.from == messages.Coordinator:
		return errEnded
	case a.ended != nil:
		return &cutOff{a.ended, a.from}
	case a.opened == nil:
		s.noteArrival(a)
		return eachRecord(a.frame, func(r *wire.Record) error { return s.hear(a.from, r) })
	case o == nil || o.link != nil:
		return wire.ErrMalformed
	}
	o.link = a.opened
	s.inbox.watch(a.from, o.link)
	s.checkConnected()
	return nil
}

// dials says which of two workers calls the other. One that is listed at a loopback address cannot be called from afar.
func (s *share[T]) dials(peer int) bool {
	loopback := func(worker int) bool {
		host := hostOf(s.Addresses[worker])
		ip, _ := netip.ParseAddr(host)
		return host == "" || host == "localhost" || ip.IsLoopback()
	}
	if loopback(s.Self) != loopback(peer) {
		return loopback(s.Self)
	}
	return s.Self > peer
}

// connect calls the neighbours. Each new link comes through the inbox, as do those of neighbours that call.
func (s *share[T]) connect() error {
	if s.connecting {
		return wire.ErrMalformed
	}
	s.connecting = true
	dials, ctx := errgroup.WithContext(context.Background())
	for peer := range s.neighbours {
		if s.dials(peer) {
			dials.Go(func() error { return s.call(ctx, peer) })
		}
	}
	err := dials.Wait()
	if err == nil {
		s.checkConnected()
	}
	return err
}

func (s *share[T]) call(ctx context.Context, peer int) error {
	link, err := s.endpoint.Dial(ctx, s.Addresses[peer], service, wire.Version, s.inbox.receiver(peer))
	if err != nil {
		return &cutOff{err, peer}
	}
	greeting := outbox{link: link}
	greeting.say(&pb.Envelope{Body: &pb.Envelope_Join{Join: &pb.Join{Run: s.Run, From: uint32(s.Self), To: uint32(peer)}}}, nil)
	s.inbox.put(arrival{from: peer, opened: link})
	return nil
}

func (s *share[T]) checkConnected() {
	for _, o := range s.neighbours {
		if o.link == nil {
			return
		}
	}
	s.connected = s.connecting
	if s.connected {
		s.sayReady()
	}
}

func (s *share[T]) sayReady() {
	s.toCoordinator.say(&pb.Envelope{Body: &pb.Envelope_Ready{Ready: &pb.Ready{}}}, nil)
}

func (s *share[T]) Holds(part int) bool { return s.Placement[part] == s.Self }

// Export keeps Dones and Reports back until all the nodes here have given theirs, since the coordinator needs them all.
func (s *share[T]) Export(from, to int, m messages.Message) {
	o, part, due := &s.toCoordinator, from, true
	if to != messages.Coordinator {
		o, part = s.neighbours[s.Placement[to]], to
	}
	o.add(func(w *wire.Writer) (err error) {
		switch m := m.(type) {
		case *messages.Done:
			s.told[m.Lane].dones++
			due = s.told[m.Lane].dones == s.held
		case *messages.Report:
			told := &s.told[m.Lane]
			told.reports++
			due = told.reports == s.held
			if due {
				told.dones, told.reports = 0, 0
				err = s.writeUsage(w)
			}
		case *messages.State:
			defer s.takeCounts() // They are not those of training, and a large piece counts as soon as it is written.
		}
		return cmp.Or(err, wire.Write[T](w, addressed(part, s.live.Tracer()), m))
	})
	if due {
		o.due.Store(true)
	}
}

func (s *share[T]) Flush() {
	for _, o := range s.outboxes {
		o.flush()
	}
}
