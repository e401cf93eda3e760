package report

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/internal/random"
)

// mostEvents bounds a replay. Of more, it keeps an even sample.
const mostEvents = 5000

// Replay is a drawing with the steps and messages of one phase.
type Replay struct {
	drawing *Drawing
	unit    string // of time

	mu       sync.Mutex
	events   []keptEvent
	seen     uint64
	share    float64 // of those seen that is kept
	began    float64
	shapes   []history
	readings map[int]int // an actor's place in its shape's
}

// history is what a shape has done so far. Unlike the events, it is never sampled.
type history struct {
	readings []reading // the latest of each actor
	steps    int       // of the busiest
	silent   float64   // since when
}

type reading struct{ energy, residual float64 }

type keptEvent struct {
	kind       string // an [event.Kind], or a message's
	from, to   int    // shapes
	start, end float64
	steps      int
	lost       bool
	lot        float64 // it is kept while this is below the share
	reading
}

// NewReplay returns an empty replay, whose times are in the given unit.
func NewReplay(d *Drawing, unit string) *Replay {
	return &Replay{drawing: d, unit: unit, share: 1, began: math.Inf(1), shapes: make([]history, len(d.shapes)), readings: map[int]int{}}
}

// Record hears of an event, from any goroutine. It leaves out the coordinator's traffic.
func (r *Replay) Record(e event.Event) {
	if e.Actor.Node == "" || e.Kind == event.Sent && e.To.Node == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen, r.began = r.seen+1, min(r.began, e.Start)
	kept := keptEvent{
		kind: string(e.Kind), from: r.drawing.find(e.Actor.Node), start: e.Start, end: e.End, lost: e.Lost, lot: random.New(0).At(r.seen).Uniform(),
	}
	h := &r.shapes[kept.from]
	if e.Kind == event.Stepped || e.Message == "value" || e.Message == "feedback" {
		h.silent = max(h.silent, e.Start)
	}
	if e.Kind == event.Sent {
		kept.kind, kept.to = e.Message, r.drawing.find(e.To.Node)
	} else {
		at, known := r.readings[e.Actor.ID]
		if !known {
			at, r.readings[e.Actor.ID], h.readings = len(h.readings), len(h.readings), append(h.readings, reading{})
		}
		h.readings[at], h.steps = reading{e.Energy, e.Residual}, max(h.steps, e.Step)
	}
	if kept.lot >= r.share {
		return
	}
	if kept.steps = h.steps; e.Kind != event.Sent {
		for _, part := range h.readings {
			kept.energy, kept.residual = kept.energy+part.energy, max(kept.residual, part.residual)
		}
	}
	for r.events = append(r.events, kept); len(r.events) > mostEvents; {
		r.share *= 0.75
		r.events = slices.DeleteFunc(r.events, func(e keptEvent) bool { return e.lot >= r.share })
	}
}

func (e *keptEvent) isReading() bool {
	return e.kind == string(event.Stepped) || e.kind == string(event.Compared) || e.kind == string(event.Ended)
}

// Charts plots the energy and the residual of a few nodes, spread over the graph, against time.
func (r *Replay) Charts() (charts []Block) {
	r.mu.Lock()
	defer r.mu.Unlock()
	energies, residuals := make([]Series, len(r.shapes)), make([]Series, len(r.shapes))
	negative := false
	for _, e := range r.events {
		add := func(s *Series, y float64) {
			s.Name, s.X, s.Y = r.drawing.shapes[e.from].Name, append(s.X, e.start-r.began), append(s.Y, y)
		}
		if !e.isReading() || r.drawing.shapes[e.from].Role == "input" {
			continue
		}
		add(&energies[e.from], e.energy)
		if negative = negative || e.energy < 0; e.residual > 0 {
			add(&residuals[e.from], e.residual)
		}
	}
	energy := Chart{Title: "Energy by node, as the phase goes", XLabel: r.unit, LogY: !negative}
	residual := Chart{Title: "Residual by node, as the phase goes", XLabel: r.unit, LogY: true}
	var shown []int
	for i := range energies {
		if energies[i].X != nil {
			shown = append(shown, i)
		}
	}
	count, moves := min(len(shown), colours), false
	for k := range count {
		i := shown[k*(len(shown)-1)/max(count-1, 1)]
		energy.Series, residual.Series = append(energy.Series, energies[i]), append(residual.Series, residuals[i])
		moves = moves || len(residuals[i].X) > 1
	}
	if !moves {
		return nil
	}
	return []Block{energy, residual}
}

// film is what replay.js reads. It counts time in frames, one for each moment at which something happens.
type film struct {
	Shapes   []shape   `json:"shapes"`
	Edges    [][2]int  `json:"edges"`
	Unit     string    `json:"unit"`
	Times    []float32 `json:"times"`    // by frame
	Silent   []int     `json:"silent"`   // by shape, the frame from which it is
	Steps    []int     `json:"steps"`    // by shape, in the end
	Taken    [][3]int  `json:"taken"`    // frame, shape, steps so far
	Messages [][6]int  `json:"messages"` // frames of leaving and arrival, from, to, kind, 1 if lost
	Percent  string    `json:"-"`        // of the events, if they are a sample
	Lost     bool      `json:"-"`
}

func (r *Replay) view() view {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.events) == 0 {
		return r.drawing.view()
	}
	times := []float64{r.began}
	for _, e := range r.events {
		times = append(times, e.start, e.end)
	}
	for _, h := range r.shapes {
		times = append(times, max(h.silent, r.began))
	}
	slices.Sort(times)
	times = slices.Compact(times)
	frame := func(t float64) int {
		i, _ := slices.BinarySearch(times, t)
		return i
	}
	f := film{Shapes: r.drawing.shapes, Edges: r.drawing.edges, Unit: r.unit, Taken: [][3]int{}, Messages: [][6]int{}}
	if r.share < 1 {
		f.Percent = Number(100 * r.share)
	}
	for _, t := range times {
		f.Times = append(f.Times, float32(math.Round(100*(t-r.began))/100))
	}
	for _, h := range r.shapes {
		f.Silent, f.Steps = append(f.Silent, frame(h.silent)), append(f.Steps, h.steps)
	}
	for _, e := range r.events {
		if e.kind == string(event.Stepped) {
			f.Taken = append(f.Taken, [3]int{frame(e.start), e.from, e.steps})
		} else if !e.isReading() && e.from != e.to {
			// The kinds are 0 for the rest, 1 and 2.
			m := [6]int{frame(e.start), frame(e.end), e.from, e.to, 1 + slices.Index([]string{"value", "feedback"}, e.kind)}
			if e.lost {
				m[5], f.Lost = 1, true
			}
			f.Messages = append(f.Messages, m)
		}
	}
	slices.SortStableFunc(f.Taken, func(a, b [3]int) int { return cmp.Compare(a[0], b[0]) })
	return view{"replay", f}
}
