package runner

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/internal/suggest"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// The prefixes of a single node's keys, in a graph and in a chain.
const nodesKey, adjustKey = "network.nodes.", "network.adjust."

// buildGraph returns the checked graph of e's network section, with the nodes that have data clamped.
func buildGraph(e *config.Resolved, data *source) (*netbuild.Graph, error) {
	nodes := e.Network.Nodes
	if len(nodes) == 0 {
		var err error
		if nodes, err = chainNodes(e, data); err != nil {
			return nil, err
		}
	}
	if err := checkClamped(e, nodes, data); err != nil {
		return nil, err
	}
	described := make([]netbuild.Node, len(nodes))
	for i, node := range nodes {
		var err error
		if described[i], err = describeNode(e, node, data); err != nil {
			return nil, err
		}
	}
	if err := deepen(e, described); err != nil {
		return nil, err
	}
	graph, err := netbuild.Build(described)
	if err == nil {
		graph, err = e.Level(graph)
	}
	return graph, placeError(e, err)
}

// checkClamped refuses data for a node that does not exist.
func checkClamped(e *config.Resolved, nodes []Node, data *source) error {
	names, exists := make([]string, len(nodes)), map[string]bool{}
	for i, node := range nodes {
		names[i], exists[node.Name] = node.Name, true
	}
	for _, name := range slices.Sorted(maps.Keys(data.widths)) {
		switch {
		case exists[name]:
		case data.file != nil:
			return e.Refuse("network.nodes", "no node is named %q; with a data file, name the input x and the output y, or give each its columns", name)
		default:
			return e.Refuse("data.inline."+name, "no node has this name; %s", suggest.Fix(name, names))
		}
	}
	return nil
}

func describeNode(e *config.Resolved, node Node, data *source) (netbuild.Node, error) {
	width, clamped := data.widths[node.Name]
	out := netbuild.Node{
		Name: node.Name, Size: cmp.Or(node.Size, width), Parents: slices.Clone(node.Parents), Clamped: clamped,
		Function: node.Function, Activation: node.Activation, Form: node.Form, Loss: node.Loss, LossWeight: node.LossWeight,
		Bias: node.Bias.Values, NoBias: node.Bias.Off, LearningRate: node.LearningRate, Split: cmp.Or(node.Split, e.Network.Split),
		Phi: node.Phi, Psi: node.Psi, Components: node.Components, Feedback: e.Network.Feedback, Energy: e.Energy(),
		Skips: node.Skip, Shape: node.Shape, Channels: node.Channels, Kernel: node.Kernel, Stride: node.Stride, Padding: node.Padding, Pool: node.Pool,
		Worker: node.Worker,
	}
	if out.Shape == nil && out.Input() && out.Size == width {
		out.Shape = data.shapeOf(node.Name)
	}
	if node.Worker < 0 {
		return out, e.Within(nodeKey(e, node.Name, "worker"), node.Worker, false, "a worker's number, from 1")
	}
	if node.Function == netbuild.GaussianMixture {
		out.Size = cmp.Or(out.Size, 1)
	} else if node.Columns != nil && !out.Input() && !out.Energy {
		out.Loss = cmp.Or(out.Loss, data.defaultLoss(node.Name))
	}
	if !out.Input() {
		out.LossWeight = cmp.Or(out.LossWeight, 1)
	} else if key := predictionKey(&node); key != "" && clamped {
		return out, e.Refuse(nodeKey(e, node.Name, key), "has no effect on an input, which predicts nothing; remove it")
	}
	if node.Weights != nil {
		out.Weights = map[string][][]float64{}
		for parent, rows := range node.Weights {
			out.Weights[parent] = rows
		}
	}
	if out.NeedsData() && !isDensity(&node) && out.Size != width {
		return out, e.Refuse(nodeKey(e, node.Name, "size"), "is %d, but the data has %d values per row for %s; "+
			"set it to %[2]d or remove it", out.Size, width, node.Name)
	}
	return out, checkZeros(e, nodesKey, node.Name, node)
}

// predictionKey names a changed setting that needs parents, of those that netbuild would let pass on an input.
func predictionKey(n *Node) string {
	switch {
	case cmp.Or(n.LossWeight, 1) != 1:
		return "loss_weight"
	case n.LearningRate != 0:
		return "learning_rate"
	case cmp.Or(n.Form, netbuild.Post) != netbuild.Post:
		return "form"
	case cmp.Or(n.Function, netbuild.Dense) != netbuild.Dense:
		return "function"
	case n.Phi != "":
		return "phi"
	case n.Psi != "":
		return "psi"
	case n.Components != 0:
		return "components"
	}
	return ""
}

// checkZeros refuses a 0 that was written out, which would otherwise pass for an absent key.
func checkZeros(e *config.Resolved, prefix, name string, node Node) error {
	for i, v := range []float64{float64(node.Size), node.LossWeight, node.LearningRate, float64(node.Split), float64(node.Components), float64(node.Worker),
		float64(node.Kernel), float64(node.Stride)} {
		if key := prefix + name + []string{".size", ".loss_weight", ".learning_rate", ".split", ".components", ".worker", ".kernel", ".stride"}[i]; v == 0 && e.Origins().Has(key) {
			return e.Within(key, v, false, "a number above 0")
		}
	}
	return nil
}

// chainNodes writes out the shorthand as nodes.
func chainNodes(e *config.Resolved, data *source) ([]Node, error) {
	net := &e.Network
	err := e.Within("network.hidden_loss_weight", net.HiddenLossWeight, net.HiddenLossWeight > 0 && tensor.Finite(net.HiddenLossWeight), "a number above 0")
	if err != nil {
		return nil, err
	}
	nodes, names := []Node{{Name: inputName}}, []string{inputName}
	for i, size := range net.Hidden {
		nodes = append(nodes, Node{
			Name: "h" + strconv.Itoa(i+1), Size: size, Parents: []string{names[i]},
			Activation: net.Activation, Form: net.Form, Loss: net.HiddenLoss, LossWeight: net.HiddenLossWeight,
		})
		names = append(names, nodes[i+1].Name)
	}
	// In form pre, y's activation applies to its parent, so it is the chain's own.
	y := Node{Name: outputName, Parents: []string{names[len(names)-1]}, Form: net.Form}
	y.Loss = cmp.Or(net.Adjust[outputName].Loss, net.Loss, data.defaultLoss(outputName))
	if cmp.Or(net.Adjust[outputName].Function, data.defaultFunction()) == netbuild.GaussianMixture {
		data.mixture(&y)
	} else if netbuild.ImpliedActivation(y.Loss) != "" {
		y.Form = netbuild.Post
	} else if y.Form == netbuild.Pre {
		y.Activation = net.Activation
	}
	nodes, names = append(nodes, y), append(names, outputName)

	for _, name := range slices.Sorted(maps.Keys(net.Adjust)) {
		i, change := slices.Index(names, name), net.Adjust[name]
		if i < 0 {
			return nil, e.Refuse(e.Origins().Inside(adjustKey+name), "the chain has no node %q; %s", name, suggest.Fix(name, names))
		}
		if change.Name != "" {
			return nil, e.Refuse(adjustKey+name+".name", "a chain's nodes keep their names; write the graph in network.nodes")
		}
		if err := checkZeros(e, adjustKey, name, change); err != nil {
			return nil, err
		}
		adjustNode(&nodes[i], change)
	}
	return nodes, nil
}

func adjustNode(n *Node, to Node) {
	n.Size, n.Function = cmp.Or(to.Size, n.Size), cmp.Or(to.Function, n.Function)
	n.Activation, n.Form = cmp.Or(to.Activation, n.Activation), cmp.Or(to.Form, n.Form)
	n.Loss, n.LossWeight = cmp.Or(to.Loss, n.Loss), cmp.Or(to.LossWeight, n.LossWeight)
	n.Weights, n.Bias, n.LearningRate, n.Split, n.Worker = to.Weights, to.Bias, to.LearningRate, to.Split, to.Worker
	n.Phi, n.Psi, n.Components, n.Columns = to.Phi, to.Psi, cmp.Or(to.Components, n.Components), to.Columns
	n.Shape, n.Channels, n.Kernel, n.Stride, n.Padding, n.Pool = to.Shape, to.Channels, to.Kernel, to.Stride, to.Padding, to.Pool
	if to.Skip != nil {
		n.Skip = to.Skip
	}
	if to.Parents != nil {
		n.Parents = to.Parents
	}
}

// nodeKey returns the key at which the user set a node's setting, or would. Both name and setting may be empty.
func nodeKey(e *config.Resolved, name, setting string) string {
	suffix := name
	if setting != "" {
		suffix += "." + setting
	}
	switch graph := len(e.Network.Nodes) > 0; {
	case graph && name == "":
		return "network.nodes"
	case graph:
		return nodesKey + suffix
	case name == "":
		return "network.hidden"
	case e.Origins().Has(adjustKey + suffix):
		return adjustKey + suffix
	}
	keys := map[string]string{"activation": "activation", "form": "form", "loss": "loss"}
	if name != inputName && name != outputName {
		keys["size"], keys["loss"], keys["loss_weight"] = "hidden", "hidden_loss", "hidden_loss_weight"
	}
	if key, ok := keys[setting]; ok {
		return "network." + key
	}
	if _, adjusted := e.Network.Adjust[name]; !adjusted && e.Data.Train == "" {
		return "data.inline." + name
	}
	return adjustKey + suffix
}

// placeError turns a refusal by the packages below into an [InputError] at its key. Other errors pass through.
func placeError(e *config.Resolved, err error) error {
	fault, ok := errors.AsType[*setting.Error](err)
	if !ok || fault.Where != "" {
		return err
	}
	key := fault.Key
	if rest, ok := strings.CutPrefix(key, nodesKey); ok && strings.Contains(rest, ".") {
		dot := strings.LastIndexByte(rest, '.')
		key = nodeKey(e, rest[:dot], rest[dot+1:])
	} else if key == "network.nodes" || key == "network.split" && e.Network.Split == 0 {
		key = nodeKey(e, "", "")
	}
	return e.Refuse(key, "%s", fault.Message)
}
