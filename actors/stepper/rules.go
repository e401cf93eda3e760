package stepper

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/tensor"
)

// The step rules. The first five are those of rate: auto, among which inference.step_rule chooses.
const (
	Secant   = "secant"   // each row's rate is scaled to its last step's outcome; neighbours must take turns
	Nesterov = "nesterov" // a growing momentum, dropped at each overshoot
	Gentle   = "gentle"   // the same, up to ½
	SafeRule = "safe"     // the rate that the curvature bound allows, with the settings' momentum
	Spectral = "spectral" // one rate for each row across the graph; only waves carry its sums
	Fixed    = "fixed"    // the settings' rate and momentum
	Langevin = "langevin" // steps with the noise of a temperature
)

// Rule names the rule of [Descent], or under waves that of [ForWaves]: the chosen one, or the quickest that is stable.
func Rule(s *node.Settings) string {
	switch {
	case s.Rate != node.Auto:
		return Fixed
	case s.StepRule != "":
		return s.StepRule
	case s.Waves && s.Momentum <= 0:
		return Spectral
	case s.Momentum != node.Auto, s.Staleness > 0 && !s.Sync:
		return SafeRule
	case s.Sync:
		return Nesterov
	case s.TakesTurns():
		return Secant
	}
	return Gentle
}

// Descent returns the stepper of the settings' [Rule].
func Descent[T tensor.Float](s *node.Settings) node.Stepper[T] {
	switch rule := Rule(s); {
	case rule == Secant:
		return &adaptive[T]{share: 1, tune: secant[T], bold: true}
	case rule == Nesterov, rule == Spectral && s.Momentum == node.Auto: // Spectral needs a term that holds its error.
		return &adaptive[T]{share: 1, tune: restart[T], bold: true}
	case rule == Gentle:
		return &adaptive[T]{share: 1, tune: restartGently[T], bold: true}
	}
	return Safe[T](s, 1)
}
