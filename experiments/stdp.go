package experiments

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("stdp",
		"Draw spikes from a leaky integrator's rate to get the STDP curve, and check that the rule descends a predictive objective",
		timingCurve, predictiveObjective)
}

// The neuron of the timing curve is a noisy leaky integrator under a steady drive. Its state is AR(1) with the
// coefficient 1 − neuronRate, and stays four deviations from where the hard sigmoid clips.
const (
	neuronRate, neuronMean, neuronVariance = 0.2, 0.5, 0.015
	neuronDecay                            = 1 - neuronRate
	// timingWindow is the largest lag between two spikes, in steps.
	timingWindow = 15
	timingLags   = 2*timingWindow + 1
)

// pairSpikes returns the mean weight change that algorithm: stdp makes at each lag, from −timingWindow up.
//
// Each row is a trial of the neuron, which has one synapse for each lag. A first phase records its rates, and post spikes
// are drawn from them. A second phase repeats the same noise, and a synapse gets a pre spike in those trials that have a post
// spike at its lag. The weights are 0 and the nudge is negligible, so neither disturbs the neuron.
func pairSpikes(ctx context.Context, seed uint64) []float64 {
	const trials, beta = 10_000, 1e-6
	const preStep, learningSteps = 50, 2 // The rule sees the step before the pre spike and the step after it.
	post := runner.Node{
		Name: "post", Parents: []string{"pre"}, Activation: "hard-sigmoid",
		Weights: map[string]runner.Rows{"pre": {make([]float64, timingLags)}}, Bias: runner.Bias{Values: []float64{neuronMean}},
	}
	preSpikes := slices.Collect(slices.Chunk(make([]float64, trials*timingLags), timingLags))
	experiment := func(nudgedSteps int) *runner.Experiment {
		e := asEnergy(plainSteps(seed, neuronRate, preStep-1, runner.Node{Name: "pre"}, post), "stdp", beta, nudgedSteps)
		e.Inference.Temperature = neuronVariance * (1 - neuronDecay*neuronDecay) / (2 * neuronRate)
		e.Data.Inline, e.Learning.Batch = map[string]runner.Rows{"pre": preSpikes, "post": copiesOf(0, trials)}, trials
		return e
	}
	rates := trajectories(ctx, experiment(1+timingWindow), func(int) bool { return true })
	source, pairs := rand.New(rand.NewPCG(seed, 0)), make([]float64, timingLags)
	for lag, ofTrials := range rates["post"][preStep-1-timingWindow:] {
		for trial, rate := range ofTrials {
			preSpikes[trial][lag] = float64(oneIf(source.Float64() < rate))
			pairs[lag] += preSpikes[trial][lag]
		}
	}
	phase := must(runner.Step(ctx, experiment(learningSteps)))
	// The update is a mean over all trials, divided by β. Make it one per pair of spikes and per step.
	changes := floats.DivTo(make([]float64, timingLags), phase.Nodes["post"].Update.Weights["pre"][0], pairs)
	floats.Scale(beta*trials/learningSteps, changes)
	return changes
}

func timingCurve(ctx context.Context, r *study.Report) {
	const repeats, window, a = 32, timingWindow, neuronDecay
	means := make([][]float64, timingLags) // by lag, for each repeat
	for seed := range uint64(repeats) {
		changes := pairSpikes(ctx, seed)
		for lag, change := range changes {
			means[lag] = append(means[lag], change)
		}
	}
	var lags, got, want []float64
	var worst float64
	var signed int
	for i, ofRepeats := range means {
		k := float64(i - window)
		change, deviation := stat.MeanStdDev(ofRepeats, nil)
		closed := float64(oneIf(k > 0)-oneIf(k < 0)) * neuronVariance * (1 - a*a) * math.Pow(a, math.Abs(k)-1) / (2 * neuronMean)
		lags, got, want = append(lags, k), append(got, change), append(want, closed)
		worst = max(worst, math.Abs(change-closed)/stat.StdErr(deviation, repeats))
		signed += oneIf(math.Abs(k) <= 10 && change*k > 0)
	}
	r.All("within 10 steps, a post spike after the pre spike strengthens the weight, and one before weakens it", signed, 20)
	r.AtMost("the curve is sign(k)·v(1−a²)·a^(|k|−1)/(2m) (relative gap)", relativeGap(got, want), 0.08)
	r.AtMost("no lag is further from it than chance allows (standard errors)", worst, 4)
	r.Figure("stdp-curve", study.NewPanel("Spike-timing-dependent plasticity", "post spike − pre spike (steps)", "mean weight change").
		Points("the nodes' updates", lags, got).
		Reference("closed form", lags[:window], want[:window]).Reference("", lags[window+1:], want[window+1:]))
}

// predictiveObjective compares the updates of algorithm: stdp with the gradient of J = ½|f(s) − s′|², where f is the
// actors' own free step from the fixed point s, and s′ is where the nudge takes them. The gradient is found by finite
// differences.
func predictiveObjective(ctx context.Context, r *study.Report) {
	const rate, nudgedSteps, size = 0.2, 10, 4
	c := newLeakyChain(1, size)
	fixed := c.fixedPoint(ctx)
	betas := []float64{0.3, 0.1, 0.03, 0.01, 0.003, 0.001}
	var gaps, rule, descent []float64
	for _, beta := range betas {
		e := c.experiment("stdp", rate, 1, beta, nudgedSteps)
		nudged := c.from(ctx, fixed, e)
		descent = c.objectiveGradient(ctx, fixed, firstRows(nudged), rate)
		floats.Scale(-1/(rate*beta), descent)
		rule = flatUpdates(e, nudged)
		gaps = append(gaps, relativeGap(rule, descent))
	}
	r.AtMost("at β = 0.001, the update of stdp is −∂J/∂W over rate·β (relative gap)", gaps[len(gaps)-1], 0.005)
	r.AtMost("so is that of the input's edge alone, where the rule is one-sided", relativeGap(rule[:size*size], descent[:size*size]), 0.005)
	r.Near("the gap shrinks in step with β (fitted power)", powerOf(betas, gaps), 1, 0.15)
	ends := []float64{slices.Min(descent), slices.Max(descent)}
	r.Figure("stdp-objective",
		study.NewPanel("Each weight, at β = 0.001", "−∂J/∂W / (rate·β)", "update of stdp").Points("", descent, rule).Reference("equal", ends, ends),
		study.NewPanel("The gap to gradient descent", "β", "relative gap").LogX().LogY().LinePoints("", betas, gaps))
}

// objectiveGradient returns ∂J/∂W in the order of flatUpdates.
func (c *leakyChain) objectiveGradient(ctx context.Context, before, after map[string][]float64, rate float64) (gradient []float64) {
	objective := func() (j float64) {
		predicted := c.from(ctx, before, c.experiment("stdp", rate, 1, 1, 0))
		for _, name := range chainLayers {
			j += math.Pow(floats.Distance(predicted.Nodes[name].Value[0], after[name], 2), 2) / 2
		}
		return j
	}
	for _, node := range c.nodes[1:] {
		for _, row := range node.Weights[node.Parents[0]] {
			for i, weight := range row {
				gradient = append(gradient, fd.Derivative(func(w float64) float64 {
					row[i] = w
					return objective()
				}, weight, &fd.Settings{Formula: fd.Central}))
				row[i] = weight
			}
		}
	}
	return gradient
}
