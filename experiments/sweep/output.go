package sweep

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/google/renameio/v2/maybe"

	"github.com/settle-sim/settle/internal/report"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/runner"
	"github.com/settle-sim/settle/tensor"
)

// The most rows on the screen and on the page. The CSV has every trial.
const mostRowsPrinted, mostRowsOnPage = 50, 1000

// String is the table of cells, with mean ± standard deviation over seeds.
func (r *Result) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	header, rows := r.table(mostRowsPrinted)
	for _, row := range append([][]string{header}, rows...) {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	w.Flush()
	return text.String() + r.caption(mostRowsPrinted) + "\n"
}

func (r *Result) caption(rows int) string {
	text := "Not ranked, for want of validation scores: the test set never ranks."
	if r.RankedBy != "" {
		text = "Ranked by " + strings.ReplaceAll(r.RankedBy, "_", " ") + "."
	} else if len(r.shown) == 0 {
		return "No trial has a result."
	}
	if r.seeds > 1 {
		text += fmt.Sprintf(" Mean ± standard deviation over %d seeds.", r.seeds)
	}
	var rules []string
	for _, t := range r.Runs {
		if rule := t.stepRule(); rule != "" && !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	if len(rules) > 0 {
		text += " Step rule: " + strings.Join(rules, ", ") + "."
	}
	if r.chosen != "" && r.RankedBy != r.chosen {
		text += " No trial has the measure " + r.chosen + "."
	}
	if len(r.Cells) > rows {
		text += fmt.Sprintf(" The first %d of %d cells.", rows, len(r.Cells))
	}
	return text
}

func keys(axes []Axis) (all []string) {
	for _, axis := range axes {
		all = append(all, axis.Key)
	}
	return all
}

func (r *Result) table(most int) (header []string, rows [][]string) {
	varied := r.varied()
	header = append([]string{"rank"}, keys(varied)...)
	for _, m := range r.shown {
		header = append(header, m.title())
	}
	for _, c := range r.Cells[:min(most, len(r.Cells))] {
		row := append([]string{"-"}, c.Overrides.along(varied)...)
		if c.Rank > 0 {
			row[0] = strconv.Itoa(c.Rank)
		}
		for _, m := range r.shown {
			cell := "-"
			if spread, ok := c.Measures[m.name]; ok {
				cell = spread.String()
			}
			row = append(row, cell)
		}
		var counts []string
		for _, status := range slices.Sorted(maps.Keys(c.Statuses)) {
			count := fmt.Sprint(c.Statuses[status], " ", status)
			if status == runner.Finished && c.Unlearned > 0 {
				count += fmt.Sprintf(" (%d no better than a constant)", c.Unlearned)
			}
			counts = append(counts, count)
		}
		rows = append(rows, append(row, strings.Join(counts, ", ")))
	}
	return append(header, "trials"), rows
}

// write replaces the CSV, the plot and the page.
func (r *Result) write() error {
	if err := r.writeCSV(); err != nil {
		return err
	}
	chart := r.chart()
	if chart == nil {
		return r.page(nil).Write(r.Out)
	}
	if err := r.page([]report.Block{*chart}).Write(r.Out); err != nil {
		return err
	}
	if !draw(chart, r.Out) {
		return fmt.Errorf("cannot write %s.png in %s", plotName, r.Out)
	}
	return nil
}

func (r *Result) writeCSV() error {
	header, measures := append(keys(r.grid), "seed", "status"), r.allMeasures(r.Runs)
	for _, m := range measures {
		header = append(header, m.name)
	}
	rows := [][]string{append(header, "step_rule", "error", "learned")}
	for _, t := range r.Runs {
		if t.Status() == Pending {
			continue
		}
		row := append(t.Overrides.along(r.grid), strconv.FormatUint(t.Seed, 10), string(t.Status()))
		for _, m := range measures {
			cell := ""
			if v := m.of(t); tensor.Finite(v) {
				cell = runfolder.FormatNumber(v)
			}
			row = append(row, cell)
		}
		learned := ""
		if t.Run != nil && t.Run.Learned != nil {
			learned = strconv.FormatBool(*t.Run.Learned)
		}
		rows = append(rows, append(row, t.stepRule(), t.problem(), learned))
	}
	var text bytes.Buffer
	if err := runfolder.WriteCSV(&text, rows...); err != nil {
		return err
	}
	return maybe.WriteFile(filepath.Join(r.Out, "results.csv"), text.Bytes(), os.FileMode(0o666))
}

func (r *Result) page(charts []report.Block) *report.Page {
	ended, problems := 0, report.Table{Header: []string{"trial", "status", "cause"}}
	for _, t := range r.Runs {
		if t.Status() != Pending {
			ended++
		}
		if t.problem() != "" && len(problems.Rows) < mostRowsOnPage {
			problems.Rows = append(problems.Rows, report.Cells(r.label(t.Overrides, fmt.Sprint("seed=", t.Seed)), string(t.Status()), t.problem()))
		}
	}
	var settings []string
	for _, axis := range r.grid {
		settings = append(settings, fmt.Sprintf("%s=%.200s", axis.Key, strings.Join(axis.Values, ",")))
	}
	page := &report.Page{
		Title: "Sweep " + filepath.Base(r.Out), Subtitle: strings.Join(settings, " "), Status: report.Text{Text: string(r.Status), Tone: report.Warning},
		Keys: []report.Key{{Label: "trials ended", Value: fmt.Sprintf("%d of %d", ended, len(r.Runs))}},
	}
	if r.Status == runner.Finished && slices.ContainsFunc(r.Runs, func(t Trial) bool { return t.Scored() && !t.unlearned() }) {
		page.Status.Tone = report.Good
	}
	if r.RankedBy != "" {
		page.Keys = append(page.Keys, report.Key{Label: "best " + strings.ReplaceAll(r.RankedBy, "_", " "), Value: r.Cells[0].Measures[r.RankedBy].String()})
	}
	for _, note := range r.Notes {
		page.Notes = append(page.Notes, report.Text{Text: note})
	}
	header, rows := r.table(mostRowsOnPage)
	cells := report.Table{Header: header}
	for _, row := range rows {
		cells.Rows = append(cells.Rows, report.Cells(row...))
	}
	page.Sections = []report.Section{{Title: "Plot", Blocks: charts}, {Title: "Cells", Text: r.caption(mostRowsOnPage), Blocks: []report.Block{cells}}}
	if len(problems.Rows) > 0 {
		page.Sections = append(page.Sections, report.Section{Title: "Trials without a result", Blocks: []report.Block{problems}})
	}
	return page
}
