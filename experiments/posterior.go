package experiments

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/netbuild/loss/properties"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("posterior",
		"Integrate the posterior of a hidden value (Eq. 28, 29), and compare its mode with the equilibrium",
		posteriorModes)
}

// posteriorCase is x → h → y with weights of 1.
type posteriorCase struct {
	title, hidden, output, activation string
	x, y                              float64
}

func (c posteriorCase) experiment() *runner.Experiment {
	e := must(Load("thesis"))
	e.Data.Inline = map[string]runner.Rows{"x": {{c.x}}, "y": {{c.y}}}
	e.Runtime, e.Inference.Rate, e.Inference.Steps = "simulated", runner.Auto, 100000
	e.Network.Nodes[1].Loss, e.Network.Nodes[2].Loss, e.Network.Nodes[2].Activation = c.hidden, c.output, c.activation
	return e
}

// sampledVariance is that of h in the network's own Langevin samples at temperature 1.
func (c posteriorCase) sampledVariance(ctx context.Context) float64 {
	const chains, steps, burnIn = 1000, 2000, 500
	const rate = 0.01 // inflates the worked example's variance by 1%
	e := c.experiment()
	e.Data.Inline = map[string]runner.Rows{"x": copiesOf(c.x, chains), "y": copiesOf(c.y, chains)}
	e.Inference.Temperature, e.Inference.Rate, e.Inference.Tolerance, e.Inference.Steps = 1, rate, 0, steps
	values := trajectories(ctx, e, func(step int) bool { return step > burnIn })
	return stat.Variance(slices.Concat(values["h"]...), nil)
}

// densities returns h's posterior on a grid: by Eq. 28, and with y's term normalised as in Eq. 29. That of h only
// scales both.
func (c posteriorCase) densities(grid []float64) (plain, normalised []float64) {
	hidden := must(loss.Parse(c.hidden))
	output := must(loss.Parse(c.output))
	for _, h := range grid {
		prediction := h
		if c.activation == "tanh" {
			prediction = math.Tanh(h)
		}
		y := must(properties.NewDistribution(output, prediction))
		prior := math.Exp(-hidden.Loss(h, c.x))
		plain, normalised = append(plain, prior*math.Exp(-output.Loss(c.y, prediction))), append(normalised, prior*y.Density(c.y))
	}
	floats.Scale(1/integrate.Simpsons(grid, plain), plain)
	floats.Scale(1/integrate.Simpsons(grid, normalised), normalised)
	return plain, normalised
}

// modeOf fits a parabola to the logarithm of a density around its highest point.
func modeOf(grid, density []float64) float64 {
	i := floats.MaxIdx(density[1:len(density)-1]) + 1
	before, at, after := math.Log(density[i-1]), math.Log(density[i]), math.Log(density[i+1])
	return grid[i] + (grid[1]-grid[0])*(before-after)/(2*(before-2*at+after))
}

func posteriorModes(ctx context.Context, r *study.Report) {
	var panels []*study.Panel
	for i, c := range []posteriorCase{
		{"The worked example", "squared", "squared", "identity", 2, 4},
		{"A tanh output", "squared", "squared", "tanh", -0.5, 1.5},
		{"log-cosh, then quartic", "log-cosh", "quartic", "identity", 0, 2},
		{"Output " + properButNoDifference, "squared", properButNoDifference, "identity", 0, 1},
	} {
		phase := equilibrium(ctx, c.experiment())
		settled := phase.Nodes["h"].Value[0][0]
		grid := floats.Span(make([]float64, 201), c.x-3.5, c.x+5)
		plain, normalised := c.densities(grid)
		r.Near(c.title+": the equilibrium is the mode of Eq. 28", settled, modeOf(grid, plain), 2e-3)
		if c.output == properButNoDifference {
			r.AtLeast(c.title+": the normaliser varies, which moves the mode of Eq. 29 (distance)", math.Abs(modeOf(grid, normalised)-settled), 0.02)
		} else {
			r.Near(c.title+": and of the product of Eq. 29", settled, modeOf(grid, normalised), 2e-3)
		}
		switch mean, variance := stat.PopMeanVariance(grid, plain); i {
		case 0:
			r.Near(c.title+": the posterior is Gaussian, so that is also its mean", settled, mean, 1e-4)
			sampled := c.sampledVariance(ctx)
			r.Near(c.title+": at temperature 1, the network's samples have the posterior's variance", sampled, variance, 0.025)
		case 1:
			r.AtLeast(c.title+": the posterior is skewed, so that is not its mean (distance)", math.Abs(mean-settled), 0.02)
		}
		panels = append(panels, study.NewPanel(c.title, "h", "posterior density").Line("Eq. 29", grid, normalised).Line("Eq. 28", grid, plain).
			Reference("equilibrium", []float64{settled, settled}, []float64{0, floats.Max(plain)}))
	}
	r.Figure("posterior", panels...)
}
