package modelfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/function"
)

// The parameters of PyTorch's Linear and Conv2d, which follow a layer's name and a dot.
const torchWeight, torchBias = "weight", "bias"

// matchLayers returns the prefix of each node's tensors in a file from PyTorch, and nil for one of ours. A file does not
// keep the order of its layers, so that comes from their names, and where those are no series, from their shapes.
func (f *File) matchLayers(g *netbuild.Graph, arrays []actors.Array) (map[string]string, error) {
	layers := f.torchLayers()
	if layers == nil {
		return nil, nil
	}
	weights := slices.DeleteFunc(slices.Clone(arrays), func(a actors.Array) bool { return !isWeights(a) }) // A pool has none.
	if matched := matchByName(weights, layers); matched != nil {
		return matched, nil
	}
	places := placesInChain(g)
	if places == nil {
		return nil, fmt.Errorf("%s holds PyTorch layers, which load only into a chain or by their names; name the nodes after the "+
			"layers, or the tensors NODE.weights.PARENT and NODE.bias", f.Path)
	}
	if len(layers) != len(weights) {
		return nil, fmt.Errorf("%s has %d layers with weights, and the network has %d; set network.hidden or network.nodes to fit %s",
			f.Path, len(layers), len(weights), f.describeLayers(layers))
	}
	slices.SortFunc(weights, func(a, b actors.Array) int { return cmp.Compare(places[a.Node], places[b.Node]) })
	matched := map[string]string{}
	if !isSeries(layers) {
		for _, w := range weights {
			fitting := slices.DeleteFunc(slices.Clone(layers), func(layer string) bool {
				return !slices.Equal(f.entries[layer+torchWeight].Shape, w.Shape)
			})
			if len(fitting) == 0 {
				continue
			} else if !isSeries(fitting) {
				return nil, fmt.Errorf("%s does not say in which order %s come; number the layers, as in fc1 and fc2, or name them "+
					"after the nodes", f.Path, f.describeLayers(fitting))
			}
			matched[w.Node] = fitting[0]
			layers = slices.DeleteFunc(layers, func(layer string) bool { return layer == fitting[0] })
		}
	}
	for _, w := range weights {
		if _, ok := matched[w.Node]; !ok {
			matched[w.Node], layers = layers[0], layers[1:]
		}
	}
	return matched, nil
}

// torchLayers lists the prefixes of PyTorch's layers, in the order of their numbers.
func (f *File) torchLayers() (layers []string) {
	for _, name := range f.names() {
		if strings.Contains(name, "."+function.Weights("")) {
			return nil
		} else if strings.HasSuffix("."+name, "."+torchWeight) {
			layers = append(layers, strings.TrimSuffix(name, torchWeight))
		}
	}
	slices.SortFunc(layers, compareNumbered)
	return layers
}

// matchByName returns nil unless each node has one array of weights, and a layer of its own name.
func matchByName(weights []actors.Array, layers []string) map[string]string {
	matched := map[string]string{}
	for _, w := range weights {
		_, found := slices.BinarySearchFunc(layers, w.Node+".", compareNumbered)
		if !found || matched[w.Node] != "" {
			return nil
		}
		matched[w.Node] = w.Node + "."
	}
	return matched
}

func (f *File) describeLayers(layers []string) string {
	described := make([]string, len(layers))
	for i, layer := range slices.SortedFunc(slices.Values(layers), compareNumbered) {
		described[i] = fmt.Sprint(layer, torchWeight, " ", f.entries[layer+torchWeight].Shape)
	}
	return someOf(described)
}

// placesInChain numbers the nodes from the input to the output, or returns nil if the graph is no chain. Skips do not count.
func placesInChain(g *netbuild.Graph) map[string]int {
	childOf := map[string]string{} // the input is the child of ""
	for i := range g.Nodes {
		node := &g.Nodes[i]
		if len(node.Parents)-node.Unweighted > 1 {
			return nil
		}
		childOf[cmp.Or(node.Parents...)] = node.Name
	}
	places := map[string]int{}
	for name := childOf[""]; name != ""; name = childOf[name] {
		places[name] = len(places)
	}
	if len(places) != len(g.Nodes) {
		return nil
	}
	return places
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
