package runner_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/runner"
)

// flowers is a chain whose settings each test overrides. It is simulated, so that async repeats.
const flowers = `
data: {train: iris}
runtime: simulated
learning: {batch: 4}
`

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// chainOf is the setting for so many hidden nodes of one size.
func chainOf(depth, size int) string {
	return "network.hidden=[" + strings.Repeat(fmt.Sprint(size, ","), depth-1) + fmt.Sprint(size, "]")
}

func stepOf(t *testing.T, text, settings string) *runner.Phase {
	t.Helper()
	return sure(runner.Step(t.Context(), experimentOf(t, text, strings.Fields(settings)...)))
}

func TestAutoRateDescendsAtAnyStaleness(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		settings := fmt.Sprintf("seed=%d precision=float64 inference.schedule=async %s network.activation=%s network.hidden_loss_weight=%g %s "+
			"inference.staleness=%s simulation.delay=%d simulation.jitter=%d",
			seed, chainOf(oneOf(random, 1, 3, 6), oneOf(random, 1, 4)), oneOf(random, "identity", "tanh"), oneOf(random, 0.01, 1, 100),
			oneOf(random, "algorithm=pc", "algorithm=pc-e", "network.hidden_loss=quartic"),
			oneOf(random, "1", "2", "8", "unbounded"), oneOf(random, 1, 4, 32), oneOf(random, 0, 0, 5))
		first, last := stepOf(t, flowers, settings+" inference.steps=0"), stepOf(t, flowers, settings)
		if last.Status == runner.Diverged || !(last.Energy <= first.Energy) {
			t.Errorf("%s: %s, and the energy went from %g to %g", settings, last.Status, first.Energy, last.Energy)
		}
	}
}

func TestStaleLinearChainSettles(t *testing.T) {
	for _, staleness := range []string{"2", "unbounded"} {
		phase := stepOf(t, flowers, chainOf(6, 4)+" network.activation=identity network.hidden_loss_weight=1 simulation.delay=4 "+
			"inference.schedule=async inference.steps=20000 inference.staleness="+staleness)
		if phase.Status != runner.Equilibrium {
			t.Errorf("staleness %s: %s at a residual of %g", staleness, phase.Status, phase.Residual)
		}
	}
}

func TestFlatHiddenLossesSettle(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		settings := fmt.Sprintf("seed=%d %s inference.schedule=%s network.hidden_loss=%s network.hidden_loss_weight=%d inference.init=%s",
			seed, chainOf(oneOf(random, 1, 2), 16), oneOf(random, "async", "sync", "waves"), oneOf(random, "quartic", "quartic", "(a-b)^6"),
			oneOf(random, 1, 100, 1000), oneOf(random, "forward", "forward", "zero"))
		if phase := stepOf(t, flowers, settings); phase.Status != runner.Equilibrium {
			t.Errorf("%s: %s at a residual of %g", settings, phase.Status, phase.Residual)
		}
	}
}

// scalarGraph has layers of scalar nodes, each with three random parents in the layer before.
func scalarGraph(random *rand.Rand, layers, width int, scale float64) string {
	var data, nodes strings.Builder
	for layer := range layers {
		for i := range width {
			name := fmt.Sprintf("n%d_%d", layer, i)
			if layer == 0 || layer == layers-1 {
				fmt.Fprintf(&data, "    %s: [[%f]]\n", name, scale*random.NormFloat64())
			}
			if layer == 0 {
				fmt.Fprintf(&nodes, "    - {name: %s}\n", name)
				continue
			}
			var parents []string
			for _, p := range random.Perm(width)[:3] {
				parents = append(parents, fmt.Sprintf("n%d_%d", layer-1, p))
			}
			fmt.Fprintf(&nodes, "    - {name: %s, size: 1, parents: [%s]}\n", name, strings.Join(parents, ", "))
		}
	}
	return "runtime: simulated\ndata:\n  inline:\n" + data.String() + "network:\n  nodes:\n" + nodes.String()
}

func TestAutoToleranceIsReachableInScalarGraphs(t *testing.T) {
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 2))
		scale, weight := oneOf(random, 1, 1, 0.01, 100), oneOf(random, 1, 1, 100, 1000, 10000)
		text := scalarGraph(random, 5, 30, scale)
		settings := fmt.Sprintf("seed=%d inference.schedule=%s network.activation=%s network.hidden_loss_weight=%d inference.steps=5000",
			seed, oneOf(random, "async", "sync"), oneOf(random, "identity", "silu"), weight)
		if phase := stepOf(t, text, settings); phase.Status != runner.Equilibrium {
			t.Errorf("%s at scale %g: %s at a residual of %g", settings, scale, phase.Status, phase.Residual)
		}
	}
}

// The values must be as near to those of float64 as the tolerance, or else a few roundings, can account for.
func TestAutoToleranceIsNoLooserThanRounding(t *testing.T) {
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 3))
		weight := oneOf(random, 1000.0, 10000)
		settings := fmt.Sprintf("seed=%d %s learning.batch=32 inference.schedule=%s network.hidden_loss_weight=%g",
			seed, chainOf(oneOf(random, 1, 2, 3), 32), oneOf(random, "async", "sync"), weight)
		got, want := stepOf(t, flowers, settings), stepOf(t, flowers, settings+" precision=float64")
		var largest, gap float64
		for name, state := range want.Nodes {
			if strings.HasPrefix(name, "h") {
				largest = max(largest, floats.Norm(slices.Concat(state.Value...), math.Inf(1)))
				gap = max(gap, farthest(got.Nodes[name].Value, state.Value))
			}
		}
		ulp := 0x1p-23 * largest
		if got.Status != runner.Equilibrium || got.Residual > max(1e-3, 4*weight*ulp) || gap > 8*max(ulp, 1e-3/weight) {
			t.Errorf("%s: %s at a residual of %g, and %g from float64, where an ulp is %g", settings, got.Status, got.Residual, gap, ulp)
		}
	}
}

// loops are the hidden nodes and the output of graphs with cycles.
var loops = map[string]string{
	"a pair":             "{name: h, size: 8, parents: [x, g]}, {name: g, size: 8, parents: [h]}, {name: y, parents: [g], loss: cross-entropy}",
	"a ring":             "{name: a, size: 8, parents: [x, c]}, {name: b, size: 8, parents: [a]}, {name: c, size: 8, parents: [b]}, {name: y, parents: [c], loss: cross-entropy}",
	"side by side":       "{name: a, size: 8, parents: [x, b]}, {name: b, size: 8, parents: [x, a]}, {name: y, parents: [a, b], loss: cross-entropy}",
	"through the output": "{name: h, size: 8, parents: [x, y]}, {name: y, parents: [h], loss: cross-entropy}",
}

// blobs writes three classes that lie far apart, and returns an experiment on them.
func blobs(t *testing.T, nodes string) string {
	t.Helper()
	random, table := rand.New(rand.NewPCG(0, 4)), []byte("a,b,c,kind\n")
	for row := range 180 {
		cells := [3]float64{0.5 * random.NormFloat64(), 0.5 * random.NormFloat64(), 0.5 * random.NormFloat64()}
		cells[row%3] += 5
		table = fmt.Appendf(table, "%.2f,%.2f,%.2f,k%d\n", cells[0], cells[1], cells[2], row%3)
	}
	path := filepath.Join(t.TempDir(), "blobs.csv")
	sure(0, os.WriteFile(path, table, 0o600))
	return fmt.Sprintf("data: {train: %q}\nruntime: simulated\nlearning: {rate: 0.01, epochs: 10}\n"+
		"network: {activation: tanh, nodes: [{name: x}, %s]}", path, nodes)
}

func TestCyclicGraphsLearnAndPredict(t *testing.T) {
	for name, nodes := range loops {
		text := blobs(t, nodes)
		for seed := range 4 {
			settings := fmt.Sprintf("seed=%d inference.schedule=%s network.hidden_loss_weight=%d", seed, []string{"async", "sync"}[seed%2], []int{100, 1}[seed/2])
			r := sure(runner.Run(t.Context(), experimentOf(t, text, strings.Fields(settings)...), runner.Options{}))
			if r.Test.Accuracy < 0.98 || r.EquilibriumShare < 1 || r.Test.EquilibriumShare < 1 {
				t.Errorf("%s, %s: %g of the batches settled, and the test gave %+v", name, settings, r.EquilibriumShare, r.Test)
			}
		}
	}
}

func TestLearningKeepsToTheLoopNorm(t *testing.T) {
	text := blobs(t, loops["a pair"])
	closing := func(n *runner.Network) []float64 { return slices.Concat(sure(n.Parameters("h")).Weights["g"]...) }
	trained := func(settings ...string) *runner.Network {
		n := networkOf(t, text, append(settings, "precision=float64", "inference.schedule=sync", "learning.epochs=2")...)
		sure(n.Train(t.Context(), runner.Options{}))
		return n
	}
	if norm := floats.Norm(closing(trained("learning.loop_norm=0")), 2); norm < 0.5 {
		t.Errorf("without a limit the norm is only %g", norm)
	}
	for _, split := range []string{"network.split=8", "network.split=3"} {
		n := trained("learning.loop_norm=0.3", split)
		want := closing(n)
		if norm := floats.Norm(want, 2); norm < 0.25 || norm > 0.3+1e-12 {
			t.Errorf("%s: the norm is %g", split, norm)
		}
		floats.Add(want, slices.Concat(sure(n.Step(t.Context())).Nodes["h"].Update.Weights["g"]...))
		sure(0, n.Learn())
		if got := closing(n); !floats.EqualApprox(got, want, 1e-12) {
			t.Errorf("%s: learning gave %v, but the update shown leads to %v", split, got, want)
		}
	}
}

// Once a graph fits its one sample, all feedback is rounding.
func TestAutoToleranceIsReachableAsErrorsVanish(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 5))
		settings := fmt.Sprintf("seed=%d inference.schedule=%s learning.optimizer=sgd learning.rate=0.2 learning.epochs=150", seed, oneOf(random, "async", "sync"))
		r := sure(runner.Run(t.Context(), experimentOf(t, scalarGraph(random, 4, 4, 0.5), strings.Fields(settings)...), runner.Options{}))
		if r.Status != runner.Finished || r.EquilibriumShare < 1 {
			t.Errorf("%s: %s with %q", settings, r.Status, r.Warnings)
		}
	}
}
