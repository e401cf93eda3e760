// Package table reads a file of any supported format as one table: named columns, and rows of cells that are numbers or
// text. It knows how files are written, and nothing of what their columns are for.
//
// A format is one file here, whose start method sets the names and the function that yields a row. open.go tells the
// formats apart.
package table

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/settle-sim/settle/internal/setting"
)

// The limits on a table. docs/data.md states them.
const (
	MaxColumns   = 100_000
	MaxCells     = 500_000_000
	MaxRowBytes  = 16 << 20
	maxFileBytes = 8 << 30 // packed or unpacked

	// Arrays of numbers need no parsing, so they may be larger.
	MaxArrayRows, MaxArrayBytes = 500_000_000, 1 << 40
)

var (
	errWide  = fmt.Errorf("more than %d columns; check the line ends, or use fewer", MaxColumns)
	errLarge = fmt.Errorf("has more than %d cells; use a part of it", MaxCells)
)

// Form says how a table is written. Zero values leave that to the file.
type Form struct {
	Separator string // comma, semicolon, tab, pipe or space
	Decimal   string // point or comma
	Header    *int   // the line of the names, from 1; 0 for none
	Sheet     string // of a workbook
}

func (f Form) headerLine() int {
	if f.Header == nil {
		return 0
	}
	return *f.Header
}

// Options say what is known of a file before it is read.
type Options struct {
	Key, Path string // the setting and the file that errors name
	Form      Form
	Expected  []string // names that the caller will look for; a row that has some is the header
	// Later marks a file to test or predict on. Its Form is that of the training file, and yields to its own.
	Later      bool
	Guesses    bool // an unclear 1.234 has decimals, and unclear numbers at the top are a row
	NoLIBSVM   bool // cells such as 2:0.4 are text
	NoAmounts  bool // cells such as (0.5) below the header are units
	KeepOneHot bool // a one-hot array stays several columns
}

// Table is a file that is being read.
type Table struct {
	Names      []string     // "1", "2", … if there is no header
	Nominal    map[int]bool // the columns that the file itself declares to be categories
	Headerless bool
	Arrays     bool   // the names are those of an archive's arrays
	HasTest    bool   // the archive has arrays for testing too
	Sheet      string // the one that is read, if the workbook has several
	Notes      []string
	Line       int // where the last row began, or its number in a file that has no lines

	ctx      context.Context
	options  Options
	notation notation
	binary   bool     // the file has no lines
	arrays   []*array // of a NumPy file
	next     func() ([]Cell, error)
	release  func() error // what a format holds beside the file
	file     io.Closer
}

// Next returns a row's cells, which last until the next call, or io.EOF.
func (t *Table) Next() ([]Cell, error) { return t.next() }

// Close releases the file.
func (t *Table) Close() {
	if t.release != nil {
		_ = t.release() // Nothing was written.
	}
	if t.file != nil {
		_ = t.file.Close()
	}
}

// FromText returns a table of cells in memory.
func FromText(options Options, names []string, rows [][]string) *Table {
	t := &Table{Names: names, ctx: context.Background(), options: options}
	cells := make([]Cell, len(names))
	t.next = func() ([]Cell, error) {
		if t.Line == len(rows) {
			return nil, io.EOF
		}
		row := rows[t.Line]
		t.Line++
		if len(row) != len(names) {
			return nil, t.RefuseLine(t.Line, "%d cells, but %d names; give one cell per column", len(row), len(names))
		}
		for c, text := range row {
			cells[c] = t.notation.cell([]byte(strings.TrimSpace(text)))
		}
		return cells, nil
	}
	return t
}

// CheckRows refuses a table that has too many cells with so many rows. An array's header has been checked already.
func (t *Table) CheckRows(rows int) error {
	if t.arrays == nil && rows*len(t.Names) > MaxCells {
		return t.Refuse("%v", errLarge)
	}
	return nil
}

// Path returns the file's name, as the user gave it.
func (t *Table) Path() string { return t.options.Path }

// Decimal returns the mark for another file whose own numbers do not tell, or "".
func (t *Table) Decimal() string {
	if t.notation.comma {
		return "comma"
	}
	return t.options.Form.Decimal
}

// Note records a decision that the user should hear of.
func (t *Table) Note(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// Refuse returns an error that names the file.
func (t *Table) Refuse(format string, args ...any) error {
	return setting.Refuse(t.options.Key, "%s: %s", t.Path(), fmt.Sprintf(format, args...))
}

// RefuseLine returns an error that names the file and a line.
func (t *Table) RefuseLine(line int, format string, args ...any) error {
	if t.binary {
		return t.Refuse("row %d: %s", line, fmt.Sprintf(format, args...))
	}
	return setting.Refuse(t.options.Key, "%s:%d: %s", t.Path(), line, fmt.Sprintf(format, args...))
}

// RefuseCell returns an error that names the file, a line and a column.
func (t *Table) RefuseCell(line, column int, format string, args ...any) error {
	return t.RefuseLine(line, "column %d (%.60q): %s", column+1, t.Names[column], fmt.Sprintf(format, args...))
}

func (t *Table) refuseDamaged(cause any) error {
	return t.Refuse("is damaged (%v); copy it again", cause)
}

// numberColumns names the columns of a table that has no header.
func (t *Table) numberColumns(width int) {
	t.Headerless, t.Names = true, make([]string, width)
	for c := range t.Names {
		t.Names[c] = strconv.Itoa(c + 1)
	}
}

// partNames names the columns of a list of values: x.1, x.2, …, or x if there is only one.
func partNames(name string, width int) []string {
	if width == 1 {
		return []string{name}
	}
	names := make([]string, width)
	for c := range names {
		names[c] = name + "." + strconv.Itoa(c+1)
	}
	return names
}
