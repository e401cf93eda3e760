package actors

import (
	"math"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// leaky is the term and the stepper of a node in an energy network. With s its value, its share of the energy is
//
//	F = ½|s|² − ρ(s)·drive + β w ℓ(y, s),
//
// where only outputs have the last part. Its children see ρ(s), so their feedback is a gradient by ρ(s).
type leaky[T tensor.Float] struct {
	descent   stepper[T]
	kind      *activation.Kind
	rho       activation.Layer[T]
	low, high T // the interval that a hard activation keeps s in
	spare     []T

	pull loss.Block[T] // an output's loss, with its data as the value and s as the prediction
}

// energyNode is how every node of an energy network behaves. Outputs are free, and only pulled toward their data.
func energyNode[T tensor.Float](n *Node[T], descent stepper[T]) conduct[T] {
	kind := activation.Find(n.part.Node.Activation)
	low, high := kind.Interval()
	l := &leaky[T]{descent: descent, kind: kind, rho: activation.NewLayer[T](kind), low: T(low), high: T(high)}
	l.pull.Prediction = activation.NewLayer[T](activation.Find(activation.Identity))
	return conduct[T]{term: l, stepper: l, pace: inTurns[T](n.settings), source: inferred}
}

func (l *leaky[T]) Begin(n *Node[T]) {
	l.rho.Resize(n.batch, n.part.Units)
	l.spare = filled(l.spare, n.batch, 0)
	if n.part.Node.Clamped && l.pull.Own.Rows != n.batch {
		l.pull.Prediction.Out = tensor.Matrix[T]{}
		l.pull.Drive = tensor.Matrix[T]{}
		l.pull.Resize(n.batch, n.part.Units, n.loss)
		l.pull.Prediction.Slope.Data = filled(l.pull.Prediction.Slope.Data, n.batch*n.part.Units, 1)
	}
	if n.blind = l.hard() && isPlain(n.settings) && n.settings.Temperature == 0; !n.blind {
		l.descent.Begin(n)
	}
}

func (l *leaky[T]) Shown(n *Node[T]) *tensor.Matrix[T] {
	l.pull.Value, l.pull.Drive, l.pull.Prediction.Out = n.data, n.Value, n.Value
	return &l.rho.Out
}

func (l *leaky[T]) hard() bool { return !math.IsInf(float64(l.high), 0) }

// Show also sets Delta, which is −ρ(s) whatever the parents do.
func (l *leaky[T]) Show(n *Node[T], rows tensor.Rows) {
	if l.hard() {
		tensor.Clip(rows, &n.Value, l.low, l.high)
	}
	l.rho.Apply(rows, &n.Value)
	tensor.Scale(rows, &n.Delta, &l.rho.Out, -1)
}

// Compare has nothing left to do: Own would be −drive, which the kernels read as it is.
func (l *leaky[T]) Compare(*Node[T], tensor.Rows) {}

func (l *leaky[T]) pulled(n *Node[T]) bool { return n.beta != 0 && n.part.Node.Clamped }

// direct returns the part of the gradient that does not pass through ρ: s + β w ∂ℓ/∂s.
func (l *leaky[T]) direct(n *Node[T], rows tensor.Rows) *tensor.Matrix[T] {
	if !l.pulled(n) {
		return &n.Value
	}
	n.loss.Compare(rows, &l.pull)
	n.checkGradients(rows, &l.pull)
	tensor.AddScaled(rows, &l.pull.Delta, &n.Value, &l.pull.Delta, T(n.beta))
	return &l.pull.Delta
}

// gradient sets the gradient by s, which at β = 0 is s − R(s), and the residual.
func (l *leaky[T]) gradient(n *Node[T], rows tensor.Rows, feedback *tensor.Matrix[T]) {
	tensor.Leak(rows, &n.gradient, l.direct(n, rows), &l.rho.Slope, feedback, &n.Drive, &n.Value, l.low, l.high, n.residual)
}

func (l *leaky[T]) Measure(n *Node[T], rows tensor.Rows) {
	if !n.blind {
		l.descent.Measure(n, rows)
	}
}

func (l *leaky[T]) Move(n *Node[T], rows tensor.Rows) {
	if n.blind { // Within its interval, a hard activation is the identity.
		tensor.Relax(rows, &n.Value, &l.rho.Out, &n.outgoing, &n.Delta, l.direct(n, rows), n.sumFeedback(rows), &n.Drive,
			l.low, l.high, T(n.settings.Rate), n.residual, n.moved)
		return
	}
	l.descent.Move(n, rows)
	l.Show(n, rows)
}

func (l *leaky[T]) Energies(n *Node[T], rows tensor.Rows) {
	tensor.Dot(rows, &n.Value, &n.Value, n.Scratch)
	tensor.Dot(rows, &l.rho.Out, &n.Drive, l.spare)
	if l.pulled(n) {
		n.loss.Compare(rows, &l.pull)
		n.loss.Energies(rows, &l.pull)
	}
	for _, r := range rows {
		if n.Scratch[r] = n.Scratch[r]/2 - l.spare[r]; l.pulled(n) {
			n.Scratch[r] += T(n.beta) * l.pull.Scratch[r]
		}
	}
}

// Curvature leaves out ρ″, which the rate's adaptation covers.
func (l *leaky[T]) Curvature(n *Node[T], rows tensor.Rows) (byValue, byDrive float64) {
	if l.pulled(n) {
		_, byValue = n.loss.Curvature(rows, &l.pull)
	}
	return 1 + math.Abs(n.beta)*byValue, math.Sqrt(l.kind.Bend)
}

func (l *leaky[T]) Errors(n *Node[T], dst *tensor.Matrix[T]) { tensor.Copy(n.all, dst, &n.gradient) }

func (l *leaky[T]) Forecast(*Node[T]) *loss.Block[T] { return &l.pull }

// twoPhases settles freely, and from there with the outputs nudged.
func twoPhases(s *Settings, beta float64, phases []messages.Plan) []messages.Plan {
	return append(phases, messages.Plan{Steps: s.Steps}, messages.Plan{Steps: s.NudgedSteps, Beta: beta, Resume: true})
}
