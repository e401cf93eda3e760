package modelfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/function"
)

// The parameters of PyTorch's Linear, which follow a layer's name and a dot.
const torchWeight, torchBias = "weight", "bias"

// matchLayers returns the prefix of each node's tensors in a file from PyTorch, and nil for one of ours. A file does not
// keep the order of its layers, so that comes from their names, and where those are no series, from their shapes.
func (f *File) matchLayers(g *netbuild.Graph) (map[string]string, error) {
	var layers []string
	for _, name := range f.names() {
		if strings.Contains(name, "."+function.Weights("")) {
			return nil, nil
		} else if strings.HasSuffix("."+name, "."+torchWeight) {
			layers = append(layers, strings.TrimSuffix(name, torchWeight))
		}
	}
	if layers == nil {
		return nil, nil
	}
	chain := chainOf(g)
	if chain == nil {
		return nil, fmt.Errorf("%s holds PyTorch layers, which load only into a chain; for another graph, name the tensors "+
			"NODE.weights.PARENT and NODE.bias", f.Path)
	}
	if len(layers) != len(chain)-1 {
		return nil, fmt.Errorf("%s has %d layers, and the network has %d; set network.hidden to fit %s",
			f.Path, len(layers), len(chain)-1, f.describeLayers(layers))
	}
	slices.SortFunc(layers, compareNumbered)
	matched, nodes := map[string]string{}, chain[1:]
	if !slices.ContainsFunc(nodes, func(node *netbuild.Node) bool { return !slices.Contains(layers, node.Name+".") }) {
		for _, node := range nodes {
			matched[node.Name] = node.Name + "."
		}
		return matched, nil
	}
	if !isSeries(layers) {
		for i, node := range nodes {
			fitting := slices.DeleteFunc(slices.Clone(layers), func(layer string) bool {
				return !slices.Equal(f.entries[layer+torchWeight].Shape, []int{node.Size, chain[i].Size})
			})
			if len(fitting) == 0 {
				continue
			} else if !isSeries(fitting) {
				return nil, fmt.Errorf("%s does not say in which order %s come; number the layers, as in fc1 and fc2, or name them "+
					"after the nodes", f.Path, f.describeLayers(fitting))
			}
			matched[node.Name] = fitting[0]
			layers = slices.DeleteFunc(layers, func(layer string) bool { return layer == fitting[0] })
		}
	}
	for _, node := range nodes {
		if _, ok := matched[node.Name]; !ok {
			matched[node.Name], layers = layers[0], layers[1:]
		}
	}
	return matched, nil
}

func (f *File) describeLayers(layers []string) string {
	described := make([]string, len(layers))
	for i, layer := range slices.SortedFunc(slices.Values(layers), compareNumbered) {
		described[i] = fmt.Sprint(layer, torchWeight, " ", f.entries[layer+torchWeight].Shape)
	}
	return someOf(described)
}

// chainOf lists the nodes from the input to the output, or returns nil if the graph is no chain.
func chainOf(g *netbuild.Graph) (chain []*netbuild.Node) {
	childOf := map[string]*netbuild.Node{} // the input is the child of ""
	for i := range g.Nodes {
		node := &g.Nodes[i]
		if len(node.Parents) > 1 {
			return nil
		}
		childOf[cmp.Or(node.Parents...)] = node
	}
	for node := childOf[""]; node != nil; node = childOf[node.Name] {
		chain = append(chain, node)
	}
	if len(chain) != len(g.Nodes) {
		return nil
	}
	return chain
}

var digits = regexp.MustCompile(`[0-9]+`)

// isSeries reports whether the names differ in their numbers alone.
func isSeries(names []string) bool {
	stem := digits.ReplaceAllString(names[0], "0")
	return !slices.ContainsFunc(names, func(name string) bool { return digits.ReplaceAllString(name, "0") != stem })
}

// compareNumbered puts fc2 before fc10.
func compareNumbered(a, b string) int {
	pad := func(number string) string { return fmt.Sprintf("%020s", number) }
	return strings.Compare(digits.ReplaceAllStringFunc(a, pad), digits.ReplaceAllStringFunc(b, pad))
}
