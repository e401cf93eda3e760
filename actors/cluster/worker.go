package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/actors/conditions"
	"github.com/settle-sim/settle/actors/dispatch"
	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/machine"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/messages/wire"
	"github.com/settle-sim/settle/messages/wire/pb"
	"github.com/settle-sim/settle/netbuild"
)

// The limits of one run, and of one worker.
const (
	MaxWorkers = 1024
	MaxRuns    = 64             // that a worker serves at once
	MaxLinks   = 2 * MaxWorkers // that it accepts at once: enough for a run that restarts on the most workers
)

// Check refuses settings, nodes and conditions that are outside the ranges of their keys.
type Check func(*algorithm.Algorithm, *node.Settings, []netbuild.Node, *conditions.Description) error

// Worker hosts nodes for the runs of other processes, one after another or at once.
type Worker struct {
	log     *zap.Logger
	check   Check
	room    room
	runs    *semaphore.Weighted
	waiting atomic.Int64 // bytes, in the inboxes of all runs

	mu       sync.Mutex
	endpoint *mesh.Endpoint
	slots    map[slot]*job
}

// slot is a place in a run. One worker may have several.
type slot struct {
	run   string
	index int
}

// Listen starts a worker at HOST:PORT. The log may be nil. The worker offers any other services beside its own.
func Listen(address string, credentials *mesh.Credentials, check Check, log *zap.Logger, others ...mesh.Service) (_ *Worker, err error) {
	w := &Worker{log: cmp.Or(log, zap.NewNop()), check: check, runs: semaphore.NewWeighted(MaxRuns), slots: map[slot]*job{}}
	w.room = room{ofProcess: float64(machine.Memory()), ofHost: float64(machine.OfHost()), reserved: map[*mesh.Link]float64{}}
	w.mu.Lock()
	defer w.mu.Unlock()
	services := append([]mesh.Service{{Name: service, Version: wire.Version, MaxLinks: MaxLinks, Accept: w.accept}}, others...)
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
func (w *Worker) accept(link *mesh.Link) mesh.Receiver {
	mute := time.AfterFunc(introductionLimit, func() { link.Abort(errors.New("it has not said what it wants")) })
	var receive mesh.Receiver
	return func(link *mesh.Link, frame []byte) {
		if receive != nil {
			receive(link, frame)
			return
		}
		mute.Stop()
		switch r, _, err := wire.Next(frame); {
		case err == nil && r.GetSetup() != nil:
			receive = w.begin(link, r.Raw)
		case err == nil && r.GetJoin() != nil:
			receive = w.join(link, r.GetJoin())
		default:
			link.Abort(wire.ErrMalformed)
			receive = ignore
		}
	}
}

// introductionLimit leaves a run the time to describe a large graph to many workers in turn.
const introductionLimit = 5 * time.Minute

func ignore(*mesh.Link, []byte) {}

// begin takes on a run, unless there are too many.
func (w *Worker) begin(link *mesh.Link, description []byte) mesh.Receiver {
	j := &job{worker: w, inbox: newInbox(&w.waiting), toCoordinator: outbox{link: link}}
	if !w.runs.TryAcquire(1) {
		j.fail(fmt.Errorf("it serves %d runs already, which is its limit; wait for one to end", MaxRuns))
		time.AfterFunc(mesh.SilenceLimit, func() { link.Abort(errEnded) })
		return ignore
	}
	go j.serve(description)
	return j.inbox.receiver(messages.Coordinator)
}

// join gives a run the link of a neighbour that it expects.
func (w *Worker) join(link *mesh.Link, join *pb.Join) mesh.Receiver {
	w.mu.Lock() // It is held throughout, so that a run that leaves finds every link that it must end.
	defer w.mu.Unlock()
	j, from := w.slots[slot{join.Run, int(join.To)}], int(join.From)
	if j == nil || !j.expected[from] {
		link.Abort(errors.New("no run expects it"))
		return ignore
	}
	delete(j.expected, from)
	j.inbox.put(arrival{from: from, opened: link})
	return j.inbox.receiver(from)
}

// job is a worker's part in one run.
type job struct {
	assignment
	worker        *Worker
	endpoint      *mesh.Endpoint
	inbox         *inbox
	toCoordinator outbox
	peers         []*mesh.Link
	expected      map[int]bool // the workers that may still join; the worker's lock guards it
}

// expect lets each of those workers join once, and no others.
func (j *job) expect(workers ...int) {
	j.worker.mu.Lock()
	defer j.worker.mu.Unlock()
	j.expected = map[int]bool{}
	for _, worker := range workers {
		j.expected[worker] = true
	}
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
	w, link := j.worker, j.toCoordinator.link
	j.inbox.watch(messages.Coordinator, link)
	log := w.log.With(zap.String("coordinator", link.Peer()))
	log.Info("run started")
	err := j.host(text)
	j.expect()
	j.inbox.close()
	j.takeMail()
	cut, isCut := errors.AsType[*cutOff](err)
	switch {
	case errors.Is(err, errEnded):
	case isCut && errors.Is(cut.error, mesh.ErrClosed): // The neighbour has heard first that the run has ended.
		j.fail(err)
	case isCut:
		log.Info("lost a link to another worker", zap.Error(err))
		j.fail(err)
	default:
		log.Warn("run failed", zap.Error(err))
		j.fail(err)
	}
	// The links stay open until the coordinator has heard, or other workers would report this one as lost.
	<-link.Done()
	debug.FreeOSMemory() // An idle worker would otherwise keep the run's memory for minutes.
	w.room.release(link)
	j.sayGoodbye()
	log.Info("run ended")
	w.runs.Release(1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if place := (slot{j.Run, j.Self}); w.slots[place] == j {
		delete(w.slots, place)
	}
}

func (j *job) fail(err error) {
	j.toCoordinator.say(&pb.Envelope{Body: &pb.Envelope_Failure{Failure: failure(err)}}, nil)
}

// sayGoodbye closes the links to other workers in order, which tells them that this one was not lost.
func (j *job) sayGoodbye() {
	ctx, cancel := context.WithTimeout(context.Background(), mesh.SilenceLimit)
	defer cancel()
	var goodbyes sync.WaitGroup
	for _, link := range j.peers {
		goodbyes.Go(func() { _ = link.Close(ctx) }) // It ends either way.
	}
	goodbyes.Wait()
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
	if err := j.worker.room.reserve(j.toCoordinator.link, float64(perByte*len(text)+perElement*bytes.Count(text, []byte(",")))); err != nil {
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
		j.worker.slots[place] = j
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

func decode[V any](text []byte, into *V) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("it does not understand the description (%w); run the same version of settle everywhere", err)
	}
	return nil
}

// graph checks the description as if a user had written it.
func (j *job) graph(a *algorithm.Algorithm) (*netbuild.Graph, error) {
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
	if err := j.worker.check(a, &j.Settings, nodes, j.Conditions); err != nil {
		return nil, err
	}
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
	if s := &j.Settings; s.Replicas < 1 || s.Replicas > MaxWorkers || s.InFlight < 1 || s.InFlight > node.MostInFlight ||
		len(j.Placement) != s.Replicas*g.Actors() {
		return nil, wire.ErrMalformed
	}
	return g, nil
}

// lacks is the error of a worker whose program has not registered one of the run's extensions.
func lacks(format string, args ...any) error {
	return fmt.Errorf("it lacks the %s; register it in your program, and then call runner.ServeWorker there, "+
		"or runner.ServeIfWorker for local workers", fmt.Sprintf(format, args...))
}
