package actors_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/loss"
)

var (
	seedCount = flag.Int("seeds", serial(2000), "how many seeds TestSimulation tries")
	firstSeed = flag.Int("from", 0, "the first seed that TestSimulation tries")
	onlySeed  = flag.Int("seed", -1, "the one seed that TestSimulation tries")
)

// subject says how an algorithm is simulated. The reference must know its residual, unless it takes a fixed number of steps.
type subject struct {
	algorithm string
	share     int  // of the seeds
	cycles    bool // it runs on graphs that have them
	// adjust, if any, draws the algorithm's own settings and keeps the others to what it accepts.
	adjust func(rng *rand.Rand, s *node.Settings)
}

var subjects = []subject{
	{algorithm: "pc", share: 6, cycles: true},
	{algorithm: "pc", share: 5, adjust: inWaves},
	{algorithm: "pc", share: 1, adjust: func(rng *rand.Rand, s *node.Settings) { inWaves(rng, s); s.Beta = 0.5 }},
	{algorithm: "pc-e", share: 3, cycles: true, adjust: func(rng *rand.Rand, s *node.Settings) { s.Own["inference.error_rate"] = pick(rng, 0.2, 0.5, 1) }},
	{algorithm: "bp", share: 1},
	{algorithm: "eqprop", share: 2, cycles: true, adjust: drawNudge},
	{algorithm: "stdp", share: 1, cycles: true, adjust: drawNudge},
	{algorithm: "pc", share: 1, adjust: func(rng *rand.Rand, s *node.Settings) { s.Beta = pick(rng, 0.5, 0.1) }},
	{algorithm: "fixed-prediction", share: 1, adjust: func(_ *rand.Rand, s *node.Settings) { s.Init = node.InitForward }},
	{algorithm: "epc", share: 1, adjust: func(_ *rand.Rand, s *node.Settings) { forwardInRounds(s) }},
	{algorithm: "ipc", share: 1, cycles: true, adjust: drawFixedSteps},
	{algorithm: "pc-alm", share: 1, cycles: true, adjust: drawFixedSteps},
	{algorithm: "z-il", share: 1},
}

func inWaves(_ *rand.Rand, s *node.Settings) { s.Sync, s.Waves, s.Staleness = true, true, 0 }

func drawNudge(rng *rand.Rand, s *node.Settings) {
	s.Beta, s.NudgedSteps, s.Init = pick(rng, 1, 0.3, -0.1), pick(rng, 2, 40, 40, 40), pick(rng, node.InitZero, node.InitCarry)
}

func TestEveryAlgorithmIsSimulated(t *testing.T) {
	for _, name := range algorithm.Names() {
		if !slices.ContainsFunc(subjects, func(s subject) bool { return s.algorithm == name }) {
			t.Errorf("add %s to subjects", name)
		}
	}
}

// drawCase draws an algorithm, a graph that it accepts, and settings with a loose tolerance.
func drawCase(t *testing.T, rng *rand.Rand) (*netbuild.Graph, node.Settings) {
	var lots []subject
	for _, s := range subjects {
		lots = append(lots, slices.Repeat([]subject{s}, s.share)...)
	}
	chosen := pick(rng, lots...)
	s, f := randomSettings(rng, chosen.algorithm), family{chosen.algorithm, rng.IntN(4) > 0}
	s.Tolerance, s.Steps = pick(rng, 0.51, 0.21, 0.11, 0.031, 0.011, node.Auto), pick(rng, 0, 3, 40, 40, 40, 40, 40, 120)
	if rng.IntN(3) == 0 {
		s.Rate, s.Momentum = pick(rng, 0.05, 0.15), pick(rng, 0, 0.4)
	}
	g := randomGraph(t, rng, f)
	if chosen.cycles && rng.IntN(2) == 0 {
		g, s.Init = withCycles(t, rng, g, f), pick(rng, node.InitZero, node.InitCarry)
	}
	if chosen.adjust != nil {
		chosen.adjust(rng, &s)
	}
	if s.Beta != 1 && !f.energy() {
		g = withTargets(t, g)
	}
	if s.Algorithm == "z-il" {
		g = levelled(t, g, &s)
	}
	drawSignals(&s)
	return g, s
}

// drawSignals gives half of the cases that can have them cheap signals. It has its own source, so the rest of a case
// does not depend on it.
func drawSignals(s *node.Settings) {
	rng, a := rand.New(rand.NewPCG(s.Seed, 1)), algorithm.Find(s.Algorithm)
	if !s.Sync && !a.LockStep && !a.NoInference && rng.IntN(2) == 0 {
		s.Bits, s.Threshold = pick(rng, 0, 1, 2, 4, 16), pick(rng, 0, 0, 1e-3, 0.1, 10)
	}
}

// withCycles adds edges, mostly until there is a cycle. Outputs may gain children, and inputs parents.
func withCycles(t *testing.T, rng *rand.Rand, g *netbuild.Graph, f family) *netbuild.Graph {
	nodes, noInput := slices.Clone(g.Nodes), rng.IntN(5) == 0
	join := func(child *netbuild.Node) {
		parent := pick(rng, nodes...)
		if parent.Name == child.Name || parent.Loss == loss.Likelihood || slices.Contains(child.Parents, parent.Name) {
			return
		}
		for input := child.Input(); input; input = child.Loss == loss.Likelihood {
			child.Bias = nil
			drawTerm(rng, child, f)
		}
		child.Parents = append(slices.Clone(child.Parents), parent.Name)
	}
	for i := range nodes {
		for noInput && nodes[i].Input() {
			join(&nodes[i])
		}
	}
	for try := 0; try < 3 || try < 20 && g.Cycle() == ""; try++ {
		if child := &nodes[rng.IntN(len(nodes))]; !child.Input() {
			join(child)
		}
		g = build(t, slices.Clone(nodes))
	}
	return g
}

// mostIdle is how many messages in a row, without a step, make a hang.
const mostIdle = 1_000_000

// watcher holds a phase's events to the protocol.
type watcher struct {
	graph  *netbuild.Graph
	cancel func()

	breach string
	late   string // a breach unless the phase has stalled, and so ended with work left
	polled bool
	idle   int
	rounds int // the most values that an actor has sent after its first
}

func (w *watcher) observe(e event.Event) {
	feeds := func(parent, child event.Actor) bool {
		j, _ := w.graph.Index(child.Node)
		return slices.Contains(w.graph.Nodes[j].Parents, parent.Node)
	}
	require := func(holds bool, breach string) {
		if !holds && w.breach == "" {
			w.breach = fmt.Sprintf("%s: %+v", breach, e)
			w.cancel()
		}
	}
	if w.idle++; e.Kind == event.Stepped {
		w.idle = 0
	}
	require(w.idle < mostIdle, "the phase hangs")
	switch e.Message {
	case "":
		if w.polled && e.Kind == event.Stepped {
			w.late = fmt.Sprintf("a step after the last Done: %+v", e)
		}
	case "start", "poll", "learn":
		w.polled = e.Message != "start"
		require(e.Actor.ID == 0, "an order from a node")
	case "done", "report":
		require(e.To.ID == 0, "a report to a node")
	default:
		require(e.Actor.ID != 0 && e.To.ID != 0, "a signal to or from the coordinator")
		down, up := feeds(e.Actor, e.To), feeds(e.To, e.Actor)
		require(down && e.Message != "feedback" || up && e.Message != "value", "a message off an edge")
		if w.polled && e.Message != "ack" {
			w.late = fmt.Sprintf("work after the last Done: %+v", e)
		}
		if e.Message == "value" {
			w.rounds = max(w.rounds, e.Seq-1)
		}
	}
}

// ended is [rig.ended] for a phase that has been watched.
func (w *watcher) ended(network *rig[float64], o *actors.Outcome, err error) actors.Outcome {
	network.t.Helper()
	if w.breach != "" {
		network.t.Fatal(w.breach)
	}
	outcome := network.ended(o, err)
	if w.late != "" && outcome.Obstacle == "" {
		network.t.Fatal(w.late)
	}
	return outcome
}

func TestSimulation(t *testing.T) {
	first, count := *firstSeed, *seedCount
	if *onlySeed >= 0 {
		first, count = *onlySeed, 1
	}
	statuses := map[messages.Status]int{}
	for seed := first; seed < first+count; seed++ {
		if !t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { simulate(t, rand.New(rand.NewPCG(uint64(seed), 0)), statuses) }) {
			t.Fatalf("replay with: go test ./actors -run 'TestSimulation$' -seed %d", seed)
		}
	}
	if t.Log("phases:", statuses); count >= 50 && statuses[messages.Equilibrium] < statuses[messages.StepLimit]/2 {
		t.Error("too few phases settled to test the announcement")
	}
}

// simulate runs a few phases of one drawn case, and holds each announcement to the reference.
func simulate(t *testing.T, rng *rand.Rand, statuses map[messages.Status]int) {
	g, s := drawCase(t, rng)
	if g.Nodes[0].Energy {
		simulateEnergy(t, rng, g, s, statuses)
		return
	}
	sim := drawSimulation(rng, g)
	harm := drawDamage(rng, g, sim)
	drawOrder(rng, &s, sim)
	network := newHostedRig[float64](t, g, s, sim)
	ctx, cancel := context.WithCancel(network.ctx)
	defer cancel()
	for range pick(rng, 2, 2, 3) {
		// Observing makes nodes compute more, which could hide a fault, so some phases go without.
		w, observed := &watcher{graph: g, cancel: cancel}, rng.IntN(4) > 0
		if network.Observe(nil, false); observed {
			network.Observe(w.observe, false)
		}
		batch, ref := randomBatch(rng, g, pick(rng, 1, 2, 3, 5)), newReference(g, s, network.parameters())
		network.fill(batch)
		phase := func(ctx context.Context) (*actors.Outcome, error) { return network.Settle(ctx, 1) }
		predicts := g.Cycle() != "" && rng.IntN(4) == 0
		if predicts {
			ref, phase = ref.predicting(), func(ctx context.Context) (*actors.Outcome, error) { return network.Predict(ctx, false) }
		}
		silent, struck := harm.begin(!predicts)
		if silent != "" {
			ref = ref.without(silent)
		}
		ended, err := phase(ctx)
		outcome := w.ended(network, ended, err)
		if harm.judge(t, network, outcome, silent) {
			statuses[outcome.Status]++
			continue
		}
		if s.Tolerance == 0 {
			if outcome.Status == messages.Diverged {
				return
			}
			if !predicts && !struck {
				checkFixedSteps(t, network, ref, batch, outcome)
				must(t, network.Learn(1))
			}
			continue
		}
		ref.start(batch)
		for j, state := range network.values() {
			ref.adopt(j, 0, state.Value, state.Error)
		}
		statuses[outcome.Status]++
		if outcome.Status == messages.Lesioned {
			outcome.Status = messages.Equilibrium // of the reference's graph
		}
		ref.checkStatus(t, outcome.Status, outcome.Steps)
		if outcome.Status == messages.Diverged {
			return
		}
		switch {
		case outcome.MaxStaleness > s.Staleness:
			t.Fatalf("staleness reached %d, over the bound of %d", outcome.MaxStaleness, s.Staleness)
		case observed && s.Sync && outcome.Status == messages.StepLimit && max(w.rounds, outcome.Steps) < s.Steps:
			t.Fatalf("lock-step fell silent unsettled after %d of %d rounds", w.rounds, s.Steps)
		case predicts:
			continue
		}
		if residual, _ := ref.measure(); residual < 1e3 && outcome.Energy < 1e3 && !ref.saturated() { // Every node must end with its neighbours' last word.
			near(t, "energy", 1e-7, []float64{outcome.Energy}, []float64{ref.energy()})
			knowsSlopes := !kinked(g) || len(ref.free) == 0 && outcome.Status == messages.Equilibrium
			if knowsSlopes && s.Tolerance != node.Auto { // Under which error values weigh their residual.
				near(t, "residual", 1e-7, []float64{outcome.Residual}, []float64{residual})
			}
			if knowsSlopes && (!struck || silent != "") { // A lesion within the batch may have come too late to matter.
				ref.nearParameters(t, "update", 1e-7, network.updates(1), ref.learn(1))
			}
		}
		must(t, network.Learn(1))
	}
}

// saturated reports whether the reference loses digits in 1 − μ, which the nodes avoid by working from the logits.
func (r *reference) saturated() bool {
	for _, j := range r.order {
		for _, v := range r.values[:r.rows] {
			if mu, _ := r.predict(j, v); r.Nodes[j].Loss == loss.BinaryCrossEntropy && slices.Max(mu) > 1-1e-7 {
				return true
			}
		}
	}
	return false
}

// predicting returns the reference for what a graph with cycles settles while it predicts.
func (r *reference) predicting() *reference {
	g, s := *r.Graph, r.Settings
	g.Nodes, s.Algorithm, s.Init = slices.Clone(g.Nodes), "pc", node.InitZero
	for j := range g.Nodes {
		n := &g.Nodes[j]
		if !n.Output() {
			continue
		}
		if loss.Find(n.Loss).Needs != nil {
			n.Loss = loss.Squared
		}
		if n.Clamped = !slices.ContainsFunc(g.Nodes, func(c netbuild.Node) bool { return slices.Contains(c.Parents, n.Name) }); n.Clamped {
			n.LossWeight = 0
		}
	}
	return newReference(&g, s, r.theta)
}
