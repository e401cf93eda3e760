package wiring

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/internal/table"
)

// File is a table with a row for each synapse: the parent's unit, the child's unit, and perhaps a weight.
type File struct {
	Key, Path string // the setting and the file that errors name
	// First is the number of a node's first unit: 0 or 1. If it is nil, the file must show which.
	First *int
}

// The roles of a file's columns, in the order of a file that has no header.
const (
	fromColumn = iota
	toColumn
	weightColumn
)

// columnNames are those that each role may have.
var columnNames = [...][]string{
	fromColumn:   {"from", "source", "src", "pre", "presynaptic", "parent"},
	toColumn:     {"to", "target", "dst", "destination", "post", "postsynaptic", "child"},
	weightColumn: {"weight", "weights", "w", "strength"},
}

// synapse is one row of a file.
type synapse struct {
	units  [2]int32 // by role, as the file numbers them
	line   int32
	weight float64
}

// reader turns a table into a wiring.
type reader struct {
	*table.Table
	edge     Edge
	columns  []int // by role
	synapses []synapse
}

// Read returns the file's wiring of e, and what was assumed about it.
func (f File) Read(ctx context.Context, e Edge) (w *Wiring, notes []string, err error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, nil, setting.Refuse(f.Key, "%v; name a table of synapses, with the columns from, to and perhaps weight", err)
	}
	t, err := table.Open(ctx, file, table.Options{Key: f.Key, Path: f.Path, NoLIBSVM: true, KeepOneHot: true})
	if err != nil {
		return nil, nil, err
	}
	defer t.Close()
	r := &reader{Table: t, edge: e}
	if err := r.findColumns(); err != nil {
		return nil, nil, err
	}
	if err := r.readRows(); err != nil {
		return nil, nil, err
	}
	var first int
	if f.First != nil {
		first = *f.First
	} else if first, err = r.findFirst(); err != nil {
		return nil, nil, err
	}
	w, err = r.wiring(int32(first))
	return w, t.Notes, err
}

func (r *reader) findColumns() error {
	if width := len(r.Names); r.Headerless {
		if width != 2 && width != 3 {
			return r.Refuse("has %d columns and no header; give each synapse a row of from, to and perhaps weight, or name those columns", width)
		}
		r.columns = []int{fromColumn, toColumn, weightColumn}[:width]
		return nil
	}
	if slices.Equal(r.Names, []string{"0", "1", "2"}) {
		return r.Refuse("its first row, 0 1 2, may be a synapse or the numbers of the columns; put the names from, to and weight above it, or in its place")
	}
	r.columns = []int{-1, -1, -1}
	var others []string
	for c, name := range r.Names {
		role := slices.IndexFunc(columnNames[:], func(names []string) bool { return slices.Contains(names, table.Fold(name)) })
		switch {
		case role < 0:
			others = append(others, name)
		case r.columns[role] >= 0:
			return r.Refuse("the columns %q and %q both mean %s; rename or remove one", r.Names[r.columns[role]], name, columnNames[role][0])
		default:
			r.columns[role] = c
		}
	}
	for role, c := range r.columns[:weightColumn] {
		if c < 0 {
			return r.Refuse("the first row is taken for the columns' names, and none of %.40q is that of the units of %q; name their column one of %s",
				r.Names[:min(len(r.Names), 8)], r.side(role).Name, strings.Join(columnNames[role], ", "))
		}
	}
	if r.columns[weightColumn] < 0 {
		r.columns = r.columns[:weightColumn]
		// A column of weights under another name must not be passed over.
		if i := slices.IndexFunc(others, func(name string) bool { return strings.Contains(table.Fold(name), "weight") }); i >= 0 {
			return r.Refuse("the column %.40q may hold the weights; name it weight, or remove it", others[i])
		}
	}
	if len(others) > 0 {
		r.Note("the columns %.40q are left out, since only from, to and weight are read", others[:min(len(others), 8)])
	}
	return nil
}

func (r *reader) side(role int) Side {
	if role == fromColumn {
		return r.edge.Parent
	}
	return r.edge.Child
}

func (r *reader) readRows() error {
	for {
		cells, err := r.Next()
		switch {
		case errors.Is(err, io.EOF) && len(r.synapses) == 0:
			return r.Refuse("lists no synapse; give each a row")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case len(r.synapses) == MaxSynapses:
			return r.Refuse("has more than the limit of %d synapses", MaxSynapses)
		}
		s := synapse{line: int32(r.Line)}
		for role, c := range r.columns {
			if err := r.readCell(&s, role, cells[c]); err != nil {
				return r.RefuseCell(r.Line, c, "%v", err)
			}
		}
		r.synapses = append(r.synapses, s)
	}
}

func (r *reader) readCell(s *synapse, role int, cell table.Cell) error {
	number, side := cell.Number, r.side(role)
	switch {
	case role == weightColumn && math.IsNaN(number):
		return fmt.Errorf("%.40q is not a weight; give every synapse a number, or remove the column to have them drawn", table.Text(cell.Text))
	case role == weightColumn:
		s.weight = number
	case math.IsNaN(number):
		return fmt.Errorf("%.40q is not the number of a unit; number the units of %q from 0 or from 1", table.Text(cell.Text), side.Name)
	case number != math.Trunc(number):
		return fmt.Errorf("%v is not the number of a unit; give whole numbers, in the order from, to, weight or under those names", number)
	case number < 0 || number > float64(side.Size):
		return fmt.Errorf("%q has %d units, and so no unit %.0f; check its size, and which column is from and which is to", side.Name, side.Size, number)
	default:
		s.units[role] = int32(number)
	}
	return nil
}

// findFirst goes by a unit that only one way of counting has.
func (r *reader) findFirst() (int, error) {
	fromZero, fromOne := r.outside(1), r.outside(0)
	switch {
	case fromZero != nil && fromOne != nil:
		return 0, r.RefuseLine(int(fromOne.line), "%s, so units count from 1, but on line %d %s; correct one of them, or the nodes' sizes",
			r.describe(fromOne, 0), fromZero.line, r.describe(fromZero, 1))
	case fromZero != nil:
		return 0, nil
	case fromOne != nil:
		return 1, nil
	}
	return 0, r.Refuse("has neither a unit 0 nor a node's last unit, so it does not show whether units count from 0 or from 1; " +
		"say which, with first: 0 or first: 1 beside file")
}

// outside returns the first synapse with a unit that does not exist if they count from first, or nil.
func (r *reader) outside(first int32) *synapse {
	for i := range r.synapses {
		if r.strayRole(&r.synapses[i], first) >= 0 {
			return &r.synapses[i]
		}
	}
	return nil
}

func (r *reader) strayRole(s *synapse, first int32) int {
	for role, unit := range s.units {
		if unit < first || int(unit-first) >= r.side(role).Size {
			return role
		}
	}
	return -1
}

// describe names that unit.
func (r *reader) describe(s *synapse, first int32) string {
	role := r.strayRole(s, first)
	return fmt.Sprintf("there is a unit %d of the %d in %q", s.units[role], r.side(role).Size, r.side(role).Name)
}

func (r *reader) wiring(first int32) (*Wiring, error) {
	if s := r.outside(first); s != nil {
		return nil, r.RefuseLine(int(s.line), "%s, which count from %d; correct it, or change first", r.describe(s, first), first)
	}
	slices.SortFunc(r.synapses, func(a, b synapse) int {
		return cmp.Or(int(a.units[toColumn]-b.units[toColumn]), int(a.units[fromColumn]-b.units[fromColumn]), int(a.line-b.line))
	})
	w := &Wiring{Starts: make([]int32, r.edge.Child.Size+1), Sources: make([]int32, len(r.synapses))}
	if len(r.columns) > weightColumn {
		w.Weights = make([]float64, len(r.synapses))
	}
	for i, s := range r.synapses {
		from, to := s.units[fromColumn], s.units[toColumn]
		if i > 0 && s.units == r.synapses[i-1].units {
			return nil, r.RefuseLine(int(s.line), "the synapse from %d to %d is on line %d too; keep one row, with the sum of their weights if both count",
				from, to, r.synapses[i-1].line)
		}
		if from == to && r.edge.Loops() {
			return nil, r.RefuseLine(int(s.line), "unit %d of %q feeds itself, and so would predict its own value; remove this row", to, r.edge.Child.Name)
		}
		w.Sources[i] = from - first
		w.Starts[to-first+1]++
		if w.Weights != nil {
			w.Weights[i] = s.weight
		}
	}
	for u := range r.edge.Child.Size {
		w.Starts[u+1] += w.Starts[u]
	}
	return w, nil
}

// WriteCSV writes a file that [File.Read] reads back, with units that count from 0.
func (w *Wiring) WriteCSV(to io.Writer) error {
	out, row := bufio.NewWriter(to), []byte("from,to")
	if w.Weights != nil {
		row = append(row, ",weight"...)
	}
	_, _ = out.Write(append(row, '\n')) // Flush reports any failure.
	for u := range len(w.Starts) - 1 {
		for i := w.Starts[u]; i < w.Starts[u+1]; i++ {
			row = append(strconv.AppendInt(row[:0], int64(w.Sources[i]), 10), ',')
			row = strconv.AppendInt(row, int64(u), 10)
			if w.Weights != nil {
				row = strconv.AppendFloat(append(row, ','), w.Weights[i], 'g', -1, 64)
			}
			_, _ = out.Write(append(row, '\n'))
		}
	}
	return out.Flush()
}
