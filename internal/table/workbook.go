package table

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zip"

	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/internal/xlsx"
)

// sheetRow is a row of a worksheet that is not blank.
type sheetRow struct {
	cells []xlsx.Cell
	line  int
}

// width is the number of columns up to the row's last cell.
func (r sheetRow) width() int { return r.cells[len(r.cells)-1].Column + 1 }

// workbook reads one sheet of an .xlsx file.
type workbook struct {
	*Table
	book   *xlsx.Book
	rows   *xlsx.Rows
	head   []sheetRow // rows that have been read ahead
	margin int        // empty columns on the left
	dates  []bool     // the columns whose numbers are days
	cells  []Cell
}

func (t *Table) startWorkbook(entries []*zip.File) error {
	book, err := xlsx.Open(entries)
	if err != nil {
		return t.refuseDamaged(err)
	}
	w := &workbook{Table: t, book: book}
	t.release, t.binary = w.closeSheet, true
	sheet, err := w.chooseSheet()
	if err != nil {
		return err
	}
	if err := w.openSheet(sheet, sampleLines); err != nil {
		return err
	}
	if len(w.head) == 0 {
		return t.Refuse("the sheet %q is empty from the header on; check data.sheet and data.header", sheet.Name)
	}
	if err := w.findNames(); err != nil {
		return err
	}
	w.findDates()
	w.cells, t.next = make([]Cell, len(t.Names)), w.readRow
	return nil
}

func (w *workbook) closeSheet() error {
	if w.rows == nil {
		return nil
	}
	return w.rows.Close()
}

// openSheet reads a sheet's first rows into w.head, from the header's line on.
func (w *workbook) openSheet(sheet xlsx.Sheet, most int) (err error) {
	_ = w.closeSheet() // Nothing was written.
	w.head = nil
	w.rows, err = w.book.Rows(sheet)
	if err != nil {
		return w.refuseDamaged(err)
	}
	for size := 0; len(w.head) < most && w.needsMore(len(w.head), size); {
		r, err := w.readSheet()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if r.line < w.options.Form.headerLine() {
			continue
		}
		r.cells = slices.Clone(r.cells)
		for i := range r.cells {
			r.cells[i].Text = bytes.Clone(r.cells[i].Text)
			size += len(r.cells[i].Text) / 8 // Long texts must not fill the memory, but tell no more than short ones.
		}
		w.head, size = append(w.head, r), size+8*r.width()
	}
	return nil
}

// readSheet returns the next row that is neither blank nor a comment.
func (w *workbook) readSheet() (sheetRow, error) {
	for w.ctx.Err() == nil {
		cells, err := w.rows.Next()
		switch {
		case errors.Is(err, io.EOF):
			return sheetRow{}, err
		case err != nil:
			return sheetRow{}, w.refuseDamaged(err)
		case len(cells) > 0 && (cells[0].Column > 0 || !isComment(cells[0].Text)):
			return sheetRow{cells, w.rows.Number}, nil
		}
	}
	return sheetRow{}, w.ctx.Err()
}

// chooseSheet takes the one that was named, or else the only one that has a table.
func (w *workbook) chooseSheet() (none xlsx.Sheet, _ error) {
	all, wanted := w.book.Sheets, w.options.Form.Sheet
	if i := slices.IndexFunc(all, func(s xlsx.Sheet) bool { return strings.EqualFold(s.Name, wanted) }); i >= 0 {
		w.Sheet = all[i].Name
		return all[i], nil
	}
	if wanted != "" && !w.options.Later {
		return none, setting.Refuse("data.sheet", "%s has no sheet %q; give one of %q", w.Path(), wanted, sheetNames(all))
	}
	var filled, tables []xlsx.Sheet
	for _, sheet := range all {
		if sheet.Hidden {
			continue
		}
		if err := w.openSheet(sheet, mostTitleRows); err != nil {
			return none, err
		}
		if len(w.head) > 0 {
			filled = append(filled, sheet)
		}
		if slices.ContainsFunc(w.head, isTableRow) {
			tables = append(tables, sheet)
		}
	}
	if tables == nil {
		tables = filled
	}
	switch {
	case len(tables) == 0:
		return none, w.Refuse("is empty; it needs rows of data")
	case len(tables) > 1 && w.options.Later:
		return none, w.Refuse("has tables on the sheets %q; save the one to use as a file of its own", sheetNames(tables))
	case len(tables) > 1:
		return none, w.Refuse("has tables on the sheets %q; choose one with data.sheet", sheetNames(tables))
	case len(filled) > 1:
		w.Sheet = tables[0].Name
		w.Note("the table is on the sheet %q; data.sheet chooses another", w.Sheet)
	}
	return tables[0], nil
}

func isTableRow(r sheetRow) bool {
	return r.width() > 1 && slices.ContainsFunc(r.cells, func(c xlsx.Cell) bool { return IsNumeral(c.Text) })
}

func sheetNames(sheets []xlsx.Sheet) (names []string) {
	for _, s := range sheets {
		names = append(names, s.Name)
	}
	return names
}

// findNames seeks the header as in a text table, and leaves the rows below it in w.head.
func (w *workbook) findNames() error {
	width := 0
	w.margin = MaxColumns
	for _, r := range w.head {
		w.margin, width = min(w.margin, r.cells[0].Column), max(width, r.width())
	}
	s := sample{width: width - w.margin}
	for _, r := range w.head {
		padded := make([][]byte, s.width)
		for _, c := range r.cells {
			padded[c.Column-w.margin] = c.Text
		}
		s.records = append(s.records, record{padded, r.line, r.line})
	}
	names, rows, _, err := w.findRows(s)
	if err != nil {
		return err
	}
	w.head = w.head[len(w.head)-len(rows):]
	return w.name(names, rows, s.width)
}

// findDates marks the columns whose first numbers are mostly shown as dates, as some cells may have lost their format.
func (w *workbook) findDates() {
	votes := map[int]int{}
	for _, r := range w.head {
		for _, c := range r.cells {
			if c.IsDate {
				votes[c.Column-w.margin]++
			} else if IsNumeral(c.Text) {
				votes[c.Column-w.margin]--
			}
		}
	}
	w.dates = make([]bool, len(w.Names))
	for c := range w.dates {
		w.dates[c] = votes[c] > 0
	}
}

func (w *workbook) nextRow() (sheetRow, error) {
	if len(w.head) == 0 {
		return w.readSheet()
	}
	r := w.head[0]
	w.head = w.head[1:]
	return r, nil
}

func (w *workbook) readRow() ([]Cell, error) {
	r, err := w.nextRow()
	if err != nil {
		return nil, err
	}
	w.Line = r.line
	for c := range w.cells {
		w.cells[c] = missingCell
	}
	for _, given := range r.cells {
		c := given.Column - w.margin
		if c < 0 || c >= len(w.cells) {
			return nil, w.RefuseLine(r.line, "%.40q lies outside the table's %d columns; remove it, or name its column", given.Text, len(w.cells))
		}
		w.cells[c] = notation{}.cell(given.Text)
		if days := w.cells[c].Number; (given.IsDate || w.dates[c]) && !math.IsNaN(days) {
			if day, ok := w.book.Time(days); ok {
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
