package actors

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/settle-sim/settle/actors/dispatch"
	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/messages/wire"
	"github.com/settle-sim/settle/messages/wire/pb"
	"github.com/settle-sim/settle/netbuild"
)

// MaxWorkers is the most workers that one run may have.
const MaxWorkers = 1024

// Worker hosts nodes for the runs of other processes: any number, one after another or at once.
type Worker struct {
	log *zap.Logger

	mu       sync.Mutex
	endpoint *mesh.Endpoint
	seats    map[seat]*inbox
	reserved float64 // bytes, by all runs
}

// seat is a place in a run. One worker may have several.
type seat struct {
	run   string
	index int
}

// Listen starts a worker at HOST:PORT. The log may be nil. The worker offers any other services beside its own.
func Listen(address string, credentials *mesh.Credentials, log *zap.Logger, others ...mesh.Service) (_ *Worker, err error) {
	w := &Worker{log: cmp.Or(log, zap.NewNop()), seats: map[seat]*inbox{}}
	w.mu.Lock()
	defer w.mu.Unlock()
	services := append([]mesh.Service{{Name: service, Version: wire.Version, Accept: w.accept}}, others...)
	w.endpoint, err = mesh.Listen(address, mesh.Config{Credentials: credentials, Log: w.log}, services...)
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Address returns the HOST:PORT at which w listens.
func (w *Worker) Address() string { return w.endpoint.Address() }

// Close stops listening, and drops all runs.
func (w *Worker) Close() { w.endpoint.Close() }

// accept learns from a link's first record whether it comes from a coordinator or from another worker.
func (w *Worker) accept(*mesh.Link) mesh.Receiver {
	var receive mesh.Receiver
	return func(link *mesh.Link, frame []byte) {
		if receive != nil {
			receive(link, frame)
			return
		}
		receive = func(*mesh.Link, []byte) {}
		switch r, _, err := wire.Next(frame); {
		case err == nil && r.GetSetup() != nil:
			t := &tenant{worker: w, inbox: newInbox(), home: outbox{link: link}}
			receive = t.inbox.receiver(theCoordinator)
			go t.stay(r.Raw)
		case err == nil && r.GetJoin() != nil:
			join := r.GetJoin()
			w.mu.Lock()
			box := w.seats[seat{join.Run, int(join.To)}]
			if box != nil { // Under the lock, so that a run that leaves finds every link that it must end.
				box.put(arrival{from: int(join.From), opened: link})
				receive = box.receiver(int(join.From))
			}
			if w.mu.Unlock(); box == nil {
				link.Abort(errors.New("no such run"))
			}
		default:
			link.Abort(wire.ErrMalformed)
		}
	}
}

// tenant is one run's stay on a worker.
type tenant struct {
	assignment
	worker   *Worker
	endpoint *mesh.Endpoint
	inbox    *inbox
	home     outbox // to the coordinator
	peers    []*mesh.Link
	reserved float64
}

// errEnded says that the coordinator has gone, as it does after every run.
var errEnded = errors.New("the run has ended")

// cutOff is the end of a link to another worker.
type cutOff struct {
	error
	peer int
}

// stay serves a run until its coordinator goes.
func (t *tenant) stay(text []byte) {
	t.inbox.watch(theCoordinator, t.home.link)
	log := t.worker.log.With(zap.String("coordinator", t.home.link.Peer()))
	log.Info("run started")
	if err := t.host(text); !errors.Is(err, errEnded) {
		if _, cut := errors.AsType[*cutOff](err); cut { // Also where a neighbour hears first that the run has ended.
			log.Info("lost a link to another worker", zap.Error(err))
		} else {
			log.Warn("run failed", zap.Error(err))
		}
		t.home.say(&pb.Envelope{Body: &pb.Envelope_Failure{Failure: failure(err)}}, nil)
	}
	// The links stay open until the coordinator has heard, or other workers would report this one as lost.
	<-t.home.link.Done()
	t.worker.mu.Lock()
	if place := (seat{t.Run, t.Self}); t.worker.seats[place] == t.inbox {
		delete(t.worker.seats, place)
	}
	t.worker.reserved -= t.reserved
	t.worker.mu.Unlock()
	t.takeMail()
	for _, link := range t.peers {
		link.Abort(errEnded)
	}
	log.Info("run ended")
	debug.FreeOSMemory() // An idle worker would otherwise keep the run's memory for minutes.
}

// takeMail notes the links that have opened, which must all be ended.
func (t *tenant) takeMail() []arrival {
	mail := t.inbox.take()
	for _, a := range mail {
		if a.opened != nil {
			t.peers = append(t.peers, a.opened)
		}
	}
	return mail
}

func failure(err error) *pb.Failure {
	valid := func(text string) string { return string([]rune(text)) } // Protobuf takes only UTF-8.
	if p, ok := errors.AsType[*dispatch.PanicError](err); ok {
		return &pb.Failure{Kind: pb.Failure_PANICKED, Actor: valid(p.Actor), Reason: valid(p.Reason), Stack: valid(p.Stack)}
	}
	if cut, ok := errors.AsType[*cutOff](err); ok {
		return &pb.Failure{Kind: pb.Failure_CUT_OFF, Peer: uint32(cut.peer), Reason: valid(cut.Error())}
	}
	return &pb.Failure{Reason: fmt.Sprintf("%.2000s", valid(err.Error()))}
}

// host returns why the run is over.
func (t *tenant) host(text []byte) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = &dispatch.PanicError{Actor: "the host", Reason: fmt.Sprint(reason), Stack: string(debug.Stack())}
		}
	}()
	const perByte, perElement = 6, 100 // An element becomes at most a slice, in a list that grows by copying.
	if err := t.reserve(float64(perByte*len(text) + perElement*bytes.Count(text, []byte(",")))); err != nil {
		return err
	}
	if err := decode(text, &t.assignment); err != nil {
		return err
	}
	t.worker.mu.Lock()
	place := seat{t.Run, t.Self}
	taken := t.worker.seats[place] != nil
	if t.endpoint = t.worker.endpoint; !taken {
		t.worker.seats[place] = t.inbox
	}
	switch t.worker.mu.Unlock(); {
	case taken:
		return wire.ErrMalformed
	case t.Double:
		return hostShare[float64](t)
	}
	return hostShare[float32](t)
}

// reserve sets how many bytes the run may use, unless the machine lacks them.
func (t *tenant) reserve(bytes float64) error {
	w, have := t.worker, float64(machineMemory())
	w.mu.Lock()
	defer w.mu.Unlock()
	others := w.reserved - t.reserved
	if have > 0 && others+bytes > have {
		return fmt.Errorf("its share needs about %.3g GB, and it has %.3g GB to spare; use more workers, or a smaller network or batch",
			bytes/1e9, (have-others)/1e9)
	}
	w.reserved, t.reserved = others+bytes, bytes
	return nil
}

func decode[V any](text []byte, into *V) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("it does not understand the description (%w); run the same version of settle everywhere", err)
	}
	return nil
}

// graph checks the description as if a user had written it.
func (t *tenant) graph() (*netbuild.Graph, error) {
	if len(t.Nodes) > netbuild.MaxActors || len(t.Addresses) > MaxWorkers || t.Self < 0 || t.Self >= len(t.Addresses) ||
		slices.ContainsFunc(t.Placement, func(worker int) bool { return worker < 0 || worker >= len(t.Addresses) }) {
		return nil, wire.ErrMalformed
	}
	nodes := make([]netbuild.Node, len(t.Nodes))
	for i, text := range t.Nodes {
		if err := decode(text, &nodes[i]); err != nil {
			return nil, err
		}
	}
	t.Nodes = nil
	g, err := netbuild.Build(nodes)
	if fault, ok := errors.AsType[*setting.Error](err); ok {
		// The coordinator has built the same description, so the name is of one of its extensions.
		node, key, _ := strings.Cut(strings.TrimPrefix(fault.Key, "network.nodes."), ".")
		if i := slices.IndexFunc(nodes, func(n netbuild.Node) bool { return n.Name == node }); i >= 0 {
			if name := map[string]string{"loss": nodes[i].Loss, "activation": nodes[i].Activation, "function": nodes[i].Function}[key]; name != "" {
				return nil, fmt.Errorf("it lacks the %s %.60q of node %q; register it in your program, and then call runner.ServeWorker there, "+
					"or runner.ServeIfWorker for local workers", key, name, node)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	if len(t.Placement) != g.Actors() {
		return nil, wire.ErrMalformed
	}
	return g, resolve(&t.Settings, g)
}
