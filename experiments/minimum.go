package experiments

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/optimize"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("minimum",
		"Check Theorems 2 and 3 against gonum's BFGS, and follow an improper loss whose energy has no minimum",
		properMinima, missingMinimum)
}

// properButNoDifference is the thesis's example of a loss that meets Def. 1 and not Def. 4.
const properButNoDifference = "(a-b)^2*(a^2+b^2)"

// referenceEnergy is Eq. 13 for a randomGraph, as a function of its hidden values.
func referenceEnergy(e *runner.Experiment, hidden loss.Pointwise) func([]float64) float64 {
	values := map[string][]float64{"x": e.Data.Inline["x"][0], "y": e.Data.Inline["y"][0]}
	return func(flat []float64) (energy float64) {
		for i, node := range e.Network.Nodes[1:] {
			l := loss.Find(loss.Squared).Pointwise
			if node.Name != "y" {
				l, values[node.Name] = hidden, flat[i*randomNodeSize:(i+1)*randomNodeSize]
			}
			for u, prediction := range referencePrediction(node, values) {
				energy += l.Loss(values[node.Name][u], prediction)
			}
		}
		return energy
	}
}

// leastByBFGS returns the lowest point that BFGS reaches from a few random starts.
func leastByBFGS(f func([]float64) float64, size int, seed uint64) (least float64) {
	problem := optimize.Problem{Func: f, Grad: func(gradient, x []float64) {
		fd.Gradient(gradient, f, x, &fd.Settings{Formula: fd.Central})
	}}
	source, least := rand.New(rand.NewPCG(seed, 2)), math.Inf(1)
	for range 4 {
		start := normalRows(source, 1, size, 1)[0]
		// A line search that stalls in rounding is an error too, but leaves a result.
		result, err := optimize.Minimize(problem, start, &optimize.Settings{GradientThreshold: 1e-7}, &optimize.BFGS{})
		if result == nil {
			panic(stopped{err})
		}
		least = min(least, result.F)
	}
	return least
}

func properMinima(ctx context.Context, r *study.Report) {
	const graphs, same = 10, 1e-7
	panel := study.NewPanel("Proper hidden losses", "least energy of BFGS, from 4 starts", "energy at equilibrium").LogX().LogY()
	var all []float64
	for _, name := range []string{loss.Squared, "log-cosh", "quartic", properButNoDifference} {
		hidden := must(loss.Parse(name))
		var found, reached []float64
		matching := 0
		for seed := range uint64(graphs) {
			e := randomGraph(seed, name, 1)
			e.Inference.Tolerance = 1e-7
			phase := equilibrium(ctx, e)
			least := leastByBFGS(referenceEnergy(e, hidden), 3*randomNodeSize, seed)
			found, reached, matching = append(found, least), append(reached, phase.Energy), matching+oneIf(math.Abs(phase.Energy-least) < same)
		}
		if name == loss.Squared {
			r.All("Theorem 2: with squared losses, inference reaches the least energy that BFGS finds, to 1e-7 (graphs)", matching, graphs)
		} else { // The theorem promises a minimum, and not that descent escapes local ones.
			r.AtLeast(fmt.Sprintf("Theorem 3: so it does with %s, but for local minima (graphs of %d)", name, graphs), float64(matching), 0.8*graphs)
		}
		panel.Points(name, found, reached)
		all = append(all, found...)
	}
	diagonal := []float64{slices.Min(all), slices.Max(all)}
	r.Figure("minimum-proper", panel.Reference("equal", diagonal, diagonal))
}

// missingMinimum has y = sigmoid(h) with the target 1. Under the hidden loss 1/(1 + (a − b)²) the energy is positive,
// and tends to 0 as h grows.
func missingMinimum(ctx context.Context, r *study.Report) {
	const improper = "1/(1+(a-b)^2)"
	after := func(hiddenLoss string, steps float64) (*runner.Phase, error) {
		e := must(Load("thesis"))
		e.Data.Inline = map[string]runner.Rows{"x": {{0}}, "y": {{1}}}
		e.Runtime, e.Network.Nodes[1].Loss, e.Network.Nodes[2].Activation = "simulated", hiddenLoss, "sigmoid"
		e.Inference.Schedule, e.Inference.Rate, e.Inference.Tolerance, e.Inference.Steps = "sync", 0.5, 0, int(steps)
		return runner.Step(ctx, e)
	}
	steps := []float64{1, 10, 100, 1e3, 1e4, 1e5}
	values := study.NewPanel("The hidden value", "steps", "h").LogX().LogY()
	energies := study.NewPanel("The energy", "steps", "energy").LogX().LogY()
	for _, name := range []string{loss.Squared, improper} {
		var h, energy []float64
		for _, count := range steps {
			phase := must(after(name, count))
			h, energy = append(h, phase.Nodes["h"].Value[0][0]), append(energy, phase.Energy)
		}
		values.LinePoints(name, steps, h)
		energies.LinePoints(name, steps, energy)
		if name == improper { // Far out dh/dt = 2/h³, so h grows as the fourth root of the steps.
			r.Near("under the improper "+name+" the value runs off (factor from 1e3 to 1e5 steps)", h[5]/h[3], math.Sqrt(10), 0.1)
			r.Near("while the energy falls towards an infimum of 0 (factor)", energy[5]/energy[3], 0.1, 0.01)
		} else {
			r.Near("in x → h → sigmoid under squared, the value stays put (factor from 1e3 to 1e5 steps)", h[5]/h[3], 1, 1e-9)
		}
	}
	_, err := after("(a-b)^3", 1)
	_, refused := errors.AsType[*runner.InputError](err)
	outcome := "not refused for that"
	if refused = refused && strings.Contains(err.Error(), "keeps falling"); refused {
		outcome = "refused"
	}
	r.Claim("the hidden loss (a-b)^3, which has no lower bound, is refused with a witness", "refused", outcome, refused)
	r.Figure("minimum-improper", values, energies)
}
