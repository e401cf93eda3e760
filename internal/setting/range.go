package setting

import (
	"math"
	"strconv"
	"strings"
)

// Range is an interval as mathematics writes it, such as "(0, 2)" or "[0, inf)". The empty one holds every finite number.
type Range string

// End is where a range begins or ends.
type End struct {
	At   float64 // NaN if the range is not written properly
	Open bool    // the number itself is outside
	text string
}

// Ends returns both ends of r.
func (r Range) Ends() (low, high End) {
	if r == "" {
		r = "(-inf, inf)"
	}
	first, second, _ := strings.Cut(string(r), ",")
	return parseEnd(first), parseEnd(second)
}

func parseEnd(text string) End {
	number := strings.Trim(text, "()[] ")
	at, err := strconv.ParseFloat(number, 64)
	if err != nil {
		at = math.NaN()
	}
	return End{At: at, Open: strings.ContainsAny(text, "()"), text: number}
}

// Contains reports whether v is in r.
func (r Range) Contains(v float64) bool {
	low, high := r.Ends()
	return (v > low.At || v == low.At && !low.Open) && (v < high.At || v == high.At && !high.Open)
}

// Words says r so that it can follow "a number", as in "from 0 to below 1".
func (r Range) Words() string {
	low, high := r.Ends()
	switch endless := math.IsInf(high.At, 1); {
	case endless && math.IsInf(low.At, -1):
		return "that is finite"
	case endless && low.Open:
		return "above " + low.text
	case endless:
		return "from " + low.text + " up"
	case low.Open && high.Open:
		return "between " + low.text + " and " + high.text
	case low.Open:
		return "above " + low.text + " and up to " + high.text
	case high.Open:
		return "from " + low.text + " to below " + high.text
	}
	return "from " + low.text + " to " + high.text
}
