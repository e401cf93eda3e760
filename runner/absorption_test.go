package runner_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/settle-sim/settle/runner"
)

// The target is a feature plus noise, which hidden values can absorb but no weights can predict.
func TestNoiseIsAbsorbedOnlyUnderAFixedWeight(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	draw := func(count int) map[string]runner.Rows {
		rows := map[string]runner.Rows{}
		for range count {
			x := make([]float64, 20)
			for i := range x {
				x[i] = rng.NormFloat64()
			}
			rows["x"], rows["y"] = append(rows["x"], x), append(rows["y"], []float64{x[0] + rng.NormFloat64()})
		}
		return rows
	}
	train, test := draw(6000), draw(2000)
	run := func(options runner.Options, overrides ...string) (result *runner.Result, warned bool) {
		e := runner.NewExperiment()
		e.Data.Inline, e.Data.InlineTest = train, test
		err := e.Override(append([]string{"network.hidden=[24, 24]", "inference.steps=20", "learning={rate: 0.003, batch: 32, epochs: 10}"}, overrides...)...)
		if err == nil {
			result, err = runner.Run(t.Context(), e, options)
		}
		if err != nil {
			t.Fatal(err)
		}
		return result, slices.ContainsFunc(result.Warnings, func(w string) bool { return strings.Contains(w, "absorb the error") })
	}
	fixed, warned := run(runner.Options{}, "network.hidden_loss_weight=10")
	if !warned || fixed.HiddenLossWeight != 0 {
		t.Errorf("at weight 10 the RMSE is %v, the weight is reported as %v, and the warnings are %q", fixed.Test.RMSE, fixed.HiddenLossWeight, fixed.Warnings)
	}
	auto, warned := run(runner.Options{})
	if warned || auto.Test.RMSE > 0.95*fixed.Test.RMSE || auto.HiddenLossWeight <= 100 || auto.EquilibriumShare < 1 {
		t.Errorf("by default the run gives %+v, with an RMSE of %v", auto, auto.Test.RMSE)
	}
	dir := t.TempDir()
	run(runner.Options{Out: dir}, "learning.epochs=3")
	if resumed, _ := run(runner.Options{Out: dir, Resume: true}); resumed.Test.Loss != auto.Test.Loss || resumed.HiddenLossWeight != auto.HiddenLossWeight {
		t.Errorf("resumed, the loss is %v at weight %v, want %v at %v", resumed.Test.Loss, resumed.HiddenLossWeight, auto.Test.Loss, auto.HiddenLossWeight)
	}
}
