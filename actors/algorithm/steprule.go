package algorithm

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/netbuild"
)

// StepRule names the rule by which values move on g under s. It is empty if the algorithm has none of package stepper's.
func (a *Algorithm) StepRule(g *netbuild.Graph, s node.Settings) string {
	s.Waves, s.Cyclic = s.Waves || a.AlwaysWaves, g.Cycle() != ""
	switch {
	case !a.Descends && !a.SafeSteps:
		return ""
	case s.Temperature > 0:
		return stepper.Langevin
	case a.SafeSteps && s.Rate == node.Auto:
		return stepper.SafeRule
	}
	return stepper.Rule(&s)
}

func (a *Algorithm) checkStepRule(g *netbuild.Graph, s node.Settings) error {
	const key = "inference.step_rule"
	s.Waves, s.Cyclic = s.Waves || a.AlwaysWaves, g.Cycle() != ""
	switch rule := s.StepRule; {
	case rule == "", a.NoInference:
	case s.Rate != node.Auto:
		return Refuse(key, "a numeric inference.rate is a rule of its own; remove this key, or set the rate to auto")
	case s.Temperature > 0:
		return Refuse(key, "a temperature has a rule of its own; remove this key")
	case a.SafeSteps && rule != stepper.SafeRule:
		return Refuse(key, "%s takes only safe steps; use safe, or remove this key", a.Name)
	case !a.SafeSteps && !a.Descends:
		return Refuse(key, "%s has steps of its own; remove this key", a.Name)
	case s.Momentum != node.Auto && rule != stepper.SafeRule && (rule != stepper.Spectral || s.Momentum > 0):
		return Refuse(key, "%s chooses its own momentum; use safe, or set inference.momentum to auto", rule)
	case rule == stepper.Spectral && !s.Waves:
		return Refuse(key, "spectral needs inference.schedule: waves; nesterov, gentle and safe run under every schedule")
	case rule == stepper.Secant && !s.TakesTurns():
		return Refuse(key, "secant needs neighbours that take turns: async at staleness 0, in the natural order and without cycles; "+
			"nesterov, gentle and safe run under every schedule")
	}
	return nil
}
