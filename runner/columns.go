package runner

import (
	"cmp"
	"slices"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/loss"
)

// The nodes that a data file clamps without being told their columns.
const inputName, outputName = dataset.Input, dataset.Output

// declaredNodes returns the nodes as far as they are known before the data is read: all of a graph, and the ends of a chain.
func declaredNodes(e *config.Resolved) ([]Node, error) {
	net := &e.Network
	if len(net.Nodes) > 0 {
		return net.Nodes, nil
	}
	for name, node := range net.Adjust {
		if node.Columns != nil && name != inputName && name != outputName {
			return nil, e.Refuse(adjustKey+name+".columns", "a chain clamps only x and y; write the graph in network.nodes")
		}
	}
	x, y := net.Adjust[inputName], net.Adjust[outputName]
	x.Name, y.Name, y.Parents, y.Loss = inputName, outputName, []string{inputName}, cmp.Or(y.Loss, net.Loss)
	return []Node{x, y}, nil
}

// bindingsOf says which nodes a data file clamps: those with columns, and x and y.
func bindingsOf(e *config.Resolved, nodes []Node) (all []dataset.Binding, err error) {
	for _, node := range nodes {
		b := dataset.Binding{Node: node.Name, Columns: node.Columns}
		switch {
		case node.Columns != nil:
			b.Target, b.Key = len(node.Parents) > 0, nodeKey(e, node.Name, "columns")
			switch {
			case e.Data.Train == "":
				return nil, e.Refuse(b.Key, "has no effect on data.inline, which is given by node; remove it")
			case len(node.Columns) == 0:
				return nil, e.Refuse(b.Key, "is empty; name a column, or remove it")
			case isDensity(&node):
				return nil, e.Refuse(b.Key, "a density needs no data of its own; give the columns to its parents")
			}
			b.Task = impliedTask(&node, e.Data.Task)
		case node.Name == outputName && e.Data.Task != dataset.Density && !isDensity(&node):
			b.Target = true
		case node.Name != inputName:
			continue
		}
		all = append(all, b)
	}
	// Where an end is missing, the default one is bound, and so asked for by name.
	if !slices.ContainsFunc(nodes, func(n Node) bool { return n.Name == inputName || n.Columns != nil }) {
		all = append(all, dataset.Binding{Node: inputName})
	}
	if e.Data.Task != dataset.Density && !slices.ContainsFunc(all, func(b dataset.Binding) bool { return b.Target }) &&
		!slices.ContainsFunc(nodes, func(n Node) bool { return isDensity(&n) || n.Name == outputName }) {
		all = append(all, dataset.Binding{Node: outputName, Target: true})
	}
	return all, nil
}

// impliedTask reads an output's own columns as classes under a loss for classes, and numbers as quantities under any
// other loss that is named, unless data.task says. It returns "" to leave that to the columns.
func impliedTask(n *Node, given string) string {
	switch {
	case given != "" || n.Loss == "":
		return given
	case n.Loss == loss.CrossEntropy || n.Loss == loss.BinaryCrossEntropy:
		return dataset.Classification
	}
	return dataset.Quantities
}

// isDensity reports whether the node is a mixture under its default loss.
func isDensity(n *Node) bool {
	return n.Function == netbuild.GaussianMixture && cmp.Or(n.Loss, loss.Likelihood) == loss.Likelihood
}

// encoding returns how a file's values become the named node's, or nil.
func (s *source) encoding(name string) *dataset.Encoding {
	if s.file == nil {
		return nil
	}
	return s.file.Preprocessing.Of(name)
}
