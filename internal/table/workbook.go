package table

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/settle-sim/settle/internal/setting"
)

// shownAsDate matches what a date or time format makes of a number.
var shownAsDate = regexp.MustCompile(`(?i)\d[-/:]\d|\d\.\d\d?\.\d|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|年`)

// sheet yields the rows of a worksheet that are not blank.
type sheet struct {
	rows  *excelize.Rows
	shown bool // cells come as the spreadsheet shows them, and not with all their digits
	line  int
}

func (s *sheet) read() (record, error) {
	for s.rows.Next() {
		s.line++
		texts, err := s.rows.Columns(excelize.Options{RawCellValue: !s.shown})
		if err != nil {
			return record{}, err
		}
		r := record{make([][]byte, len(texts)), s.line, s.line}
		for c, text := range texts {
			r.cells[c] = []byte(strings.TrimSpace(text))
		}
		if slices.ContainsFunc(r.cells, filled) && !isComment(r.cells[0]) {
			return r, nil
		}
	}
	return record{}, cmp.Or(s.rows.Error(), io.EOF)
}

// workbook reads one sheet of an .xlsx file.
type workbook struct {
	*Table
	book     *excelize.File
	sheet    *sheet
	head     []record
	margin   int          // empty columns on the left
	dates    map[int]bool // the columns whose numbers are days
	from1904 bool
	cells    []Cell
}

func (t *Table) startWorkbook(ctx context.Context, file io.Reader) error {
	// With equal limits, nothing is unpacked to temporary files.
	book, err := excelize.OpenReader(Cancellable(ctx, file), excelize.Options{UnzipSizeLimit: maxFileBytes, UnzipXMLSizeLimit: maxFileBytes})
	if err != nil {
		return t.refuseDamaged(err)
	}
	t.release, t.binary = book.Close, true
	w := &workbook{Table: t, book: book}
	name, err := w.chooseSheet()
	if err != nil {
		return err
	}
	w.sheet, w.head, err = w.openSheet(name, false, sampleLines)
	if err != nil {
		return err
	}
	if len(w.head) == 0 {
		return t.Refuse("the sheet %q is empty from the header on; check data.sheet and data.header", name)
	}
	if err := cmp.Or(w.findDates(name), w.findNames()); err != nil {
		return err
	}
	w.cells = make([]Cell, len(t.Names))
	t.next = func() ([]Cell, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return w.readRow()
	}
	return nil
}

// openSheet reads a sheet's first rows, from the header's line on.
func (w *workbook) openSheet(name string, shown bool, most int) (s *sheet, head []record, _ error) {
	rows, err := w.book.Rows(name)
	if err != nil {
		return nil, nil, w.refuseDamaged(err)
	}
	s = &sheet{rows: rows, shown: shown}
	for size := 0; len(head) < most && w.needsMore(len(head), size); {
		r, err := s.read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, w.refuseDamaged(err)
		}
		if r.line >= w.options.Form.headerLine() {
			head, size = append(head, r), size+8*len(r.cells)
		}
	}
	return s, head, nil
}

// chooseSheet takes the one that was named, or else the only one that has a table.
func (w *workbook) chooseSheet() (string, error) {
	all, wanted := w.book.GetSheetList(), w.options.Form.Sheet
	if i := slices.IndexFunc(all, func(name string) bool { return strings.EqualFold(name, wanted) }); i >= 0 {
		w.Sheet = all[i]
		return all[i], nil
	}
	if wanted != "" && !w.options.Later {
		return "", setting.Refuse("data.sheet", "%s has no sheet %q; give one of %q", w.Path(), wanted, all)
	}
	var filled, tables []string
	for _, name := range all {
		if visible, _ := w.book.GetSheetVisible(name); !visible {
			continue
		}
		_, head, err := w.openSheet(name, false, mostTitleRows)
		if err != nil || len(head) == 0 { // A chart's sheet has no rows to read.
			continue
		}
		filled = append(filled, name)
		if slices.ContainsFunc(head, func(r record) bool { return len(r.cells) > 1 && slices.ContainsFunc(r.cells, IsNumeral) }) {
			tables = append(tables, name)
		}
	}
	if tables == nil {
		tables = filled
	}
	switch {
	case len(tables) == 0:
		return "", w.Refuse("is empty; it needs rows of data")
	case len(tables) > 1 && w.options.Later:
		return "", w.Refuse("has tables on the sheets %q; save the one to use as a file of its own", tables)
	case len(tables) > 1:
		return "", w.Refuse("has tables on the sheets %q; choose one with data.sheet", tables)
	case len(filled) > 1:
		w.Sheet = tables[0]
		w.Note("the table is on the sheet %q; data.sheet chooses another", w.Sheet)
	}
	return tables[0], nil
}

// findDates compares the first rows with how they are shown, as a workbook keeps a date as a number with a format.
func (w *workbook) findDates(name string) error {
	_, shown, err := w.openSheet(name, true, 2*mostTitleRows)
	if err != nil {
		return err
	}
	byLine, votes := map[int][][]byte{}, map[int]int{}
	for _, r := range shown {
		byLine[r.line] = r.cells
	}
	for _, r := range w.head {
		for c, text := range byLine[r.line] {
			switch {
			case c >= len(r.cells) || !IsNumeral(r.cells[c]):
			case shownAsDate.Match(text) && !IsNumeral(text):
				votes[c]++
			default:
				votes[c]--
			}
		}
	}
	w.dates = map[int]bool{}
	for c, count := range votes {
		w.dates[c] = count > 0
	}
	properties, err := w.book.GetWorkbookProps()
	w.from1904 = err == nil && properties.Date1904 != nil && *properties.Date1904
	return nil
}

// findNames seeks the header as in a text table, and leaves the rows below it in w.head.
func (w *workbook) findNames() error {
	width := 0
	w.margin = MaxColumns
	for _, r := range w.head {
		w.margin, width = min(w.margin, slices.IndexFunc(r.cells, filled)), max(width, len(r.cells))
	}
	s := sample{width: width - w.margin}
	for _, r := range w.head {
		padded := make([][]byte, s.width)
		copy(padded, r.cells[w.margin:])
		s.records = append(s.records, record{padded, r.line, r.end})
	}
	names, rows, _, err := w.findRows(s)
	if err != nil {
		return err
	}
	w.head = w.head[len(w.head)-len(rows):]
	return w.name(names, rows, s.width)
}

func (w *workbook) nextRecord() (record, error) {
	if len(w.head) == 0 {
		return w.sheet.read()
	}
	r := w.head[0]
	w.head = w.head[1:]
	return r, nil
}

func (w *workbook) readRow() ([]Cell, error) {
	r, err := w.nextRecord()
	if errors.Is(err, io.EOF) {
		return nil, err
	} else if err != nil {
		return nil, w.refuseDamaged(err)
	}
	w.Line = r.line
	for c := range w.cells {
		w.cells[c] = missingCell
	}
	for at, text := range r.cells {
		if !filled(text) {
			continue
		}
		c := at - w.margin
		if c < 0 || c >= len(w.cells) {
			return nil, w.RefuseLine(r.line, "%.40q lies outside the table's %d columns; remove it, or name its column", text, len(w.cells))
		}
		w.cells[c] = notation{}.cell(text)
		if w.dates[at] && w.cells[c].Text == nil {
			if day, err := excelize.ExcelDateToTime(w.cells[c].Number, w.from1904); err == nil {
				w.cells[c] = timeCell(day)
			}
		}
	}
	return w.cells, nil
}

// timeCell writes a time as a CSV file would have it.
func timeCell(t time.Time) Cell {
	return textCell([]byte(strings.TrimSuffix(t.UTC().Format("2006-01-02 15:04:05.999999999"), " 00:00:00")))
}
