package algorithm

import (
	"cmp"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/netbuild"
)

// Refuse returns the error with which a Check turns a setting down. key is as users spell it, and the message says what
// is wrong and how to fix it. For a node's setting, see [netbuild.Node.Refuse].
func Refuse(key, format string, args ...any) error { return setting.Refuse(key, format, args...) }

// Accepts returns an error unless the algorithm can run g under s.
func (a *Algorithm) Accepts(g *netbuild.Graph, s *node.Settings) error {
	switch cycle, energy := g.Cycle(), g.Nodes[0].Energy; {
	case energy && !a.Energy:
		return Refuse("algorithm", "%s is for predictive networks, whose nodes have errors; with network.kind: energy use eqprop or stdp", a.Name)
	case !energy && a.Energy:
		return Refuse("algorithm", "%s is for energy networks; set network.kind: energy", a.Name)
	case a.Nudges && s.Beta == 0:
		return Refuse("inference.beta", "without a nudge there is nothing to learn, and the gradient is divided by β; use a number other than 0")
	case cycle != "" && a.Acyclic:
		return Refuse("algorithm", "%s needs a graph without cycles, and this one has %.300s; remove one of those edges, or use pc", a.Name, cycle)
	case cycle != "" && s.Init == node.InitForward:
		return Refuse("inference.init", "a forward start needs a graph without cycles, and this one has %.300s; use zero or carry", cycle)
	case a.ForwardStart && s.Init != node.InitForward:
		return Refuse("inference.init", "%s works from the forward pass; remove this key", a.Name)
	case a.LockStep && !s.Sync:
		return Refuse("inference.schedule", "%s is defined by rounds in which all nodes take part, so it cannot be asynchronous; use sync", a.Name)
	case s.Waves && !a.Waves && !a.NoInference:
		return Refuse("inference.schedule", "%s has dynamics of its own, which waves would replace; use async or sync", a.Name)
	case s.Waves && cycle != "":
		return Refuse("inference.schedule", "waves need a graph without cycles, and this one has %.300s; use async or sync", cycle)
	case s.Waves && s.Temperature > 0 && a.Samples:
		return Refuse("inference.schedule", "waves only descend, so they cannot sample at a temperature; use async or sync")
	case a.FixedSteps && s.Tolerance != 0:
		return Refuse("inference.tolerance", "%s takes a fixed number of steps, in which no row rests; remove this key, and set inference.steps", a.Name)
	case s.Coded() && (a.LockStep || a.NoInference):
		return Refuse(signalsKey(s), "%s needs each signal to be exact when it arrives, since nothing later makes up for it; remove this key, or use pc", a.Name)
	case s.Coded() && s.Sync:
		return Refuse(signalsKey(s), "under sync and waves each round rests on the exact signals of the last, and no round is left "+
			"for remainders; use inference.schedule: async")
	case !a.Additive && s.Replicas > 1:
		return Refuse("replicas", "%s does not learn from one sum over a batch's rows, so replicas cannot share them; remove this key", a.Name)
	case !a.Additive && s.InFlight > 1:
		return Refuse("learning.in_flight", "%s does not learn by one step after each batch, so its updates cannot come late; remove this key", a.Name)
	case a.Check != nil:
		return cmp.Or(a.Check(g, s), a.checkTemperature(s), a.checkStepRule(g, *s))
	}
	return cmp.Or(a.checkTemperature(s), a.checkStepRule(g, *s))
}

func signalsKey(s *node.Settings) string {
	if s.Bits > 0 {
		return "signals.bits"
	}
	return "signals.threshold"
}

func (a *Algorithm) checkTemperature(s *node.Settings) error {
	switch {
	case s.Temperature == 0, a.NoInference:
	case !a.Samples:
		return Refuse("inference.temperature", "%s does not descend the energy by plain steps, so noise would not sample it; "+
			"use pc, eqprop or stdp", a.Name)
	case s.Tolerance > 0:
		return Refuse("inference.tolerance", "a temperature keeps every node moving, so there is no equilibrium to detect; "+
			"remove the tolerance, and set inference.steps")
	case s.Momentum > 0:
		return Refuse("inference.momentum", "with momentum the samples would be hotter than the temperature; remove it")
	}
	return nil
}
