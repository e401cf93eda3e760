package actors

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/internal/suggest"
	"github.com/settle-sim/settle/netbuild"
)

// The settings, and their special values.
type Settings = node.Settings

const (
	Auto        = node.Auto
	Unbounded   = node.Unbounded
	InitForward = node.InitForward
	InitZero    = node.InitZero
	InitCarry   = node.InitCarry
)

var refuse = setting.Refuse

// check reports whether g can run under s.
func check(g *netbuild.Graph, s Settings) error {
	for _, choice := range []struct {
		key, name string
		known     []string
	}{
		{"algorithm", s.Algorithm, Algorithms()},
		{"inference.init", DefaultInit(&s, g), []string{InitForward, InitZero, InitCarry}},
		{"learning.optimizer", s.Optimizer, optimizers},
	} {
		if !slices.Contains(choice.known, choice.name) {
			return refuse(choice.key, "%q is not known; %s", choice.name, suggest.Fix(choice.name, choice.known))
		}
	}
	if s.Steps < 0 || s.Steps > math.MaxInt32 {
		return refuse("inference.steps", "%d is out of range; use 0 to %d", s.Steps, math.MaxInt32)
	}
	a := findAlgorithm[float64](s.Algorithm)
	switch cycle, energy := g.Cycle(), g.Nodes[0].Energy; {
	case energy && !a.energy:
		return refuse("algorithm", "%s is for predictive networks, whose nodes have errors; with network.kind: energy use eqprop or stdp", a.name)
	case !energy && a.energy:
		return refuse("algorithm", "%s is for energy networks; set network.kind: energy", a.name)
	case a.phases != nil && s.Beta == 0:
		return refuse("inference.beta", "without a nudge there is nothing to learn, and the gradient is divided by β; use a number other than 0")
	case cycle != "" && a.acyclic:
		return refuse("algorithm", "%s needs a graph without cycles, and this one has %.300s; remove one of those edges, or use pc", a.name, cycle)
	case cycle != "" && s.Init == InitForward:
		return refuse("inference.init", "a forward start needs a graph without cycles, and this one has %.300s; use zero or carry", cycle)
	case a.forward && DefaultInit(&s, g) != InitForward:
		return refuse("inference.init", "%s works from the forward pass; remove this key", a.name)
	case a.rounds && !s.Sync:
		return refuse("inference.schedule", "%s is defined by rounds in which all nodes take part, so it cannot be asynchronous; use sync", a.name)
	case a.restless && s.Tolerance != 0:
		return refuse("inference.tolerance", "%s takes a fixed number of steps, in which no row rests; remove this key, and set inference.steps", a.name)
	case a.check != nil:
		return cmp.Or(a.check(g, &s), checkTemperature(&s, &a))
	}
	return checkTemperature(&s, &a)
}

// DefaultInit returns Init, or its default on g.
func DefaultInit(s *Settings, g *netbuild.Graph) string {
	switch {
	case s.Init != "":
		return s.Init
	case g.Cycle() != "", g.Nodes[0].Energy:
		return InitZero
	}
	return InitForward
}
