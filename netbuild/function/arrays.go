package function

import (
	"fmt"
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/kink"
	"github.com/settle-sim/settle/tensor"
)

// array is one named parameter.
type array[T tensor.Float] struct {
	name  string
	shape []int // as users know it
	data  []T
	// inputs is the size of the parent that a product's weights weigh, and otherwise 0. Such weights are packed, unless
	// they have a pattern. Any other array is in the order that users know.
	inputs  int
	pattern *tensor.Pattern
	probe   []T // of a product's weights: the vector of their power iteration, once that has begun
}

// store holds a function's arrays, and does for it all of [Parameters] but Gradient.
type store[T tensor.Float] struct{ arrays []array[T] }

// keep adds an array to the store, and returns its data.
func (s *store[T]) keep(name string, data []T, inputs int, shape ...int) []T {
	s.arrays = append(s.arrays, array[T]{name: name, shape: shape, data: data, inputs: inputs})
	return data
}

// Arrays implements [Parameters].
func (s *store[T]) Arrays() [][]T {
	arrays := make([][]T, len(s.arrays))
	for i, a := range s.arrays {
		arrays[i] = a.data
	}
	return arrays
}

// Tiles implements [Parameters].
func (s *store[T]) Tiles() []Tile { return s.tilesFrom(0) }

// tilesFrom cuts the arrays from first on into tiles, in order.
func (s *store[T]) tilesFrom(first int) (tiles []Tile) {
	for a := first; a < len(s.arrays); a++ {
		for from, length := 0, len(s.arrays[a].data); from < length; from += tensor.TileSize {
			tiles = append(tiles, Tile{Array: a, From: from, To: min(from+tensor.TileSize, length)})
		}
	}
	return tiles
}

// Changed implements [Parameters], for a function that derives nothing from its arrays.
func (*store[T]) Changed(Tile) {}

// Views implements [Parameters].
func (s *store[T]) Views(arrays [][]T) []View[T] {
	views := make([]View[T], len(s.arrays))
	for i, a := range s.arrays {
		views[i] = View[T]{Name: a.name, Shape: a.shape, Data: arrays[i], packed: a.inputs > 0 && a.pattern == nil, pattern: a.pattern}
	}
	return views
}

// Export copies whole arrays.
func Export[T tensor.Float](views []View[T]) (out []messages.Parameter) {
	for _, v := range views {
		data := make([]float64, len(v.Data))
		v.Read(0, data)
		out = append(out, messages.Parameter{Name: v.Name, Shape: slices.Clone(v.Shape), Data: data})
	}
	return out
}

// Import implements [Parameters]. The power iteration begins again on the weights that are given.
func (s *store[T]) Import(arrays [][]T, from []messages.Parameter) {
	given := make(map[string][]float64, len(from))
	for _, p := range from {
		given[p.Name] = p.Data
	}
	for i, v := range s.Views(arrays) {
		switch data := given[v.Name]; {
		case data == nil:
		case len(data) != len(v.Data):
			panic(fmt.Sprintf("%s has %d elements, but got %d", v.Name, len(v.Data), len(data)))
		default:
			v.Write(0, data)
			s.arrays[i].probe = nil
		}
	}
}

// packedLine returns the matrix for one line of a window, from weights that hold one for each. Dense weights have one line.
func packedLine[T tensor.Float](weights []T, line, lines, outputs int) tensor.Packed[T] {
	size := len(weights) / lines
	return tensor.Packed[T]{Data: weights[line*size:][:size], K: size / outputs, N: outputs}
}

// WatchKinks implements [Function], for one that has none.
func (*store[T]) WatchKinks() []*kink.Multipliers[T] { return nil }
