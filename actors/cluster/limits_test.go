package cluster

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/messages/wire"
	"github.com/settle-sim/settle/messages/wire/pb"
	"github.com/settle-sim/settle/netbuild"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var testCredentials = must(mesh.NewCredentials())

// listenWith starts a worker that believes it has so many bytes, on a host of so many.
func listenWith(t *testing.T, log *zap.Logger, ofProcess, ofHost float64) *Worker {
	w := must(Listen("", testCredentials, acceptAll, log))
	w.room.mu.Lock()
	w.room.ofProcess, w.room.ofHost = ofProcess, ofHost
	w.room.mu.Unlock()
	t.Cleanup(w.Close)
	return w
}

// startChain starts x, h and y, of which h and y have about the same number of parameters.
func startChain(bytes float64, placement []int, on ...*Worker) (*Host[float32], error) {
	g := must(netbuild.Build([]netbuild.Node{
		{Name: "x", Size: 20, Clamped: true},
		{Name: "h", Size: 20, Parents: []string{"x"}, LossWeight: 1},
		{Name: "y", Size: 20, Parents: []string{"h"}, LossWeight: 1, Clamped: true},
	}))
	workers := &Workers{Placement: placement, Credentials: testCredentials, Demand: Demand{Bytes: bytes, Rows: 1}}
	for i, w := range on {
		workers.Addresses, workers.Names = append(workers.Addresses, w.Address()), append(workers.Names, fmt.Sprint(i+1))
	}
	settings := &node.Settings{Algorithm: "pc", Optimizer: "sgd", Rate: 0.1, Beta: 1, Replicas: 1, InFlight: 1}
	return Start(g, settings, node.NewCoordinator[float32](3, 1), workers, zap.NewNop())
}

func TestAWorkerHoldsItsShareToItsOwnMemory(t *testing.T) {
	for _, c := range []struct {
		placement []int
		ofHost    float64
		want      string
	}{
		{[]int{0, 0, 1}, 2e9, "<nil>"},
		{[]int{0, 1, 1}, 2e9, "worker 2 refuses the run: its share needs about 1.42 GB, and it has 1 GB"},
		{[]int{0, 0, 1}, 1e9, "the workers on its host need about 1.42 GB together"},
	} {
		h, err := startChain(1.2e9, c.placement, listenWith(t, nil, 1e9, c.ofHost), listenWith(t, nil, 1e9, c.ofHost))
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%v on a host of %g: got %v, want %q", c.placement, c.ofHost, err, c.want)
		}
		if err == nil {
			h.Close()
		}
	}
}

func TestARunThatRestartsDoesNotMeetItsEarlierSelf(t *testing.T) {
	w := listenWith(t, nil, 1e9, 0)
	for range 5 {
		h, err := startChain(0.6e9, []int{0, 0, 0}, w)
		if err != nil {
			t.Fatal(err)
		}
		h.Close()
	}
}

func TestOnlyARealLossIsLogged(t *testing.T) {
	core, logs := observer.New(zap.InfoLevel)
	first, second := listenWith(t, zap.New(core), 0, 0), listenWith(t, zap.New(core), 0, 0)
	await := func(w *Worker) {
		for w.Busy() {
			time.Sleep(time.Millisecond)
		}
	}
	lost := func() int { return logs.FilterMessageSnippet("lost a link").Len() }

	h := must(startChain(0, []int{0, 0, 1}, first, second))
	h.outboxes[0].link.Abort(errEnded) // The first worker hears of the end long before the second.
	await(first)
	h.Close()
	await(second)
	if lost() > 0 {
		t.Errorf("a clean end gave the log %v", logs.All())
	}

	h = must(startChain(0, []int{0, 0, 1}, first, second))
	defer h.Close()
	first.Close()
	for deadline := time.Now().Add(time.Minute); lost() == 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("a loss gave the log %v", logs.All())
		}
	}
}

func TestAWorkerServesOnlySoManyRuns(t *testing.T) {
	w := listenWith(t, nil, 0, 0)
	if !w.runs.TryAcquire(MaxRuns - 1) {
		t.Fatal("a new worker has runs")
	}
	h := must(startChain(0, []int{0, 0, 0}, w))
	defer h.Close()
	if _, err := startChain(0, []int{0, 0, 0}, w); !strings.Contains(fmt.Sprint(err), "64 runs already") {
		t.Errorf("one run too many gave %v", err)
	}
}

func TestALinkThatNoRunExpectsIsEndedAndHarmsNone(t *testing.T) {
	first, second := listenWith(t, nil, 0, 0), listenWith(t, nil, 0, 0)
	h := must(startChain(0, []int{0, 0, 1}, first, second))
	defer h.Close()
	var run string
	first.mu.Lock()
	for place := range first.slots {
		run = place.run
	}
	first.mu.Unlock()
	for _, from := range []uint32{1, 7} { // The one has joined already, and the other is no neighbour.
		link := must(h.endpoint.Dial(t.Context(), first.Address(), service, wire.Version, ignore))
		(&outbox{link: link}).say(&pb.Envelope{Body: &pb.Envelope_Join{Join: &pb.Join{Run: run, From: from}}}, nil)
		if <-link.Done(); !errors.Is(link.Err(), mesh.ErrLost) {
			t.Error(link.Err())
		}
	}
	if err := h.Do(t.Context(), &node.AskRequest{Questions: []messages.Message{&messages.Inspect{}}}); err != nil {
		t.Error(err)
	}
}
