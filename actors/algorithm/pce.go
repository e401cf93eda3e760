package algorithm

import (
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// pce is the thesis's Algorithm 3: a node with a squared loss holds an error value ε, which chases v − μ and stands in
// for it. Other outputs behave as under pc.
var pce = Algorithm{Name: "pc-e", Parts32: pceParts[float32], Parts64: pceParts[float64], Keys: []Key{errorRate}, Check: checkSquared, Traits: Traits{SafeSteps: true, AdaptsWeight: true, Additive: true}}

var errorRate = Key{Name: "inference.error_rate", Meaning: "The size of an error value's step.", Default: 0.5, Range: "(0, 2)"}

func pceParts[T tensor.Float](self *node.Self[T]) node.Parts[T] {
	if self.Part.Node.Loss != loss.Squared {
		return pcParts(self)
	}
	term := &errorValue[T]{eps: new(tensor.Matrix[T])}
	if self.Settings.Init == node.InitCarry {
		term.eps = self.Synapses.Keep("error", 0)
	}
	if !self.Part.Node.Hidden() {
		return node.Parts[T]{Term: term, Stepper: stepper.Still[T]{}}
	}
	// The lag of ε already acts as momentum, and halves the stable rate.
	return node.Parts[T]{Term: term, Stepper: stepper.Safe[T](self.Settings, 0.5)}
}

func checkSquared(g *netbuild.Graph, _ *node.Settings) error {
	for i := range g.Nodes {
		if n := &g.Nodes[i]; n.Hidden() && n.Loss != loss.Squared {
			return n.Refuse("loss", "pc-e has no error value for the hidden loss %s; use squared, or algorithm: pc", n.Loss)
		}
	}
	return nil
}

// errorValue is the term of a node that holds ε.
type errorValue[T tensor.Float] struct {
	node.LossTerm[T]
	eps       *tensor.Matrix[T]
	remainder tensor.Matrix[T] // of rounding ε's last step
	lag       tensor.Matrix[T] // ε − (v − μ), which is the gradient that ε descends
	rate      []T
	none      []T // ε has no momentum
}

func (e *errorValue[T]) Begin(s *node.State[T]) {
	rows := len(s.All)
	e.eps.KeepRows(rows, s.Part.Units)
	if s.Settings.Init != node.InitCarry {
		clear(e.eps.Data)
	}
	s.Zeroed(&e.remainder)
	s.Shape(&e.lag)
	e.rate, e.none = tensor.Filled(e.rate, rows, T(errorRate.Of(s.Settings))), tensor.Filled(e.none, rows, 0)
}

func (e *errorValue[T]) Compare(s *node.State[T], rows tensor.Rows) {
	w := T(s.Weight)
	tensor.Scale(rows, &s.Own, e.eps, w)
	tensor.Scale(rows, &s.Delta, e.eps, -w)
	s.Prediction.PushBack(rows, &s.Delta, &s.Delta)
}

// Measure makes the residual cover |v − μ − ε|. An automatic tolerance is in the units of g, so there it is weighted.
func (e *errorValue[T]) Measure(s *node.State[T], rows tensor.Rows, feedback *tensor.Matrix[T]) {
	e.LossTerm.Measure(s, rows, feedback)
	tensor.AddScaled(rows, &e.lag, &s.Prediction.Out, &s.Value, -1)
	tensor.SumPeak(rows, &e.lag, &e.lag, e.eps, s.Scratch)
	weight := T(1)
	if s.Settings.Tolerance == node.Auto {
		weight = T(max(1, s.Weight))
	}
	for _, r := range rows {
		s.Residual[r] = max(s.Residual[r], weight*s.Scratch[r])
	}
}

// Stepped changes ε from the same old state as v (Eq. 21, 22).
func (e *errorValue[T]) Stepped(s *node.State[T], rows tensor.Rows) {
	tensor.Glide(rows, e.eps, &e.lag, &e.remainder, &e.lag, e.rate, e.none, s.Scratch)
}

// Energies goes by the true error, not by ε.
func (e *errorValue[T]) Energies(s *node.State[T], rows tensor.Rows) { plainEnergies(e, s, rows) }

func (e *errorValue[T]) Errors(s *node.State[T], dst *tensor.Matrix[T]) {
	tensor.Copy(s.All, dst, e.eps)
}

// plainEnergies is the loss's energy, for a term that has put other things in Own and Delta.
func plainEnergies[T tensor.Float](term node.Term[T], s *node.State[T], rows tensor.Rows) {
	s.Loss.Compare(rows, &s.Block)
	s.Loss.Energies(rows, &s.Block)
	term.Compare(s, rows)
}
