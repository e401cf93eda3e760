package dataset

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"

	"github.com/settle-sim/settle/internal/table"
)

const (
	maxClasses    = 10_000
	maxCategories = 10_000
	fewClasses    = 20  // the most distinct integers that are taken for classes unasked
	smallClass    = 100 // the largest magnitude of such an integer
	leastGrades   = 5   // this many integers, all above 1, are grades on a scale: codes start at 0 or 1
)

// classes returns the target's classes in order, or nil if it is numbers or several flags.
func (t *tableFile) classes(g *grid, b Binding, columns []int) ([]string, error) {
	task, c := b.Task, columns[0]
	f := &g.fields[c]
	if task == "" && len(columns) == 1 && (t.Nominal[c] || t.images != nil && g.numbersClasses(c)) {
		task = Classification
	}
	if task == Regression || len(columns) > 1 || task != Classification && g.isQuantity(c, task == Quantities) {
		for _, c := range columns {
			if g.fields[c].levels != nil {
				return nil, refuse(b.Key, "%q is another output's classes, so it cannot also be quantities; give both one loss", t.Names[c])
			}
			if err := t.requireNumbers(g, c, ", as regression and several targets need numbers, or choose another data.target"); err != nil {
				return nil, err
			}
		}
		return nil, nil
	}
	if words, _ := f.texts(); len(words) == 0 && f.numbers > 0 {
		f.words = nil // they are gaps among numbered classes
		for r := range g.rows {
			if cell := &g.row(r)[c]; math.IsNaN(*cell) {
				*cell = math.NaN()
			}
		}
	}
	if !g.categorise(c, maxClasses) {
		return nil, t.Refuse("column %d (%.60q) has more than %d classes; choose another data.target, or set data.task=regression", c+1, t.Names[c], maxClasses)
	}
	if task != Classification {
		if err := t.checkInferredClasses(f, c, g.rows); err != nil {
			return nil, err
		}
	}
	if len(f.levels) == 1 {
		return nil, refuse(b.Key, "%s: every row of the column %q is %.60q; choose a column with two classes or more", t.Path(), t.Names[c], f.levels[0])
	}
	return f.levels, nil
}

// compareClasses puts numbers in their order, ahead of text.
func compareClasses(a, b string) int {
	rank := func(text string) float64 {
		if v, ok := table.Number(text); ok {
			return v
		}
		return math.Inf(1)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}

// isQuantity reports whether the cells are mostly numbers, and, unless evenFew, other than a few small codes that
// repeat. A stray word among measurements is then refused as no number, and does not turn them into classes.
func (g *grid) isQuantity(c int, evenFew bool) bool {
	f := &g.fields[c]
	if _, cells := f.texts(); f.numbers <= cells || f.levels != nil {
		return false
	}
	values := g.distinct(c, fewClasses)
	return evenFew || f.amounts != nil || len(values) > min(fewClasses, f.numbers/2) || len(values) >= leastGrades && slices.Min(values) > 1 ||
		slices.ContainsFunc(values, func(v float64) bool { return fractional(v) || math.Abs(v) > smallClass })
}

// checkInferredClasses refuses inferred classes that are more likely mistakes. Setting data.task accepts them.
func (t *tableFile) checkInferredClasses(f *field, column, rows int) error {
	const override = "or set data.task=classification if these are the classes"
	spelling := map[string]string{}
	for _, w := range f.words {
		key := cmp.Or(strings.TrimSuffix(table.Fold(norm.NFKC.String(w.text)), "."), w.text)
		switch other := spelling[key]; {
		case table.IsNumeral([]byte(w.text)), measureText.MatchString(w.text) && table.HasSign(w.text) && len(f.words) >= leastGrades,
			len(f.words) > fewClasses && measureText.MatchString(w.text) && hasDecimals.MatchString(w.text):
			return t.RefuseCell(w.line, column, "%s, %s", table.WhyNoNumber(w.text), override)
		case f.numbers > 0:
			return t.RefuseCell(w.line, column, "%.60q and the number on line %d mix numbers and text; correct one, %s", w.text, f.line, override)
		case other != "" && other != w.text:
			return t.RefuseCell(w.line, column, "%.60q and %.60q differ only in case, spacing, width or a final period; spell them alike, %s", w.text, other, override)
		}
		spelling[key] = w.text
	}
	if slip, meant := findSlip(f.words); slip != nil && !t.firstReading {
		return t.RefuseCell(slip.line, column, "%.60q occurs only here, and is one letter away from %.60q; correct it, %s", slip.text, meant.text, override)
	}
	if len(f.levels) > max(fewClasses, rows/2) {
		return refuse(keyTarget, "%s: the column %q has %d different texts in %d rows, such as %.60q; choose another column, write quantities as plain numbers, %s",
			t.Path(), t.Names[column], len(f.levels), rows, f.levels[0], override)
	}
	return nil
}

// findSlip returns a class of one row that looks like a misspelling of a common one, and that one.
func findSlip(classes []word) (slip, meant *word) {
	const leastRows, mostCompared = 5, 100
	var lone, common []*word
	for i := range classes {
		if w := &classes[i]; w.count == 1 && len(lone) < mostCompared {
			lone = append(lone, w)
		} else if w.count >= leastRows && len(common) < mostCompared {
			common = append(common, w)
		}
	}
	for _, slip := range lone {
		for _, meant := range common {
			if isSlip(slip.text, meant.text) {
				return slip, meant
			}
		}
	}
	return nil, nil
}

// longWords are those in which one letter seldom makes the difference, as it does in "type a", "classB" or "A12".
var longWords = regexp.MustCompile(`\pL\p{Ll}{4,}`)

func isSlip(a, b string) bool {
	const longest = 100
	return len(a) < longest && len(b) < longest && levenshtein.ComputeDistance(a, b) == 1 && longWords.ReplaceAllString(a, "*") == longWords.ReplaceAllString(b, "*")
}

// label gives each row of the blocks with classes its index among them.
func (t *tableFile) label(s *samples) error {
	for i := range s.blocks {
		b := &s.blocks[i]
		if b.classes == nil {
			continue
		}
		c, known := b.columns[0], indexNames(b.classes)
		f := &b.grid.fields[c]
		b.labels = make([]int32, s.rows)
		for r := range b.labels {
			level := f.levels[int(b.grid.row(r)[c])]
			if b.labels[r] = int32(known.find(level)); b.labels[r] >= 0 {
				continue
			}
			const message = "the training file has no class %.60q; remove its rows, or use one of %s"
			if w := slices.IndexFunc(f.words, func(w word) bool { return w.text == level }); w >= 0 {
				return t.RefuseCell(f.words[w].line, c, message, level, list(b.classes))
			}
			return t.Refuse(message, level, list(b.classes))
		}
	}
	return nil
}
