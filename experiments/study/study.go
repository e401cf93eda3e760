// Package study runs scripted experiments that check claims and draw figures.
//
// A [Study] is a function on the runner API. It tells its [Report] what it expected and what it measured, and hands it
// figures made of one [Panel] or several.
package study

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/settle-sim/settle/internal/report"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/runner"
)

// ReportFile is the name of the saved [Report] in a study's folder.
const ReportFile = "study.json"

// Study is a scripted experiment.
type Study struct {
	Name    string
	Summary string // one line
	Script  func(context.Context, *Report) error
	// Large asks for the sizes that take minutes or gigabytes too, if the script has any.
	Large bool
}

// Run runs the script, and leaves its figures, its report and report.html in dir, which must be new or empty.
// A claim that does not hold is no error here: see [Report.Err].
func (s Study) Run(ctx context.Context, dir string) (*Report, error) {
	if err := runfolder.MakeEmpty(dir); err != nil {
		return nil, &runner.InputError{Message: err.Error() + "; choose another folder"}
	}
	r := &Report{Study: s.Name, Out: dir, Large: s.Large, Claims: []Claim{}, Figures: []string{}}
	err := s.Script(ctx, r)
	if ctx.Err() != nil { // an interrupted run is no error to the script, but what it measured is void
		return nil, ctx.Err()
	}
	if err = errors.Join(err, r.failure); err != nil {
		return nil, fmt.Errorf("study %s: %w", s.Name, err)
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return nil, err
	}
	return r, errors.Join(os.WriteFile(filepath.Join(dir, ReportFile), append(text, '\n'), 0o666), r.writePage(s.Summary))
}

// writePage shows the claims and the figures in report.html.
func (r *Report) writePage(summary string) error {
	claims, held := report.Table{Header: []string{"Verdict", "Claim", "Expected", "Measured"}}, 0
	for _, c := range r.Claims {
		row := report.Cells("fails", c.Claim, c.Expected, c.Measured)
		if row[0].Tone = report.Bad; c.Holds {
			row[0], held = report.Text{Text: "holds", Tone: report.Good}, held+1
		}
		claims.Rows = append(claims.Rows, row)
	}
	page := report.Page{Title: r.Study, Subtitle: summary}
	if len(r.Claims) > 0 {
		page.Status = report.Text{Text: fmt.Sprintf("%d of %d claims hold", held, len(r.Claims)), Tone: report.Good}
		page.Sections = []report.Section{{Title: "Claims", Blocks: []report.Block{claims}}}
	}
	if held < len(r.Claims) {
		page.Status.Tone = report.Bad
	}
	figures := report.Section{Title: "Figures"}
	for _, path := range r.Figures {
		png, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		figures.Blocks = append(figures.Blocks, report.Image{Caption: filepath.Base(path), PNG: png})
	}
	page.Sections = append(page.Sections, figures)
	return page.Write(r.Out)
}

// Claim is a statement, with what would bear it out and what was found.
type Claim struct {
	Claim    string `json:"claim"`
	Expected string `json:"expected"`
	Measured string `json:"measured"`
	Holds    bool   `json:"holds"`
}

// Report collects what a study finds. Use it from one goroutine at a time.
type Report struct {
	Study   string   `json:"study"`
	Out     string   `json:"out"` // the folder, where a script may put files of its own
	Claims  []Claim  `json:"claims"`
	Figures []string `json:"figures"`         // paths
	Large   bool     `json:"large,omitempty"` // as in [Study]

	failure error // of drawing
}

// Claim records a claim in the script's own words.
func (r *Report) Claim(claim, expected, measured string, holds bool) {
	r.Claims = append(r.Claims, Claim{claim, expected, measured, holds})
}

// AtMost claims that measured ≤ limit. Like the other numeric claims, it fails on NaN.
func (r *Report) AtMost(claim string, measured, limit float64) {
	r.Claim(claim, "≤ "+number(limit), number(measured), measured <= limit)
}

// AtLeast claims that measured ≥ limit.
func (r *Report) AtLeast(claim string, measured, limit float64) {
	r.Claim(claim, "≥ "+number(limit), number(measured), measured >= limit)
}

// Near claims that measured is within tolerance of expected.
func (r *Report) Near(claim string, measured, expected, tolerance float64) {
	r.Claim(claim, number(expected)+" ± "+number(tolerance), number(measured), math.Abs(measured-expected) <= tolerance)
}

// All claims that something is true in each of total cases, of which there must be some. It was in count of them.
func (r *Report) All(claim string, count, total int) {
	r.Claim(claim, fmt.Sprintf("all %d", total), fmt.Sprint(count), total > 0 && count == total)
}

// Err names the claims that do not hold. It is nil if all do.
func (r *Report) Err() error {
	var failed []string
	for _, c := range r.Claims {
		if !c.Holds {
			failed = append(failed, fmt.Sprintf("%s: expected %s, measured %s", c.Claim, c.Expected, c.Measured))
		}
	}
	if failed == nil {
		return nil
	}
	return fmt.Errorf("%d of %d claims did not hold:\n  %s", len(failed), len(r.Claims), strings.Join(failed, "\n  "))
}

// String sets expected beside measured, a line for each claim, and lists the figures.
func (r *Report) String() string {
	var page strings.Builder
	table := tabwriter.NewWriter(&page, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\texpected\tmeasured\tclaim")
	for _, c := range r.Claims {
		verdict := "holds"
		if !c.Holds {
			verdict = "FAILS"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", verdict, c.Expected, c.Measured, c.Claim)
	}
	table.Flush()
	for _, path := range r.Figures {
		fmt.Fprintln(&page, "figure:", path)
	}
	return page.String() + "folder: " + r.Out
}

func number(x float64) string { return fmt.Sprintf("%.4g", x) }
