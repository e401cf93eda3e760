package actors_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
)

// energyCase draws an energy network, half the time with cycles, and lock-step settings without detection.
func energyCase(t *testing.T, rng *rand.Rand, f family) (*netbuild.Graph, node.Settings) {
	s, g := defaults(), randomGraph(t, rng, f)
	if rng.IntN(2) == 0 {
		g = withCycles(t, rng, g, f)
	}
	s.Seed, s.Algorithm, s.Sync, s.Init = rng.Uint64(), f.algorithm, true, node.InitZero
	s.Rate, s.Tolerance, s.Steps, s.NudgedSteps, s.Beta = 0.1, 0, 10, 5, 0.5
	return g, s
}

// convex draws small weights, under which a smooth network has one minimum.
func convex(network *rig[float64], rng *rand.Rand) {
	for j, state := range network.snapshot(messages.WantParameters, 0) {
		for _, p := range state.Parameters {
			for k := range p.Data {
				p.Data[k] = 0.3 * (rng.Float64() - 0.5)
			}
		}
		if len(state.Parameters) > 0 {
			must(network.t, network.SetParameters(j, state.Parameters))
		}
	}
}

func TestEnergyTrainingEqualsReference(t *testing.T) {
	eachSeed(t, serial(120), func(t *testing.T, rng *rand.Rand) {
		g, s := energyCase(t, rng, family{pick(rng, "eqprop", "stdp"), false})
		s.Rate, s.Steps, s.NudgedSteps = pick(rng, 0.05, 0.3), rng.IntN(8), rng.IntN(5)
		s.Beta, s.Init = pick(rng, 1, 0.1, -0.1, -0.5), pick(rng, node.InitZero, node.InitCarry)
		network := newRig[float64](t, g, s)
		ref := &energyReference{reference: newReference(g, s, network.parameters())}
		for _, rows := range []int{3, 3, 2} {
			batch, learns := randomBatch(rng, g, rows), rng.IntN(2) == 0
			ref.start(batch)
			update := ref.settle(s.Beta)
			residual, energy := ref.measure(s.Beta)
			if !(residual < 100) {
				t.Skip("the steps are unstable, so they magnify rounding")
			}
			if learns {
				network.train(batch)
			} else {
				o := network.settle(batch)
				near(t, "residual and energy", 1e-9, []float64{o.Residual, o.Energy}, []float64{residual, energy})
				ref.nearParameters(t, "update", 1e-9, network.updates(1), update)
				must(t, network.Learn(1))
			}
			for j, state := range network.values() {
				near(t, "value of "+g.Nodes[j].Name, 1e-9, state.Value.Data, matrixOf[float64](ref.values[:rows], j).Data)
				for name, array := range update[j] {
					for k, change := range array {
						ref.theta[j][name][k] += change
					}
				}
			}
			ref.nearParameters(t, "parameter", 1e-9, network.parameters(), ref.theta)
		}
	})
}

func farthest(a, b parameters) (gap float64) {
	for j := range a {
		for name, array := range a[j] {
			for k, x := range array {
				gap = max(gap, math.Abs(x-b[j][name][k]))
			}
		}
	}
	return gap
}

// shrinksTenfold requires a gap to fall in proportion to a setting, down to rounding.
func shrinksTenfold(t *testing.T, gap func(scale float64) float64) {
	t.Helper()
	if coarse, fine := gap(1), gap(0.1); !(fine < 0.15*coarse+1e-9) {
		t.Errorf("the gap is %g, and %g at a tenth", coarse, fine)
	}
}

func TestEqpropTendsToTheGradientOfTheLoss(t *testing.T) {
	eachSeed(t, 8, func(t *testing.T, rng *rand.Rand) {
		g, s := energyCase(t, rng, family{"eqprop", true})
		s.Rate, s.Steps, s.NudgedSteps = 0.7, 60, 60
		batch, weights := randomBatch(rng, g, 1), rng.Uint64()
		run := func(beta float64) *rig[float64] {
			s.Beta = beta
			network := newRig[float64](t, g, s)
			convex(network, rand.New(rand.NewPCG(weights, 0)))
			network.settle(batch)
			return network
		}
		ref := &energyReference{reference: newReference(g, s, run(1e-2).parameters())}
		cost := func() float64 {
			ref.start(batch)
			for range s.Steps {
				ref.step(0)
			}
			_, free := ref.measure(0)
			_, pulled := ref.measure(1)
			return pulled - free
		}
		const h = 1e-6
		want, here := ref.theta.zeros(), cost()
		for j := range want {
			rate := g.Nodes[j].LearningRate
			if rate == 0 {
				rate = s.LearningRate
			}
			for name, array := range ref.theta[j] {
				for k, x := range array {
					array[k] = x + h
					want[j][name][k], array[k] = -rate*(cost()-here)/h, x
				}
			}
		}
		shrinksTenfold(t, func(scale float64) float64 { return farthest(run(1e-2*scale).updates(1), want) })
	})
}

func TestSpikeTimingTendsToEqprop(t *testing.T) {
	eachSeed(t, 12, func(t *testing.T, rng *rand.Rand) {
		g, s := energyCase(t, rng, family{"stdp", true})
		batch := randomBatch(rng, g, 2)
		shrinksTenfold(t, func(scale float64) float64 {
			s.Rate, s.Steps, s.NudgedSteps = 0.05*scale, int(10/scale), int(10/scale)
			var updates []parameters
			for _, s.Algorithm = range []string{"stdp", "eqprop"} {
				network := newRig[float64](t, g, s)
				network.settle(batch)
				updates = append(updates, network.updates(1))
			}
			return farthest(updates[0], updates[1])
		})
	})
}

func TestAutomaticRateSettlesSmoothEnergyNetworks(t *testing.T) {
	const seeds = 100
	for _, sync := range []bool{false, true} {
		settled := 0
		eachSeed(t, seeds, func(t *testing.T, rng *rand.Rand) {
			g, s := energyCase(t, rng, family{"eqprop", true})
			s.Sync, s.Rate, s.Tolerance, s.Steps, s.NudgedSteps = sync, node.Auto, node.Auto, 1000, 1000
			if o := newRig[float64](t, g, s).settle(randomBatch(rng, g, 4)); o.Status == messages.Equilibrium {
				settled++
			} else {
				t.Logf("%v at %.1e", o.Status, o.Residual)
			}
		})
		if t.Logf("sync=%t: %d of %d settled", sync, settled, seeds); settled < seeds*95/100 {
			t.Error("fewer than 95% settled")
		}
	}
}

func TestCenteredNudgeDrawsBothSigns(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	g, s := energyCase(t, rng, family{"eqprop", true})
	s.Centered = true
	network, batch := newRig[float64](t, g, s), randomBatch(rng, g, 2)
	ref, counts := &energyReference{reference: newReference(g, s, network.parameters())}, map[float64]int{}
	for range 100 {
		network.settle(batch)
		for _, beta := range []float64{s.Beta, -s.Beta} {
			if ref.start(batch); farthest(network.updates(1), ref.settle(beta)) < 1e-12 {
				counts[beta]++
			}
		}
	}
	if up, down := counts[s.Beta], counts[-s.Beta]; up+down != 100 || min(up, down) < 30 {
		t.Errorf("%d batches were nudged toward the data, and %d away", up, down)
	}
}

// simulateEnergy is simulate for two phases. Where it observes, it holds the free state to the announcement too.
func simulateEnergy(t *testing.T, rng *rand.Rand, g *netbuild.Graph, s node.Settings, statuses map[messages.Status]int) {
	sim := drawSimulation(rng, g)
	harm := drawDamage(rng, g, sim)
	drawOrder(rng, &s, sim)
	network := newHostedRig[float64](t, g, s, sim)
	ref := &energyReference{reference: newReference(g, s, nil)}
	ctx, cancel := context.WithCancel(network.ctx)
	defer cancel()
	within := s.Tolerance
	if within == node.Auto {
		within = 1e-3
	}
	for range 2 {
		batch, w, observed := randomBatch(rng, g, pick(rng, 1, 2, 3, 5)), &watcher{graph: g, cancel: cancel}, rng.IntN(4) > 0
		ref.theta = network.parameters()
		ref.start(batch)
		var free []sample
		var freeResidual float64
		if network.Observe(nil, false); observed {
			network.Observe(func(e event.Event) {
				if w.observe(e); e.Kind == event.Stepped {
					j, _ := g.Index(e.Actor.Node)
					for row := range batch {
						copy(ref.values[row][j][e.Actor.From:], e.Value.Row(row))
					}
				} else if e.Message == "poll" && free == nil {
					free = ref.state()
					freeResidual, _ = ref.measure(0)
				}
			}, true)
		}
		network.fill(batch)
		silent, struck := harm.begin(true)
		ended, err := network.Settle(ctx, 1)
		o := w.ended(network, ended, err)
		if statuses[o.Status]++; o.Status == messages.Diverged {
			return
		}
		if harm.judge(t, network, o, silent) || struck { // This reference knows no lesions.
			continue
		}
		for j, state := range network.values() {
			for row := range batch {
				copy(ref.values[row][j], state.Value.Row(row))
			}
		}
		residual, energy := ref.measure(s.Beta)
		switch worst := max(residual, freeResidual); {
		case o.Steps > s.Steps+s.NudgedSteps, o.MaxStaleness > s.Staleness:
			t.Fatalf("%d steps at a staleness of %d are over the limits", o.Steps, o.MaxStaleness)
		case o.Status == messages.Equilibrium && !(worst <= within+1e-13):
			t.Fatalf("equilibrium was announced at residuals of %g free and %g nudged", freeResidual, residual)
		case o.Status == messages.StepLimit && observed && worst < s.Tolerance-1e-13:
			t.Fatalf("the step limit was announced at residuals of %g free and %g nudged", freeResidual, residual)
		case !(max(o.Residual, worst, math.Abs(energy)) <= 1e3): // Here the reference may overflow.
			return
		}
		near(t, "residual and energy", 1e-7, []float64{o.Residual, o.Energy}, []float64{residual, energy})
		if observed && s.Algorithm == "eqprop" {
			update := ref.theta.zeros()
			ref.addChange(update, free, s.Beta)
			ref.nearParameters(t, "update", 1e-7, network.updates(1), update)
		}
		must(t, network.Learn(1))
	}
}

func TestNoiseIgnoresSplitAndHost(t *testing.T) {
	eachSeed(t, 24, func(t *testing.T, rng *rand.Rand) {
		g, s := energyCase(t, rng, family{pick(rng, "pc", "eqprop", "stdp"), true})
		s.Temperature, s.Rate = 0.1, 0.01
		sameHistory(t, rng, newHostedRig[float64](t, g, s, drawSimulation(rng, g)), newRig[float64](t, g, s))
		whole, split, batch := newRig[float64](t, splitInto(t, g, 0), s), newRig[float64](t, splitInto(t, g, 1), s), randomBatch(rng, g, 3)
		if residual := max(whole.settle(batch).Residual, split.settle(batch).Residual); !(residual < 1e4) {
			t.Skip("the steps are unstable, so they magnify rounding")
		}
		want := whole.values()
		for j, state := range split.values() {
			near(t, "value of "+g.Nodes[j].Name, 1e-10, state.Value.Data, want[j].Value.Data)
		}
	})
}

// With no weights each hidden unit has the energy s²/2, so its samples have the variance T/(1 − rate/2).
func TestNoiseIsIndependentAndHasItsVariance(t *testing.T) {
	const units, rows = 20, 100
	for _, algorithm := range []string{"pc", "eqprop"} {
		for _, sync := range []bool{true, false} {
			nodes := []netbuild.Node{{Name: "x", Size: 1, Clamped: true}, {Name: "a", Size: units}, {Name: "b", Size: units}, {Name: "y", Size: 1, Clamped: true}}
			for j := range nodes {
				if nodes[j].Energy = algorithm == "eqprop"; j > 0 {
					nodes[j].Parents, nodes[j].LossWeight = []string{"x"}, 1
				}
			}
			g, s := build(t, nodes), defaults()
			s.Algorithm, s.Sync, s.Temperature, s.Rate, s.Steps, s.Beta, s.NudgedSteps = algorithm, sync, 0.3, 0.5, 10, 1, 2
			batch := slices.Repeat([]sample{blank(g)}, rows)
			var draws [][]float64 // by seed, batch and node
			for s.Seed = range 2 {
				network := newRig[float64](t, g, s)
				for range 2 {
					network.settle(batch)
					values := network.values()
					draws = append(draws, values[1].Value.Data, values[2].Value.Data)
				}
			}
			for _, shift := range []int{1, units} { // and by unit and row
				draws = append(draws, slices.Concat(draws[0][shift:], draws[0][:shift]))
			}
			for i, a := range draws {
				for k, b := range draws[:i+1] {
					var moment, want float64
					for u := range a {
						moment += a[u] * b[u] / (units * rows)
					}
					if i == k {
						want = s.Temperature / (1 - s.Rate/2)
					}
					near(t, fmt.Sprintf("%s, sync=%t: moment of draws %d and %d", algorithm, sync, i, k), 0.05, []float64{moment}, []float64{want})
				}
			}
		}
	}
}

func TestEnergyStepsAllocateNothing(t *testing.T) {
	if underRace() {
		t.Skip("the race detector changes what is allocated")
	}
	for _, algorithm := range []string{"eqprop", "stdp"} {
		for _, temperature := range []float64{0, 0.1} {
			allocations := func(steps int) float64 {
				rng := rand.New(rand.NewPCG(0, 0))
				g, s := energyCase(t, rng, family{algorithm, true})
				s.Rate, s.Temperature, s.Steps, s.NudgedSteps = 1e-3, temperature, steps, steps
				network, batch := newRig[float32](t, g, s), randomBatch(rng, g, 4)
				return testing.AllocsPerRun(5, func() { network.settle(batch) })
			}
			if few, many := allocations(5), allocations(105); many > few+10 {
				t.Errorf("%s at temperature %g: %v allocations in 10 steps, and %v in 210", algorithm, temperature, few, many)
			}
		}
	}
}
