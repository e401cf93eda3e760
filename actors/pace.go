package actors

import "github.com/settle-sim/settle/tensor"

// pace says when a node may move.
type pace[T tensor.Float] interface {
	Begin()
	// Act runs the cycle as far as the neighbours' signals allow, with at most one step.
	Act(n *Node[T]) activity
	// Endless reports whether the phase ends by its step count rather than by detection.
	Endless(n *Node[T]) bool
}

// scheduled returns the pace of inference.schedule.
func scheduled[T tensor.Float](s *Settings) pace[T] {
	if s.Sync {
		return &lockStep[T]{}
	}
	return asynchronous[T]{takesTurns: isBold(s)}
}

// inTurns is scheduled, but with turns wherever they can be taken. Otherwise a childless node that never rests would
// use up its steps before its parents had moved.
func inTurns[T tensor.Float](s *Settings) pace[T] {
	if s.Sync {
		return &lockStep[T]{}
	}
	return asynchronous[T]{takesTurns: s.Staleness == 0 && !s.Cyclic}
}

// asynchronous steps whenever the node is unsettled and its children have answered enough of its values. It answers
// its parents at once, even while it may not step itself, or cycles would deadlock.
type asynchronous[T tensor.Float] struct {
	// takesTurns, on an acyclic graph, makes each step see the neighbours' reaction to the last: the node holds its
	// answer until it has had its own chance to step, and takes no step unasked while a parent has yet to react.
	takesTurns bool
}

func (asynchronous[T]) Begin() {}

func (asynchronous[T]) Endless(n *Node[T]) bool { return n.settings.Tolerance == 0 }

func (p asynchronous[T]) Act(n *Node[T]) activity {
	n.refresh()
	allowed := uint32(n.settings.Staleness)
	behind, answered := n.unanswered()
	if p.takesTurns && (behind > 0 || n.parentsTurn()) {
		return waiting
	}
	stepped := answered && behind <= allowed && n.mayMove()
	if stepped {
		n.mostStaleness = max(n.mostStaleness, behind)
		n.publish(n.step())
		n.refresh()
		behind, _ = n.unanswered()
	}
	n.feedBack(newest, 0)
	switch {
	case stepped && behind <= allowed:
		return eager
	case behind > 0:
		return waiting
	}
	return resting
}

// sweep sends the value once all parents have sent theirs, and feedback once all children have sent theirs.
type sweep[T tensor.Float] struct{}

func (sweep[T]) Begin() {}

func (sweep[T]) Endless(*Node[T]) bool { return false }

func (sweep[T]) Act(n *Node[T]) activity {
	if behind, _ := n.unanswered(); behind > 0 {
		return waiting
	}
	n.refresh()
	n.feedBack(newest, 0)
	return resting
}
