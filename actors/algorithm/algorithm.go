// Package algorithm holds the learning algorithms, one in each file, and lets programs add their own with [Register].
// An algorithm is a choice of [node.Parts], with its own keys, defaults and refusals. docs/extending.md shows one.
package algorithm

import (
	"slices"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// Algorithm says how nodes infer and learn.
type Algorithm struct {
	Name string
	// Parts32 and Parts64 choose the parts of each node that has parents. They are the two instances of one generic function.
	Parts32 func(self *node.Self[float32]) node.Parts[float32]
	Parts64 func(self *node.Self[float64]) node.Parts[float64]
	// Phases, if any, appends the phases of one batch to a list. beta has the batch's sign. Without it there is one phase.
	Phases func(s *node.Settings, beta float64, to []messages.Plan) []messages.Plan

	// Keys are the settings that only this algorithm reads.
	Keys []Key
	// Defaults, if any, changes the defaults that do not suit it.
	Defaults func(d *Defaults)
	// Reshape, if any, returns the graph that it runs on in place of the user's.
	Reshape func(g *netbuild.Graph) (*netbuild.Graph, error)
	// Steps, if any, is the default of inference.steps on that graph.
	Steps func(g *netbuild.Graph) int
	// Check, if any, refuses what it cannot run, beyond what its traits rule out.
	Check func(g *netbuild.Graph, s *node.Settings) error

	Traits
}

// Traits say what an algorithm needs and takes. Settings that contradict them are refused.
type Traits struct {
	Energy      bool // it is for energy networks, and takes inference.nudged_steps
	Nudges      bool // it takes inference.beta and inference.nudge
	Samples     bool // it takes inference.temperature
	NoInference bool // it accepts the inference section, and uses none of it
	// Additive says that it learns only by one step of the optimizer, down a sum over the rows. So it takes replicas and
	// learning.in_flight.
	Additive bool

	Descends  bool // its steppers are package stepper's Descent or Motion, so it takes inference.step_rule
	SafeSteps bool // they are its Safe ones

	Waves        bool // its terms depend on the value and the prediction alone, so it takes inference.schedule: waves
	AdaptsWeight bool // under it, hidden_loss_weight: auto may rise

	AlwaysWaves  bool // its rounds are waves
	Acyclic      bool // it sweeps along the edges, which it cannot do round a cycle
	ForwardStart bool // it works from the forward pass
	LockStep     bool // it is defined by rounds, so the schedule is sync
	FixedSteps   bool // no row ever rests, so the tolerance is 0

	// These only shape the advice after a divergence.
	OwnSteps        bool // the size of its steps is not the user's to choose
	LearnsAsItSteps bool
}

// Defaults are those that an algorithm may change. They arrive as they would be without it.
type Defaults struct {
	Rate             float64 // of inference
	Steps            int
	HiddenLossWeight float64
}

// Key is a number that an algorithm adds to the settings.
type Key struct {
	Name    string // its full path, in the section inference or learning
	Meaning string // a sentence for the schema and the reference
	Default float64
	Range   setting.Range // such as "[0, 1)" or "(0, inf)"
}

// Of returns the key's value in a run.
func (k *Key) Of(s *node.Settings) float64 {
	if value, ok := s.Own[k.Name]; ok {
		return value
	}
	return k.Default
}

// Blueprint returns what the nodes of g are built from. The algorithm must have accepted g and s.
func Blueprint[T tensor.Float](a *Algorithm, g *netbuild.Graph, s node.Settings) node.Blueprint[T] {
	s.Waves = s.Waves || a.AlwaysWaves
	s.Replicas, s.InFlight = max(s.Replicas, 1), max(s.InFlight, 1)
	if a.AdaptsWeight && s.Rate == node.Auto && s.Tolerance != 0 && s.Temperature == 0 && s.Init == node.InitForward &&
		slices.ContainsFunc(g.Nodes, func(n netbuild.Node) bool { return n.AutoWeight }) {
		s.FirstWeight = s.WeightForDepth(g.Depth())
	}
	s.Cyclic = g.Cycle() != ""
	if s.Temperature > 0 {
		s.Tolerance = 0
	}
	return node.Blueprint[T]{Layout: g.Cut().Repeat(s.Replicas), Settings: &s, Rule: rule[T](a)}
}

// rule adds to an algorithm's parts those for predicting and completing, which are the same under all.
func rule[T tensor.Float](a *Algorithm) node.Rule[T] {
	inferring, ok := any(a.Parts32).(func(*node.Self[T]) node.Parts[T])
	if !ok {
		inferring = any(a.Parts64).(func(*node.Self[T]) node.Parts[T])
	}
	parts := func(self *node.Self[T], role node.Role) node.Parts[T] {
		switch {
		case role == node.Given, role == node.Completing:
			return completionParts(self, role == node.Completing)
		case self.Part.Node.Input():
			return node.Parts[T]{}
		case role == node.Predicting:
			return predictionParts(self)
		}
		return inferring(self)
	}
	return func(self *node.Self[T], role node.Role) node.Parts[T] {
		if self.Settings.Waves {
			return inWaves(self, parts(self, role), role == node.Completing)
		}
		return parts(self, role)
	}
}
