package actors_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/dispatch"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
)

func TestSyncTrainingRepeatsOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	eachSeed(t, 6, func(t *testing.T, rng *rand.Rand) {
		s := randomSettings(rng, "pc", "pc", "pc-e")
		s.Sync, s.Staleness, s.Steps, s.Optimizer = true, 0, 25, "adamw"
		nodes := chain(t, "silu", 1, 100, 160, 130, 90, 10).Nodes
		nodes[2].Split, nodes[3].Parents = 70, []string{"h1", "h2", "x"}
		g := build(t, nodes)
		batches := [][]sample{randomBatch(rng, g, 70), randomBatch(rng, g, 50)}
		var want []any
		for _, cores := range []int{1, 2, 8} {
			runtime.GOMAXPROCS(cores)
			network := newRig[float32](t, g, s)
			var got []any
			for _, batch := range batches {
				o := network.train(batch)
				got = append(got, o.Status, o.Energy, o.Residual, o.NodeSteps)
			}
			if got = append(got, network.parameters(), network.values()); want == nil {
				want = got
			} else if !reflect.DeepEqual(got, want) {
				t.Errorf("%d cores differ from one: outcomes %v and %v", cores, got[:8], want[:8])
			}
		}
	})
}

func TestCancellingAPhaseLeavesTheNetworkUsable(t *testing.T) {
	eachSeed(t, 20, func(t *testing.T, rng *rand.Rand) {
		s := randomSettings(rng, "pc", "pc-e")
		// At this rate only a batch of zeros, which starts settled, ever ends.
		s.Rate, s.Tolerance, s.Steps, s.Init = 1e-12, 1e-6, math.MaxInt32, pick(rng, node.InitForward, node.InitZero)
		width := pick(rng, 3, 100)
		g := chain(t, "tanh", 1, width, width, width, 2)
		network := newRig[float64](t, g, s)
		ref := newReference(g, s, network.parameters())
		for range 2 {
			network.fill(randomBatch(rng, g, 64))
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Millisecond)
			_, err := network.Train(ctx, 1)
			if cancel(); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("Train returned %v, want the context's error", err)
			}
			if !reflect.DeepEqual(network.parameters(), ref.theta) {
				t.Fatal("the interrupted phase learned")
			}
			if o := network.settle([]sample{blank(g)}); o.Status != messages.Equilibrium || o.Energy != 0 {
				t.Fatalf("the next phase ended as %v with energy %v", o.Status, o.Energy)
			}
			checkPrediction(t, network, ref, randomBatch(rng, g, 2))
		}
	})
}

func TestPanicFailsTheNetworkForGood(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for name, width := range map[string]int{"in place": 3, "forked": 200} {
		t.Run(name, func(t *testing.T) {
			g := chain(t, "tanh", 1, width, width, 2)
			network, batch := newRig[float32](t, g, defaults()), randomBatch(rand.New(rand.NewPCG(0, 0)), g, 96)
			x := &network.fill(batch)[0]
			x.Data = x.Data[:width] // The product of h1 will find rows missing.
			_, err := network.Train(network.ctx, 1)
			var failure *dispatch.PanicError
			if !errors.As(err, &failure) || !strings.Contains(err.Error(), `node "h1"`) {
				t.Fatalf("Train returned %v, want a panic of h1", err)
			}
			if forked := strings.Contains(failure.Stack, "(*job).do"); forked != (name == "forked") {
				t.Errorf("the panic came from elsewhere:\n%s", failure.Stack)
			}
			network.fill(batch)
			_, trained := network.Train(network.ctx, 1)
			_, inspected := network.Snapshot(messages.WantParameters, 0)
			if !errors.Is(trained, err) || !errors.Is(inspected, err) {
				t.Errorf("later calls returned %v and %v, want the same failure", trained, inspected)
			}
		})
	}
}

func TestClosedNetworkRefusesWork(t *testing.T) {
	network := newRig[float32](t, chain(t, "tanh", 1, 2, 2, 2), defaults())
	network.Close()
	network.Batch(1)
	if _, err := network.Train(network.ctx, 1); !errors.Is(err, actors.ErrClosed) {
		t.Errorf("Train returned %v, want ErrClosed", err)
	}
}
