package config

import (
	"cmp"
	"slices"
	"sync"

	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/loss"
)

// usual has the defaults that the fields' tags give.
var usual = sync.OnceValue(func() Experiment {
	e := NewExperiment()
	eachPair(e, e, func(key string, s, _ slot) {
		if s.fallback == "" || s.algorithms != nil {
			return
		}
		if err := e.Override(key + "=" + s.fallback); err != nil {
			panic(err)
		}
	})
	e.Data.TestFraction = new(dataset.DefaultTestFraction)
	return *e
})

// networkDefaults are those of the kind of network and of data.
func (r *Resolved) networkDefaults(d *Experiment) {
	net := &d.Network
	if r.given.Network.Kind == energyKind {
		d.Algorithm = "eqprop"
		d.Inference.Beta = new(0.25) // small enough that a negative nudge leaves an output's energy convex
		net.Activation, net.Loss, net.HiddenLossWeight = "hard-sigmoid", loss.Squared, 1
	}
	if len(r.given.Network.Nodes) > 0 {
		net.Activation, net.Form, net.Loss, net.HiddenLoss = "", "", "", ""
		if r.given.Data.Train == "" || r.given.Inference.Rate > 0 { // A worked example, or a rate that a weight of 100 would upset
			net.HiddenLossWeight = 1
		}
	}
	if r.given.Data.Train == "" {
		d.Data.Normalize = dataset.None
	}
}

func (r *Resolved) algorithmDefaults(d *Experiment) {
	a, in := r.algorithm, &d.Inference
	if a.LockStep {
		in.Schedule = "sync"
	}
	if a.FixedSteps {
		in.Tolerance = 0
	}
	if a.Defaults != nil {
		own := algorithm.Defaults{Rate: float64(in.Rate), Steps: in.Steps, HiddenLossWeight: d.Network.HiddenLossWeight}
		a.Defaults(&own)
		in.Rate, in.Steps, d.Network.HiddenLossWeight = Number(own.Rate), own.Steps, own.HiddenLossWeight
	}
}

const (
	defaultBatch = 128
	// leastBatches per epoch shrink the default for a small file, which would otherwise learn too seldom.
	leastBatches = 8
)

// dataDefaults are those that depend on the loaded data.
func (r *Resolved) dataDefaults(d *Experiment) {
	d.Learning.Batch = defaultBatch
	if r.Data.Train != "" {
		d.Learning.Batch = min(defaultBatch, (r.source.Rows+leastBatches-1)/leastBatches)
		d.Data.Normalize, d.Data.Split = r.source.Normalize, r.source.Split
		if r.source.Task != dataset.Mixed {
			d.Data.Task = r.source.Task
		}
	}
	targetLoss := loss.Squared
	if y, ok := r.source.Clamped[outputName]; ok {
		targetLoss = y.Loss
	}
	if r.source.Task == dataset.Density { // The mixture lies on the data itself.
		d.Network.Hidden, targetLoss = Sizes{}, loss.Likelihood
	}
	d.Network.Loss = cmp.Or(d.Network.Loss, targetLoss)
}

// The defaults of data.task: density.
const (
	densityComponents = 8
	rowsPerParameter  = 5    // fewer rows get fewer components
	densityRate       = 0.05 // means have whole standard deviations to travel
	densityUpdates    = 2000
	mostDensityEpochs = 100
)

// components is the default for the mixture that ends a chain.
func (s *Source) components() int {
	return min(max(s.Rows/(rowsPerParameter*(2*s.Clamped[inputName].Width+1)), 1), densityComponents)
}

// loopNorm keeps the gain round a cycle below 1 while the rest of it amplifies less than about sevenfold.
const loopNorm = 0.15

// graphDefaults are those that depend on the built graph.
func (r *Resolved) graphDefaults(d *Experiment) {
	d.Inference.Init = node.InitForward
	if r.graph.Cycle() != "" || r.Energy() {
		d.Inference.Init = node.InitZero
	}
	in := &r.Inference
	asked := in.Rate != Auto || in.Momentum != Auto || in.Staleness != 0 || in.Temperature != 0 || r.Simulated() ||
		in.StepRule == "secant" || r.Signals != Signals{}
	if a := r.algorithm; a.AlwaysWaves || a.Waves && !asked && cmp.Or(r.given.Inference.Init, d.Inference.Init) == node.InitForward {
		d.Inference.Schedule = waves
	}
	if r.graph.Cycle() != "" && r.Data.Train != "" {
		d.Learning.LoopNorm = loopNorm
	}
	if r.algorithm.Steps != nil {
		d.Inference.Steps = r.algorithm.Steps(r.graph)
	}
	deep := slices.ContainsFunc(r.graph.Nodes, func(n netbuild.Node) bool { return !n.Input() && !r.graph.IsLikelihood(&n) })
	if r.source.Task == dataset.Density && !deep { // The defaults for deep networks would hardly move a mixture.
		epochs := densityUpdates * min(r.Learning.Batch, r.source.Rows) / r.source.Rows
		d.Learning.Rate, d.Learning.Schedule = densityRate, "cosine"
		d.Learning.Epochs = min(max(epochs, d.Learning.Epochs), mostDensityEpochs)
	}
}
