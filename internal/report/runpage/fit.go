package runpage

import (
	"fmt"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/internal/report"
	"github.com/settle-sim/settle/internal/score"
	"github.com/settle-sim/settle/tensor"
)

// A report shows so many outputs, and of each so many columns and rows.
const mostOutputsReported, mostColumnsReported, mostResiduals = 4, 6, 1000

// Fit gathers an evaluation's confusion matrices and residuals. A nil one gathers nothing.
type Fit struct {
	rows    string // test or validation
	stride  int    // between the rows whose residuals are kept
	outputs [mostOutputsReported]outputFit
}

type outputFit struct {
	name      string
	seen      int
	confusion report.Confusion
	residuals []report.Series // by column
}

// NewFit prepares for that many rows of the named set.
func NewFit(set string, rows int) *Fit {
	return &Fit{rows: set, stride: (rows + mostResiduals - 1) / mostResiduals}
}

// Add takes the predictions of the network's i-th output for a batch. It leaves out rows with a target that is NaN.
func (f *Fit) Add(i int, out score.Output, targets, predictions *tensor.Matrix[float64]) {
	if f == nil || i >= len(f.outputs) {
		return
	}
	o := &f.outputs[i]
	if o.name == "" {
		o.start(out, targets.Cols)
	}
	for r := range targets.Rows {
		got, want := predictions.Row(r), targets.Row(r)
		switch {
		case floats.HasNaN(want):
			continue
		case out.Kind == score.OneHot:
			o.confusion.Counts[report.Decision{True: floats.MaxIdx(want), Predicted: floats.MaxIdx(got)}]++
		case out.Kind == score.Flags:
			for c := range got {
				o.confusion.Counts[report.Decision{True: score.Flag(want[c]), Predicted: score.Flag(got[c])}]++
			}
		case o.seen%f.stride == 0:
			for c := range o.residuals {
				s, predicted, target := &o.residuals[c], got[c], want[c]
				if out.Encoding != nil {
					predicted, target = out.Encoding.Scaling(c).Invert(predicted), out.Encoding.Scaling(c).Invert(target)
				}
				s.X, s.Y = append(s.X, predicted), append(s.Y, target-predicted)
			}
		}
		o.seen++
	}
}

func (o *outputFit) start(out score.Output, units int) {
	o.name, o.confusion.Counts = out.Name, map[report.Decision]int{}
	switch {
	case out.Kind == score.Flags:
		o.confusion.Classes = []string{"0", "1"}
	case out.Kind == score.OneHot && out.Encoding != nil:
		o.confusion.Classes = out.Encoding.Classes
	case out.Kind == score.OneHot:
		for c := range units {
			o.confusion.Classes = append(o.confusion.Classes, strconv.Itoa(c))
		}
	case out.Kind == score.Quantities:
		for c := range min(units, mostColumnsReported) {
			s := report.Series{Name: fmt.Sprintf("%s[%d]", out.Name, c), Dots: true}
			if out.Encoding != nil && c < len(out.Encoding.Columns) {
				s.Name = out.Encoding.Columns[c].Name
			}
			o.residuals = append(o.residuals, s)
		}
	}
}

// Section shows what was gathered. That of a nil Fit is empty, and so left out of a page.
func (f *Fit) Section() report.Section {
	if f == nil {
		return report.Section{}
	}
	section := report.Section{Title: "Predictions", Text: "On the " + f.rows + " rows, after the last epoch that ended."}
	for _, o := range f.outputs {
		if o.confusion.Classes != nil {
			o.confusion.Title = "Confusion matrix of " + o.name
			section.Blocks = append(section.Blocks, o.confusion)
		}
		if o.residuals == nil {
			continue
		}
		sample := ""
		if f.stride > 1 {
			sample = fmt.Sprintf(", for one row in %d", f.stride)
		}
		targets := report.Chart{Title: "Targets of " + o.name + sample, XLabel: "prediction"}
		for _, s := range o.residuals {
			s.Y = floats.AddTo(make([]float64, len(s.Y)), s.X, s.Y)
			targets.Series = append(targets.Series, s)
		}
		section.Blocks = append(section.Blocks, targets,
			report.Chart{Title: "Residuals (target − prediction) of " + o.name + sample, XLabel: "prediction", Series: o.residuals})
	}
	return section
}
