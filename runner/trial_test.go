package runner

import (
	"testing"

	"github.com/settle-sim/settle/internal/config"
)

func TestTrialsShareTheirData(t *testing.T) {
	e := must(NewExperiment().Vary("data.train=iris", "network.nodes.h1.size=3"))
	varied := []*Experiment{must(e.Vary("network.nodes.h1.size=4")), must(e.Vary("learning.rate=1"))}
	trials, errs := PrepareTrials(t.Context(), varied, false)
	if errs[0] != nil || errs[1] != nil || e.Network.Adjust["h1"].Size != 3 {
		t.Fatalf("got %v, and the original has %+v", errs, e.Network.Adjust)
	}
	open := func(trial Trial) *source {
		n := &Network{experiment: must(config.Resolve(trial.spec.Experiment))}
		must(0, trial.data.open(t.Context(), n, nil, trial.spec.DataKey))
		return n.source
	}
	if a, b := open(trials[0]), open(trials[1]); a.file != b.file {
		t.Error("the data was loaded twice")
	}
}
