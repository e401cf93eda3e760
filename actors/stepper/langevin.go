package stepper

import (
	"math"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/tensor"
)

// langevinShare is the share of the safe rate that rate: auto samples at. A step of rate r inflates the variance along
// a curvature c by 1/(1 − rc/2), so this keeps the bias under about 5%.
const langevinShare = 0.1

// langevin is v ← v − rate·g + √(2·rate·T)·noise, which samples exp(−energy/T).
type langevin[T tensor.Float] struct {
	Still[T]
	key random.Key // of this node and phase
}

func (l *langevin[T]) Begin(s *node.State[T]) {
	l.key = random.New(s.Settings.Seed).Named(s.Part.Node.Name).Named("noise").At(uint64(s.Number))
}

func (l *langevin[T]) Measure(s *node.State[T], rows tensor.Rows) { KeepMoving(s, rows) }

func (l *langevin[T]) Move(s *node.State[T], rows tensor.Rows) {
	rate := s.Settings.Rate
	if rate == node.Auto {
		rate = langevinShare / s.Curvature.Delayed
	}
	tensor.AddScaled(rows, &s.Value, &s.Value, &s.Gradient, T(-rate))
	spread, step := math.Sqrt(2*rate*s.Settings.Temperature), l.key.At(uint64(s.Step))
	for _, r := range rows {
		value, key := s.Value.Row(int(r)), step.At(uint64(s.FirstRow+r))
		for u := range value {
			value[u] += T(spread * key.At(uint64(s.Part.From+u)).Normal())
		}
		s.Moved[r] = 1
	}
}
