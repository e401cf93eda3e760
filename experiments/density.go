package experiments

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("density",
		"Fit densities with the likelihood loss: one Gaussian against its closed form, and a mixture over its data",
		densityOfOne, densityOfThree)
}

// densityFit is a fitted mixture of one variable.
type densityFit struct {
	curve          []float64 // on densityGrid
	epochs, losses []float64 // the test rows' negative log-likelihood
}

var densityGrid = floats.Span(make([]float64, 801), -8, 8)

func (f densityFit) loss() float64 { return f.losses[len(f.losses)-1] }

func columnOf(values []float64) runner.Rows { return slices.Collect(slices.Chunk(values, 1)) }

func fitDensity(ctx context.Context, train, test []float64, components int) (fit densityFit) {
	e := runner.NewExperiment()
	e.Data = runner.Data{
		Task: "density", Inline: map[string]runner.Rows{"x": columnOf(train)}, InlineTest: map[string]runner.Rows{"x": columnOf(test)},
	}
	e.Network.Adjust = map[string]runner.Node{"y": {Components: components}}
	n := must(runner.Build(ctx, e))
	defer n.Close()
	must(finished(n.Train(ctx, runner.Options{Progress: func(p runner.Progress) {
		if p.Ended != nil {
			fit.epochs, fit.losses = append(fit.epochs, float64(p.Ended.Number)), append(fit.losses, p.Ended.Test.Loss)
		}
	}})))
	predicted := must(n.Predict(ctx, map[string]runner.Rows{"x": columnOf(densityGrid)}))
	fit.curve = slices.Concat(predicted["y"]...)
	return fit
}

func valuesOf(f func(float64) float64, at []float64) []float64 {
	values := make([]float64, len(at))
	for i, x := range at {
		values[i] = f(x)
	}
	return values
}

// overData returns a panel with a histogram of the samples.
func overData(title string, samples []float64) *study.Panel {
	edges := floats.Span(make([]float64, 65), -8, 8)
	var x, y []float64
	for i, count := range stat.Histogram(nil, edges, slices.Sorted(slices.Values(samples)), nil) {
		height := count / float64(len(samples)) / (edges[1] - edges[0])
		x, y = append(x, edges[i], edges[i+1]), append(y, height, height)
	}
	return study.NewPanel(title, "x", "density").RangeX(-5, 5).Line("data", x, y)
}

func densityOfOne(ctx context.Context, r *study.Report) {
	truth, samples := distuv.Normal{Mu: 1.5, Sigma: 0.6, Src: rand.NewPCG(1, 1)}, make([]float64, 1000)
	for i := range samples {
		samples[i] = truth.Rand()
	}
	fit := fitDensity(ctx, samples, samples, 1)
	var best distuv.Normal
	best.Mu, best.Sigma = stat.PopMeanStdDev(samples, nil)
	closed, gaps := valuesOf(best.Prob, densityGrid), slices.Clone(fit.losses)
	floats.AddConst(-best.Entropy(), gaps)
	r.Near("one component reaches the closed form's negative log-likelihood (nats)", fit.loss(), best.Entropy(), 0.02)
	r.AtLeast("no epoch beats the closed form, but for rounding (least gap)", slices.Min(gaps), -1e-5)
	r.AtMost("its density is the closed form's (largest gap)", floats.Distance(fit.curve, closed, math.Inf(1)), 0.01)
	r.Figure("density-gaussian",
		overData("One Gaussian", samples).Line("fit", densityGrid, fit.curve).Reference("closed form", densityGrid, closed),
		study.NewPanel("Distance from the closed form", "epoch", "nats").LogY().Line("", fit.epochs, gaps))
}

func densityOfThree(ctx context.Context, r *study.Report) {
	source := rand.NewPCG(2, 2)
	shares := []float64{0.3, 0.5, 0.2}
	parts := []distuv.Normal{{Mu: -2, Sigma: 0.4, Src: source}, {Mu: 0.3, Sigma: 0.7, Src: source}, {Mu: 2.5, Sigma: 0.3, Src: source}}
	truth := func(x float64) (density float64) {
		for k, part := range parts {
			density += shares[k] * part.Prob(x)
		}
		return density
	}
	samples, pick := make([]float64, 4000), distuv.NewCategorical(shares, source)
	for i := range samples {
		samples[i] = parts[int(pick.Rand())].Rand()
	}
	train, test := samples[:2000], samples[2000:]
	ideal := -stat.Mean(valuesOf(math.Log, valuesOf(truth, test)), nil)

	shapes, learning := overData("Three Gaussians", train), study.NewPanel("Held-out rows", "epoch", "negative log-likelihood")
	learning.Line("", nil, nil) // the histogram's colour
	fits := map[int]densityFit{}
	for _, components := range []int{1, 8} {
		fit := fitDensity(ctx, train, test, components)
		fits[components] = fit
		name := fmt.Sprintf("K = %d", components)
		shapes.Line(name, densityGrid, fit.curve)
		learning.Line(name, fit.epochs, fit.losses)
	}
	r.Near("eight components predict held-out rows as well as the true density (nats)", fits[8].loss(), ideal, 0.02)
	r.AtLeast("one component does worse (nats)", fits[1].loss()-fits[8].loss(), 0.2)
	r.Near("the fitted density integrates to 1", floats.Sum(fits[8].curve)*(densityGrid[1]-densityGrid[0]), 1, 1e-3)
	r.Figure("density-mixture", shapes.Reference("true", densityGrid, valuesOf(truth, densityGrid)),
		learning.Reference("true", []float64{1, slices.Max(fits[8].epochs)}, []float64{ideal, ideal}))
}
