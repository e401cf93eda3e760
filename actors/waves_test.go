package actors_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
)

func withAutoWeights(t *testing.T, g *netbuild.Graph) *netbuild.Graph {
	nodes := slices.Clone(g.Nodes)
	for j := range nodes {
		if nodes[j].Hidden() {
			nodes[j].LossWeight, nodes[j].AutoWeight = node.StartingWeight, true
		}
	}
	return build(t, nodes)
}

// Multipliers, step sizes and automatic weights all depend on what a node has heard, and none may depend on when.
func TestRoundsRepeatHoweverMessagesAreTimed(t *testing.T) {
	eachSeed(t, serial(80), func(t *testing.T, rng *rand.Rand) {
		s := randomSettings(rng, "pc")
		inWaves(rng, &s)
		s.Waves, s.Steps = rng.IntN(4) > 0, 25
		g := randomGraph(t, rng, family{algorithm: "pc"})
		if rng.IntN(2) == 0 {
			g = withAutoWeights(t, g)
		}
		live, faulty := newRig[float32](t, g, s), newHostedRig[float32](t, g, s, drawSimulation(rng, g))
		for _, rows := range []int{130, 3, 130, 7} {
			batch := randomBatch(rng, g, rows)
			a, b := live.train(batch), faulty.train(batch)
			if a.Status == messages.Diverged && b.Status == messages.Diverged {
				return
			}
			if a.Status != b.Status || !reflect.DeepEqual(a.Nodes, b.Nodes) || !reflect.DeepEqual(live.parameters(), faulty.parameters()) {
				t.Fatalf("live, a batch gives %+v, and under faults %+v", a, b)
			}
		}
	})
}

func TestWavesSettleGraphsFromAnyStart(t *testing.T) {
	settled, tried := 0, serial(200)
	eachSeed(t, tried, func(t *testing.T, rng *rand.Rand) {
		s := randomSettings(rng, "pc")
		inWaves(rng, &s)
		g := randomGraph(t, rng, family{algorithm: "pc"})
		if o := newRig[float32](t, g, s).settle(randomBatch(rng, g, 4)); o.Status == messages.Equilibrium {
			settled++
		} else {
			t.Logf("%v at %.1e in %s", o.Status, o.Residual, o.Worst)
		}
	})
	if t.Logf("%d of %d settled", settled, tried); settled < tried*9/10 {
		t.Error("fewer than 90% settled")
	}
}

func TestWavesFindTheEquilibriumOfRelaxationInFewSteps(t *testing.T) {
	eachSeed(t, 4, func(t *testing.T, rng *rand.Rand) {
		g := chain(t, "tanh", 100, slices.Repeat([]int{16}, 18)...)
		batch, s := randomBatch(rng, g, 8), defaults()
		tight := s
		tight.Sync, tight.Tolerance, tight.Steps = true, 1e-10, 100_000
		relaxed := newRig[float32](t, g, s).settle(batch)
		inWaves(rng, &s)
		exact, waves := newRig[float64](t, g, tight), newRig[float32](t, g, s)
		if o := exact.settle(batch); o.Status != messages.Equilibrium {
			t.Fatalf("relaxation ends as %v", o.Status)
		}
		o := waves.settle(batch)
		if off := worstDeviation(waves.updates(1), exact.updates(1)); o.Status != messages.Equilibrium || 5*o.Steps > relaxed.Steps || !(off < 0.005) {
			t.Errorf("%v after %d waves, for %d steps of relaxation, with an update %.2f%% off", o.Status, o.Steps, relaxed.Steps, 100*off)
		}
	})
}

// In x → h → y with scalar weights 1 and u, the hidden value absorbs the share u²/(w + u²) of the error.
func TestAnAutomaticWeightKeepsAbsorptionSmall(t *testing.T) {
	for _, schedule := range []string{"async", "sync", "waves"} {
		for u, want := range map[float64]float64{1: 100, 1.3: 200, 2.5: 800} {
			g := build(t, []netbuild.Node{
				{Name: "x", Size: 1, Clamped: true},
				{Name: "h", Size: 1, Parents: []string{"x"}, LossWeight: node.StartingWeight, AutoWeight: true},
				{Name: "y", Size: 1, Parents: []string{"h"}, LossWeight: 1, Clamped: true, Weights: map[string][][]float64{"h": {{u}}}},
			})
			s := defaults()
			s.Sync, s.Waves, s.LearningRate = schedule != "async", schedule == "waves", 1e-12
			network, rng := newRig[float64](t, g, s), rand.New(rand.NewPCG(1, 0))
			var o actors.Outcome
			for range 8 {
				o = network.train(randomBatch(rng, g, 128))
			}
			if got := o.Nodes[1].Weight; got != want {
				t.Errorf("%s: at u = %v the weight is %v, want %v", schedule, u, got, want)
			}
		}
	}
}
