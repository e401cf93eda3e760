package node

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// LossTerm is the [Term] w ℓ(v, μ), of the thesis's Eq. 13.
type LossTerm[T tensor.Float] struct {
	Head loss.Head[T] // nil for the node's own loss
}

func (t LossTerm[T]) head(s *State[T]) loss.Head[T] {
	if t.Head == nil {
		return s.Loss
	}
	return t.Head
}

func (LossTerm[T]) Traits() Traits                      { return 0 }
func (LossTerm[T]) Begin(*State[T])                     {}
func (LossTerm[T]) Started(*State[T], tensor.Rows)      {}
func (LossTerm[T]) Stepped(*State[T], tensor.Rows)      {}
func (LossTerm[T]) Forecast(s *State[T]) *loss.Block[T] { return &s.Block }

func (t LossTerm[T]) Compare(s *State[T], rows tensor.Rows)  { t.head(s).Compare(rows, &s.Block) }
func (t LossTerm[T]) Energies(s *State[T], rows tensor.Rows) { t.head(s).Energies(rows, &s.Block) }

// Measure is g = w ∂ℓ/∂v + feedback. A clamped value has nowhere to go, and so no residual.
func (LossTerm[T]) Measure(s *State[T], rows tensor.Rows, feedback *tensor.Matrix[T]) {
	if s.Clamped {
		tensor.SetRows(rows, s.Residual, 0)
		return
	}
	tensor.SumPeak(rows, &s.Gradient, &s.Own, feedback, s.Residual)
}

func (t LossTerm[T]) Curvature(s *State[T], rows tensor.Rows) (byValue, byDrive float64) {
	return t.head(s).Curvature(rows, &s.Block)
}

func (LossTerm[T]) Errors(s *State[T], dst *tensor.Matrix[T]) {
	tensor.AddScaled(s.All, dst, &s.Value, &s.Prediction.Out, -1)
}

// Hebbian is the [Learner] that learns after the phase, from ∂(w ℓ)/∂θ at its final state (Eq. 17). For a dense node
// that is the product of its own error and its parents' values.
type Hebbian[T tensor.Float] struct{}

func (Hebbian[T]) Begin(*State[T], *messages.Plan) {}
func (Hebbian[T]) Compared(*State[T])              {}
func (Hebbian[T]) Stepped(*State[T])               {}
func (Hebbian[T]) End(*State[T])                   {}

func (Hebbian[T]) Gradient(s *State[T], t function.Tile, dst []T) {
	s.Synapses.Gradient(t, dst, &s.Delta, s.Parents)
}

// Learn takes one step of the optimizer, down the Gradient of whichever learner embeds this one.
func (Hebbian[T]) Learn(s *State[T], schedule float64) { s.Synapses.optimizer.learn(s, schedule) }

func (Hebbian[T]) Preview(s *State[T], schedule float64) [][]T {
	return s.Synapses.optimizer.preview(s, schedule)
}
