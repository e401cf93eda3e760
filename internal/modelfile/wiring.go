package modelfile

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/wiring"
)

// A model carries the wiring of each connection, in compressed rows. With the weights, its two tensors are the arguments of
// torch.sparse_csr_tensor.

const indexType = "I32"

// indicesAtOnce bounds the buffer through which a wiring is copied.
const indicesAtOnce = 1 << 16

func startsTensor(node, parent string) string  { return node + ".starts." + parent }
func sourcesTensor(node, parent string) string { return node + ".sources." + parent }

// wiringTensors yields the name and the contents of each of a graph's.
func wiringTensors(g *netbuild.Graph) iter.Seq2[string, []int32] {
	return func(yield func(string, []int32) bool) {
		for i := range g.Nodes {
			n := &g.Nodes[i]
			for parent := range n.Connect {
				w := n.Wiring(parent)
				if !yield(startsTensor(n.Name, parent), w.Starts) || !yield(sourcesTensor(n.Name, parent), w.Sources) {
					return
				}
			}
		}
	}
}

func (w *writer) writeIndices(name string, indices []int32) (err error) {
	at := int64(0)
	for piece := range slices.Chunk(indices, indicesAtOnce) {
		if w.buffer, err = binary.Append(w.buffer[:0], binary.LittleEndian, piece); err != nil {
			return err
		}
		if err := w.writeBytes(name, at, w.buffer); err != nil {
			return err
		}
		at += int64(len(w.buffer))
	}
	return nil
}

// Wiring returns the model's synapses on an edge. The graph that takes them checks that they fit.
func (f *File) Wiring(e wiring.Edge) (w *wiring.Wiring, err error) {
	w = new(wiring.Wiring)
	if w.Starts, err = f.readIndices(startsTensor(e.Child.Name, e.Parent.Name)); err != nil {
		return nil, err
	}
	w.Sources, err = f.readIndices(sourcesTensor(e.Child.Name, e.Parent.Name))
	return w, err
}

func (f *File) readIndices(name string) ([]int32, error) {
	if f.entries[name].Type != indexType {
		return nil, fmt.Errorf("%s has no tensor %q of %s, so its model was not saved with this connection; remove it", f.Path, name, indexType)
	}
	indices, section := make([]int32, f.count(name)), f.section(name)
	for piece := range slices.Chunk(indices, indicesAtOnce) {
		if err := binary.Read(section, binary.LittleEndian, piece); err != nil {
			return nil, err
		}
	}
	return indices, nil
}
