package runner

import (
	"io"
	"slices"
	"strings"
	"testing"
)

// A requeued job resumes with the command's own experiment, and perhaps on other machines.
func TestResumingKeepsADerivedNumberOfReplicas(t *testing.T) {
	run := func(options Options, overrides ...string) (*Result, int) {
		e := NewExperiment()
		must(0, e.Override(append(overrides, "data.train=digits", "network.hidden=[128, 128]", "learning.batch=1024", "learning.schedule=constant")...))
		result := must(Run(t.Context(), e, options))
		return result, strings.Count(string(contentOf(options.Out, "experiment.yaml")), "\nreplicas: 2\n")
	}
	for _, workers := range [][2]string{{"workers=2", "workers=0"}, {"workers=0", "workers=2"}} {
		want, spread := run(Options{Out: t.TempDir()}, workers[0], "learning.epochs=2")
		if (spread > 0) != (workers[0] == "workers=2") {
			t.Skip("the cost model sees no use for two replicas on this machine")
		}
		got, _ := run(Options{Out: t.TempDir()}, workers[0], "learning.epochs=1")
		got, _ = run(Options{Out: got.Out, Resume: true}, workers[1], "learning.epochs=2")
		expectSameRun(t, got, want)
	}
}

func TestATraceDoesNotChangeAResumedSimulationInFlight(t *testing.T) {
	run := func(epochs string, options Options) *Result {
		return must(Run(t.Context(), experimentOf("network.hidden=[5, 3]", "runtime=simulated", "simulation={delay: 2, jitter: 3}",
			"learning={batch: 1, in_flight: 3, schedule: constant}", epochs), options))
	}
	want := run("learning.epochs=2", Options{Out: t.TempDir(), Trace: io.Discard})
	got := run("learning.epochs=2", Options{Out: run("learning.epochs=1", Options{Out: t.TempDir()}).Out, Resume: true, Trace: io.Discard})
	warned := func(w string) bool { return strings.Contains(w, "there is no trace") }
	if slices.ContainsFunc(want.Warnings, warned) || !slices.ContainsFunc(got.Warnings, warned) {
		t.Errorf("the new run warned %q, and the resumed one %q", want.Warnings, got.Warnings)
	}
	got.Warnings = slices.DeleteFunc(got.Warnings, warned)
	expectSameRun(t, got, want)
}

// session uses a network in every way between its trainings, and returns all numbers that it saw.
func session(t *testing.T, overrides ...string) (seen []float64) {
	n := start(t, slices.Concat(short, fixedSteps(overrides), []string{"network.hidden=[5, 3]", "learning.batch=2"})...)
	look := func() {
		seen = slices.Concat(seen, numbersOf(n), slices.Concat(must(n.Predict(t.Context(), map[string]Rows{"x": {{0, 1}, {1, 0}, {2, 2}}}))["y"]...))
	}
	train := func() {
		must(n.Train(t.Context(), Options{}))
		look()
	}
	train()
	must(0, n.SetValue("h1", Rows{{1, 0, 1, 0, 1}, {0, 1, 0, 1, 0}}))
	train()
	p := must(n.Parameters("h2"))
	p.Bias[0] = 3
	must(0, n.SetParameters("h2", p))
	train()
	for range 2 {
		must(n.Step(t.Context()))
		seen = slices.Concat(seen, slices.Concat(must(n.Value("h1"))...))
		must(0, n.Learn())
		look()
	}
	train()
	return seen
}

func TestReplicasFollowWhatTheCallerSets(t *testing.T) {
	for _, lanes := range []string{"learning.in_flight=1", "learning.in_flight=3"} {
		want := session(t, lanes)
		expectNear(t, session(t, lanes, "replicas=3"), want, 1e-9)
		expectNear(t, session(t, lanes, "replicas=2", "workers=2"), want, 1e-9)
		expectNear(t, session(t, lanes, "replicas=2", "runtime=simulated", "simulation={delay: 1, jitter: 5, drop: 0.3}"), want, 1e-9)
	}
}

// An older version that outlived a change of the parameters would make the next training differ from a new network's.
func TestNoVersionInFlightOutlivesAChangeOfParameters(t *testing.T) {
	changes := map[string]func(n *Network){
		"set": func(n *Network) {
			for _, name := range n.Nodes()[1:] {
				must(0, n.SetParameters(name, must(n.Parameters(name))))
			}
		},
		"learn": func(n *Network) {
			must(n.Step(t.Context()))
			must(0, n.Learn())
		},
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			settings := slices.Concat(short, fixedSteps([]string{"network.hidden=[5, 3]", "learning={optimizer: sgd, batch: 7, epochs: 5, in_flight: 3}"}))
			used, fresh := start(t, settings...), start(t, settings...)
			must(used.Train(t.Context(), Options{}))
			change(used)
			for _, name := range used.Nodes()[1:] {
				must(0, fresh.SetParameters(name, must(used.Parameters(name))))
			}
			must(used.Train(t.Context(), Options{}))
			must(fresh.Train(t.Context(), Options{}))
			expectNear(t, numbersOf(used), numbersOf(fresh), 1e-11)
		})
	}
}
