package runner

import (
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/settle-sim/settle/actors/algorithm"
)

// eachAdditive runs a test with the settings of every algorithm that takes replicas and batches in flight, and of the
// other ways in which a node learns.
func eachAdditive(t *testing.T, test func(t *testing.T, overrides ...string)) {
	const chain, graph = "network.hidden=[5, 3]", "network.nodes=[{name: x}, {name: y, parents: [h]}, {name: g, size: 3, parents: [x"
	cases := map[string][]string{
		"noise":  {chain, "inference.temperature=0.01"},
		"nudge":  {chain, "inference.beta=0.5", "inference.nudge=centered"},
		"frozen": {chain, "network.feedback=random", "network.form=pre", "network.split=2"},
		"cycle":  {graph + ", h]}, {name: h, size: 3, parents: [g], activation: tanh}]", "learning.loop_norm=0.2"},
		"sum":    {graph + "]}, {name: h, size: 3, parents: [g], function: sum, phi: 'w*tanh(a)', psi: s+b}]"},
		"skip":   {graph + "]}, {name: h, size: 3, parents: [g], skip: [g], activation: tanh}]"},
	}
	for _, name := range algorithm.Names() {
		if a := algorithm.Find(name); a.Additive && a.Energy {
			cases[name] = []string{chain, "algorithm=" + name, "network.kind=energy"}
		} else if a.Additive {
			cases[name] = []string{chain, "algorithm=" + name}
		}
	}
	for name, overrides := range cases {
		t.Run(name, func(t *testing.T) { test(t, overrides...) })
	}
}

// fixedSteps makes a row's settling independent of the other rows, and of earlier batches.
func fixedSteps(overrides []string) []string {
	if slices.Contains(overrides, "algorithm=z-il") {
		return append(overrides, "precision=float64")
	}
	return append(overrides, "precision=float64", "inference.rate=0.005", "inference.tolerance=0")
}

// numbersOf lists all parameters of a network.
func numbersOf(n *Network) (numbers []float64) {
	for _, name := range n.Nodes()[1:] {
		p := must(n.Parameters(name))
		for _, parent := range n.Nodes() {
			numbers = append(numbers, slices.Concat(p.Weights[parent]...)...)
		}
		numbers = append(numbers, p.Bias...)
	}
	return numbers
}

func trained(t *testing.T, overrides ...string) (*Result, []float64) {
	n := start(t, slices.Concat(short, overrides)...)
	return must(n.Train(t.Context(), Options{})), numbersOf(n)
}

func expectNear(t *testing.T, got, want []float64, within float64) {
	t.Helper()
	if len(want) == 0 || !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= within }) {
		t.Errorf("got\n%v, want\n%v", got, want)
	}
}

// The last batch has one row and a full one three, so that some replicas go without.
func TestReplicasLearnWhatOneDoes(t *testing.T) {
	eachAdditive(t, func(t *testing.T, overrides ...string) {
		overrides = append(fixedSteps(overrides), "learning.optimizer=sgd")
		one, want := trained(t, overrides...)
		for _, replicas := range []string{"replicas=2", "replicas=5"} {
			several, got := trained(t, append(overrides, replicas)...)
			expectNear(t, append(got, several.Test.Loss), append(want, one.Test.Loss), 1e-11)
		}
	})
}

// The reference keeps every version of the parameters, and has a plain network find each batch's update from the right one.
func TestBatchesInFlightLearnFromTheVersionThatTheyStartedWith(t *testing.T) {
	t.Run("sgd", func(t *testing.T) { testVersions(t, "learning.optimizer=sgd", 0) })
	t.Run("adam", func(t *testing.T) { testVersions(t, "learning.optimizer=adam", 0.9+0.81) })
}

// ahead is how many times its last update a version is moved beyond the parameters.
func testVersions(t *testing.T, optimizer string, ahead float64) {
	const lanes, batches = 3, 8
	eachAdditive(t, func(t *testing.T, overrides ...string) {
		if slices.Contains([]string{"noise", "nudge", "cycle"}, path.Base(t.Name())) {
			t.Skip("the reference has other draws, and cannot limit a norm")
		}
		// One batch is the whole epoch, so that the order of the rows does not matter.
		overrides = append(fixedSteps(overrides), "learning={batch: 7, epochs: 8, rate: 0.05}", optimizer)
		_, got := trained(t, append(overrides, fmt.Sprint("learning.in_flight=", lanes))...)

		plain := start(t, slices.Concat(short, overrides)...)
		names := plain.Nodes()[1:]
		read := func() (version []Parameters) {
			for _, name := range names {
				version = append(version, must(plain.Parameters(name)))
			}
			return version
		}
		versions, want := [][]Parameters{read()}, numbersOf(plain)
		set := func(numbers []float64) {
			for i, p := range read() {
				for _, parent := range plain.Nodes() {
					for _, row := range p.Weights[parent] {
						numbers = numbers[copy(row, numbers):]
					}
				}
				numbers = numbers[copy(p.Bias, numbers):]
				must(0, plain.SetParameters(names[i], p))
			}
		}
		for batch := range batches {
			for i, p := range versions[max(0, batch-lanes+1)] {
				must(0, plain.SetParameters(names[i], p))
			}
			before := numbersOf(plain)
			must(plain.Step(t.Context()))
			must(0, plain.Learn())
			version := numbersOf(plain)
			for i, after := range version {
				want[i] += after - before[i]
				version[i] = want[i] + ahead*(after-before[i])
			}
			set(version)
			versions = append(versions, read())
		}
		expectNear(t, got, want, 1e-7) // Adam magnifies the rounding of a gradient near 0.
	})
}

func TestReplicasAndBatchesInFlightResumeExactly(t *testing.T) {
	eachAdditive(t, func(t *testing.T, overrides ...string) {
		expectResumable(t, experimentOf(append(overrides, "replicas=2", "learning={in_flight: 3, batch: 2, epochs: 4, rate: 0.05}")...))
	})
	for _, more := range []string{"inference={schedule: waves}", "inference.init=carry", "learning.patience=2"} {
		expectResumable(t, experimentOf("network.hidden=[5, 3]", "replicas=3", "learning={in_flight: 2, batch: 2, epochs: 4, rate: 0.05}", more))
	}
}

func TestWorkersDoNotChangeTheBytesOfReplicasInFlight(t *testing.T) {
	for _, network := range []string{"inference={schedule: waves, steps: 100}", "network.kind=energy"} {
		run := func(workers string) *Result {
			e := experimentOf("network.hidden=[5, 3]", "network.split=3", network, "replicas=2", "learning.in_flight=3", workers)
			return must(Run(t.Context(), e, Options{Out: t.TempDir()}))
		}
		want, got := run("workers=0"), run("workers=4")
		expectSameRun(t, got, want)
		// On three workers one replica has two, and on one they share it.
		const longer = "learning.epochs=4"
		expectSameRun(t, must(Resume(t.Context(), got.Out, longer, "workers=3")), must(Resume(t.Context(), want.Out, longer, "workers=1")))
	}
}

func TestBatchesInFlightHideDelay(t *testing.T) {
	ticks := func(lanes string) float64 {
		result, _ := trained(t, "network.hidden=[5, 3]", "learning={batch: 1, epochs: 2}", "runtime=simulated", "simulation.delay=10", lanes)
		return *result.Ticks
	}
	if one, seven := ticks("learning.in_flight=1"), ticks("learning.in_flight=7"); seven > one/3 {
		t.Errorf("seven batches in flight took %v ticks, and one %v", seven, one)
	}
}

func TestDivergenceDropsTheBatchesInFlight(t *testing.T) {
	n := start(t, append(slices.Clone(short), "network.hidden=[3]", "network.activation=identity", "replicas=2",
		"learning={optimizer: sgd, rate: 1e6, batch: 1, epochs: 20, in_flight: 3}")...)
	if result := must(n.Train(t.Context(), Options{})); result.Status != Diverged || n.engine.Flying() > 0 {
		t.Errorf("got %+v, with %d batches in flight", result, n.engine.Flying())
	}
}

func TestReplicasThatCannotWorkAreRefused(t *testing.T) {
	for want, overrides := range map[string][]string{
		"equal shares":             {"replicas=2", "workers=3"},
		"cannot share them":        {"replicas=2", "algorithm=ipc"},
		"cannot come late":         {"learning.in_flight=2", "algorithm=ipc"},
		"a pin counts within each": {"replicas=2", "workers=2", "network.nodes.y.worker=2"},
	} {
		_, err := Build(t.Context(), experimentOf(overrides...))
		if _, refused := errors.AsType[*InputError](err); !refused || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", overrides, err, want)
		}
	}
}
