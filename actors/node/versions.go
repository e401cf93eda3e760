package node

import (
	"strconv"
	"strings"

	"github.com/settle-sim/settle/messages"
)

// A checkpoint holds the version of every lane, so that a resumed run goes on exactly. The kinds of a further lane have its
// age in their names, as in parameters@2.

func withAge(kind string, age int) string { return kind + "@" + strconv.Itoa(age) }

// version returns the synapses that a kind belongs to, and its name there.
func (n *Node[T]) version(kind string) (w *Synapses[T], name string) {
	p := n.pipeline
	name, digits, aged := strings.Cut(kind, "@")
	if p == nil || !aged {
		return &n.synapses, kind
	}
	age, _ := strconv.Atoi(digits)
	return &p.lanes[p.aged(age)].synapses, name
}

// saveVersions adds those of the further lanes to a state.
func (p *pipeline[T]) saveVersions(state *messages.State) {
	for age := 1; p != nil && age < len(p.lanes); age++ {
		w, length := &p.lanes[p.aged(age)].synapses, 0
		if p.filled {
			length = elements(w.arrays)
			for _, kind := range w.save() {
				state.Memory = append(state.Memory, messages.Vector(withAge(kind.Name, age), kind.Data))
			}
		}
		state.Bulk = append(state.Bulk, messages.Parameter{Name: withAge(MemoryParameters, age), Shape: []int{length}})
	}
}

// restore gives each version its share of the memory.
func (n *Node[T]) restore(memory []messages.Parameter) {
	shares := map[*Synapses[T]][]messages.Parameter{}
	for _, kind := range memory {
		w, name := n.version(kind.Name)
		shares[w] = append(shares[w], messages.Vector(name, kind.Data))
	}
	for w, share := range shares {
		w.restore(share)
	}
	n.pipeline.setFilled(len(shares) > 1)
}

// writePiece relies on the versions coming after the real parameters, as they do by name.
func (n *Node[T]) writePiece(piece messages.Piece) {
	w, name := n.version(piece.Kind)
	if name == MemoryParameters {
		n.pipeline.setFilled(w != &n.synapses)
	}
	piece.Kind = name
	w.writePiece(piece)
}

func (p *pipeline[T]) setFilled(filled bool) {
	if p != nil {
		p.filled = filled
	}
}
