package dataset

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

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

// Fill writes the given rows of s, for Preprocessing.Nodes[node], into the first len(rows) rows of dst, which must be as
// wide as that encoding. It does not allocate.
func Fill[T tensor.Float](s *Set, node int, rows []int, dst *tensor.Matrix[T]) {
	switch from, e := &s.samples.blocks[node], &s.preprocessing.Nodes[node]; {
	case e.Image != nil:
		scale, shift := T(1/e.Image.Scale), T(e.Image.Apply(0))
		for i, row := range rows {
			tensor.Decode(dst.Row(i), from.image(s.rows[row]), scale, shift)
		}
	case e.Classes != nil:
		for i, row := range rows {
			oneHot(dst.Row(i), int(from.labels[s.rows[row]]))
		}
	default:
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

// holdOut moves a random fraction of s's rows to a new set, which is nil if the fraction is 0. Each class gives its
// share to within a row, and never its last row. The key, that of the fraction, also keeps the two splits' draws apart.
func (s *Set) holdOut(key string, fraction float64, seed uint64) (*Set, error) {
	if fraction == 0 {
		return nil, nil
	}
	random := rand.New(rand.NewPCG(seed, xxhash.Sum64String(key)))
	var kept, held []int
	seen, due := 0, 0
	for _, rows := range s.strata() {
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		// Rounding the running total, not each share, keeps the whole at the fraction.
		seen += len(rows)
		total := int(math.Round(fraction * float64(seen)))
		n := min(total-due, max(len(rows)-1, 0))
		due = total
		held, kept = append(held, rows[:n]...), append(kept, rows[n:]...)
	}
	if len(held) == 0 {
		return nil, refuse(key, "%v of %d rows leaves nothing to hold out; raise it, or set it to 0", fraction, s.Len())
	}
	slices.Sort(kept)
	slices.Sort(held)
	s.rows = kept
	return &Set{s.samples, held, s.preprocessing}, nil
}

// Spare divides the rows of s as data.validation_fraction would, and leaves s as it is. The key names the fraction.
func (s *Set) Spare(key string, fraction float64, seed uint64) (kept, held *Set, err error) {
	kept = new(*s)
	held, err = kept.holdOut(key, fraction, seed)
	return kept, held, err
}

// strata returns a copy of s's rows, grouped by the first target that has classes.
func (s *Set) strata() [][]int {
	for _, b := range s.samples.blocks {
		if b.classes == nil {
			continue
		}
		strata := make([][]int, len(b.classes))
		for _, r := range s.rows {
			strata[b.labels[r]] = append(strata[b.labels[r]], r)
		}
		return strata
	}
	return [][]int{slices.Clone(s.rows)}
}
