package node

import "github.com/settle-sim/settle/tensor"

// lockStep makes step t of every node use its neighbours' state after step t − 1. There is no clock: the value of round t
// has Seq t + 1, and a node goes on once it has its parents' values and its children's answers for its own round.
//
// A node starts a round only if it has cause to move, or a neighbour has started it. So all nodes come to rest in the
// same round, the first in which none moves, and that silence is detected like any other.
type lockStep[T tensor.Float] struct {
	round    uint32
	compared bool // the node has answered its parents in this round
	moved    bool // in the last round
	changed  tensor.Rows
}

func (p *lockStep[T]) Begin(*activity[T]) { *p = lockStep[T]{} }

func (p *lockStep[T]) Relaxes() bool { return true }

func (p *lockStep[T]) Act(a *activity[T]) readiness {
	for stepped := false; ; stepped = stepped || p.moved {
		if !p.compared {
			if !p.parentsReady(a) {
				return waiting
			}
			a.refresh()
			if a.brief && int(p.round) == a.Steps {
				return resting
			}
			a.feedBack(p.round+1, p.promise())
			p.compared = true
		}
		if behind, _ := a.unanswered(); behind > 0 {
			return waiting
		}
		if next, goesOn := p.advance(a, stepped); !goesOn {
			return next
		}
		a.publish(p.changed)
	}
}

// advance takes the round's step, and goes on to the next round, if there is cause to. Otherwise it says what comes next.
func (p *lockStep[T]) advance(a *activity[T], stepped bool) (next readiness, goesOn bool) {
	switch {
	case int(p.round) == a.Steps:
		return resting, false
	case stepped:
		return eager, false
	}
	a.Turn, p.changed = int32(p.round), nil // Asking twice in one round is one chance.
	a.hearWeights()
	retries := a.retryKinks()
	p.moved = a.shouldStep()
	if p.moved {
		p.changed = a.step()
	} else if !retries && !p.neighbourAhead(a) {
		return resting, false
	}
	p.round, p.compared = p.round+1, false
	return eager, true
}

// promise is the round that the node tells its parents of. One that has just moved is likely to move again, and saying so
// now spares a message.
func (p *lockStep[T]) promise() uint32 {
	if p.moved {
		return p.round + 1
	}
	return p.round
}

// parentsReady reports whether every parent has sent this round's value, and wakes those that may not know of the round.
func (p *lockStep[T]) parentsReady(a *activity[T]) bool {
	ready := true
	for port := range a.parents {
		l := &a.parents[port]
		if l.fixed || l.seen > p.round {
			continue
		}
		ready = false
		if l.round < p.round {
			l.round = p.round
			a.feedbacks.version++
			a.sendFeedback(port, a.feedbacks.version)
		}
	}
	return ready
}

func (p *lockStep[T]) neighbourAhead(a *activity[T]) bool {
	for i := range a.parents {
		if a.parents[i].seen > p.round+1 {
			return true
		}
	}
	for i := range a.children {
		if a.children[i].round > p.round {
			return true
		}
	}
	return false
}
