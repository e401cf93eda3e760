package actors_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/dispatch"
	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
)

// history trains on the batches and predicts each, and prints every number that results to its last bit.
func history(network *rig[float64], batches [][]sample) (lines []string) {
	for _, batch := range batches {
		o := network.train(batch)
		if lines = append(lines, fmt.Sprint(o.Status)); o.Status == messages.Diverged {
			break
		}
		lines = append(lines, fmt.Sprint(o.Nodes), fmt.Sprint(network.parameters()))
		network.fill(batch)
		o = network.ended(network.Predict(network.ctx, true))
		lines = append(lines, fmt.Sprint(o.Status, o.Nodes), fmt.Sprint(network.snapshot(messages.WantOutputs, 0)))
	}
	return lines
}

func sameHistory(t *testing.T, rng *rand.Rand, a, b *rig[float64]) {
	t.Helper()
	batches := [][]sample{randomBatch(rng, a.graph, 4), randomBatch(rng, a.graph, 3)}
	got, want := history(a, batches), history(b, batches)
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("line %d is\n%s\nwant\n%s", i, got[i], want[i])
		}
	}
}

func TestLockStepUnderFaultsEqualsLive(t *testing.T) {
	eachSeed(t, *seedCount/10, func(t *testing.T, rng *rand.Rand) {
		g, s := drawCase(t, rng)
		s.Bits, s.Threshold = 0, 0 // Lock-step refuses them.
		s.Sync, s.Staleness, s.Steps, s.Tolerance = true, 0, min(s.Steps, 20), pick(rng, 0, s.Tolerance, s.Tolerance)
		sameHistory(t, rng, newHostedRig[float64](t, g, s, drawSimulation(rng, g)), newRig[float64](t, g, s))
	})
}

func TestObservingChangesNothing(t *testing.T) {
	eachSeed(t, *seedCount/20, func(t *testing.T, rng *rand.Rand) {
		g, s := drawCase(t, rng)
		s.Steps, s.Tolerance = min(s.Steps, 20), pick(rng, 0, s.Tolerance, s.Tolerance)
		var sim *actors.Simulation
		if !s.Sync {
			sim = drawSimulation(rng, g)
		}
		observed, events := newHostedRig[float64](t, g, s, sim), 0
		observed.Observe(func(event.Event) { events++ }, false)
		sameHistory(t, rng, observed, newHostedRig[float64](t, g, s, sim))
		if observed.Observe(nil, false); events == 0 {
			t.Error("nothing was observed")
		}
	})
}

func TestStepsAllocateNothingOnceObservationEnds(t *testing.T) {
	for name, sim := range map[string]*actors.Simulation{"live": nil, "simulated": {}} {
		allocations := func(steps int) float64 {
			s, g := defaults(), chain(t, "tanh", 1, 3, 4, 4, 2)
			s.Sync, s.Rate, s.Tolerance, s.Steps = true, 1e-3, 0, steps
			network, batch := newHostedRig[float32](t, g, s, sim), randomBatch(rand.New(rand.NewPCG(0, 0)), g, 4)
			network.Observe(func(event.Event) {}, false)
			network.settle(batch)
			network.Observe(nil, false)
			return testing.AllocsPerRun(5, func() { network.settle(batch) })
		}
		if few, many := allocations(5), allocations(205); many > few+10 {
			t.Errorf("%s: %v allocations in 5 steps, and %v in 205", name, few, many)
		}
	}
}

func splitInto(t *testing.T, g *netbuild.Graph, units int) *netbuild.Graph {
	nodes := slices.Clone(g.Nodes)
	for j := range nodes {
		nodes[j].Split = units
	}
	return build(t, nodes)
}

func TestSplitLockStepFollowsTheWhole(t *testing.T) {
	eachSeed(t, serial(40), func(t *testing.T, rng *rand.Rand) {
		g, s := drawCase(t, rng)
		s.Bits, s.Threshold = 0, 0 // Lock-step refuses them.
		if s.Algorithm != "z-il" { // which allows no other settings
			s.Sync, s.Staleness, s.Rate, s.Tolerance, s.Steps = true, 0, 0.01, 0, 1+rng.IntN(10)
		}
		whole, split := newRig[float64](t, splitInto(t, g, 0), s), newRig[float64](t, splitInto(t, g, pick(rng, 1, 1, 2)), s)
		for range 2 {
			batch := randomBatch(rng, g, 3)
			if residual := max(whole.train(batch).Residual, split.train(batch).Residual); !(residual < 1e4) {
				t.Skip("the steps are unstable, so they magnify rounding")
			}
			want := whole.values()
			for j, state := range split.values() {
				near(t, "value of "+g.Nodes[j].Name, 1e-10, state.Value.Data, want[j].Value.Data)
			}
			newReference(g, s, nil).nearParameters(t, "parameter", 1e-10, split.parameters(), whole.parameters())
		}
	})
}

func TestCyclesEqualReference(t *testing.T) {
	var freed, inputless int
	eachSeed(t, 80, func(t *testing.T, rng *rand.Rand) {
		s := randomSettings(rng, "pc", "pc-e")
		s.Sync, s.Staleness, s.Init = true, 0, pick(rng, node.InitZero, node.InitCarry)
		s.Rate, s.Momentum, s.Tolerance, s.Steps = 0.02, pick(rng, 0, 0.6), pick(rng, 0, 0.11), pick(rng, 1, 12)
		f := family{s.Algorithm, s.Tolerance != 0} // Under a tolerance, slopes at kinks are multipliers.
		g := withCycles(t, rng, randomGraph(t, rng, f), f)
		if g.Cycle() == "" {
			t.Skip("no edge closes a cycle")
		}
		if !slices.ContainsFunc(g.Nodes, func(n netbuild.Node) bool { return n.Input() }) {
			inputless++
		}
		network := newRig[float64](t, g, s)
		ref := newReference(g, s, network.parameters())
		for range 3 {
			batch := randomBatch(rng, g, 1+rng.IntN(4))
			network.train(batch)
			ref.start(batch)
			ref.settle()
			if residual, _ := ref.measure(); !(residual < 1e4) {
				t.Skip("the steps are unstable, so they magnify rounding")
			}
			ref.learn(1)
			ref.nearParameters(t, "parameter", 1e-8, network.parameters(), ref.theta)

			free, withTargets, score := ref.predicting(), rng.IntN(2) == 0, 0.0
			free.start(batch)
			free.settle()
			network.fill(batch)
			outcome := network.ended(network.Predict(network.ctx, withTargets))
			if residual, _ := free.measure(); !(residual < 1e4) {
				if math.IsNaN(residual) && outcome.Status != messages.Diverged {
					t.Errorf("the prediction ended as %v, where the reference diverges", outcome.Status)
				}
				return
			}
			for j, state := range network.snapshot(messages.WantOutputs, 0) {
				n := &g.Nodes[j]
				if n.Output() && free.Nodes[j].Hidden() {
					freed++
				}
				for row := 0; row < len(batch) && n.Output(); row++ {
					mu, _ := free.predict(j, free.values[row])
					near(t, "prediction of "+n.Name, 1e-8, state.Value.Row(row), mu)
					for u := range mu {
						l, _, _ := lossOf(n.Loss, batch[row][j][u], mu[u])
						score += n.LossWeight * l / float64(len(batch))
					}
				}
			}
			if withTargets {
				near(t, "loss of the prediction", 1e-8, []float64{outcome.Energy}, []float64{score})
			}
		}
	})
	if freed == 0 || inputless == 0 {
		t.Errorf("%d outputs had children, and %d graphs no input; want some of each", freed, inputless)
	}
}

func TestCancellingASimulatedPhaseLeavesTheNetworkUsable(t *testing.T) {
	eachSeed(t, serial(30), func(t *testing.T, rng *rand.Rand) {
		s, g := randomSettings(rng, "pc", "pc-e"), chain(t, "tanh", 1, 3, 3, 3, 2)
		// At this rate only a batch of zeros, which starts settled, ever ends.
		s.Rate, s.Tolerance, s.Steps, s.Init = 1e-12, 1e-6, math.MaxInt32, node.InitZero
		network := newHostedRig[float64](t, g, s, drawSimulation(rng, g))
		before, left := network.parameters(), 1+rng.IntN(500)
		ctx, cancel := context.WithCancel(network.ctx)
		defer cancel()
		network.Observe(func(event.Event) {
			if left--; left == 0 {
				cancel()
			}
		}, false)
		network.fill(randomBatch(rng, g, 4))
		if _, err := network.Train(ctx, 1); !errors.Is(err, context.Canceled) {
			t.Fatalf("Train returned %v, want the context's error", err)
		}
		if !reflect.DeepEqual(network.parameters(), before) {
			t.Fatal("the interrupted phase learned")
		}
		if o := network.settle([]sample{blank(g)}); o.Status != messages.Equilibrium || o.Energy != 0 {
			t.Fatalf("the next phase ended as %v with energy %v", o.Status, o.Energy)
		}
	})
}

func TestPanicFailsASimulatedNetworkForGood(t *testing.T) {
	g := chain(t, "tanh", 1, 3, 3, 2)
	network, batch := newHostedRig[float32](t, g, defaults(), &actors.Simulation{}), randomBatch(rand.New(rand.NewPCG(0, 0)), g, 96)
	x := &network.fill(batch)[0]
	x.Data = x.Data[:3] // The product of h1 will find rows missing.
	_, err := network.Train(network.ctx, 1)
	if _, panicked := errors.AsType[*dispatch.PanicError](err); !panicked || !strings.Contains(err.Error(), `node "h1"`) {
		t.Fatalf("Train returned %v, want a panic of h1", err)
	}
	network.fill(batch)
	if _, again := network.Train(network.ctx, 1); !errors.Is(again, err) {
		t.Errorf("the next call returned %v, want the same failure", again)
	}
}
