package experiments

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("langevin",
		"Compare the samples at a temperature with exp(−E/T), in an energy network and under predictive coding",
		langevinSamples)
}

const (
	sampledChains, sampledRate = 1500, 0.02
	// The burn-in leaves a chain time to cross between two wells.
	sampledSteps, sampledBurnIn, sampledEvery = 3000, 1000, 20
	sampledBins, cellsPerBin, sampledReach    = 40, 10, 4.0
)

// sampledPair is a network with two free units, and its energy written out.
type sampledPair struct {
	title       string
	free        [2]string
	temperature float64
	experiment  *runner.Experiment
	energy      func(u, v float64) float64
}

func sampledPairs() []sampledPair {
	unit := func(name, parent, activation string, weight float64) runner.Node {
		return runner.Node{
			Name: name, Size: 1, Parents: []string{parent}, Activation: activation, Weights: map[string]runner.Rows{parent: {{weight}}},
		}
	}
	network := func(nodes ...runner.Node) *runner.Experiment {
		e := plainSteps(1, sampledRate, sampledSteps, slices.Insert(nodes, 0, runner.Node{Name: "x"})...)
		e.Data.Inline = map[string]runner.Rows{"x": copiesOf(1, sampledChains), "y": copiesOf(0.5, sampledChains)}
		return e
	}
	return []sampledPair{{
		"energy network", [2]string{"h", "y"}, 0.4,
		asEnergy(network(unit("h", "x", "tanh", 0.2), unit("y", "h", "tanh", 3)), "eqprop", 1, 0),
		func(h, y float64) float64 { return (h*h+y*y)/2 - math.Tanh(h)*(0.2+3*math.Tanh(y)) },
	}, {
		"predictive coding", [2]string{"h1", "h2"}, 0.3,
		network(unit("h1", "x", "tanh", -0.3), unit("h2", "h1", "tanh", 2), unit("y", "h2", "tanh", 1.5)),
		func(h1, h2 float64) float64 {
			own, next, last := h1-math.Tanh(-0.3), h2-math.Tanh(2*h1), 0.5-math.Tanh(1.5*h2)
			return (own*own + next*next + last*last) / 2
		},
	}}
}

// pairDistribution is a distribution of two units, as points with weights that are nil if equal.
type pairDistribution struct {
	at      [2][]float64
	weights []float64
}

// quadrature is exp(−E/T) by the midpoint rule.
func (p sampledPair) quadrature(temperature float64) (law pairDistribution) {
	const cells = sampledBins * cellsPerBin
	const edge = sampledReach * (1 - 1.0/cells)
	grid := floats.Span(make([]float64, cells), -edge, edge)
	for _, u := range grid {
		for _, v := range grid {
			law.at[0], law.at[1] = append(law.at[0], u), append(law.at[1], v)
			law.weights = append(law.weights, math.Exp(-p.energy(u, v)/temperature))
		}
	}
	return law
}

// shares is the histogram of one unit. The outer bins take what lies beyond them.
func (l pairDistribution) shares(unit int) []float64 {
	shares := make([]float64, sampledBins)
	for i, v := range l.at[unit] {
		weight := 1.0
		if l.weights != nil {
			weight = l.weights[i]
		}
		shares[min(max(int((v/sampledReach+1)/2*sampledBins), 0), sampledBins-1)] += weight
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}

// distance is the larger total variation between the two units' histograms.
func (l pairDistribution) distance(other pairDistribution) float64 {
	return max(floats.Distance(l.shares(0), other.shares(0), 1), floats.Distance(l.shares(1), other.shares(1), 1)) / 2
}

// moments lists both means, both deviations and the correlation.
func (l pairDistribution) moments() []float64 {
	meanU, deviationU := stat.PopMeanStdDev(l.at[0], l.weights)
	meanV, deviationV := stat.PopMeanStdDev(l.at[1], l.weights)
	return []float64{meanU, meanV, deviationU, deviationV, stat.Correlation(l.at[0], l.at[1], l.weights)}
}

func langevinSamples(ctx context.Context, r *study.Report) {
	const width = 2 * sampledReach / sampledBins
	centres := floats.Span(make([]float64, sampledBins), width/2-sampledReach, sampledReach-width/2)
	density := func(l pairDistribution, unit int) []float64 {
		return valuesOf(func(share float64) float64 { return share / width }, l.shares(unit))
	}
	var panels []*study.Panel
	for _, p := range sampledPairs() {
		exact, hotter := p.quadrature(p.temperature), p.quadrature(2*p.temperature)
		var histograms [2]*study.Panel
		for unit, name := range p.free {
			histograms[unit] = study.NewPanel(name+", "+p.title, name, "density").RangeX(-3, 3).Reference("exp(−E/T)", centres, density(exact, unit))
		}
		order := []float64{0, 1, 2, 3, 4}
		moments := study.NewPanel("Moments, "+p.title, "", "sampled − exact").RangeY(-0.06, 0.06).
			NamesX("mean "+p.free[0], "mean "+p.free[1], "sd "+p.free[0], "sd "+p.free[1], "corr.").Reference("", []float64{-0.5, 4.5}, []float64{0, 0})
		for _, schedule := range []string{"sync", "async"} {
			p.experiment.Inference.Schedule, p.experiment.Inference.Temperature = schedule, p.temperature
			values := trajectories(ctx, p.experiment, func(step int) bool { return step > sampledBurnIn && step%sampledEvery == 0 })
			drawn := pairDistribution{at: [2][]float64{slices.Concat(values[p.free[0]]...), slices.Concat(values[p.free[1]]...)}}
			errors, name := floats.SubTo(make([]float64, len(order)), drawn.moments(), exact.moments()), p.title+", "+schedule
			// The limits allow for the error of a few thousand independent samples, and for the bias of a finite rate.
			r.AtMost(name+": the histograms are those of exp(−E/T) (total variation)", drawn.distance(exact), 0.03)
			r.AtLeast(name+": and not those of exp(−E/2T)", drawn.distance(hotter), 0.08)
			r.AtMost(name+": means, deviations and correlation match (largest gap)", floats.Norm(errors, math.Inf(1)), 0.05)
			for unit, panel := range histograms {
				panel.Points(schedule, centres, density(drawn, unit))
			}
			moments.Points(schedule, order, errors)
		}
		panels = append(panels, histograms[0], histograms[1], moments)
	}
	r.Figure("langevin", panels...)
}
