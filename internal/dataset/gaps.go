package dataset

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/settle-sim/settle/internal/table"
)

// standIns counts the cells of a later file that the network does not get as they are, so that the user hears of them.
type standIns struct{ missing, unseen cellCount }

type cellCount struct {
	cells   int
	columns []string
	seen    map[string]bool
	first   string // describes the first cell
}

// add counts a cell. Only the first is described.
func (c *cellCount) add(column string, describe func() string) {
	if c.cells == 0 {
		c.first, c.seen = describe(), map[string]bool{}
	}
	c.cells++
	if !c.seen[column] {
		c.seen[column], c.columns = true, append(c.columns, column)
	}
}

func (s *standIns) note(t *table.Table) {
	if c := &s.missing; c.cells > 0 {
		t.Note("missing cells get the training rows' mean or commonest category: %d, first %s, in: %s", c.cells, c.first, list(c.columns))
	}
	if c := &s.unseen; c.cells > 0 {
		t.Note("categories that no training row has count as none of the known ones: %d, first %s, in: %s", c.cells, c.first, list(c.columns))
	}
}

// noteStandIns does that for the features of a test file, once they are bound to their encodings.
func (s *samples) noteStandIns() {
	var found standIns
	for _, b := range s.blocks {
		for r := 0; r < s.rows && !b.target && b.grid != nil; r++ {
			row := b.grid.row(r)
			for i, c := range b.columns {
				switch units := b.spans[i].units; {
				case math.IsNaN(row[c]):
					found.missing.add(b.names[i], func() string { return fmt.Sprint("in test row ", r+1) })
				case units != nil && units[int(row[c])] < 0:
					found.unseen.add(b.names[i], func() string { return fmt.Sprintf("%.60q", b.grid.fields[c].levels[int(row[c])]) })
				}
			}
		}
	}
	found.note(s.file.Table)
}

// checkNA refuses NA among codes of two capitals, where it may as well be Namibia or North America as a missing cell.
func (t *tableFile) checkNA(g *grid, c int) error {
	f := &g.fields[c]
	if t.firstReading || f.index["NA"] >= 0 || t.missing.hasText("NA") {
		return nil
	}
	words, cells := f.texts()
	if cells <= f.numbers || matchingShare(words, isTwoCapitals) <= 0.5 {
		return nil
	}
	return t.Refuse("column %d (%.60q) has NA beside codes such as %.60q; if it is a name, list the column in data.keep, and if it is a missing cell, set data.missing=[%s]",
		c+1, t.Names[c], words[slices.IndexFunc(words, func(w word) bool { return isTwoCapitals(w.text) })].text, strings.Join(append(t.missing.texts, "NA"), ","))
}

func isTwoCapitals(text string) bool {
	return len(text) == 2 && !strings.ContainsFunc(text, func(r rune) bool { return r < 'A' || r > 'Z' })
}
