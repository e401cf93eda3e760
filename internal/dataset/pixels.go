package dataset

import (
	"context"

	"github.com/settle-sim/settle/internal/mapped"
	"github.com/settle-sim/settle/internal/table"
	"github.com/settle-sim/settle/tensor"
)

// ErrChanged is wrapped by the error of [Set.Err].
var ErrChanged = mapped.ErrChanged

// pixels are images as their files have them. Large files are mapped, so they are read only under [mapped.Guard].
type pixels struct {
	files []*mapped.Bytes
	// Each file is a run of records. A record is skip bytes, and then an image of size bytes.
	skip, size int
	array      *table.Images // if they come from one
}

func (p *pixels) areBytes() bool { return p.array == nil || p.array.AreBytes() }

// place returns the file that has an image, and where it starts there.
func (p *pixels) place(row int) (*mapped.Bytes, int) {
	at, i := row*(p.skip+p.size), 0
	for ; at >= len(p.files[i].Data); i++ {
		at -= len(p.files[i].Data)
	}
	return p.files[i], at + p.skip
}

func (p *pixels) packed(row int) []byte {
	file, at := p.place(row)
	return file.Data[at:][:p.size]
}

func firstErr(files []*mapped.Bytes) error {
	for _, file := range files {
		if err := file.Err(); err != nil {
			return err
		}
	}
	return nil
}

// imageReader reads pixels for one goroutine. What it returns lasts until the next call.
type imageReader struct {
	*pixels
	planes []byte
	values []float64
}

// bytes returns an image with its channels first.
func (r *imageReader) bytes(row int) []byte {
	if r.array == nil {
		return r.packed(row)
	}
	return r.array.Planar(r.packed(row), &r.planes)
}

// numbers is that, unpacked, for the images of an array.
func (r *imageReader) numbers(row int) []float64 { return r.array.Numbers(r.bytes(row), &r.values) }

// each visits the rows until visit returns false or ctx ends. The caller then checks ctx, and the files' errors.
func (p *pixels) each(ctx context.Context, rows []int, visit func(r *imageReader, row int) bool) {
	reader := &imageReader{pixels: p}
	mapped.Guard(p.files, func() {
		for _, row := range rows {
			if ctx.Err() != nil || !visit(reader, row) {
				return
			}
		}
	})
}

func fillImages[T tensor.Float](s *Set, p *pixels, rows []int, scaling Scaling, dst *tensor.Matrix[T]) {
	for _, row := range rows {
		file, at := p.place(s.rows[row])
		file.Prefetch(at, p.size)
	}
	reader := imageReader{pixels: p}
	scale, shift := T(1/scaling.Scale), T(scaling.Apply(0))
	mapped.Guard(p.files, func() {
		for i, row := range rows {
			if p.areBytes() {
				tensor.Decode(dst.Row(i), reader.bytes(s.rows[row]), scale, shift)
			} else {
				scaleInto(dst.Row(i), reader.numbers(s.rows[row]), scaling)
			}
		}
	})
}

func scaleInto[T tensor.Float](dst []T, values []float64, scaling Scaling) {
	for i, v := range values {
		dst[i] = T(scaling.Apply(v))
	}
}

// fit finds the scaling that all pixels share, in one pass over the training rows.
func (p *pixels) fit(ctx context.Context, rows []int, normalize string) Scaling {
	var seen moments
	switch {
	case normalize == None:
	case p.areBytes():
		seen = p.countBytes(ctx, rows, normalize)
	default:
		p.each(ctx, rows, func(r *imageReader, row int) bool {
			for _, v := range r.numbers(row) {
				if normalize == Standard || seen.n == 0 || v <= seen.low || v >= seen.high { // The others need only the range.
					seen.add(v, 1)
				}
			}
			return true
		})
	}
	return seen.scaling(normalize)
}

func (p *pixels) countBytes(ctx context.Context, rows []int, normalize string) (seen moments) {
	var counts [256]int
	p.each(ctx, rows, func(r *imageReader, row int) bool {
		for _, v := range r.packed(row) {
			counts[v]++
		}
		return normalize == Standard || counts[0] == 0 || counts[255] == 0 // Otherwise no row can widen the range.
	})
	for v, count := range counts {
		if count > 0 {
			seen.add(float64(v), float64(count))
		}
	}
	return seen
}
