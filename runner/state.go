package runner

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/suggest"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/netbuild/wiring"
	"github.com/settle-sim/settle/tensor"
)

// Parameters are a node's learnable arrays, or a change of them.
type Parameters struct {
	Weights map[string]Rows `json:"weights"` // by parent, size × parent size
	// Sources has, for each parent with a connection, the units that feed each of the node's, counted from 0. A row of
	// Weights then has just one number for each of those. [Network.SetParameters] leaves them as they are.
	Sources map[string][][]int32 `json:"sources,omitempty"`
	Bias    Vector               `json:"bias,omitempty"` // nil where the node has none
	// Other holds the remaining arrays by name, such as `means` or `feedback.h1`. The last dimension runs along a row, so
	// a vector is one row.
	Other map[string]Rows `json:"other,omitempty"`
}

var weightsPrefix = function.Weights("")

func parametersOf(node *netbuild.Node, list []messages.Parameter) Parameters {
	p := Parameters{Weights: map[string]Rows{}}
	for _, one := range list {
		if parent, ok := strings.CutPrefix(one.Name, weightsPrefix); ok {
			p.Weights[parent] = arrayRows(node, one)
		} else if one.Name == function.Bias {
			p.Bias = one.Data
		} else {
			if p.Other == nil {
				p.Other = map[string]Rows{}
			}
			p.Other[one.Name] = arrayRows(node, one)
		}
	}
	for parent := range node.Connect {
		if p.Sources == nil {
			p.Sources = map[string][][]int32{}
		}
		w := node.Wiring(parent)
		p.Sources[parent] = byUnit(w, slices.Clone(w.Sources))
	}
	return p
}

// byUnit cuts a list that has an element for each synapse into a row for each unit.
func byUnit[E any](w *wiring.Wiring, list []E) [][]E {
	rows := make([][]E, len(w.Starts)-1)
	for u := range rows {
		rows[u] = slices.Clip(list[w.Starts[u]:w.Starts[u+1]])
	}
	return rows
}

func arrayRows(node *netbuild.Node, p messages.Parameter) Rows {
	if w := node.WiringOf(p.Name); w != nil {
		return byUnit(w, p.Data)
	}
	width := 1
	if strings.HasPrefix(p.Name, weightsPrefix) && len(p.Shape) > 2 { // A row per channel, as the key weights takes them.
		width = len(p.Data) / p.Shape[0]
	} else if len(p.Shape) > 0 {
		width = p.Shape[len(p.Shape)-1]
	}
	return slices.Collect(slices.Chunk(p.Data, width))
}

// Parameters returns a copy of a node's parameters.
func (n *Network) Parameters(node string) (Parameters, error) {
	i, err := n.index(node)
	if err != nil {
		return Parameters{}, err
	}
	own, err := n.engine.ParametersOf(i)
	if err != nil {
		return Parameters{}, err
	}
	return parametersOf(&n.graph.Nodes[i], own), nil
}

// SetParameters replaces those of a node's parameters that p holds.
func (n *Network) SetParameters(node string, p Parameters) error {
	i, err := n.index(node)
	if err != nil {
		return err
	}
	present, err := n.engine.ParametersOf(i)
	if err != nil {
		return err
	}
	given := map[string]Rows{}
	maps.Copy(given, p.Other)
	for parent, rows := range p.Weights {
		if parents := n.graph.Nodes[i].Parents; !slices.Contains(parents, parent) {
			return &InputError{Key: node + "." + weightsPrefix + parent, Message: "no such parent; " + suggest.Fix(parent, parents)}
		}
		given[weightsPrefix+parent] = rows
	}
	if p.Bias != nil {
		given[function.Bias] = Rows{p.Bias}
	}
	var list []messages.Parameter
	for _, name := range slices.Sorted(maps.Keys(given)) {
		one, err := n.replacement(&n.graph.Nodes[i], name, given[name], present)
		if err != nil {
			return err
		}
		list = append(list, one)
	}
	if list == nil {
		return nil
	}
	n.assigned = true
	return n.engine.SetParameters(i, list)
}

// replacement checks rows against the node's present parameter of that name.
func (n *Network) replacement(node *netbuild.Node, name string, rows Rows, present []messages.Parameter) (messages.Parameter, error) {
	key, names := node.Name+"."+name, make([]string, len(present))
	for i, one := range present {
		names[i] = one.Name
		if one.Name == name {
			like := arrayRows(node, one)
			one.Data = slices.Concat(rows...)
			if len(rows) != len(like) {
				return one, n.experiment.Refuse(key+" rows", "%d is out of range; use %d", len(rows), len(like))
			}
			if node.WiringOf(name) != nil {
				return one, cmp.Or(checkSynapses(key, rows, like), n.checkRows(key, Rows{one.Data}, one.Len(), false))
			}
			if err := n.checkRows(key, rows, len(like[0]), false); err != nil || name != function.Weights(node.Name) {
				return one, err
			}
			return one, checkDiagonal(key, rows)
		}
	}
	fix := "leave it out"
	if name != function.Bias && len(names) > 0 {
		fix = suggest.Fix(name, names)
	}
	return messages.Parameter{}, &InputError{Key: key, Message: "the node has no " + name + "; " + fix}
}

// checkSynapses refuses rows that are not as long as the present ones of a connection.
func checkSynapses(key string, rows, present Rows) error {
	for u, row := range rows {
		if len(row) != len(present[u]) {
			return &InputError{Key: key, Message: fmt.Sprintf("row %d has %d numbers, and its unit has %d synapses; give one for each of its Sources",
				u+1, len(row), len(present[u]))}
		}
	}
	return nil
}

// checkDiagonal refuses weights by which a unit of a node that is its own parent would feed itself.
func checkDiagonal(key string, rows Rows) error {
	for u, row := range rows {
		if row[u] != 0 {
			return &InputError{Key: key, Message: fmt.Sprintf("row %d has %v on the diagonal, and no unit feeds itself; use 0", u+1, row[u])}
		}
	}
	return nil
}

// Value returns a copy of a node's values after the last phase, a row per sample.
func (n *Network) Value(node string) (Rows, error) {
	i, err := n.index(node)
	if err != nil {
		return nil, err
	}
	states, err := n.engine.Snapshot(messages.WantValues, 0)
	if err != nil {
		return nil, err
	}
	return rowsOf(states[i].Value), nil
}

// SetValue makes a hidden node start the next inference phase from the given values, a row per sample of its batch.
func (n *Network) SetValue(node string, value Rows) error {
	i, err := n.index(node)
	if err != nil {
		return err
	}
	own := &n.graph.Nodes[i]
	if !own.Free() {
		return &InputError{Key: node, Message: "the data gives this node's values; pass them to Settle"}
	}
	if err := n.checkRows(node, value, own.Size, false); err != nil {
		return err
	}
	n.assigned = true
	return n.engine.SetValue(i, tensor.Matrix[float64]{
		Data: slices.Concat(value...), Rows: len(value), Cols: own.Size, Stride: own.Size,
	})
}

// copyParameters gives n those of a network of the same graph.
func (n *Network) copyParameters(from *Network) error {
	source, err := from.engine.Parameters(false)
	if err != nil {
		return err
	}
	own, err := n.engine.Parameters(false)
	if err != nil {
		return err
	}
	n.assigned = true
	return source.CopyTo(own)
}

// rowsOf shares m's storage.
func rowsOf(m tensor.Matrix[float64]) Rows {
	var rows Rows
	for r := range m.Rows {
		rows = append(rows, slices.Clip(m.Row(r)))
	}
	return rows
}

func copyRows(m tensor.Matrix[float64]) Rows {
	m.Data = slices.Clone(m.Data)
	return rowsOf(m)
}

// indices returns the numbers 0 to n − 1.
func indices(n int) []int {
	rows := make([]int, n)
	for i := range rows {
		rows[i] = i
	}
	return rows
}

// largestNumber is the greatest number of the experiment's precision.
func largestNumber(e *config.Resolved) float64 {
	if e.Precision == "float32" {
		return math.MaxFloat32
	}
	return math.MaxFloat64
}
