package node

import (
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// activity is all of a node that belongs to one batch. Its storage is reused by the next.
type activity[T tensor.Float] struct {
	State[T]
	progress
	*behaviour[T] // that of this phase's role
	neighbours[T]

	// stale says which rows of each quantity are out of date.
	stale struct{ prediction, comparison, gradient, feedback rowSet }
	// moving are the rows that are not at rest, and changed those whose value the last step changed.
	moving, changed tensor.Rows

	stages    stageRunner[T]
	shares    curvatureShares
	tolerance tolerance[T]
	kinks     kinks[T]
	watched   *watchedLoss[T] // nil for a built-in loss

	rule   Rule[T]
	byRole [roles]*behaviour[T]
	spare  *tensor.Matrix[T] // holds a value that no later phase starts from; nil until one is needed

	done   messages.Done
	report messages.Report
}

// behaviour is a node's [Parts], made ready for the cycle.
type behaviour[T tensor.Float] struct {
	term    Term[T]
	stepper Stepper[T]
	pace    pace[T]
	source  Source
	traits  Traits
	learns  Learner[T]
}

// progress is the bookkeeping that every Start renews.
type progress struct {
	brief, traced, sampled, spareRow bool // as in [messages.Start]
	lane                             messages.Lane

	running           bool // between Start and Poll
	predicted         bool // every parent's first value is in, and the first prediction made
	fixed             bool // the value is sent once, and wants no feedback
	newWeights        bool // the function has not run since its parameters changed
	zeroFeedback      bool // all feedback so far has been 0
	hasMoved          bool
	diverged          bool
	measured          bool
	offering, offered bool // it has been asked for an [Offer]; it has a step to offer
	unreported        bool // it has compared since its last Reading

	mostStaleness uint32
	askedWeight   float32 // the most that an output below asks hidden nodes for
	firstResidual float64 // the largest before the first step
	firstError    float64 // an output's Σ δ² after the forward pass
	forwardLoss   float64 // or its w ℓ
	traffic       messages.Traffic
}

func (a *activity[T]) build(self Self[T], rule Rule[T], ports Ports[T], executor tensor.Executor) {
	a.Self, a.rule = self, rule
	a.behaviour = new(behaviour[T]) // It has no parts until a phase starts.
	a.connect(ports)
	a.stages.build(a, executor)
	described := a.Part.Node
	if described.Input() {
		a.Prediction = activation.NewLayer[T](activation.Find(activation.Identity))
		return
	}
	a.Prediction = activation.NewLayer[T](described.After())
	a.kinks.all = append(a.Prediction.WatchKinks(a.Part.Units), a.Synapses.function.WatchKinks()...)
	if kind := loss.Find(described.Loss); kind.Custom {
		a.watched = &watchedLoss[T]{kind: kind, hidden: described.Hidden()}
		a.watchCorners(kind)
	}
	a.setWeight(described.LossWeight)
	a.behaviourIn(Inferring) // These parts may add to the synapses, which must be whole before anybody asks for them.
}

// behaviourIn asks the rule for a role's parts the first time that they are needed.
func (a *activity[T]) behaviourIn(role Role) *behaviour[T] {
	if a.byRole[role] != nil {
		return a.byRole[role]
	}
	parts := a.rule(&a.Self, role)
	b := &behaviour[T]{term: parts.Term, stepper: parts.Stepper, learns: parts.Learner, source: parts.Source}
	b.pace = newPace[T](parts.Pace, a.Settings)
	if b.term != nil {
		b.traits = b.term.Traits()
	}
	if b.stepper != nil {
		b.traits |= b.stepper.Traits()
	}
	switch {
	case b.source != Usual:
	case b.term == nil, role == Inferring && a.Part.Node.Clamped:
		b.source = FromData
	case b.stepper == nil:
		b.source = FromPrediction
	default:
		b.source = FromStepper
	}
	a.byRole[role] = b
	return b
}

func roleIn[T tensor.Float](m *messages.Start[T]) Role {
	switch {
	case m.Mode == messages.Infer:
		return Inferring
	case m.Mode == messages.Predict:
		return Predicting
	case m.Gaps:
		return Completing
	}
	return Given
}

// start begins a phase, and sends the starting value if that does not wait for the parents'.
func (a *activity[T]) start(m *messages.Start[T]) {
	a.behaviour = a.behaviourIn(roleIn(m))
	a.learner = a.learns
	if a.learner != nil {
		a.learner.Begin(&a.State, &m.Plan)
	}
	predicting := m.Mode == messages.Predict
	a.Phase = Phase{Plan: m.Plan, Number: m.Phase, Clamped: a.source == FromData, FirstRow: int32(m.FirstRow)}
	a.progress = progress{
		brief: m.Brief && a.Settings.Tolerance == 0, traced: m.Traced, sampled: m.Sampled, spareRow: m.Spare, lane: m.Lane,
		running: true, newWeights: !m.Resume, zeroFeedback: true,
		fixed: a.Clamped || a.source == FromPrediction && predicting,
	}
	a.Data = m.Data
	a.watched.begin(predicting)
	a.beginWeight()
	if len(a.All) != m.Rows {
		a.All = tensor.AllRows(a.All, m.Rows)
	}
	a.resetLinks()
	assigned := a.Synapses.carried.assigned
	a.Synapses.carried.assigned = assigned && predicting // An assigned value waits for a phase that infers.
	if a.term == nil {
		a.Value = a.Data
		a.publish(a.All)
		return
	}
	a.resize()
	known := a.placeValue(assigned)
	a.beginParts()
	if known && !a.fixed {
		a.term.Started(&a.State, a.All)
	}
	if known {
		a.forgetFeedback(a.All)
		a.publish(a.All)
	}
}

// resize fits the state to the batch.
func (a *activity[T]) resize() {
	rows, units := len(a.All), a.Part.Units
	if a.Drive.Rows != rows {
		a.Resize(rows, units, a.Loss)
		a.Shape(&a.Gradient)
		a.Shape(&a.Outgoing)
		a.Residual, a.Moved = tensor.Filled(a.Residual, rows, 0), tensor.Filled(a.Moved, rows, 0)
	}
	if described := a.Part.Node; described.Clamped && !described.NeedsData() { // −log μ is the cross-entropy of a value of 1.
		a.Data = a.zeroedSpare()
		tensor.Filled(a.Data.Data, rows*units, 1)
	}
	for _, set := range [...]*rowSet{&a.stale.prediction, &a.stale.comparison, &a.stale.gradient, &a.stale.feedback} {
		set.reset(rows)
	}
}

func (a *activity[T]) zeroedSpare() tensor.Matrix[T] {
	if a.spare == nil {
		a.spare = new(tensor.Matrix[T])
	}
	a.Zeroed(a.spare)
	return *a.spare
}

// placeValue points Value at its storage, and reports whether it is known already. If not, it starts at the prediction.
func (a *activity[T]) placeValue(assigned bool) (known bool) {
	carried := &a.Synapses.carried
	switch {
	case a.source == FromData:
		a.Value = a.Data
		return true
	case a.source == FromPrediction:
		a.Value = a.Prediction.Out
		return false
	case a.Mode == messages.Predict:
		a.Value = a.zeroedSpare()
		return true
	}
	if a.Mode == messages.Complete {
		a.Value = a.zeroedSpare()
		if assigned && carried.value.Rows == len(a.All) {
			tensor.Copy(a.All, &a.Value, &carried.value)
			return true
		}
		return a.Settings.Init != InitForward
	}
	carried.value.KeepRows(len(a.All), a.Part.Units)
	a.Value = carried.value
	if assigned || a.Resume {
		return true
	}
	if a.Settings.Init == InitZero {
		clear(a.Value.Data)
	}
	return a.Settings.Init != InitForward
}

func (a *activity[T]) beginParts() {
	a.Shown, a.Variable = &a.Value, &a.Value
	a.pace.Begin(a)
	a.beginCurvature()
	a.term.Begin(&a.State)
	if a.stepper != nil {
		a.beginTolerance()
		a.stepper.Begin(&a.State)
	}
}

// act runs the cycle as far as the pace allows.
func (a *activity[T]) act() (again bool) {
	if !a.running {
		return false
	}
	next := resting
	switch {
	case a.waker == asleep, a.term == nil:
	case a.unheard > 0:
		next = waiting
	default:
		if !a.predicted {
			a.firstPrediction()
		}
		next = a.pace.Act(a)
		a.await()
		if a.traced && a.unreported && a.stepper == nil {
			a.tellReading(&messages.Reading{When: messages.AfterCompare, Energy: a.mean(energyStage)})
			a.unreported = false
		}
	}
	a.acknowledge(next)
	return next == eager
}

// finish ends the phase, and reports on the state in which it ended.
func (a *activity[T]) finish() {
	a.running, a.report = false, messages.Report{}
	if a.predicted {
		a.account(&a.report)
	}
	if a.traced && a.predicted {
		a.ports.Tell(&messages.Reading{When: messages.AtEnd, Step: a.Step, Residual: a.report.Residual, Energy: a.report.Energy})
	}
	if a.spareRow {
		a.report = messages.Report{}
	}
	a.report.Lane, a.report.Traffic, a.report.ByPort = a.lane, a.traffic, a.byPort
	a.ports.Tell(&a.report)
}

func (a *activity[T]) account(r *messages.Report) {
	a.refresh()
	unsettled := a.stepper != nil && !a.brief && a.measure()
	a.await()
	gap, offKink := a.kinkResidual()
	if unsettled || offKink || a.pace.Relaxes() && a.Settings.Tolerance == 0 {
		r.Status = messages.StepLimit
	}
	if a.Mode == messages.Predict {
		r.Energy = a.mean(scoreStage)
	} else {
		r.Energy = a.mean(energyStage)
	}
	r.LeftDomain = a.watched.leftDomain()
	if a.diverged || r.LeftDomain || !tensor.Finite(r.Energy) {
		r.Status = messages.Diverged
	}
	if a.learner != nil {
		a.learner.End(&a.State)
	}
	if a.measured {
		r.Residual, r.FirstResidual = float64(slices.Max(a.Residual)), a.firstResidual
	}
	r.Residual, r.Weight, r.ForwardLoss = max(r.Residual, gap), a.Weight, a.forwardLoss
	r.Steps, r.Moved, r.MaxStaleness = max(a.Step, a.kinks.retries), a.hasMoved, int(a.mostStaleness)
}

// mean returns the batch mean of what a stage writes to Scratch.
func (a *activity[T]) mean(s stage) (sum float64) {
	a.stages.start(s, a.All)
	a.await()
	for _, energy := range a.Scratch {
		sum += float64(energy)
	}
	return sum / float64(len(a.All))
}

// scoreRows writes the loss of each row's prediction against the node's data, if there is any, to Scratch.
func (a *activity[T]) scoreRows(rows tensor.Rows) {
	if a.Data.Rows == 0 {
		tensor.SetRows(rows, a.Scratch, 0)
		return
	}
	scored := *a.term.Forecast(&a.State)
	scored.Value, scored.Scratch = a.Data, a.Scratch
	a.Loss.Compare(rows, &scored)
	a.Loss.Energies(rows, &scored)
}

func (s *State[T]) learnerOrUsual() Learner[T] {
	if s.learner == nil {
		return Hebbian[T]{}
	}
	return s.learner
}
