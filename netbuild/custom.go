package netbuild

import (
	"fmt"
	"slices"

	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// Separable is a definition whose nodes can be split: each array has a row per unit, and a unit's drive depends on the
// inputs and on its own rows alone, whatever its position.
type Separable interface {
	function.Definition
	Separable()
}

// RegisterFunction names a node function.
func RegisterFunction(name string, definition function.Definition) error {
	_, separable := definition.(Separable)
	return functions.Add(&functionKind{
		name: name, whole: !separable,
		check: func(n *Node, parents []function.Parent) error {
			if _, err := ArraysOf(definition, n.Size, function.Sizes(parents)); err != nil {
				return n.Refuse("function", "%s: %v", name, err)
			}
			return nil
		},
		parameters: func(n *Node, parents []function.Parent) (count float64) {
			for _, a := range definition.Arrays(n.Size, function.Sizes(parents)) {
				count += float64(a.Len())
			}
			return count
		},
		single: func(p *Part, seed uint64) function.Function[float32] { return newCustom[float32](definition, p, seed) },
		double: func(p *Part, seed uint64) function.Function[float64] { return newCustom[float64](definition, p, seed) },
	})
}

// ArraysOf returns a definition's arrays, once they are checked. A panic is how a definition refuses the sizes.
func ArraysOf(definition function.Definition, size int, parents []int) (arrays []function.Array, err error) {
	defer func() {
		if reason := recover(); reason != nil {
			arrays, err = nil, fmt.Errorf("the method Arrays panicked: %v", reason)
		}
	}()
	arrays = definition.Arrays(size, slices.Clone(parents))
	_, separable := definition.(Separable)
	named := map[string]bool{"": true}
	for _, a := range arrays {
		switch {
		case named[a.Name]:
			return nil, fmt.Errorf("the array name %q is empty or repeated; give each array its own", a.Name)
		case len(a.Shape) == 0 || slices.Min(a.Shape) < 1 || volume(a.Shape...) > MaxParameters:
			return nil, fmt.Errorf("array %s has the shape %v; give one or more extents, for 1 to %d elements", a.Name, a.Shape, int64(MaxParameters))
		case separable && a.Shape[0] != size:
			return nil, fmt.Errorf("array %s has the shape %v, but a separable function needs a row for each of the %d units", a.Name, a.Shape, size)
		case !tensor.AllFinite([]float64{a.Mean, a.Spread}):
			return nil, fmt.Errorf("array %s starts from a NaN or an infinity; use a finite Mean and Spread", a.Name)
		}
		named[a.Name] = true
	}
	return arrays, nil
}

func newCustom[T tensor.Float](definition function.Definition, p *Part, seed uint64) function.Function[T] {
	f := function.NewCustom[T](definition, p.Parents, p.Units)
	// The whole node's arrays give the start, since it may depend on the size.
	var drawn []starting
	for _, a := range definition.Arrays(p.Node.Size, function.Sizes(p.Parents)) {
		first := a.Len() / p.Node.Size * p.From
		drawn = append(drawn, p.Node.draw(seed, a.Name, first, func(k random.Key) float64 { return a.Mean + a.Spread*k.Normal() }))
	}
	return start(f, drawn...)
}
