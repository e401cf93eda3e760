package dataset

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-sim/settle/internal/table"
)

// codes stand for a missing cell.
type codes struct {
	texts   []string // as data.missing has them
	numbers []float64
}

func newCodes(texts []string) (all codes) {
	for _, text := range texts {
		all.add(text)
	}
	return all
}

func (k *codes) add(text string) {
	k.texts = append(k.texts, text)
	if v, ok := table.Number(text); ok {
		k.numbers = append(k.numbers, v, float64(float32(v))) // An array may hold it in single precision.
	}
}

func (k *codes) hasNumber(v float64) bool { return slices.Contains(k.numbers, v) }

func (k *codes) hasText(text string) bool {
	return slices.ContainsFunc(k.texts, func(code string) bool { return strings.EqualFold(code, text) })
}

// end is a column's highest number or, negated, its lowest.
type end struct {
	value, next float64 // the next is −Inf if all are equal
	count, row  int     // the first row, or -1 if that is in another file
}

func (e *end) add(v float64, row int) {
	switch {
	case e.count == 0:
		*e = end{v, math.Inf(-1), 1, row}
	case v > e.value:
		*e = end{v, e.value, 1, row}
	case v == e.value:
		e.count++
	case v > e.next:
		e.next = v
	}
}

// extremes are the ends of a column, where codes lie.
type extremes struct {
	high, low end
	count     int
}

// withoutRows returns the extremes as the start of those of another file.
func (x extremes) withoutRows() extremes {
	x.high.row, x.low.row = -1, -1
	return x
}

// codesBelow is where a plain code would be further from the column's numbers than they span, or 0 if they were not judged.
func (x extremes) codesBelow() float64 {
	if x.count < leastToJudge {
		return 0
	}
	low, high := -x.low.value, x.high.value
	return min(low-(high-low), highestCode+1)
}

// A verdict says what a column's highest or lowest number is.
type verdict int

const (
	measurement  verdict = iota
	code                 // plainly
	possibleCode         // only the user can say
)

const (
	highestCode  = -999 // of those that are plain
	leastToJudge = 10   // fewer numbers say little about their range
	// A fill value is at least leastFill, and fillRatio times every other number of its column.
	leastFill, fillRatio = 1e9, 1e6
)

var nines = regexp.MustCompile(`^-?99+(\.9+)?$`)

// shortest writes v as it was likely typed, even if it has since been in single precision.
func shortest(v float64) string {
	bits, form := 64, byte('f')
	if float64(float32(v)) == v {
		bits = 32
	}
	if math.Abs(v) >= 1e15 {
		form = 'e'
	}
	return strings.Replace(strconv.FormatFloat(v, form, -1, bits), "e+", "e", 1)
}

// judge says what the number v at one end of count numbers is, by its gap to the others and by their spread.
func judge(v float64, at, opposite end, count int) verdict {
	if at.row < 0 || at.count == count {
		return measurement
	}
	gap, spread := at.value-at.next, at.next+opposite.value
	others := max(math.Abs(at.next), math.Abs(opposite.value))
	isNines := nines.MatchString(shortest(v))
	switch {
	case math.Abs(v) >= leastFill && math.Abs(v) > fillRatio*cmp.Or(others, leastFill):
		return possibleCode
	case count < leastToJudge || at.value < 99: // Codes lie outwards, away from 0.
		return measurement
	case isNines && v <= highestCode && (gap > spread || at.count > 1 && gap > spread/20):
		return code
	case v < 0 && spread > 0 && gap > spread && (isNines || at.count > 1 && !fractional(v)),
		v > 0 && isNines && spread > 0 && gap > 3*spread && 2*at.count < count: // In most rows, 999 is a value of its own.
		return possibleCode
	}
	return measurement
}

// checkNumbers refuses unclear amounts, and looks for codes of missing cells in the columns that are not to stay as they
// are. A plain one such as −9999 becomes missing, and a possible one is refused.
func (t *tableFile) checkNumbers(g *grid, columns, asTheyAre []int) error {
	columns = slices.Compact(slices.Sorted(slices.Values(columns)))
	for _, c := range columns {
		if err := t.checkAmounts(g, c); err != nil {
			return err
		}
	}
	if t.firstReading {
		return nil
	}
	judged := slices.DeleteFunc(slices.Clone(columns), func(c int) bool {
		_, texts := g.fields[c].texts()
		return texts > 0 || slices.Contains(asTheyAre, c)
	})
	for {
		found := g.extremes(judged)
		v, c, row, is := worstExtreme(found)
		switch is {
		case measurement:
			for i, c := range judged {
				g.fields[c].extremes = found[i]
			}
			return nil
		case possibleCode:
			return t.RefuseCell(int(g.lines[row]), judged[c], "%s lies far from the column's other numbers, like a code for a missing cell; "+
				"if it is one, set data.missing=[%s], and otherwise list the column in data.keep", shortest(v), strings.Join(append(t.missing.texts, shortest(v)), ","))
		}
		t.missing.add(shortest(v))
		t.Note("%s is taken as a code for a missing cell, as on line %d of %.60q; data.keep keeps a column's numbers", shortest(v), g.lines[row], t.Names[judged[c]])
		g.erase(columns, v)
	}
}

// extremes goes on from those that the columns have.
func (g *grid) extremes(columns []int) []extremes {
	all := make([]extremes, len(columns))
	for i, c := range columns {
		all[i] = g.fields[c].extremes
	}
	for r := range g.rows {
		row := g.row(r)
		for i, c := range columns {
			if v, x := row[c], &all[i]; !math.IsNaN(v) {
				x.high.add(v, r)
				x.low.add(-v, r)
				x.count++
			}
		}
	}
	return all
}

// worstExtreme returns a plain code if there is one, since it may hide others, and else the first possible one.
func worstExtreme(all []extremes) (v float64, column, row int, is verdict) {
	for i, x := range all {
		low := judge(-x.low.value, x.low, x.high, x.count)
		switch {
		case low == code:
			return -x.low.value, i, x.low.row, code
		case is != measurement:
		case low != measurement:
			v, column, row, is = -x.low.value, i, x.low.row, low
		case judge(x.high.value, x.high, x.low, x.count) != measurement:
			v, column, row, is = x.high.value, i, x.high.row, possibleCode
		}
	}
	return v, column, row, is
}

// erase makes the cells that hold v missing.
func (g *grid) erase(columns []int, v float64) {
	for r := range g.rows {
		row := g.row(r)
		for _, c := range columns {
			if row[c] == v {
				row[c] = math.NaN()
				g.fields[c].numbers--
			}
		}
	}
}
