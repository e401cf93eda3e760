package experiments

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("symmetry",
		"Watch an untied autoencoder become symmetric, and the match with backpropagation decay as symmetry is broken",
		learnedSymmetry, brokenSymmetry)
}

func cosineOf(a, b []float64) float64 {
	return floats.Dot(a, b) / floats.Norm(a, 2) / floats.Norm(b, 2)
}

// alignment is how two weight matrices compare in training: their cosine after each epoch from 0, and their last elements.
type alignment struct {
	epochs, cosines []float64
	first, second   []float64
	test            *runner.Score
}

// trainAlignment trains e one epoch at a time. pair picks the two matrices from the parameters of h1 and y.
func trainAlignment(ctx context.Context, name string, e *runner.Experiment, epochs int, pair func(h1, y runner.Parameters) (a, b runner.Rows)) (run alignment) {
	n := must(runner.Build(ctx, e))
	defer n.Close()
	for epoch := range epochs + 1 {
		if epoch > 0 {
			result, err := finished(n.Train(ctx, runner.Options{}))
			if err != nil {
				check(fmt.Errorf("%s: %w", name, err))
			}
			run.test = result.Test
		}
		a, b := pair(must(n.Parameters("h1")), must(n.Parameters("y")))
		run.first, run.second = slices.Concat(a...), slices.Concat(b...)
		run.epochs, run.cosines = append(run.epochs, float64(epoch)), append(run.cosines, cosineOf(run.first, run.second))
	}
	return run
}

// encoderAndDecoder returns an autoencoder's two matrices, the second transposed.
func encoderAndDecoder(h1, y runner.Parameters) (encoder, decoder runner.Rows) {
	decoder = make(runner.Rows, len(h1.Weights["x"]))
	for _, row := range y.Weights["h1"] {
		for u, weight := range row {
			decoder[u] = append(decoder[u], weight)
		}
	}
	return h1.Weights["x"], decoder
}

// learnedSymmetry trains denoising autoencoders on data with as many causes as they have hidden units.
func learnedSymmetry(ctx context.Context, r *study.Report) {
	const width, causes, count = 32, 8, 2048
	source := rand.New(rand.NewPCG(1, 0))
	mixing, clean := normalRows(source, width, causes, 0.2), runner.Rows{}
	for _, cause := range normalRows(source, count, causes, 1) {
		row := make([]float64, width)
		for i := range row {
			row[i] = floats.Dot(mixing[i], cause)
		}
		clean = append(clean, row)
	}
	noisy := withNoise(source, clean, 0.3)
	course := study.NewPanel("An untied autoencoder", "epoch", "cosine of encoder and decoderᵀ").RangeY(-0.2, 1)
	weights := study.NewPanel("Its weights after training", "encoder", "decoderᵀ")
	for _, c := range []struct {
		name         string
		decay, least float64
	}{{"no weight decay", 0, 0.8}, {"weight decay 0.1", 0.1, 0.9}} {
		e := denoiser(noisy, clean, "tanh", causes)
		e.Learning = runner.Learning{Optimizer: "adamw", Rate: 0.01, Schedule: "constant", WeightDecay: c.decay, Batch: 64, Epochs: 1}
		run := trainAlignment(ctx, c.name, e, 20, encoderAndDecoder)
		r.Near(c.name+": encoder and decoder start unrelated (cosine)", run.cosines[0], 0, 3/math.Sqrt(width*causes))
		r.AtLeast(c.name+": they end nearly symmetric, up to scale (cosine)", run.cosines[len(run.cosines)-1], c.least)
		course.LinePoints(c.name, run.epochs, run.cosines)
		weights.Points(c.name, run.first, run.second)
	}
	r.Figure("symmetry-learned", course, weights)
}

// turnBackward gives the chain backward weights cos θ·W + sin θ·N, with N drawn like W.
func (c *leakyChain) turnBackward(theta float64) {
	source := rand.New(rand.NewPCG(c.seed, 1))
	c.backward = map[string]runner.Rows{}
	for _, node := range c.nodes[2:] {
		turned := normalRows(source, node.Size, node.Size, math.Sin(theta)*chainGain/math.Sqrt(float64(node.Size)))
		for u, row := range node.Weights[node.Parents[0]] {
			floats.AddScaled(turned[u], math.Cos(theta), row)
		}
		c.backward[node.Name] = turned
	}
}

// brokenSymmetry expects each edge to keep the share cos θ of the gradient's direction, as wide random layers do.
func brokenSymmetry(ctx context.Context, r *study.Report) {
	const size, chains, epsilon = 64, 8, 0.01
	degrees := []float64{0, 15, 30, 45, 60, 75, 90}
	cosines := make([][]float64, len(chainLayers))
	for k := range cosines {
		cosines[k] = make([]float64, len(degrees))
	}
	for seed := range uint64(chains) {
		c := newLeakyChain(seed, size)
		for i, angle := range degrees {
			c.turnBackward(angle * math.Pi / 180)
			fixed := c.fixedPoint(ctx)
			changes, _ := c.firstChanges(ctx, fixed, epsilon)
			for k, descent := range c.backpropagated(fixed) {
				cosines[k][i] += cosineOf(changes[k], descent) / chains
			}
		}
	}
	panel := study.NewPanel("Breaking symmetry", "θ between backward and forward weights (degrees)", "cosine with backpropagation")
	smooth := floats.Span(make([]float64, 46), 0, 90)
	for k := 1; k < len(chainLayers); k++ {
		law := func(angle float64) float64 { return math.Pow(math.Cos(angle*math.Pi/180), float64(k)) }
		name := chainLayers[k]
		r.AtLeast(fmt.Sprintf("with symmetric weights, %s first moves along backpropagation's gradient (cosine)", name), cosines[k][0], 0.999)
		r.AtMost(fmt.Sprintf("turned by θ, its cosine is cos(θ)^%d (largest gap)", k),
			floats.Distance(cosines[k], valuesOf(law, degrees), math.Inf(1)), 3/math.Sqrt(size*chains))
		label := ""
		if k == len(chainLayers)-1 {
			label = "cos(θ)^k"
		}
		panel.Points(fmt.Sprintf("%s (k = %d)", name, k), degrees, cosines[k]).Reference(label, smooth, valuesOf(law, smooth))
	}
	r.Figure("symmetry-broken", panel)
}
