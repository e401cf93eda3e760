package experiments

import (
	"context"
	"fmt"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("thesis-example",
		"Reproduce every number of the thesis's worked example (§3.3) under bp, pc and pc-e",
		workedExample)
}

// exampleAfter runs the worked example for that many steps in lock-step, or to equilibrium if steps is 0.
func exampleAfter(ctx context.Context, algorithm string, steps int) (h, y runner.NodeState) {
	e := must(Load("thesis"))
	e.Algorithm, e.Inference.Schedule, e.Inference.Tolerance, e.Inference.Steps = algorithm, "sync", 1e-12, 10000
	if algorithm == "pc-e" {
		e.Inference.ErrorRate = 0.1
	}
	if steps > 0 {
		e.Inference.Tolerance, e.Inference.Steps = 0, steps
	}
	phase := must(runner.Step(ctx, e))
	return phase.Nodes["h"], phase.Nodes["y"]
}

func workedExample(ctx context.Context, r *study.Report) {
	// In the thesis h is node 1 and y node 2.
	stages := []struct {
		title, algorithm string
		steps            int
		want             map[string]float64
	}{
		{"bp", "bp", 0, map[string]float64{"z1": 2, "z2": 2, "∂L/∂z1": -2, "∂L/∂z2": -2, "Δθ1": 0.4, "Δθ2": 0.4}},
		{"pc after one step", "pc", 1, map[string]float64{"v1": 0.6}},
		{"pc at equilibrium", "pc", 0, map[string]float64{"v1": 3, "Δθ1": 0.2, "Δθ2": 0.3}},
		{"pc-e after one step", "pc-e", 1, map[string]float64{"v1": 0, "ε1": -0.2, "ε2": 0.4}},
		{"pc-e after two steps", "pc-e", 2, map[string]float64{"v1": 0.06, "ε1": -0.2 - 0.18, "ε2": 0.4 + 0.36}},
		{"pc-e at equilibrium", "pc-e", 0, map[string]float64{"v1": 3, "ε1": 1, "ε2": 1, "Δθ1": 0.2, "Δθ2": 0.3}},
	}
	const x, target, rate = 2, 4, 0.1
	for _, stage := range stages {
		h, y := exampleAfter(ctx, stage.algorithm, stage.steps)
		first, second := h.Update.Weights["x"][0][0], y.Update.Weights["h"][0][0]
		for _, got := range []struct {
			name  string
			value float64
		}{
			{"z1", h.Value[0][0]}, {"z2", target - y.Error[0][0]}, {"∂L/∂z2", -y.Error[0][0]}, {"∂L/∂z1", -first / rate / x},
			{"v1", h.Value[0][0]}, {"ε1", h.Error[0][0]}, {"ε2", y.Error[0][0]}, {"Δθ1", first}, {"Δθ2", second},
		} {
			if want, stated := stage.want[got.name]; stated {
				r.Near(fmt.Sprintf("%s: %s", stage.title, got.name), got.value, want, 1e-9)
			}
		}
	}
	values, errs := study.NewPanel("The hidden value", "step", "v1"), study.NewPanel("The error values of pc-e", "step", "error value")
	for _, algorithm := range []string{"pc", "pc-e"} {
		var steps, value, own, output []float64
		for step := 1; step <= 120; step++ {
			h, y := exampleAfter(ctx, algorithm, step)
			steps, value = append(steps, float64(step)), append(value, h.Value[0][0])
			own, output = append(own, h.Error[0][0]), append(output, y.Error[0][0])
		}
		values.Line(algorithm, steps, value)
		if algorithm == "pc-e" {
			errs.Line("ε1", steps, own).Line("ε2", steps, output)
		}
	}
	ends := []float64{0, 120}
	r.Figure("thesis-example", values.Reference("equilibrium", ends, []float64{3, 3}), errs.Reference("equilibrium", ends, []float64{1, 1}))
}
