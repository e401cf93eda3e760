package netbuild

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle-sim/settle/netbuild/function"
)

// Windowed reports whether n slides a window over its parents, so that its shape and size follow from theirs.
func (n *Node) Windowed() bool { return !n.Input() && (n.Function == Conv || n.Function == Pool) }

// resolveShape checks a shape that is given. It may stand in for the size.
func (n *Node) resolveShape() error {
	if n.Shape == nil {
		return nil
	}
	if len(n.Shape) == 2 {
		n.Shape = []int{1, n.Shape[0], n.Shape[1]}
	}
	if len(n.Shape) != 3 || slices.Min(n.Shape) < 1 || volume(n.Shape...) > MaxSize {
		return n.Refuse("shape", "%v is not a shape; give channels, height and width, as in [3, 32, 32], of at most %d units", n.Shape, MaxSize)
	}
	size := int(volume(n.Shape...))
	if n.Size = cmp.Or(n.Size, size); n.Size != size && !n.Windowed() {
		return n.Refuse("shape", "%v has %d units, but %q has %d; make them agree", n.Shape, size, n.Name, n.Size)
	}
	return nil
}

// volume multiplies without overflow.
func volume(sides ...int) float64 {
	product := 1.0
	for _, side := range sides {
		product *= float64(side)
	}
	return product
}

// checkWindow checks the settings that conv and pool share.
func (n *Node) checkWindow() error {
	switch {
	case n.Kernel < 1 || n.Kernel > MaxSize:
		return n.Refuse("kernel", "%d is not the side of a window; use 1 to the side of the image", n.Kernel)
	case n.Stride < 1 || n.Stride > MaxSize:
		return n.Refuse("stride", "%d is not a stride; use 1 to the side of the image", n.Stride)
	case n.Padding < 0 || n.Padding > MaxSize:
		return n.Refuse("padding", "%d is not a number of cells to add; use 0 to the side of the window", n.Padding)
	}
	return nil
}

// resolveWindows works out the shapes of the windowed nodes. Each takes its own from the first parent whose shape is
// known, so neither the nodes' order nor a cycle matters.
func (g *Graph) resolveWindows() error {
	if !slices.ContainsFunc(g.Nodes, func(n Node) bool { return n.Windowed() }) {
		return nil
	}
	children := make([][]int, len(g.Nodes))
	var known []int
	for i := range g.Nodes {
		if !g.Nodes[i].Windowed() {
			known = append(known, i)
			continue
		}
		g.Nodes[i].window = function.Window{} // from an earlier Build
		for _, p := range g.parents[i][:g.Nodes[i].weightedParents()] {
			source := g.index[g.Nodes[p].sourceName()]
			children[source] = append(children[source], i)
		}
	}
	for at := 0; at < len(known); at++ {
		parent := &g.Nodes[known[at]]
		for _, i := range children[known[at]] {
			if g.Nodes[i].window.Kernel == 0 {
				known = append(known, i)
			}
			if err := g.Nodes[i].slideOver(parent); err != nil {
				return err
			}
		}
	}
	for i := range g.Nodes {
		if n := &g.Nodes[i]; n.Windowed() && n.window.Kernel == 0 {
			return n.Refuse("parents", "only conv and pool nodes lead to %q, so it has no shape; give one of them another parent", n.Name)
		}
	}
	return nil
}

// image returns n's shape, or nil. An input without one is a square of one channel, if it can be.
func (n *Node) image() []int {
	if side := int(math.Sqrt(float64(n.Size))); n.Shape == nil && n.Input() && side*side == n.Size {
		return []int{1, side, side}
	}
	return n.Shape
}

// slideOver sets n's window, shape and size from a parent, or checks them against a further one.
func (n *Node) slideOver(parent *Node) error {
	from := parent.image()
	if from == nil {
		return parent.Refuse("shape", "%q has function: %s, and needs to know how the %d units of %q lie; "+
			"give channels, height and width, as in [3, 32, 32]", n.Name, n.Function, parent.Size, parent.Name)
	}
	w := function.Window{Height: from[1], Width: from[2], Kernel: n.Kernel, Stride: n.Stride, Padding: n.Padding}
	down, across := w.Height+2*w.Padding, w.Width+2*w.Padding
	height, width := w.Out()
	shape := []int{cmp.Or(n.Channels, from[0]), height, width}
	switch size := volume(shape...); {
	case n.window.Kernel != 0 && n.window != w:
		return n.Refuse("parents", "%q is %d × %d, and another parent is %d × %d; give parents of one height and width",
			parent.Name, w.Height, w.Width, n.window.Height, n.window.Width)
	case w.Kernel > min(down, across):
		return n.Refuse("kernel", "a window of %d does not fit in %q, which is %d × %d with its padding; use a smaller kernel, or more padding",
			w.Kernel, parent.Name, down, across)
	case volume(from[0], down, across) > 2*MaxSize:
		return n.Refuse("padding", "it gives %q more than the limit of %d cells; use less", parent.Name, 2*MaxSize)
	case size > MaxSize:
		return n.Refuse("channels", "the shape %v has more than the limit of %d units; use fewer channels, or a longer stride", shape, MaxSize)
	case n.Shape != nil && !slices.Equal(n.Shape, shape):
		return n.Refuse("shape", "is %v, but function: %s makes %v of %q; remove it", n.Shape, n.Function, shape, parent.Name)
	case n.Size != 0 && n.Size != int(size) && n.Clamped:
		return n.Refuse("function", "%s makes %v of %q, which is %.0f units, but the data has %d; change the window or the channels",
			n.Function, shape, parent.Name, size, n.Size)
	case n.Size != 0 && n.Size != int(size):
		return n.Refuse("size", "is %d, but function: %s makes %v of %q; set it to %.0f or remove it", n.Size, n.Function, shape, parent.Name, size)
	}
	n.window, n.Shape, n.Size = w, shape, int(volume(shape...))
	return nil
}

// depth returns the channels of a windowed node's parent.
func (n *Node) depth(parentSize int) int { return parentSize / (n.window.Height * n.window.Width) }
