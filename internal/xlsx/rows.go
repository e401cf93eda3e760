package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// The size of Excel's grid.
const maxRows, maxColumns = 1 << 20, 1 << 14

// Cell is one that is not blank.
type Cell struct {
	Column int    // from 0
	Text   []byte // trimmed; a number has all its digits, and a formula gives its saved value
	IsDate bool   // it is a number that is shown as a date or a time; see [Book.Time]
}

// Rows reads a sheet.
type Rows struct {
	Number int // of the last row that was read, from 1

	book     *Book
	tags     tags
	contents io.Closer
	cells    []Cell
	text     []byte // of the row's cells, but for shared strings
	column   int    // of the last cell, from 1
}

// Rows opens a sheet, which is unpacked as it is read.
func (b *Book) Rows(sheet Sheet) (*Rows, error) {
	contents, err := b.open(sheet.part)
	if err != nil {
		return nil, err
	}
	return &Rows{book: b, tags: tags{source: contents}, contents: contents}, nil
}

// Close releases the sheet.
func (r *Rows) Close() error { return r.contents.Close() }

// Next returns the cells of a row from left to right, or io.EOF. They last until the next call, and may be none.
func (r *Rows) Next() ([]Cell, error) {
	t := &r.tags
	for !t.ends("sheetData") {
		if err := t.next(); err != nil {
			return nil, err
		}
		if t.starts("row") {
			return r.readRow()
		}
	}
	if err := t.finish(); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

func (r *Rows) readRow() ([]Cell, error) {
	t, number := &r.tags, r.Number+1
	for _, a := range t.attributes {
		if string(a.name) == "r" {
			number = index(a.value)
		}
	}
	if number <= r.Number || number > maxRows {
		return nil, fmt.Errorf("the row after row %d is out of order, or past row %d", r.Number, maxRows)
	}
	r.Number, r.column, r.cells, r.text = number, 0, r.cells[:0], r.text[:0]
	for !t.ends("row") {
		err := t.next()
		if err == nil && t.starts("c") {
			err = r.readCell()
		}
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", number, err)
		}
	}
	size := 0
	for _, c := range r.cells {
		size += len(c.Text)
	}
	if size > maxText {
		return nil, errLong
	}
	return r.cells, nil
}

func (r *Rows) readCell() error {
	column, style, isNumber, isShared := r.column+1, 0, true, false
	for _, a := range r.tags.attributes {
		switch string(a.name) {
		case "r":
			column = columnOf(a.value)
		case "s":
			style = index(a.value)
		case "t":
			isNumber, isShared = string(a.value) == "n", string(a.value) == "s"
		}
	}
	if column <= r.column || column > maxColumns {
		return fmt.Errorf("a cell is out of order, or past column %d", maxColumns)
	}
	r.column = column
	text, err := r.readValue()
	if err != nil {
		return err
	}
	if isShared && len(text) > 0 {
		i := index(text)
		if i < 0 || i >= len(r.book.shared.ends) {
			return errors.New("a cell refers to a text that the workbook lacks")
		}
		text = r.book.shared.at(i)
	}
	if len(text) > 0 {
		dates := r.book.dateStyles
		r.cells = append(r.cells, Cell{column - 1, text, isNumber && style >= 0 && style < len(dates) && dates[style]})
	}
	return nil
}

// readValue returns the trimmed contents of the cell that has just opened.
func (r *Rows) readValue() ([]byte, error) {
	t, start := &r.tags, len(r.text)
	if number, ok := t.cutPlainValue(); ok {
		r.text = append(r.text, number...)
		if len(r.text) > maxText {
			return nil, errLong
		}
		return r.text[start:], nil
	}
	for !t.ends("c") {
		err := t.next()
		switch {
		case err != nil:
		case t.starts("v") && len(r.text) == start:
			r.text, err = t.appendContents(r.text)
		case t.starts("is"):
			r.text, err = t.appendString(r.text[:start], "is")
		}
		if err != nil {
			return nil, err
		}
	}
	return bytes.TrimSpace(r.text[start:]), nil
}

// cutPlainValue is a short cut through the rest of a cell that is only <v>1.5</v></c>, as nearly all are.
func (t *tags) cutPlainValue() ([]byte, bool) {
	const opening, closing = "<v>", "</v></c>"
	rest := t.rest
	if t.closes || len(rest) < len(opening) || string(rest[:len(opening)]) != opening {
		return nil, false
	}
	end := len(opening)
	for end < len(rest) && rest[end] >= '+' && rest[end] <= '9' {
		end++
	}
	if len(rest) < end+len(closing) || string(rest[end:end+len(closing)]) != closing {
		return nil, false
	}
	t.rest = rest[end+len(closing):]
	return rest[len(opening):end], true
}

// index reads up to nine digits, and returns -1 for anything else.
func index(digits []byte) (n int) {
	if len(digits) == 0 || len(digits) > 9 {
		return -1
	}
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			return -1
		}
		n = 10*n + int(digit-'0')
	}
	return n
}

// columnOf returns 28 for AB7, and 0 if there is no letter.
func columnOf(reference []byte) (column int) {
	for _, b := range reference {
		letter := b | ('a' - 'A')
		if letter < 'a' || letter > 'z' || column > maxColumns {
			break
		}
		column = 26*column + int(letter-'a') + 1
	}
	return column
}
