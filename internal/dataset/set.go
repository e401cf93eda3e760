package dataset

import (
	"math"
	"runtime"

	"github.com/settle-sim/settle/tensor"
)

// Set is the training, validation or test part of the data. Its rows are in the order of their file.
type Set struct {
	samples       *samples
	rows          []int
	preprocessing *Preprocessing
}

// Len returns the number of rows, which is 0 for an absent set.
func (s *Set) Len() int {
	if s == nil {
		return 0
	}
	return len(s.rows)
}

// Err says whether a file of this or the other sets has changed since loading, so that filled rows may be wrong.
func (s *Set) Err() error {
	if s == nil {
		return nil
	}
	return firstErr(s.samples.watched)
}

// Fill writes the given rows of s, for Preprocessing.Nodes[node], into the first len(rows) rows of dst, which must be as
// wide as that encoding. It allocates only a buffer, for images that must be rearranged or converted.
// After filling images, check [Set.Err].
func Fill[T tensor.Float](s *Set, node int, rows []int, dst *tensor.Matrix[T]) {
	defer runtime.KeepAlive(s) // Its numbers may be mapped.
	switch from, e := &s.samples.blocks[node], &s.preprocessing.Nodes[node]; {
	case e.Image != nil:
		fillImages(s, from.pixels, rows, e.Image.Scaling, dst)
	case e.Classes != nil:
		for i, row := range rows {
			oneHot(dst.Row(i), int(from.labels[s.rows[row]]))
		}
	default:
		for _, row := range rows {
			from.grid.prefetch(s.rows[row])
		}
		for i, row := range rows {
			values, to := from.grid.row(s.rows[row]), dst.Row(i)
			for c := range from.spans {
				span, v := &from.spans[c], values[from.columns[c]]
				if span.units != nil && !math.IsNaN(v) {
					v = float64(span.units[int(v)])
				}
				encode(to[span.start:span.end], e.Columns[span.start:span.end], v)
			}
		}
	}
}

// encode writes one cell to its column's units. It is a number, a category's unit (-1 if unseen), or NaN if missing.
// Rounding to T comes after scaling, so that a column with a large offset keeps its digits.
func encode[T tensor.Float](dst []T, units []Column, v float64) {
	switch {
	case math.IsNaN(v):
		for u := range units {
			dst[u] = T(units[u].Apply(units[u].Fill))
		}
	case units[0].Category == "":
		dst[0] = T(units[0].Apply(v))
	default:
		if clear(dst); v >= 0 {
			dst[int(v)] = 1
		}
	}
}

func upTo(n int) []int {
	rows := make([]int, n)
	for r := range rows {
		rows[r] = r
	}
	return rows
}
