package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
)

// leastIndexRows is the fewest rows that count as an index by their values alone.
const leastIndexRows = 20

var (
	indexName      = regexp.MustCompile(`(?i)^(|#|unnamed: ?0(\.\d+)?|id|index|idx|row|rownames?|row[._ ]?(names?|id|number))$`)
	identifierName = regexp.MustCompile(`(?i:[_ .-](id|no|nr)\.?$|^id[_ .-]|^(no|nr)\.?$)|[a-z]I[dD]$`)
	dateName       = regexp.MustCompile(`(?i)(^|[_ .-])(date|datetime|timestamp)$`)
	runningName    = regexp.MustCompile(`(?i)(^|[_ .-])to[_ .-]date$`)
	dayName        = regexp.MustCompile(`(?i)(^|[_ .-])(date|datum|fecha|day|week|month|time|when|start|end|created|updated)($|[_ .-])`)
	dateText       = regexp.MustCompile(`(?i)^((\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d))([T ,].*)?|\d{8}T\d+Z?|\d{4}-\d\d|\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?|` +
		`(\w+,? )?(\d\d?\.?[- ])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?[- ](\d\d?,? )?\d{2,4}( .*)?)$`)
	measureText = regexp.MustCompile(`^[-+(]?(\p{Sc}|USD |EUR |GBP |CHF )? ?-?\d[\d.,' ]*(\)| ?[\pL\p{Sc}%°][\pL/²³]{0,7})?$`)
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
func (t *table) whyUseless(g *grid, c int) string {
	f, name := &g.fields[c], t.names[c]
	words, cells := f.texts()
	present := f.numbers + cells
	switch {
	case f.numbers == 0 && len(f.words) == 0:
		return "empty"
	case indexName.MatchString(name) && (name == "" && c == 0 || name != "" && !g.hasFractions(c)), c == 0 && g.isRowNumber(c):
		return "an index"
	case cells > f.numbers && matchingShare(words, dateText.MatchString) > 0.9, dateName.MatchString(name) && !runningName.MatchString(name),
		dayName.MatchString(name) && cells == 0 && g.holdsSerialDates(c):
		return "dates or times"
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

// holdsSerialDates reports whether a column's numbers could all be a spreadsheet's days, from 1954 to 2064.
func (g *grid) holdsSerialDates(c int) bool {
	for r := range g.rows {
		if v := g.row(r)[c]; v < 20_000 || v > 60_000 {
			return false
		}
	}
	return g.fields[c].numbers > 0
}

// hasFractions tells measurements named "index" or "NO" from counts, by their first values.
func (g *grid) hasFractions(c int) bool {
	return slices.ContainsFunc(g.distinct(c, fewClasses), fractional)
}

func fractional(v float64) bool { return v != math.Trunc(v) }

// readFeature decides between numbers and categories, and refuses a column that is neither clearly.
func (t *table) readFeature(g *grid, c int, categorical bool) error {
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
		if matchingShare(words, func(text string) bool { return isNumeral([]byte(text)) }) > 0.5 || measures || !codes && (f.numbers >= cells || len(values) > fewClasses) {
			return t.refuseCell(words[0].line, c, "%s, or else list the column in data.categories or data.ignore", whyNoNumber(words[0].text))
		}
	}
	if !g.categorise(c, maxCategories) {
		return t.refuse("column %d (%.60q) has more than %d categories; leave it out with data.ignore=[%[1]d]", c+1, t.names[c], maxCategories)
	}
	spelling := map[string]string{}
	for _, level := range f.levels {
		if other, ok := spelling[foldName(level)]; ok {
			t.note("%q has the categories %.60q and %.60q, which are kept apart", t.names[c], other, level)
			break
		}
		spelling[foldName(level)] = level
	}
	return nil
}

var hasDecimals = regexp.MustCompile(`\d[.,]\d`)

// requireNumbers refuses a column with a word that is no mark of a missing number.
func (t *table) requireNumbers(g *grid, c int, advice string) error {
	if words, _ := g.fields[c].texts(); len(words) > 0 {
		return t.refuseCell(words[0].line, c, "%s%s", whyNoNumber(words[0].text), advice)
	}
	return nil
}

// The values of Report.Role.
const (
	RoleNumber   = "number"
	RoleCategory = "category"
	RoleTarget   = "target"
	RoleIgnored  = "ignored"
)

// Report says how one column was understood, over the rows that have a target.
type Report struct {
	Name       string   `json:"name"`
	Role       string   `json:"role"` // number, category, target or ignored
	Missing    int      `json:"missing"`
	Mean       *float64 `json:"mean"`                 // of the numbers present; nil for text
	Categories int      `json:"categories,omitempty"` // or classes
	Reason     string   `json:"reason,omitempty"`     // for leaving it out
}

// report describes every column, and notes what was done to them.
func (t *table) report(g *grid, s *samples, reasons map[int]string) []Report {
	reports, sums, values := make([]Report, g.width), make([]float64, g.width), make([][]float64, g.width)
	for c, f := range g.fields {
		reports[c] = Report{Name: t.names[c], Role: RoleIgnored, Reason: reasons[c], Categories: len(f.levels)}
		for _, level := range f.levels {
			v, _ := number(level)
			values[c] = append(values[c], v)
		}
	}
	for _, b := range s.blocks {
		for _, c := range b.columns {
			switch r := &reports[c]; {
			case b.target:
				r.Role = RoleTarget
			case r.Role == RoleTarget:
			case r.Categories > 0:
				r.Role = RoleCategory
			default:
				r.Role = RoleNumber
			}
		}
	}
	for r := range g.rows {
		for c, v := range g.row(r) {
			if math.IsNaN(v) {
				if _, isWord := unboxWord(v); !isWord || reports[c].Role != RoleIgnored {
					reports[c].Missing++
				}
			} else if values[c] != nil {
				sums[c] += values[c][int(v)]
			} else {
				sums[c] += v
			}
		}
	}
	var categories, gaps, doubtful []string
	left := map[string][]string{}
	for c := range reports {
		r, f := &reports[c], &g.fields[c]
		if (len(f.words) == 0 || r.Role != RoleIgnored && f.levels == nil) && r.Missing < g.rows {
			r.Mean = new(sums[c] / float64(g.rows-r.Missing))
		}
		if r.Role == RoleCategory {
			categories = append(categories, r.Name)
		}
		if r.Role != RoleIgnored && r.Missing > 0 {
			gaps = append(gaps, r.Name)
		}
		if f.index["NA"] < 0 && f.levels != nil && f.numbers == 0 {
			doubtful = append(doubtful, r.Name)
		}
		if r.Reason != "" && r.Reason != keyIgnore {
			left[r.Reason] = append(left[r.Reason], cmp.Or(r.Name, fmt.Sprint("column ", c+1)))
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(left)) {
		t.note("left out as %s: %s; data.keep keeps a column", reason, list(left[reason]))
	}
	if categories != nil {
		t.note("read as categories: %s", list(categories))
	}
	if gaps != nil {
		t.note("missing cells get the training rows' mean or commonest category in: %s", list(gaps))
	}
	if doubtful != nil {
		t.note("NA counts as missing in: %s; if it is a name, list the column in data.keep", list(doubtful))
	}
	return reports
}
