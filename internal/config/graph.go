package config

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	actor "github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/suggest"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/loss"
)

// Source is what the settings need to know of the loaded data.
type Source struct {
	Rows                   int    // for training
	Task, Normalize, Split string // as they were found, or empty
	Clamped                map[string]Clamp
	Wiring                 ReadWiring // nil where all connections have rules
}

// Clamp describes the data of one node.
type Clamp struct {
	Width int
	Shape []int  // of its images, or nil
	Loss  string // that suits it as a target; empty if all its cells are free
}

// BuildGraph derives the settings that are left, and returns the checked graph, with the nodes that have data clamped.
func (r *Resolved) BuildGraph(source Source) (*netbuild.Graph, error) {
	r.source = source
	r.derive(r.dataDefaults)
	nodes, err := r.nodes()
	if err == nil {
		err = r.checkClamped(nodes)
	}
	if err != nil {
		return nil, err
	}
	described := make([]netbuild.Node, len(nodes))
	for i, node := range nodes {
		if described[i], err = r.describe(node); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(r.deepen(described), r.checkInherited(described)); err != nil {
		return nil, err
	}
	r.graph, err = netbuild.Build(described)
	if err == nil {
		err = r.checkSaved(r.graph)
	}
	if err == nil && r.algorithm.Reshape != nil && (r.graph.Cycle() == "" || !r.algorithm.Acyclic) { // The actors refuse the cycle.
		r.graph, err = r.algorithm.Reshape(r.graph)
	}
	if err != nil {
		return nil, r.Locate(err)
	}
	for _, defaults := range []func(*Experiment){
		r.graphDefaults, r.patienceDefaults, r.evaluationDefaults, r.stoppingDefaults, r.rateDefaults, r.decayDefaults, r.replicaDefaults,
	} {
		r.derive(defaults)
	}
	return r.graph, r.checkStopping()
}

// nodes returns the listed nodes, or writes out the chain.
func (r *Resolved) nodes() ([]Node, error) {
	net := &r.Network
	if r.listed() {
		return net.Nodes, nil
	}
	if r.source.Task == dataset.Density && r.source.Clamped[inputName].Width == 0 {
		return nil, r.Refuse("data.inline", "has no rows for x, whose density a chain fits; add them")
	}
	if net.Loss == "" && net.Adjust[outputName].Loss == "" {
		return nil, r.Refuse("data.inline."+outputName, "is all null, which does not tell classes from numbers; set data.task or network.loss")
	}
	nodes, names := []Node{{Name: inputName}}, []string{inputName}
	for i, size := range net.Hidden {
		hidden := Node{Name: "h" + strconv.Itoa(i+1), Size: size, Parents: []string{names[i]}}
		r.inherit(&hidden)
		nodes, names = append(nodes, hidden), append(names, hidden.Name)
	}
	nodes, names = append(nodes, r.chainOutput(names[len(names)-1])), append(names, outputName)
	for _, name := range slices.Sorted(maps.Keys(net.Adjust)) {
		i, adjusted := slices.Index(names, name), net.Adjust[name]
		if i < 0 {
			return nil, r.Refuse(adjustKey+name, "the chain has no node %q; %s", name, suggest.Fix(name, names))
		}
		if adjusted.Name != "" {
			return nil, r.Refuse(adjustKey+name+".name", "a chain's nodes keep their names; write the graph in network.nodes")
		}
		fill(&adjusted, &nodes[i])
		nodes[i] = adjusted
	}
	return nodes, nil
}

func (r *Resolved) chainOutput(parent string) Node {
	net, own := &r.Network, r.Network.Adjust[outputName]
	y := Node{Name: outputName, Parents: []string{parent}, Form: net.Form, Loss: cmp.Or(own.Loss, net.Loss)}
	switch {
	case own.Function == netbuild.GaussianMixture || own.Function == "" && r.source.Task == dataset.Density:
		y.Function, y.Form, y.Components = netbuild.GaussianMixture, netbuild.Post, r.source.components()
	case netbuild.ImpliedActivation(y.Loss) != "":
		y.Form = netbuild.Post
	case y.Form == netbuild.Pre: // Its activation applies to its parent, so it is the chain's own.
		y.Activation = net.Activation
	}
	return y
}

// inherit gives a hidden node the network's values for the keys that it does not set.
func (r *Resolved) inherit(n *Node) {
	net := &r.Network
	n.Activation, n.Form = cmp.Or(n.Activation, net.Activation), cmp.Or(n.Form, net.Form)
	n.Loss, n.LossWeight = cmp.Or(n.Loss, net.HiddenLoss), cmp.Or(n.LossWeight, net.HiddenLossWeight)
}

func (r *Resolved) isHidden(n *Node) bool {
	_, clamped := r.source.Clamped[n.Name]
	return !clamped && len(n.Parents) > 0 && !n.isDensity() && n.Loss != loss.Likelihood
}

// checkInherited refuses a choice for the hidden nodes of a listed graph that none of them takes.
func (r *Resolved) checkInherited(nodes []netbuild.Node) error {
	if !r.listed() {
		return nil
	}
	left := r.chosen.Network
	hidden := false
	for i, n := range nodes {
		if r.isHidden(&r.Network.Nodes[i]) {
			hidden = true
			subtract(&left, &Topology{Activation: n.Activation, Form: n.Form, HiddenLoss: n.Loss, HiddenLossWeight: weightOf(&n)})
		}
	}
	if !hidden { // Then nothing is ignored by accepting the defaults.
		subtract(&left, new(usual().Network))
	}
	for _, key := range slices.Sorted(maps.Values(inheritedKeys)) {
		if (&Experiment{Network: left}).slot(key).isSet() {
			return r.Refuse(key, "has no effect, since no hidden node of network.nodes lacks its own; remove it, or theirs")
		}
	}
	return nil
}

// weightOf returns a built node's loss weight as users write it.
func weightOf(n *netbuild.Node) float64 {
	if n.AutoWeight {
		return float64(Auto)
	}
	return n.LossWeight
}

// checkClamped refuses data for a node that does not exist.
func (r *Resolved) checkClamped(nodes []Node) error {
	names, exists := make([]string, len(nodes)), map[string]bool{}
	for i, node := range nodes {
		names[i], exists[node.Name] = node.Name, true
	}
	for _, name := range slices.Sorted(maps.Keys(r.source.Clamped)) {
		switch {
		case exists[name]:
		case r.Data.Train != "":
			return r.Refuse("network.nodes", "no node is named %q; with a data file, name the input x and the output y, or give each its columns", name)
		default:
			return r.Refuse("data.inline."+name, "no node has this name; %s", suggest.Fix(name, names))
		}
	}
	return nil
}

func (r *Resolved) describe(node Node) (_ netbuild.Node, err error) {
	if r.listed() && r.isHidden(&node) {
		r.inherit(&node)
	}
	data, clamped := r.source.Clamped[node.Name]
	width := data.Width
	out := netbuild.Node{
		Name: node.Name, Size: cmp.Or(node.Size, width), Parents: slices.Clone(node.Parents), Clamped: clamped,
		Function: node.Function, Activation: node.Activation, Form: node.Form, Loss: node.Loss, LossWeight: node.LossWeight,
		Bias: node.Bias.Values, NoBias: node.Bias.Off, LearningRate: node.LearningRate, Split: cmp.Or(node.Split, r.Network.Split),
		Phi: node.Phi, Psi: node.Psi, Components: node.Components, Feedback: r.Network.Feedback, Energy: r.Energy(),
		Skips: node.Skip, Shape: node.Shape, Channels: node.Channels, Kernel: node.Kernel, Stride: node.Stride, Padding: node.Padding, Pool: node.Pool,
		Worker: node.Worker,
	}
	if out.Connect, err = r.connections(&node); err != nil {
		return out, err
	}
	if out.LossWeight == float64(Auto) {
		if out.Clamped || out.Energy {
			return out, r.Refuse(r.NodeKey(node.Name, "loss_weight"), "auto is for the hidden nodes of a predictive network; give a number")
		}
		out.LossWeight, out.AutoWeight = actor.StartingWeight, true
	}
	if out.Shape == nil && out.Input() && out.Size == width {
		out.Shape = data.Shape
	}
	if node.Function == netbuild.GaussianMixture {
		out.Size = cmp.Or(out.Size, 1)
	} else if node.Columns != nil && !out.Input() && !out.Energy {
		out.Loss = cmp.Or(out.Loss, data.Loss)
	}
	if !out.Input() {
		out.LossWeight = cmp.Or(out.LossWeight, 1)
	} else if key := node.predictionKey(); key != "" && clamped {
		return out, r.Refuse(r.NodeKey(node.Name, key), "has no effect on an input, which predicts nothing; remove it")
	}
	if node.Weights != nil {
		out.Weights = map[string][][]float64{}
		for parent, rows := range node.Weights {
			out.Weights[parent] = rows
		}
	}
	if out.NeedsData() && !node.isDensity() && out.Size != width {
		return out, r.Refuse(r.NodeKey(node.Name, "size"), "is %d, but the data has %d values per row for %s; "+
			"set it to %[2]d or remove it", out.Size, width, node.Name)
	}
	return out, nil
}

// predictionKey names a changed setting that needs parents, of those that netbuild would let pass on an input.
func (n *Node) predictionKey() string {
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
