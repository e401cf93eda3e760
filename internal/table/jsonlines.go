package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxNesting = 32
	// JSON has no comments, but people add them, and paste Markdown's fences.
	jsonComments = "#/`"
)

var (
	jsonStart = regexp.MustCompile(`^(\{\s*("|\}|$)|\[\s*([{\[]|$)|\[\s*["\d-].*\]$)`)
	// Python's json module writes NaN and Infinity, although JSON lacks them. Strings are matched to be passed over.
	pythonNumbers = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|Infinity`)
	jsonNumbers   = map[string]string{"NaN": "null", "Infinity": "1e999"}
	errNotRecord  = errors.New("is not one whole JSON object; save a row on each line, as pandas does with to_json(orient=\"records\", lines=True)")
)

func isJSON(head [][]byte) bool { return jsonStart.Match(firstContent(head, jsonComments)) }

// jsonLines reads an object from each line. The keys of inner objects and the places in lists become a.b and a.1.
type jsonLines struct {
	*Table
	columns map[string]int
	closed  bool // no more columns may appear
	cells   []Cell
	lines   []int  // where each column last had a value
	after   int    // the column that is likely to come next
	path    []byte // the name of the value that is being read
	text    []byte // of the row's strings
}

// startJSONLines takes the columns from the first lines, and then goes back to the start.
func (t *Table) startJSONLines(r *records) error {
	j := &jsonLines{Table: t, columns: map[string]int{}}
	rows, endings := 0, map[int]int{}
	for head := (records{head: r.head}); ; rows++ {
		if _, err := j.readRow(&head); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		endings[j.after-1]++
	}
	byColumn := !slices.ContainsFunc(t.Names, func(name string) bool { return !strings.Contains(name, ".") })
	if len(t.Names) == 0 || rows == 1 && byColumn && !t.options.Later { // as pandas writes by default
		return t.RefuseLine(1, "%v", errNotRecord)
	}
	for c := range t.Names { // The key that ends most lines is the last column, even if others appear after it.
		if 2*endings[c] > rows {
			j.moveLast(c)
			break
		}
	}
	j.closed = true
	clear(j.lines)
	t.next = func() ([]Cell, error) { return j.readRow(r) }
	return nil
}

func (j *jsonLines) moveLast(c int) {
	name := j.Names[c]
	j.Names = append(slices.Delete(j.Names, c, c+1), name)
	for c, name := range j.Names {
		j.columns[name] = c
	}
}

func (j *jsonLines) readRow(r *records) ([]Cell, error) {
	line, err := j.readContent(r, jsonComments)
	if err != nil {
		return nil, err
	}
	text := string(line)
	if strings.Contains(text, "NaN") || strings.Contains(text, "Infinity") {
		text = pythonNumbers.ReplaceAllStringFunc(text, func(match string) string { return cmp.Or(jsonNumbers[match], match) })
	}
	if line[0] != '{' || isTooDeep(line) || !gjson.Valid(text) {
		return nil, j.RefuseLine(j.Line, "%v", errNotRecord)
	}
	for c := range j.cells {
		j.cells[c] = missingCell
	}
	j.after, j.path, j.text = 0, j.path[:0], j.text[:0]
	if err := j.readInner(gjson.Parse(text), 0); err != nil {
		return nil, j.RefuseLine(j.Line, "%v", err)
	}
	return j.cells, nil
}

// isTooDeep spares the stack a line with more objects and lists than a row may have columns.
func isTooDeep(line []byte) bool {
	return len(line) > MaxColumns && bytes.Count(line, []byte("["))+bytes.Count(line, []byte("{")) > MaxColumns
}

// readInner reads each value of an object or a list.
func (j *jsonLines) readInner(outer gjson.Result, depth int) (err error) {
	if depth > maxNesting {
		return fmt.Errorf("is nested more than %d deep; flatten it", maxNesting)
	}
	if depth > 0 {
		j.path = append(j.path, '.')
	}
	start, isList := len(j.path), outer.IsArray()
	outer.ForEach(func(key, value gjson.Result) bool {
		if isList {
			j.path = strconv.AppendInt(j.path[:start], int64(key.Num)+1, 10)
		} else {
			j.path = append(j.path[:start], key.Str...)
		}
		if value.Type == gjson.JSON {
			err = j.readInner(value, depth+1)
		} else {
			err = j.set(value)
		}
		return err == nil
	})
	return err
}

// set puts a value in the column that j.path names.
func (j *jsonLines) set(value gjson.Result) error {
	c, known := j.after, j.after < len(j.Names) && j.Names[j.after] == string(j.path)
	if !known {
		c, known = j.columns[string(j.path)]
	}
	switch {
	case !known && j.closed && (value.Type == gjson.Null || j.options.Later && !j.isExpected()):
		return nil
	case !known && j.closed:
		return fmt.Errorf("the key %.60q is in none of the first lines; add it to the first, with the value null", j.path)
	case !known && len(j.Names) == MaxColumns:
		return errWide
	case !known:
		c = len(j.Names)
		j.columns[string(j.path)] = c
		j.Names, j.cells, j.lines = append(j.Names, string(j.path)), append(j.cells, missingCell), append(j.lines, 0)
	case j.lines[c] == j.Line:
		return fmt.Errorf("has the key %.60q twice; remove one", j.path)
	}
	j.after, j.lines[c] = c+1, j.Line
	switch value.Type {
	case gjson.Number:
		j.cells[c] = numberCell(value.Num)
	case gjson.Null:
	default:
		start := len(j.text)
		j.text = append(j.text, strings.TrimSpace(value.String())...)
		j.cells[c] = notation{}.cell(j.text[start:])
	}
	return nil
}

func (j *jsonLines) isExpected() bool { return slices.Contains(j.options.Expected, string(j.path)) }
