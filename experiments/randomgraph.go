package experiments

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/runner"
)

const randomNodeSize = 4

// randomNetwork is x → h1 → h2 → h3 → y with four units each and one sample. Each edge that skips ahead is there with
// the given chance. A node's weights have the deviation gain/√inputs.
func randomNetwork(seed uint64, activation string, gain, skips float64) *runner.Experiment {
	source, edges := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
	e := runner.NewExperiment()
	e.Seed, e.Precision, e.Runtime = seed, "float64", "simulated"
	e.Data.Inline = map[string]runner.Rows{"x": normalRows(source, 1, randomNodeSize, 1), "y": normalRows(source, 1, randomNodeSize, 1)}
	e.Inference.Tolerance, e.Inference.Steps = 1e-7, 20000
	e.Network.Nodes = []runner.Node{{Name: "x"}}
	for i, name := range []string{"h1", "h2", "h3", "y"} {
		node := runner.Node{Name: name, Size: randomNodeSize, Activation: activation, Weights: map[string]runner.Rows{}}
		for j, earlier := range e.Network.Nodes {
			if j == i || edges.Float64() < skips {
				node.Parents = append(node.Parents, earlier.Name)
			}
		}
		for _, parent := range node.Parents {
			node.Weights[parent] = normalRows(source, randomNodeSize, randomNodeSize, gain/math.Sqrt(float64(randomNodeSize*len(node.Parents))))
		}
		e.Network.Nodes = append(e.Network.Nodes, node)
	}
	return e
}

// randomGraph is a tanh network with half of the skips, in lock-step. Its updates are the negative gradients.
func randomGraph(seed uint64, hiddenLoss string, weight float64) *runner.Experiment {
	e := randomNetwork(seed, "tanh", 1, 0.5)
	e.Inference.Schedule, e.Inference.Tolerance, e.Inference.Steps = "sync", 1e-9, 200000
	e.Learning.Optimizer, e.Learning.Rate = "sgd", 1
	for i := 1; i < len(e.Network.Nodes)-1; i++ {
		e.Network.Nodes[i].Loss, e.Network.Nodes[i].LossWeight = hiddenLoss, weight
	}
	return e
}

// referencePrediction is a node's prediction in a randomGraph, computed without the simulator.
func referencePrediction(node runner.Node, values map[string][]float64) []float64 {
	prediction := make([]float64, randomNodeSize)
	for u := range prediction {
		for _, parent := range node.Parents {
			prediction[u] += floats.Dot(node.Weights[parent][u], values[parent])
		}
		prediction[u] = math.Tanh(prediction[u])
	}
	return prediction
}

// equilibrium runs one phase, which must settle.
func equilibrium(ctx context.Context, e *runner.Experiment) *runner.Phase {
	phase := must(runner.Step(ctx, e))
	if phase.Status != runner.Equilibrium {
		check(fmt.Errorf("%s with the hidden loss %q and seed %d ended as %s", e.Algorithm, e.Network.Nodes[1].Loss, e.Seed, phase.Status))
	}
	return phase
}

// firstRows maps each node to its value for the first sample.
func firstRows(phase *runner.Phase) map[string][]float64 {
	values := map[string][]float64{}
	for name, node := range phase.Nodes {
		values[name] = node.Value[0]
	}
	return values
}

// largestValueGap is the largest difference between two phases in any value of the first sample.
func largestValueGap(a, b *runner.Phase) (gap float64) {
	for name, node := range a.Nodes {
		gap = max(gap, floats.Distance(node.Value[0], b.Nodes[name].Value[0], math.Inf(1)))
	}
	return gap
}

// flatUpdates lists the updates of all weights, in the order of e's nodes, their parents and their units.
func flatUpdates(e *runner.Experiment, phase *runner.Phase) (all []float64) {
	for _, node := range e.Network.Nodes {
		for _, parent := range node.Parents {
			for _, row := range phase.Nodes[node.Name].Update.Weights[parent] {
				all = append(all, row...)
			}
		}
	}
	return all
}

func relativeGap(got, want []float64) float64 {
	return floats.Distance(got, want, 2) / floats.Norm(want, 2)
}
