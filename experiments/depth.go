package experiments

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("depth",
		"Settle and train 4 to 64 layers: waves against relaxation, and the automatic hidden weight against a fixed one",
		deepSettling, deepTraining, deepAbsorption, publishedDepth)
}

// fashionVariable names Fashion-MNIST for the study, as data.train would.
const fashionVariable = "SETTLE_FASHION_MNIST"

// depthSeeds is how many seeds each claim must hold for.
const depthSeeds = 3

// depths count layers of weights.
var depths = []float64{4, 16, 64}

// deepChain learns the digits for one epoch, in a chain of width 32 under μPC.
func deepChain(depth float64, seed uint64) *runner.Experiment {
	e := runner.NewExperiment()
	e.Seed, e.Data.Train, e.Data.TestFraction = seed, "digits", new(0.4)
	net := &e.Network
	net.Hidden, net.Activation, net.Form = slices.Repeat([]int{32}, int(depth)-1), "tanh", "pre"
	net.Loss, net.Scaling = "squared", "mupc"
	e.Learning.Rate, e.Learning.Schedule, e.Learning.Batch, e.Learning.Epochs = 0.1, "cosine", 32, 1
	return e
}

func depthPanel(title, y string) *study.Panel { return study.NewPanel(title, "layers", y).LogX() }

// firstLayer settles one row in float64 at hidden weight 1. It returns the first layer's gradient and the phase.
func firstLayer(ctx context.Context, depth float64, seed uint64, schedule string, steps int) ([]float64, *runner.Phase) {
	e := deepChain(depth, seed)
	e.Precision, e.Network.HiddenLossWeight = "float64", 1
	e.Inference.Schedule, e.Inference.Tolerance, e.Inference.Steps = schedule, 1e-7, steps
	e.Learning.Batch, e.Learning.Optimizer, e.Learning.Rate = 1, "sgd", 1
	phase := must(runner.Step(ctx, e))
	return slices.Concat(phase.Nodes["h1"].Update.Weights["x"]...), phase
}

// deepSettling holds waves against relaxation in lock-step, which is also cut short at two steps a layer, as is common.
func deepSettling(ctx context.Context, r *study.Report) {
	const ample = 50_000
	var layers, waves, steps, gaps, shortGaps []float64
	settled := 0
	for _, depth := range depths {
		for seed := range uint64(depthSeeds) {
			want, relaxed := firstLayer(ctx, depth, seed, "sync", ample)
			got, waved := firstLayer(ctx, depth, seed, "waves", ample)
			short, _ := firstLayer(ctx, depth, seed, "sync", 2*int(depth))
			settled += oneIf(relaxed.Status == runner.Equilibrium) + oneIf(waved.Status == runner.Equilibrium)
			layers, waves, steps = append(layers, depth), append(waves, float64(waved.Steps)), append(steps, float64(relaxed.Steps))
			gaps, shortGaps = append(gaps, relativeGap(got, want)), append(shortGaps, relativeGap(short, want))
		}
	}
	deepest := len(layers) - depthSeeds
	r.All("waves and relaxation both reach a residual of 1e-7", settled, 2*len(layers))
	r.AtMost("they give the first layer the same gradient (largest relative gap)", slices.Max(gaps), 0.01)
	r.AtLeast("at 64 layers relaxation takes far more steps than there are waves (least factor)",
		slices.Min(steps[deepest:])/slices.Max(waves[deepest:]), 20)
	r.AtLeast("relaxation's steps grow faster than the depth (least factor from 4 to 64 layers)",
		slices.Min(steps[deepest:])/slices.Max(steps[:depthSeeds]), 16)
	r.AtLeast("at 64 layers, two of its steps a layer miss most of that gradient (least relative gap)", slices.Min(shortGaps[deepest:]), 0.5)
	r.Figure("depth-settling",
		depthPanel("To a residual of 1e-7", "steps").LogY().Points("waves", layers, waves).Points("relaxation", layers, steps),
		depthPanel("The first layer's gradient", "relative gap to relaxation's").LogY().
			Points("waves", layers, gaps).Points("two steps a layer", layers, shortGaps))
}

// deepTraining leaves inference and the hidden weight at their defaults.
func deepTraining(ctx context.Context, r *study.Report) {
	var layers, pc, bp, unscaled, shares, waves []float64
	for _, depth := range depths {
		for seed := range uint64(depthSeeds) {
			e, name := deepChain(depth, seed), fmt.Sprintf("%g layers, seed %d", depth, seed)
			result := trained(ctx, "pc, "+name, e)
			layers, pc = append(layers, depth), append(pc, 100*result.Test.Accuracy)
			shares, waves = append(shares, 100*result.EquilibriumShare), append(waves, result.MeanSteps)
			e.Algorithm = "bp"
			bp = append(bp, 100*trained(ctx, "bp, "+name, e).Test.Accuracy)
			e.Network.Scaling, e.Learning.Rate = "standard", 0.01 // Its weights are about a tenth as large.
			unscaled = append(unscaled, 100*trained(ctx, "bp without μPC, "+name, e).Test.Accuracy)
		}
	}
	deepest := len(layers) - depthSeeds
	r.AtLeast("training stays at equilibrium at every depth (least share of batches, %)", slices.Min(shares), 99)
	r.AtMost("in a few waves a batch (largest mean)", slices.Max(waves), 10)
	r.AtLeast("pc learns at every depth (lowest accuracy, %)", slices.Min(pc), 80)
	r.AtMost("it is as accurate as bp from the same seed (largest gap, points)", floats.Distance(pc, bp, math.Inf(1)), 2)
	r.AtLeast("64 layers need μPC even under bp (fewest points lost without it)", slices.Min(bp[deepest:])-slices.Max(unscaled[deepest:]), 20)
	r.Figure("depth-training",
		depthPanel("One epoch of digits", "test accuracy (%)").RangeY(0, 100).
			Points("pc", layers, pc).Points("bp", layers, bp).Points("bp without μPC", layers, unscaled),
		depthPanel("Inference under pc", "waves a batch").RangeY(0, 1.2*slices.Max(waves)).Points("", layers, waves))
}

// noisyChain has eight hidden layers, and targets that are mostly noise, which no model can predict.
func noisyChain(seed uint64) *runner.Experiment {
	const rows, testRows, inputs = 2000, 1000, 4
	source := rand.New(rand.NewPCG(seed, 1))
	x, y := normalRows(source, rows+testRows, inputs, 1), normalRows(source, rows+testRows, 1, 1)
	for i, row := range x {
		y[i][0] += math.Sin(2*row[0]) + row[1]/2
	}
	e := runner.NewExperiment()
	e.Data.Inline = map[string]runner.Rows{"x": x[:rows], "y": y[:rows]}
	e.Data.InlineTest = map[string]runner.Rows{"x": x[rows:], "y": y[rows:]}
	e.Seed, e.Network.Hidden, e.Inference.Steps = seed, slices.Repeat([]int{16}, 8), 50
	e.Learning.Rate, e.Learning.Schedule, e.Learning.Batch, e.Learning.Epochs = 0.02, "cosine", 64, 10
	return e
}

// deepAbsorption compares the energy at the end of inference with the loss of the forward pass. They are close unless
// the hidden values absorb the targets.
func deepAbsorption(ctx context.Context, r *study.Report) {
	energies := study.NewPanel("Noisy targets, eight hidden layers", "epoch", "energy over the forward loss").LogY()
	settled := study.NewPanel("Within 50 waves", "epoch", "batches at equilibrium (%)").RangeY(-5, 105)
	train := func(name string, weight float64) (kept, shares, rmse []float64) {
		var epochs, ratios, percents []float64
		for seed := range uint64(depthSeeds) {
			e := noisyChain(seed)
			e.Network.HiddenLossWeight = weight
			result := must(finished(runner.Run(ctx, e, runner.Options{Progress: func(p runner.Progress) {
				if p.Ended != nil {
					epochs = append(epochs, float64(p.Ended.Number))
					ratios, percents = append(ratios, p.Ended.Energy/p.Ended.Test.Loss), append(percents, 100*p.Ended.EquilibriumShare)
				}
			}})))
			kept, shares, rmse = append(kept, ratios[len(ratios)-1]), append(shares, 100*result.EquilibriumShare), append(rmse, result.Test.RMSE)
		}
		energies.Points(name, epochs, ratios)
		settled.Points(name, epochs, percents)
		return kept, shares, rmse
	}
	autoKept, autoShares, autoRMSE := train("auto", float64(runner.Auto))
	fixedKept, _, fixedRMSE := train("hidden weight 100", 100)
	var bpRMSE []float64
	for seed := range uint64(depthSeeds) {
		e := noisyChain(seed)
		e.Algorithm = "bp"
		bpRMSE = append(bpRMSE, trained(ctx, fmt.Sprint("bp on noisy targets, seed ", seed), e).Test.RMSE)
	}
	r.AtMost("at hidden weight 100, hidden values absorb noisy targets (largest energy over the forward loss)", slices.Max(fixedKept), 0.2)
	r.AtLeast("under the automatic weight they do not (least such ratio)", slices.Min(autoKept), 0.7)
	r.AtLeast("its batches keep settling (least share, %)", slices.Min(autoShares), 99)
	r.AtMost("it predicts as well as bp (largest ratio of RMSE)", slices.Max(floats.DivTo(make([]float64, depthSeeds), autoRMSE, bpRMSE)), 1.02)
	r.AtLeast("the fixed weight predicts worse (ratio of mean RMSE)", stat.Mean(fixedRMSE, nil)/stat.Mean(autoRMSE, nil), 1.02)
	r.Figure("depth-weight", energies, settled)
}

// publishedChain is the cell of Seely and Gould (2026) with 32 layers of 32, on their settings.
func publishedChain(data, algorithm string) *runner.Experiment {
	e := deepChain(32, 0)
	e.Algorithm, e.Data = algorithm, runner.Data{Train: data, Normalize: "standard"}
	e.Network.Activation, e.Network.HiddenLossWeight = "relu", 1
	e.Inference.Schedule, e.Inference.Rate, e.Inference.Tolerance, e.Inference.Steps = "sync", 0.236, 0, 64
	e.Learning.Rate, e.Learning.Schedule, e.Learning.Batch = 1e-3, "constant", 64
	unbiased := runner.Node{Bias: runner.Bias{Off: true}}
	e.Network.Adjust = map[string]runner.Node{"y": unbiased}
	for i := range e.Network.Hidden {
		e.Network.Adjust[fmt.Sprint("h", i+1)] = unbiased
	}
	unbiased.Activation = "identity" // Their first layer sees the pixels as they are.
	e.Network.Adjust["h1"] = unbiased
	return e
}

// publishedDepth repeats their comparison, if fashionVariable is set. Within its steps pc's error does not reach the
// first layer, which stays as it was drawn. So pc's accuracy goes by the draw, and only its lag is held to theirs.
func publishedDepth(ctx context.Context, r *study.Report) {
	data := os.Getenv(fashionVariable)
	if data == "" {
		return
	}
	percent := func(algorithm string) float64 {
		return 100 * trained(ctx, algorithm+" on Fashion-MNIST", publishedChain(data, algorithm)).Test.Accuracy
	}
	bp, pc, alm := percent("bp"), percent("pc"), percent("pc-alm")
	r.Near("Fashion-MNIST, 32 layers: bp is as published (%)", bp, 78.7, 3)
	r.Near("so is pc-alm (%)", alm, 77.8, 3)
	r.AtLeast("pc lags behind it, by 9.6 points as published (points)", alm-pc, 5)
}
