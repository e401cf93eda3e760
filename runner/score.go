package runner

import (
	"cmp"
	"encoding/json"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/tensor"
)

// Score measures the predictions for a set of rows. A measure that applies to no output is NaN.
type Score struct {
	Loss float64 // the outputs' weighted losses, per row; for a density of the data, the negative log-likelihood
	// LossKind says what the likelihood loss amounts to. It is empty if no output has that loss.
	LossKind LossKind
	Accuracy float64 // in 0…1, over the outputs that are classes
	RMSE     float64 // in the targets' own units, over the other outputs
	// EquilibriumShare is the share of batches that settled, where predicting needs inference.
	EquilibriumShare float64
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
	}{orNull(&s.Loss), s.LossKind, orNull(&s.Accuracy), orNull(&s.RMSE), orNull(&s.EquilibriumShare), s.Outputs})
}

// UnmarshalJSON reads what MarshalJSON wrote. Absent measures are NaN.
func (s *Score) UnmarshalJSON(text []byte) error {
	nan := math.NaN()
	read := struct {
		Loss             float64
		LossKind         LossKind `json:"loss_kind"`
		Accuracy, RMSE   float64
		EquilibriumShare float64 `json:"equilibrium_share"`
		Outputs          map[string]*Score
	}{Loss: nan, Accuracy: nan, RMSE: nan, EquilibriumShare: nan}
	err := json.Unmarshal(text, &read)
	*s = Score{Loss: read.Loss, LossKind: read.LossKind, Accuracy: read.Accuracy, RMSE: read.RMSE, EquilibriumShare: read.EquilibriumShare, Outputs: read.Outputs}
	return err
}

// tally adds up a [Score] over batches.
type tally struct {
	loss, rows       float64
	right, decisions float64
	squares, numbers float64
}

// add scores one output's predictions for a batch, given its mean weighted loss.
func (t *tally) add(out *output, mean float64, predictions *tensor.Matrix[float64]) {
	if out.kind == likelihood {
		mean = mean/out.weight + out.logVolume
	}
	t.loss += mean * float64(predictions.Rows)
	t.rows += float64(predictions.Rows)
	for r := range out.targets.Rows {
		got, want := predictions.Row(r), out.targets.Row(r)
		switch out.kind {
		case oneHot:
			if !hasGap(want) {
				t.decide(floats.MaxIdx(got) == floats.MaxIdx(want))
			}
		case flags:
			for c := range got {
				if !math.IsNaN(want[c]) {
					t.decide(got[c] > 0.5 == (want[c] > 0.5))
				}
			}
		case quantities:
			for c := range got {
				if math.IsNaN(want[c]) {
					continue
				}
				miss := got[c] - want[c]
				if out.encoding != nil {
					miss *= out.encoding.Scaling(c).Scale
				}
				t.squares += miss * miss
				t.numbers++
			}
		}
	}
}

func (t *tally) decide(right bool) {
	if t.decisions++; right {
		t.right++
	}
}

func (t *tally) score() *Score {
	return &Score{
		Loss: t.loss / t.rows, Accuracy: t.right / t.decisions, RMSE: math.Sqrt(t.squares / t.numbers), EquilibriumShare: math.NaN(),
	}
}

// scoreOutputs pools the outputs' tallies.
func scoreOutputs(outputs []output, sums []tally) *Score {
	var all tally
	var kind LossKind
	each := map[string]*Score{}
	for i, t := range sums {
		score := t.score()
		switch outputs[i].kind {
		case likelihood:
			score.LossKind, kind = Likelihood, cmp.Or(kind, Likelihood)
		case energy:
			score.LossKind, kind = Energy, Energy
		}
		each[outputs[i].name] = score
		all = tally{all.loss + t.loss, t.rows, all.right + t.right, all.decisions + t.decisions, all.squares + t.squares, all.numbers + t.numbers}
	}
	score := all.score()
	if len(sums) > 1 {
		score.Outputs = each
	}
	// A sum of several losses is no likelihood of the data.
	if len(sums) == 1 || kind == Energy {
		score.LossKind = kind
	}
	return score
}
