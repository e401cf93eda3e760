package sweep

import (
	"math"
	"slices"
	"strings"

	"github.com/settle-sim/settle/internal/suggest"
	"github.com/settle-sim/settle/runner"
)

// allMeasures lists the CSV's measures: the totals, and then those of the edges that the simulated trials have.
func (r *Result) allMeasures(trials []Trial) []measure {
	all := slices.Clone(runMeasures)
	if r.step {
		all = slices.Clone(phaseMeasures)
	}
	listed := map[runner.EdgeTraffic]bool{}
	for _, t := range trials {
		for _, edge := range t.edges() {
			if ends := (runner.EdgeTraffic{From: edge.From, To: edge.To}); !listed[ends] {
				listed[ends] = true
				all = append(all,
					ofEdge("messages", ends, func(e runner.EdgeTraffic) int64 { return e.Messages }),
					ofEdge("bytes", ends, func(e runner.EdgeTraffic) int64 { return e.Bytes }))
			}
		}
	}
	return all
}

func (t Trial) edges() []runner.EdgeTraffic {
	switch {
	case t.Run != nil && t.Run.Ticks != nil:
		return t.Run.Edges
	case t.Phase != nil && t.Phase.Ticks != nil:
		return t.Phase.Edges
	}
	return nil
}

func ofEdge(name string, ends runner.EdgeTraffic, count func(runner.EdgeTraffic) int64) measure {
	return measure{name: runner.EdgeColumn(name, ends), byEdge: true, of: func(t Trial) float64 {
		for _, edge := range t.edges() {
			if edge.From == ends.From && edge.To == ends.To {
				return float64(count(edge))
			}
		}
		return math.NaN()
	}}
}

// higherIsBetter lists the measures, beside accuracy, of which the most ranks first.
var higherIsBetter = []string{"equilibrium_share", "samples_per_second"}

// measuresOf lists the measures that cells sum up: the chosen one, which ranks first, and the totals.
func (r *Result) measuresOf(trials []Trial) (measures []measure) {
	for _, m := range r.allMeasures(trials) {
		switch {
		case m.name == r.chosen:
			m.highest = m.highest || slices.Contains(higherIsBetter, m.name)
			measures = slices.Insert(measures, 0, m.ranking())
		case !m.byEdge:
			measures = append(measures, m)
		}
	}
	return measures
}

// columns picks the table's measures from those that some cell has. Runs have too many to show all.
func (r *Result) columns(present, criteria []measure) []measure {
	if r.step {
		return present
	}
	shown := []string{r.chosen, "validation_loss", "mean_steps", "ticks", "settled_at", "train_seconds"}
	if slices.ContainsFunc(present, func(m measure) bool { return m.name == "ticks" }) {
		shown = append(shown, "bytes")
	}
	for _, m := range slices.Concat(criteria, present) { // The first score is the one that ranks, if any does.
		if split, score, _ := strings.Cut(m.name, "_"); split == "validation" || split == "test" {
			shown = append(shown, "validation_"+score, "test_"+score)
			break
		}
	}
	return slices.DeleteFunc(present, func(m measure) bool { return !slices.Contains(shown, m.name) })
}

// checkMeasure refuses a chosen measure that no trial can have, or that must not rank.
func (r *Result) checkMeasure(trials []runner.Trial, errs []error) error {
	var names []string
	for _, m := range r.allMeasures(nil) {
		names = append(names, m.name)
	}
	simulated := false
	for i := range trials {
		simulated = simulated || errs[i] == nil && trials[i].Settings().Runtime == "simulated"
	}
	count, edge, _ := strings.Cut(r.chosen, ":")
	byEdge := (count == "bytes" || count == "messages") && strings.Contains(edge, ">")
	switch {
	case r.chosen == "":
	case !byEdge && !slices.Contains(names, r.chosen):
		names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "test_") })
		return refuse("--measure", "these trials have no measure %.80q; %s", r.chosen, suggest.Fix(r.chosen, names))
	case strings.HasPrefix(r.chosen, "test_"):
		return refuse("--measure", "the test set never ranks; use validation_%s", strings.TrimPrefix(r.chosen, "test_"))
	case !simulated && (byEdge || r.chosen == "ticks" || r.chosen == "settled_at"):
		return refuse("--measure", "only simulated trials have %s; add runtime=simulated", r.chosen)
	}
	return nil
}
