package actors

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// Nudged pc first finds the outputs' free values z, then clamps them to z + β(y − z), and divides the gradient by β.

func isNudged(s *Settings) bool { return s.Beta != 1 || s.Centered }

func nudgedPhases(s *Settings, beta float64, phases []messages.Plan) []messages.Plan {
	if !isNudged(s) {
		return append(phases, messages.Plan{Steps: s.Steps})
	}
	return append(phases, messages.Plan{Mode: messages.Predict, Steps: s.Steps}, messages.Plan{Steps: s.Steps, Beta: beta})
}

func checkNudged(g *netbuild.Graph, s *Settings) error {
	for i := range g.Nodes {
		if n := &g.Nodes[i]; isNudged(s) && n.Output() && !n.NeedsData() {
			return refuse("inference.beta", "%q has the likelihood loss, and so no target to be nudged toward; remove the nudge", n.Name)
		}
	}
	return nil
}

// nudgedTerm is an output's.
type nudgedTerm[T tensor.Float] struct {
	lossTerm[T]
	target tensor.Matrix[T]
}

// Shown finds z where the free phase left it.
func (t *nudgedTerm[T]) Shown(n *Node[T]) *tensor.Matrix[T] {
	t.target.Resize(n.batch, n.part.Units)
	tensor.AddScaled(n.all, &t.target, &n.data, &n.Prediction.Out, -1)
	tensor.AddScaled(n.all, &t.target, &n.Prediction.Out, &t.target, T(n.beta))
	n.Value = t.target
	return &n.Value
}

// perNudge is the learner that divides by β.
type perNudge[T tensor.Float] struct{ atEnd[T] }

func (perNudge[T]) Gradient(n *Node[T], t function.Tile, dst []T) {
	n.function.Gradient(t, dst, &n.Delta, n.in)
	flat := tensor.Matrix[T]{Data: dst, Rows: 1, Cols: len(dst)}
	tensor.Scale(n.all[:1], &flat, &flat, T(1/n.beta))
}
