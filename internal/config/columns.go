package config

import (
	"cmp"
	"slices"

	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/loss"
)

// The nodes that a data file clamps without being told their columns.
const inputName, outputName = dataset.Input, dataset.Output

// DataSpec says how to load the data. For inline rows, only its Task counts.
func (r *Resolved) DataSpec() (dataset.Spec, error) {
	d := &r.Data
	bindings, err := r.bindings()
	spec := dataset.Spec{
		Train: d.Train, Test: d.Test, TestFraction: d.TestFraction, ValidationFraction: d.ValidationFraction,
		SplitSeed: d.SplitSeed, Target: d.Target, Ignore: d.Ignore, Task: d.Task, Normalize: d.Normalize, Limit: d.Limit,
		Keep: d.Keep, Categories: d.Categories, Form: dataset.Form{Separator: d.Separator, Decimal: d.Decimal, Header: d.Header, Sheet: d.Sheet},
		Split: d.Split, Missing: d.Missing, Bindings: bindings, FirstReading: r.firstReading(),
	}
	y := r.Network.Adjust[outputName]
	y.Loss = cmp.Or(y.Loss, r.Network.Loss)
	if d.Train == "" && y.isDensity() {
		spec.Task = cmp.Or(spec.Task, dataset.Density)
	}
	return spec, err
}

// declaredNodes returns the nodes as far as they are known before the data is read: all of a graph, and the ends of a chain.
func (r *Resolved) declaredNodes() ([]Node, error) {
	net := &r.Network
	if len(net.Nodes) > 0 {
		return net.Nodes, nil
	}
	for name, node := range net.Adjust {
		if node.Columns != nil && name != inputName && name != outputName {
			return nil, r.Refuse(adjustKey+name+".columns", "a chain clamps only x and y; write the graph in network.nodes")
		}
	}
	x, y := net.Adjust[inputName], net.Adjust[outputName]
	x.Name, y.Name, y.Parents, y.Loss = inputName, outputName, []string{inputName}, cmp.Or(y.Loss, net.Loss)
	return []Node{x, y}, nil
}

// bindings says which nodes a data file clamps: those with columns, and x and y.
func (r *Resolved) bindings() (all []dataset.Binding, err error) {
	nodes, err := r.declaredNodes()
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		b := dataset.Binding{Node: node.Name, Columns: node.Columns}
		switch {
		case node.Columns != nil:
			b.Target, b.Key = len(node.Parents) > 0, r.NodeKey(node.Name, "columns")
			switch {
			case r.Data.Train == "":
				return nil, r.Refuse(b.Key, "has no effect on data.inline, which is given by node; remove it")
			case len(node.Columns) == 0:
				return nil, r.Refuse(b.Key, "is empty; name a column, or remove it")
			case node.isDensity():
				return nil, r.Refuse(b.Key, "a density needs no data of its own; give the columns to its parents")
			}
			b.Task = node.impliedTask(r.Data.Task)
		case node.Name == outputName && r.Data.Task != dataset.Density && !node.isDensity():
			b.Target = true
		case node.Name != inputName:
			continue
		}
		b.Probabilities = node.takesProbabilities()
		b.Flags = r.Data.Task == "" && node.Columns == nil && (b.Probabilities || node.Loss == "")
		all = append(all, b)
	}
	// Where an end is missing, the default one is bound, and so asked for by name.
	if !slices.ContainsFunc(nodes, func(n Node) bool { return n.Name == inputName || n.Columns != nil }) {
		all = append(all, dataset.Binding{Node: inputName})
	}
	if r.Data.Task != dataset.Density && !slices.ContainsFunc(all, func(b dataset.Binding) bool { return b.Target }) &&
		!slices.ContainsFunc(nodes, func(n Node) bool { return n.isDensity() || n.Name == outputName }) {
		all = append(all, dataset.Binding{Node: outputName, Target: true})
	}
	return all, nil
}

// impliedTask reads an output's own columns as classes under a loss for classes, and numbers as quantities under any
// other loss that is named, unless data.task says. It returns "" to leave that to the columns.
func (n *Node) impliedTask(given string) string {
	switch {
	case given != "" || n.Loss == "":
		return given
	case n.takesProbabilities():
		return dataset.Classification
	}
	return dataset.Quantities
}

func (n *Node) takesProbabilities() bool {
	return n.Loss == loss.CrossEntropy || n.Loss == loss.BinaryCrossEntropy
}

// isDensity reports whether the node is a mixture under its default loss.
func (n *Node) isDensity() bool {
	return n.Function == netbuild.GaussianMixture && cmp.Or(n.Loss, loss.Likelihood) == loss.Likelihood
}
