package runner

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/netbuild"
)

// mostInlineValues keeps experiment.yaml within the size that [Load] reads.
const mostInlineValues = 200_000

// resolved returns the experiment as YAML, with the defaults and what the data decided written out.
// In a run's folder, network.load names the folder's own copy, which outlasts the file that was loaded.
func (n *Network) resolved() ([]byte, error) {
	e := *n.experiment
	if err := e.AnchorPaths("."); err != nil {
		return nil, err
	}
	if n.loaded != nil {
		e.Network.Load = runfolder.StartFile
	}
	if file := n.source.file; file != nil {
		if e.Data.Normalize = file.Normalize; file.Task != dataset.Mixed {
			e.Data.Task = file.Task
		}
	}
	e.Inference.Init = actors.DefaultInit(new(actorSettings(&e)), n.graph)
	if len(e.Network.Nodes) == 0 {
		e.Network.Hidden = append([]int{}, e.Network.Hidden...) // nil would be left out, and so mean the default
		e.Network.Loss = cmp.Or(e.Network.Loss, n.source.defaultLoss(outputName))
		if y := &n.graph.Nodes[len(n.graph.Nodes)-1]; y.Components != 0 { // the number of rows may have decided it
			change := e.Network.Adjust[outputName]
			change.Components, e.Network.Adjust = y.Components, map[string]Node{}
			maps.Copy(e.Network.Adjust, n.experiment.Network.Adjust)
			e.Network.Adjust[outputName] = change
		}
	} else {
		net := e.Network
		e.Network = Topology{Nodes: slices.Clone(net.Nodes), Split: net.Split, Feedback: net.Feedback, Kind: net.Kind, Load: net.Load}
		for i := range e.Network.Nodes {
			node := &e.Network.Nodes[i]
			implied := node.Columns != nil && node.Loss == ""
			if resolveNode(node, &n.graph.Nodes[i]); implied { // written out, the loss could change how the columns are read
				node.Loss = ""
			}
		}
	}
	note := ""
	if countValues(e.Data.Inline)+countValues(e.Data.InlineTest) > mostInlineValues {
		e.Data.Inline, e.Data.InlineTest = nil, nil
		note = "# The rows of data.inline are too many to keep here; summary.json has their hash.\n"
	}
	text := bytes.NewBufferString(note)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(e), encoder.Close())
	return text.Bytes(), err
}

func resolveNode(n *Node, built *netbuild.Node) {
	if n.Size = built.Size; !built.Input() {
		n.Function, n.Activation, n.Form = built.Function, built.Activation, built.Form
		n.Loss, n.LossWeight, n.Components = built.Loss, built.LossWeight, built.Components
		n.Kernel, n.Stride, n.Pool = built.Kernel, built.Stride, built.Pool
	}
}

func countValues(byName map[string]Rows) (count int) {
	for _, rows := range byName {
		for _, row := range rows {
			count += len(row)
		}
	}
	return count
}
