package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Chart plots series against common axes. Points that are not finite, or not positive on a log axis, are left out.
type Chart struct {
	Title      string
	XLabel     string
	LogX, LogY bool
	YSpan      []float64 // values that the y axis reaches in any case
	// XNames, if set, label x = 0, 1, 2 and so on.
	XNames []string
	Series []Series
}

// Series is a line, or with Dots a cloud. Spread, if set, gives each point a bar of ± that much.
type Series struct {
	Name         string
	X, Y, Spread []float64
	Dots         bool
}

// The plotting area within a chart's box of 360 × 230, which a phone shows at about its own size.
const (
	plotLeft, plotRight = 50, 346
	plotTop, plotBottom = 10, 190
)

const (
	colours    = 6    // that page.css has for series
	mostPoints = 1200 // of a series
	mostMarked = 30   // points on a line
)

type placedTick struct {
	At    string
	Label string
}

type curve struct {
	Name             string
	Colour           int
	Line, Dots, Bars string // paths
	Cloud            bool
}

func (c Chart) view() view {
	x := axis{log: c.LogX, from: plotLeft, to: plotRight, low: math.Inf(1), high: math.Inf(-1)}
	y := axis{log: c.LogY, from: plotBottom, to: plotTop, low: math.Inf(1), high: math.Inf(-1)}
	y.include(c.YSpan...)
	points, marked := make([][]int, len(c.Series)), true
	for n, s := range c.Series {
		for i := range min(len(s.X), len(s.Y)) {
			if x.shows(s.X[i]) && y.shows(s.Y[i]) {
				points[n] = append(points[n], i)
				x.include(s.X[i])
				y.include(s.Y[i], s.Y[i]-s.spread(i), s.Y[i]+s.spread(i))
			}
		}
		marked = marked && len(points[n]) <= mostMarked
	}
	xTicks, yTicks := x.ticks(c.XNames), y.ticks(nil)
	var curves []curve
	for n, s := range c.Series {
		if len(points[n]) > 0 {
			curves = append(curves, s.curve(n%colours, s.thin(points[n]), marked, &x, &y))
		}
	}
	return view{"chart", struct {
		Chart
		XTicks, YTicks []placedTick
		Curves         []curve
	}{c, xTicks, yTicks, curves}}
}

func (s Series) spread(i int) float64 {
	if i < len(s.Spread) && s.Spread[i] > 0 && !math.IsInf(s.Spread[i], 0) {
		return s.Spread[i]
	}
	return 0
}

// thin keeps the ends, and the lowest and the highest of each stretch of a long series, so that spikes survive.
func (s Series) thin(points []int) []int {
	if len(points) <= mostPoints {
		return points
	}
	byHeight := func(i, j int) int { return cmp.Compare(s.Y[i], s.Y[j]) }
	kept := []int{points[0], points[len(points)-1]}
	for stretch := range slices.Chunk(points, 2*len(points)/mostPoints+1) {
		kept = append(kept, slices.MinFunc(stretch, byHeight), slices.MaxFunc(stretch, byHeight))
	}
	slices.Sort(kept)
	return slices.Compact(kept)
}

func (s Series) curve(colour int, points []int, marked bool, x, y *axis) curve {
	var line, dots, bars strings.Builder
	for _, i := range points {
		px, py := x.place(s.X[i]), y.place(s.Y[i])
		if !s.Dots {
			fmt.Fprintf(&line, "%s,%s ", px, py)
		}
		if s.Dots || marked || len(points) == 1 {
			fmt.Fprintf(&dots, "M%s %sh0", px, py)
		}
		if d := s.spread(i); d > 0 {
			fmt.Fprintf(&bars, "M%s %sV%s", px, y.place(s.Y[i]-d), y.place(s.Y[i]+d))
		}
	}
	return curve{s.Name, colour, line.String(), dots.String(), bars.String(), len(points) > mostMarked}
}

// axis maps the range from low to high, in logarithms if log is set, onto the page.
type axis struct {
	log        bool
	low, high  float64
	from, to   float64
	fractional bool // some value is not a whole number
}

// shows also leaves out numbers so large that their differences overflow.
func (a *axis) shows(v float64) bool { return math.Abs(v) < 1e300 && (!a.log || v > 0) }

func (a *axis) include(values ...float64) {
	for _, v := range values {
		if !a.shows(v) {
			continue
		}
		if a.log {
			v = math.Log10(v)
		}
		a.low, a.high, a.fractional = min(a.low, v), max(a.high, v), a.fractional || v != math.Round(v)
	}
}

func (a *axis) place(v float64) string {
	if a.log {
		v = math.Log10(max(v, 0))
	}
	return a.at(v)
}

func (a *axis) at(v float64) string {
	share := min(max((v-a.low)/(a.high-a.low), 0), 1)
	return strconv.FormatFloat(a.from+share*(a.to-a.from), 'f', 1, 64)
}

// ticks fixes the range, and marks round numbers in it.
func (a *axis) ticks(names []string) (ticks []placedTick) {
	if len(names) > 0 {
		a.low, a.high = -0.5, float64(len(names))-0.5
		stride := (len(names) + 7) / 8
		for i := 0; i < len(names); i += stride {
			ticks = append(ticks, placedTick{a.at(float64(i)), shorten(names[i], 48*stride/len(names))})
		}
		return ticks
	}
	if a.low > a.high {
		return nil
	}
	margin := 0.04 * (a.high - a.low)
	if size := math.Abs(a.high); margin <= max(1e-6*size, 1e-300) {
		if margin = 0.1 * size; !a.fractional || margin < 1e-300 {
			margin = max(margin, 1)
		}
	}
	a.low, a.high = a.low-margin, a.high+margin
	leastStep := 1.0
	if a.fractional {
		leastStep = 0
	}
	marks := LinearTicks(a.low, a.high, leastStep)
	if a.log {
		marks = LogTicks(a.low, a.high)
	}
	for _, mark := range marks {
		if mark.Label != "" {
			ticks = append(ticks, placedTick{a.place(mark.Value), mark.Label})
		}
	}
	return ticks
}

func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}
