package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/settle-sim/settle/internal/mapped"
	"github.com/settle-sim/settle/internal/table"
	"github.com/settle-sim/settle/tensor"
)

// StreamOptions say what a [Chunk] holds.
type StreamOptions struct {
	Rows        int  // the most in one chunk; default: 256
	Targets     bool // also the targets, with NaN where the cell or its column is absent, or the class unknown
	KeepMissing bool // NaN in every unit of a missing feature, in place of its filling
	// Notify, if set, hears after the last row how a table was read, and which cells were filled in.
	Notify func(string)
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
	if from.isFolder() || p.Nodes[0].Image != nil && isPicture(path) {
		return p.streamImages(ctx, from, options, yield)
	}
	names, _ := p.columnNames()
	t, err := openTable(ctx, from, table.Options{
		Form: Form{Decimal: p.Decimal, Sheet: p.Sheet}, Expected: names, Later: true, NoLIBSVM: p.tookPairsForText(),
	}, p.Missing)
	if err != nil {
		return err
	}
	defer t.Close()
	return p.streamTable(t, options, yield)
}

// tookPairsForText reports whether the training file had no header, and categories such as 2:0.4.
func (p *Preprocessing) tookPairsForText() bool {
	return p.Order != nil && slices.ContainsFunc(p.Nodes[0].Columns, func(c Column) bool { return strings.Contains(c.Category, ":") })
}

// Encode is [Preprocessing.Stream] for cells in memory, under the given column names.
func (p *Preprocessing) Encode(names []string, rows [][]string, options StreamOptions) (*Chunk, error) {
	options.Rows = len(rows)
	all := p.newChunk(options)
	t := &tableFile{Table: table.FromText(table.Options{Key: keyData, Path: "rows"}, names, rows), missing: newCodes(p.Missing)}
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
	image := p.Nodes[0].Image
	if image == nil {
		return refuse(from.key, "%s is a folder, but the training data were a table; give a file", from.path)
	}
	which := trainPart
	if testPart.in(from) {
		which = testPart
	}
	s, err := which.read(ctx, from, 0, image.Shape)
	if err != nil {
		return err
	}
	if !sameShape(image.Shape, s.blocks[0].shape) {
		return refuse(from.key, "%s has images of shape %v, unlike the training data's %v; give data of the same kind", from.path, s.blocks[0].shape, image.Shape)
	}
	labels := s.blocks[1].labels
	if from.format == pictureFormat && options.Targets {
		labels = s.blocks[1].labelsAmong(p.Nodes[1].Classes)
	}
	set, chunk := &Set{s, upTo(s.rows), p}, p.newChunk(options)
	for rows := range slices.Chunk(set.rows, options.Rows) {
		Fill(set, 0, rows, &chunk.Nodes[0])
		if err := firstErr(s.imageFiles()); err != nil {
			return refuse(from.key, "%v", err)
		}
		for i := 0; options.Targets && i < len(rows); i++ {
			oneHot(chunk.Nodes[1].Row(i), int(labels[rows[i]]))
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
	*Column      // its first unit
	fills   bool // it is a feature whose missing cells are filled in
}

func (p *Preprocessing) columnEncoders(t *tableFile, options StreamOptions) (encoders []columnEncoder, _ error) {
	names, targets := p.columnNames()
	if image := p.Nodes[0].Image; image != nil {
		if err := t.takeImagesOf(image.Shape); err != nil {
			return nil, err
		}
	}
	where, err := t.match(names, targets, p.Order)
	if err != nil {
		return nil, err
	}
	for node, e := range p.Nodes {
		for _, s := range e.spans() {
			if !e.Target || options.Targets {
				encoders = append(encoders, columnEncoder{node, where[0], s, &e.Columns[s.start], !e.Target && !options.KeepMissing})
			}
			where = where[1:]
		}
	}
	return encoders, nil
}

// value returns the column's cell as [encode] takes it.
func (f *columnEncoder) value(t *tableFile, cells []table.Cell) (float64, error) {
	if f.column < 0 {
		return math.NaN(), nil
	}
	cell := cells[f.column]
	isNumber := !math.IsNaN(cell.Number)
	switch {
	case isNumber && t.missing.hasNumber(cell.Number):
		return math.NaN(), nil
	case isNumber && f.known != nil:
		return float64(f.known.find(className(cell.Number))), nil
	case isNumber && f.CodesBelow != 0 && cell.Number < f.CodesBelow && nines.MatchString(shortest(cell.Number)):
		return math.NaN(), nil
	case isNumber:
		return cell.Number, nil
	}
	text := table.Text(cell.Text)
	if f.known != nil && f.known.find(text) >= 0 {
		return float64(f.known.find(text)), nil
	}
	text = table.Tidy(text)
	switch {
	case table.IsMissing(text), t.missing.hasText(text), f.known == nil && table.IsGap(text):
		return math.NaN(), nil
	case f.known != nil:
		return -1, nil
	}
	amount, ok := t.Amount(text)
	switch {
	case !ok:
		return 0, t.RefuseCell(t.Line, f.column, "%s", table.WhyNoNumber(text))
	case amount.Unit == percent && !f.Percent:
		return 0, t.RefuseCell(t.Line, f.column, "%s", unlikePercentages)
	}
	return amount.Value, nil
}

// count notes a cell for which value gave v, if the network gets something else in its place.
func (f *columnEncoder) count(t *tableFile, cells []table.Cell, v float64, found *standIns) {
	describe := func() string {
		text := table.Text(cells[f.column].Text)
		if number := cells[f.column].Number; !math.IsNaN(number) {
			text = shortest(number)
		}
		return fmt.Sprintf("%.60q on line %d", text, t.Line)
	}
	switch {
	case math.IsNaN(v) && f.fills:
		found.missing.add(f.Name, describe)
	case v < 0 && f.Category != "":
		found.unseen.add(f.Name, describe)
	}
}

func (p *Preprocessing) streamTable(t *tableFile, options StreamOptions, yield func(*Chunk) error) error {
	encoders, err := p.columnEncoders(t, options)
	if err != nil {
		return err
	}
	chunk, r := p.newChunk(options), 0
	var found standIns
	flush := func() error {
		if t.images != nil {
			if err := t.fillLastImages(&chunk.Nodes[0], r, p.Nodes[0].Image.Scaling); err != nil {
				return err
			}
		}
		return yield(chunk.cut(r))
	}
	for {
		cells, err := t.Next()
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
			f.count(t, cells, v, &found)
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
			if err := flush(); err != nil {
				return err
			}
			r = 0
		}
	}
	found.note(t.Table)
	for i := 0; i < len(t.Notes) && options.Notify != nil; i++ {
		options.Notify(t.Path() + ": " + t.Notes[i])
	}
	if r == 0 {
		return nil
	}
	return flush()
}

// fillLastImages writes the images of the rows that were read last.
func (t *tableFile) fillLastImages(dst *tensor.Matrix[float64], count int, scaling Scaling) error {
	reader := imageReader{pixels: pixelsIn(t.images)}
	mapped.Guard(reader.files, func() {
		for r := range count {
			scaleInto(dst.Row(r), reader.numbers(t.Line-count+r), scaling)
		}
	})
	if err := firstErr(reader.files); err != nil {
		return refuse(keyData, "%v", err)
	}
	return nil
}
