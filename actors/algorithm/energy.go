package algorithm

import (
	"math"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// energyParts is how every node of an energy network behaves. Outputs are free, and only pulled toward their data.
func energyParts[T tensor.Float](self *node.Self[T], motion node.Stepper[T]) node.Parts[T] {
	term := newLeaky(self)
	if term.hard() && stepper.IsPlain(self.Settings) {
		motion = clippedDescent[T]{term: term}
	}
	return node.Parts[T]{Term: term, Stepper: motion, Pace: node.InTurns, Source: node.FromStepper}
}

// freeThenNudged settles freely, and from there with the outputs nudged.
func freeThenNudged(s *node.Settings, beta float64, phases []messages.Plan) []messages.Plan {
	return append(phases, messages.Plan{Steps: s.Steps}, messages.Plan{Steps: s.NudgedSteps, Beta: beta, Resume: true})
}

// leaky is the term of a node in an energy network, whose descent is a leaky integrator. With s its value, its share is
//
//	F = ½|s|² − ρ(s)·drive + β w ℓ(y, s),
//
// where only outputs have the last part. Its children see ρ(s), so their feedback is a gradient by ρ(s).
type leaky[T tensor.Float] struct {
	kind      *activation.Kind
	rho       activation.Layer[T]
	low, high T // the interval that a hard activation keeps s in
	spare     []T

	pull loss.Block[T] // an output's loss, with its data as the value and s as the prediction
}

func newLeaky[T tensor.Float](self *node.Self[T]) *leaky[T] {
	kind := activation.Find(self.Part.Node.Activation)
	low, high := kind.Interval()
	l := &leaky[T]{kind: kind, rho: activation.NewLayer[T](kind), low: T(low), high: T(high)}
	l.pull.Prediction = activation.NewLayer[T](activation.Find(activation.Identity))
	return l
}

func (l *leaky[T]) hard() bool { return !math.IsInf(float64(l.high), 0) }

func (l *leaky[T]) pulled(s *node.State[T]) bool { return s.Beta != 0 && s.Part.Node.Clamped }

func (l *leaky[T]) Traits() node.Traits { return node.Symmetric }

func (l *leaky[T]) Begin(s *node.State[T]) {
	rows, units := len(s.All), s.Part.Units
	l.rho.Resize(rows, units)
	l.spare = tensor.Filled(l.spare, rows, 0)
	if s.Part.Node.Clamped && l.pull.Own.Rows != rows {
		l.pull.Prediction.Out, l.pull.Drive = tensor.Matrix[T]{}, tensor.Matrix[T]{} // They were the last phase's value.
		l.pull.Resize(rows, units, s.Loss)
		tensor.Filled(l.pull.Prediction.Slope.Data, rows*units, 1)
	}
	l.pull.Value, l.pull.Drive, l.pull.Prediction.Out = s.Data, s.Value, s.Value
	s.Shown = &l.rho.Out
}

// Started sets ρ(s), and Delta, which is −ρ(s) whatever the parents do.
func (l *leaky[T]) Started(s *node.State[T], rows tensor.Rows) {
	if l.hard() {
		tensor.Clip(rows, &s.Value, l.low, l.high)
	}
	l.rho.Apply(rows, &s.Value)
	tensor.Scale(rows, &s.Delta, &l.rho.Out, -1)
}

func (l *leaky[T]) Stepped(s *node.State[T], rows tensor.Rows) { l.Started(s, rows) }

// Compare has nothing left to do: Own would be −drive, which the kernels read as it is.
func (l *leaky[T]) Compare(*node.State[T], tensor.Rows) {}

// direct returns the part of the gradient that does not pass through ρ: s + β w ∂ℓ/∂s.
func (l *leaky[T]) direct(s *node.State[T], rows tensor.Rows) *tensor.Matrix[T] {
	if !l.pulled(s) {
		return &s.Value
	}
	s.Loss.Compare(rows, &l.pull)
	tensor.AddScaled(rows, &l.pull.Delta, &s.Value, &l.pull.Delta, T(s.Beta))
	return &l.pull.Delta
}

// Measure sets the gradient by s, which at β = 0 is s − R(s).
func (l *leaky[T]) Measure(s *node.State[T], rows tensor.Rows, feedback *tensor.Matrix[T]) {
	tensor.Leak(rows, &s.Gradient, l.direct(s, rows), &l.rho.Slope, feedback, &s.Drive, &s.Value, l.low, l.high, s.Residual)
}

func (l *leaky[T]) Energies(s *node.State[T], rows tensor.Rows) {
	tensor.Dot(rows, &s.Value, &s.Value, s.Scratch)
	tensor.Dot(rows, &l.rho.Out, &s.Drive, l.spare)
	for _, r := range rows {
		s.Scratch[r] = s.Scratch[r]/2 - l.spare[r]
	}
	if !l.pulled(s) {
		return
	}
	s.Loss.Compare(rows, &l.pull)
	s.Loss.Energies(rows, &l.pull)
	for _, r := range rows {
		s.Scratch[r] += T(s.Beta) * l.pull.Scratch[r]
	}
}

// Curvature leaves out ρ″, which the rate's adaptation covers.
func (l *leaky[T]) Curvature(s *node.State[T], rows tensor.Rows) (byValue, byDrive float64) {
	if l.pulled(s) {
		_, byValue = s.Loss.Curvature(rows, &l.pull)
	}
	return 1 + math.Abs(s.Beta)*byValue, math.Sqrt(l.kind.Bend)
}

func (l *leaky[T]) Errors(s *node.State[T], dst *tensor.Matrix[T]) {
	tensor.Copy(s.All, dst, &s.Gradient)
}

func (l *leaky[T]) Forecast(*node.State[T]) *loss.Block[T] { return &l.pull }

// clippedDescent is the plain step in one pass. It is for a hard activation, which within its interval is the identity.
type clippedDescent[T tensor.Float] struct {
	stepper.Plain[T]
	term *leaky[T]
}

func (c clippedDescent[T]) Move(s *node.State[T], rows tensor.Rows) {
	l := c.term
	tensor.Relax(rows, &s.Value, &l.rho.Out, &s.Outgoing, &s.Delta, l.direct(s, rows), s.Feedback(rows), &s.Drive,
		l.low, l.high, T(s.Settings.Rate), s.Residual, s.Moved)
}
