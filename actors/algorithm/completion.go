package algorithm

import (
	"math"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// In a completion any node may have data, in which NaN marks a free cell. The free cells, those of inputs too, settle
// as under pc, or as in an energy network's free phase, whatever the algorithm that trains. Under a temperature they are
// sampled, but for those of a class, which have no density to move in and so stay at their probabilities.

// completionParts is how a node behaves in one. free says that some of its cells are.
func completionParts[T tensor.Float](self *node.Self[T], free bool) node.Parts[T] {
	var parts node.Parts[T]
	sampled := self.Settings.Temperature > 0
	if sampled {
		parts.Pace = node.InTurns
	}
	switch described := self.Part.Node; {
	case described.Input() && !free:
		return node.Parts[T]{}
	case described.Input():
		parts.Term = priorTerm[T]{energy: described.Energy}
	case described.Energy:
		parts = node.Parts[T]{Term: newLeaky(self), Pace: node.InTurns}
	case !free, described.Clamped && !described.NeedsData(): // A likelihood has no cells.
		return node.Parts[T]{Term: node.LossTerm[T]{}, Source: node.FromData, Pace: parts.Pace}
	case described.Childless() && (!sampled || !described.HasMinimum()):
		return node.Parts[T]{Term: &filledTerm[T]{}, Source: node.FromData, Pace: parts.Pace}
	default:
		parts.Term = node.LossTerm[T]{Head: netbuild.NewFreeHead[T](self.Part)}
	}
	parts.Term, parts.Stepper = &partlyGiven[T]{Term: parts.Term}, stepper.Motion[T](self.Settings)
	return parts
}

// gaps splits a node's data into 1s where it is free, and the given cells with 0s between them.
type gaps[T tensor.Float] struct{ free, given tensor.Matrix[T] }

func (g *gaps[T]) find(data *tensor.Matrix[T]) {
	g.free.Resize(data.Rows, data.Cols)
	g.given.Resize(data.Rows, data.Cols)
	for r := range data.Rows {
		free, given := g.free.Row(r), g.given.Row(r)
		for u, v := range data.Row(r) {
			if math.IsNaN(float64(v)) {
				free[u], given[u] = 1, 0
			} else {
				free[u], given[u] = 0, v
			}
		}
	}
}

// fill sets dst to the given cells, and to from's in between.
func (g *gaps[T]) fill(rows tensor.Rows, dst, from *tensor.Matrix[T]) {
	if g.free.Rows == 0 {
		tensor.Copy(rows, dst, from)
		return
	}
	tensor.Hadamard(rows, dst, from, &g.free)
	tensor.AddScaled(rows, dst, dst, &g.given, 1)
}

// partlyGiven is a term whose given cells start at the data, and have no gradient.
type partlyGiven[T tensor.Float] struct {
	node.Term[T]
	gaps gaps[T]
}

func (t *partlyGiven[T]) Begin(s *node.State[T]) {
	t.gaps.find(&s.Data)
	t.Term.Begin(s)
}

func (t *partlyGiven[T]) Started(s *node.State[T], rows tensor.Rows) {
	t.gaps.fill(rows, &s.Value, &s.Value)
	t.Term.Started(s, rows)
}

// Stepped takes the noise out of the given cells, which no gradient moves.
func (t *partlyGiven[T]) Stepped(s *node.State[T], rows tensor.Rows) {
	if s.Settings.Temperature > 0 {
		t.gaps.fill(rows, &s.Value, &s.Value)
	}
	t.Term.Stepped(s, rows)
}

func (t *partlyGiven[T]) Measure(s *node.State[T], rows tensor.Rows, feedback *tensor.Matrix[T]) {
	t.Term.Measure(s, rows, feedback)
	if s.Data.Rows > 0 {
		tensor.Hadamard(rows, &s.Gradient, &s.Gradient, &t.gaps.free)
		tensor.Peak(rows, &s.Gradient, s.Residual)
	}
}

// filledTerm is a childless node's. Nothing else pulls at its free cells, so they are simply its prediction.
type filledTerm[T tensor.Float] struct {
	node.LossTerm[T]
	gaps  gaps[T]
	value tensor.Matrix[T]
}

func (t *filledTerm[T]) Begin(s *node.State[T]) {
	t.gaps.find(&s.Data)
	s.Shape(&t.value)
	s.Value = t.value
}

func (t *filledTerm[T]) Compare(s *node.State[T], rows tensor.Rows) {
	t.gaps.fill(rows, &s.Value, &s.Prediction.Out)
	t.LossTerm.Compare(s, rows)
}

// priorTerm is a free input's, which predicts nothing. It has no energy, but for the ½|s|² of an energy network.
type priorTerm[T tensor.Float] struct {
	node.LossTerm[T]
	energy bool
}

func (t priorTerm[T]) Traits() node.Traits {
	if t.energy {
		return node.Symmetric
	}
	return 0
}

func (t priorTerm[T]) weight() T {
	if t.energy {
		return 1
	}
	return 0
}

func (t priorTerm[T]) Compare(s *node.State[T], rows tensor.Rows) {
	tensor.Scale(rows, &s.Own, &s.Value, t.weight())
}

func (priorTerm[T]) Energies(s *node.State[T], rows tensor.Rows) {
	tensor.Dot(rows, &s.Own, &s.Value, s.Scratch)
	for _, r := range rows {
		s.Scratch[r] /= 2
	}
}

func (t priorTerm[T]) Curvature(*node.State[T], tensor.Rows) (byValue, byDrive float64) {
	return float64(t.weight()), 0
}
