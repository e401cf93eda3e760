package node

import "github.com/settle-sim/settle/tensor"

// Pace says when a node may move. Paces are part of the protocol, so an algorithm chooses among these.
type Pace uint8

// The paces.
const (
	// Scheduled is that of inference.schedule.
	Scheduled Pace = iota
	// InTurns is Scheduled, but asynchronous neighbours take turns wherever they can. It is for nodes that never rest,
	// of which a childless one would otherwise use up its steps before its parents had moved.
	InTurns
	// OneSweep sends the value once all parents have sent theirs, and feedback once all children have sent theirs.
	OneSweep
)

// pace is a Pace at work.
type pace[T tensor.Float] interface {
	Begin(a *activity[T])
	// Act runs the cycle as far as the neighbours' signals allow, with at most one step.
	Act(a *activity[T]) readiness
	// Relaxes reports whether the phase goes step by step, and so has a rate and a tolerance.
	Relaxes() bool
}

func newPace[T tensor.Float](p Pace, s *Settings) pace[T] {
	switch {
	case p == OneSweep:
		return oneSweep[T]{}
	case s.Waves:
		return &waves[T]{}
	case s.Sync:
		return &lockStep[T]{}
	case p == InTurns:
		return asynchronous[T]{takesTurns: s.canTakeTurns()}
	}
	return asynchronous[T]{takesTurns: s.TakesTurns()}
}

// asynchronous steps whenever the node is unsettled and its children have answered enough of its values. It answers
// its parents at once, even while it may not step itself, or cycles would deadlock.
type asynchronous[T tensor.Float] struct {
	// takesTurns, on an acyclic graph, makes each step see the neighbours' reaction to the last: the node holds its
	// answer until it has had its own chance to step, and takes no step unasked while a parent has yet to react.
	takesTurns bool
}

func (asynchronous[T]) Begin(*activity[T]) {}
func (asynchronous[T]) Relaxes() bool      { return true }

func (p asynchronous[T]) Act(a *activity[T]) readiness {
	a.refresh()
	allowed := uint32(a.Settings.Staleness)
	behind, answered := a.unanswered()
	if p.takesTurns && (behind > 0 || a.parentsTurn()) {
		return waiting
	}
	a.hearWeights()
	free := answered && behind <= allowed
	if free && a.offersStep() {
		a.feedBack(newest, 0)
		return waiting
	}
	stepped := free && a.shouldStep()
	if stepped {
		a.mostStaleness = max(a.mostStaleness, behind)
		a.publish(a.step())
		a.refresh()
		behind, _ = a.unanswered()
	}
	a.feedBack(newest, 0)
	switch {
	case stepped && behind <= allowed:
		return eager
	case behind > 0:
		return waiting
	case a.kinks.on && a.parentsHaveSeenAll() && a.retryKinks():
		return eager
	}
	return resting
}

type oneSweep[T tensor.Float] struct{}

func (oneSweep[T]) Begin(*activity[T]) {}
func (oneSweep[T]) Relaxes() bool      { return false }

func (oneSweep[T]) Act(a *activity[T]) readiness {
	if behind, _ := a.unanswered(); behind > 0 {
		return waiting
	}
	a.refresh()
	a.feedBack(newest, 0)
	return resting
}
