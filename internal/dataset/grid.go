package dataset

import (
	"errors"
	"io"
	"math"
	"slices"
	"strings"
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
	fields                []field
	read                  []int // the columns whose cells were read
}

// field is what is known of one column.
type field struct {
	words   []word
	index   map[string]int // of a cell's bytes in words; -1 if missing
	line    int            // of the first number
	numbers int
	keepsNA bool     // as a name, such as North America's
	levels  []string // once set, the cells are places in it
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

// readGrid reads every row, and of each the columns that are wanted. In the kept ones, NA is a word.
func (t *table) readGrid(wanted, kept []int) (*grid, error) {
	width := len(t.names)
	g := &grid{width: width, pageRows: max(pageCells/width, 1), fields: make([]field, width), read: wanted}
	for _, c := range kept {
		g.fields[c].keepsNA = true
	}
	for {
		cells, err := t.next()
		switch {
		case errors.Is(err, io.EOF) && g.rows == 0:
			return nil, t.refuse("has a header but no rows; add the data")
		case errors.Is(err, io.EOF):
			t.dropSummary(g)
			return g, nil
		case err != nil:
			return nil, err
		case (g.rows+1)*width > maxCells:
			return nil, t.refuse("has more than %d cells; use a part of it", maxCells)
		case g.rows%g.pageRows == 0:
			g.pages = append(g.pages, make([]float64, g.pageRows*width))
		}
		row := g.row(g.rows)
		g.rows++
		for _, c := range wanted {
			f := &g.fields[c]
			if v, ok := t.notation.parse(cells[c]); !ok {
				row[c] = f.addWord(cells[c], t.line)
			} else if row[c], f.numbers = v, f.numbers+1; f.line == 0 {
				f.line = t.line
			}
		}
	}
}

func (f *field) addWord(cell []byte, line int) float64 {
	i, ok := f.index[string(cell)]
	switch {
	case ok:
	case len(f.words) == maxWords:
		i = maxWords - 1 // such a column is left out or refused
	default:
		if f.index == nil {
			f.index = map[string]int{}
		}
		i = -1
		if text := textOf(cell); !isMissing(text) || f.keepsNA && strings.EqualFold(text, "NA") {
			i, f.words = len(f.words), append(f.words, word{text: text, line: line})
		}
		f.index[string(cell)] = i
	}
	if i < 0 {
		return math.NaN()
	}
	f.words[i].count++
	return boxWord(i)
}

// texts returns the words that could not stand for a missing number, and how many cells hold them.
func (f *field) texts() (words []word, cells int) {
	for _, w := range f.words {
		if !isGap(w.text) {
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

// dropIncomplete removes the rows in which one of the columns is missing, and returns how many they were.
func (g *grid) dropIncomplete(columns []int) (dropped int) {
	for r := range g.rows {
		if row := g.row(r); slices.ContainsFunc(columns, func(c int) bool { return math.IsNaN(row[c]) }) {
			dropped++
		} else if dropped > 0 {
			copy(g.row(r-dropped), row)
		}
	}
	g.rows -= dropped
	return dropped
}
