// Package score measures how well a network's outputs predict their targets.
package score

import (
	"cmp"
	"encoding/json"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/tensor"
)

// Score measures the predictions for a set of rows. A measure that applies to no output is NaN.
type Score struct {
	Loss float64 // the outputs' weighted losses, per row; for a density of the data, the negative log-likelihood
	// LossKind says what the likelihood loss amounts to. It is empty if no output has that loss.
	LossKind LossKind `json:"loss_kind"`
	Accuracy float64  // in 0…1, over the outputs that are classes
	RMSE     float64  // in the targets' own units, over the other outputs
	// EquilibriumShare is the share of batches that settled, where predicting needs inference.
	EquilibriumShare float64 `json:"equilibrium_share"`
	// Outputs has each output's own score, where there are several.
	Outputs map[string]*Score
}

// LossKind tells a true likelihood from what only looks like one.
type LossKind string

// The kinds of loss.
const (
	Likelihood LossKind = "likelihood" // in nats, of the data in its own units
	Energy     LossKind = "energy"     // not that of a density of the data, so not comparable between networks
)

// MarshalJSON leaves out the measures that do not apply.
func (s Score) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Loss     *float64          `json:"loss"`
		LossKind LossKind          `json:"loss_kind,omitempty"`
		Accuracy *float64          `json:"accuracy,omitempty"`
		RMSE     *float64          `json:"rmse,omitempty"`
		Settled  *float64          `json:"equilibrium_share,omitempty"`
		Outputs  map[string]*Score `json:"outputs,omitempty"`
	}{tensor.FiniteOrNil(&s.Loss), s.LossKind, tensor.FiniteOrNil(&s.Accuracy), tensor.FiniteOrNil(&s.RMSE), tensor.FiniteOrNil(&s.EquilibriumShare), s.Outputs})
}

// UnmarshalJSON reads what MarshalJSON wrote. Absent measures are NaN.
func (s *Score) UnmarshalJSON(text []byte) error {
	type plain Score
	*s = *None()
	return json.Unmarshal(text, (*plain)(s))
}

// None returns the score of no rows, whose measures are all NaN.
func None() *Score { return new(sums).score() }

// Tally adds up a [Score] over batches.
type Tally struct {
	outputs []Output
	sums    []sums // by output
}

type sums struct {
	loss, rows       float64
	right, decisions float64
	squares, numbers float64
}

// NewTally returns an empty tally.
func NewTally(outputs []Output) *Tally { return &Tally{outputs, make([]sums, len(outputs))} }

// Add scores the predictions of output i for a batch, given its mean weighted loss. It passes over targets that are NaN.
func (t *Tally) Add(i int, mean float64, targets, predictions *tensor.Matrix[float64]) {
	out, s := &t.outputs[i], &t.sums[i]
	if out.Kind == Density {
		mean = mean/out.Weight + out.LogVolume
	}
	s.loss += mean * float64(predictions.Rows)
	s.rows += float64(predictions.Rows)
	for r := range targets.Rows {
		s.addRow(out, predictions.Row(r), targets.Row(r))
	}
}

func (s *sums) addRow(out *Output, got, want []float64) {
	if out.Kind == OneHot {
		if !floats.HasNaN(want) {
			s.decide(floats.MaxIdx(got) == floats.MaxIdx(want))
		}
		return
	}
	for c := range got {
		switch {
		case math.IsNaN(want[c]):
		case out.Kind == Flags:
			s.decide(Flag(got[c]) == Flag(want[c]))
		case out.Kind == Quantities:
			miss := got[c] - want[c]
			if out.Encoding != nil {
				miss *= out.Encoding.Scaling(c).Scale
			}
			s.squares += miss * miss
			s.numbers++
		}
	}
}

func (s *sums) decide(right bool) {
	s.decisions++
	if right {
		s.right++
	}
}

func (s *sums) score() *Score {
	return &Score{
		Loss: s.loss / s.rows, Accuracy: s.right / s.decisions, RMSE: math.Sqrt(s.squares / s.numbers), EquilibriumShare: math.NaN(),
	}
}

// Score pools the outputs. It leaves the EquilibriumShare to the caller.
func (t *Tally) Score() *Score {
	var all sums
	var kind LossKind
	each := map[string]*Score{}
	for i, s := range t.sums {
		score := s.score()
		switch t.outputs[i].Kind {
		case Density:
			score.LossKind, kind = Likelihood, cmp.Or(kind, Likelihood)
		case NoTargets:
			score.LossKind, kind = Energy, Energy
		}
		each[t.outputs[i].Name] = score
		all = sums{all.loss + s.loss, s.rows, all.right + s.right, all.decisions + s.decisions, all.squares + s.squares, all.numbers + s.numbers}
	}
	score := all.score()
	if len(t.sums) > 1 {
		score.Outputs = each
	}
	// A sum of several losses is no likelihood of the data.
	if len(t.sums) == 1 || kind == Energy {
		score.LossKind = kind
	}
	return score
}

// Output is a node that is scored.
type Output struct {
	Node     int // its position in the graph
	Name     string
	Kind     Kind
	Encoding *dataset.Encoding // if a file gives the targets
	// Of a Density: its loss weight, and the logarithm of the factor by which normalising shrank the data's space. They
	// turn its energy into nats in the data's own units.
	Weight, LogVolume float64
}

// Kind says how an output's targets are read.
type Kind int

// The kinds of output.
const (
	Quantities Kind = iota
	OneHot          // a row is one class
	Flags           // each unit is a class of 0 or 1
	Density         // it has no targets, and predicts a density of the data
	NoTargets       // it has none, and predicts something else
)

// Flag returns the class, 0 or 1, for which a unit of [Flags] stands.
func Flag(v float64) int {
	if v > 0.5 {
		return 1
	}
	return 0
}
