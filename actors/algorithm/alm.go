package algorithm

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/tensor"
)

// alm is pc-alm: hidden nodes descend, and learn from, the augmented Lagrangian L + Σ λ·(v − μ).
var alm = Algorithm{
	Name: "pc-alm", Parts32: almParts[float32], Parts64: almParts[float64], Keys: []Key{dualRate},
	Defaults: func(d *Defaults) { d.Steps = 20 }, Traits: Traits{SafeSteps: true, FixedSteps: true, Additive: true},
}

var dualRate = Key{Name: "inference.dual_rate", Meaning: "How fast the multipliers follow the errors.", Default: 1, Range: "[0, 1e30)"}

func almParts[T tensor.Float](self *node.Self[T]) node.Parts[T] {
	if !self.Part.Node.Hidden() {
		return node.Parts[T]{Term: node.LossTerm[T]{}, Pace: node.InTurns}
	}
	w, rate := self.Part.Node.LossWeight, dualRate.Of(self.Settings)
	// λ stiffens the node as half its rate of further loss weight would.
	return node.Parts[T]{Term: &multiplier[T]{rate: T(rate)}, Stepper: stepper.Safe(self.Settings, T(w/(w+rate/2))), Pace: node.InTurns}
}

// multiplier is the term of a hidden node. Before each step but the first, λ gains dual_rate·(v − μ).
type multiplier[T tensor.Float] struct {
	node.LossTerm[T]
	rate          T
	lambda, spare tensor.Matrix[T]
	due           []T // by row: the dual rate from its step until its next comparison, and otherwise 0
}

func (m *multiplier[T]) Begin(s *node.State[T]) {
	s.Zeroed(&m.lambda)
	s.Shape(&m.spare)
	m.due = tensor.Filled(m.due, len(s.All), 0)
}

func (m *multiplier[T]) Compare(s *node.State[T], rows tensor.Rows) {
	tensor.Ascend(rows, &m.lambda, &s.Value, &s.Prediction.Out, m.due)
	tensor.SetRows(rows, m.due, 0)
	m.LossTerm.Compare(s, rows)
	tensor.AddScaled(rows, &s.Own, &s.Own, &m.lambda, 1)
	s.Prediction.Back(rows, &m.spare, &m.lambda)
	tensor.AddScaled(rows, &s.Delta, &s.Delta, &m.spare, -1)
}

// Measure lets no row rest, since λ changes even where the gradient is 0.
func (m *multiplier[T]) Measure(s *node.State[T], rows tensor.Rows, feedback *tensor.Matrix[T]) {
	m.LossTerm.Measure(s, rows, feedback)
	stepper.KeepMoving(s, rows)
}

func (m *multiplier[T]) Stepped(s *node.State[T], rows tensor.Rows) {
	if s.Step < s.Steps {
		tensor.SetRows(rows, m.due, m.rate)
	}
}

// Energies is L's share, without the multiplier's.
func (m *multiplier[T]) Energies(s *node.State[T], rows tensor.Rows) { plainEnergies(m, s, rows) }
