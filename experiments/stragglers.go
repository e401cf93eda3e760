package experiments

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("stragglers",
		"Race asynchrony against lock-step under one step rule, by the tail of the delays and the size of the graph",
		stragglersOnAStar, stragglersOnARing)
}

// meanDelay is that of a value, in ticks. Feedback takes no time, and a step one tick.
const meanDelay = 4

// tail is a distribution of delays, with the expected maximum of n draws of mean 1.
type tail struct {
	name string
	runner.Distribution
	expectedMaximum func(n float64) float64
}

var (
	constantTail    = tail{"constant", runner.Distribution{}, func(float64) float64 { return 1 }}
	exponentialTail = tail{"exponential", runner.Distribution{Name: "exponential"}, harmonic}
)

func harmonic(n float64) (sum float64) {
	for k := 1.0; k <= n; k++ {
		sum += 1 / k
	}
	return sum
}

// paretoTail has the least value (α − 1)/α, and the maximum is Γ(1 − 1/α)·n!/Γ(n + 1 − 1/α) times that.
func paretoTail(alpha float64) tail {
	return tail{fmt.Sprintf("Pareto, α = %g", alpha), runner.Distribution{Name: "pareto", Shape: alpha}, func(n float64) float64 {
		above, _ := math.Lgamma(n + 1)
		below, _ := math.Lgamma(n + 1 - 1/alpha)
		return (alpha - 1) / alpha * math.Gamma(1-1/alpha) * math.Exp(above-below)
	}}
}

// racetrack is a linear network without nodes yet. Both schedules take plain steps at one fixed rate. They start from 0,
// since a forward start would leave lock-step only the few stiff directions to settle.
func racetrack(seed uint64) *runner.Experiment {
	e := runner.NewExperiment()
	e.Seed, e.Precision, e.Runtime = seed, "float64", "simulated"
	e.Inference.Rate, e.Inference.Tolerance, e.Inference.Init = 0.2, 1e-6, "zero"
	e.Data.Inline, e.Network.Nodes = map[string]runner.Rows{"x": {{1}}}, []runner.Node{{Name: "x"}}
	return e
}

// star has n scalar actors h, which all feed one output. In lock-step that output is a barrier for them all.
func star(seed uint64, n int) *runner.Experiment {
	const outputs = 2
	e, source := racetrack(seed), rand.New(rand.NewPCG(seed, 0))
	e.Data.Inline["y"] = normalRows(source, 1, outputs, 1)
	weights := normalRows(source, outputs, n, 1/math.Sqrt(float64(n)))
	e.Network.Nodes = append(e.Network.Nodes,
		runner.Node{Name: "h", Size: n, Split: 1, Parents: []string{"x"}, Weights: map[string]runner.Rows{"x": normalRows(source, n, 1, 1)}},
		runner.Node{Name: "y", Parents: []string{"h"}, Weights: map[string]runner.Rows{"h": weights}})
	return e
}

// ring has n scalar actors too, but each shares an output only with the one before it, and another with the next.
func ring(seed uint64, n int) *runner.Experiment {
	e, source := racetrack(seed), rand.New(rand.NewPCG(seed, 0))
	for i := range n {
		own, next, output := fmt.Sprint("h", i), fmt.Sprint("h", (i+1)%n), fmt.Sprint("y", i)
		e.Data.Inline[output] = normalRows(source, 1, 1, 1)
		weights := map[string]runner.Rows{own: normalRows(source, 1, 1, 0.5), next: normalRows(source, 1, 1, 0.5)}
		e.Network.Nodes = append(e.Network.Nodes,
			runner.Node{Name: own, Size: 1, Parents: []string{"x"}},
			runner.Node{Name: output, Parents: []string{own, next}, Weights: weights})
	}
	return e
}

// race holds a figure for each size of a graph. Times are medians over seeds, since some have no variance.
type race struct {
	lockStep, free []float64 // settled_at
	speedUp        []float64 // the one over the other
	round          []float64 // lock-step's mean ticks per round
	work           []float64 // async's steps over lock-step's, of the busiest actor
	gap            float64   // the largest between the two schedules' values; infinite unless async settled by the same rule
}

var raceSizes = []float64{2, 8, 32, 128}

// heat runs one network under both schedules. Lock-step gets its best case: every actor takes just the rounds that
// equilibrium needs, so no time goes on waking those that rest.
func heat(ctx context.Context, e *runner.Experiment, t tail) (lockStep, free *runner.Phase) {
	e.Inference.Schedule = "sync"
	rounds := *must(runner.Step(ctx, e)).SettledAt
	e.Simulation.Edges = []runner.Edge{{From: "h*", To: "y*", Delay: new(float64(meanDelay)), DelayDistribution: t.Distribution}}
	lockStep = must(runner.Step(ctx, must(e.Vary("inference.tolerance=0", fmt.Sprint("inference.steps=", rounds)))))
	return lockStep, must(runner.Step(ctx, must(e.Vary("inference.schedule=async"))))
}

func runRace(ctx context.Context, graph func(seed uint64, n int) *runner.Experiment, t tail) (r race) {
	for _, n := range raceSizes {
		var lockStepTimes, freeTimes, speedUps, rounds, work []float64
		for seed := range uint64(max(7, 128/n)) { // Small graphs draw fewer delays, and cost less.
			lockStep, free := heat(ctx, graph(seed, int(n)), t)
			r.gap = max(r.gap, largestValueGap(lockStep, free))
			if free.Status != runner.Equilibrium || free.StepRule != lockStep.StepRule {
				r.gap = math.Inf(1)
			}
			lockStepTimes, freeTimes = append(lockStepTimes, *lockStep.SettledAt), append(freeTimes, *free.SettledAt)
			speedUps = append(speedUps, *lockStep.SettledAt / *free.SettledAt)
			rounds, work = append(rounds, *lockStep.SettledAt/float64(lockStep.Steps)), append(work, float64(free.Steps)/float64(lockStep.Steps))
		}
		r.lockStep, r.free = append(r.lockStep, middle(lockStepTimes)), append(r.free, middle(freeTimes))
		r.speedUp, r.round, r.work = append(r.speedUp, middle(speedUps)), append(r.round, stat.Mean(rounds, nil)), append(r.work, middle(work))
	}
	return r
}

func middle(values []float64) float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

// barrier is the expected length of a round that waits for all actors, for each size.
func (t tail) barrier() (ticks []float64) {
	for _, n := range raceSizes {
		ticks = append(ticks, 1+meanDelay*t.expectedMaximum(n))
	}
	return ticks
}

func farthestFromOne(ratios []float64) float64 {
	return max(slices.Max(ratios)-1, 1-slices.Min(ratios))
}

func stragglersOnAStar(ctx context.Context, r *study.Report) {
	tails := []tail{constantTail, exponentialTail, paretoTail(3), paretoTail(1.5)}
	rounds := study.NewPanel("A lock-step round", "actors that one output waits for", "ticks").LogX().LogY()
	speedUps := study.NewPanel("What asynchrony gains", "actors that one output waits for", "lock-step's time over async's").LogX().LogY()
	var races []race
	var gap, offTheory, largest float64
	var work []float64
	for i, t := range tails {
		result := runRace(ctx, star, t)
		races, gap = append(races, result), max(gap, result.gap)
		rounds.Points(t.name, raceSizes, result.round).Reference([]string{"1 + expected maximum", ""}[min(i, 1)], raceSizes, t.barrier())
		speedUps.LinePoints(t.name, raceSizes, result.speedUp)
		for size, expected := range t.barrier() {
			if t.Shape == 0 || t.Shape > 2 { // Otherwise the variance is infinite, and a mean converges too slowly to test.
				offTheory, work = max(offTheory, math.Abs(result.round[size]/expected-1)), append(work, result.work[size])
			}
		}
		largest = max(largest, result.speedUp[len(raceSizes)-1]*(1+meanDelay)/t.barrier()[len(raceSizes)-1])
	}
	last := len(raceSizes) - 1
	exponential, light, heavy := races[1].speedUp, races[2].speedUp, races[3].speedUp
	r.AtMost("both schedules reach one equilibrium by one step rule (largest difference in a value)", gap, 1e-5)
	r.AtMost("control: under constant delays neither is quicker (time ratio's distance from 1)", farthestFromOne(races[0].speedUp), 0.05)
	r.AtMost("control: they take about as many steps, where the variance is finite (ratio's distance from 1)", farthestFromOne(work), 0.25)
	r.AtMost("a lock-step round is a step and the expected maximum delay, where the variance is finite (worst relative gap)", offTheory, 0.1)
	r.All("asynchrony's gain grows with the graph, under each random tail", oneIf(slices.IsSorted(exponential))+oneIf(slices.IsSorted(light))+oneIf(slices.IsSorted(heavy)), 3)
	r.AtLeast("it is at least twice as quick among 128 actors, under each (least factor)", min(exponential[last], light[last], heavy[last]), 2)
	growth := func(r race) float64 { return r.free[last] / r.free[1] }
	r.AtMost("under a finite variance its own time hardly grows from 8 to 128 actors (factor)", max(growth(races[1]), growth(races[2])), 1.25)
	r.AtLeast("under an infinite one it does, since a phase ends only with its unluckiest actor (factor)", growth(races[3]), 2)
	r.AtMost("it gains no more than the expected maximum over the mean (largest share of that)", largest, 1.05)
	r.Figure("stragglers-star", rounds, speedUps)
}

// stragglersOnARing is the control for the graph: lock-step has no global barrier, so size alone should not slow it.
func stragglersOnARing(ctx context.Context, r *study.Report) {
	result, last := runRace(ctx, ring, exponentialTail), len(raceSizes)-1
	r.AtMost("on a ring too both reach one equilibrium (largest difference in a value)", result.gap, 1e-5)
	r.AtMost("there a round hardly grows from 32 to 128 actors (factor)", result.round[last]/result.round[last-1], 1.1)
	r.AtMost("and stays well below a barrier's (share of it at 128)", result.round[last]/exponentialTail.barrier()[last], 0.75)
	r.AtMost("so asynchrony gains less than twofold at any size (largest factor)", slices.Max(result.speedUp), 2)
	r.Figure("stragglers-ring",
		study.NewPanel("A lock-step round on a ring", "actors", "ticks").LogX().RangeY(0, 25).
			LinePoints("exponential delays", raceSizes, result.round).Reference("1 + expected maximum", raceSizes, exponentialTail.barrier()),
		study.NewPanel("Time to equilibrium on a ring", "actors", "ticks").LogX().RangeY(0, 1.2*slices.Max(result.lockStep)).
			LinePoints("lock-step", raceSizes, result.lockStep).LinePoints("async", raceSizes, result.free))
}
