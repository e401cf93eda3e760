package dataset

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/settle-sim/settle/tensor"
)

// StreamOptions say what a [Chunk] holds.
type StreamOptions struct {
	Rows        int  // the most in one chunk; default: 256
	Targets     bool // also the targets, with NaN where the cell or its column is absent, or the class unknown
	KeepMissing bool // NaN in every unit of a missing feature, in place of its filling
}

// Chunk is consecutive rows in the network's units.
type Chunk struct {
	Rows  int
	Nodes []tensor.Matrix[float64] // indexed like Preprocessing.Nodes; empty for targets, unless they are asked for
}

// Stream passes every data row of a file, a folder of images (its test images, if it has any) or a built-in set to
// yield, in order. The chunk is reused. Columns are matched by name, or by position if training had no header. A table
// takes bounded memory. The error is a *setting.Error, the context's or yield's.
func (p *Preprocessing) Stream(ctx context.Context, path string, options StreamOptions, yield func(*Chunk) error) error {
	from, err := locate(ctx, keyData, path, func(string) {})
	if err != nil {
		return err
	}
	options.Rows = cmp.Or(options.Rows, 256)
	if from.folder {
		return p.streamImages(ctx, from, options, yield)
	}
	names, _ := p.columnNames()
	t, err := openTable(ctx, from, Form{Decimal: p.Decimal}, names)
	if err != nil {
		return err
	}
	defer func() { _ = t.close() }()
	return p.streamTable(t, options, yield)
}

// Encode is [Preprocessing.Stream] for cells in memory, under the given column names.
func (p *Preprocessing) Encode(names []string, rows [][]string, options StreamOptions) (*Chunk, error) {
	options.Rows = len(rows)
	all := p.newChunk(options)
	t := &table{source: source{key: keyData, path: "rows"}, names: names}
	t.next = func() (cells [][]byte, _ error) {
		if t.line == len(rows) {
			return nil, io.EOF
		}
		for _, text := range rows[t.line] {
			cells = append(cells, []byte(strings.TrimSpace(text)))
		}
		if t.line++; len(cells) != len(names) {
			return nil, t.refuseLine(t.line, "%d cells, but %d names; give one cell per column", len(cells), len(names))
		}
		return cells, nil
	}
	err := p.streamTable(t, options, func(c *Chunk) error { all = c; return nil })
	return all, err
}

// Scaled returns rows of a node's units, in the file's own scale, as the network takes them.
func (e *Encoding) Scaled(rows [][]float64) [][]float64 {
	out := make([][]float64, len(rows))
	for r, row := range rows {
		out[r] = make([]float64, len(row))
		for unit, v := range row {
			out[r][unit] = e.Scaling(unit).Apply(v)
		}
	}
	return out
}

const keyData = "data"

func (p *Preprocessing) newChunk(options StreamOptions) *Chunk {
	c := &Chunk{Nodes: make([]tensor.Matrix[float64], len(p.Nodes))}
	for i := range p.Nodes {
		if e := &p.Nodes[i]; !e.Target || options.Targets {
			c.Nodes[i] = tensor.New[float64](options.Rows, e.Width())
		}
	}
	return c
}

// cut shortens the chunk to its first rows.
func (c *Chunk) cut(rows int) *Chunk {
	c.Rows = rows
	for i := range c.Nodes {
		if m := &c.Nodes[i]; m.Rows > 0 {
			m.Rows, m.Data = rows, m.Data[:rows*m.Cols]
		}
	}
	return c
}

func (p *Preprocessing) streamImages(ctx context.Context, from source, options StreamOptions, yield func(*Chunk) error) error {
	which := trainPart
	if testPart.in(from.path) {
		which = testPart
	}
	s, err := which.read(ctx, from, 0)
	if err != nil {
		return err
	}
	if image := p.Nodes[0].Image; image == nil || !slices.Equal(image.Shape, s.blocks[0].shape) {
		return refuse(from.key, "%s has images of shape %v, unlike the training data; give data of the same kind", from.path, s.blocks[0].shape)
	}
	set, chunk := &Set{s, upTo(s.rows), p}, p.newChunk(options)
	for rows := range slices.Chunk(set.rows, options.Rows) {
		Fill(set, 0, rows, &chunk.Nodes[0])
		for i := 0; options.Targets && i < len(rows); i++ {
			oneHot(chunk.Nodes[1].Row(i), int(s.blocks[1].labels[rows[i]]))
		}
		if err := yield(chunk.cut(len(rows))); err != nil {
			return err
		}
	}
	return nil
}

// oneHot writes a class, or NaN if it is none of the units.
func oneHot[T tensor.Float](units []T, class int) {
	if clear(units); class >= 0 && class < len(units) {
		units[class] = 1
		return
	}
	for u := range units {
		units[u] = T(math.NaN())
	}
}

// columnNames lists the table's columns, node by node, and marks those that only targets use.
func (p *Preprocessing) columnNames() (names []string, targets map[string]bool) {
	targets = map[string]bool{}
	for _, e := range p.Nodes {
		for _, s := range e.spans() {
			name := e.Columns[s.start].Name
			only, seen := targets[name]
			names, targets[name] = append(names, name), e.Target && (only || !seen)
		}
	}
	return names, targets
}

// columnEncoder takes one column of a table to its units.
type columnEncoder struct {
	node, column int // the column is -1 if absent
	span
}

func (p *Preprocessing) columnEncoders(t *table, options StreamOptions) (encoders []columnEncoder, _ error) {
	names, targets := p.columnNames()
	if p.Nodes[0].Image != nil {
		return nil, t.refuse("is a table, but the training data were images; give a folder of IDX or CIFAR-10 files")
	}
	where, err := t.match(names, targets, p.Order)
	if err != nil {
		return nil, err
	}
	for node, e := range p.Nodes {
		for _, s := range e.spans() {
			if !e.Target || options.Targets {
				encoders = append(encoders, columnEncoder{node, where[0], s})
			}
			where = where[1:]
		}
	}
	return encoders, nil
}

// value returns the column's cell as [encode] takes it.
func (f *columnEncoder) value(t *table, cells [][]byte) (float64, error) {
	if f.column < 0 {
		return math.NaN(), nil
	}
	cell := cells[f.column]
	if f.known != nil {
		level := t.notation.level(cell)
		if place := f.known.find(level); place >= 0 || !isMissing(level) {
			return float64(place), nil
		}
	} else if v, ok := t.notation.parse(cell); ok {
		return v, nil
	} else if text := textOf(cell); !isGap(text) {
		return 0, t.refuseCell(t.line, f.column, "%s", whyNoNumber(text))
	}
	return math.NaN(), nil
}

func (p *Preprocessing) streamTable(t *table, options StreamOptions, yield func(*Chunk) error) error {
	encoders, err := p.columnEncoders(t, options)
	if err != nil {
		return err
	}
	chunk, r := p.newChunk(options), 0
	for {
		cells, err := t.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		for i := range encoders {
			f := &encoders[i]
			v, err := f.value(t, cells)
			if err != nil {
				return err
			}
			switch e, row := &p.Nodes[f.node], chunk.Nodes[f.node].Row(r); {
			case e.Classes != nil && math.IsNaN(v):
				oneHot(row, -1)
			case e.Classes != nil:
				oneHot(row, int(v))
			case math.IsNaN(v) && (e.Target || options.KeepMissing):
				oneHot(row[f.start:f.end], -1)
			default:
				encode(row[f.start:f.end], e.Columns[f.start:f.end], v)
			}
		}
		if r++; r == options.Rows {
			if err := yield(chunk.cut(r)); err != nil {
				return err
			}
			r = 0
		}
	}
	if r == 0 {
		return nil
	}
	return yield(chunk.cut(r))
}
