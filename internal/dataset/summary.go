package dataset

import (
	"math"
	"regexp"
	"slices"

	"github.com/settle-sim/settle/internal/table"
)

// leastSummed is the fewest rows whose sum is no coincidence.
const leastSummed = 5

var (
	totalLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt|mean|average|avg)[.:]?$`)
	// These are also names of people and places, so they count only beside a total or a mean.
	statisticLabel = regexp.MustCompile(`(?i)^(median|min(imum)?|max(imum)?|sd|sem?|std|st(d|andard)?\.? ?dev(iation)?|var(iance)?|count|n)[.:]?$`)
)

// dropSummary removes the totals and other statistics that end a spreadsheet.
func (t *tableFile) dropSummary(g *grid) {
	end, certain := g.rows, false
	for ; end > 1; end-- {
		total := g.isLabelled(end-1, totalLabel)
		if certain = certain || total; !total && !g.isLabelled(end-1, statisticLabel) {
			break
		}
	}
	if !certain {
		if end = g.rows - 1; !g.endsWithSums() {
			return
		}
	}
	t.Note("the last rows hold totals or other statistics, and are skipped: %d", g.rows-end)
	for g.rows > end {
		g.dropLast()
	}
}

// isLabelled reports whether a row starts with such a label, which no other row has, and has no more text.
func (g *grid) isLabelled(r int, label *regexp.Regexp) (found bool) {
	for _, c := range g.read {
		v := g.row(r)[c]
		if i, ok := unboxWord(v); ok && !table.IsGap(g.fields[c].words[i].text) {
			if w := g.fields[c].words[i]; found || w.count > 1 || !label.MatchString(w.text) {
				return false
			}
			found = true
		} else if !math.IsNaN(v) && !found {
			return false
		}
	}
	return found
}

// endsWithSums reports whether each of the last row's numbers is the sum of those above it.
func (g *grid) endsWithSums() (convincing bool) {
	for _, c := range g.read {
		last, sum, terms := g.row(g.rows - 1)[c], 0.0, 0
		if math.IsNaN(last) {
			continue
		}
		for r := range g.rows - 1 {
			if v := g.row(r)[c]; v != 0 && !math.IsNaN(v) {
				sum, terms = sum+v, terms+1
			}
		}
		if math.Abs(sum-last) > 1e-3*math.Abs(last) { // the cells may have been rounded
			return false
		}
		// Among numbers of both signs, a small one may be the sum of the rest by chance.
		convincing = convincing || terms >= leastSummed && !slices.ContainsFunc(upTo(g.rows-1), func(r int) bool { return math.Abs(g.row(r)[c]) >= math.Abs(last) })
	}
	return convincing
}

// dropLast removes the last row, and what its cells added to their fields.
func (g *grid) dropLast() {
	g.rows--
	for _, c := range g.read {
		f, v := &g.fields[c], g.row(g.rows)[c]
		if i, ok := unboxWord(v); ok {
			if f.words[i].count--; f.words[i].count == 0 {
				f.words = f.words[:i] // it was new in this row, and so is the last
			}
		} else if !math.IsNaN(v) {
			f.numbers--
		}
	}
}
