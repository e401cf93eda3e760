package sweep

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/settle-sim/settle/runner"
)

// Pending is the status of a trial that has not ended.
const Pending runner.Status = "pending"

const running runner.Status = "running"

// Result is a sweep's trials, and their summary.
type Result struct {
	Status   runner.Status `json:"status"` // finished or interrupted
	Out      string        `json:"out"`
	Runs     []Trial       `json:"runs"`      // in the grid's order, with each cell's seeds together
	Cells    []Cell        `json:"cells"`     // the best first
	RankedBy string        `json:"ranked_by"` // a measure; empty if there is nothing to rank on
	Skipped  int           `json:"skipped"`   // trials that an earlier attempt had finished
	Notes    []string      `json:"notes,omitempty"`

	grid   []Axis
	seeds  int
	step   bool
	chosen string    // the measure that the user has named, if any
	shown  []measure // the table's columns, of which the first is plotted
}

// Overrides holds a cell's values by key, as they were written.
type Overrides map[string]string

// MarshalJSON writes numbers and lists of them as such, and the rest as text.
func (o Overrides) MarshalJSON() ([]byte, error) {
	values := map[string]json.RawMessage{}
	for key, value := range o {
		if values[key] = []byte(value); !json.Valid(values[key]) {
			values[key], _ = json.Marshal(value) // a string always has a form
		}
	}
	return json.Marshal(values)
}

// Trial is one cell under one seed.
type Trial struct {
	Overrides Overrides
	Seed      uint64
	runner.Outcome
}

// Status is that of the outcome, or Pending.
func (t Trial) Status() runner.Status {
	if t.Outcome == (runner.Outcome{}) {
		return Pending
	}
	return t.Outcome.Status()
}

// Scored reports whether the trial ended without failing, stalling or diverging.
func (t Trial) Scored() bool {
	return slices.Contains([]runner.Status{runner.Finished, runner.Equilibrium, runner.Lesioned, runner.StepLimit}, t.Status())
}

// MarshalJSON writes the overrides and the seed beside the fields of the run or the phase.
func (t Trial) MarshalJSON() ([]byte, error) {
	head, err := json.Marshal(struct {
		Overrides Overrides `json:"overrides"`
		Seed      uint64    `json:"seed"`
	}{t.Overrides, t.Seed})
	if err != nil {
		return nil, err
	}
	var fields []byte
	switch {
	case t.Run != nil:
		fields, err = json.Marshal(t.Run)
	case t.Phase != nil:
		fields, err = json.Marshal(t.Phase)
	default:
		fields, err = json.Marshal(struct {
			Status runner.Status `json:"status"`
			Error  string        `json:"error,omitempty"`
		}{t.Status(), t.Error})
	}
	if err != nil {
		return nil, err
	}
	return slices.Concat(head[:len(head)-1], []byte(","), fields[1:]), nil
}

// problem says why the trial failed, stalled or diverged, or is empty.
func (t Trial) problem() string {
	switch {
	case t.Run != nil && t.Run.Divergence != nil:
		return t.Run.Divergence.Error()
	case t.Phase != nil && t.Phase.Divergence != nil:
		return t.Phase.Divergence.Error()
	case t.Status() == runner.Stalled:
		return t.Phase.Warning
	}
	return t.Error
}

func (t Trial) summary(measures []measure) string {
	if !t.Scored() {
		return fmt.Sprintf("%s: %s", t.Status(), t.problem())
	}
	status := string(t.Status())
	if t.unlearned() {
		status += " no better than a constant"
	}
	for _, m := range measures {
		if v := m.of(t); m.ranks && !math.IsNaN(v) {
			return fmt.Sprintf("%s, %s %.4g", status, m.title(), v)
		}
	}
	return status
}

func (t Trial) stepRule() string {
	switch {
	case t.Run != nil:
		return t.Run.StepRule
	case t.Phase != nil:
		return t.Phase.StepRule
	}
	return ""
}

func (t Trial) unlearned() bool { return t.Run != nil && t.Run.Unlearned() }

// varied lists the axes that have several values.
func (r *Result) varied() []Axis {
	return slices.DeleteFunc(slices.Clone(r.grid), func(a Axis) bool { return len(a.Values) == 1 })
}

// label names a cell by what sets it apart.
func (r *Result) label(o Overrides, more ...string) string {
	return strings.Join(append(o.written(r.varied()), more...), " ")
}

// written lists the values along the axes as key=value.
func (o Overrides) written(axes []Axis) (all []string) {
	for _, axis := range axes {
		all = append(all, axis.Key+"="+o[axis.Key])
	}
	return all
}

func (o Overrides) along(axes []Axis) []string {
	values := make([]string, len(axes))
	for i, axis := range axes {
		values[i] = o[axis.Key]
	}
	return values
}
