package runner

import (
	"context"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/settle-sim/settle/internal/modelfile"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/netbuild/wiring"
)

// buildGraph builds the experiment's graph for so many training rows. Saved weights mean nothing without their wiring,
// so a model's takes the place of rules and files.
func (n *Network) buildGraph(ctx context.Context, rows int, saved *modelfile.File) (err error) {
	source := n.source.describe(rows)
	read := map[[2]string]*wiring.Wiring{} // A model's own graph is built too, to compare.
	source.Wiring = func(key string, c Connection, e wiring.Edge) (w *wiring.Wiring, err error) {
		names := [2]string{e.Child.Name, e.Parent.Name}
		if read[names] == nil {
			read[names], err = n.readWiring(ctx, key, c, e, saved)
		}
		return read[names], err
	}
	n.graph, err = n.experiment.BuildGraph(source)
	return err
}

func (n *Network) readWiring(ctx context.Context, key string, c Connection, e wiring.Edge, saved *modelfile.File) (*wiring.Wiring, error) {
	if saved != nil {
		w, err := saved.Wiring(e)
		if err != nil {
			return nil, n.experiment.Refuse(key, "%v", err)
		}
		if c.File != "" {
			n.note(fmt.Sprintf("the synapses from %s to %s are those of the loaded model, so no file is read for them", e.Parent.Name, e.Child.Name))
		}
		return w, nil
	}
	if c.File == "" {
		return nil, nil
	}
	w, notes, err := wiring.File{Key: key + ".file", Path: c.File, First: c.First}.Read(ctx, e)
	for _, note := range notes {
		n.note(c.File + ": " + note)
	}
	return w, err
}

// listedWiring returns the wiring of each connection that names a file.
func (n *Network) listedWiring() (listed []*wiring.Wiring) {
	for _, file := range n.experiment.Network.EdgeFiles() {
		i, _ := n.graph.Index(file.Node)
		listed = append(listed, n.graph.Nodes[i].Wiring(file.Parent))
	}
	return listed
}

// wiringHash stands for those. It is empty if there are none.
func (n *Network) wiringHash() string {
	listed, sum := n.listedWiring(), xxhash.New()
	if listed == nil {
		return ""
	}
	for _, w := range listed {
		_, _ = w.WriteTo(sum) // A hash takes all that is written.
	}
	return fmt.Sprintf("xxh64:%016x", sum.Sum64())
}

// copies lists what a folder keeps of the network's inputs, so that it outlasts them.
func (n *Network) copies() (copies []runfolder.Copy) {
	if n.loaded != nil {
		copies = append(copies, runfolder.Copy{Name: runfolder.StartFile, Write: n.loaded.CopyTo})
	}
	for i, w := range n.listedWiring() {
		copies = append(copies, runfolder.Copy{Name: runfolder.EdgeFile(i), Write: w.WriteCSV})
	}
	return copies
}
