package experiments

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/experiments/study"
)

func init() {
	register("early-inference",
		"Compare each layer's first response to a nudge with backpropagation's gradient, and measure its power of ε",
		earlyInference)
}

// firstChanges nudges the output at a fixed point, at rate ε and β = 1, so that it first moves by ε(target − y). It
// returns each of chainLayers' change in the step in which the nudge reaches it, and the largest change before that.
func (c *leakyChain) firstChanges(ctx context.Context, fixed map[string][]float64, epsilon float64) (changes [][]float64, early float64) {
	for k, name := range chainLayers {
		phase := c.from(ctx, fixed, c.experiment("eqprop", epsilon, 1, 1, k+1))
		now := firstRows(phase)
		changes = append(changes, floats.SubTo(make([]float64, len(now[name])), now[name], fixed[name]))
		for _, deeper := range chainLayers[k+1:] {
			early = max(early, floats.Distance(now[deeper], fixed[deeper], math.Inf(1)))
		}
	}
	return changes, early
}

// backpropagated returns −∂C/∂s for each of chainLayers, with C = ½|y − target|², computed without the simulator.
// The chain rule goes through the forward weights: ∂R_child/∂s_parent = ρ′(s_child) W ρ′(s_parent).
func (c *leakyChain) backpropagated(fixed map[string][]float64) [][]float64 {
	slope := func(s float64) float64 { return 1 - math.Pow(math.Tanh(s), 2) }
	descents := [][]float64{floats.SubTo(make([]float64, len(fixed["y"])), c.data["y"][0], fixed["y"])}
	for k, parent := range chainLayers[1:] {
		child, descent := c.nodes[len(c.nodes)-1-k], make([]float64, len(fixed[parent]))
		for u, weights := range child.Weights[parent] {
			floats.AddScaled(descent, descents[k][u]*slope(fixed[child.Name][u]), weights)
		}
		floats.Mul(descent, valuesOf(slope, fixed[parent]))
		descents = append(descents, descent)
	}
	return descents
}

func earlyInference(ctx context.Context, r *study.Report) {
	c := newLeakyChain(1, 16)
	fixed := c.fixedPoint(ctx)
	want, epsilons := c.backpropagated(fixed), []float64{0.16, 0.08, 0.04, 0.02, 0.01, 0.005}
	sizes, gaps, scaled := make([][]float64, len(want)), make([][]float64, len(want)), make([][]float64, len(want))
	var earliest float64
	for _, epsilon := range epsilons {
		changes, early := c.firstChanges(ctx, fixed, epsilon)
		earliest = max(earliest, early)
		for k, change := range changes {
			scaled[k] = floats.ScaleTo(make([]float64, len(change)), math.Pow(epsilon, -float64(k+1)), change)
			sizes[k], gaps[k] = append(sizes[k], floats.Norm(change, 2)), append(gaps[k], relativeGap(scaled[k], want[k]))
		}
	}
	r.AtMost("no layer moves before the nudge reaches it (largest change)", earliest, 1e-14)
	size := study.NewPanel("The first change", "ε", "length of the change").LogX().LogY()
	match := study.NewPanel("Each unit, at ε = 0.005", "−∂C/∂s, over its length", "change / ε^(k+1), likewise")
	gap := study.NewPanel("The gap to backpropagation", "ε", "relative gap").LogX().LogY()
	for k, name := range chainLayers {
		r.Near(fmt.Sprintf("the first change of %s grows as ε^%d (fitted power)", name, k+1), powerOf(epsilons, sizes[k]), float64(k+1), 0.05)
		label, length := fmt.Sprintf("%s (k = %d)", name, k), floats.Norm(want[k], 2)
		unit := func(v float64) float64 { return v / length }
		size.LinePoints(label, epsilons, sizes[k])
		match.Points(label, valuesOf(unit, want[k]), valuesOf(unit, scaled[k]))
		if k == 0 { // The output's change is exact, and an empty series keeps the colours in step.
			gap.Line("", nil, nil)
			continue
		}
		// What is left is ρ's curvature over the output's move, which is of the order of ε.
		r.AtMost(fmt.Sprintf("at ε = 0.005, that of %s is −ε^%d ∂C/∂s (relative gap)", name, k+1), gaps[k][len(epsilons)-1], 0.02)
		r.Near(fmt.Sprintf("the gap of %s shrinks in step with ε (fitted power)", name), powerOf(epsilons, gaps[k]), 1, 0.15)
		gap.LinePoints(label, epsilons, gaps[k])
	}
	r.Figure("early-inference", size, match.Reference("equal", []float64{-0.6, 0.6}, []float64{-0.6, 0.6}), gap)
}
