package table

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/settle-sim/settle/internal/setting"
)

const mostTitleRows = 50

// record is a row that is not blank, with its first and last lines.
type record struct {
	cells     [][]byte
	line, end int
}

func (r record) String() string { return string(bytes.Join(r.cells, []byte(" "))) }

// sample is the start of a text table or a sheet, in which the header is sought.
type sample struct {
	records []record
	width   int    // of most records
	numeric []bool // the columns that mostly hold numbers
	amounts bool   // cells such as (0.5) may be numbers
}

// findRows returns the header's cells, or nil, the sample's rows of data, and how many lines come before those.
func (t *Table) findRows(s sample) (names [][]byte, rows []record, skip int, _ error) {
	if given := t.options.Form.Header; given != nil {
		top := s.records[0]
		switch *given {
		case 0:
			return nil, s.records, top.line - 1, nil
		case top.line:
			return top.cells, s.records[1:], top.end, nil
		}
		return nil, nil, 0, setting.Refuse("data.header", "%s:%d is blank or a comment; give the line of the names, or 0 for none", t.Path(), *given)
	}
	s.findNumeric()
	s.amounts = !t.options.NoAmounts
	at, isHeader, err := t.findStart(&s)
	if err != nil {
		return nil, nil, 0, err
	}
	top := s.records[at]
	if !isHeader {
		if at > 0 {
			t.Note("the rows start on line %d, and what is above it is skipped", top.line)
		}
		return nil, s.records[at:], top.line - 1, nil
	}
	if at > 0 {
		t.Note("the header is line %d, and what is above it is skipped", top.line)
	}
	rows, skip = s.records[at+1:], top.end
	for len(rows) > 0 && s.isUnits(rows[0]) {
		t.Note("line %d has words in place of numbers, such as units, and is skipped", rows[0].line)
		rows, skip = rows[1:], rows[0].end
	}
	return top.cells, rows, skip, nil
}

// findNumeric goes by the later half of the records, which titles do not reach.
func (s *sample) findNumeric() {
	votes := make([]int, s.width)
	s.numeric = make([]bool, s.width)
	for _, r := range s.records[len(s.records)/2:] {
		if len(r.cells) != s.width {
			continue
		}
		for c, cell := range r.cells {
			if IsNumeral(cell) {
				votes[c]++
			} else if !IsGap(string(cell)) {
				votes[c]--
			}
			s.numeric[c] = votes[c] > 0
		}
	}
}

// count returns a record's words and numbers in the numeric columns, and how many different cells it has.
func (s *sample) count(r record) (words, numbers, distinct int) {
	seen := map[string]bool{"": true}
	shift := max(s.width-len(r.cells), 0) // A short header lacks the first name.
	for c, cell := range r.cells {
		seen[string(cell)] = true
		switch {
		case c+shift >= s.width || !s.numeric[c+shift]:
		case IsNumeral(cell):
			numbers++
		case !IsGap(string(cell)):
			words++
		}
	}
	return words, numbers, len(seen) - 1
}

// fits reports whether a record is wide enough to be the header.
func (s *sample) fits(r record) bool { return len(r.cells) >= max(s.width-1, min(s.width, 2)) }

// isTitle reports whether a record is a word or two, padded to the table's width.
func (s *sample) isTitle(r record) bool {
	_, numbers, distinct := s.count(r)
	few := distinct < 2 || distinct == 2 && s.width >= 4 && !filled(r.cells[len(r.cells)-1])
	return few && numbers == 0 && s.width > 1
}

// isUnits reports whether a record has no number where rows have some. One word beside other cells may be a slip.
func (s *sample) isUnits(r record) bool {
	words, numbers, _ := s.count(r)
	present := slices.DeleteFunc(slices.Clone(r.cells), func(cell []byte) bool { return IsGap(string(cell)) })
	return len(r.cells) == s.width && numbers == 0 && !s.hasAmount(r) && (words > 1 || words == 1 && s.width > 1 && (len(present) == 1 || isBracketed(r)))
}

// hasAmount reports whether a record has a cell like $5 or (0.5). Those like $000 are units.
func (s *sample) hasAmount(r record) bool {
	return s.amounts && slices.ContainsFunc(r.cells, func(cell []byte) bool {
		return !IsNumeral(cell) && amountText.Match(cell) && !bytes.HasSuffix(bytes.TrimRight(cell, ")"), []byte("000"))
	})
}

// isBracketed reports whether a record is all like [cm] or (kg).
func isBracketed(r record) bool {
	return !slices.ContainsFunc(r.cells, func(cell []byte) bool { return filled(cell) && cell[0] != '[' && cell[0] != '(' })
}

// findStart returns the record with which the table starts. The header is the one with the expected names, or else the
// one with words above numbers, or else a first row that is unlike the others.
func (t *Table) findStart(s *sample) (at int, isHeader bool, _ error) {
	top := s.records[:min(len(s.records), mostTitleRows)]
	if named := namedRecord(top, s.fits, t.options.Expected); named >= 0 {
		return named, true, nil
	}
	header, rival, start := s.wordsAboveNumbers(top)
	switch {
	case rival >= 0:
		return 0, false, t.RefuseLine(top[rival].line, "this line (%.40q) and line %d (%.40q) both look like a header; correct or remove one, or give the header's line as data.header",
			top[rival], top[header].line, top[header])
	case header >= 0:
		return header, true, nil
	case start > 0 && len(top[start-1].cells) == s.width-1 && s.fits(top[start-1]):
		return start - 1, true, nil
	}
	lone, repeated := s.firstCells(start)
	switch {
	case isCounting(top[start].cells), !slices.Contains(s.numeric, true) && repeated == 0:
		return start, true, nil
	case lone > 0 && repeated == 0, !t.options.Guesses && !t.options.Later && s.isScale(start):
		return 0, false, t.RefuseLine(top[start].line, "%.60q may be names or a row; set data.header=%d, or data.header=0 if there are no names",
			top[start], top[start].line)
	}
	return start, false, nil
}

// wordsAboveNumbers returns the record above the rows that has the most names, and another with as many. Each is -1 if
// there is none. It also returns the first record that could be a row.
func (s *sample) wordsAboveNumbers(top []record) (header, rival, start int) {
	header, rival, start = -1, -1, -1
	most := 0
	for i, r := range top {
		if !s.fits(r) || s.isTitle(r) || header >= 0 && isBracketed(r) {
			continue
		}
		done := false
		switch words, numbers, distinct := s.count(r); {
		case words == 0 && len(r.cells) >= s.width:
			if start < 0 {
				start = i
			}
			done = numbers > 1 || distinct >= min(s.width, 3) // Less may be "Year,2024,," above the table.
		case words > 0 && distinct > most:
			header, most, rival = i, distinct, -1
		case words > 0 && distinct == most && numbers == 0 && !s.hasAmount(r):
			rival = i
			done = s.width <= 2 // In a wider table, a later line may yet have more names.
		}
		if done {
			break
		}
	}
	return header, rival, max(start, 0)
}

// namedRecord returns the first record with the most of the expected names, or -1.
func namedRecord(top []record, fits func(record) bool, expected []string) int {
	wanted := map[string]bool{}
	for _, name := range expected {
		wanted[Fold(name)] = name != "" && !IsNumeral([]byte(name))
	}
	best, most := -1, 0
	for i, r := range top {
		found := 0
		for _, cell := range r.cells {
			if fits(r) && !IsNumeral(cell) && wanted[Fold(Text(cell))] {
				found++
			}
		}
		if found > most {
			best, most = i, found
		}
	}
	return best
}

// firstCells counts the text columns in which a record's cell comes again, and those of few values in which it does not.
func (s *sample) firstCells(start int) (lone, repeated int) {
	for c, cell := range s.records[start].cells {
		if c >= s.width || s.numeric[c] || len(cell) == 0 {
			continue
		}
		seen := map[string]bool{}
		for _, r := range s.records[start+1:] {
			if c < len(r.cells) {
				seen[string(r.cells[c])] = true
			}
		}
		if seen[string(cell)] {
			repeated++
		} else if 10*len(seen) < len(s.records) {
			lone++
		}
	}
	return lone, repeated
}

// isScale reports whether a record may name the columns by years or wavelengths: its numbers rise from left to right, and
// each lies further from the rest of its column than that spans.
func (s *sample) isScale(at int) bool {
	const leastColumns, leastRows = 3, 10
	top, rows := s.records[at], s.records[at+1:]
	last := math.Inf(-1)
	for c, cell := range top.cells {
		v, ok := notation{}.parse(cell)
		var below []float64
		for _, r := range rows {
			if c >= len(r.cells) {
				continue
			}
			if other, ok := (notation{}).parse(r.cells[c]); ok {
				below = append(below, other)
			}
		}
		if !ok || v <= last || len(below) < leastRows {
			return false
		}
		low, high := slices.Min(below), slices.Max(below)
		if max(low-v, v-high) <= high-low {
			return false
		}
		last = v
	}
	return len(top.cells) >= leastColumns
}

// isCounting reports whether the cells are the names 0, 1, 2, … that data frames write, perhaps after an index.
func isCounting(cells [][]byte) bool {
	enough := len(cells) >= 3
	if len(cells[0]) == 0 {
		cells = cells[1:]
	}
	for i, cell := range cells {
		if string(cell) != strconv.Itoa(i) {
			return false
		}
	}
	return enough
}

// name sets t's names from the header's cells, which may be nil. Separators that end every line make no column.
func (t *Table) name(header [][]byte, rows []record, width int) error {
	for width > 1 && (width > len(header) || len(header[width-1]) == 0) &&
		!slices.ContainsFunc(rows, func(r record) bool { return len(r.cells) >= width && filled(r.cells[width-1]) }) {
		width--
	}
	if header == nil {
		t.numberColumns(width)
		if t.options.Form.Header == nil {
			t.Note("the first row is like the others, so there is no header, and the columns go by their numbers")
		}
		return nil
	}
	for len(header) > width && len(header[len(header)-1]) == 0 {
		header = header[:len(header)-1]
	}
	if len(header) < width {
		seen := map[string]bool{}
		for _, r := range rows {
			seen[string(r.cells[0])] = true
		}
		if len(header) < width-1 || len(seen) < len(rows) {
			return t.RefuseLine(rows[0].line, "%d cells, but the header has %d names; name every column, and quote numbers with decimal commas if commas also separate them", width, len(header))
		}
		t.Names = []string{""}
		t.Note("the header is one name short, so the first column holds the rows' names")
	}
	for c, cell := range header {
		if c == 0 && len(cell) > 1 {
			cell = bytes.TrimPrefix(cell, []byte("#"))
		}
		name := Text(cell)
		if name == "" && len(t.Names) > 0 { // a first column without a name is an index
			name = "column " + strconv.Itoa(len(t.Names)+1)
		}
		t.Names = append(t.Names, name)
	}
	return nil
}
