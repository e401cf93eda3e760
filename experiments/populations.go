package experiments

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

// populationCost is what it takes to build a population and settle one sample.
type populationCost struct {
	seconds, bytes float64
	settled        bool
}

// scalePopulations is the part of the study scale in which neurons come in blocks.
func scalePopulations(ctx context.Context, r *study.Report) {
	neurons := []float64{10_000, 100_000}
	if r.Large {
		neurons = append(neurons, 1_000_000)
	}
	times := study.NewPanel("Time", "neurons", "seconds to build, settle and read out").LogX().LogY()
	memory := study.NewPanel("Memory", "neurons", "MB").LogX().LogY()
	settled := 0
	for i, wiring := range wiringsOf(populationDegree, populationDegree/2) {
		var seconds, megabytes []float64
		for _, count := range neurons {
			cost := measurePopulation(ctx, int(count), wiring)
			for try := 1; r.Large && try < 3; try++ { // Other load only ever adds time.
				cost.seconds = min(cost.seconds, measurePopulation(ctx, int(count), wiring).seconds)
			}
			seconds, megabytes, settled = append(seconds, cost.seconds), append(megabytes, cost.bytes/1e6), settled+oneIf(cost.settled)
		}
		times.LinePoints(topologies[i], neurons, seconds)
		memory.LinePoints(topologies[i], neurons, megabytes)
		r.AtMost(topologies[i]+": ten times the neurons take at most so many times the memory", steepest(megabytes), 12)
		if r.Large {
			r.AtMost(topologies[i]+": ten times the neurons take at most so many times as long", steepest(seconds), 12)
			r.AtMost(topologies[i]+": seconds for a million neurons", seconds[2], 20)
			r.AtMost(topologies[i]+": MB held by a million neurons and their result", megabytes[2], 1500)
		}
	}
	r.All("every population settles", settled, len(topologies)*len(neurons))
	r.Figure("scale-populations", times, memory)
}

// steepest returns the largest factor from one number to the next.
func steepest(numbers []float64) float64 {
	var factors []float64
	for i := 1; i < len(numbers); i++ {
		factors = append(factors, numbers[i]/numbers[i-1])
	}
	return slices.Max(factors)
}

const populationDegree, populationBlocks = 10, 10

// measurePopulation wires a population to itself, in ten blocks. Each neuron also hears one input, and feeds the output.
func measurePopulation(ctx context.Context, neurons int, wiring runner.Connection) populationCost {
	e := runner.NewExperiment()
	e.Data.Inline = map[string]runner.Rows{"x": {{1, -1, 0.5, -0.5}}, "y": {{1}}}
	e.Network.Nodes = []runner.Node{{Name: "x"}, {
		Name: "h", Size: neurons, Parents: []string{"x", "h"}, Activation: "tanh", Split: neurons / populationBlocks,
		Connect: map[string]runner.Connection{"x": {Rule: "random", Degree: 1}, "h": wiring},
	}, {Name: "y", Parents: []string{"h"}}}
	before, began := liveHeap(), time.Now()
	network := must(runner.Build(ctx, e))
	defer network.Close()
	phase := must(network.Step(ctx))
	cost := populationCost{seconds: time.Since(began).Seconds(), bytes: liveHeap() - before}
	if synapses := len(phase.Nodes["h"].Update.Weights["h"][0]); synapses != populationDegree {
		check(fmt.Errorf("under the rule %s, a neuron has %d synapses and not %d", wiring.Rule, synapses, populationDegree))
	}
	cost.settled = phase.Status == runner.Equilibrium && phase.Steps > 0
	return cost
}
