package sweep

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/runner"
)

// A default that follows from a swept key would make two cells differ in more than that key. For example, staleness=0,2
// would compare waves with async. So once one cell falls back on a plainer default, the others of its algorithm do too.
var fallbacks = []struct {
	// state says whether a cell has the usual default, or the plainer one. If the value was chosen it has neither.
	state func(chosen, settings *runner.Experiment) (usual, plainer bool)
	apply func(*runner.Experiment)
	note  string
}{{
	state: func(chosen, settings *runner.Experiment) (usual, plainer bool) {
		left := chosen.Inference.Schedule == ""
		return left && settings.Inference.Schedule == "waves", left && settings.Inference.Schedule == "async"
	},
	apply: func(e *runner.Experiment) { e.Inference.Schedule = "async" },
	note:  "some cells do not settle in waves by default, so those that would are async too; inference.schedule changes that",
}, {
	state: func(chosen, settings *runner.Experiment) (usual, plainer bool) {
		if chosen.Network.HiddenLossWeight != 0 || len(chosen.Network.Nodes) == 0 {
			return false, false
		}
		for i, node := range chosen.Network.Nodes {
			usual = usual || node.LossWeight == 0 && settings.Network.Nodes[i].LossWeight == float64(runner.Auto)
		}
		return usual, settings.Inference.Rate != runner.Auto
	},
	apply: func(e *runner.Experiment) { e.Network.HiddenLossWeight = 1 },
	note:  "listed nodes have a hidden weight of 1 under a numeric inference.rate, so they have it under auto too; network.hidden_loss_weight changes that",
}}

// shareDefaults applies the fallbacks to the experiments whose trials could be prepared. It returns a note on each one
// that changed any.
func shareDefaults(experiments []*runner.Experiment, trials []runner.Trial, errs []error) (notes []string) {
	for _, f := range fallbacks {
		usualCells, fellBack := map[string][]*runner.Experiment{}, map[string]bool{}
		for i, e := range experiments {
			if errs[i] != nil {
				continue
			}
			settings := trials[i].Settings()
			usual, plainer := f.state(e, settings)
			if usual {
				usualCells[settings.Algorithm] = append(usualCells[settings.Algorithm], e)
			}
			if plainer {
				fellBack[settings.Algorithm] = true
			}
		}
		changed := false
		for algorithm := range fellBack {
			for _, e := range usualCells[algorithm] {
				f.apply(e)
				changed = true
			}
		}
		if changed {
			notes = append(notes, f.note)
		}
	}
	return notes
}

// adaptiveRules are those that inference.step_rule: auto chooses among, with whether gentle can stand in for each.
var adaptiveRules = map[string]bool{stepper.Secant: true, stepper.Nesterov: true, stepper.Gentle: true, stepper.SafeRule: false, stepper.Spectral: false}

// shareStepRule gives the cells of one algorithm one step rule, where each would have taken the quickest for its own
// schedule and staleness. It is gentle if that suits them all, and otherwise safe.
func shareStepRule(experiments []*runner.Experiment, trials []runner.Trial, errs []error) (notes []string) {
	cells, rules := map[string][]*runner.Experiment{}, map[string][]string{}
	for i, e := range experiments {
		if _, adaptive := adaptiveRules[trials[i].StepRule()]; errs[i] == nil && adaptive && e.Inference.StepRule == "" {
			algorithm := trials[i].Settings().Algorithm
			cells[algorithm], rules[algorithm] = append(cells[algorithm], e), append(rules[algorithm], trials[i].StepRule())
		}
	}
	for _, algorithm := range slices.Sorted(maps.Keys(rules)) {
		own, shared := slices.Compact(slices.Sorted(slices.Values(rules[algorithm]))), stepper.Gentle
		if len(own) == 1 {
			continue
		}
		if slices.ContainsFunc(own, func(rule string) bool { return !adaptiveRules[rule] }) {
			shared = stepper.SafeRule
		}
		for _, e := range cells[algorithm] {
			e.Inference.StepRule = shared
		}
		notes = append(notes, fmt.Sprintf("the cells of %s would step by different rules (%s), so all take %s; "+
			"inference.step_rule=auto gives each its quickest", algorithm, strings.Join(own, ", "), shared))
	}
	return notes
}
