package dataset

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// Preprocessing says how a file's values become those of nodes. It is stored with a model, as JSON.
type Preprocessing struct {
	Nodes []Encoding `json:"nodes"` // in the order of the bindings
	// Order names all the columns of a training file without a header, by which others are matched by position.
	Order   []string `json:"order,omitempty"`
	Decimal string   `json:"decimal,omitempty"` // the training file's mark, for a file whose numbers do not tell
	Sheet   string   `json:"sheet,omitempty"`   // that was read, of a workbook with several
	Missing []string `json:"missing,omitempty"` // codes, given or found
}

// Of returns a node's encoding, or nil if the file does not clamp it.
func (p *Preprocessing) Of(node string) *Encoding {
	if i := slices.IndexFunc(p.Nodes, func(e Encoding) bool { return e.Node == node }); i >= 0 {
		return &p.Nodes[i]
	}
	return nil
}

// Encoding says how one node's values come from a file.
type Encoding struct {
	Node    string   `json:"node"`
	Target  bool     `json:"target,omitempty"`
	Columns []Column `json:"columns,omitempty"` // a class column has shift 0 and scale 1
	Image   *Image   `json:"image,omitempty"`   // in place of Columns
	Classes []string `json:"classes,omitempty"` // of the one column, in the order of the node's units
	Flags   bool     `json:"flags,omitempty"`   // each column is a label of 0 or 1
}

// Width returns the number of the node's units.
func (e *Encoding) Width() int {
	if e.Image == nil {
		return cmp.Or(len(e.Classes), len(e.Columns))
	}
	width := 1
	for _, length := range e.Image.Shape {
		width *= length
	}
	return width
}

// Scaling returns that of one of the node's units.
func (e *Encoding) Scaling(unit int) Scaling {
	switch {
	case e.Image != nil:
		return e.Image.Scaling
	case e.Classes != nil:
		return identity
	}
	return e.Columns[unit].Scaling
}

// Column is one unit's share of a table's column: its numbers, or one of its categories, which are adjacent units.
type Column struct {
	Name     string  `json:"name"`
	Category string  `json:"category,omitempty"` // the unit is 1 for this text, and 0 for any other
	Fill     float64 `json:"fill,omitempty"`     // stands in for a missing cell, before scaling
	Percent  bool    `json:"percent,omitempty"`  // the training file wrote its numbers with a percent sign
	// In a later file, −999 and its like are missing cells if they lie below this. At 0, none is.
	CodesBelow float64 `json:"codes_below,omitempty"`
	Scaling
}

// span is the units that one of a table's columns fills.
type span struct {
	start, end int
	known      *nameIndex // its classes or categories; nil for numbers
	units      []int      // in a block of categories: for each of the column's levels, its unit in the span, or -1
}

// spans returns one for each of the table's columns.
func (e *Encoding) spans() (all []span) {
	var categories []string
	for u, c := range e.Columns {
		categories = append(categories, c.Category)
		if u+1 < len(e.Columns) && c.Name == e.Columns[u+1].Name {
			continue
		}
		s := span{start: u + 1 - len(categories), end: u + 1}
		if e.Classes != nil {
			s.known = new(indexNames(e.Classes))
		} else if c.Category != "" {
			s.known = new(indexNames(categories))
		}
		all, categories = append(all, s), categories[:0]
	}
	return all
}

// Image describes samples whose pixels share one scaling.
type Image struct {
	Shape []int `json:"shape"`
	Scaling
}

// Scaling is the map z = (v − Shift) / Scale from a file's value v to the network's z.
type Scaling struct {
	Shift float64 `json:"shift"`
	Scale float64 `json:"scale"`
}

var identity = Scaling{Scale: 1}

// Apply returns z for v.
func (s Scaling) Apply(v float64) float64 { return (v - s.Shift) / s.Scale }

// Invert returns v for z.
func (s Scaling) Invert(z float64) float64 { return z*s.Scale + s.Shift }

// moments summarises a stream of values by Welford's method, which a large offset does not upset.
type moments struct{ n, mean, squares, low, high float64 }

// add takes in count copies of v.
func (m *moments) add(v, count float64) {
	if m.n == 0 {
		m.low, m.high = v, v
	}
	m.low, m.high = min(m.low, v), max(m.high, v)
	m.n += count
	d := v - m.mean
	m.mean += d * (count / m.n)
	m.squares += count * d * (v - m.mean)
}

// scaling returns the named normalisation of the values seen. It maps a constant to 0.
func (m *moments) scaling(normalize string) Scaling {
	s := identity
	switch normalize {
	case Unit:
		s = Scaling{m.low, m.high - m.low}
	case Symmetric:
		s = Scaling{(m.low + m.high) / 2, (m.high - m.low) / 2}
	case Standard:
		s = Scaling{m.mean, math.Sqrt(m.squares / m.n)}
	}
	if s.Scale == 0 {
		s.Scale = 1
	}
	return s
}

// fit returns the encoding that the given training rows call for.
func (b *block) fit(ctx context.Context, rows []int, normalize string) Encoding {
	e := Encoding{Node: b.node, Target: b.target, Classes: b.classes, Flags: b.flags}
	switch {
	case b.shape != nil:
		e.Image = &Image{Shape: b.shape, Scaling: b.pixels.fit(ctx, rows, normalize)}
	case b.classes != nil:
		e.Columns = []Column{{Name: b.names[0], Scaling: identity}}
	default:
		if b.target {
			normalize = Standard
		}
		if b.unscaled {
			normalize = None
		}
		for c, seen := range b.moments(rows, 1) {
			if b.grid.fields[b.columns[c]].levels != nil {
				e.Columns = append(e.Columns, b.fitCategories(c, rows)...)
			} else {
				f := &b.grid.fields[b.columns[c]]
				e.Columns = append(e.Columns, Column{Name: b.names[c], Fill: seen.mean, Percent: f.amounts.arePercentages(), CodesBelow: f.extremes.codesBelow(), Scaling: seen.scaling(normalize)})
			}
		}
	}
	return e
}

// fitCategories gives a unit to each category that the rows have. The commonest fills missing cells.
func (b *block) fitCategories(c int, rows []int) (units []Column) {
	levels := b.grid.fields[b.columns[c]].levels
	counts := make([]int, len(levels))
	for _, r := range rows {
		if v := b.grid.row(r)[b.columns[c]]; !math.IsNaN(v) {
			counts[int(v)]++
		}
	}
	if len(levels) == 0 {
		return []Column{{Name: b.names[c], Scaling: identity}}
	}
	commonest := slices.Index(counts, slices.Max(counts))
	for i, level := range levels {
		if unit := (Column{Name: b.names[c], Category: level, Scaling: identity}); i == commonest {
			unit.Fill = 1
			units = append(units, unit)
		} else if counts[i] > 0 {
			units = append(units, unit)
		}
	}
	return units
}

// refitTiny standardises anew the columns whose deviations are so small that their squares have lost digits, or are 0.
func (b *block) refitTiny(e *Encoding, rows []int, normalize string) {
	const tiny, magnify = 0x1p-400, 0x1p600 // A power of 2 rounds nothing.
	if b.classes != nil || b.unscaled || !b.target && normalize != Standard {
		return
	}
	var magnified []moments
	for i, s := range e.spans() {
		unit := &e.Columns[s.start]
		if s.known != nil || math.Abs(unit.Shift) > tiny || unit.Scale > tiny && unit.Scale != 1 {
			continue
		}
		if magnified == nil {
			magnified = b.moments(rows, magnify)
		}
		if m := magnified[i]; m.low < m.high && m.high-m.low < tiny*magnify {
			unit.Scale = max(m.scaling(Standard).Scale/magnify, math.SmallestNonzeroFloat64)
		}
	}
}

// moments summarises the cells that are present, times a factor.
func (b *block) moments(rows []int, factor float64) []moments {
	seen := make([]moments, len(b.columns))
	for _, r := range rows {
		row := b.grid.row(r)
		for i, c := range b.columns {
			if !math.IsNaN(row[c]) {
				seen[i].add(row[c]*factor, 1)
			}
		}
	}
	return seen
}
