package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/settle-sim/settle/actors/conditions"
	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// Tick is the unit of a simulation's times when its conditions are laid on workers.
const Tick = time.Millisecond

// hindrance lays a simulation's delays and losses on the signals that come from other workers. It acts where they
// arrive, since one goroutine sees all of a link's signals there. Its times are ticks since it began.
type hindrance[T tensor.Float] struct {
	network *conditions.Network
	began   time.Time
	held    []heldSignal[T] // earliest first
	alarm   *time.Timer     // wakes that goroutine

	// Where signals are lost, the nodes that have a neighbour elsewhere need Timeouts.
	border      []int
	period      float64
	timeouts    int // since the last news
	nextTimeout float64
	underWay    map[receiver]crossing // by the port that receives: the newest value or feedback
}

type receiver struct {
	netbuild.End
	lane messages.Lane
}

type crossing struct {
	phase, seq uint32
	due        float64
}

// heldSignal is a signal that has crossed, with what is needed to pass it on.
type heldSignal[T tensor.Float] struct {
	signal   *messages.Signal[T]
	from, to int
	tracer   *event.Tracer
	sent     float64 // on the tracer's clock
	due      float64
}

// layConditions prepares for the run's conditions, if it has any, and tells the nodes' settings what they imply.
func (s *share[T]) layConditions(settings *node.Settings) error {
	if s.Conditions == nil {
		return nil
	}
	network, err := conditions.New(s.Conditions, s.layout, settings.Seed)
	if err != nil {
		return err
	}
	network.BeginPhase(uint32(s.Self)) // Real timing does not repeat, so one stream of draws for each worker will do.
	settings.Lossy = network.Lossy()
	h := &hindrance[T]{network: network, began: time.Now(), underWay: map[receiver]crossing{}}
	elsewhere := func(end netbuild.End) bool { return !s.Holds(int(end.Part)) }
	for part, wires := range s.layout.Wires {
		if s.Holds(part) && slices.ContainsFunc(wires, elsewhere) {
			h.border = append(h.border, part)
			h.period = max(h.period, network.RoundTrip(part))
		}
	}
	if !network.Loses() {
		h.border = nil
	}
	s.hindrance = h
	return nil
}

func (h *hindrance[T]) now() float64 { return float64(time.Since(h.began)) / float64(Tick) }

// noteNews makes Timeouts frequent again, since there is work whose messages may be lost.
func (h *hindrance[T]) noteNews() {
	if h != nil {
		h.timeouts = 0
		h.nextTimeout = min(h.nextTimeout, h.now()+h.period)
	}
}

// passOn gives a node the signal that has come for it, as and when the conditions allow.
func (s *share[T]) passOn(arrived heldSignal[T]) {
	h, signal := s.hindrance, arrived.signal
	if h == nil {
		s.post(arrived.tracer, arrived.from, arrived.to, signal, arrived.sent)
		return
	}
	now, port := h.now(), s.layout.Wires[arrived.to][signal.Port].Port
	at := receiver{netbuild.End{Part: int32(arrived.to), Port: signal.Port}, signal.Lane}
	numbered := signal.Kind == messages.Value || signal.Kind == messages.Feedback
	// A sender cannot see the link's queue, and its repeats of a signal that is still in there would swamp it.
	if first := h.underWay[at]; h.border != nil && numbered && first.phase == signal.Phase && first.seq == signal.Seq && first.due > now {
		signal.Return()
		return
	}
	fate := h.network.Decide(arrived.from, int(port), now, signal.Bytes())
	if fate.Lost {
		if t := arrived.tracer; t != nil {
			event.Message[T](t, arrived.from, arrived.to, signal, arrived.sent, t.Now(), true)
		}
		signal.Return()
		return
	}
	if numbered {
		h.underWay[at] = crossing{signal.Phase, signal.Seq, now + fate.Delay}
	}
	if fate.Duplicated {
		again := arrived
		again.signal = signal.Clone()
		h.hold(again, now+fate.CopyDelay)
	}
	h.hold(arrived, now+fate.Delay)
}

// hold keeps a signal behind all that are due no later. That is seldom far from the end.
func (h *hindrance[T]) hold(signal heldSignal[T], due float64) {
	signal.due = due
	place, _ := slices.BinarySearchFunc(h.held, due, func(other heldSignal[T], due float64) int {
		return cmp.Or(cmp.Compare(other.due, due), -1)
	})
	h.held = slices.Insert(h.held, place, signal)
}

// releaseDue posts the signals and Timeouts whose time has come, and sets the alarm for the next.
func (s *share[T]) releaseDue() {
	h := s.hindrance
	if h == nil {
		return
	}
	now := h.now()
	for len(h.held) > 0 && h.held[0].due <= now {
		first := h.held[0]
		h.held[0], h.held = heldSignal[T]{}, h.held[1:]
		if kind := first.signal.Kind; kind == messages.Value || kind == messages.Feedback {
			h.noteNews()
		}
		s.post(first.tracer, first.from, first.to, first.signal, first.sent)
	}
	const longestSleep = 60_000
	next := now + longestSleep
	if len(h.held) > 0 {
		next = min(next, h.held[0].due)
	}
	if h.border != nil {
		s.remind(now)
		next = min(next, h.nextTimeout)
	}
	h.stop()
	h.alarm = time.AfterFunc(time.Duration((next-now)*float64(Tick)), s.live.Pool.Ring)
}

// remind sends Timeouts, if they are due. Waiting longer each time keeps repeats from piling up while a neighbour computes.
func (s *share[T]) remind(now float64) {
	h := s.hindrance
	if now < h.nextTimeout {
		return
	}
	h.timeouts++
	h.nextTimeout = now + h.period*float64(h.timeouts)
	for _, part := range h.border {
		s.boxes[part].PostUserMessage(&messages.Timeout{})
	}
}

func (h *hindrance[T]) stop() {
	if h != nil && h.alarm != nil {
		h.alarm.Stop()
	}
}
