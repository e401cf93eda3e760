package actors

import (
	"math"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// neighbours is what a node knows of its parents and children, and what they know of it.
type neighbours[T tensor.Float] struct {
	links             []link[T]
	parents, children []link[T] // the two halves of links

	// By parent node, whose units may come through several links:
	in           []tensor.Matrix[T] // its value: a copy, or the block that it lent
	copies       []tensor.Matrix[T]
	feedback     []tensor.Matrix[T]
	fixedParents []bool

	heard []tensor.Matrix[T] // by child link: its feedback

	// outgoing is a copy, made while they were in the cache, of the rows that the last step moved, if staged says so.
	outgoing tensor.Matrix[T]
	staged   bool

	values, feedbacks history
	unheard           int // parent links whose first value is still to come
	waker             int // the port that woke the node, or one of the constants of termination.go
	early             []*messages.Signal[T]
}

// link is one edge between actors, seen from one end. Its numbers are Seqs.
type link[T tensor.Float] struct {
	linkState
	// The first signal of the pool lies here, with room for one row, since most links of a large graph need no more.
	own  messages.Signal[T]
	row  [1]int32
	pool []*messages.Signal[T]
}

type linkState struct {
	sent, acked, freed     uint32 // ours: the newest that we sent, that the peer has seen, and that it has released
	seen, released         uint32 // the peer's
	toldSeen, toldReleased uint32
	// answered is the newest value that has feedback, and round the child's newest Round, at either end of the link.
	answered, round uint32

	fixed     bool // the parent's value is
	owesAck   bool // the peer shows that it has missed our last header
	quiet     bool // nothing was sent since the last Timeout
	curvature float64
}

func (nb *neighbours[T]) connect(part *netbuild.Part) {
	nb.links = make([]link[T], len(part.Inlets)+part.Children)
	nb.parents, nb.children = nb.links[:len(part.Inlets)], nb.links[len(part.Inlets):]
	for i := range nb.links {
		nb.links[i].own.Rows = nb.links[i].row[:0]
	}
	p := len(part.Parents)
	matrices := make([]tensor.Matrix[T], 3*p+part.Children)
	nb.in, nb.copies, nb.feedback, nb.heard = matrices[:p], matrices[p:2*p], matrices[2*p:3*p], matrices[3*p:]
	nb.fixedParents = make([]bool, p)
}

func (n *Node[T]) resetLinks() {
	nb := &n.neighbours
	for i := range nb.links {
		nb.links[i].linkState = linkState{}
	}
	nb.heard = nb.heard[:0]
	if !n.fixed {
		nb.heard = nb.heard[:len(nb.children)]
	}
	for c := range nb.heard {
		nb.heard[c].Resize(n.batch, n.part.Units)
	}
	nb.values.reset(n.batch)
	nb.feedbacks.reset(n.batch)
	nb.unheard, nb.waker, nb.staged = len(nb.parents), coordinator, false
}

// hear takes in a signal.
func (n *Node[T]) hear(s *messages.Signal[T]) {
	if int32(s.Phase-n.number) > 0 { // It has overtaken our Start.
		n.early = append(n.early, s)
		return
	}
	if s.Phase == n.number && n.running && n.accept(&s.Header) {
		if s.Kind == messages.Value {
			n.hearValue(s)
		} else {
			n.hearFeedback(s)
		}
	}
	s.Return()
}

func (n *Node[T]) hearEarly() {
	early := n.early
	n.early = early[:0]
	for _, s := range early {
		n.hear(s)
	}
}

func (n *Node[T]) hearValue(s *messages.Signal[T]) {
	l, inlet := &n.parents[s.Port], n.part.Inlets[s.Port]
	p, size := inlet.Parent, n.part.Parents[inlet.Parent].Size
	first := l.seen == 0
	l.seen = s.Seq
	if first {
		n.unheard--
		l.fixed, n.fixedParents[p] = s.Fixed, s.Fixed
		if s.Fixed && int(inlet.Units) == size {
			n.in[p] = s.Block
			return
		}
		n.copies[p].Resize(n.batch, size)
		n.in[p] = n.copies[p]
		if !s.Fixed {
			n.feedback[p].Resize(n.batch, size)
		}
	}
	rows := s.Rows
	if s.Fixed {
		rows = n.all
	}
	if int(inlet.Units) == size {
		n.unload(s, &n.copies[p])
		n.in[p] = n.copies[p]
	} else {
		units := n.in[p].Columns(int(inlet.From), int(inlet.Units))
		tensor.Copy(rows, &units, &s.Block)
	}
	n.stale.prediction.add(rows)
}

// unload takes a signal's rows into block. If it has every row, the two trade storage.
func (n *Node[T]) unload(s *messages.Signal[T], block *tensor.Matrix[T]) {
	if len(s.Rows) == n.batch {
		*block, s.Block = s.Block, *block
	} else {
		tensor.Copy(s.Rows, block, &s.Block)
	}
}

func (n *Node[T]) hearFeedback(s *messages.Signal[T]) {
	c := int(s.Port) - len(n.parents)
	l := &n.children[c]
	l.seen, l.answered, l.round, l.curvature = s.Seq, s.Answers, s.Round, s.Curvature
	if len(s.Rows) > 0 {
		n.unload(s, &n.heard[c])
		n.stale.gradient.add(s.Rows)
	}
}

// forgetFeedback sets the children's feedback to 0, which it is until they say otherwise.
func (n *Node[T]) forgetFeedback(rows tensor.Rows) {
	for c := range n.heard {
		tensor.Zero(rows, &n.heard[c])
	}
}

func (n *Node[T]) stage(rows tensor.Rows) {
	if n.staged {
		tensor.Copy(rows, &n.outgoing, n.shown)
	}
}

// publish sends the children a new version of the value, in which these rows changed. A fixed value has one version.
func (n *Node[T]) publish(changed tensor.Rows) {
	if n.fixed && n.values.version > 0 {
		return
	}
	if !n.fixed && (!n.unseen || n.values.version == 0) {
		n.values.note(changed)
	}
	n.values.version++
	for c := range n.children {
		n.sendValue(len(n.parents) + c)
	}
}

func (n *Node[T]) sendValue(port int) {
	s := n.signal(port, messages.Value)
	switch {
	case n.fixed:
		s.Fixed, s.Block = true, n.Value
	case !n.choose(s, port, &n.values, n.part.Units):
	case n.staged:
		n.outgoing, s.Block, n.staged = s.Block, n.outgoing, false
	default:
		tensor.Copy(s.Rows, &s.Block, n.shown)
	}
	n.send(port, s, n.values.version)
}

// newest stands for whichever value a parent sent last.
const newest = math.MaxUint32

// feedBack answers the parents' values, up to that numbered upTo, and tells them of changes that they did not cause.
// Those wait until the parent has seen the last feedback, which bounds the traffic and spares the product.
func (n *Node[T]) feedBack(upTo, round uint32) {
	begun := false
	for port := range n.parents {
		l := &n.parents[port]
		answer := min(l.seen, upTo)
		news := (n.stale.feedback.some || n.feedbacks.changed > l.sent) && l.acked == l.sent
		if l.fixed || answer == l.answered && !news {
			continue
		}
		if !begun {
			begun = true
			n.computeFeedback()
			n.feedbacks.version++
		}
		l.answered, l.round = answer, round
		n.sendFeedback(port, n.feedbacks.version)
	}
}

func (n *Node[T]) sendFeedback(port int, seq uint32) {
	l, inlet := &n.parents[port], n.part.Inlets[port]
	s := n.signal(port, messages.Feedback)
	s.Answers, s.Round, s.Curvature = l.answered, l.round, n.curvature.share(int(inlet.Parent))
	switch feedback := &n.feedback[inlet.Parent]; {
	case !n.choose(s, port, &n.feedbacks, int(inlet.Units)):
	case int(inlet.Units) == feedback.Cols && !n.settings.Lossy: // Nobody will need these rows again.
		*feedback, s.Block = s.Block, *feedback
	default:
		units := feedback.Columns(int(inlet.From), int(inlet.Units))
		tensor.Copy(s.Rows, &s.Block, &units)
	}
	n.send(port, s, seq)
}

// unanswered returns the most values that any child has left without feedback, and whether all have answered one.
func (n *Node[T]) unanswered() (most uint32, allOnce bool) {
	allOnce = true
	for c := range n.heard {
		answered := n.children[c].answered
		most, allOnce = max(most, n.values.version-answered), allOnce && answered > 0
	}
	return most, allOnce
}

// parentsTurn reports whether some parent has yet to see our feedback, and none awaits an answer.
func (n *Node[T]) parentsTurn() (unseen bool) {
	for i := range n.parents {
		l := &n.parents[i]
		if !l.fixed && l.answered < l.seen {
			return false
		}
		unseen = unseen || l.acked < l.sent
	}
	return unseen
}

// signal returns a blank signal for a port, reusing one that has come back.
func (n *Node[T]) signal(port int, kind messages.Kind) *messages.Signal[T] {
	l := &n.links[port]
	s := &l.own
	for i := 0; !s.Borrow(); i++ {
		if i == len(l.pool) {
			l.pool = append(l.pool, new(messages.Signal[T]))
		}
		s = l.pool[i]
	}
	if s.Fixed {
		s.Block = tensor.Matrix[T]{} // It was not the signal's own.
	}
	s.Header, s.Rows = messages.Header{Kind: kind, Phase: n.number}, s.Rows[:0]
	return s
}

// choose lists in s the rows that the peer may lack, and makes room for them if there are any. Where signals can be lost
// or overtaken, they are all that have changed since the last version that it has seen.
func (n *Node[T]) choose(s *messages.Signal[T], port int, h *history, units int) (some bool) {
	known := n.links[port].sent
	if n.settings.Lossy {
		known = n.links[port].acked
	}
	s.Rows = h.since(known, s.Rows)
	if len(s.Rows) > 0 && s.Block.Rows != n.batch {
		s.Block.Resize(n.batch, units)
	}
	return len(s.Rows) > 0
}

func (n *Node[T]) send(port int, s *messages.Signal[T], seq uint32) {
	l := &n.links[port]
	s.Seq, s.Seen, s.Released = seq, l.seen, l.released
	l.sent, l.toldSeen, l.toldReleased, l.owesAck = seq, l.seen, l.released, false
	l.quiet = l.quiet && s.Kind == messages.Ack
	n.signals++
	n.ports.Send(port, s)
}
