package dataset

import (
	"math"
	"regexp"
	"slices"

	"github.com/settle-sim/settle/internal/table"
)

// leastIndexRows is the fewest rows that count as an index by their values alone.
const leastIndexRows = 20

var (
	indexName      = regexp.MustCompile(`(?i)^(|#|unnamed: ?0(\.\d+)?|id|index|idx|row|rownames?|row[._ ]?(names?|id|number))$`)
	identifierName = regexp.MustCompile(`(?i:[_ .-](id|no|nr)\.?$|^id[_ .-]|^(no|nr)\.?$)|[a-z]I[dD]$`)
	measureText    = regexp.MustCompile(`^[-+(]?(\p{Sc}|USD |EUR |GBP |CHF )? ?-?\d[\d.,' ]*(\)| ?[\pL\p{Sc}%°][\pL/²³]{0,7})?$`)
)

// matchingShare is the share of cells that match, among those of the first words.
func matchingShare(words []word, is func(string) bool) float64 {
	words = words[:min(len(words), 1000)]
	var matching, all float64
	for _, w := range words {
		if all += float64(w.count); is(w.text) {
			matching += float64(w.count)
		}
	}
	return matching / all
}

// whyUseless says why a column is no feature, or returns "".
func (t *tableFile) whyUseless(g *grid, c int) string {
	f, name := &g.fields[c], t.Names[c]
	words, cells := f.texts()
	present := f.numbers + cells
	switch {
	case f.numbers == 0 && len(f.words) == 0:
		return "empty"
	case indexName.MatchString(name) && (name == "" && c == 0 || name != "" && !g.hasFractions(c)), c == 0 && g.isRowNumber(c):
		return "an index"
	case t.holdsDates(g, c):
		return reasonDates
	case identifierName.MatchString(name) && !g.hasFractions(c) && 2*(len(words)+len(g.distinct(c, maxWords))) > min(present, maxWords):
		return "identifiers"
	case 10*cells < present || matchingShare(words, measureText.MatchString) > 0.5:
		return ""
	case len(f.words) == maxWords, 2*len(words) > cells && len(words) > fewClasses, len(words) == g.rows && g.rows >= fewClasses/2:
		return "identifiers or free text"
	}
	return ""
}

// isRowNumber reports whether a column numbers the rows, from 0 or 1.
func (g *grid) isRowNumber(c int) bool {
	start := g.row(0)[c]
	for r := range g.rows {
		if g.row(r)[c] != start+float64(r) {
			return false
		}
	}
	return g.rows >= leastIndexRows && (start == 0 || start == 1)
}

// hasFractions tells measurements named "index" or "NO" from counts, by their first values.
func (g *grid) hasFractions(c int) bool {
	return slices.ContainsFunc(g.distinct(c, fewClasses), fractional)
}

func fractional(v float64) bool { return v != math.Trunc(v) }

// readFeature decides between numbers and categories, and refuses a column that is neither clearly.
func (t *tableFile) readFeature(g *grid, c int, categorical bool) error {
	f := &g.fields[c]
	words, cells := f.texts()
	if !categorical && cells == 0 && (f.numbers > 0 || len(f.words) == 0) {
		return nil
	}
	if !categorical && cells > 0 {
		values := g.distinct(c, fewClasses)
		// Codes such as 0, 1, 2 and 3+ are few and whole, and all recur.
		codes := len(values)+len(words) <= fewClasses && !slices.ContainsFunc(values, fractional) && 20*cells >= f.numbers &&
			!slices.ContainsFunc(words, func(w word) bool { return w.count < 2 })
		measures := matchingShare(words, measureText.MatchString) > 0.5 && (len(words) > fewClasses || matchingShare(words, hasDecimals.MatchString) > 0.5)
		// Decimals that seldom recur, beside plain numbers, are numbers in some form that is not known.
		measures = measures || !t.firstReading && f.numbers > 0 && 2*len(words) > cells && matchingShare(words, hasDecimals.MatchString) > 0.5
		if matchingShare(words, func(text string) bool { return table.IsNumeral([]byte(text)) }) > 0.5 || measures || !codes && (f.numbers >= cells || len(values) > fewClasses) {
			return t.RefuseCell(words[0].line, c, "%s, or else list the column in data.categories or data.ignore", table.WhyNoNumber(words[0].text))
		}
	}
	if !g.categorise(c, maxCategories) {
		return t.Refuse("column %d (%.60q) has more than %d categories; leave it out with data.ignore=[%[1]d]", c+1, t.Names[c], maxCategories)
	}
	if categorical || t.firstReading {
		return nil
	}
	spelling := map[string]string{}
	for _, level := range f.levels {
		if other, ok := spelling[table.Fold(level)]; ok {
			return t.Refuse("column %d (%.60q) has %.60q and %.60q, which differ only in case or spacing; spell them alike, or list the column in data.categories to keep them apart",
				c+1, t.Names[c], other, level)
		}
		spelling[table.Fold(level)] = level
	}
	return nil
}

var hasDecimals = regexp.MustCompile(`\d[.,]\d`)

// requireNumbers refuses a column with a word that is no mark of a missing number.
func (t *tableFile) requireNumbers(g *grid, c int, advice string) error {
	if words, _ := g.fields[c].texts(); len(words) > 0 {
		return t.RefuseCell(words[0].line, c, "%s%s", table.WhyNoNumber(words[0].text), advice)
	}
	return nil
}
