package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// mostIntervals is how many times the distance between two labels fits in an axis, at most.
const mostIntervals = 7

// LabelDigits is how many significant digits a label has at most, unless its neighbours would then look the same.
const LabelDigits = 6

// slack keeps a tick that rounding would put just outside its axis.
const slack = 1e-9

// Tick is a mark on an axis. A minor one has no label.
type Tick struct {
	Value float64
	Label string
}

// LinearTicks marks the multiples of 1, 2 or 5 times a power of ten, at least leastStep apart.
func LinearTicks(low, high, leastStep float64) (ticks []Tick) {
	step := max(roundUp((high-low)/mostIntervals), leastStep)
	first := math.Ceil(low / step)
	for i := range mostIntervals + 1 {
		value := (first + float64(i)) * step
		if value <= high+slack*step {
			digits := int(math.Ceil(math.Log10(math.Abs(value)/step+1))) + 1 // that tell it from its neighbours
			ticks = append(ticks, Tick{value, TickLabel(value, max(digits, LabelDigits))})
		}
	}
	return ticks
}

// LogTicks marks the axis from 10^low to 10^high. It labels some of the powers of ten where there are many, and also their
// doubles and fivefolds where there are few.
func LogTicks(low, high float64) (ticks []Tick) {
	decades := high - low
	if decades < 0.8 {
		return LinearTicks(math.Pow(10, low), math.Pow(10, high), 0)
	}
	stride := int(decades/mostIntervals) + 1
	for power := int(math.Floor(low)); float64(power) <= high+slack; power++ {
		for multiple := 1; multiple < 10 && (multiple == 1 || stride == 1); multiple++ {
			tick := Tick{Value: float64(multiple) * math.Pow10(power)}
			if multiple == 1 && power%stride == 0 || decades < 2 && (multiple == 2 || multiple == 5) {
				tick.Label = TickLabel(tick.Value, LabelDigits)
			}
			if tick.Label != "" && low < -4 && power < 0 { // one notation for the whole axis
				tick.Label = fmt.Sprintf("%de−%d", multiple, -power)
			}
			if at := math.Log10(tick.Value); low-slack <= at && at <= high+slack {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}

// roundUp returns the least of 1, 2 and 5 times a power of ten that is at least v.
func roundUp(v float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(v)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*power >= v {
			return multiple * power
		}
	}
	return 10 * power
}

var typography = strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e−", "-", "−")

// TickLabel writes v with up to that many significant digits, a short exponent and true minus signs.
func TickLabel(v float64, digits int) string {
	return typography.Replace(strconv.FormatFloat(v, 'g', digits, 64))
}
