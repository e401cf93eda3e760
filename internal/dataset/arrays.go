package dataset

import (
	"slices"
	"strings"

	"github.com/settle-sim/settle/internal/mapped"
	"github.com/settle-sim/settle/internal/table"
)

// suitsImages reports whether the settings leave an array's images whole. Naming any of their columns makes them a table.
func (t *tableFile) suitsImages(spec Spec) bool {
	if spec.FirstReading || len(spec.Ignore)+len(spec.Keep)+len(spec.Categories) > 0 || len(spec.Bindings) != 2 {
		return false
	}
	x, y := spec.Bindings[0], spec.Bindings[1]
	targets, _, _ := strings.Cut(t.Names[len(t.Names)-1], ".")
	namesTargets := t.Arrays && len(y.Columns) == 1 && strings.EqualFold(table.ArrayName(y.Columns[0]), targets)
	return !x.Target && len(x.Columns) == 0 && y.Target && (len(y.Columns) == 0 || namesTargets)
}

// readImages reads a NumPy file of images. Their targets are a table like any other.
func (t *tableFile) readImages(spec Spec) (_ *samples, err error) {
	t.images, err = t.TakeImages()
	if err != nil {
		return nil, err
	}
	if len(t.Names) == 0 {
		return nil, t.Refuse("holds images of shape %v, but no targets; save both with numpy.savez(file, x=images, y=labels)", t.images.Shape)
	}
	node := spec.Bindings[0].Node
	spec.Bindings = spec.Bindings[1:]
	s, err := t.readColumns(spec)
	if err != nil {
		return nil, err
	}
	s.blocks = append([]block{imageBlock(t.images)}, s.blocks...)
	s.blocks[0].node = node
	return s, nil
}

// takeImagesOf reads the images of a later file, which must be like the training file's.
func (t *tableFile) takeImagesOf(shape []int) (err error) {
	if !t.HasImages() {
		return t.Refuse("is a table, but the training data were images of shape %v; give a folder of images, or an array with an axis more", shape)
	}
	t.images, err = t.TakeImages()
	if err == nil && !sameShape(t.images.Shape, shape) {
		return t.Refuse("has images of shape %v, unlike the training data's %v; give data of the same kind", t.images.Shape, shape)
	}
	return err
}

func imageBlock(images *table.Images) block {
	return block{node: Input, shape: images.Shape, pixels: pixelsIn(images)}
}

func pixelsIn(images *table.Images) *pixels {
	return &pixels{files: []*mapped.Bytes{images.Packed}, size: len(images.Packed.Data) / images.Rows, array: images}
}

func pixelsOf(shape []int) int { return (&Encoding{Image: &Image{Shape: shape}}).Width() }

// numbersClasses reports whether a column has each whole number from 0 or 1 up, twice on average, as the labels of
// CIFAR-100 do.
func (g *grid) numbersClasses(c int) bool {
	values := g.distinct(c, maxClasses)
	if len(values) == 0 || 2*len(values) > g.rows || slices.ContainsFunc(values, fractional) {
		return false
	}
	low := slices.Min(values)
	return (low == 0 || low == 1) && slices.Max(values) == low+float64(len(values)-1)
}
