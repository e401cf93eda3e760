package experiments

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("pipeline", "Measure throughput and accuracy against the number of batches in flight and the delay",
		pipelineThroughput, pipelineAccuracy)
}

var inFlight = []float64{1, 2, 4, 8}

// pipelinedDigits is the built-in experiment, simulated.
func pipelinedDigits(seed uint64, lanes, delay float64) *runner.Experiment {
	e := must(Load("digits"))
	e.Seed, e.Runtime, e.Simulation.Delay, e.Learning.InFlight = seed, "simulated", delay, int(lanes)
	return e
}

// pipelineThroughput learns slowly, so that late updates hardly change what there is to settle.
func pipelineThroughput(ctx context.Context, r *study.Report) {
	panel := study.NewPanel("Throughput", "batches in flight", "samples per 1,000 ticks").LogX().LogY()
	speedUps, losses := map[float64][]float64{}, map[float64][]float64{}
	var settled, runs int
	for _, delay := range []float64{0, 1, 10, 100} {
		var throughput []float64
		for _, lanes := range inFlight {
			e := pipelinedDigits(1, lanes, delay)
			e.Network.Hidden, e.Learning.Rate, e.Learning.Batch, e.Learning.Epochs = []int{16, 16}, 1e-3, 8, 1
			result := trained(ctx, fmt.Sprintf("%g in flight, delay %g", lanes, delay), e)
			throughput = append(throughput, 1000*float64(result.Samples) / *result.Ticks)
			speedUps[delay] = append(speedUps[delay], throughput[len(throughput)-1]/throughput[0])
			losses[lanes] = append(losses[lanes], result.Test.Loss)
			settled, runs = settled+oneIf(result.EquilibriumShare == 1), runs+1
		}
		panel.LinePoints(fmt.Sprint("delay ", delay), inFlight, throughput)
	}
	least, most, spread := math.Inf(1), 0.0, 0.0
	for i, lanes := range inFlight[1:] {
		for _, delay := range []float64{10, 100} {
			least, most = min(least, speedUps[delay][i+1]/lanes), max(most, speedUps[delay][i+1]/lanes)
		}
		spread = max(spread, slices.Max(losses[lanes])-slices.Min(losses[lanes]))
	}
	r.All("every batch reaches equilibrium, in each run", settled, runs)
	r.AtLeast("under delays of 10 and 100, K batches in flight are nearly K times as quick (least share of K)", least, 0.75)
	r.AtMost("and no more than that (largest share of K)", most, 1.05)
	r.AtMost("control: without delay there is little waiting to hide (largest speed-up)", slices.Max(speedUps[0]), 2)
	r.AtMost("control: the delay does not change what is learned (widest range of the test loss for one K)", spread, 1e-3)
	r.AtLeast("but K does (difference between 1 and 8)", math.Abs(losses[8][0]-losses[1][0]), 2e-3)
	r.Figure("pipeline-throughput", panel)
}

// pipelineAccuracy also tries the rate divided by K, since the largest stable one falls as updates come later.
func pipelineAccuracy(ctx context.Context, r *study.Report) {
	const delay = 10
	seeds := 2
	if r.Large {
		seeds = 10
	}
	measure := func(lanes, slower float64) (accuracy, ticks float64) {
		for seed := range uint64(seeds) {
			e := pipelinedDigits(seed+1, lanes, delay)
			e.Learning.Rate /= slower
			result := trained(ctx, fmt.Sprintf("%g in flight, seed %d", lanes, e.Seed), e)
			accuracy, ticks = accuracy+100*result.Test.Accuracy/float64(seeds), ticks+*result.Ticks
		}
		return accuracy, ticks
	}
	accuracy, ticks := measure(1, 1)
	accuracies := study.NewPanel("Digits under a delay of 10", "batches in flight, K", "test accuracy (%)").LogX()
	times := study.NewPanel("Virtual time of training", "batches in flight, K", "share of the ticks for K = 1").LogX().LogY()
	// series returns, by K, the points of accuracy that are lost and the share of the ticks.
	series := func(name string, power float64) (lost, share map[float64]float64) {
		lost, share = map[float64]float64{}, map[float64]float64{}
		scores, shares := []float64{accuracy}, []float64{1}
		for _, lanes := range inFlight[1:] {
			score, took := measure(lanes, math.Pow(lanes, power))
			lost[lanes], share[lanes] = accuracy-score, took/ticks
			scores, shares = append(scores, score), append(shares, took/ticks)
		}
		accuracies.LinePoints(name, inFlight, scores)
		times.LinePoints(name, inFlight, shares)
		return lost, share
	}
	lost, share := series("the same learning rate", 0)
	lostSlower, shareSlower := series("the rate divided by K", 1)
	r.AtMost("at the same learning rate, 2 in flight nearly halve the time (share of the ticks)", share[2], 0.6)
	r.AtMost("and keep the accuracy (points lost)", lost[2], 1)
	r.AtMost("4 in flight take about a third (share of the ticks)", share[4], 0.35)
	r.AtMost("and keep it too (points lost)", lost[4], 1)
	r.AtLeast("8 in flight come too late for that rate (points lost)", lost[8], 3)
	r.AtMost("with the rate divided by K, 4 in flight take about a quarter of the time (share of the ticks)", shareSlower[4], 0.35)
	r.AtMost("and cost little accuracy (points lost)", lostSlower[4], 2)
	r.AtMost("and 8 in flight learn well again (points lost)", lostSlower[8], 3)
	r.Figure("pipeline-accuracy", accuracies, times.Reference("1/K", []float64{1, 8}, []float64{1, 0.125}))
}
