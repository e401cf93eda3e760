package node

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// inspect copies what is wanted of the node's state.
func (n *Node[T]) inspect(m *messages.Inspect) *messages.State {
	a, w, state := &n.activity, &n.synapses, &messages.State{}
	if p := n.pipeline; p != nil {
		a = &p.lanes[p.started].activity
	}
	wants := func(what messages.Want) bool { return m.Want&what != 0 }
	switch {
	case wants(messages.WantValues) && w.carried.assigned:
		state.Value = tensor.Clone[float64](&w.carried.value)
	case wants(messages.WantValues):
		state.Value, state.Error = tensor.Clone[float64](&a.Value), a.errors()
	case wants(messages.WantOutputs) && a.Part.Node.Output():
		state.Value = tensor.Clone[float64](&a.term.Forecast(&a.State).Prediction.Out)
	}
	if a.Part.Node.Input() {
		return state
	}
	if wants(messages.WantParameters) {
		state.Parameters = w.export(w.arrays)
	}
	if wants(messages.WantUpdates) && a.predicted && a.Mode != messages.Predict && a.Synapses == w {
		state.Updates = w.export(a.learnerOrUsual().Preview(&a.State, m.Schedule))
	}
	if wants(messages.WantMemory) {
		state.Memory, state.Bulk = w.save(), w.bulk()
		n.pipeline.saveVersions(state)
	}
	if wants(messages.WantShapes) {
		state.Parameters = w.shapes()
	}
	if piece := m.Piece; piece.Count > 0 {
		w, piece.Kind = n.version(piece.Kind)
		state.Piece = w.readPiece(piece, m.Lent)
	}
	return state
}

func (a *activity[T]) errors() tensor.Matrix[float64] {
	if !a.predicted {
		return tensor.Matrix[float64]{}
	}
	var errors tensor.Matrix[T]
	a.Shape(&errors)
	a.term.Errors(&a.State, &errors)
	return tensor.Clone[float64](&errors)
}

func (n *Node[T]) assign(m *messages.Assign) {
	if len(m.Memory) > 0 {
		n.restore(m.Memory)
	}
	w := &n.synapses
	if len(m.Parameters) > 0 || m.RestoreBest {
		n.pipeline.setFilled(false)
	}
	if len(m.Parameters) > 0 {
		w.adopt(w.arrays, m.Parameters)
		w.changed()
	}
	if m.Piece.Count > 0 {
		n.writePiece(m.Piece)
	}
	if m.KeepBest {
		w.keepBest()
	}
	if m.RestoreBest {
		w.restoreBest()
	}
	if m.Value.Rows > 0 {
		w.carried.value, w.carried.assigned = tensor.Clone[T](&m.Value), true
	}
}
