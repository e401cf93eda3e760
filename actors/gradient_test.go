package actors_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/messages"
)

// slopes returns scale × the central differences of the energy by each of xs.
func (r *reference) slopes(xs []float64, scale float64) []float64 {
	const h = 1e-6
	slopes := make([]float64, len(xs))
	for i, x := range xs {
		xs[i] = x + h
		above := r.energy()
		xs[i] = x - h
		slopes[i] = scale * (above - r.energy()) / (2 * h)
		xs[i] = x
	}
	return slopes
}

// fromRandomValues runs a phase of that many steps from random hidden values, where it leaves the reference.
func fromRandomValues(t *testing.T, rng *rand.Rand, algorithm string, steps int) (*rig[float64], *reference, actors.Outcome) {
	s := randomSettings(rng, algorithm)
	s.Rate, s.Tolerance, s.Steps, s.Sync, s.Staleness = 1e-3, 0, steps, s.Sync || steps > 0, 0
	g := randomGraph(t, rng, family{})
	network, batch := newRig[float64](t, g, s), randomBatch(rng, g, 1+rng.IntN(3))
	ref := newReference(g, s, network.parameters())
	ref.start(batch)
	ref.values = batch
	for j, n := range g.Nodes {
		if n.Hidden() && algorithm != "bp" {
			must(t, network.SetValue(j, matrixOf[float64](batch, j)))
		}
	}
	return network, ref, network.settle(batch)
}

func TestUpdatesMatchFiniteDifferences(t *testing.T) {
	eachSeed(t, serial(100), func(t *testing.T, rng *rand.Rand) {
		network, ref, outcome := fromRandomValues(t, rng, pick(rng, "pc", "bp"), 0)
		near(t, "energy", 1e-10, []float64{outcome.Energy}, []float64{ref.energy()})
		want := ref.theta.zeros()
		for j := range want {
			for name, array := range ref.theta[j] {
				want[j][name] = ref.slopes(array, -1)
			}
		}
		got := network.updates(1)
		for j := range got {
			for _, array := range got[j] {
				for i := range array {
					array[i] /= cmp.Or(ref.Nodes[j].LearningRate, ref.LearningRate)
				}
			}
		}
		ref.nearParameters(t, "update per unit of rate", 1e-6, got, want)
	})
}

func TestValueGradientsMatchFiniteDifferences(t *testing.T) {
	eachSeed(t, serial(100), func(t *testing.T, rng *rand.Rand) {
		network, ref, _ := fromRandomValues(t, rng, "pc", 1)
		for j, state := range network.values() {
			for row := 0; row < ref.rows && ref.Nodes[j].Hidden(); row++ {
				got, before := state.Value.Row(row), ref.values[row][j]
				for u := range got {
					got[u] = (before[u] - got[u]) / ref.Rate
				}
				near(t, "g of "+ref.Nodes[j].Name, 1e-6, got, ref.slopes(before, float64(ref.rows)))
			}
		}
	})
}

func TestLockStepTrainingEqualsReference(t *testing.T) {
	statuses := map[messages.Status]int{}
	eachSeed(t, serial(200), func(t *testing.T, rng *rand.Rand) {
		s := randomSettings(rng, "pc", "pc", "pc-e", "pc-e", "bp")
		s.Sync, s.Staleness, s.Steps = true, 0, pick(rng, 1, 2, 7, 30)
		s.Rate, s.Momentum, s.Tolerance = 0.01, pick(rng, 0, 0.6), pick(rng, 0, 0.011, 0.11, 0.51)
		s.Optimizer, s.WeightDecay = pick(rng, "sgd", "adam", "adamw"), pick(rng, 0, 0.1)
		g := randomGraph(t, rng, family{s.Algorithm, s.Tolerance != 0}) // Under a tolerance, slopes at kinks are multipliers.
		network := newRig[float64](t, g, s)
		ref := newReference(g, s, network.parameters())
		for number := range 4 {
			batch, schedule := randomBatch(rng, g, 1+rng.IntN(5)), 0.5+rng.Float64()
			outcome := network.settle(batch)
			ref.start(batch)
			ref.settle()
			residual, _ := ref.measure()
			if !(residual < 1e4) {
				t.Skip("the steps are unstable, so they magnify rounding")
			}
			at := fmt.Sprint("batch ", number, ": ")
			for j, state := range network.values() {
				for row := range batch {
					if g.Nodes[j].Hidden() {
						near(t, at+"value of "+g.Nodes[j].Name, 1e-8, state.Value.Row(row), ref.values[row][j])
					}
					if s.Algorithm == "pc-e" && g.Nodes[j].Loss == "squared" {
						near(t, at+"error of "+g.Nodes[j].Name, 1e-8, state.Error.Row(row), ref.errors[row][j])
					}
				}
			}
			near(t, at+"residual, energy", 1e-8, []float64{outcome.Residual, outcome.Energy}, []float64{residual, ref.energy()})
			want := messages.StepLimit
			if s.Algorithm == "bp" || s.Tolerance > 0 && residual <= s.Tolerance {
				want = messages.Equilibrium
			}
			if statuses[want]++; outcome.Status != want {
				t.Fatalf("%sstatus %v, want %v", at, outcome.Status, want)
			}
			ref.nearParameters(t, at+"update", 1e-8, network.updates(schedule), ref.learn(schedule))
			must(t, network.Learn(schedule))
			ref.nearParameters(t, at+"parameter", 1e-8, network.parameters(), ref.theta)
			if rng.IntN(2) == 0 {
				checkPrediction(t, network, ref, randomBatch(rng, g, 1+rng.IntN(8)))
			}
		}
	})
	t.Log("batches:", statuses)
}

func checkPrediction(t *testing.T, network *rig[float64], ref *reference, batch []sample) {
	network.fill(batch)
	outcome := network.ended(network.Predict(network.ctx, true))
	states, score := network.snapshot(messages.WantOutputs, 0), 0.0
	for row, data := range batch {
		free := append(sample{}, data...)
		ref.sweep(free, true)
		for j, n := range ref.Nodes {
			if !n.Output() {
				continue
			}
			near(t, "prediction of "+n.Name, 1e-8, states[j].Value.Row(row), free[j])
			for u := range n.Size {
				l, _, _ := lossOf(n.Loss, data[j][u], free[j][u])
				score += n.LossWeight * l / float64(len(batch))
			}
		}
	}
	near(t, "loss of the prediction", 1e-8, []float64{outcome.Energy}, []float64{score})
}
