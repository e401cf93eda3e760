package study

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/settle-sim/settle/internal/report"
	"github.com/settle-sim/settle/tensor"
)

// okabeIto is the palette of Okabe and Ito, whose colours stay apart under colour blindness.
var okabeIto = []color.RGBA{
	{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {230, 159, 0, 255},
	{204, 121, 167, 255}, {86, 180, 233, 255}, {240, 228, 66, 255}, {90, 90, 90, 255},
}

var shapes = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.RingGlyph{}, draw.CrossGlyph{}}

// Color returns the colour of a panel's series number i, from 0.
func Color(i int) color.Color { return okabeIto[i%len(okabeIto)] }

// Panel is one pair of axes. Its methods return it, so that calls chain. Series take the palette's colours in turn,
// and those with a name enter the legend below the axes. Points that the axes cannot show, such as NaN, are left out.
type Panel struct {
	// Plot is there for what the methods do not offer.
	Plot *plot.Plot

	logX, logY bool
	limitX     []float64
	limitY     []float64
	series     []series
	colors     int // given out so far
	legend     []legendEntry
	err        error
}

type series struct {
	x, y   []float64
	line   *plotter.Line
	points *plotter.Scatter
}

// NewPanel returns empty axes, with a title and their labels.
func NewPanel(title, x, y string) *Panel {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, x, y
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Tick.Label.Font, axis.Tick.Length, axis.Padding = sans(8.5), 4, 3
		axis.Tick.Marker = plot.TickerFunc(linearTicks)
	}
	return &Panel{Plot: p}
}

// LogX makes the horizontal axis logarithmic.
func (p *Panel) LogX() *Panel {
	p.logX, p.Plot.X.Scale, p.Plot.X.Tick.Marker = true, plot.LogScale{}, plot.TickerFunc(logTicks)
	return p
}

// LogY makes the vertical axis logarithmic.
func (p *Panel) LogY() *Panel {
	p.logY, p.Plot.Y.Scale, p.Plot.Y.Tick.Marker = true, plot.LogScale{}, plot.TickerFunc(logTicks)
	return p
}

// RangeX fixes the ends of the horizontal axis, which otherwise fit the data.
func (p *Panel) RangeX(low, high float64) *Panel {
	p.limitX = []float64{low, high}
	return p
}

// RangeY fixes the ends of the vertical axis.
func (p *Panel) RangeY(low, high float64) *Panel {
	p.limitY = []float64{low, high}
	return p
}

// NamesX labels the positions 0, 1, 2, … of the horizontal axis.
func (p *Panel) NamesX(names ...string) *Panel {
	p.Plot.X.Tick.Marker = namedTicks(names)
	return p.RangeX(-0.5, float64(len(names))-0.5)
}

// NamesY labels the positions 0, 1, 2, … of the vertical axis.
func (p *Panel) NamesY(names ...string) *Panel {
	p.Plot.Y.Tick.Marker = namedTicks(names)
	return p.RangeY(-0.5, float64(len(names))-0.5)
}

// Line adds a curve.
func (p *Panel) Line(name string, x, y []float64) *Panel {
	line, _ := p.nextStyle()
	return p.add(name, series{x, y, line, nil})
}

// Points adds markers.
func (p *Panel) Points(name string, x, y []float64) *Panel {
	_, points := p.nextStyle()
	return p.add(name, series{x, y, nil, points})
}

// LinePoints adds markers joined by a line.
func (p *Panel) LinePoints(name string, x, y []float64) *Panel {
	line, points := p.nextStyle()
	return p.add(name, series{x, y, line, points})
}

// Reference adds a dashed black curve, for what theory expects.
func (p *Panel) Reference(name string, x, y []float64) *Panel {
	dashed := draw.LineStyle{Color: color.Black, Width: 1, Dashes: []vg.Length{4, 2.5}}
	return p.add(name, series{x, y, &plotter.Line{LineStyle: dashed}, nil})
}

func (p *Panel) nextStyle() (*plotter.Line, *plotter.Scatter) {
	c, shape := Color(p.colors), shapes[p.colors%len(shapes)]
	p.colors++
	return &plotter.Line{LineStyle: draw.LineStyle{Color: c, Width: 1.4}},
		&plotter.Scatter{GlyphStyle: draw.GlyphStyle{Color: c, Radius: 2.4, Shape: shape}}
}

func (p *Panel) add(name string, s series) *Panel {
	if len(s.x) != len(s.y) {
		p.err = fmt.Errorf("the series %q has %d values of x and %d of y", name, len(s.x), len(s.y))
		return p
	}
	p.series = append(p.series, series{slices.Clone(s.x), slices.Clone(s.y), s.line, s.points})
	entry := legendEntry{name: name}
	if s.line != nil {
		entry.marks = append(entry.marks, s.line)
	}
	if s.points != nil {
		entry.marks = append(entry.marks, s.points)
	}
	if name != "" {
		p.legend = append(p.legend, entry)
	}
	return p
}

// finish puts the series on the plot, now that its scales are known.
func (p *Panel) finish() {
	for _, s := range p.series {
		var shown plotter.XYs
		for i, x := range s.x {
			if showable(x, p.logX) && showable(s.y[i], p.logY) {
				shown = append(shown, plotter.XY{X: x, Y: s.y[i]})
			}
		}
		if s.line != nil {
			s.line.XYs = shown
			p.Plot.Add(s.line)
		}
		if s.points != nil {
			s.points.XYs = shown
			p.Plot.Add(s.points)
		}
	}
	p.series = nil
	fit(&p.Plot.X, p.limitX, p.logX)
	fit(&p.Plot.Y, p.limitY, p.logY)
}

func showable(v float64, log bool) bool {
	return tensor.Finite(v) && (v > 0 || !log)
}

func fit(axis *plot.Axis, limits []float64, log bool) {
	switch {
	case limits != nil:
		axis.Min, axis.Max = limits[0], limits[1]
	case log && axis.Min > axis.Max: // no points
		axis.Min, axis.Max = 1, 10
	case log && axis.Min == axis.Max:
		axis.Min, axis.Max = axis.Min/2, axis.Max*2
	}
}

// Arrows adds a vector field: an arrow from each (x, y) to (x + dx, y + dy). Give both axes a similar range, or the
// heads are skewed.
func (p *Panel) Arrows(name string, x, y, dx, dy []float64) *Panel {
	if len(y) != len(x) || len(dx) != len(x) || len(dy) != len(x) {
		p.err = fmt.Errorf("the arrows %q have %d, %d, %d and %d values of x, y, dx and dy", name, len(x), len(y), len(dx), len(dy))
		return p
	}
	const back, side = 0.3, 0.15 // the head, in shares of the arrow's length
	style, _ := p.nextStyle()
	style.Width = 0.8
	for i := range x {
		tipX, tipY := x[i]+dx[i], y[i]+dy[i]
		neckX, neckY := tipX-back*dx[i], tipY-back*dy[i]
		p.add(name, series{
			x:    []float64{x[i], tipX, neckX - side*dy[i], tipX, neckX + side*dy[i]},
			y:    []float64{y[i], tipY, neckY + side*dx[i], tipY, neckY - side*dx[i]},
			line: new(*style),
		})
		name = "" // one entry in the legend
	}
	return p
}

func linearTicks(low, high float64) []plot.Tick {
	return plotTicks(report.LinearTicks(low, high, 0), low, high)
}

func logTicks(low, high float64) []plot.Tick {
	return plotTicks(report.LogTicks(math.Log10(low), math.Log10(high)), low, high)
}

// plotTicks moves a tick that rounding left outside the axis onto its end, where gonum would otherwise drop it.
func plotTicks(marks []report.Tick, low, high float64) (ticks []plot.Tick) {
	for _, mark := range marks {
		ticks = append(ticks, plot.Tick{Value: min(max(mark.Value, low), high), Label: mark.Label})
	}
	return ticks
}

func namedTicks(names []string) (ticks plot.ConstantTicks) {
	for i, name := range names {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: name})
	}
	return ticks
}

// Labels writes numbers as the names of an axis.
func Labels[T int | float64](values []T) []string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = report.TickLabel(float64(v), report.LabelDigits)
	}
	return names
}
