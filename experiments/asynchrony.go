package experiments

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("asynchrony",
		"Compare lock-step with asynchronous inference, and measure what delay, loss and a slow node cost",
		sameEquilibrium, costOfFaults, trainingUnderFaults)
}

// sharedRule is the step rule under which schedules are compared, so that they do not differ in their optimizer too.
const sharedRule = "gentle"

var everyFault = runner.Simulation{Delay: 3, Jitter: 10, Drop: 0.1, Duplicate: 0.1, Slow: map[string]float64{"h1": 10}}

// scheduleGap settles e in lock-step, and asynchronously under every fault. It returns the largest difference between
// their values, or NaN unless both reached equilibrium.
func scheduleGap(ctx context.Context, e *runner.Experiment, rule string) float64 {
	e.Inference.Schedule, e.Inference.StepRule, e.Inference.Steps = "sync", rule, 100_000
	lockStep := must(runner.Step(ctx, e))
	e.Inference.Schedule, e.Simulation = "async", everyFault
	free := must(runner.Step(ctx, e))
	if lockStep.Status != runner.Equilibrium || free.Status != runner.Equilibrium {
		return math.NaN()
	}
	return largestValueGap(free, lockStep)
}

func sameEquilibrium(ctx context.Context, r *study.Report) {
	const networks, apart = 50, 1e-3
	gains := []float64{0.5, 1, 2, 3, 4}
	kinds := []struct{ name, activation, init string }{
		{"linear", "identity", "forward"}, {"tanh", "tanh", "forward"}, {"tanh, from zero", "tanh", "zero"},
	}
	distances := study.NewPanel("Lock-step against asynchronous", "gain of the weights", "largest difference in a value").LogY()
	shares := study.NewPanel("Different equilibria", "gain of the weights", "networks (%)")
	gaps, differing, settled := make([][]float64, len(kinds)), make([][]float64, len(kinds)), 0
	for k, kind := range kinds {
		var x []float64
		for column, gain := range gains {
			count := 0
			for seed := range uint64(networks) {
				e := randomNetwork(seed, kind.activation, gain, 0)
				e.Inference.Init = kind.init
				gap := scheduleGap(ctx, e, sharedRule)
				settled, count = settled+oneIf(!math.IsNaN(gap)), count+oneIf(gap > apart)
				x, gaps[k] = append(x, float64(column)+0.27*float64(k-1)+0.1*(float64(seed)/networks-0.5)), append(gaps[k], gap)
			}
			differing[k] = append(differing[k], 100*float64(count)/networks)
		}
		distances.Points(kind.name, x, gaps[k])
		shares.LinePoints(kind.name, gains, differing[k])
	}
	r.All("both schedules reach an equilibrium on every network", settled, len(kinds)*len(gains)*networks)
	r.AtMost("linear networks, whose energy is convex, reach the same one (largest difference in a value)", slices.Max(gaps[0]), 1e-4)
	r.AtMost("so do tanh networks with weak weights, of gain 0.5 (% that differ)", max(differing[1][0], differing[2][0]), 0)
	r.AtMost("at any gain, few tanh networks differ (most, in %)", slices.Max(slices.Concat(differing[1], differing[2])), 10)
	var ownRules float64
	for seed := range uint64(networks) {
		e := randomNetwork(seed, "tanh", 4, 0)
		e.Inference.Init = "zero"
		ownRules += 100 * float64(oneIf(scheduleGap(ctx, e, "auto") > apart)) / networks
	}
	oneRule := differing[2][len(gains)-1]
	r.Claim("control: more differ where each schedule takes its own step rule (% at gain 4 from zero, against one rule)", "more",
		fmt.Sprintf("%.0f against %.0f", ownRules, oneRule), ownRules > oneRule)
	r.Figure("asynchrony-equilibria", distances.NamesX(study.Labels(gains)...), shares)
}

// phaseCosts holds a mean over networks for each level of a fault.
type phaseCosts struct {
	ticks, steps, messages []float64 // under the step rule secant
	gentleSteps            []float64
}

func costOfFaults(ctx context.Context, r *study.Report) {
	const networks = 20
	sweeps := []struct {
		title, axis string
		levels      []float64
		faults      func(level float64) runner.Simulation
	}{
		{"Delay", "ticks per message", []float64{1, 2, 4, 8, 16, 32}, func(v float64) runner.Simulation {
			return runner.Simulation{Delay: v}
		}},
		{"Loss", "share of messages lost", []float64{0, 0.1, 0.2, 0.3, 0.4, 0.5}, func(v float64) runner.Simulation {
			return runner.Simulation{Delay: 1, Drop: v}
		}},
		{"One slow node", "ticks per step of h2", []float64{1, 2, 4, 8, 16, 32}, func(v float64) runner.Simulation {
			return runner.Simulation{Delay: 1, Slow: map[string]float64{"h2": v}}
		}},
	}
	var panels []*study.Panel
	var all []phaseCosts
	settled, phases := 0, 0
	for _, sweep := range sweeps {
		count := len(sweep.levels)
		c := phaseCosts{make([]float64, count), make([]float64, count), make([]float64, count), make([]float64, count)}
		for i, level := range sweep.levels {
			for seed := range uint64(networks) {
				e := randomNetwork(seed, "tanh", 1, 0)
				e.Inference.Schedule, e.Inference.StepRule, e.Simulation = "async", "secant", sweep.faults(level)
				phase := must(runner.Step(ctx, e))
				settled, phases = settled+oneIf(phase.Status == runner.Equilibrium), phases+1
				c.ticks[i] += *phase.SettledAt / networks
				c.steps[i] += float64(phase.NodeSteps) / networks
				c.messages[i] += float64(phase.Messages) / networks
				e.Inference.StepRule = sharedRule
				c.gentleSteps[i] += float64(must(runner.Step(ctx, e)).NodeSteps) / networks
			}
		}
		all = append(all, c)
		panels = append(panels, study.NewPanel(sweep.title, sweep.axis, "mean per phase").LogY().RangeY(50, 4000).
			LinePoints("ticks until settled", sweep.levels, c.ticks).LinePoints("node steps", sweep.levels, c.steps).
			LinePoints("messages", sweep.levels, c.messages).LinePoints("node steps under gentle", sweep.levels, c.gentleSteps))
	}
	delay, loss, slow := all[0], all[1], all[2]
	growth := func(costs []float64) float64 { return costs[len(costs)-1] / costs[0] }
	steps := slices.Concat(delay.steps, loss.steps, slow.steps)
	r.All("every phase settles under delay, loss or a slow node", settled, phases)
	r.AtMost("where neighbours take turns, faults cost time, not steps (most node steps over fewest)", slices.Max(steps)/slices.Min(steps), 1.25)
	r.AtLeast("where they do not, loss and a slow node cost steps too (the lesser factor)", min(growth(loss.gentleSteps), growth(slow.gentleSteps)), 1.25)
	r.AtLeast("ticks grow linearly with delay (correlation)", stat.Correlation(sweeps[0].levels, delay.ticks, nil), 0.999)
	r.Near("delay adds no messages (factor from 1 to 32 ticks)", growth(delay.messages), 1, 0.1)
	r.AtLeast("losing half of the messages at least doubles those sent (factor)", growth(loss.messages), 2)
	r.Claim("a node 32 times slower delays the phase, but by less than that (factor)", "2 to 32",
		fmt.Sprintf("%.3g", growth(slow.ticks)), 2 < growth(slow.ticks) && growth(slow.ticks) < 32)
	r.Figure("asynchrony-cost", panels[0].LogX(), panels[1], panels[2].LogX())
}

func trainingUnderFaults(ctx context.Context, r *study.Report) {
	const seeds = 3
	conditions := []struct {
		name, schedule string
		faults         runner.Simulation
	}{
		{"sync", "sync", runner.Simulation{}},
		{"async", "async", runner.Simulation{}},
		{"delay", "async", runner.Simulation{Delay: 3, Jitter: 10}},
		{"loss", "async", runner.Simulation{Delay: 1, Drop: 0.3}},
		{"slow", "async", runner.Simulation{Slow: everyFault.Slow}},
		{"all", "async", everyFault},
	}
	accuracies := study.NewPanel("Digits after 5 epochs", "schedule, or fault under async", "test accuracy (%)").RangeY(90, 100)
	times := study.NewPanel("Virtual time of training", "schedule, or fault under async", "ticks").LogY()
	lowest, widest := 100.0, 0.0
	var paces []float64 // async's ticks over lock-step's, without faults
	var names []string
	for _, c := range conditions {
		names = append(names, c.name)
	}
	for seed := range uint64(seeds) {
		var x, accuracy, ticks []float64
		for i, c := range conditions {
			e := must(Load("digits"))
			e.Seed, e.Network.Hidden, e.Network.HiddenLossWeight, e.Learning.Epochs = seed, []int{32, 32}, 100, 5
			e.Runtime, e.Inference.Schedule, e.Inference.StepRule, e.Simulation = "simulated", c.schedule, sharedRule, c.faults
			result := trained(ctx, fmt.Sprintf("%s, seed %d", c.name, seed), e)
			x, accuracy, ticks = append(x, float64(i)+0.15*(float64(seed)-1)), append(accuracy, 100*result.Test.Accuracy), append(ticks, *result.Ticks)
			lowest, widest = min(lowest, accuracy[i]), max(widest, math.Abs(accuracy[i]-accuracy[0]))
		}
		paces = append(paces, ticks[1]/ticks[0])
		accuracies.Points(fmt.Sprint("seed ", seed), x, accuracy)
		times.Points(fmt.Sprint("seed ", seed), x, ticks)
	}
	r.AtLeast("digits are learned under every fault (lowest test accuracy, %)", lowest, 90)
	r.AtMost("accuracy stays that of lock-step from the same seed (largest gap, points)", widest, 1.5)
	r.Near("without faults, async takes as long as lock-step (ratio of ticks)", stat.Mean(paces, nil), 1, 0.1)
	r.Figure("asynchrony-training", accuracies.NamesX(names...), times.NamesX(names...))
}
