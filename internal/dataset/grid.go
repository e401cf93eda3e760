package dataset

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-sim/settle/internal/mapped"
	"github.com/settle-sim/settle/internal/table"
)

const (
	pageCells = 1 << 16
	maxWords  = 100_000 // that are told apart in one column
)

// grid holds a table's cells, in pages so that growing copies nothing. A missing cell is NaN. Until its column's role
// is known, so is a word, with its place in the column's words in the NaN's spare bits.
type grid struct {
	rows, width, pageRows int
	pages                 [][]float64
	arena                 mapped.Arena // of the pages
	fields                []field
	read                  []int   // the columns whose cells were read
	lines                 []int32 // of the rows in their file, until some are dropped
}

// field is what is known of one column.
type field struct {
	manner
	words    []word
	index    map[string]int // of a cell's bytes in words; -1 if missing
	line     int            // of the first number
	numbers  int
	amounts  *amounts // if some of the numbers were written as such
	extremes extremes
	levels   []string // once set, the cells are places in it
}

// manner says how a column's text is taken.
type manner struct {
	keepsNA  bool // as a name, such as North America's
	verbatim bool // text is never an amount
	numeric  bool // it is whenever it can be
}

type word struct {
	text        string
	line, count int
}

const quietNaN, wordBit = 0x7ff8 << 48, 1 << 32

func boxWord(i int) float64 { return math.Float64frombits(quietNaN | wordBit | uint64(i)) }

func unboxWord(v float64) (int, bool) {
	bits := math.Float64bits(v)
	return int(uint32(bits)), bits&^(wordBit-1) == quietNaN|wordBit
}

func (g *grid) row(r int) []float64 { return g.pages[r/g.pageRows][r%g.pageRows*g.width:][:g.width] }

func (g *grid) prefetch(r int) {
	if g.arena.Spilled() {
		g.arena.Prefetch(g.row(r), r*g.width)
	}
}

// readGrid reads every row, and of each the wanted columns.
func (t *tableFile) readGrid(wanted []int, manners []manner) (*grid, error) {
	width := len(t.Names)
	g := &grid{width: width, pageRows: max(pageCells/width, 1), fields: make([]field, width), read: wanted}
	for c := range g.fields {
		g.fields[c].manner = manners[c]
	}
	for {
		cells, err := t.Next()
		switch {
		case errors.Is(err, io.EOF) && g.rows == 0:
			return nil, t.Refuse("has a header but no rows; add the data")
		case errors.Is(err, io.EOF):
			for _, c := range wanted {
				t.readAmounts(g, c)
			}
			t.dropSummary(g)
			return g, nil
		case err != nil:
			return nil, err
		}
		if err := t.makeRoom(g); err != nil {
			return nil, err
		}
		t.addRow(g, cells)
	}
}

// makeRoom prepares for one more row.
func (t *tableFile) makeRoom(g *grid) error {
	if err := t.CheckRows(g.rows + 1); err != nil || g.rows%g.pageRows != 0 {
		return err
	}
	page, err := g.arena.Floats(g.pageRows * g.width)
	if err != nil {
		return t.Refuse("%v", err)
	}
	g.pages = append(g.pages, page)
	return nil
}

func (t *tableFile) addRow(g *grid, cells []table.Cell) {
	row := g.row(g.rows)
	g.rows++
	g.lines = append(g.lines, int32(t.Line))
	for _, c := range g.read {
		f, v := &g.fields[c], cells[c].Number
		switch {
		case math.IsNaN(v):
			words := len(f.words)
			row[c] = t.addText(f, cells[c].Text)
			if len(f.words) > words && len(f.words) == manyAmounts {
				t.readAmounts(g, c)
			}
		case t.missing.hasNumber(v):
			row[c] = math.NaN()
		default:
			row[c] = v
			f.numbers++
			f.line = cmp.Or(f.line, t.Line)
		}
	}
}

// addText returns the grid's value for a cell that is no plain number.
func (t *tableFile) addText(f *field, cell []byte) float64 {
	i, known := f.index[string(cell)]
	if !known {
		text := table.Text(cell)
		if !t.firstReading {
			text = table.Tidy(text)
		}
		if v, ok := f.amounts.read(t, text); ok {
			f.numbers++
			return v
		}
		i = f.addWord(cell, text, t)
	}
	if i < 0 {
		return math.NaN()
	}
	f.words[i].count++
	return boxWord(i)
}

// addWord returns a new cell's place among the words, or -1 if it is missing.
func (f *field) addWord(cell []byte, text string, t *tableFile) int {
	if len(f.words) == maxWords {
		return maxWords - 1 // Such a column is left out or refused.
	}
	if f.index == nil {
		f.index = map[string]int{}
	}
	i, isName := -1, f.keepsNA && strings.EqualFold(text, "NA")
	if isName || !table.IsMissing(text) && !t.missing.hasText(text) {
		i, f.words = len(f.words), append(f.words, word{text: text, line: t.Line})
	}
	f.index[string(cell)] = i
	return i
}

// texts returns the words that could not stand for a missing number, and how many cells hold them.
func (f *field) texts() (words []word, cells int) {
	for _, w := range f.words {
		if !table.IsGap(w.text) {
			words, cells = append(words, w), cells+w.count
		}
	}
	return words, cells
}

// distinct returns a column's different numbers, stopping once there are more than most.
func (g *grid) distinct(c, most int) (values []float64) {
	seen := map[float64]bool{}
	for r := 0; r < g.rows && len(values) <= most; r++ {
		if v := g.row(r)[c]; !math.IsNaN(v) && !seen[v] {
			seen[v], values = true, append(values, v)
		}
	}
	return values
}

// categorise turns a column's cells into places among its sorted levels. It fails if those are more than most.
func (g *grid) categorise(c, most int) bool {
	f := &g.fields[c]
	if f.levels != nil {
		return true
	}
	numbers, levels := g.distinct(c, most), []string{}
	for _, v := range numbers {
		levels = append(levels, className(v))
	}
	for _, w := range f.words {
		levels = append(levels, w.text)
	}
	slices.SortFunc(levels, compareClasses)
	if levels = slices.Compact(levels); len(levels) > most || len(f.words) == maxWords {
		return false
	}
	place, ofNumber := map[string]int{}, map[float64]int{}
	for i, level := range levels {
		place[level] = i
	}
	for _, v := range numbers {
		ofNumber[v] = place[className(v)]
	}
	for r := range g.rows {
		cell := &g.row(r)[c]
		if i, ok := unboxWord(*cell); ok {
			*cell = float64(place[f.words[i].text])
		} else if !math.IsNaN(*cell) {
			*cell = float64(ofNumber[*cell])
		}
	}
	f.levels = levels
	return true
}

// dropIncomplete removes the rows in which one of the columns is missing, and their times, if there are any.
func (g *grid) dropIncomplete(columns []int, times []float64) (dropped int) {
	for r := range g.rows {
		row := g.row(r)
		if slices.ContainsFunc(columns, func(c int) bool { return math.IsNaN(row[c]) }) {
			dropped++
		} else if dropped > 0 {
			copy(g.row(r-dropped), row)
			if times != nil {
				times[r-dropped] = times[r]
			}
		}
	}
	g.rows -= dropped
	return dropped
}

// className gives one spelling to equal numbers, such as 1 and 1.0.
func className(v float64) string { return strconv.FormatFloat(v+0, 'f', -1, 64) } // −0 + 0 = 0
