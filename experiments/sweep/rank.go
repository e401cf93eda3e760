package sweep

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/settle-sim/settle/runner"
	"github.com/settle-sim/settle/tensor"
)

// Cell sums up one combination of values over its seeds.
type Cell struct {
	Overrides Overrides             `json:"overrides"`
	Rank      int                   `json:"rank,omitempty"` // from 1; 0 if it has none
	Statuses  map[runner.Status]int `json:"statuses"`
	// Unlearned counts the finished runs that are no better than a constant.
	Unlearned int `json:"unlearned,omitempty"`
	// Measures are named like the CSV's columns, and leave out trials that failed or diverged.
	Measures map[string]Spread `json:"measures"`
}

// Spread is a mean and a sample standard deviation, which is NaN for a single trial.
type Spread struct{ Mean, Deviation float64 }

// MarshalJSON writes non-finite numbers as null.
func (s Spread) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]*float64{"mean": tensor.FiniteOrNil(&s.Mean), "sd": tensor.FiniteOrNil(&s.Deviation)})
}

func (s Spread) String() string {
	mean := fmt.Sprintf("%.4g", s.Mean)
	if size := math.Abs(s.Mean); size >= 1e3 && size < 1e9 {
		mean = fmt.Sprintf("%.0f", s.Mean)
	}
	if math.IsNaN(s.Deviation) {
		return mean
	} else if s.Deviation >= 10 && s.Deviation < 1e9 {
		return fmt.Sprintf("%s ± %.0f", mean, s.Deviation)
	}
	return fmt.Sprintf("%s ± %.2g", mean, s.Deviation)
}

// measure is a column of the CSV. Its value is NaN where it does not apply.
type measure struct {
	name           string
	of             func(Trial) float64
	ranks, highest bool
	byEdge         bool
}

func (m measure) title() string {
	if m.byEdge { // It holds the names of nodes.
		return m.name
	}
	return strings.ReplaceAll(m.name, "_", " ")
}

func (m measure) ranking() measure {
	m.ranks = true
	return m
}

func ofRun(name string, of func(*runner.Result) float64) measure {
	return measure{name: name, of: func(t Trial) float64 {
		if t.Run == nil {
			return math.NaN()
		}
		return of(t.Run)
	}}
}

func ofPhase(name string, of func(*runner.Phase) float64) measure {
	return measure{name: name, of: func(t Trial) float64 {
		if t.Phase == nil {
			return math.NaN()
		}
		return of(t.Phase)
	}}
}

func scores(split string, ranks bool, pick func(*runner.Result) *runner.Score) []measure {
	one := func(name string, of func(*runner.Score) float64) measure {
		m := ofRun(split+"_"+name, func(r *runner.Result) float64 {
			if pick(r) == nil {
				return math.NaN()
			}
			return of(pick(r))
		})
		m.ranks, m.highest = ranks, name == "accuracy"
		return m
	}
	return []measure{
		one("accuracy", func(s *runner.Score) float64 { return s.Accuracy }),
		one("rmse", func(s *runner.Score) float64 { return s.RMSE }),
		one("loss", func(s *runner.Score) float64 { return s.Loss }),
	}
}

func orNaN[V int | float64](v *V) float64 {
	if v == nil {
		return math.NaN()
	}
	return float64(*v)
}

// The measures that rank do so in the order of these lists.
var (
	runMeasures = slices.Concat(
		scores("validation", true, func(r *runner.Result) *runner.Score { return r.Validation }),
		scores("test", false, func(r *runner.Result) *runner.Score { return r.Test }),
		[]measure{
			ofRun("epochs", func(r *runner.Result) float64 { return float64(r.Epochs) }),
			ofRun("samples", func(r *runner.Result) float64 { return float64(r.Samples) }),
			ofRun("train_seconds", func(r *runner.Result) float64 { return r.TrainSeconds }),
			ofRun("samples_per_second", func(r *runner.Result) float64 { return r.SamplesPerSecond }),
			ofRun("equilibrium_share", func(r *runner.Result) float64 { return r.EquilibriumShare }),
			ofRun("mean_steps", func(r *runner.Result) float64 { return r.MeanSteps }),
			ofRun("node_steps", func(r *runner.Result) float64 { return float64(r.NodeSteps) }),
			ofRun("messages", func(r *runner.Result) float64 { return float64(r.Messages) }),
			ofRun("ticks", func(r *runner.Result) float64 { return orNaN(r.Ticks) }),
			ofRun("settled_at", func(r *runner.Result) float64 { return orNaN(r.SettledAt) }),
			ofRun("bytes", func(r *runner.Result) float64 { return float64(r.Bytes) }),
		})
	phaseMeasures = []measure{
		ofPhase("steps", func(p *runner.Phase) float64 { return float64(p.Steps) }).ranking(),
		ofPhase("residual", func(p *runner.Phase) float64 { return p.Residual }).ranking(),
		ofPhase("energy", func(p *runner.Phase) float64 { return p.Energy }),
		ofPhase("node_steps", func(p *runner.Phase) float64 { return float64(p.NodeSteps) }),
		ofPhase("messages", func(p *runner.Phase) float64 { return float64(p.Messages) }),
		ofPhase("ticks", func(p *runner.Phase) float64 { return orNaN(p.Ticks) }),
		ofPhase("max_staleness", func(p *runner.Phase) float64 { return orNaN(p.MaxStaleness) }),
		ofPhase("settled_at", func(p *runner.Phase) float64 { return orNaN(p.SettledAt) }),
		ofPhase("bytes", func(p *runner.Phase) float64 { return float64(p.Bytes) }),
	}
)

func summarize(trials []Trial, measures []measure) Cell {
	c := Cell{Overrides: trials[0].Overrides, Statuses: map[runner.Status]int{}, Measures: map[string]Spread{}}
	for _, t := range trials {
		c.Statuses[t.Status()]++
		if t.unlearned() {
			c.Unlearned++
		}
	}
	for _, m := range measures {
		var values []float64
		for _, t := range trials {
			if v := m.of(t); t.Scored() && !math.IsNaN(v) {
				values = append(values, v)
			}
		}
		if len(values) > 0 {
			mean, deviation := stat.MeanStdDev(values, nil)
			c.Measures[m.name] = Spread{mean, deviation}
		}
	}
	return c
}

// rank fills in the cells, and orders them. A cell that lost seeds follows those that did not, however well the rest did.
func (r *Result) rank() {
	r.Cells = nil
	measures := r.measuresOf(r.Runs)
	for trials := range slices.Chunk(r.Runs, r.seeds) {
		r.Cells = append(r.Cells, summarize(trials, measures))
	}
	having := func(name string) (cells int) {
		for _, c := range r.Cells {
			if _, ok := c.Measures[name]; ok {
				cells++
			}
		}
		return cells
	}
	// A measure ranks only if every cell with a loss has it, as an accuracy does not where some cells are regressions.
	var criteria, present []measure
	for _, m := range measures {
		if cells := having(m.name); cells > 0 {
			if present = append(present, m); m.name == r.chosen || m.ranks && cells >= having("validation_loss") {
				criteria = append(criteria, m)
			}
		}
	}
	r.RankedBy = ""
	if len(criteria) > 0 {
		r.RankedBy = criteria[0].name
	}
	r.shown = r.columns(present, criteria)
	if r.RankedBy == "" {
		return
	}
	slices.SortStableFunc(r.Cells, func(a, b Cell) int {
		order := cmp.Compare(a.shortfall(r.RankedBy), b.shortfall(r.RankedBy))
		for _, m := range criteria {
			order = cmp.Or(order, cmp.Compare(a.cost(m), b.cost(m)))
		}
		return order
	})
	for i := range r.Cells {
		if _, ok := r.Cells[i].Measures[r.RankedBy]; ok {
			r.Cells[i].Rank = i + 1
		}
	}
}

// shortfall counts a phase at its step limit as less of a loss than one that diverged.
func (c Cell) shortfall(ranked string) int {
	if _, ok := c.Measures[ranked]; !ok {
		return math.MaxInt
	}
	return c.Statuses[runner.StepLimit] + 2*(c.Statuses[runner.Stalled]+c.Statuses[runner.Diverged]+c.Statuses[runner.Failed])
}

func (c Cell) cost(m measure) float64 {
	if m.highest {
		return -c.Measures[m.name].Mean
	}
	return c.Measures[m.name].Mean
}
