package dataset

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/settle-sim/settle/internal/mapped"
)

// samples holds a file's rows in their own units.
type samples struct {
	rows    int
	blocks  []block    // by binding
	file    *tableFile // nil for a folder of images
	ordered bool       // the latest rows are held out, and not random ones
	times   []float64  // of the rows, if a column of dates puts them in order
	reports []Report
	watched []*mapped.Bytes // the files of images that the data are read from as they are used
}

// block is one node's share of the samples: pixels, labels or numbers.
type block struct {
	node   string
	target bool
	names  []string // of a table's columns

	shape  []int // of one image
	pixels *pixels

	classes []string
	labels  []int32 // indices into classes

	flags    bool // each of a target's columns is a label of 0 or 1
	unscaled bool // a target's numbers are probabilities

	grid    *grid
	columns []int  // of the grid
	spans   []span // for each of them
}

// bind prepares the block to be filled through e.
func (b *block) bind(e *Encoding) {
	b.spans = e.spans()
	for i, c := range b.columns {
		for _, level := range b.grid.fields[c].levels {
			if s := &b.spans[i]; s.known != nil {
				s.units = append(s.units, s.known.find(level))
			}
		}
	}
}

// imageFiles lists those that hold the samples' pixels. The samples may be nil.
func (s *samples) imageFiles() []*mapped.Bytes {
	if s == nil || s.blocks[0].pixels == nil {
		return nil
	}
	return s.blocks[0].pixels.files
}

// bytesPerRow covers a row's label, and its place in its set and in an epoch's order.
const bytesPerRow = 32

// held estimates the memory of the samples, which may be nil.
func (s *samples) held() (bytes int) {
	if s == nil {
		return 0
	}
	for _, file := range s.imageFiles() {
		bytes += file.Held()
	}
	if g := s.blocks[len(s.blocks)-1].grid; g != nil { // The blocks share one.
		bytes += g.arena.Held
	}
	return bytes + bytesPerRow*s.rows
}

// task is that of a target.
func (b *block) task() string {
	if b.classes != nil || b.flags {
		return Classification
	}
	return Regression
}

// hash identifies the samples' contents; nil ones are skipped. It tells data sets apart, and is not proof against
// forgery.
func hash(ctx context.Context, all ...*samples) string {
	h := xxhash.New()
	var row []byte
	for _, s := range all {
		if s == nil {
			continue
		}
		for _, b := range s.blocks {
			_, _ = fmt.Fprintf(h, "%d %v %q %q\n", s.rows, b.shape, b.names, b.classes)
			if b.pixels != nil {
				b.pixels.each(ctx, upTo(s.rows), func(r *imageReader, row int) bool {
					_, _ = h.Write(r.bytes(row))
					return true
				})
			}
			_ = binary.Write(h, binary.LittleEndian, b.labels)
			if b.grid == nil || b.classes != nil {
				continue
			}
			for _, c := range b.columns {
				if levels := b.grid.fields[c].levels; levels != nil {
					_, _ = fmt.Fprintf(h, "%q\n", levels)
				}
			}
			for r := range s.rows {
				row = row[:0]
				values := b.grid.row(r)
				for _, c := range b.columns {
					v := values[c]
					if math.IsNaN(v) {
						v = math.NaN() // however it was marked
					}
					row = binary.LittleEndian.AppendUint64(row, math.Float64bits(v))
				}
				_, _ = h.Write(row)
			}
		}
	}
	return fmt.Sprintf("xxh64:%016x", h.Sum64())
}
