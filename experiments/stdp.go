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
	register(study.Study{
		Name:    "stdp",
		Summary: "Draw spikes from a leaky integrator's rate to get the STDP curve, and check that the rule descends a predictive objective",
		Script:  inTurn(timingCurve, predictiveObjective),
	})
}

// timingCurve watches one noisy leaky integrator under a steady input. Its state is AR(1) with the coefficient
// 1 − rate, and stays four deviations from where the hard sigmoid clips.
func timingCurve(ctx context.Context, r *study.Report) error {
	const (
		neurons, steps, burnIn, window = 500, 3000, 100, 15
		rate, mean, variance, preRate  = 0.2, 0.5, 0.015, 0.5
		a                              = 1 - rate
	)
	e := asEnergy(plainSteps(1, rate, steps, runner.Node{Name: "pre"}, runner.Node{
		Name: "post", Parents: []string{"pre"}, Activation: "hard-sigmoid", Weights: map[string]runner.Rows{"pre": {{mean / preRate}}},
	}), "stdp", 1, 0)
	e.Inference.Temperature = variance * (1 - a*a) / (2 * rate)
	e.Data.Inline = map[string]runner.Rows{"pre": copiesOf(preRate, neurons), "post": copiesOf(0, neurons)}
	values, err := trajectories(ctx, e, func(step int) bool { return step > burnIn })
	if err != nil {
		return err
	}
	s, source := values["post"], rand.New(rand.NewPCG(1, 0))
	means := make([][]float64, 2*window+1) // by lag, for each neuron
	for neuron := range neurons {
		spikes := make([]float64, len(s))
		for t := range s {
			spikes[t] = float64(oneIf(source.Float64() < s[t][neuron]))
		}
		sums, pairs := make([]float64, len(means)), make([]float64, len(means))
		for t := window; t < len(s)-window; t++ {
			if source.Float64() < preRate {
				around := spikes[t-window : t+window+1]
				floats.AddScaled(sums, (s[t+1][neuron]-s[t-1][neuron])/2, around)
				floats.Add(pairs, around)
			}
		}
		for i := range means {
			means[i] = append(means[i], sums[i]/pairs[i])
		}
	}
	var lags, got, want []float64
	var worst float64
	var signed int
	for i, ofNeurons := range means {
		k := float64(i - window)
		change, deviation := stat.MeanStdDev(ofNeurons, nil)
		closed := float64(oneIf(k > 0)-oneIf(k < 0)) * variance * (1 - a*a) * math.Pow(a, math.Abs(k)-1) / (2 * mean)
		lags, got, want = append(lags, k), append(got, change), append(want, closed)
		worst = max(worst, math.Abs(change-closed)/stat.StdErr(deviation, neurons))
		signed += oneIf(math.Abs(k) <= 10 && change*k > 0)
	}
	r.All("within 10 steps, a post spike after the pre spike strengthens the weight, and one before weakens it", signed, 20)
	r.AtMost("the curve is sign(k)·v(1−a²)·a^(|k|−1)/(2m) (relative gap)", relativeGap(got, want), 0.08)
	r.AtMost("no lag is further from it than chance allows (standard errors)", worst, 4)
	r.Figure("stdp-curve", study.NewPanel("Spike-timing-dependent plasticity", "post spike − pre spike (steps)", "mean weight change").
		Points("spikes drawn from rates", lags, got).
		Reference("closed form", lags[:window], want[:window]).Reference("", lags[window+1:], want[window+1:]))
	return nil
}

// predictiveObjective compares the updates of algorithm: stdp with the gradient of J = ½|f(s) − s′|², where f is the
// actors' own free step from the fixed point s, and s′ is where the nudge takes them. The gradient is found by finite
// differences.
func predictiveObjective(ctx context.Context, r *study.Report) error {
	const rate, nudgedSteps, size = 0.2, 10, 4
	c := newLeakyChain(1, size)
	fixed, err := c.fixedPoint(ctx)
	if err != nil {
		return err
	}
	betas := []float64{0.3, 0.1, 0.03, 0.01, 0.003, 0.001}
	var gaps, rule, descent []float64
	for _, beta := range betas {
		e := c.experiment("stdp", rate, 1, beta, nudgedSteps)
		nudged, err := c.from(ctx, fixed, e)
		if err != nil {
			return err
		}
		if descent, err = c.objectiveGradient(ctx, fixed, firstRows(nudged), rate); err != nil {
			return err
		}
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
	return nil
}

// objectiveGradient returns ∂J/∂W in the order of flatUpdates.
func (c *leakyChain) objectiveGradient(ctx context.Context, before, after map[string][]float64, rate float64) (gradient []float64, failure error) {
	objective := func() (j float64) {
		predicted, err := c.from(ctx, before, c.experiment("stdp", rate, 1, 1, 0))
		if err != nil {
			failure = err
			return math.NaN()
		}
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
	return gradient, failure
}
