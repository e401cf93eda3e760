// Package predictions lays out a model's predictions as the columns of a table, and writes that as CSV.
package predictions

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/internal/score"
	"github.com/settle-sim/settle/netbuild"
)

// Table lists the columns to write.
type Table []column

type column struct {
	name, node string
	cell       func(prediction []float64) string
}

// New lists each output's predictions, then the probabilities of those that have them.
func New(g *netbuild.Graph, outputs []score.Output, isFloat32 bool) Table {
	bits := 64
	if isFloat32 {
		bits = 32
	}
	var predictions, probabilities []column
	for _, out := range outputs {
		node := &g.Nodes[out.Node]
		number := func(unit, bits int) func([]float64) string {
			return func(row []float64) string { return strconv.FormatFloat(row[unit], 'g', -1, bits) }
		}
		nameOf := func(unit int) string { return ColumnName(node, out.Encoding, unit) }
		if out.Kind == score.OneHot {
			var classes []string
			name, prefix := out.Name, "probability_"
			switch e := out.Encoding; {
			case e != nil && e.Flags:
				for _, c := range e.Columns {
					classes = append(classes, c.Name)
				}
			case e != nil:
				classes, name = slices.Clone(e.Classes), nameOf(0)
			}
			if len(outputs) > 1 {
				prefix += name + "_"
			}
			for unit := range node.Size {
				if unit == len(classes) {
					classes = append(classes, strconv.Itoa(unit))
				}
				if node.Activation == "softmax" {
					probabilities = append(probabilities, column{prefix + classes[unit], out.Name, number(unit, bits)})
				}
			}
			predictions = append(predictions, column{"prediction_" + name, out.Name, func(row []float64) string {
				return classes[floats.MaxIdx(row)]
			}})
			continue
		}
		for unit := range node.Size {
			cell := number(unit, bits)
			if out.Kind == score.Flags {
				if node.Activation == "sigmoid" && node.Form == netbuild.Post {
					probabilities = append(probabilities, column{"probability_" + nameOf(unit), out.Name, cell})
				}
				cell = func(row []float64) string { return strconv.Itoa(score.Flag(row[unit])) }
			} else if out.Encoding != nil || out.Kind == score.Density { // The data's own units may need more digits or range.
				cell = number(unit, 64)
			}
			predictions = append(predictions, column{"prediction_" + nameOf(unit), out.Name, cell})
		}
	}
	if len(predictions) > 0 {
		predictions[0].name = "prediction"
	}
	return append(predictions, probabilities...)
}

// ColumnName is that of the column from which a node's unit comes. The encoding is nil for inline rows.
func ColumnName(node *netbuild.Node, e *dataset.Encoding, unit int) string {
	if e != nil && unit < len(e.Columns) {
		return e.Columns[unit].Name
	}
	return unitName(node, unit)
}

// unitName is that of a node's only unit, or x1, x2, … for several.
func unitName(node *netbuild.Node, unit int) string {
	if node.Size == 1 {
		return node.Name
	}
	return node.Name + strconv.Itoa(unit+1)
}

// WriteCSV writes a header, and the rows of each batch that stream yields. After an error, w holds whole rows.
func (t Table) WriteCSV(w io.Writer, stream func(yield func(map[string]config.Rows) error) error) error {
	out, cells := runfolder.NewCSVWriter(w), make([]string, len(t))
	for i, c := range t {
		cells[i] = c.name
	}
	if err := out.Write(cells); err != nil {
		return err
	}
	begun := false
	err := stream(func(predictions map[string]config.Rows) error {
		begun = true
		for r := range predictions[t[0].node] {
			for i, c := range t {
				cells[i] = c.cell(predictions[c.node][r])
			}
			if err := out.Write(cells); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil && !begun {
		return err
	}
	return cmp.Or(err, out.Flush())
}

// WithData returns t followed by the columns of the data itself, which completion fills in. Of two nodes' columns with one
// name, the first stays.
func (t Table) WithData(data *dataset.Preprocessing) Table {
	t = slices.Clone(t)
	for k := range data.Nodes {
		for _, c := range tableColumns(&data.Nodes[k]) {
			if !slices.ContainsFunc(t, func(other column) bool { return other.name == c.name && other.node != c.node }) {
				t = append(t, c)
			}
		}
	}
	return t
}

// tableColumns turns a node's units back into the columns that they came from.
func tableColumns(e *dataset.Encoding) (columns []column) {
	if e.Classes != nil {
		return []column{{e.Columns[0].Name, e.Node, func(row []float64) string { return e.Classes[floats.MaxIdx(row)] }}}
	}
	for next := 0; next < e.Width(); {
		first := next
		next++
		c := column{fmt.Sprint(e.Node, next), e.Node, func(row []float64) string { return plainNumber(row[first]) }}
		if e.Image == nil {
			c.name = e.Columns[first].Name
			for next < len(e.Columns) && e.Columns[next].Name == c.name {
				next++
			}
			if units := e.Columns[first:next]; units[0].Category != "" {
				c.cell = func(row []float64) string { return category(units, row[first:first+len(units)]) }
			}
		}
		columns = append(columns, c)
	}
	return columns
}

// plainNumber keeps exponents for numbers that need them.
func plainNumber(v float64) string {
	if size := math.Abs(v); size >= 1 && size < 1e15 {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}

// category is the strongest of the units, or nothing for one that training never saw.
func category(units []dataset.Column, values []float64) string {
	if floats.Norm(values, 1) == 0 {
		return ""
	}
	return units[floats.MaxIdx(values)].Category
}

// InlineColumns names the clamped nodes' units as the columns of a table, for a model that was trained on inline rows.
// A class is one column.
func InlineColumns(g *netbuild.Graph, outputs []score.Output) *dataset.Preprocessing {
	p, asGiven := new(dataset.Preprocessing), dataset.Scaling{Scale: 1}
	add := func(node *netbuild.Node, class bool) {
		e := dataset.Encoding{Node: node.Name, Target: !node.Input()}
		for unit := range node.Size {
			if class {
				e.Columns, e.Classes = []dataset.Column{{Name: node.Name, Scaling: asGiven}}, append(e.Classes, strconv.Itoa(unit))
			} else {
				e.Columns = append(e.Columns, dataset.Column{Name: unitName(node, unit), Scaling: asGiven})
			}
		}
		p.Nodes = append(p.Nodes, e)
	}
	for i := range g.Nodes {
		if node := &g.Nodes[i]; node.Input() {
			add(node, false)
		}
	}
	for _, out := range outputs {
		if node := &g.Nodes[out.Node]; node.NeedsData() {
			add(node, out.Kind == score.OneHot)
		}
	}
	return p
}
