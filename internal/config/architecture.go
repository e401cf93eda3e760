package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/netbuild"
)

const loadKey = "network.load"

// RefuseLoad places a fault of the file that network.load names.
func (e *Experiment) RefuseLoad(fault error) error {
	return (&Resolved{origins: e.origins}).Refuse(loadKey, "%v", fault)
}

// ResolveFrom is [Resolve] for an experiment that loads a model, which carries the given settings or none. The model's
// architecture counts as chosen where e says nothing, and [Resolved.BuildGraph] refuses a graph that departs from it.
func ResolveFrom(e *Experiment, modelFile []byte) (*Resolved, error) {
	if modelFile == nil {
		return Resolve(e)
	}
	stored, err := Parse(modelFile, e.Network.Load)
	if err != nil {
		return nil, err
	}
	model, adopted := modelOf(stored).Experiment, *e
	adopted.Network.adopt(model.Network)
	if model.Data.Task == dataset.Density {
		adopted.Data.Task = cmp.Or(adopted.Data.Task, dataset.Density)
	}
	r, err := Resolve(&adopted)
	if err != nil {
		return nil, err
	}
	r.saved = &model.Network
	return r, nil
}

// adopt fills in what decides the meaning of a model's parameters. How they are trained is left to the defaults.
func (net *Topology) adopt(model Topology) {
	fill(net, &Topology{Kind: model.Kind, Feedback: model.Feedback})
	switch listed := len(model.Nodes) > 0; {
	case listed && len(net.Nodes) == 0 && net.Hidden == nil: // A graph is of no use without its losses and columns.
		adjusted := net.byName()
		model.changeNodes(adjusted, func(n, own *Node) {
			delete(adjusted, n.Name)
			net.yield(n)
			fill(own, n)
			*n = *own
		})
		net.Nodes = model.Nodes
		if len(adjusted) == 0 { // Otherwise a name is wrong, and the check says so.
			net.Adjust = nil
		}
		return
	case listed != (len(net.Nodes) > 0):
		return
	case !listed:
		fill(net, &Topology{
			Hidden: model.Hidden, Activation: model.Activation, Form: model.Form, Loss: model.Loss,
			Scaling: model.Scaling, Residual: model.Residual,
		})
	}
	net.changeNodes(model.byName(), func(n, saved *Node) {
		architecture := *saved
		if len(net.Nodes) > 0 {
			net.yield(&architecture)
		}
		architecture.LossWeight, architecture.Columns = 0, nil
		fill(n, &architecture)
	})
}

// yield unsets the keys of a model's hidden node for which the user has chosen the network's.
func (net *Topology) yield(n *Node) {
	if n.Columns != nil || n.Name == outputName {
		return
	}
	chosen := Node{Activation: net.Activation, Form: net.Form, Loss: net.HiddenLoss, LossWeight: net.HiddenLossWeight}
	eachPair(n, &chosen, func(_ string, own, chosen slot) {
		if chosen.isSet() {
			own.set(own.unset)
		}
	})
}

// checkSaved refuses a graph in which the loaded parameters would compute something else than in their model.
// Nodes that one of them lacks, and sizes, are left to the comparison of the tensors.
func (r *Resolved) checkSaved(g *netbuild.Graph) error {
	if r.saved == nil {
		return nil
	}
	if energy := r.saved.Kind == energyKind; energy != r.Energy() {
		return r.Refuse("network.kind", "the model of network.load is of the other kind; remove this key")
	}
	e := NewExperiment()
	e.Data, e.Network = r.Data, *r.saved
	twin, err := withDefaults(e)
	if err == nil {
		_, err = twin.BuildGraph(r.source)
	}
	if err != nil {
		return r.Refuse(loadKey, "the model's network does not fit this data: %v", err)
	}
	for i := range g.Nodes {
		n := &g.Nodes[i]
		at, ok := twin.graph.Index(n.Name)
		if !ok || n.Input() {
			continue
		}
		is, was := computation(n), computation(&twin.graph.Nodes[at])
		for k, own := range is {
			if own.value != was[k].value {
				return r.Refuse(r.computationKey(n.Name, own.key), "node %s has %s %s, but the model of network.load was trained with %s; "+
					"use that, or leave the network's keys out to take the model's", n.Name, own.key, own.value, was[k].value)
			}
		}
	}
	return nil
}

type keyValue struct{ key, value string }

// computation lists what a node's prediction depends on, beside its parameters and their shapes.
func computation(n *netbuild.Node) []keyValue {
	text := func(v any) string { return fmt.Sprint(v) }
	return []keyValue{
		{"function", n.Function}, {"activation", n.Activation}, {"form", n.Form}, {"phi", n.Phi}, {"psi", n.Psi},
		{"kernel", text(n.Kernel)}, {"stride", text(n.Stride)}, {"padding", text(n.Padding)}, {"pool", n.Pool},
		{"scale", text(cmp.Or(n.Scale, 1))}, {"skip", text(slices.Sorted(slices.Values(n.Skips)))},
		{"parents", text(slices.Sorted(slices.Values(n.Parents)))}, {"shape", text(n.Shape)}, {"connect", describeConnections(n)},
	}
}

// computationKey returns the key that made a node differ.
func (r *Resolved) computationKey(name, key string) string {
	switch {
	case r.listed():
	case key == "scale":
		return "network.scaling"
	case key == "skip" && r.Network.Residual:
		return "network.residual"
	case key == "parents":
		return "network.hidden"
	case key == "activation" && name == outputName && r.Network.Adjust[name].Activation == "":
		return r.NodeKey(name, "loss")
	}
	return r.NodeKey(name, key)
}
