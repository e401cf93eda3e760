package study

import (
	"math"

	"gonum.org/v1/plot"

	"github.com/settle-sim/settle/internal/report"
)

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
