package cluster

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
	"github.com/settle-sim/settle/internal/machine"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/messages"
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
	slots    map[slot]*inbox
	reserved float64 // bytes, by all runs
}

// slot is a place in a run. One worker may have several.
type slot struct {
	run   string
	index int
}

// Listen starts a worker at HOST:PORT. The log may be nil. The worker offers any other services beside its own.
func Listen(address string, credentials *mesh.Credentials, log *zap.Logger, others ...mesh.Service) (_ *Worker, err error) {
	w := &Worker{log: cmp.Or(log, zap.NewNop()), slots: map[slot]*inbox{}}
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

// Busy reports whether w holds nodes of any run.
func (w *Worker) Busy() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.slots) > 0
}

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
			j := &job{worker: w, inbox: newInbox(), toCoordinator: outbox{link: link}}
			receive = j.inbox.receiver(messages.Coordinator)
			go j.serve(r.Raw)
		case err == nil && r.GetJoin() != nil:
			join := r.GetJoin()
			w.mu.Lock()
			box := w.slots[slot{join.Run, int(join.To)}]
			if box != nil { // Under the lock, so that a run that leaves finds every link that it must end.
				box.put(arrival{from: int(join.From), opened: link})
				receive = box.receiver(int(join.From))
			}
			w.mu.Unlock()
			if box == nil {
				link.Abort(errors.New("no such run"))
			}
		default:
			link.Abort(wire.ErrMalformed)
		}
	}
}

// job is a worker's part in one run.
type job struct {
	assignment
	worker        *Worker
	endpoint      *mesh.Endpoint
	inbox         *inbox
	toCoordinator outbox
	peers         []*mesh.Link
	reserved      float64
}

// errEnded says that the coordinator has gone, as it does after every run.
var errEnded = errors.New("the run has ended")

// cutOff is the end of a link to another worker.
type cutOff struct {
	error
	peer int
}

// serve serves a run until its coordinator goes.
func (j *job) serve(text []byte) {
	j.inbox.watch(messages.Coordinator, j.toCoordinator.link)
	log := j.worker.log.With(zap.String("coordinator", j.toCoordinator.link.Peer()))
	log.Info("run started")
	if err := j.host(text); !errors.Is(err, errEnded) {
		if _, cut := errors.AsType[*cutOff](err); cut { // Also where a neighbour hears first that the run has ended.
			log.Info("lost a link to another worker", zap.Error(err))
		} else {
			log.Warn("run failed", zap.Error(err))
		}
		j.toCoordinator.say(&pb.Envelope{Body: &pb.Envelope_Failure{Failure: failure(err)}}, nil)
	}
	// The links stay open until the coordinator has heard, or other workers would report this one as lost.
	<-j.toCoordinator.link.Done()
	j.worker.mu.Lock()
	if place := (slot{j.Run, j.Self}); j.worker.slots[place] == j.inbox {
		delete(j.worker.slots, place)
	}
	j.worker.reserved -= j.reserved
	j.worker.mu.Unlock()
	j.takeMail()
	for _, link := range j.peers {
		link.Abort(errEnded)
	}
	log.Info("run ended")
	debug.FreeOSMemory() // An idle worker would otherwise keep the run's memory for minutes.
}

// takeMail notes the links that have opened, which must all be ended.
func (j *job) takeMail() []arrival {
	mail := j.inbox.take()
	for _, a := range mail {
		if a.opened != nil {
			j.peers = append(j.peers, a.opened)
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
func (j *job) host(text []byte) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = &dispatch.PanicError{Actor: "the host", Reason: fmt.Sprint(reason), Stack: string(debug.Stack())}
		}
	}()
	const perByte, perElement = 6, 100 // An element becomes at most a slice, in a list that grows by copying.
	if err := j.reserve(float64(perByte*len(text) + perElement*bytes.Count(text, []byte(",")))); err != nil {
		return err
	}
	if err := decode(text, &j.assignment); err != nil {
		return err
	}
	j.worker.mu.Lock()
	place := slot{j.Run, j.Self}
	taken := j.worker.slots[place] != nil
	j.endpoint = j.worker.endpoint
	if !taken {
		j.worker.slots[place] = j.inbox
	}
	j.worker.mu.Unlock()
	switch {
	case taken:
		return wire.ErrMalformed
	case j.Double:
		return hostShare[float64](j)
	}
	return hostShare[float32](j)
}

// reserve sets how many bytes the run may use, unless the machine lacks them.
func (j *job) reserve(bytes float64) error {
	w, have := j.worker, float64(machine.Memory())
	w.mu.Lock()
	defer w.mu.Unlock()
	others := w.reserved - j.reserved
	if have > 0 && others+bytes > have {
		return fmt.Errorf("its share needs about %.3g GB, and it has %.3g GB to spare; use more workers, or a smaller network or batch",
			bytes/1e9, (have-others)/1e9)
	}
	w.reserved, j.reserved = others+bytes, bytes
	machine.Expect(w.reserved)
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
func (j *job) graph() (*netbuild.Graph, error) {
	if len(j.Nodes) > netbuild.MaxActors || len(j.Addresses) > MaxWorkers || j.Self < 0 || j.Self >= len(j.Addresses) ||
		slices.ContainsFunc(j.Placement, func(worker int) bool { return worker < 0 || worker >= len(j.Addresses) }) {
		return nil, wire.ErrMalformed
	}
	nodes := make([]netbuild.Node, len(j.Nodes))
	for i, text := range j.Nodes {
		if err := decode(text, &nodes[i]); err != nil {
			return nil, err
		}
	}
	j.Nodes = nil
	g, err := netbuild.Build(nodes)
	if fault, ok := errors.AsType[*setting.Error](err); ok {
		// The coordinator has built the same description, so the name is of one of its extensions.
		faulty, key, _ := strings.Cut(strings.TrimPrefix(fault.Key, "network.nodes."), ".")
		if i := slices.IndexFunc(nodes, func(n netbuild.Node) bool { return n.Name == faulty }); i >= 0 {
			if name := map[string]string{"loss": nodes[i].Loss, "activation": nodes[i].Activation, "function": nodes[i].Function}[key]; name != "" {
				return nil, lacks("%s %.60q of node %q", key, name, faulty)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	if len(j.Placement) != g.Actors() {
		return nil, wire.ErrMalformed
	}
	return g, nil
}

// lacks is the error of a worker whose program has not registered one of the run's extensions.
func lacks(format string, args ...any) error {
	return fmt.Errorf("it lacks the %s; register it in your program, and then call runner.ServeWorker there, "+
		"or runner.ServeIfWorker for local workers", fmt.Sprintf(format, args...))
}
