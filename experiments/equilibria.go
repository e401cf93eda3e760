package experiments

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("equilibria",
		"Check Theorem 1 and Corollary 1 on random graphs, and measure how much slower pc-e settles",
		compareEquilibria)
}

func median(values []float64) float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

func compareEquilibria(ctx context.Context, r *study.Report) {
	const graphs = 100
	var seeds, values, errs, updates, quick, slow, factors []float64
	for seed := range uint64(graphs) {
		e := randomGraph(seed, "squared", 1)
		direct := equilibrium(ctx, e)
		e.Algorithm = "pc-e"
		relaxed := equilibrium(ctx, e)
		var errorGap float64
		at := firstRows(relaxed)
		for _, node := range e.Network.Nodes[1:] {
			difference := floats.SubTo(make([]float64, randomNodeSize), at[node.Name], referencePrediction(node, at))
			errorGap = max(errorGap, floats.Distance(relaxed.Nodes[node.Name].Error[0], difference, math.Inf(1)))
		}
		seeds, values, errs = append(seeds, float64(seed)), append(values, largestValueGap(relaxed, direct)), append(errs, errorGap)
		updates = append(updates, floats.Distance(flatUpdates(e, relaxed), flatUpdates(e, direct), math.Inf(1)))
		quick, slow = append(quick, float64(direct.Steps)), append(slow, float64(relaxed.Steps))
		factors = append(factors, float64(relaxed.Steps)/float64(direct.Steps))
	}
	r.AtMost("Theorem 1: pc and pc-e settle at the same values on 100 graphs (largest difference)", slices.Max(values), 1e-7)
	r.AtMost("Theorem 1: there each error value is v − f (largest difference)", slices.Max(errs), 1e-7)
	r.AtMost("Corollary 1: the updates are the same (largest difference)", slices.Max(updates), 1e-7)
	r.AtLeast("under rate: auto, pc-e takes more steps than pc (median factor)", median(factors), 1.2)
	diagonal := []float64{slices.Min(quick), slices.Max(quick)}
	r.Figure("equilibria",
		study.NewPanel("pc against pc-e, settled to 1e-9", "graph", "largest difference").LogY().
			Points("values", seeds, values).Points("ε and v − f", seeds, errs).Points("updates", seeds, updates),
		study.NewPanel("Steps under rate: auto", "pc", "pc-e").LogX().LogY().Points("a graph", quick, slow).Reference("equal", diagonal, diagonal),
		stepsByRate(ctx, r))
}

// stepsByRate gives each algorithm its own best fixed rate, so that the comparison owes nothing to rate: auto.
func stepsByRate(ctx context.Context, r *study.Report) *study.Panel {
	const graphs, limit = 9, 4000
	rates := []float64{0.025, 0.05, 0.1, 0.14, 0.2, 0.28, 0.4, 0.56, 0.8}
	panel := study.NewPanel("Steps at a fixed rate", "rate", "median steps").LogX().LogY()
	var fewest []float64
	for _, errorRate := range []float64{0, 0.1, 0.5} {
		name, medians := "pc", make([]float64, len(rates))
		for i, rate := range rates {
			steps := slices.Repeat([]float64{math.Inf(1)}, graphs)
			for seed := range uint64(graphs) {
				e := randomGraph(seed, "squared", 1)
				e.Inference.Rate, e.Inference.Steps = runner.Number(rate), limit
				if errorRate > 0 {
					name, e.Algorithm, e.Inference.ErrorRate = fmt.Sprint("pc-e, error rate ", errorRate), "pc-e", errorRate
				}
				phase := must(runner.Step(ctx, e))
				if phase.Status == runner.Equilibrium {
					steps[seed] = float64(phase.Steps)
				}
			}
			if medians[i] = median(steps); math.IsInf(medians[i], 1) {
				medians = medians[:i] // higher rates would only run to the limit too
				break
			}
		}
		if len(medians) == 0 {
			check(fmt.Errorf("%s does not settle even at the rate %g", name, rates[0]))
		}
		panel.LinePoints(name, rates[:len(medians)], medians)
		fewest = append(fewest, slices.Min(medians))
	}
	r.AtLeast("each at its best fixed rate, pc-e with the thesis's error rate 0.1 is slower (factor)", fewest[1]/fewest[0], 2)
	r.AtLeast("so it is with the default error rate 0.5 (factor)", fewest[2]/fewest[0], 1.5)
	return panel
}
