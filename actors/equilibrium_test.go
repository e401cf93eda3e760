package actors_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// detectingSettings draws settings under which equilibrium is detected.
func detectingSettings(rng *rand.Rand) node.Settings {
	s := randomSettings(rng, "pc", "pc", "pc-e")
	s.Tolerance, s.Steps = pick(rng, 0.1, 1e-3, 1e-9, node.Auto), pick(rng, 0, 3, 1000, 1000, 1000)
	if rng.IntN(3) == 0 {
		s.Rate, s.Momentum = 0.05, pick(rng, 0, 0.4)
	}
	return s
}

func TestAnnouncedStatusIsTrue(t *testing.T) {
	statuses := map[messages.Status]int{}
	eachSeed(t, serial(300), func(t *testing.T, rng *rand.Rand) {
		s := detectingSettings(rng)
		g := randomGraph(t, rng, family{s.Algorithm, rng.IntN(4) > 0})
		network := newRig[float64](t, g, s)
		for range 2 {
			batch, ref := randomBatch(rng, g, pick(rng, 1, 2, 3, 5, 5, 70)), newReference(g, s, network.parameters())
			outcome := network.settle(batch)
			ref.start(batch)
			for j, state := range network.values() {
				ref.adopt(j, 0, state.Value, state.Error)
			}
			ref.checkStatus(t, outcome.Status, outcome.Steps)
			if outcome.MaxStaleness > s.Staleness {
				t.Fatalf("staleness reached %d, over the bound of %d", outcome.MaxStaleness, s.Staleness)
			}
			if statuses[outcome.Status]++; outcome.Status == messages.Diverged {
				return
			}
			must(t, network.Learn(1))
		}
	})
	if t.Log("phases:", statuses); statuses[messages.Equilibrium] < statuses[messages.StepLimit]/2 {
		t.Error("too few phases settled to test the announcement")
	}
}

func TestToleranceZeroTakesEveryStep(t *testing.T) {
	eachSeed(t, serial(60), func(t *testing.T, rng *rand.Rand) {
		s := randomSettings(rng, "pc", "pc-e")
		s.Rate, s.Tolerance, s.Steps = 1e-3, 0, rng.IntN(12)
		g := randomGraph(t, rng, family{algorithm: s.Algorithm})
		outcome := newRig[float32](t, g, s).train(randomBatch(rng, g, 3))
		if outcome.Status != messages.StepLimit {
			t.Errorf("status %v, want step-limit", outcome.Status)
		}
		for j, n := range g.Nodes {
			if n.Hidden() && outcome.Nodes[j].Steps != s.Steps {
				t.Errorf("%s took %d steps, want %d", n.Name, outcome.Nodes[j].Steps, s.Steps)
			}
		}
	})
}

func TestTooLargeARateDivergesAndLearnsNothing(t *testing.T) {
	eachSeed(t, serial(60), func(t *testing.T, rng *rand.Rand) { pick(rng, diverge[float32], diverge[float64])(t, rng) })
}

func diverge[T tensor.Float](t *testing.T, rng *rand.Rand) {
	s := randomSettings(rng, "pc", "pc-e")
	s.Rate, s.Tolerance, s.Steps = 50, pick(rng, 0, 1e-4, node.Auto), pick(rng, 20, 1000)
	g := chain(t, pick(rng, "identity", "tanh", "silu"), 1, 3, 4, 4, 2)
	network, batch := newRig[T](t, g, s), randomBatch(rng, g, 4)
	before := network.parameters()
	if outcome := network.train(batch); outcome.Status != messages.Diverged || outcome.Culprit == "" || outcome.Culprit == "x" {
		t.Fatalf("status %v, blamed on %q; want diverged", outcome.Status, outcome.Culprit)
	}
	if network.settle(batch); network.Learn(1) == nil {
		t.Error("Learn accepted a diverged state")
	}
	if !reflect.DeepEqual(network.parameters(), before) {
		t.Error("the parameters changed")
	}
}

func TestAutomaticRateSettlesSmoothGraphs(t *testing.T) {
	for _, algorithm := range []string{"pc", "pc-e"} {
		for _, sync := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,sync=%t", algorithm, sync), func(t *testing.T) {
				var tried int
				var failures []string
				eachSeed(t, 200, func(t *testing.T, rng *rand.Rand) {
					s := randomSettings(rng, algorithm)
					s.Sync, s.Staleness = sync, 0
					if algorithm == "pc-e" { // It steps at half the safe rate, and without momentum.
						s.Steps = 4000
					}
					g := randomGraph(t, rng, family{algorithm, true})
					o := newRig[float64](t, g, s).settle(randomBatch(rng, g, 4))
					if tried++; o.Status != messages.Equilibrium {
						var quartic, childless bool
						for _, p := range g.Cut().Parts {
							quartic = quartic || p.Node.Loss == "quartic"
							childless = childless || p.Node.Hidden() && p.Children == 0
						}
						failures = append(failures, fmt.Sprintf("%s: %v at %.1e (quartic: %t, childless: %t)",
							t.Name(), o.Status, o.Residual, quartic, childless))
					}
				})
				t.Logf("%d of %d settled", tried-len(failures), tried)
				for _, failure := range failures {
					t.Log(failure)
				}
				if len(failures) > tried/20 {
					t.Error("fewer than 95% settled")
				}
			})
		}
	}
}

func TestDefaultsKeepEveryUpdateOfADeepChain(t *testing.T) {
	for _, sigma := range []string{"silu", "tanh"} {
		for _, weight := range []float64{1, 100} {
			t.Run(fmt.Sprint(sigma, ",weight=", weight), func(t *testing.T) {
				eachSeed(t, 4, func(t *testing.T, rng *rand.Rand) {
					g := chain(t, sigma, weight, 16, 16, 16, 16, 16, 16, 16, 16, 16, 16, 16, 16, 4)
					batch, s := randomBatch(rng, g, 8), defaults()
					s.Seed = rng.Uint64()
					tight := s
					tight.Tolerance, tight.Steps = 1e-10, 100_000
					exact, double, single := newRig[float64](t, g, tight), newRig[float64](t, g, s), newRig[float32](t, g, s)
					if o := exact.settle(batch); o.Status != messages.Equilibrium {
						t.Fatalf("at tolerance 1e-10: %v at %g", o.Status, o.Residual)
					}
					o64, o32, want := double.settle(batch), single.settle(batch), exact.updates(1)
					off64, off32 := worstDeviation(double.updates(1), want), worstDeviation(single.updates(1), want)
					t.Logf("float64: %.2f%% off, %v in %d steps; float32: %.2f%% off, %v in %d steps",
						100*off64, o64.Status, o64.Steps, 100*off32, o32.Status, o32.Steps)
					if !(off64 <= 0.05 && off32 <= 0.05) {
						t.Error("a layer's update is more than 5% off")
					}
				})
			})
		}
	}
}

// worstDeviation is the largest ‖got − want‖ / ‖want‖ of any array.
func worstDeviation(got, want parameters) (worst float64) {
	for j := range want {
		for name, array := range want[j] {
			worst = max(worst, floats.Distance(got[j][name], array, 2)/floats.Norm(array, 2))
		}
	}
	return worst
}
