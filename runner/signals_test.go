package runner

import (
	"slices"
	"strings"
	"testing"
)

var longSettling = []string{
	"data.train=iris", "network.hidden=[48,48]", "network.hidden_loss_weight=10", "inference.step_rule=gentle",
	"learning.batch=60", "learning.epochs=1", "learning.optimizer=sgd",
}

func trainedWith(t *testing.T, overrides string) (*Result, []float64) {
	n := start(t, slices.Concat(longSettling, strings.Fields(overrides))...)
	return must(n.Train(t.Context(), Options{})), numbersOf(n)
}

func TestCheapSignalsLearnTheSameFromFewerBytesOnEveryHost(t *testing.T) {
	sent := func(r *Result) (bytes uint64) {
		for _, w := range r.Workers {
			bytes += w.BytesSent
		}
		return bytes
	}
	const apart = "workers=4 replicas=1" // Each actor has a worker, so every signal crosses.
	const faults = " simulation.delay=1 simulation.jitter=2 simulation.drop=0.1 simulation.duplicate=0.1"
	for _, host := range []string{"runtime=live", "runtime=simulated" + faults, apart, "workers=2 replicas=2 learning.in_flight=2"} {
		exact, want := trainedWith(t, host+" inference.schedule=async")
		for _, keys := range []string{" signals.bits=4", " signals.bits=2 signals.threshold=1e-4"} {
			cheap, got := trainedWith(t, host+keys)
			expectNear(t, got, want, 1e-4)
			if cheap.EquilibriumShare != 1 || cheap.Bytes > exact.Bytes/2 || host == apart && sent(cheap) > sent(exact)/2 {
				t.Errorf("%s%s settles %v on %d of %d bytes, and workers send %d of %d",
					host, keys, cheap.EquilibriumShare, cheap.Bytes, exact.Bytes, sent(cheap), sent(exact))
			}
		}
	}
}

func TestAThresholdThatLeavesNothingOutChangesNoResult(t *testing.T) {
	_, want := trainedWith(t, "runtime=simulated network.split=16")
	_, got := trainedWith(t, "runtime=simulated network.split=16 signals.threshold=1e-300")
	expectNear(t, got, want, 0)
}

func TestCheapSignalsAreRefusedWhereRemaindersHaveNoTurn(t *testing.T) {
	for overrides, want := range map[string]string{
		"signals.bits=4 inference.schedule=sync":         "signals.bits: under sync and waves",
		"signals.threshold=0.1 inference.schedule=waves": "signals.threshold: under sync and waves",
		"signals.bits=4 algorithm=bp":                    "bp needs each signal to be exact",
		"signals.bits=4 algorithm=z-il":                  "z-il needs each signal to be exact",
		"signals.bits=17":                                "out of range",
	} {
		e := NewExperiment()
		err := e.Override(strings.Fields("data.train=iris " + overrides)...)
		if err == nil {
			_, err = Build(t.Context(), e)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", overrides, err, want)
		}
	}
}
