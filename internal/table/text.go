package table

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The start of a file, from which its form is told.
const sampleLines, sampleBytes, leastLines = 1000, 1 << 18, 60

// startText reads the first lines of a text file, which tell its format.
func (t *Table) startText(contents io.Reader) error {
	r := &records{rest: bufio.NewScanner(transform.NewReader(contents, unicode.BOMOverride(transform.Nop)))}
	r.rest.Buffer(make([]byte, 1<<16), MaxRowBytes)
	r.rest.Split(new(lineEnds).scan)
	var head [][]byte
	for size := 0; t.needsMore(len(head), size); {
		line, err := t.readLine(r)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if len(head) == 0 && bytes.IndexByte(line, 0) >= 0 {
			return t.Refuse("is not text, or is UTF-16 without a byte-order mark; save it as CSV, and for IDX files give their folder")
		}
		head, size = append(head, bytes.Clone(line)), size+len(line)
	}
	r.head, r.line = head, 0
	switch {
	case t.options.Form.Separator != "":
	case isARFF(head):
		return t.startARFF(r)
	case isJSON(head):
		return t.startJSONLines(r)
	case isLIBSVM(head) && !t.options.NoLIBSVM:
		return t.startLIBSVM(r)
	}
	return t.startSeparated(r)
}

// needsMore reports whether so many lines, of that many bytes, are too few to tell a file's form.
func (t *Table) needsMore(lines, size int) bool {
	lines -= t.options.Form.headerLine()
	return lines < sampleLines && size < MaxRowBytes && (size < sampleBytes || lines < leastLines)
}

// readLine returns r's next line, and makes it the table's.
func (t *Table) readLine(r *records) ([]byte, error) {
	line, err := r.readLine()
	t.Line = r.line
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, t.RefuseLine(t.Line, "%v", err)
	}
	return line, err
}

// readContent returns the next line, trimmed, that is neither blank nor starts with one of the marks of comments.
func (t *Table) readContent(r *records, comments string) ([]byte, error) {
	for {
		line, err := t.readLine(r)
		line = bytes.TrimSpace(line)
		if err != nil || len(line) > 0 && strings.IndexByte(comments, line[0]) < 0 {
			return line, err
		}
	}
}

// firstContent is [Table.readContent] for the first of some lines. It returns nil if there is none.
func firstContent(head [][]byte, comments string) []byte {
	line, _ := new(Table).readContent(&records{head: head}, comments)
	return line
}

// startSeparated reads CSV and its kin.
func (t *Table) startSeparated(r *records) error {
	top, separator, err := t.chooseSeparator(r.head)
	if err != nil {
		return err
	}
	names, rows, skip, err := t.findRows(top)
	if err != nil {
		return err
	}
	if names == nil && t.options.Form.Header == nil && skip > 0 {
		names = namesInComment(r.head[skip-1], separator, top.width)
	}
	if err := cmp.Or(t.findNotation(rows, separator, top.width), t.name(names, rows, top.width)); err != nil {
		return err
	}
	r.head, r.line, r.separator = r.head[skip:], skip, separator
	cells := make([]Cell, len(t.Names))
	t.next = func() ([]Cell, error) {
		texts, err := t.readSeparated(r)
		for c, text := range texts {
			cells[c] = t.notation.cell(text)
		}
		return cells, err
	}
	return nil
}

// readSeparated returns the next row that has a cell for each column.
func (t *Table) readSeparated(r *records) ([][]byte, error) {
	for width := len(t.Names); ; r.skipComment(t.Line) {
		cells, at, err := r.read()
		t.Line = at
		switch {
		case errors.Is(err, io.EOF):
			if r.comments > 0 {
				t.Note("comments among the rows are skipped: %d, from line %d; quote a first cell that starts with #", r.comments, r.firstComment)
			}
			return nil, err
		case err != nil:
			return nil, t.RefuseLine(at, "%v", err)
		case len(cells) >= width && !slices.ContainsFunc(cells[width:], filled):
			return cells[:width], nil
		case !bytes.HasPrefix(cells[0], []byte("#")) || IsGap(string(cells[0])):
			return nil, t.RefuseLine(at, "%d cells, starting with %.40q, but the table has %d columns separated by %s; give each row one cell per column, quote cells that hold the separator, and start any other line with \"# \"",
				len(cells), Text(cells[0]), width, separatorName(r.separator))
		}
	}
}

// namesInComment returns the names in a comment just above the rows, where NumPy writes them, or nil.
func namesInComment(line []byte, separator byte, width int) [][]byte {
	r := records{separator: separator}
	if !isComment(line) || r.split(bytes.TrimLeft(line, "#")) != nil || len(r.cells) != width || width == 1 || slices.ContainsFunc(r.cells, IsNumeral) {
		return nil
	}
	return r.cells
}
