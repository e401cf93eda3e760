package dataset

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
)

// Form says how a text table is written. Zero values leave that to the file.
type Form struct {
	Separator string // comma, semicolon, tab, pipe or space
	Decimal   string // point or comma
	Header    *int   // the line of the names, from 1; 0 for none
}

func (f Form) headerLine() int {
	if f.Header == nil {
		return 0
	}
	return *f.Header
}

// separators are in the order that settles a tie: the earlier ones are rarer inside cells.
var separators, separatorNames = "\t;|, ", []string{"tab", "semicolon", "pipe", "comma", "space"}

func separatorName(separator byte) string {
	return separatorNames[bytes.IndexByte([]byte(separators), separator)]
}

const mostTitleRows = 50

type record struct {
	cells     [][]byte
	line, end int
}

// layout is the start of a file, split by one separator.
type layout struct {
	separator byte
	records   []record
	width     int // of most records
	agree     int // how many have it
	skip      int // lines before the first row
}

func splitHead(head [][]byte, skip int, separator byte) (l layout, _ error) {
	l.separator = separator
	r, widths := records{head: head[skip:], line: skip, separator: separator}, map[int]int{}
	for {
		cells, at, err := r.read()
		if errors.Is(err, io.EOF) {
			return l, nil
		} else if errors.Is(err, errWide) {
			return layout{}, err
		} else if err != nil { // a title may have any quotes; in a row, the error comes again
			r.head, r.line = head[at:], at
			continue
		}
		row := record{make([][]byte, len(cells)), at, r.line}
		for c, cell := range cells {
			row.cells[c] = bytes.Clone(cell)
		}
		l.records = append(l.records, row)
		// "a, b" has a space in it, but is not separated by one.
		if separator == ' ' && bytes.IndexByte(head[at-1], '"') < 0 && slices.ContainsFunc(cells, func(cell []byte) bool { return bytes.ContainsAny(cell, ",;") && !isNumeral(cell) }) {
			continue
		}
		if widths[len(cells)]++; len(cells) > 1 && widths[len(cells)] >= l.agree {
			l.width, l.agree = len(cells), widths[len(cells)]
		}
	}
}

// chooseSeparator takes the one that gives the most rows of one width. Failing any, there is one column.
func (t *table) chooseSeparator(head [][]byte, form Form) (best layout, err error) {
	candidates, skip := separators, min(max(form.headerLine()-1, 0), len(head))
	if len(head) > 0 && len(head[0]) == len("sep=;") && bytes.HasPrefix(head[0], []byte("sep=")) && bytes.ContainsAny(head[0][4:], separators) {
		candidates, skip = string(head[0][4:]), max(skip, 1)
	}
	if i := slices.Index(separatorNames, form.Separator); i >= 0 {
		candidates = separators[i : i+1]
	}
	for i, separator := range []byte(candidates) {
		l, err := splitHead(head, skip, separator)
		if err != nil {
			return l, t.refuse("%v", err)
		}
		if i == 0 || l.agree > best.agree {
			best = l
		}
	}
	if single := slices.DeleteFunc(slices.Clone(best.records), func(r record) bool { return len(r.cells) > 1 }); len(single) > 2*best.agree && len(single) > 0 && isNumeral(best.records[len(best.records)-1].cells[0]) || best.width == 0 {
		best.width = 1
	}
	if len(best.records) == 0 {
		return best, t.refuse("is empty; it needs rows of data")
	}
	return best, nil
}

// findLayout sets t's names and notation.
func (t *table) findLayout(head [][]byte, form Form, expected []string) (layout, error) {
	l, err := t.chooseSeparator(head, form)
	if err != nil {
		return l, err
	}
	if l.separator != ',' && l.width > 1 {
		t.note("the separator is a %s", separatorName(l.separator))
	}
	numeric := l.numericColumns()
	header, first := -1, 0
	switch {
	case form.Header == nil:
		if header, first, err = t.findHeader(&l, numeric, expected); err != nil {
			return l, err
		}
	case *form.Header > 0:
		if header, first = 0, 1; l.records[0].line != *form.Header {
			return l, refuse(keyHeader, "%s:%d is blank or a comment; give the line of the names, or 0 for none", t.path, *form.Header)
		}
	}
	var names [][]byte
	if header >= 0 {
		names, l.skip = l.records[header].cells, l.records[header].end
		if header > 0 {
			t.note("the header is line %d, and what is above it is skipped", l.records[header].line)
		}
		for ; form.Header == nil && first < len(l.records) && l.isUnits(l.records[first], numeric); first++ {
			l.skip = l.records[first].end
			t.note("line %d has words in place of numbers, such as units, and is skipped", l.records[first].line)
		}
	} else if l.skip = l.records[first].line - 1; form.Header == nil {
		if first > 0 {
			t.note("the rows start on line %d, and what is above it is skipped", l.skip+1)
		}
		names = l.commentHeader(head)
	}
	rows := l.records[first:]
	if err := t.findNotation(rows, l.separator, form.Decimal); err != nil {
		return l, err
	}
	return l, t.name(names, rows, l.width)
}

// commentHeader returns the names in a comment just above the rows, where NumPy writes them, or nil.
func (l *layout) commentHeader(head [][]byte) [][]byte {
	if l.skip == 0 || !isComment(head[l.skip-1]) {
		return nil
	}
	r := records{separator: l.separator}
	if r.split(bytes.TrimLeft(head[l.skip-1], "#")) != nil || len(r.cells) != l.width || l.width == 1 || slices.ContainsFunc(r.cells, isNumeral) {
		return nil
	}
	return r.cells
}

// numericColumns marks the columns that mostly hold numbers, going by the later half of the records.
func (l *layout) numericColumns() []bool {
	votes, numeric := make([]int, l.width), make([]bool, l.width)
	for _, r := range l.records[len(l.records)/2:] {
		for c, cell := range r.cells {
			if len(r.cells) != l.width {
				break
			} else if isNumeral(cell) {
				votes[c]++
			} else if !isGap(string(cell)) {
				votes[c]--
			}
			numeric[c] = votes[c] > 0
		}
	}
	return numeric
}

// countCellKinds counts a record's words and numbers in the numeric columns, and its different cells.
func countCellKinds(r record, numeric []bool) (words, numbers, distinct int) {
	seen := map[string]bool{"": true}
	shift := max(len(numeric)-len(r.cells), 0) // a short header lacks the first name
	for c, cell := range r.cells {
		if seen[string(cell)] = true; c+shift >= len(numeric) || !numeric[c+shift] {
			continue
		}
		if isNumeral(cell) {
			numbers++
		} else if !isGap(string(cell)) {
			words++
		}
	}
	return words, numbers, len(seen) - 1
}

// isUnits reports whether a record has no number where rows have some. One word beside other cells may be a slip.
func (l *layout) isUnits(r record, numeric []bool) bool {
	words, numbers, _ := countCellKinds(r, numeric)
	present := slices.DeleteFunc(slices.Clone(r.cells), func(cell []byte) bool { return isGap(string(cell)) })
	return len(r.cells) == l.width && numbers == 0 && (words > 1 || words == 1 && l.width > 1 && (len(present) == 1 || isBracketed(r)))
}

// isBracketed reports whether a record is all like [cm] or (kg).
func isBracketed(r record) bool {
	return !slices.ContainsFunc(r.cells, func(cell []byte) bool { return filled(cell) && cell[0] != '[' && cell[0] != '(' })
}

// findHeader returns the records of the header, which is -1 if there is none, and of what follows it.
func (t *table) findHeader(l *layout, numeric []bool, expected []string) (header, first int, err error) {
	top := l.records[:min(len(l.records), mostTitleRows)]
	fits := func(r record) bool { return len(r.cells) >= max(l.width-1, min(l.width, 2)) }
	if header = namedRecord(top, fits, expected); header >= 0 {
		return header, header + 1, nil
	}
	most, tie, start := 0, -1, -1
	for i, r := range top {
		words, numbers, distinct := countCellKinds(r, numeric)
		title := 2*distinct <= min(l.width, 4) && numbers == 0 && l.width > 1 && (distinct < 2 || !filled(r.cells[len(r.cells)-1]))
		if !fits(r) || title || header >= 0 && isBracketed(r) {
			continue
		}
		if words == 0 && len(r.cells) >= l.width {
			if start < 0 {
				start = i
			}
			if numbers > 1 || distinct >= min(l.width, 3) { // less may be "Year,2024,," above the table
				break
			}
		} else if words > 0 && distinct > most {
			header, most, tie = i, distinct, -1
		} else if words > 0 && distinct == most && numbers == 0 {
			tie = i
			if l.width <= 2 { // in a wider table, a later line may yet have more names
				break
			}
		}
	}
	if tie >= 0 {
		a, b := top[header], top[tie]
		return 0, 0, t.refuseLine(b.line, "this line (%.40q) and line %d (%.40q) both look like a header; correct or remove one, or give the header's line as data.header",
			bytes.Join(b.cells, []byte(" ")), a.line, bytes.Join(a.cells, []byte(" ")))
	}
	if header >= 0 {
		return header, header + 1, nil
	}
	if start = max(start, 0); start > 0 && len(top[start-1].cells) == l.width-1 && fits(top[start-1]) {
		return start - 1, start, nil
	}
	lone, repeated := l.firstCells(start, numeric)
	switch {
	case isCounting(top[start].cells), !slices.Contains(numeric, true) && repeated == 0:
		return start, start + 1, nil
	case lone > 0 && repeated == 0:
		return 0, 0, t.refuseLine(top[start].line, "%.60q may be names or a row; set data.header=%d, or data.header=0 if there are no names",
			bytes.Join(top[start].cells, []byte{l.separator}), top[start].line)
	}
	return -1, start, nil
}

// namedRecord returns the first record with the most of the expected names, or -1.
func namedRecord(top []record, fits func(record) bool, expected []string) int {
	wanted := map[string]bool{}
	for _, name := range expected {
		wanted[foldName(name)] = name != "" && !isNumeral([]byte(name))
	}
	best, most := -1, 0
	for i, r := range top {
		found := 0
		for _, cell := range r.cells {
			if fits(r) && !isNumeral(cell) && wanted[foldName(textOf(cell))] {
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
func (l *layout) firstCells(start int, numeric []bool) (lone, repeated int) {
	for c, cell := range l.records[start].cells {
		if c >= l.width || numeric[c] || len(cell) == 0 {
			continue
		}
		seen := map[string]bool{}
		for _, r := range l.records[start+1:] {
			if c < len(r.cells) {
				seen[string(r.cells[c])] = true
			}
		}
		if seen[string(cell)] {
			repeated++
		} else if 10*len(seen) < len(l.records) {
			lone++
		}
	}
	return lone, repeated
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
func (t *table) name(header [][]byte, rows []record, width int) error {
	for width > 1 && (width > len(header) || len(header[width-1]) == 0) &&
		!slices.ContainsFunc(rows, func(r record) bool { return len(r.cells) >= width && filled(r.cells[width-1]) }) {
		width--
	}
	if header == nil {
		t.numberColumns(width)
		t.note("there is no header, so the columns go by their numbers; if there is one, give its line as data.header")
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
			return t.refuseLine(rows[0].line, "%d cells, but the header has %d names; name every column, and quote numbers with decimal commas if commas also separate them", width, len(header))
		}
		t.names = []string{""}
		t.note("the header is one name short, so the first column holds the rows' names")
	}
	for c, cell := range header {
		if c == 0 && len(cell) > 1 {
			cell = bytes.TrimPrefix(cell, []byte("#"))
		}
		name := textOf(cell)
		if name == "" && len(t.names) > 0 { // a first column without a name is an index
			name = "column " + strconv.Itoa(len(t.names)+1)
		}
		t.names = append(t.names, name)
	}
	return nil
}

// findNotation takes the decimal mark from the numbers that have only one reading.
func (t *table) findNotation(rows []record, separator byte, given string) error {
	points, commas := 0, 0
	var unclear word // the first number like 1.234
	for _, r := range rows {
		for _, cell := range r.cells {
			if !bytes.ContainsAny(cell, ".,") {
				continue
			}
			if point, comma := parsesAsNumber(cell); point && !comma {
				points++
			} else if comma && !point {
				commas++
			} else if point && unclear.line == 0 && bytes.ContainsRune(cell, '.') {
				unclear = word{text: string(cell), line: r.line}
			}
		}
	}
	t.notation = notation{comma: commas > points, grouped: (points == 0) != (commas == 0)}
	switch doubt := points+commas == 0 && unclear.line > 0; {
	case doubt && separator == ',' && t.key != keyTrain && given == "comma": // such a file has points, whatever the training file had
	case given != "" && (t.key == keyTrain || points+commas == 0): // another file may be written another way
		t.notation = notation{comma: given == "comma", grouped: true}
	case doubt && separator == ';' && t.key == keyTrain: // semicolons mostly come with decimal commas
		return t.refuseLine(unclear.line, "%s", whyNoNumber(unclear.text))
	case doubt && separator == '\t':
		t.note("the point in %s is taken for a decimal mark; if it parts thousands, set data.decimal=comma", unclear.text)
	}
	if t.notation.comma {
		t.note("numbers have decimal commas")
	}
	return nil
}
