package runner

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// everyEdgeCut puts the nodes of a chain on two workers in turn.
var everyEdgeCut = []string{
	"data.train=iris", "network.hidden=[5,4]", "learning.batch=60", "learning.epochs=1", "workers=2",
	"network.nodes.x.worker=1", "network.nodes.h1.worker=2", "network.nodes.h2.worker=1", "network.nodes.y.worker=2",
}

const hostileLinks = "simulation={jitter: 1, drop: 0.2, duplicate: 0.2, bandwidth: 5000}"

func TestFaultsOnWorkersLinksKeepTheBytesOfLockStep(t *testing.T) {
	for _, schedule := range []string{"inference.schedule=waves", "inference={schedule: sync, steps: 6}"} {
		var models [2][]byte
		var messages [2]int64
		for i, faults := range []string{"simulation.drop=0", hostileLinks} {
			dir := t.TempDir()
			n := start(t, append(slices.Clone(everyEdgeCut), schedule, faults)...)
			messages[i] = must(n.Train(t.Context(), Options{Out: dir})).Messages
			models[i] = must(os.ReadFile(filepath.Join(dir, "model.safetensors")))
			n.Close()
			must(Resume(t.Context(), dir, "simulation.delay=0.1", "learning.epochs=1"))
		}
		if !slices.Equal(models[0], models[1]) || messages[1] <= messages[0] {
			t.Errorf("%s: the models are equal: %v; the messages are %v", schedule, slices.Equal(models[0], models[1]), messages)
		}
	}
}

func TestAsynchronyOnFaultyLinksFindsTheEquilibrium(t *testing.T) {
	var phases [2]*Phase
	lost := 0
	for i, faults := range []string{"simulation.drop=0", hostileLinks} {
		n := start(t, append(slices.Clone(everyEdgeCut), "inference={schedule: async, tolerance: 1e-4}", "network.hidden_loss_weight=10", faults)...)
		n.Observe(func(e Event) {
			if e.Lost {
				lost++
			}
		})
		phases[i] = must(n.Step(t.Context()))
	}
	if phases[1].Status != Equilibrium || phases[1].Residual > 1e-4 || lost == 0 {
		t.Fatalf("after %d losses, the phase is at %s with a residual of %v", lost, phases[1].Status, phases[1].Residual)
	}
	for _, name := range []string{"h1", "h2"} {
		want, got := slices.Concat(phases[0].Nodes[name].Value...), slices.Concat(phases[1].Nodes[name].Value...)
		if !slices.EqualFunc(want, got, func(a, b float64) bool { return max(a-b, b-a) < 1e-4 }) {
			t.Errorf("%s rests at %v, want %v", name, got, want)
		}
	}
}

func TestATickOnWorkersIsAMillisecond(t *testing.T) {
	n := start(t, append(slices.Clone(everyEdgeCut), "simulation.edges=[{from: h1, to: h2, delay: 20}]")...)
	values := 0
	n.Observe(func(e Event) {
		if e.Message != "value" || e.Actor.Node != "h1" {
			return
		}
		values++
		if took := e.End - e.Start; took < 20_000 {
			t.Errorf("a value took %v µs", took)
		}
	})
	if must(n.Step(t.Context())); values == 0 {
		t.Error("no value was seen")
	}
}

func TestConditionsThatWorkersCannotHaveAreRefused(t *testing.T) {
	for setting, want := range map[string]string{
		"simulation.slow={h1: 3}":                          "has no effect without runtime: simulated",
		"simulation.edges=[{between: [h1, h9], delay: 1}]": `no node "h9"`,
	} {
		e := NewExperiment()
		must(0, e.Override(append(slices.Clone(everyEdgeCut), setting)...))
		if _, err := Build(t.Context(), e); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "refuses") {
			t.Errorf("%s gave %v, want %q", setting, err, want)
		}
	}
}
