package sweep

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot/plotter"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/internal/report"
	"github.com/settle-sim/settle/tensor"
)

const (
	plotName   = "plot"
	mostSeries = 8  // the palette's colours
	logRange   = 20 // positive values that span this factor get a logarithmic axis
)

// chart plots the table's first measure along the longest axis, with a series for each combination of the others.
// It is nil until a trial has a result.
func (r *Result) chart() *report.Chart {
	if len(r.shown) == 0 {
		return nil
	}
	m, others, along := r.shown[0], r.varied(), Axis{Values: []string{""}}
	if len(others) > 0 {
		along = slices.MaxFunc(others, func(a, b Axis) int { return cmp.Compare(len(a.Values), len(b.Values)) })
		others = slices.DeleteFunc(others, func(a Axis) bool { return a.Key == along.Key })
	}
	chart := &report.Chart{Title: m.title(), XLabel: along.Key}
	x := place(along.Values, chart)
	series := map[string][]Cell{}
	var names []string // the best first
	for _, c := range r.Cells {
		if _, ok := c.Measures[m.name]; ok {
			name := strings.Join(c.Overrides.written(others), " ")
			if series[name] == nil {
				names = append(names, name)
			}
			series[name] = append(series[name], c)
		}
	}
	if len(names) > mostSeries {
		chart.Title += fmt.Sprintf(" (the table's first %d of %d series)", mostSeries, len(names))
		names = names[:mostSeries]
	}
	slices.Sort(names) // so that colours stay put as the ranking changes
	for i, name := range names {
		s, shift := report.Series{Name: name, Dots: chart.XNames != nil}, 0.0
		if s.Dots { // side by side, so that no bar hides another
			shift = 0.08 * (float64(i) - float64(len(names)-1)/2)
		}
		at := func(c Cell) float64 { return x[c.Overrides[along.Key]] + shift }
		slices.SortFunc(series[name], func(a, b Cell) int { return cmp.Compare(at(a), at(b)) })
		for _, c := range series[name] {
			spread := c.Measures[m.name]
			if math.IsNaN(spread.Deviation) {
				spread.Deviation = 0
			}
			s.X, s.Y, s.Spread = append(s.X, at(c)), append(s.Y, spread.Mean), append(s.Spread, spread.Deviation)
		}
		chart.Series = append(chart.Series, s)
	}
	return chart
}

// place gives each value its position: the number that it is, or else its index.
func place(values []string, chart *report.Chart) map[string]float64 {
	x, low, high := map[string]float64{}, math.Inf(1), math.Inf(-1)
	for _, value := range values {
		v, err := strconv.ParseFloat(value, 64)
		if err != nil || !tensor.Finite(v) {
			chart.XNames = values
			for i, value := range values {
				x[value] = float64(i)
			}
			return x
		}
		x[value], low, high = v, min(low, v), max(high, v)
	}
	chart.LogX = low > 0 && high >= logRange*low
	return x
}

// draw saves the chart as a figure for print, and reports whether it could.
func draw(chart *report.Chart, dir string) bool {
	panel := study.NewPanel("", chart.XLabel, chart.Title)
	if chart.LogX {
		panel.LogX()
	}
	if chart.XNames != nil {
		panel.NamesX(chart.XNames...)
	}
	for i, s := range chart.Series {
		if s.Dots {
			panel.Points(s.Name, s.X, s.Y)
		} else {
			panel.LinePoints(s.Name, s.X, s.Y)
		}
		var points struct {
			plotter.XYs
			plotter.YErrors
		}
		for j, spread := range s.Spread {
			if spread > 0 {
				points.XYs = append(points.XYs, plotter.XY{X: s.X[j], Y: s.Y[j]})
				points.YErrors = append(points.YErrors, struct{ Low, High float64 }{spread, spread})
			}
		}
		if bars, err := plotter.NewYErrorBars(points); err == nil && len(points.XYs) > 0 { // It refuses what is not finite.
			bars.Color = study.Color(i)
			panel.Plot.Add(bars)
		}
	}
	figures := study.Report{Out: dir}
	figures.Figure(plotName, panel)
	return len(figures.Figures) > 0
}
