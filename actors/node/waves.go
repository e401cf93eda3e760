package node

import (
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// waves is lock-step in which each round is a sweep. Values go down: a node steps, and sends its value, once its parents
// have sent theirs. Feedback comes back: it answers its parents once its children have answered it.
//
// Its term holds the error e = v − μ, so a node's move carries all its descendants along. A row that is still busy
// therefore relays its gradient with its feedback, and its parents get the gradient by their e. A row that rests relays
// nothing. Once a row rests everywhere, each node thus has the gradient by its value, and the residual is the same as
// under any other schedule.
//
// A row is busy at a node if its residual exceeds the tolerance there, if it is busy at a child, or if a multiplier
// upstream is not yet true. [messages.Note]s carry that, and what the stepper needs, with each row.
type waves[T tensor.Float] struct {
	lockStep[T]
	sent  bool        // this wave's value
	busy  tensor.Rows // as of the last wave
	notes notes
}

func (p *waves[T]) Begin(a *activity[T]) {
	*p = waves[T]{busy: p.busy[:0], notes: p.notes}
	p.notes.reset(len(a.links), len(a.All))
	a.Notes, a.notes = tensor.Filled(a.Notes, len(a.All), messages.Note{}), &p.notes
	a.zeroFeedback = false // Even a row without feedback has a note.
}

func (p *waves[T]) Act(a *activity[T]) readiness {
	for stepped := false; ; {
		if !p.sent {
			steps := len(p.busy) > 0
			if !p.parentsReady(a) {
				return waiting
			}
			if stepped && steps {
				return eager
			}
			p.forward(a)
			stepped = stepped || steps
		}
		last := int(p.round) == a.Steps
		if last && a.brief {
			return resting
		}
		if behind, _ := a.unanswered(); behind > 0 {
			return waiting
		}
		if !p.compared {
			p.backward(a, last)
		}
		if last || len(p.busy) == 0 && !p.neighbourAhead(a) {
			return resting
		}
		p.round, p.sent, p.compared = p.round+1, false, false
	}
}

// forward steps the busy rows, lets the value follow the prediction, and sends it. The first wave's has been sent already.
func (p *waves[T]) forward(a *activity[T]) {
	p.sent, a.Turn = true, int32(p.round)
	if len(p.busy) > 0 {
		a.Step, a.hasMoved = a.Step+1, true
		if a.traced {
			defer a.reportStep(a.mean(energyStage))
		}
		for _, r := range p.busy {
			a.Notes[r].Rate = p.fromParents(a, r).Rate
		}
		a.stages.start(stepStage, p.busy)
		a.stale.comparison.add(p.busy)
	}
	rows := a.refresh()
	a.outgoingReady = p.round > 0 && len(a.fromChildren) > 0 && !a.Settings.Lossy
	if a.outgoingReady {
		a.stages.start(outgoingStage, rows)
	}
	if len(a.fromChildren) == 0 && !a.kinks.on && p.round > 0 {
		// Nothing is sent down, so these stages can share a fork with those of the way back.
		p.noteDown(a, rows)
		return
	}
	a.await()
	p.noteDown(a, rows)
	if p.round > 0 {
		a.publish(rows)
	}
}

func (p *waves[T]) noteDown(a *activity[T], rows tensor.Rows) {
	for _, r := range rows {
		note := messages.Note{Wave: p.round + 1, Busy: p.fromParents(a, r).Busy}
		if a.kinks.unsettled(r) {
			note.Busy |= messages.Multiplier
		}
		p.notes.down[r] = note
	}
	for _, r := range p.busy {
		p.notes.down[r].Rate = a.Notes[r].Rate
	}
}

// fromParents merges the notes on a row that came with this wave. Several parents may have chosen rates of their own. The
// node then steps back if most of them do, and otherwise forward, by the mean of those that it sides with.
func (p *waves[T]) fromParents(a *activity[T], r int32) (merged messages.Note) {
	var forward, back struct{ sum, count float32 }
	for i := range a.parents {
		note := &p.notes.heard[i][r]
		if note.Wave != p.round+1 {
			continue
		}
		merged.Busy |= note.Busy
		if note.Rate > 0 {
			forward.sum, forward.count = forward.sum+note.Rate, forward.count+1
		} else if note.Rate < 0 {
			back.sum, back.count = back.sum+note.Rate, back.count+1
		}
	}
	if back.count > forward.count {
		forward = back
	}
	merged.Rate = forward.sum / max(forward.count, 1)
	return merged
}

// backward finds the busy rows, and answers the parents. After the last wave no row is busy, since no step follows.
func (p *waves[T]) backward(a *activity[T], last bool) {
	p.compared = true
	if a.stepper != nil {
		a.measure()
		a.totalCurvature()
	}
	a.hearWeights()
	p.noteUp(a)
	if last || a.stepper == nil || a.diverged {
		p.busy = p.busy[:0]
	}
	promise := p.round
	if len(p.busy) > 0 {
		promise++
	}
	if a.freeParents() > 0 {
		a.stages.start(relayStage, p.busy)
		a.stale.feedback.add(p.busy)
		a.feedBack(p.round+1, promise)
	}
}

// noteUp adds the children's notes to the node's own, and lists the busy rows. Each parent gets an equal share of the
// sums, so that nothing counts twice.
func (p *waves[T]) noteUp(a *activity[T]) {
	wave, share, moving := p.round+1, 1/float32(max(1, a.freeParents())), a.moving
	if a.stepper == nil {
		moving = nil
	} else if a.Settings.Tolerance == 0 {
		moving = a.All
	}
	p.busy = p.busy[:0]
	for _, r := range a.All {
		note := messages.Note{Wave: wave}
		if down := &p.notes.down[r]; down.Wave == wave {
			note.Sums, note.Busy = a.Notes[r].Sums, down.Busy
		}
		if len(moving) > 0 && moving[0] == r {
			note.Busy, moving = note.Busy|messages.Gradient, moving[1:]
		}
		for c := range a.fromChildren {
			if child := &p.notes.heard[len(a.parents)+c][r]; child.Wave == wave {
				note.Sums, note.Busy = note.Sums.Plus(child.Sums), note.Busy|child.Busy
			}
		}
		if note.Busy != 0 {
			p.busy = append(p.busy, r)
		}
		if a.stepper != nil {
			a.Notes[r] = note
		}
		note.Sums = note.Sums.Times(share)
		p.notes.up[r] = note
	}
}

// relayRows adds to Delta what the drive changes by way of the value.
func (a *activity[T]) relayRows(rows tensor.Rows) { a.Prediction.Relay(rows, &a.Delta, &a.Gradient) }

// freeParents counts the links to parents whose values move.
func (a *activity[T]) freeParents() (count int) {
	for i := range a.parents {
		if !a.parents[i].fixed {
			count++
		}
	}
	return count
}
