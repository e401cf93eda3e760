package dataset

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/settle-sim/settle/internal/table"
)

const (
	reasonDates = "dates or times"
	// Dates make a series if they change leastSteps times, and that share of the changes go one way.
	leastSteps, steadyShare = 10, 0.9
)

var (
	dateName    = regexp.MustCompile(`(?i)(^|[_ .-])(date|datetime|timestamp)$`)
	runningName = regexp.MustCompile(`(?i)(^|[_ .-])to[_ .-]date$`)
	dayName     = regexp.MustCompile(`(?i)(^|[_ .-])(date|datum|fecha|day|week|month|time|when|start|end|created|updated)($|[_ .-])`)
	dateText    = regexp.MustCompile(`(?i)^((\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d))([T ,].*)?|\d{8}T\d+Z?|\d{4}-\d\d|\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?|` +
		`(\w+,? )?(\d\d?\.?[- ])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?[- ](\d\d?,? )?\d{2,4}( .*)?)$`)
	monthName = regexp.MustCompile(`jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec`)
	months    = strings.Split(monthName.String(), "|")
)

// holdsDates goes by a column's text, or by its name.
func (t *tableFile) holdsDates(g *grid, c int) bool {
	f, name := &g.fields[c], t.Names[c]
	words, cells := f.texts()
	return cells > f.numbers && matchingShare(words, dateText.MatchString) > 0.9 ||
		dateName.MatchString(name) && !runningName.MatchString(name) ||
		dayName.MatchString(name) && cells == 0 && g.holdsSerialDates(c)
}

// holdsSerialDates reports whether a column's numbers could all be a spreadsheet's days, from 1954 to 2064.
func (g *grid) holdsSerialDates(c int) bool {
	for r := range g.rows {
		if v := g.row(r)[c]; v < 20_000 || v > 60_000 {
			return false
		}
	}
	return g.fields[c].numbers > 0
}

// findOrder gives the samples the times of the first column of dates that makes them a series. Neighbours in a series
// are alike, so a random split would test on what has nearly been seen.
func (t *tableFile) findOrder(g *grid, s *samples, spec Spec) {
	if t.firstReading || spec.Split == Random {
		return
	}
	for c := range g.fields {
		if !t.holdsDates(g, c) {
			continue
		}
		s.times = g.seriesTimes(c)
		if s.times == nil {
			continue
		}
		if spec.Split == "" && spec.Test == "" && spec.testFraction() > 0 {
			t.Note("the rows are a series by %.60q, so the test rows are the last ones in time; data.split=random draws them at random", t.Names[c])
		}
		return
	}
}

// seriesTimes returns a number for each row that rises with its date, or nil if the dates are no series. Of the ways to
// read a date, it takes the steadiest.
func (g *grid) seriesTimes(c int) (best []float64) {
	f, most := &g.fields[c], steadyShare
	parts := make([][]float64, len(f.words))
	for i, w := range f.words {
		parts[i] = dateParts(w.text)
	}
	for _, order := range dateOrders {
		if slices.ContainsFunc(parts, order.misfits) {
			continue
		}
		times := make([]float64, g.rows)
		for r := range times {
			times[r] = g.row(r)[c]
			if i, ok := unboxWord(times[r]); ok {
				times[r] = order.time(parts[i])
			}
		}
		known := len(times)
		if len(f.words) == maxWords { // Later dates have not been kept.
			known = min(known, maxWords-1)
		}
		share, direction := steadiness(times[:known])
		if share <= most {
			continue
		}
		for r := range times {
			if known < len(times) {
				times[r] = direction * float64(r)
			} else if r > 0 && math.IsNaN(times[r]) { // A row without a date goes with the one above.
				times[r] = times[r-1]
			}
		}
		best, most = times, share
	}
	return best
}

// steadiness returns the share of the changes that go the commoner way, and that way as 1 or −1.
func steadiness(times []float64) (share, direction float64) {
	var rises, falls float64
	last := math.NaN()
	for _, v := range times {
		switch {
		case math.IsNaN(v):
			continue
		case v > last:
			rises++
		case v < last:
			falls++
		}
		last = v
	}
	if rises+falls < leastSteps {
		return 0, 0
	}
	return max(rises, falls) / (rises + falls), math.Copysign(1, rises-falls)
}

// dateParts returns the three numbers of a date as they are written, and then the seconds into the day. It returns nil
// for a time alone. A month's name gives the order day, month, year.
func dateParts(text string) []float64 {
	text = strings.ToLower(text)
	date, clock := text, ""
	if colon := strings.IndexByte(text, ':'); colon >= 0 {
		hour := strings.LastIndexFunc(text[:colon], func(r rune) bool { return !unicode.IsDigit(r) }) + 1
		date, clock = text[:hour], text[hour:]
	}
	parts := numbersIn(date)
	if month := slices.Index(months, monthName.FindString(date)); month >= 0 && len(parts) > 0 {
		day := 1.0
		if len(parts) > 1 {
			day = parts[0]
		}
		parts = []float64{day, float64(month + 1), parts[min(len(parts)-1, 1)]}
	}
	if len(parts) < 2 {
		return nil
	}
	hms := append(numbersIn(clock), 0, 0, 0)
	if strings.HasSuffix(clock, "m") {
		hms[0] = math.Mod(hms[0], 12)
	}
	if strings.HasSuffix(clock, "pm") {
		hms[0] += 12
	}
	return append(append(parts, 1)[:3], (hms[0]*60+hms[1])*60+hms[2])
}

func numbersIn(text string) (numbers []float64) {
	for digits := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < '0' || r > '9' }) {
		v, _ := table.Number(digits)
		numbers = append(numbers, min(v, table.MaxNumber)) // Hundreds of digits would make a time infinite.
	}
	return numbers
}

// dateOrder gives the places of the year, the month and the day in a date.
type dateOrder struct{ year, month, day int }

var dateOrders = []dateOrder{{0, 1, 2}, {2, 1, 0}, {2, 0, 1}}

func (o dateOrder) misfits(parts []float64) bool {
	return parts != nil && (parts[o.month] > 12 || parts[o.day] > 31)
}

// time returns a number that sorts as the date does, or NaN if there is none.
func (o dateOrder) time(parts []float64) float64 {
	if parts == nil {
		return math.NaN()
	}
	year := parts[o.year]
	if year < 69 { // as POSIX reads two digits
		year += 2000
	} else if year < 100 {
		year += 1900
	}
	return ((year*12+parts[o.month])*31+parts[o.day])*24*60*60 + parts[3]
}
