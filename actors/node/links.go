package node

import (
	"math"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// neighbours is what a node knows of its parents and children, and what they know of it.
type neighbours[T tensor.Float] struct {
	ports             Ports[T]
	links             []link[T]
	parents, children []link[T]          // the two halves of links
	byPort            []messages.Traffic // what it has sent on each, or nil
	coded             *coded[T]          // nil unless signals carry changes

	// By parent node, whose units may come through several links:
	copies    []tensor.Matrix[T] // of its value, unless it has lent its own block
	toParents []tensor.Matrix[T] // the feedback for it

	// outgoingReady says that Outgoing has the rows that the last step moved, copied while they were in the cache.
	outgoingReady bool

	notes *notes // nil unless this phase is in waves

	values, feedbacks history
	unheard           int // parent links whose first value is still to come
	waker             int // the port that woke the node, or one of the constants of termination.go
}

// link is one edge between actors, seen from one end. Its numbers are Seqs.
type link[T tensor.Float] struct {
	linkState
	// The first signal of the pool lies here, with room for one row, since most links of a large graph need no more.
	pool pooled[T]
	row  [1]int32
}

// pooled is one of a link's signals, which form a list.
type pooled[T tensor.Float] struct {
	signal messages.Signal[T]
	next   *pooled[T]
}

// borrow returns the first signal of the list that has come back, or else adds one.
func (p *pooled[T]) borrow() *messages.Signal[T] {
	for ; !p.signal.Borrow(); p = p.next {
		if p.next == nil {
			p.next = new(pooled[T])
		}
	}
	return &p.signal
}

type linkState struct {
	sent, acked, freed     uint32 // ours: the newest that we sent, that the peer has seen, and that it has released
	seen, released         uint32 // the peer's
	toldSeen, toldReleased uint32
	// answered is the newest value that has feedback, and round the child's newest Round, at either end of the link.
	answered, round uint32

	fixed     bool    // the parent's value is
	owesAck   bool    // the peer shows that it has missed our last header
	quiet     bool    // nothing was sent since the last Timeout
	weight    float32 // as in [messages.Header], like curvature
	rounding  float32
	curvature float64
}

func (a *activity[T]) connect(ports Ports[T]) {
	inlets, p := len(a.Part.Inlets), len(a.Part.Parents)
	a.ports, a.links = ports, make([]link[T], inlets+a.Part.Children)
	a.parents, a.children = a.links[:inlets], a.links[inlets:]
	for i := range a.links {
		a.links[i].pool.signal.Rows = a.links[i].row[:0]
	}
	matrices := make([]tensor.Matrix[T], 3*p+a.Part.Children)
	a.Parents, a.copies, a.toParents, a.fromChildren = matrices[:p:p], matrices[p:2*p], matrices[2*p:3*p], matrices[3*p:]
	a.FixedParents = make([]bool, p)
	if a.Settings.CountsByPort {
		a.byPort = make([]messages.Traffic, len(a.links))
	}
}

func (a *activity[T]) resetLinks() {
	for i := range a.links {
		a.links[i].linkState = linkState{}
	}
	clear(a.byPort)
	a.fromChildren = a.fromChildren[:0]
	if !a.fixed {
		a.fromChildren = a.fromChildren[:len(a.children)]
	}
	for c := range a.fromChildren {
		a.fromChildren[c].Resize(len(a.All), a.Part.Width(len(a.parents)+c))
	}
	a.fixUnread()
	a.resetCoded()
	a.notes = nil
	a.values.reset(len(a.All))
	a.feedbacks.reset(len(a.All))
	a.unheard, a.waker, a.outgoingReady = len(a.parents), coordinator, false
}

// hear takes in a signal of this phase, and drops one of an earlier phase.
func (a *activity[T]) hear(s *messages.Signal[T]) {
	if s.Phase == a.Number && a.running && a.accept(&s.Header) {
		if a.coded != nil {
			a.decode(s)
		}
		a.links[s.Port].weight = s.Weight
		a.hearNotes(s)
		if s.Kind == messages.Value {
			a.hearValue(s)
		} else {
			a.hearFeedback(s)
		}
	}
	s.Return()
}

func (a *activity[T]) hearValue(s *messages.Signal[T]) {
	l, inlet := &a.parents[s.Port], a.Part.Inlets[s.Port]
	p, size := inlet.Parent, a.Part.Parents[inlet.Parent].Size
	first := l.seen == 0
	l.seen = s.Seq
	if first {
		a.unheard--
		l.fixed, a.FixedParents[p] = s.Fixed, s.Fixed
		if s.Fixed && int(inlet.Units) == size && !inlet.Picked {
			a.Parents[p] = s.Block
			return
		}
		a.copies[p].Resize(len(a.All), size)
		a.Parents[p] = a.copies[p]
		if !s.Fixed {
			a.toParents[p].Resize(len(a.All), size)
		}
	}
	rows := s.Rows
	if s.Fixed {
		rows = a.All
	}
	if int(inlet.Units) == size && !s.Fixed {
		a.unload(s, &a.copies[p])
		a.Parents[p] = a.copies[p]
	} else {
		units := a.Parents[p].Columns(int(inlet.From), int(inlet.Units))
		tensor.Copy(rows, &units, &s.Block)
	}
	a.stale.prediction.add(rows)
}

// unload takes a signal's rows into block. If it has every row, the two trade storage.
func (a *activity[T]) unload(s *messages.Signal[T], block *tensor.Matrix[T]) {
	if len(s.Rows) == len(a.All) {
		*block, s.Block = s.Block, *block
	} else {
		tensor.Copy(s.Rows, block, &s.Block)
	}
}

func (a *activity[T]) hearFeedback(s *messages.Signal[T]) {
	c := int(s.Port) - len(a.parents)
	l := &a.children[c]
	l.seen, l.answered, l.round, l.curvature = s.Seq, s.Answers, s.Round, s.Curvature
	l.rounding = s.Rounding
	if len(s.Rows) > 0 {
		a.unload(s, &a.fromChildren[c])
		a.stale.gradient.add(s.Rows)
	}
}

// forgetFeedback sets the children's feedback to 0, which it is until they say otherwise.
func (a *activity[T]) forgetFeedback(rows tensor.Rows) {
	for c := range a.fromChildren {
		tensor.Zero(rows, &a.fromChildren[c])
	}
}

func (a *activity[T]) copyOutgoing(rows tensor.Rows) {
	if a.outgoingReady {
		tensor.Copy(rows, &a.Outgoing, a.Shown)
	}
}

// publish sends the children a new version of the value, in which these rows changed. A fixed value has one version.
func (a *activity[T]) publish(changed tensor.Rows) {
	if a.fixed && a.values.version > 0 {
		return
	}
	if !a.fixed && (!a.traits.has(ShowsFirstValue) || a.values.version == 0) {
		a.values.note(changed)
	}
	a.values.version++
	for c := range a.children {
		a.sendValue(len(a.parents) + c)
	}
}

func (a *activity[T]) sendValue(port int) {
	s := a.signal(port, messages.Value)
	switch {
	case a.sendsPicked(s, port):
	case a.fixed:
		s.Fixed, s.Block = true, a.Value
	case !a.choose(s, port, &a.values, a.Part.Units):
	case a.outgoingReady:
		a.Outgoing, s.Block, a.outgoingReady = s.Block, a.Outgoing, false
	default:
		tensor.Copy(s.Rows, &s.Block, a.Shown)
	}
	s.Weight = float32(a.Weight)
	a.attachNotes(s)
	a.send(port, s, a.values.version)
}

// newest stands for whichever value a parent sent last.
const newest = math.MaxUint32

// feedBack answers the parents' values, up to that numbered upTo, and tells them of changes that they did not cause.
// Those wait until the parent has seen the last feedback, which bounds the traffic and spares the product.
func (a *activity[T]) feedBack(upTo, round uint32) {
	begun := false
	for port := range a.parents {
		l := &a.parents[port]
		answer := min(l.seen, upTo)
		news := (a.stale.feedback.some || a.feedbacks.changed > l.sent) && l.acked == l.sent
		if l.fixed || answer == l.answered && !news {
			continue
		}
		if !begun {
			begun = true
			a.computeFeedback()
			a.feedbacks.version++
		}
		l.answered, l.round = answer, round
		a.sendFeedback(port, a.feedbacks.version)
	}
}

func (a *activity[T]) sendFeedback(port int, seq uint32) {
	l, inlet := &a.parents[port], a.Part.Inlets[port]
	s := a.signal(port, messages.Feedback)
	s.Answers, s.Round, s.Curvature = l.answered, l.round, a.shareOf(int(inlet.Parent))
	s.Rounding = a.roundingFor(int(inlet.Parent))
	switch feedback := &a.toParents[inlet.Parent]; {
	case !a.choose(s, port, &a.feedbacks, int(inlet.Units)):
	case int(inlet.Units) == feedback.Cols && !a.Settings.Lossy: // Nobody will need these rows again.
		*feedback, s.Block = s.Block, *feedback
	default:
		units := feedback.Columns(int(inlet.From), int(inlet.Units))
		tensor.Copy(s.Rows, &s.Block, &units)
	}
	s.Weight = a.askedWeight
	a.attachNotes(s)
	a.send(port, s, seq)
}

// parentsHaveSeenAll reports whether every parent has seen our newest feedback.
func (a *activity[T]) parentsHaveSeenAll() bool {
	for i := range a.parents {
		if l := &a.parents[i]; l.acked < l.sent {
			return false
		}
	}
	return true
}

// unanswered returns the most values that any child has left without feedback, and whether all have answered one.
func (a *activity[T]) unanswered() (most uint32, allOnce bool) {
	allOnce = true
	for c := range a.fromChildren {
		answered := a.children[c].answered
		most, allOnce = max(most, a.values.version-answered), allOnce && answered > 0
	}
	return most, allOnce
}

// parentsTurn reports whether some parent has yet to see our feedback, and none awaits an answer.
func (a *activity[T]) parentsTurn() (unseen bool) {
	for i := range a.parents {
		l := &a.parents[i]
		if !l.fixed && l.answered < l.seen {
			return false
		}
		unseen = unseen || l.acked < l.sent
	}
	return unseen
}

// signal returns a blank signal for a port, reusing one that has come back.
func (a *activity[T]) signal(port int, kind messages.Kind) *messages.Signal[T] {
	s := a.links[port].pool.borrow()
	if s.Fixed && a.picked(port) == nil {
		s.Block = tensor.Matrix[T]{} // It was not the signal's own.
	}
	s.Header, s.Rows, s.Notes = messages.Header{Kind: kind, Lane: a.lane, Phase: a.Number}, s.Rows[:0], s.Notes[:0]
	return s
}

// choose lists in s the rows that the peer may lack, and makes room for them if there are any. Where signals can be lost
// or overtaken, they are all that have changed since the last version that it has seen.
func (a *activity[T]) choose(s *messages.Signal[T], port int, h *history, units int) (some bool) {
	known := a.links[port].sent
	if a.Settings.Lossy {
		known = a.links[port].acked
	}
	s.Rows = h.since(known, s.Rows)
	if len(s.Rows) > 0 && s.Block.Rows != len(a.All) {
		s.Block.Resize(len(a.All), units)
	}
	return len(s.Rows) > 0
}

func (a *activity[T]) send(port int, s *messages.Signal[T], seq uint32) {
	if a.coded != nil {
		a.encode(port, s, seq)
	}
	l := &a.links[port]
	s.Seq, s.Seen, s.Released = seq, l.seen, l.released
	l.sent, l.toldSeen, l.toldReleased, l.owesAck = seq, l.seen, l.released, false
	l.quiet = l.quiet && s.Kind == messages.Ack
	sent := messages.Traffic{Signals: 1, Bytes: int64(s.Bytes())}
	a.traffic.Add(sent)
	if a.byPort != nil {
		a.byPort[port].Add(sent)
	}
	a.ports.Send(port, s)
}
