package experiments

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("connectome",
		"Memory and classification on random, small-world and lattice graphs of equal degree",
		connectomeMemory, connectomeClassifier)
}

// Every population is a sheet of this side, in actors of two lines each. On it, a disc of this radius has that many other cells.
const (
	sheetSide, sheetSplit    = 16, 32
	sheetRadius, sheetDegree = 2.3, 20
)

// The wirings, in the order of topologies.
const (
	randomWiring = iota
	smallWorldWiring
	latticeWiring
)

var topologies = []string{"random", "small world", "lattice"}

// wiringsOf returns a connection of each topology. The lattice's radius must give it that degree.
func wiringsOf(degree int, radius float64) []runner.Connection {
	return []runner.Connection{
		{Rule: "random", Degree: degree}, {Rule: "small-world", Degree: degree}, {Rule: "lattice", Radius: &radius, Wrap: true},
	}
}

// store teaches each unit of one recurrent population to predict its part of the patterns from its sources.
func store(ctx context.Context, wiring runner.Connection, patterns runner.Rows) *runner.Network {
	const updates = 100
	e := runner.NewExperiment()
	e.Data.Inline = map[string]runner.Rows{"y": patterns}
	e.Network.Nodes = []runner.Node{{
		Name: "y", Shape: []int{sheetSide, sheetSide}, Parents: []string{"y"}, Connect: map[string]runner.Connection{"y": wiring}, Split: sheetSplit,
	}}
	check(e.Override("data.task=regression", "inference.schedule=sync", "inference.tolerance=1e-3", "learning.rate=0.05"))
	n := must(runner.Build(ctx, e))
	for range updates {
		_, err := n.Step(ctx)
		if err == nil {
			err = n.Learn()
		}
		if err != nil {
			n.Close()
			check(err)
		}
	}
	return n
}

// recollection is what became of patterns that had lost some of their cells.
type recollection struct {
	right float64 // the share of the lost cells that came back with their sign
	*runner.Completion
}

func recollect(ctx context.Context, n *runner.Network, patterns runner.Rows, lost func(cell int) bool) recollection {
	damaged := erased(patterns, lost)
	c := must(n.Complete(ctx, map[string]runner.Rows{"y": damaged}))
	right, all := 0, 0
	for i, pattern := range patterns {
		for cell, sign := range pattern {
			if math.IsNaN(damaged[i][cell]) {
				right, all = right+oneIf(sign*c.Values["y"][i][cell] > 0), all+1
			}
		}
	}
	return recollection{float64(right) / float64(all), c}
}

// memoryTrials is one wiring's recall at each load.
type memoryTrials struct {
	scattered, patch []recollection // a random quarter of the cells is lost, or a square of as many
	parameters       int
}

func tryMemory(ctx context.Context, wiring runner.Connection, loads []float64) (m memoryTrials) {
	for _, load := range loads {
		random := rand.New(rand.NewPCG(1, uint64(load)))
		patterns := normalRows(random, int(load), sheetSide*sheetSide, 1)
		for _, pattern := range patterns {
			for cell, v := range pattern {
				pattern[cell] = math.Copysign(1, v)
			}
		}
		func() {
			n := store(ctx, wiring, patterns)
			defer n.Close()
			m.scattered = append(m.scattered, recollect(ctx, n, patterns, func(int) bool { return random.IntN(4) == 0 }))
			m.patch = append(m.patch, recollect(ctx, n, patterns, func(cell int) bool { return max(cell/sheetSide, cell%sheetSide) < sheetSide/2 }))
			m.parameters = len(slices.Concat(must(n.Parameters("y")).Weights["y"]...))
		}()
	}
	return m
}

// capacity returns the highest load up to which all have at least 99% of their lost cells come back.
func capacity(loads []float64, trials []recollection) (most float64) {
	for i := 0; i < len(loads) && trials[i].right >= 0.99; i++ {
		most = loads[i]
	}
	return most
}

func eachOf[E any](list []E, measure func(E) float64) (numbers []float64) {
	for _, element := range list {
		numbers = append(numbers, measure(element))
	}
	return numbers
}

func connectomeMemory(ctx context.Context, r *study.Report) {
	const usual = 1 // the load at which the wirings' costs are compared
	loads := []float64{5, 10, 20, 25, 30, 40}
	recall := study.NewPanel("A random quarter is lost", "patterns stored", "cells that come back")
	patch := study.NewPanel("A square quarter is lost", "patterns stored", "cells that come back")
	time := study.NewPanel("Time to recall the square", "patterns stored", "steps to equilibrium").LogY()
	var all []memoryTrials
	equal, settled := 0, 0
	for i, wiring := range wiringsOf(sheetDegree, sheetRadius) {
		m := tryMemory(ctx, wiring, loads)
		all, equal = append(all, m), equal+oneIf(m.parameters == sheetDegree*sheetSide*sheetSide)
		for _, trial := range slices.Concat(m.scattered, m.patch) {
			settled += oneIf(trial.Status == runner.Equilibrium)
		}
		right := func(c recollection) float64 { return c.right }
		recall.LinePoints(topologies[i], loads, eachOf(m.scattered, right))
		patch.LinePoints(topologies[i], loads, eachOf(m.patch, right))
		time.LinePoints(topologies[i], loads, eachOf(m.patch, func(c recollection) float64 { return float64(c.Steps) }))
		r.Near(topologies[i]+": capacity is about a pattern for each synapse of a unit (patterns)", capacity(loads, m.scattered), sheetDegree, sheetDegree/2)
	}
	r.All("the three memories have the same number of synapses", equal, len(all))
	r.All("every recall reaches equilibrium", settled, 2*len(all)*len(loads))
	drawn, local := &all[randomWiring], &all[latticeWiring]
	r.AtLeast("a square takes a lattice longer to fill than a random graph (factor of steps)", float64(local.patch[usual].Steps)/float64(drawn.patch[usual].Steps), 1.5)
	perStep := func(c recollection) float64 { return float64(c.Messages) / float64(c.Steps) }
	r.AtMost("a lattice sends fewer messages in each step of recall (share of a random graph's)", perStep(local.scattered[usual])/perStep(drawn.scattered[usual]), 0.5)
	r.Figure("connectome-memory", recall, patch, time)
}

// connectomeClassifier wires a sheet to the pixels and to itself by one topology, and reads the class from all of it.
func connectomeClassifier(ctx context.Context, r *study.Report) {
	const pixelDegree, pixelRadius = 13, 2
	var results []*runner.Result
	settled := 0
	for i, recurrent := range wiringsOf(sheetDegree, sheetRadius) {
		e := runner.NewExperiment()
		e.Network.Nodes = []runner.Node{{Name: "x"}, {
			Name: "h", Shape: []int{sheetSide, sheetSide}, Parents: []string{"x", "h"}, Activation: "tanh", Split: sheetSplit,
			Connect: map[string]runner.Connection{"x": wiringsOf(pixelDegree, pixelRadius)[i], "h": recurrent},
		}, {Name: "y", Parents: []string{"h"}, Loss: "cross-entropy"}}
		check(e.Override("data.train=digits", "inference.schedule=sync", "learning.epochs=1", "learning.batch=32", "learning.rate=0.01"))
		result := trained(ctx, topologies[i], e)
		results, settled = append(results, result), settled+oneIf(result.EquilibriumShare == 1)
		r.AtLeast(fmt.Sprintf("%s: it classifies held-out digits (accuracy)", topologies[i]), result.Test.Accuracy, 0.9)
	}
	r.All("every batch of each classifier reaches equilibrium", settled, len(results))
	messages := eachOf(results, func(t *runner.Result) float64 { return float64(t.Messages) / float64(t.Samples) })
	bytes := eachOf(results, func(t *runner.Result) float64 { return float64(t.Bytes) / float64(t.Samples) })
	r.AtMost("a small world sends fewer bytes than a random graph (share)", bytes[smallWorldWiring]/bytes[randomWiring], 0.8)
	r.AtMost("a lattice sends fewer messages than a small world (share)", messages[latticeWiring]/messages[smallWorldWiring], 0.8)
	bars := func(title, unit string, heights []float64) *study.Panel {
		return study.NewPanel(title, "", unit).NamesX(topologies...).RangeY(0, 1.1*slices.Max(heights)).Points("", []float64{0, 1, 2}, heights)
	}
	r.Figure("connectome-classes",
		bars("Accuracy", "on held-out digits", eachOf(results, func(t *runner.Result) float64 { return t.Test.Accuracy })),
		bars("Time", "steps to equilibrium", eachOf(results, func(t *runner.Result) float64 { return t.MeanSteps })),
		bars("Messages", "per sample", messages), bars("Bytes", "per sample", bytes))
}
