package config

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/suggest"
)

// Check refuses what is wrong whatever the data and the graph turn out to be.
func (e *Resolved) Check() error {
	in, learn := &e.Inference, &e.Learning
	return cmp.Or(
		e.oneOf("precision", e.Precision, "float32", "float64"),
		e.oneOf("algorithm", e.Algorithm, actors.Algorithms()...),
		e.oneOf("inference.schedule", in.Schedule, "async", "sync"),
		e.oneOf("inference.init", cmp.Or(in.Init, actors.InitZero), actors.InitForward, actors.InitZero, actors.InitCarry),
		e.Within("inference.rate", in.Rate, in.Rate == Auto || positive(float64(in.Rate)), "auto, or a number above 0"),
		e.Within("inference.momentum", in.Momentum, in.Momentum == Auto || fraction(float64(in.Momentum)),
			"auto, or a number from 0 to below 1"),
		e.Within("inference.tolerance", in.Tolerance, in.Tolerance == Auto || in.Tolerance == 0 ||
			positive(float64(in.Tolerance)), "auto, or a number from 0 up"),
		e.Within("inference.steps", in.Steps, in.Steps >= 0 && in.Steps <= 1e9, "a number from 0 to 1e9"),
		e.Within("inference.staleness", in.Staleness, in.Staleness >= 0 && in.Staleness <= Unbounded, "unbounded, or a number from 0 to 2e9"),
		e.Within("inference.temperature", in.Temperature, in.Temperature == 0 || positive(in.Temperature), "a number from 0 up"),
		e.Within("inference.beta", in.BetaOrDefault(), in.BetaOrDefault() == 0 || math.Abs(in.BetaOrDefault()) >= 1e-30 && math.Abs(in.BetaOrDefault()) <= 1e30,
			"a number from 1e-30 to 1e30, of either sign"), // Updates are divided by it, in float32 too.
		e.Within("inference.nudged_steps", in.NudgedStepsOrDefault(), in.NudgedStepsOrDefault() >= 0 && in.NudgedStepsOrDefault() <= 1e9, "a number from 0 to 1e9"),
		e.oneOf("inference.nudge", cmp.Or(in.Nudge, "fixed"), "fixed", "centered"),
		e.oneOf("network.kind", cmp.Or(e.Network.Kind, "predictive"), "predictive", "energy"),
		e.oneOf("network.scaling", cmp.Or(e.Network.Scaling, standardScaling), standardScaling, MuPC),
		e.oneOf("runtime", e.Runtime, "live", "simulated"),
		e.Within("network.split", e.Network.Split, e.Network.Split >= 1 || e.Network.Split == 0 && !e.origins.Has("network.split"),
			"1 or more units per actor"),
		e.Within("inference.error_rate", in.ErrorRate, in.ErrorRate > 0 && in.ErrorRate < 2, "a number between 0 and 2"),
		e.oneOf("learning.optimizer", learn.Optimizer, "sgd", "adam", "adamw"),
		e.oneOf("learning.schedule", learn.Schedule, "constant", "cosine"),
		e.Within("learning.rate", learn.Rate, positive(learn.Rate), "a number above 0"),
		e.Within("learning.warmup", learn.Warmup, fraction(learn.Warmup), "a fraction of the run, from 0 to below 1"),
		e.Within("learning.weight_decay", learn.WeightDecay, learn.WeightDecay == 0 || positive(learn.WeightDecay),
			"a number from 0 up"),
		e.Within("learning.batch", learn.Batch, learn.Batch >= 1 || learn.Batch == 0 && !e.origins.Has("learning.batch"),
			"1 or more"),
		e.Within("learning.epochs", learn.Epochs, learn.Epochs >= 1 && learn.Epochs <= 1e9, "a number from 1 to 1e9"),
		e.oneOf("data.task", cmp.Or(e.Data.Task, dataset.Regression), dataset.Classification, dataset.Regression, dataset.Density),
		e.checkSource(),
		e.checkWorkers(),
		e.checkEffects(),
	)
}

func positive(v float64) bool { return v > 0 && finite(v) }
func fraction(v float64) bool { return v >= 0 && v < 1 }
func finite(v float64) bool   { return math.Abs(v) <= math.MaxFloat64 }

func (e *Resolved) oneOf(key, got string, choices ...string) error {
	if slices.Contains(choices, got) {
		return nil
	}
	return e.Refuse(key, "unknown value %.40q; %s", got, suggest.Fix(got, choices))
}

func (e *Resolved) Within(key string, got any, ok bool, want string) error {
	if ok {
		return nil
	}
	return e.Refuse(key, "%v is out of range; use %s", got, want)
}

func (e *Resolved) checkSource() error {
	switch inline := len(e.Data.Inline) > 0; {
	case e.Data.Train == "" && !inline:
		return e.Refuse("data.train", "no data; name a table, a folder of images or a built-in set, "+
			"as in data.train=digits, or give data.inline")
	case e.Data.Train != "" && inline:
		return e.Refuse("data.train", "data.inline gives the rows already; remove one of the two")
	}
	return nil
}

// checkEffects refuses settings that were changed from their defaults and would be ignored. Under bp the inference
// section is let be, so that one experiment runs under every algorithm.
func (e *Resolved) checkEffects() error {
	defaults := NewExperiment()
	data, net, chain, sim := &e.Data, &e.Network, &defaults.Network, &e.Simulation
	type changes []struct {
		key     string
		changed bool
	}
	for _, rule := range []struct {
		applies bool
		when    string
		changes changes
	}{
		{e.Algorithm != "pc-e" && e.Algorithm != "bp", "unless the algorithm is pc-e", changes{
			{"inference.error_rate", e.Inference.ErrorRate != defaults.Inference.ErrorRate},
		}},
		{!e.Energy() && e.Algorithm != "bp" && e.Algorithm != "eqprop" && e.Algorithm != "stdp", "outside an energy network", changes{
			{"inference.nudged_steps", e.Inference.NudgedSteps != nil},
		}},
		{!e.Energy() && !slices.Contains([]string{"pc", "bp", "eqprop", "stdp"}, e.Algorithm), "unless the algorithm is pc, eqprop or stdp", changes{
			{"inference.beta", e.Inference.BetaOrDefault() != 1},
			{"inference.nudge", e.Inference.Nudge == "centered"},
		}},
		{e.Algorithm != "pc-alm" && e.Algorithm != "bp", "unless the algorithm is pc-alm", changes{
			{"inference.dual_rate", e.Inference.DualRateOrDefault() != defaultDualRate},
		}},
		{e.Inference.Schedule == "sync" && e.Algorithm != "bp", "under inference.schedule: sync", changes{
			{"inference.staleness", e.Inference.Staleness != 0},
		}},
		{!e.Simulated(), "without runtime: simulated", changes{
			{"simulation.delay", sim.Delay != 0},
			{"simulation.jitter", sim.Jitter != 0},
			{"simulation.drop", sim.Drop != 0},
			{"simulation.duplicate", sim.Duplicate != 0},
			{"simulation.slow", len(sim.Slow) > 0},
			{"simulation.edges", len(sim.Edges) > 0},
		}},
		{e.Simulated(), "under runtime: simulated", changes{{"workers", e.Workers.Count() > 0}}},
		{data.Train != "", "without data.inline", changes{{"data.inline_test", len(data.InlineTest) > 0}}},
		{data.Train == "", "on data.inline, which is used as given", changes{
			{"data.test", data.Test != ""},
			{"data.test_fraction", data.TestFraction != nil && *data.TestFraction != dataset.DefaultTestFraction},
			{"data.validation_fraction", data.ValidationFraction != 0},
			{"data.split_seed", data.SplitSeed != 0},
			{"data.target", len(data.Target) > 0},
			{"data.ignore", len(data.Ignore) > 0},
			{"data.normalize", data.Normalize != "" && data.Normalize != dataset.None},
			{"data.limit", data.Limit != 0},
		}},
		{len(net.Nodes) > 0, "beside network.nodes, where each node has its own settings", changes{
			{"network.hidden", len(net.Hidden) > 0 && !slices.Equal(net.Hidden, chain.Hidden)},
			{"network.activation", net.Activation != "" && net.Activation != chain.Activation},
			{"network.form", net.Form != "" && net.Form != chain.Form},
			{"network.loss", net.Loss != ""},
			{"network.hidden_loss", net.HiddenLoss != "" && net.HiddenLoss != chain.HiddenLoss},
			{"network.hidden_loss_weight", net.HiddenLossWeight != 0 && net.HiddenLossWeight != chain.HiddenLossWeight},
			{"network.residual", net.Residual},
			{"network.scaling", net.Scaling == MuPC},
			{"network.adjust", len(net.Adjust) > 0},
		}},
	} {
		for _, setting := range rule.changes {
			if rule.applies && setting.changed {
				return e.Refuse(setting.key, "has no effect %s; remove it", rule.when)
			}
		}
	}
	return nil
}

// The values of network.scaling.
const standardScaling, MuPC = "standard", "mupc"

// The prefixes of a single node's keys, in a graph and in a chain.
const nodesKey, adjustKey = "network.nodes.", "network.adjust."
