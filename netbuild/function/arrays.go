package function

import (
	"fmt"
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// array is one named parameter.
type array[T tensor.Float] struct {
	name  string
	shape []int // as users know it
	data  []T
	// inputs is the size of the parent that packed weights weigh. It is 0 for an array in the order that users know.
	inputs int
	probe  []T // of packed weights: the vector of their power iteration, once that has begun
}

// store holds a function's arrays, and does for it all of [Parameters] but Gradient.
type store[T tensor.Float] struct{ arrays []array[T] }

// keep adds an array to the store, and returns its data.
func (s *store[T]) keep(name string, data []T, inputs int, shape ...int) []T {
	s.arrays = append(s.arrays, array[T]{name: name, shape: shape, data: data, inputs: inputs})
	return data
}

// Arrays implements [Parameters].
func (s *store[T]) Arrays() (arrays [][]T) {
	for _, a := range s.arrays {
		arrays = append(arrays, a.data)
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

// Export implements [Parameters].
func (s *store[T]) Export(arrays [][]T) (out []messages.Parameter) {
	for i, a := range s.arrays {
		data := make([]float64, len(a.data))
		if a.inputs == 0 {
			tensor.Convert(data, arrays[i])
		} else {
			eachWeight(arrays[i], a.shape, func(place int, w tensor.Packed[T], k, n int) { data[place] = float64(w.At(k, n)) })
		}
		out = append(out, messages.Parameter{Name: a.name, Shape: slices.Clone(a.shape), Data: data})
	}
	return out
}

// Import implements [Parameters]. The power iteration begins again on the weights that are given.
func (s *store[T]) Import(arrays [][]T, from []messages.Parameter) {
	given := make(map[string][]float64, len(from))
	for _, p := range from {
		given[p.Name] = p.Data
	}
	for i, a := range s.arrays {
		switch data := given[a.name]; {
		case data == nil:
		case len(data) != len(a.data):
			panic(fmt.Sprintf("%s has %d elements, but got %d", a.name, len(a.data), len(data)))
		case a.inputs == 0:
			tensor.Convert(arrays[i], data)
		default:
			eachWeight(arrays[i], a.shape, func(place int, w tensor.Packed[T], k, n int) { w.Set(k, n, T(data[place])) })
			s.arrays[i].probe = nil
		}
	}
}

// eachWeight visits packed weights with their places in PyTorch's order: output, input, and then for a convolution the
// line and column of its window.
func eachWeight[T tensor.Float](weights []T, shape []int, visit func(place int, w tensor.Packed[T], k, n int)) {
	outputs, inputs, kernel := shape[0], shape[1], 1
	if len(shape) > 2 {
		kernel = shape[2]
	}
	for cell := range kernel * kernel {
		w, first := packedLine(weights, cell/kernel, kernel, outputs), cell%kernel*inputs
		for n := range outputs {
			for i := range inputs {
				visit((n*inputs+i)*kernel*kernel+cell, w, first+i, n)
			}
		}
	}
}

// packedLine returns the matrix for one line of a window, from weights that hold one for each. Dense weights have one line.
func packedLine[T tensor.Float](weights []T, line, lines, outputs int) tensor.Packed[T] {
	size := len(weights) / lines
	return tensor.Packed[T]{Data: weights[line*size:][:size], K: size / outputs, N: outputs}
}
