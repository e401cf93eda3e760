package actors_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
)

func softThreshold(x, by float64) float64 { return math.Copysign(max(0, math.Abs(x)-by), x) }

// proximal gives, for each loss, the a that minimises ℓ(a, b) + (a − x)²/(2t).
var proximal = map[string]func(x, b, t float64) float64{
	"abs(a-b)":                    func(x, b, t float64) float64 { return b + softThreshold(x-b, t) },
	"relu(a-b) + relu(b-a)":       func(x, b, t float64) float64 { return b + softThreshold(x-b, t) },
	"max(0.75*(a-b), 0.25*(b-a))": func(x, b, t float64) float64 { return b + softThreshold(x-b-t/4, t/2) },
	"(a-b)^2/2 + 0.3*abs(a)":      func(x, b, t float64) float64 { return softThreshold(x+t*b, 0.3*t) / (1 + t) },
	"5*(a-b)^2 - 2*min(a, 0)":     func(x, b, t float64) float64 { return softThreshold(x+10*t*b+t, t) / (1 + 10*t) },
	"max(abs(a-b) - 0.05, 0)": func(x, b, t float64) float64 {
		return x - math.Copysign(min(t, max(0, math.Abs(x-b)-0.05)), x-b)
	},
}

// affine returns a dense node's drive.
func affine(theta map[string][]float64, parent string, in []float64) []float64 {
	out := append([]float64(nil), theta["bias"]...)
	for u := range out {
		out[u] += floats.Dot(theta["weights."+parent][u*len(in):][:len(in)], in)
	}
	return out
}

// pull returns the gradient by a dense node's parent, given that by its drive.
func pull(weights, delta []float64) []float64 {
	g := make([]float64, len(weights)/len(delta))
	for u, d := range delta {
		floats.AddScaled(g, d, weights[u*len(g):][:len(g)])
	}
	return g
}

// With linear nodes the energy is convex, so its minima are the points that a proximal gradient step leaves in place.
func TestCornersOfAHiddenLossSettle(t *testing.T) {
	onEverySchedule(t, 30, func(t *testing.T, rng *rand.Rand, s node.Settings) (settled, onKink bool) {
		text := pick(rng, "abs(a-b)", "relu(a-b) + relu(b-a)", "max(0.75*(a-b), 0.25*(b-a))", "(a-b)^2/2 + 0.3*abs(a)",
			"5*(a-b)^2 - 2*min(a, 0)", "max(abs(a-b) - 0.05, 0)")
		weight := pick(rng, 0.3, 1, 10)
		nodes := chain(t, "identity", weight, [][]int{{5, 6, 8}, {5, 4, 6, 8}}[rng.IntN(2)]...).Nodes
		h := len(nodes) - 2
		nodes[h].Loss, nodes[h].Split, s.Init = text, pick(rng, 0, 4), pick(rng, node.InitForward, node.InitZero)
		g := build(t, nodes)
		network, batch := newRig[float64](t, g, s), randomBatch(rng, g, 4)
		o := network.settle(batch)
		if o.Status != messages.Equilibrium {
			t.Log(text, weight, o.Status, "at", o.Residual)
			return false, false
		}
		theta, states := network.parameters(), network.values()
		for row, data := range batch {
			v, above := states[h].Value.Row(row), data[0]
			if h > 1 {
				above = states[h-1].Value.Row(row)
			}
			mu, miss := affine(theta[h], nodes[h-1].Name, above), affine(theta[h+1], nodes[h].Name, v)
			floats.Sub(miss, data[h+1])
			for u, force := range pull(theta[h+1]["weights."+nodes[h].Name], miss) {
				x := v[u] - force/weight
				near(t, text, 1e-7, v[u:u+1], []float64{proximal[text](x, mu[u], 1)})
				onKink = onKink || math.Abs(proximal[text](x+1e-4, mu[u], 1)-v[u]) < 1e-7
			}
		}
		return true, onKink
	})
}

// An output's loss |y − μ| is the largest s·(μ − y) for s between −1 and 1. Coordinate ascent on those s gives the hidden
// values, and the update of the output's bias.
func TestCornersOfAnOutputsLossSettle(t *testing.T) {
	const rows = 4
	onEverySchedule(t, 20, func(t *testing.T, rng *rand.Rand, s node.Settings) (settled, onKink bool) {
		weight, hinge := pick(rng, 1.0, 3, 10), rng.IntN(2) == 0
		nodes, highest := chain(t, "identity", weight, 5, 8, 4).Nodes, 1.0
		if nodes[2].Loss = "abs(a-b)"; hinge {
			nodes[2].Loss, highest = "max(0, a-b)", 0
		}
		g := build(t, nodes)
		network, batch := newRig[float64](t, g, s), randomBatch(rng, g, rows)
		o := network.settle(batch)
		if o.Status != messages.Equilibrium {
			t.Log(o.Status, "at", o.Residual)
			return false, false
		}
		theta, values, update := network.parameters(), network.values()[1].Value, make([]float64, 4)
		for row, data := range batch {
			v, slopes := affine(theta[1], "x", data[0]), make([]float64, 4)
			for range 2000 {
				for u, slope := range slopes {
					w := theta[2]["weights.h1"][u*len(v):][:len(v)]
					miss := affine(theta[2], "h1", v)[u] - data[2][u]
					slopes[u] = max(-1, min(slope+weight*miss/floats.Dot(w, w), highest))
					floats.AddScaled(v, (slope-slopes[u])/weight, w)
					onKink = onKink || math.Abs(miss) < 1e-12
				}
			}
			near(t, "hidden values", 1e-7, values.Row(row), v)
			floats.AddScaled(update, -s.LearningRate/rows, slopes)
		}
		near(t, "update", 1e-8, network.updates(1)[2]["bias"], update)
		return true, onKink
	})
}
