package experiments

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("denoising",
		"Train a denoiser by predictive coding, and compare its R(s) − s with the score of its data",
		denoiserScore)
}

// The data is three round Gaussians in the plane.
const blobDeviation, blobNoise = 0.25, 0.35

var blobCentres = [][]float64{{0, 1}, {-0.9, -0.6}, {0.9, -0.6}}

func drawBlobs(source *rand.Rand, count int) runner.Rows {
	rows := normalRows(source, count, 2, blobDeviation)
	for _, row := range rows {
		floats.Add(row, blobCentres[source.IntN(len(blobCentres))])
	}
	return rows
}

// blobScore is ∇ log p, where p is the density of the data with its noise.
func blobScore(s []float64) []float64 {
	const variance = blobDeviation*blobDeviation + blobNoise*blobNoise
	score, total := make([]float64, 2), 0.0
	for _, centre := range blobCentres {
		toward := floats.SubTo(make([]float64, 2), centre, s)
		weight := math.Exp(-floats.Dot(toward, toward) / (2 * variance))
		floats.AddScaled(score, weight/variance, toward)
		total += weight
	}
	return floats.ScaleTo(score, 1/total, score)
}

func withNoise(source *rand.Rand, clean runner.Rows, deviation float64) runner.Rows {
	noisy := normalRows(source, len(clean), len(clean[0]), deviation)
	for i, row := range noisy {
		floats.Add(row, clean[i])
	}
	return noisy
}

// denoiser is a chain that learns clean rows from noisy ones by predictive coding.
func denoiser(noisy, clean runner.Rows, activation string, hidden ...int) *runner.Experiment {
	e := runner.NewExperiment()
	e.Seed, e.Runtime, e.Inference.Schedule = 1, "simulated", "sync"
	e.Data.Inline = map[string]runner.Rows{"x": noisy, "y": clean}
	e.Data.InlineTest = map[string]runner.Rows{"x": noisy[:1], "y": clean[:1]} // No score is read.
	e.Network.Hidden, e.Network.Activation, e.Network.Loss, e.Network.HiddenLossWeight = hidden, activation, "squared", 100
	return e
}

// denoisingFields returns (R(s) − s)/σ² and the score at each point, as x, y, x, y, …
func denoisingFields(ctx context.Context, n *runner.Network, points runner.Rows) (learned, score []float64) {
	predicted := must(n.Predict(ctx, map[string]runner.Rows{"x": points}))
	learned = slices.Concat(predicted["y"]...)
	floats.Sub(learned, slices.Concat(points...))
	floats.Scale(1/(blobNoise*blobNoise), learned)
	for _, s := range points {
		score = append(score, blobScore(s)...)
	}
	return learned, score
}

func denoiserScore(ctx context.Context, r *study.Report) {
	source := rand.New(rand.NewPCG(1, 0))
	clean := drawBlobs(source, 16384)
	e := denoiser(withNoise(source, clean, blobNoise), clean, "tanh", 24, 24)
	e.Learning = runner.Learning{Optimizer: "adam", Rate: 0.02, Schedule: "cosine", Batch: 128, Epochs: 16}
	n := must(runner.Build(ctx, e))
	defer n.Close()
	fresh := withNoise(source, drawBlobs(source, 1000), blobNoise)
	untrained, _ := denoisingFields(ctx, n, fresh)
	must(finished(n.Train(ctx, runner.Options{})))
	learned, score := denoisingFields(ctx, n, fresh)
	r.AtLeast("before training, (R(s) − s)/σ² is not the score (relative gap on fresh points)", relativeGap(untrained, score), 0.8)
	r.AtMost("after training it is", relativeGap(learned, score), 0.15)
	r.Near("its size is right too (slope against the score)", floats.Dot(learned, score)/floats.Dot(score, score), 1, 0.05)

	var grid runner.Rows
	axis := floats.Span(make([]float64, 13), -1.8, 1.8)
	for _, x := range axis {
		for _, y := range axis {
			if s := []float64{x, y}; slices.ContainsFunc(blobCentres, func(c []float64) bool { return floats.Distance(s, c, 2) < 1.1 }) {
				grid = append(grid, s)
			}
		}
	}
	learnedField, scoreField := denoisingFields(ctx, n, grid)
	x, y := planeOf(slices.Concat(grid...), 1)
	field := func(title string, vectors []float64) *study.Panel {
		dx, dy := planeOf(vectors, 0.05)
		return study.NewPanel(title, "s₁", "s₂").RangeX(-2, 2).RangeY(-2, 2).Arrows("", x, y, dx, dy)
	}
	ends := []float64{slices.Min(score), slices.Max(score)}
	r.Figure("denoising", field("Learned: (R(s) − s)/σ²", learnedField), field("Known: the score of the noisy data", scoreField),
		study.NewPanel("On fresh points", "score", "(R(s) − s)/σ²").Points("", score[:400], learned[:400]).Reference("equal", ends, ends))
}

// planeOf takes x, y, x, y, … apart, and scales them.
func planeOf(pairs []float64, scale float64) (x, y []float64) {
	for pair := range slices.Chunk(pairs, 2) {
		x, y = append(x, scale*pair[0]), append(y, scale*pair[1])
	}
	return x, y
}
