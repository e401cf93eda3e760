package dataset

import (
	"cmp"
	"math"
	"strings"
)

// manyAmounts is how many different words make it worth asking, before a column's end, whether they are amounts.
const manyAmounts = 1000

const (
	percent           = "%"
	unlikePercentages = "has percentages, but the training file had plain numbers; write them as it did"
)

// amounts describes the cells of a column that are written like $2,639.78, 1.05%, 10.77K or (0.012).
type amounts struct {
	unit    string // of those that have one
	line    int    // of the first
	nonzero int    // how many are not 0
}

func (a *amounts) arePercentages() bool { return a != nil && a.unit == percent }

// read returns the value of text, if it is an amount of the column's unit. Without amounts, it never is.
func (a *amounts) read(t *tableFile, text string) (float64, bool) {
	if a == nil {
		return 0, false
	}
	amount, ok := t.Amount(text)
	if !ok || amount.Unit != a.unit && (amount.Unit != "" || a.unit == percent) {
		return 0, false
	}
	if amount.Value != 0 {
		a.nonzero++
	}
	return amount.Value, true
}

// findAmounts returns nil unless a column's words are amounts. A few round ones, such as 4K and 8K, are categories, and
// so are seats such as 12B and grades such as 2-.
func (t *tableFile) findAmounts(f *field) *amounts {
	words, cells := f.texts()
	var found amounts
	matching, distinct := 0, 0
	marked, decimals, suffixed := false, false, false
	for _, w := range words[:min(len(words), manyAmounts)] {
		amount, ok := t.Amount(w.text)
		if !ok {
			continue
		}
		found.unit, found.line = cmp.Or(found.unit, amount.Unit), cmp.Or(found.line, w.line)
		matching += w.count
		distinct++
		marked = marked || amount.Unit != "" || strings.Contains(w.text, "(")
		decimals = decimals || hasDecimals.MatchString(w.text)
		suffixed = suffixed || strings.ContainsAny(w.text, "kK") || strings.HasSuffix(w.text, "-")
	}
	switch {
	case distinct == 0:
	case f.numeric,
		marked && 2*matching > cells && (decimals || f.numbers > 0 || distinct >= leastGrades),
		!marked && matching == cells && (decimals || suffixed && distinct > fewClasses):
		return &found
	}
	return nil
}

// readAmounts turns a column's amounts into numbers, if that is what its words are.
func (t *tableFile) readAmounts(g *grid, c int) {
	f := &g.fields[c]
	if f.amounts != nil || f.verbatim || t.firstReading {
		return
	}
	f.amounts = t.findAmounts(f)
	if f.amounts == nil {
		return
	}
	cells := make([]float64, len(f.words)) // what each word becomes
	var rest []word
	for i, w := range f.words {
		v, ok := f.amounts.read(t, w.text)
		if !ok {
			cells[i], rest = boxWord(len(rest)), append(rest, w)
			continue
		}
		cells[i] = v
		f.numbers += w.count
		if v != 0 {
			f.amounts.nonzero += w.count - 1
		}
	}
	for r := range g.rows {
		if i, ok := unboxWord(g.row(r)[c]); ok {
			g.row(r)[c] = cells[i]
		}
	}
	f.words, f.index, f.line = rest, nil, cmp.Or(f.line, f.amounts.line)
}

// checkAmounts refuses a column of amounts that has other text, or percentages beside plain numbers.
func (t *tableFile) checkAmounts(g *grid, c int) error {
	a := g.fields[c].amounts
	if a == nil {
		return nil
	}
	nonzero := 0
	for r := 0; r < g.rows && a.unit == percent; r++ {
		if math.Abs(g.row(r)[c]) > 0 {
			nonzero++
		}
	}
	if nonzero > a.nonzero {
		return t.RefuseCell(a.line, c, "has a percent sign, but other cells of the column have none; write them alike")
	}
	return t.requireNumbers(g, c, "")
}
