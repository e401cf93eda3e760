package experiments

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("backprop-limit",
		"Check Theorems 5 and 6 on random graphs: pc's updates obey bp's recursion, and tend to bp's as w grows",
		backpropLimit)
}

// recursionUpdates is Def. 3 for a randomGraph: backpropagation's recursion at the given values, ordered as flatUpdates.
func recursionUpdates(e *runner.Experiment, values map[string][]float64) (all []float64) {
	lambda := map[string][]float64{}
	for name := range values {
		lambda[name] = make([]float64, randomNodeSize)
	}
	for _, node := range slices.Backward(e.Network.Nodes[1:]) {
		prediction := referencePrediction(node, values)
		if node.Name == "y" {
			floats.SubTo(lambda["y"], prediction, values["y"])
		}
		var own []float64
		for _, parent := range node.Parents {
			for u, mu := range prediction {
				delta := lambda[node.Name][u] * (1 - mu*mu)
				floats.AddScaled(lambda[parent], delta, node.Weights[parent][u])
				own = append(own, floats.ScaleTo(make([]float64, randomNodeSize), -delta, values[parent])...)
			}
		}
		all = append(own, all...)
	}
	return all
}

// limitGaps holds, for each weight, the mean over graphs of the distances from bp's updates and values, and the
// largest from the recursion's updates.
type limitGaps struct{ updates, values, recursion []float64 }

func measureLimit(ctx context.Context, hiddenLoss string, weights []float64) limitGaps {
	const graphs = 5
	g := limitGaps{make([]float64, len(weights)), make([]float64, len(weights)), make([]float64, len(weights))}
	for seed := range uint64(graphs) {
		reference := randomGraph(seed, "squared", 1)
		reference.Algorithm = "bp"
		bp := must(runner.Step(ctx, reference))
		for i, w := range weights {
			e := randomGraph(seed, hiddenLoss, w)
			e.Inference.Tolerance = 1e-8
			pc := equilibrium(ctx, e)
			updates := flatUpdates(e, pc)
			g.updates[i] += relativeGap(updates, flatUpdates(e, bp)) / graphs
			g.values[i] += largestValueGap(pc, bp) / graphs
			g.recursion[i] = max(g.recursion[i], relativeGap(updates, recursionUpdates(e, firstRows(pc))))
		}
	}
	return g
}

func backpropLimit(ctx context.Context, r *study.Report) {
	const offCentre = "(a-b-0.5)^2" // a difference loss, but not proper
	weights := []float64{1, 10, 100, 1e3, 1e4}
	panel := func(title, y string) *study.Panel {
		return study.NewPanel(title, "hidden loss weight w", y).LogX().LogY()
	}
	updates, values := panel("Theorem 6: updates", "relative distance from bp's"), panel("Theorem 6: values", "distance from feedforward")
	recursion := panel("Theorem 5", "gap to the recursion")
	// A loss that rises as |a − b|^p leaves an error of order w^(−1/(p − 1)).
	for _, c := range []struct {
		loss  string
		slope float64
	}{{"squared", -1}, {"log-cosh", -1}, {"exp(a-b)-(a-b)", -1}, {"quartic", -1.0 / 3}, {properButNoDifference, 0}, {offCentre, 0}} {
		g := measureLimit(ctx, c.loss, weights)
		updates.LinePoints(c.loss, weights, g.updates)
		values.LinePoints(c.loss, weights, g.values)
		recursion.LinePoints(c.loss, weights, g.recursion)
		switch c.loss {
		case properButNoDifference:
			r.AtLeast(c.loss+", no difference loss, breaks the recursion at w = 1 (relative gap)", g.recursion[0], 0.01)
		case offCentre:
			r.AtLeast(c.loss+", not proper, stays away from bp at every w (least relative gap)", slices.Min(g.updates), 0.1)
		default:
			r.AtMost("Theorem 5, "+c.loss+": the updates obey bp's recursion at every w (relative gap)", slices.Max(g.recursion), 1e-6)
			r.Near("Theorem 6, "+c.loss+": the updates tend to bp's (slope over the last decade)", math.Log10(g.updates[4]/g.updates[3]), c.slope, 0.05)
			r.Near("Theorem 6, "+c.loss+": the values tend to the feedforward ones (slope)", math.Log10(g.values[4]/g.values[3]), c.slope, 0.05)
		}
	}
	r.Figure("backprop-limit", updates.Reference("slope −1", []float64{1, 1e4}, []float64{0.1, 1e-5}), values, recursion)
}
