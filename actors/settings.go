package actors

import (
	"github.com/settle-sim/settle/actors/algorithm"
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

// Algorithms lists the algorithms' names.
func Algorithms() []string { return algorithm.Names() }

// Check returns the error that [Start] would give for these settings, and starts nothing. The simulation may be nil.
func Check(g *netbuild.Graph, s node.Settings, simulation *Simulation) error {
	s.Init = DefaultInit(&s, g)
	a := algorithm.Find(s.Algorithm)
	if a == nil {
		return setting.Refuse("algorithm", "%q is not known; %s", s.Algorithm, suggest.Fix(s.Algorithm, algorithm.Names()))
	}
	if err := a.Accepts(g, &s); err != nil || simulation == nil {
		return err
	}
	return simulation.check(g)
}
