package function

import (
	"sync"

	"github.com/settle-sim/settle/tensor"
)

// Window is a square that slides over images of Height × Width cells.
type Window struct{ Height, Width, Kernel, Stride, Padding int }

// Out returns the number of places that the window takes, down and across.
func (w Window) Out() (height, width int) {
	return (w.Height+2*w.Padding-w.Kernel)/w.Stride + 1, (w.Width+2*w.Padding-w.Kernel)/w.Stride + 1
}

// overlap is the most windows that cover one cell, along one axis.
func (w Window) overlap() int { return (w.Kernel + w.Stride - 1) / w.Stride }

// grid lays one sample out for the kernels, so that no window has to be copied.
//
// An image is padded, has its channels last, and has its lines dealt into Stride planes. The window at (y, x) is then
// number y·pitch + x, and each of its lines is a row of a matrix whose rows overlap. A result has a row of channels for
// each number. Those with x past the width are gaps, which stay 0.
type grid[T tensor.Float] struct {
	Window
	height, width int // of the result
	pitch, lines  int // numbers to a line, and lines to a plane
	span          int // the last number, plus 1
	places        tensor.Rows
}

func newGrid[T tensor.Float](w Window) grid[T] {
	w.Stride = min(w.Stride, max(w.Height, w.Width)+2*w.Padding) // a longer one gives the same single window
	g := grid[T]{Window: w, pitch: (w.Width+2*w.Padding-1)/w.Stride + 1, lines: (w.Height+2*w.Padding-1)/w.Stride + 1}
	g.height, g.width = w.Out()
	g.span, g.places = (g.height-1)*g.pitch+g.width, g.everyNthWindow(1, 0)
	return g
}

// everyNthWindow lists the numbers of every nth window of each line.
func (g *grid[T]) everyNthWindow(n, first int) (places tensor.Rows) {
	for y := range g.height {
		for x := first; x < g.width; x += n {
			places = append(places, int32(y*g.pitch+x))
		}
	}
	return places
}

func (g *grid[T]) newImage(channels int) []T {
	return tensor.New[T](min(g.Stride, g.Kernel)*g.lines*g.pitch, g.Stride*channels).Data
}

// at returns where a cell of a padded image starts.
func (g *grid[T]) at(y, x, channels int) int {
	return ((y%g.Stride*g.lines+y/g.Stride)*g.pitch*g.Stride + x) * channels
}

// view returns some cells of every window, from (y, x) on.
func (g *grid[T]) view(image []T, channels, y, x, cells int) tensor.Matrix[T] {
	return tensor.Matrix[T]{Data: image[g.at(y, x, channels):], Rows: g.span, Cols: cells * channels, Stride: g.Stride * channels}
}

// line returns the cells of a line that are not padding, or nil if no window can reach it.
func (g *grid[T]) line(image []T, channels, y int) []T {
	if y += g.Padding; y%g.Stride >= g.Kernel {
		return nil
	}
	return image[g.at(y, g.Padding, channels):][:g.Width*channels]
}

// spread writes a parent's units to an image, and leaves its padding alone. Here and below, flat is scratch.
func (g *grid[T]) spread(image, units, flat []T, channels int) {
	tensor.Transpose(flat, units, channels, g.Height*g.Width)
	for y := range g.Height {
		copy(g.line(image, channels, y), flat[y*g.Width*channels:])
	}
}

// gather is the inverse of spread.
func (g *grid[T]) gather(units, image, flat []T, channels int) {
	for y := range g.Height {
		line := flat[y*g.Width*channels:][:g.Width*channels]
		clear(line[copy(line, g.line(image, channels, y)):])
	}
	tensor.Transpose(units, flat, g.Height*g.Width, channels)
}

// spreadResult writes the node's own units to a result.
func (g *grid[T]) spreadResult(result *tensor.Matrix[T], units, flat []T) {
	line := g.width * result.Cols
	tensor.Transpose(flat, units, result.Cols, g.height*g.width)
	for y := range g.height {
		copy(result.Data[y*g.pitch*result.Cols:], flat[y*line:][:line])
	}
}

// gatherResult is the inverse of spreadResult.
func (g *grid[T]) gatherResult(units []T, result *tensor.Matrix[T], flat []T) {
	line := g.width * result.Cols
	for y := range g.height {
		copy(flat[y*line:][:line], result.Data[y*g.pitch*result.Cols:])
	}
	tensor.Transpose(units, flat, g.height*g.width, result.Cols)
}

// scratch is the working memory of one call, which takes its samples through it one at a time.
type scratch[T tensor.Float] struct {
	images, gradients [][]T // by parent
	result            tensor.Matrix[T]
	flat              []T
}

// scratchPool lends scratch to each of the calls that run at once.
type scratchPool[T tensor.Float] struct {
	mutex sync.Mutex
	free  []*scratch[T]
	build func() *scratch[T]
}

func (g *grid[T]) newScratch(channels int, parents ...int) *scratch[T] {
	d, most := &scratch[T]{result: tensor.New[T](g.span, channels)}, g.height*g.width*channels
	for _, channels := range parents {
		d.images, d.gradients = append(d.images, g.newImage(channels)), append(d.gradients, g.newImage(channels))
		most = max(most, g.Height*g.Width*channels)
	}
	d.flat = tensor.New[T](1, most).Data
	return d
}

func (s *scratchPool[T]) take() (d *scratch[T]) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.free) == 0 {
		return s.build()
	}
	d, s.free = s.free[len(s.free)-1], s.free[:len(s.free)-1]
	return d
}

func (s *scratchPool[T]) release(d *scratch[T]) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.free = append(s.free, d)
}
