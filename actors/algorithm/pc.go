package algorithm

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// pc is the thesis's Algorithm 2: hidden values descend the energy. With a nudge it first finds the outputs' free values
// z, then clamps them to z + β(y − z), and divides the gradient by β.
var pc = Algorithm{
	Name: "pc", Parts32: pcParts[float32], Parts64: pcParts[float64], Phases: pcPhases, Check: checkNudge,
	Traits: Traits{Descends: true, Nudges: true, Samples: true, Waves: true, AdaptsWeight: true, Additive: true},
}

func pcParts[T tensor.Float](self *node.Self[T]) node.Parts[T] {
	parts := node.Parts[T]{Term: node.LossTerm[T]{}}
	if self.Settings.Temperature > 0 {
		parts.Pace = node.InTurns
	}
	if self.Part.Node.Hidden() {
		parts.Stepper = orPlain(self.Settings, stepper.Motion[T](self.Settings))
	}
	if nudged(self.Settings) {
		parts.Learner = perNudge[T]{}
		if self.Part.Node.Output() {
			parts.Term = &nudgedTerm[T]{}
		}
	}
	return parts
}

// orPlain prefers the one-pass stepper where it does the same.
func orPlain[T tensor.Float](s *node.Settings, usual node.Stepper[T]) node.Stepper[T] {
	if stepper.IsPlain(s) {
		return stepper.Plain[T]{}
	}
	return usual
}

func nudged(s *node.Settings) bool { return s.Beta != 1 || s.Centered }

func pcPhases(s *node.Settings, beta float64, phases []messages.Plan) []messages.Plan {
	if !nudged(s) {
		return append(phases, messages.Plan{Steps: s.Steps})
	}
	return append(phases, messages.Plan{Mode: messages.Predict, Steps: s.Steps}, messages.Plan{Steps: s.Steps, Beta: beta})
}

func checkNudge(g *netbuild.Graph, s *node.Settings) error {
	for i := range g.Nodes {
		if n := &g.Nodes[i]; nudged(s) && n.Output() && !n.NeedsData() {
			return Refuse("inference.beta", "%q has the likelihood loss, and so no target to be nudged toward; remove the nudge", n.Name)
		}
	}
	return nil
}

// nudgedTerm is an output's.
type nudgedTerm[T tensor.Float] struct {
	node.LossTerm[T]
	target tensor.Matrix[T]
}

// Begin finds z where the free phase left it.
func (t *nudgedTerm[T]) Begin(s *node.State[T]) {
	s.Shape(&t.target)
	tensor.AddScaled(s.All, &t.target, &s.Data, &s.Prediction.Out, -1)
	tensor.AddScaled(s.All, &t.target, &s.Prediction.Out, &t.target, T(s.Beta))
	s.Value = t.target
}

// perNudge is the learner that divides by β.
type perNudge[T tensor.Float] struct{ node.Hebbian[T] }

func (l perNudge[T]) Gradient(s *node.State[T], t function.Tile, dst []T) {
	l.Hebbian.Gradient(s, t, dst)
	flat := tensor.Matrix[T]{Data: dst, Rows: 1, Cols: len(dst)}
	tensor.Scale(s.All[:1], &flat, &flat, T(1/s.Beta))
}
