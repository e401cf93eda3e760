package table

import (
	"bytes"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
)

// A line of a table such as "3 10:30" has the same form, and so a leading zero or a falling index tells against LIBSVM.
var libsvmLine = regexp.MustCompile(`^([-+.,\deE]+)?(\s+qid:\d+)?((^|\s+)(0|[1-9]\d*):[-+]?(\d\.?|[1-9]\d+\.?|\d*\.\d+|(?i:nan|inf))([eE][-+]?\d+)?)*\s*(#.*)?$`)

// isLIBSVM reports whether the first lines are all a label and pairs like 2:0.4.
func isLIBSVM(head [][]byte) (pairs bool) {
	const enough = 20
	for _, line := range head[:min(len(head), enough)] {
		if len(line) > 1<<10 { // The first pairs tell.
			line = line[:max(bytes.LastIndexAny(line[:1<<10], " \t"), 1)]
		}
		if !libsvmLine.Match(bytes.TrimSpace(line)) {
			return false
		}
		content, _, _ := bytes.Cut(line, []byte("#"))
		pairs = pairs || bytes.IndexByte(content, ':') >= 0
	}
	return pairs
}

// sparseRow is a line of a LIBSVM file.
type sparseRow struct {
	line    int
	label   float64
	indices []int32
	values  []float64
}

// startLIBSVM reads the whole file, as only its highest index tells its width. Columns are named by their indices, and
// the label is last.
func (t *Table) startLIBSVM(r *records) error {
	lowest, highest := 1, 0
	for _, name := range t.options.Expected { // A later file need not mention each of the training file's columns.
		if index, err := strconv.Atoi(name); err == nil && t.options.Later && index >= 0 && index < MaxColumns {
			lowest, highest = min(lowest, index), max(highest, index)
		}
	}
	var rows []sparseRow
	for {
		line, err := t.readContent(r, "#")
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		row, err := t.parseSparse(line)
		if err != nil {
			return err
		}
		rows = append(rows, row)
		if n := len(row.indices); n > 0 {
			lowest, highest = min(lowest, int(row.indices[0])), max(highest, int(row.indices[n-1]))
		}
		if len(rows)*(highest-lowest+2) > MaxCells {
			return t.Refuse("%v", errLarge)
		}
	}
	for index := lowest; index <= highest; index++ {
		t.Names = append(t.Names, strconv.Itoa(index))
	}
	t.Names = append(t.Names, "label")
	cells := make([]Cell, len(t.Names))
	t.next = func() ([]Cell, error) {
		if len(rows) == 0 {
			return nil, io.EOF
		}
		row := rows[0]
		rows[0] = sparseRow{} // Its memory is free for the caller's copy.
		rows, t.Line = rows[1:], row.line
		clear(cells)
		for i, index := range row.indices {
			cells[int(index)-lowest] = numberCell(row.values[i])
		}
		cells[len(cells)-1] = numberCell(row.label)
		return cells, nil
	}
	return nil
}

func (t *Table) parseSparse(line []byte) (sparseRow, error) {
	line, _, _ = bytes.Cut(line, []byte("#"))
	pairs := min(bytes.Count(line, []byte(":")), MaxColumns)
	row := sparseRow{line: t.Line, label: math.NaN(), indices: make([]int32, 0, pairs), values: make([]float64, 0, pairs)}
	if label, rest := cutWord(line); !slices.Contains(label, ':') {
		v, ok := notation{}.parse(label)
		if !ok {
			return row, t.RefuseLine(t.Line, "the label %.40q is not one number; give each row one, or save several labels as columns of a CSV file", label)
		}
		row.label, line = v, rest
	}
	for last := -1; len(line) > 0; {
		var pair []byte
		pair, line = cutWord(line)
		name, text, _ := bytes.Cut(pair, []byte(":"))
		if string(name) == "qid" {
			continue
		}
		index, indexErr := strconv.Atoi(string(name))
		v, valueErr := strconv.ParseFloat(string(text), 64)
		switch {
		case indexErr != nil || valueErr != nil || index < 0:
			return row, t.RefuseLine(t.Line, "%.40q is not an index and a value, like 2:0.4; correct it", pair)
		case index <= last:
			return row, t.RefuseLine(t.Line, "the index %d follows %d; LIBSVM's indices must rise, and for a table set data.separator=space", index, last)
		case index >= MaxColumns-1:
			return row, t.RefuseLine(t.Line, "the index %d makes more than %d columns; use fewer features", index, MaxColumns)
		}
		row.indices, row.values, last = append(row.indices, int32(index)), append(row.values, v), index
	}
	return row, nil
}
