package experiments

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("interpolation",
		"Check Theorem 4: pc and bp share their minimisers if the data can be fitted exactly, and otherwise not",
		oneParameter, fitOfRandomGraphs)
}

// landscape is the dataset loss (Eq. 33, 35) of h = θx, y = tanh(h), whose only free parameter is θ.
type landscape struct {
	algorithm, hiddenLoss string
	x, y                  runner.Rows
}

func (l landscape) at(ctx context.Context, theta float64) (loss, update float64) {
	e := must(Load("thesis"))
	e.Algorithm, e.Runtime, e.Learning.Batch = l.algorithm, "simulated", len(l.x)
	e.Data.Inline = map[string]runner.Rows{"x": l.x, "y": l.y}
	e.Inference.Schedule, e.Inference.Rate, e.Inference.Init, e.Inference.Steps = "sync", runner.Auto, "forward", 100000
	h := &e.Network.Nodes[1]
	h.Loss, h.Weights["x"], e.Network.Nodes[2].Activation = l.hiddenLoss, runner.Rows{{theta}}, "tanh"
	phase := equilibrium(ctx, e)
	return phase.Energy, phase.Nodes["h"].Update.Weights["x"][0][0]
}

// minimise returns the loss over a grid, and the θ beside the grid's lowest at which learning stops.
func (l landscape) minimise(ctx context.Context, grid []float64) (losses []float64, theta float64) {
	losses = make([]float64, len(grid))
	for i := range grid {
		losses[i], _ = l.at(ctx, grid[i])
	}
	best := floats.MinIdx(losses)
	low, high := grid[max(best-1, 0)], grid[min(best+1, len(grid)-1)]
	for high-low > 1e-8 {
		theta = (low + high) / 2
		_, update := l.at(ctx, theta)
		if update > 0 {
			low = theta
		} else {
			high = theta
		}
	}
	return losses, theta
}

func oneParameter(ctx context.Context, r *study.Report) {
	const truth = 0.8
	grid := floats.Span(make([]float64, 40), 0.2, 1.6)
	var panels []*study.Panel
	for _, offset := range []float64{0, 0.25} {
		var x, y runner.Rows
		for i, input := range []float64{0.5, 1, 1.5, 2} {
			x, y = append(x, []float64{input}), append(y, []float64{math.Tanh(truth*input) + offset*[]float64{1, 1, -1, -1}[i]})
		}
		title := map[bool]string{true: "θ = 0.8 fits the data", false: "No θ fits the data"}[offset == 0]
		panel := study.NewPanel(title, "θ", "dataset loss")
		var minimisers, minima []float64
		for _, l := range []landscape{{"bp", "squared", x, y}, {"pc", "squared", x, y}, {"pc", "(a-b)^2*(1+a^2+b^2)", x, y}} {
			losses, theta := l.minimise(ctx, grid)
			name := l.algorithm
			if name == "pc" {
				name += ", " + l.hiddenLoss
			}
			panel.Line(name, grid, losses)
			minimisers, minima = append(minimisers, theta), append(minima, slices.Min(losses))
			if offset == 0 {
				r.Near("Theorem 4: the minimiser is the θ that interpolates, for "+name, theta, truth, 1e-6)
			} else if l.algorithm == "pc" {
				r.AtLeast("where none interpolates, it is not bp's, for "+name+" (distance)", math.Abs(theta-minimisers[0]), 0.01)
			}
		}
		panels = append(panels, panel.Points("minimisers", minimisers, minima))
	}
	r.Figure("interpolation", panels...)
}

// fitOfRandomGraphs lets pc learn every parameter, on a sample that another graph produced.
func fitOfRandomGraphs(ctx context.Context, r *study.Report) {
	const graphs, rounds = 5, 300
	panel := study.NewPanel("Learning by pc, on random graphs", "pc's dataset loss", "bp's dataset loss").LogX().LogY()
	var worst float64
	for seed := range uint64(graphs) {
		e, teacher := randomGraph(seed, "squared", 1), randomGraph(seed+graphs, "squared", 1)
		values := map[string][]float64{"x": e.Data.Inline["x"][0]}
		for _, node := range teacher.Network.Nodes[1:] {
			values[node.Name] = referencePrediction(node, values)
		}
		e.Data.Inline["y"], e.Learning.Rate = runner.Rows{values["y"]}, 0.2
		energies, losses := learningPath(ctx, e, rounds)
		worst = max(worst, losses[len(losses)-1]/losses[0])
		panel.Line(fmt.Sprint("graph ", seed), energies, losses)
	}
	r.AtMost("Theorem 4: on random graphs that can fit, minimising pc's loss removes bp's (largest share left)", worst, 1e-6)
	r.Figure("interpolation-learning", panel)
}

// learningPath records the energy and the feedforward loss before each update, until the energy is negligible.
func learningPath(ctx context.Context, e *runner.Experiment, rounds int) (energies, losses []float64) {
	network := must(runner.Build(ctx, e))
	defer network.Close()
	for range rounds {
		score := must(network.Evaluate(ctx))
		phase := must(network.Step(ctx))
		if energies, losses = append(energies, phase.Energy), append(losses, score.Loss); phase.Energy < 1e-12 {
			break
		}
		check(network.Learn())
	}
	return energies, losses
}
