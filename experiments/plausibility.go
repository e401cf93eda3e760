package experiments

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("plausibility",
		"Measure by perturbation which algorithms are local, Hebbian and free of weight transport (§4)",
		plausibilityTable, feedbackAlignment)
}

// synapseChain is in the pre form, where a synapse sees the activity tanh(v) of its parent. The synapse under test
// joins the first units of h1 and h2.
const synapseChain = `
precision: float64
data: {inline: {x: [[0.9, -0.6, 0.4]], y: [[0.8, -0.7]]}}
network:
  nodes:
    - {name: x}
    - {name: h1, size: 3, parents: [x]}
    - {name: h2, size: 3, parents: [h1], form: pre, activation: tanh}
    - {name: y, parents: [h2], form: pre, activation: tanh}
inference: {schedule: sync, rate: 0.1, tolerance: 1e-3, steps: 5000, init: carry}
learning: {optimizer: sgd, rate: 1}
`

// learningRule is one row of the table.
type learningRule struct{ algorithm, feedback string }

func (l learningRule) String() string { return l.algorithm + ", " + l.feedback }

func (l learningRule) build(ctx context.Context, overrides ...string) *runner.Network {
	e := must(runner.Parse([]byte(synapseChain), "plausibility"))
	e.Algorithm, e.Network.Feedback = l.algorithm, l.feedback
	check(e.Override(overrides...))
	return must(runner.Build(ctx, e))
}

func synapseUpdate(p *runner.Phase) float64 { return p.Nodes["h2"].Update.Weights["h1"][0][0] }

// childActivities lists what the synapse's child holds: its value, and under pc-e its error neuron's.
func (l learningRule) childActivities(p *runner.Phase) []float64 {
	if h2 := p.Nodes["h2"]; l.algorithm == "pc-e" {
		return []float64{h2.Value[0][0], h2.Error[0][0]}
	}
	return []float64{p.Nodes["h2"].Value[0][0]}
}

// nudgeWeights adds to the first row of a node's weights, forward and backward, or to the forward ones alone.
func nudgeWeights(n *runner.Network, node, parent string, backwardToo bool, by ...float64) {
	p := must(n.Parameters(node))
	for i, change := range by {
		p.Weights[parent][0][i] += change
		if backward := p.Other["feedback."+parent]; backward != nil && backwardToo {
			backward[0][i] += change
		}
	}
	check(n.SetParameters(node, p))
}

// dependence tests Eq. 31: it is the derivative of the synapse's update by another synapse, while the two neurons that
// it joins keep their activities. The nudge is too small to wake a settled network. It is NaN if they move all the same.
func (l learningRule) dependence(ctx context.Context, node, parent string, unit int) float64 {
	const nudge = 1e-8
	n := l.build(ctx)
	defer n.Close()
	before := must(n.Step(ctx))
	nudgeWeights(n, node, parent, true, append(make([]float64, unit), nudge)...)
	after := must(n.Step(ctx))
	if !slices.Equal(l.childActivities(before), l.childActivities(after)) || before.Nodes["h1"].Value[0][0] != after.Nodes["h1"].Value[0][0] {
		return math.NaN()
	}
	return math.Abs(synapseUpdate(after)-synapseUpdate(before)) / nudge
}

// discordance tests Eq. 32 on random samples. If the update is g(child's activity)·tanh(parent's value) with g increasing,
// then update/tanh and the activity put any two samples in the same order. It is the share of pairs where they do not,
// for the activity that does best.
func (l learningRule) discordance(ctx context.Context) float64 {
	const samples = 24
	n := l.build(ctx)
	defer n.Close()
	factors, activities := make([]float64, samples), make([][]float64, samples)
	for s := range samples {
		draw := func(i uint64) float64 { return random.New(uint64(s)).At(i).Normal() }
		p := must(n.Settle(ctx, map[string]runner.Rows{"x": {{draw(0), draw(1), draw(2)}}, "y": {{draw(3), draw(4)}}}))
		factors[s], activities[s] = synapseUpdate(p)/math.Tanh(p.Nodes["h1"].Value[0][0]), l.childActivities(p)
	}
	discordant := make([]int, len(activities[0]))
	for k := range discordant {
		for s := range samples {
			for t := range s {
				discordant[k] += oneIf((factors[s] > factors[t]) != (activities[s][k] > activities[t][k]))
			}
		}
	}
	return float64(slices.Min(discordant)) / (samples * (samples - 1) / 2)
}

// transport is the relative change of the first error to reach h2, when y's forward weights change at right angles to
// h2's activity. That leaves y's prediction as it was, so any change has come back through those weights.
func (l learningRule) transport(ctx context.Context) float64 {
	forward := learningRule{"bp", l.feedback}.afterSteps(ctx, 1)
	v := forward.Value[0]
	for steps := 1; steps <= 5; steps++ {
		plain := l.afterSteps(ctx, steps)
		nudged := l.afterSteps(ctx, steps, math.Tanh(v[1]), -math.Tanh(v[0]))
		if signal := plain.Update.Bias[0]; math.Abs(signal) > 1e-12 {
			return math.Abs(nudged.Update.Bias[0]/signal - 1)
		}
	}
	panic(stopped{fmt.Errorf("%v: no error reached h2", l)})
}

// afterSteps returns h2, some steps from a forward start, with y's forward weights nudged.
func (l learningRule) afterSteps(ctx context.Context, steps int, nudge ...float64) runner.NodeState {
	n := l.build(ctx, "inference.init=forward", "inference.tolerance=0", fmt.Sprint("inference.steps=", steps))
	defer n.Close()
	nudgeWeights(n, "y", "h2", false, nudge...)
	p := must(n.Step(ctx))
	return p.Nodes["h2"]
}

func plausibilityTable(ctx context.Context, r *study.Report) {
	const nothing = 1e-6 // rounding, over the nudge
	var names []string
	var measured [][]float64
	var verdicts [][]bool
	for _, algorithm := range []string{"bp", "pc", "pc-e"} {
		for _, feedback := range []string{"transpose", "random", "learned"} {
			l := learningRule{algorithm, feedback}
			downstream := l.dependence(ctx, "y", "h2", 0)
			sibling := l.dependence(ctx, "h2", "h1", 1)
			discordance := l.discordance(ctx)
			transport := l.transport(ctx)
			local := downstream < nothing && sibling < nothing
			got := []bool{local, local && discordance == 0, transport < nothing}
			// A verdict of "not local" needs a dependence that was measured, and pc's must be on the sibling alone.
			shown := map[string]bool{"bp": downstream > nothing, "pc": downstream < nothing && sibling > nothing, "pc-e": true}[algorithm]
			want := []bool{algorithm == "pc-e", algorithm == "pc-e", feedback != "transpose"}
			r.Claim(l.String()+": local, Hebbian, uncoupled", yesOrNo(want),
				fmt.Sprintf("%s (%.2g, %.2g, %.2g, %.2g)", yesOrNo(got), downstream, sibling, discordance, transport),
				shown && slices.Equal(got, want) && (discordance == 0) == want[1])
			names, verdicts = append(names, l.String()), append(verdicts, got)
			measured = append(measured, []float64{downstream, sibling, discordance, transport})
		}
	}
	r.Figure("plausibility",
		study.NewPanel("The criteria of §4", "", "").Map([]string{"local", "Hebbian", "uncoupled"}, names, []string{"met", "not met"},
			func(c, row int) int { return oneIf(!verdicts[row][c]) }),
		study.NewPanel("Violations (blank: not measurable)", "", "").
			Heat([]string{"onward", "sibling", "discord", "transport"}, names, 0, 1, "%.2f", func(c, row int) float64 { return measured[row][c] }))
}

func yesOrNo(answers []bool) string {
	words := []string{"no", "yes"}
	return fmt.Sprintf("%s, %s, %s", words[oneIf(answers[0])], words[oneIf(answers[1])], words[oneIf(answers[2])])
}

// feedbackAlignment trains digits, and follows the angle between y's forward and backward weights.
func feedbackAlignment(ctx context.Context, r *study.Report) {
	panel := study.NewPanel("Forward and backward weights of y, on digits under pc", "epoch", "angle (degrees)").RangeY(0, 100)
	for _, c := range []struct {
		feedback string
		below    float64
	}{{"random", 80}, {"learned", 5}} {
		e := must(Load("digits"))
		e.Network.Feedback, e.Network.Hidden, e.Network.HiddenLossWeight, e.Inference.Schedule = c.feedback, []int{64}, 100, "sync"
		e.Learning = runner.Learning{Optimizer: "adamw", Rate: 0.01, Schedule: "constant", WeightDecay: 0.5, Batch: 32, Epochs: 1}
		run := trainAlignment(ctx, c.feedback+" feedback", e, 12, func(_, y runner.Parameters) (a, b runner.Rows) { return y.Weights["h1"], y.Other["feedback.h1"] })
		angles := valuesOf(func(cosine float64) float64 { return math.Acos(cosine) * 180 / math.Pi }, run.cosines)
		panel.LinePoints(c.feedback, run.epochs, angles)
		r.Near(c.feedback+" feedback starts unrelated to the weights (degrees)", angles[0], 90, 10)
		r.AtMost(c.feedback+" feedback ends aligned with them (degrees)", angles[len(angles)-1], c.below)
		r.AtLeast(c.feedback+" feedback learns digits (test accuracy)", run.test.Accuracy, 0.85)
	}
	r.Figure("feedback-alignment", panel)
}
