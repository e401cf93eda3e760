package netbuild

import (
	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// starting gives the first value of each element of one of a part's arrays.
type starting struct {
	name string
	at   func(element int) float64
}

func listed(name string, values []float64) starting {
	return starting{name, func(element int) float64 { return values[element] }}
}

// draw starts a part that has one of n's arrays from element first on. The values do not depend on how n is split.
func (n *Node) draw(seed uint64, name string, first int, value func(random.Key) float64) starting {
	key := random.New(seed).Named(n.Name).Named(name)
	return starting{name, func(element int) float64 { return value(key.At(uint64(first + element))) }}
}

// start fills f's arrays, a little at a time, and returns f. The others stay 0.
func start[T tensor.Float](f function.Function[T], arrays ...starting) function.Function[T] {
	values := make(map[string]func(int) float64, len(arrays))
	for _, a := range arrays {
		values[a.name] = a.at
	}
	var buffer [256]float64
	for _, view := range f.Views(f.Arrays()) {
		at := values[view.Name]
		for from := 0; at != nil && from < len(view.Data); from += len(buffer) {
			piece := buffer[:min(len(buffer), len(view.Data)-from)]
			for i := range piece {
				piece[i] = at(from + i)
			}
			view.Write(from, piece)
		}
	}
	f.Import(f.Arrays(), nil)
	return f
}
