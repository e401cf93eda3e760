package experiments

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/settle-sim/settle/runner"
)

// plainSteps is an experiment whose nodes take a fixed number of steps from 0, in lock-step and float64. Its updates
// are the negative gradients.
func plainSteps(seed uint64, rate float64, steps int, nodes ...runner.Node) *runner.Experiment {
	e := runner.NewExperiment()
	e.Seed, e.Precision, e.Runtime, e.Network.Nodes = seed, "float64", "simulated", nodes
	in := &e.Inference
	in.Schedule, in.Init, in.Rate, in.Momentum, in.Tolerance, in.Steps = "sync", "zero", runner.Number(rate), 0, 0, steps
	e.Learning = runner.Learning{Optimizer: "sgd", Rate: 1, Schedule: "constant", Epochs: 1}
	return e
}

// asEnergy makes e an energy network.
func asEnergy(e *runner.Experiment, algorithm string, beta float64, nudgedSteps int) *runner.Experiment {
	e.Network.Kind, e.Algorithm = "energy", algorithm
	e.Inference.Beta, e.Inference.Nudge, e.Inference.NudgedSteps = &beta, "fixed", &nudgedSteps
	return e
}

func normalRows(source *rand.Rand, count, width int, deviation float64) runner.Rows {
	values := make([]float64, count*width)
	for i := range values {
		values[i] = deviation * source.NormFloat64()
	}
	return slices.Collect(slices.Chunk(values, width))
}

// leakyChain is the energy network x → h1 → h2 → h3 → y of tanh units, with one sample.
type leakyChain struct {
	seed     uint64
	nodes    []runner.Node
	data     map[string]runner.Rows
	backward map[string]runner.Rows // by child, where they are not its forward weights
}

// chainLayers lists a leakyChain's free nodes by their distance from the output.
var chainLayers = []string{"y", "h3", "h2", "h1"}

// chainGain is low enough that the chain has one fixed point.
const chainGain = 0.3

func newLeakyChain(seed uint64, size int) *leakyChain {
	source := rand.New(rand.NewPCG(seed, 0))
	c := &leakyChain{seed: seed, nodes: []runner.Node{{Name: "x"}}}
	c.data = map[string]runner.Rows{"x": normalRows(source, 1, size, 2), "y": normalRows(source, 1, size, 1)}
	for _, name := range slices.Backward(chainLayers) {
		parent := c.nodes[len(c.nodes)-1].Name
		c.nodes = append(c.nodes, runner.Node{
			Name: name, Size: size, Parents: []string{parent}, Activation: "tanh",
			Weights: map[string]runner.Rows{parent: normalRows(source, size, size, chainGain/math.Sqrt(float64(size)))},
			Bias:    runner.Bias{Values: normalRows(source, 1, size, 0.5)[0]},
		})
	}
	return c
}

func (c *leakyChain) experiment(algorithm string, rate float64, steps int, beta float64, nudgedSteps int) *runner.Experiment {
	e := asEnergy(plainSteps(c.seed, rate, steps, c.nodes...), algorithm, beta, nudgedSteps)
	e.Data.Inline = c.data
	if c.backward != nil {
		e.Network.Feedback = "random"
	}
	return e
}

// from runs one of the chain's experiments from the given values, or from 0.
func (c *leakyChain) from(ctx context.Context, start map[string][]float64, e *runner.Experiment) *runner.Phase {
	n := must(runner.Build(ctx, e))
	defer n.Close()
	for _, node := range c.nodes[1:] {
		if weights, ok := c.backward[node.Name]; ok {
			other := map[string]runner.Rows{"feedback." + node.Parents[0]: weights}
			check(n.SetParameters(node.Name, runner.Parameters{Other: other}))
		}
		if start != nil {
			check(n.SetValue(node.Name, runner.Rows{start[node.Name]}))
		}
	}
	return must(n.Step(ctx))
}

// fixedPoint settles the free phase as far as float64 resolves.
func (c *leakyChain) fixedPoint(ctx context.Context) map[string][]float64 {
	phase := c.from(ctx, nil, c.experiment("eqprop", 0.4, 300, 1, 0))
	// The phase's residual includes the nudge, so a step to R(s) shows how far the free phase got.
	fixed := firstRows(phase)
	phase = c.from(ctx, fixed, c.experiment("eqprop", 1, 1, 1, 0))
	for _, name := range chainLayers {
		if left := floats.Distance(phase.Nodes[name].Value[0], fixed[name], math.Inf(1)); !(left < 1e-14) {
			check(fmt.Errorf("in the chain with seed %d, %s is still %g from a fixed point", c.seed, name, left))
		}
	}
	return fixed
}

// trajectories runs one phase, and returns the values that each node's steps lead to, as [step][sample × unit].
func trajectories(ctx context.Context, e *runner.Experiment, keep func(step int) bool) map[string][][]float64 {
	n := must(runner.Build(ctx, e))
	defer n.Close()
	values := map[string][][]float64{}
	n.ObserveValues(func(event runner.Event) {
		if event.Kind == runner.Stepped && keep(event.Step) {
			values[event.Actor.Node] = append(values[event.Actor.Node], slices.Clone(event.Value.Data))
		}
	})
	if phase := must(n.Settle(ctx, e.Data.Inline)); phase.Divergence != nil {
		check(phase.Divergence)
	}
	return values
}

// copiesOf is a batch of identical samples of one unit.
func copiesOf(value float64, count int) runner.Rows {
	return columnOf(slices.Repeat([]float64{value}, count))
}

// powerOf fits y = c·x^p, and returns p.
func powerOf(x, y []float64) float64 {
	_, power := stat.LinearRegression(valuesOf(math.Log, x), valuesOf(math.Log, y), nil, false)
	return power
}
