package actors_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

var update = flag.Bool("update", false, "rewrite the golden transcripts")

type signal = messages.Signal[float64]

// coordinator is the loop's own address.
const coordinator = -1

// letter is a message in flight or, without one, a node's wish to act.
type letter struct {
	from, to int
	message  messages.Message
	asSent   *signal
}

// loop is a host and a coordinator in one plain loop, which checks the protocol as it delivers. Letters between the
// same two actors keep their order.
type loop struct {
	t      *testing.T
	ref    *reference
	layout *netbuild.Layout
	nodes  []*node.Node[float64]
	choose func(letters int) int

	flight     []letter
	phase      uint32
	done       map[int]bool
	status     messages.Status
	steps      int
	transcript *strings.Builder // may be nil
}

type loopPorts struct {
	*loop
	part int
}

func newLoop(t *testing.T, g *netbuild.Graph, s node.Settings, choose func(int) int) *loop {
	plan := algorithm.Blueprint[float64](algorithm.Find(s.Algorithm), g, s)
	l := &loop{t: t, ref: newReference(g, s, nil), layout: plan.Layout, choose: choose}
	for i := range l.layout.Parts {
		l.nodes = append(l.nodes, plan.New(i, loopPorts{l, i}, tensor.Serial{}))
	}
	return l
}

func (p loopPorts) Send(port int, s *signal) {
	end := p.layout.Wires[p.part][port]
	from, to := p.layout.Parts[p.part].Node, p.layout.Parts[end.Part].Node
	down, up := slices.Contains(to.Parents, from.Name), slices.Contains(from.Parents, to.Name)
	if !down && !up || s.Kind == messages.Value && !down || s.Kind == messages.Feedback && (!up || to.Clamped) {
		p.t.Fatalf("%s sent %v to %s", from.Name, s.Kind, to.Name)
	}
	if len(p.done) == len(p.nodes) && s.Kind != messages.Ack {
		p.t.Fatalf("%s sent %v after the last Done", from.Name, s.Kind)
	}
	s.Port = end.Port
	asSent := s.Clone()
	asSent.Block.Data = slices.Clone(asSent.Block.Data)
	p.flight = append(p.flight, letter{p.part, int(end.Part), s, asSent})
}

func (loopPorts) Pass(int, *messages.Sum[float64]) { panic("there is one replica") }

func (p loopPorts) Tell(m messages.Message) {
	if _, ok := m.(*messages.Done); ok {
		if p.done[p.part] {
			p.t.Fatalf("%s said Done twice", p.name(p.part))
		}
		p.done[p.part] = true
		for _, l := range p.flight {
			if len(p.done) == len(p.nodes) && l.asSent != nil && l.asSent.Kind != messages.Ack {
				p.t.Fatalf("in flight at the last Done: %s", p.describe(l))
			}
		}
	}
	p.flight = append(p.flight, letter{from: p.part, to: coordinator, message: m})
}

func (l *loop) name(part int) string {
	if part == coordinator {
		return "coordinator"
	}
	return l.layout.Parts[part].Node.Name
}

func contents(s *signal) (numbers []float64) {
	for row := range s.Block.Rows {
		if s.Fixed || slices.Contains(s.Rows, int32(row)) {
			numbers = append(numbers, s.Block.Row(row)...)
		}
	}
	return numbers
}

func (l *loop) describe(e letter) string {
	text := strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%T", e.message), "*messages."), "[float64]"))
	switch m := e.message.(type) {
	case *signal:
		text = fmt.Sprintf("%v seq=%d seen=%d released=%d", m.Kind, m.Seq, m.Seen, m.Released)
		if m.Kind == messages.Feedback {
			text += fmt.Sprint(" answers=", m.Answers)
		}
		if numbers := contents(m); numbers != nil {
			text += fmt.Sprintf(" %.5g", numbers)
		}
	case *messages.Report:
		text += fmt.Sprintf(" %v residual=%.5g energy=%.5g steps=%d", m.Status, m.Residual, m.Energy, m.Steps)
	}
	return fmt.Sprintf("%s → %s: %s", l.name(e.from), l.name(e.to), text)
}

// order sends each node a message, and delivers letters until each has replied. Others may stay in flight.
func (l *loop) order(message func(part int) messages.Message, hear func(part int, m messages.Message)) {
	for part := range l.nodes {
		l.flight = append(l.flight, letter{from: coordinator, to: part, message: message(part)})
	}
	for awaited, left := len(l.nodes), 5_000_000; awaited > 0; left-- {
		if len(l.flight) == 0 || left == 0 {
			l.t.Fatalf("the phase does not end: %d letters in flight, %d replies missing", len(l.flight), awaited)
		}
		chosen := l.flight[l.choose(len(l.flight))]
		i := slices.IndexFunc(l.flight, func(e letter) bool { return e.from == chosen.from && e.to == chosen.to })
		e := l.flight[i]
		l.flight = slices.Delete(l.flight, i, i+1)
		if _, inspects := e.message.(*messages.Inspect); l.transcript != nil && e.message != nil && !inspects {
			fmt.Fprintln(l.transcript, l.describe(e))
		}
		if e.to == coordinator {
			hear(e.from, e.message)
			awaited--
		} else {
			l.deliver(e)
		}
	}
}

func (l *loop) deliver(e letter) {
	sameBits := func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }
	if s, ok := e.message.(*signal); ok && (s.Header != e.asSent.Header && !math.IsNaN(s.Curvature) ||
		!slices.Equal(s.Rows, e.asSent.Rows) || !slices.EqualFunc(contents(s), contents(e.asSent), sameBits)) {
		l.t.Fatalf("changed in flight: %s", l.describe(e))
	}
	if e.message != nil {
		l.nodes[e.to].Receive(e.message)
	}
	wish := letter{from: e.to, to: e.to}
	if (e.message != nil || l.nodes[e.to].Act()) && !slices.Contains(l.flight, wish) {
		l.flight = append(l.flight, wish)
	}
}

// settle runs a phase.
func (l *loop) settle(batch []sample) {
	l.phase, l.done, l.status, l.steps = l.phase+1, map[int]bool{}, messages.Equilibrium, 0
	l.order(func(part int) messages.Message {
		start, p := &messages.Start[float64]{Phase: l.phase, Plan: messages.Plan{Steps: l.ref.Steps}, Rows: len(batch)}, &l.layout.Parts[part]
		if j, _ := l.ref.Index(p.Node.Name); p.Node.NeedsData() {
			whole := matrixOf[float64](batch, j)
			start.Data = whole.Columns(p.From, p.Units)
		}
		return start
	}, func(int, messages.Message) {})
	l.order(func(int) messages.Message { return &messages.Poll{} }, func(_ int, m messages.Message) {
		report := m.(*messages.Report)
		l.status, l.steps = max(l.status, report.Status), max(l.steps, report.Steps)
	})
}

// inspect hands each node's state to a reader, with the node's index and the first unit.
func (l *loop) inspect(want messages.Want, read func(node, from int, state *messages.State)) {
	l.order(func(int) messages.Message { return &messages.Inspect{Want: want, Schedule: 1} }, func(part int, m messages.Message) {
		j, _ := l.ref.Index(l.name(part))
		read(j, l.layout.Parts[part].From, m.(*messages.State))
	})
}

func TestProtocolHoldsInAnyDeliveryOrder(t *testing.T) {
	eachSeed(t, serial(200), func(t *testing.T, rng *rand.Rand) {
		s := detectingSettings(rng)
		s.Algorithm, s.Steps = pick(rng, s.Algorithm, s.Algorithm, s.Algorithm, "bp"), min(s.Steps, 150)
		g := randomGraph(t, rng, family{s.Algorithm, true})
		// Favouring the newest letters starves some links.
		l := newLoop(t, g, s, pick(rng, rng.IntN, func(n int) int { return max(rng.IntN(n), rng.IntN(n), rng.IntN(n)) }))
		l.ref.theta = newRig[float64](t, g, s).parameters()
		for range 2 {
			batch := randomBatch(rng, g, 1+rng.IntN(4))
			l.settle(batch)
			l.ref.start(batch)
			l.inspect(messages.WantValues, func(j, from int, state *messages.State) { l.ref.adopt(j, from, state.Value, state.Error) })
			l.ref.checkStatus(t, l.status, l.steps)
		}
	})
}

func TestLockStepIgnoresTheDeliveryOrder(t *testing.T) {
	eachSeed(t, serial(150), func(t *testing.T, rng *rand.Rand) {
		s := detectingSettings(rng)
		s.Sync, s.Staleness, s.Steps = true, 0, min(s.Steps, 60)
		g := randomGraph(t, rng, family{algorithm: s.Algorithm})
		network, l := newRig[float64](t, g, s), newLoop(t, g, s, rng.IntN)
		for range 2 {
			batch := randomBatch(rng, g, 1+rng.IntN(4))
			if l.settle(batch); network.settle(batch).Status == messages.Diverged {
				return
			}
			want := network.values()
			l.inspect(messages.WantValues, func(j, from int, state *messages.State) {
				for row := range batch {
					near(t, "value of "+g.Nodes[j].Name, 0, state.Value.Row(row), want[j].Value.Row(row)[from:][:state.Value.Cols])
				}
			})
		}
	})
}

// The worked example of the thesis's §3.3: h steps to 0.6 and settles at 3, and the updates are 0.2 and 0.3.
func TestThesisTranscript(t *testing.T) {
	g := build(t, []netbuild.Node{
		{Name: "x", Size: 1, Clamped: true},
		{Name: "h", Size: 1, Parents: []string{"x"}, Weights: map[string][][]float64{"x": {{1}}}, NoBias: true, LossWeight: 1},
		{Name: "y", Size: 1, Parents: []string{"h"}, Weights: map[string][][]float64{"h": {{1}}}, NoBias: true, LossWeight: 1, Clamped: true},
	})
	s := defaults()
	s.Rate, s.Tolerance, s.Init, s.LearningRate = 0.1, 0.01, node.InitZero, 0.1
	l, transcript := newLoop(t, g, s, func(int) int { return 0 }), &strings.Builder{}
	l.transcript = transcript
	l.settle([]sample{{{2}, nil, {4}}})
	l.transcript = nil
	l.inspect(messages.WantValues|messages.WantUpdates, func(j, _ int, state *messages.State) {
		near(t, "value", 0.005, state.Value.Row(0), []float64{2, 3, 4}[j:j+1])
		if j > 0 {
			near(t, "update", 0.002, state.Updates[0].Data, []float64{0.2, 0.3}[j-1:j])
		}
	})

	const golden = "testdata/thesis.txt"
	if *update {
		must(t, os.WriteFile(golden, []byte(transcript.String()), 0o644))
	}
	want, err := os.ReadFile(golden)
	must(t, err)
	if transcript.String() != string(want) {
		t.Errorf("the messages differ from %s; run with -update and read the diff. They are:\n%s", golden, transcript)
	}
}
