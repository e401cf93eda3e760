package experiments

import (
	"context"
	"math"
	"slices"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("bits",
		"What thresholds and few bits save in bytes and in time, and what they cost in accuracy",
		cheapEquilibria, cheapTraining)
}

// cheapEquilibria settles random linear chains, which have one equilibrium, on a network that loses and reorders.
func cheapEquilibria(ctx context.Context, r *study.Report) {
	const networks = 20
	grains := []runner.Signals{{Bits: 4}, {Bits: 1}, {Threshold: 0.1}, {Bits: 1, Threshold: 0.1}}
	settled, gap := 0, 0.0
	for seed := range uint64(networks) {
		e := randomNetwork(seed, "identity", 1, 0.5)
		e.Inference.Schedule, e.Inference.StepRule = "async", "gentle"
		e.Simulation = runner.Simulation{Delay: 1, Jitter: 3, Drop: 0.1, Duplicate: 0.1}
		exact := must(runner.Step(ctx, e))
		for _, e.Signals = range grains {
			cheap := must(runner.Step(ctx, e))
			settled, gap = settled+oneIf(cheap.Status == runner.Equilibrium), max(gap, largestValueGap(cheap, exact))
		}
	}
	r.All("with spikes or a coarse threshold, and lost and reordered signals, a phase still settles", settled, networks*len(grains))
	r.AtMost("to the equilibrium of exact signals (largest difference in a value)", gap, 1e-5)
}

// The links of cheapTraining carry so many bytes a tick.
const narrowLink, wideLink = 100, 0

// bought is what runs have spent and reached, one for each setting.
type bought struct{ megabytes, ticks, accuracy, settled []float64 }

func trainCheaply(ctx context.Context, bandwidth float64, settings ...runner.Signals) (b bought) {
	for _, signals := range settings {
		e := must(Load("digits"))
		e.Runtime, e.Signals, e.Simulation.Delay, e.Simulation.Bandwidth = "simulated", signals, 1, bandwidth
		e.Network.Hidden, e.Inference.StepRule, e.Learning.Epochs = []int{64, 64}, "secant", 2
		result := must(finished(runner.Run(ctx, e, runner.Options{})))
		b.megabytes, b.ticks = append(b.megabytes, float64(result.Bytes)/1e6), append(b.ticks, *result.Ticks)
		b.accuracy, b.settled = append(b.accuracy, 100*result.Test.Accuracy), append(b.settled, result.EquilibriumShare)
	}
	return b
}

func cheapTraining(ctx context.Context, r *study.Report) {
	fourBits := runner.Signals{Bits: 4}
	exact := trainCheaply(ctx, narrowLink, runner.Signals{})
	bits := trainCheaply(ctx, narrowLink, runner.Signals{Bits: 8}, fourBits, runner.Signals{Bits: 2}, runner.Signals{Bits: 1})
	thresholds := trainCheaply(ctx, narrowLink, runner.Signals{Threshold: 1e-6}, runner.Signals{Threshold: 1e-4}, runner.Signals{Threshold: 1e-2})
	wide := trainCheaply(ctx, wideLink, runner.Signals{}, fourBits, runner.Signals{Threshold: 1e-300})

	accuracies := slices.Concat(bits.accuracy, thresholds.accuracy)
	r.AtLeast("exact signals learn digits in two epochs (test accuracy, %)", exact.accuracy[0], 90)
	r.AtMost("control: a threshold that leaves nothing out takes just as long (ticks apart)", math.Abs(wide.ticks[2]-wide.ticks[0]), 0)
	r.AtLeast("every setting settles its batches (least share)", slices.Min(slices.Concat(bits.settled, thresholds.settled)), 0.99)
	r.AtMost("and learns as well (most points from exact signals)",
		max(slices.Max(accuracies)-exact.accuracy[0], exact.accuracy[0]-slices.Min(accuracies)), 1)
	r.AtMost("4 bits need under half of the bytes (share)", bits.megabytes[1]/exact.megabytes[0], 0.5)
	r.AtLeast("1 bit needs more than 4 do, since it takes more steps (factor)", bits.megabytes[3]/bits.megabytes[1], 1)
	r.AtLeast("no threshold saves as much as 4 bits (least factor in bytes)", slices.Min(thresholds.megabytes)/bits.megabytes[1], 1)
	r.AtMost("on narrow links, 4 bits take under half of the time (share)", bits.ticks[1]/exact.ticks[0], 0.5)
	r.AtLeast("control: without a limit on bandwidth they take longer (factor)", wide.ticks[1]/wide.ticks[0], 1)

	panel := func(title, y string, of func(bought) []float64) *study.Panel {
		return study.NewPanel(title, "megabytes", y).Points("exact", exact.megabytes, of(exact)).
			LinePoints("8, 4, 2 and 1 bits", bits.megabytes, of(bits)).
			LinePoints("thresholds 1e-6, 1e-4, 0.01", thresholds.megabytes, of(thresholds))
	}
	r.Figure("bits",
		panel("Digits after two epochs", "test accuracy (%)", func(b bought) []float64 { return b.accuracy }).RangeY(80, 100),
		panel("At 100 bytes a tick", "ticks", func(b bought) []float64 { return b.ticks }))
}
