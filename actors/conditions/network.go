package conditions

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/netbuild"
)

// Network is a [Description] laid over the actors of a graph, which it numbers as the layout does its parts. It is for
// one goroutine at a time.
type Network struct {
	*Timeline // nil without events

	layout *netbuild.Layout
	actors []event.Actor
	usual  *Link
	first  []int   // by actor: the number of the link at its port 0. The last is the count of links.
	links  []*Link // by number
	slow   []*Duration

	chain  []Hook
	own    *namedHook // a program's, which ends the chain
	freeAt []float64  // by link: when its queue will be empty; nil without a bandwidth

	key     random.Key
	source  rand.PCG
	message Message
}

// New refuses a description that does not fit the layout with a [*setting.Error].
func New(d *Description, layout *netbuild.Layout, seed uint64) (*Network, error) {
	n := &Network{layout: layout, actors: event.Actors(layout), usual: &d.Link, key: random.New(seed).Named("simulation")}
	n.message.Random = rand.New(&n.source)
	n.first = make([]int, len(layout.Wires)+1)
	for actor, wires := range layout.Wires {
		n.first[actor+1] = n.first[actor] + len(wires)
	}
	names := &directory{layout: layout}
	for _, lay := range []func(*Description, *directory) error{n.laySlow, n.layLinks, n.layEvents, n.chainHooks} {
		if err := lay(d, names); err != nil {
			return nil, err
		}
	}
	n.BeginPhase(0)
	return n, nil
}

func (n *Network) laySlow(d *Description, names *directory) error {
	n.slow = make([]*Duration, len(n.actors))
	isInput := func(actor int) bool { return n.layout.Parts[actor].Node.Input() }
	for _, name := range slices.SortedFunc(maps.Keys(d.Slow), names.widestFirst) {
		key, ticks := "simulation.slow."+name, d.Slow[name]
		actors, err := names.actors(name)
		if err != nil {
			return setting.Refuse(key, "%v", err)
		}
		if err := ticks.check(key); err != nil {
			return err
		}
		actors = slices.DeleteFunc(slices.Clone(actors), isInput)
		if len(actors) == 0 {
			return setting.Refuse(key, "%q is an input, which computes nothing; delay its edges with simulation.edges", name)
		}
		for _, actor := range actors {
			n.slow[actor] = &ticks
		}
	}
	return nil
}

func (n *Network) layLinks(d *Description, names *directory) error {
	if err := d.Delay.check("simulation.delay"); err != nil {
		return err
	}
	n.links = slices.Repeat([]*Link{n.usual}, n.Links())
	listed := map[Edge]bool{}
	for i := range d.Edges {
		edge, key := &d.Edges[i], fmt.Sprintf("simulation.edges.%d", i+1)
		if err := edge.Delay.check(key + ".delay"); err != nil {
			return err
		}
		a, b := edge.Between[0], edge.Between[1]
		ends := Edge{Between: edge.Between, OneWay: true}
		if !edge.OneWay {
			ends, key = Edge{Between: [2]string{min(a, b), max(a, b)}}, key+".between"
		}
		ports, err := names.between(edge.Between, edge.OneWay)
		if err != nil {
			return setting.Refuse(key, "%v", err)
		}
		if listed[ends] {
			return setting.Refuse(key, "the edge between %q and %q is listed twice; merge the two", a, b)
		}
		listed[ends] = true
		for _, p := range ports {
			n.links[n.Number(p.actor, p.number)] = &edge.Link
		}
	}
	return nil
}

func (n *Network) chainHooks(d *Description, _ *directory) error {
	n.chain = []Hook{n.lose, n.delay}
	if slices.ContainsFunc(n.links, func(l *Link) bool { return l.Bandwidth > 0 }) {
		n.chain, n.freeAt = append(n.chain, n.queue), make([]float64, n.Links())
	}
	if n.Timeline != nil {
		n.chain = append(n.chain, n.sever)
	}
	if d.Hook == "" {
		return nil
	}
	n.own = hooks.Find(d.Hook)
	if n.own == nil {
		return setting.Refuse("simulation.hook", "this program has registered no hook %.80q; see docs/conditions.md#a-hook-of-your-own", d.Hook)
	}
	n.chain = append(n.chain, nil) // Each phase makes its own.
	return nil
}

// BeginPhase empties the queues, and starts the phase's own stream of draws. So a phase does not depend on those before.
func (n *Network) BeginPhase(phase uint32) {
	n.source.Seed(uint64(n.key), uint64(n.key.At(uint64(phase))))
	clear(n.freeAt)
	if n.own != nil {
		n.chain[len(n.chain)-1] = n.own.make()
	}
}

// Decide returns the fate of a message that leaves an actor's port at a time. It panics if a hook gives no proper delay.
func (n *Network) Decide(actor, port int, at float64, bytes int) (fate Fate) {
	m := &n.message
	m.From, m.To = &n.actors[actor], &n.actors[n.layout.Wires[actor][port].Part]
	m.At, m.Bytes, m.link = at, bytes, n.Number(actor, port)
	for _, hook := range n.chain {
		fate = hook(m, fate)
	}
	if n.own != nil && !(min(fate.Delay, fate.CopyDelay) >= 0 && max(fate.Delay, fate.CopyDelay) < math.MaxFloat32) {
		panic(fmt.Sprintf("the hook %q returned %+v; delays must be finite, and not negative", n.own.name, fate))
	}
	return fate
}

// CoordinatorDelay draws the time that a message to or from the coordinator takes. Nothing else befalls those.
func (n *Network) CoordinatorDelay() float64 { return n.latency(n.usual) }

// StepTicks draws the time that an actor takes for a step.
func (n *Network) StepTicks(actor int) float64 {
	if n.slow[actor] == nil {
		return 1
	}
	return n.draw(n.slow[actor])
}

// AnswerTicks draws the time that an actor which takes no steps needs for an answer.
func (n *Network) AnswerTicks(actor int) float64 {
	if n.slow[actor] == nil {
		return 0
	}
	return n.draw(n.slow[actor])
}

// Uniform draws from (0, 1), in the phase's stream.
func (n *Network) Uniform() float64 { return random.Key(n.source.Uint64()).Uniform() }

func (n *Network) draw(d *Duration) float64 {
	if d.Varies() {
		return d.Quantile(n.Uniform())
	}
	return d.Mean
}

// Links counts the links, each direction apart.
func (n *Network) Links() int { return n.first[len(n.first)-1] }

// Number numbers the link that leaves an actor's port, from 0 up to [Network.Links].
func (n *Network) Number(actor, port int) int { return n.first[actor] + port }

// RoundTrip is the longest that an actor should expect to wait for an answer, without queues and with drawn times at
// their means.
func (n *Network) RoundTrip(actor int) (longest float64) {
	for port, end := range n.layout.Wires[actor] {
		out, back, step := n.links[n.Number(actor, port)], n.links[n.Number(int(end.Part), int(end.Port))], 1.0
		if slow := n.slow[end.Part]; slow != nil {
			step = slow.Mean
		}
		longest = max(longest, 2*(max(out.Delay.Mean+out.Jitter, back.Delay.Mean+back.Jitter)+step))
	}
	return longest
}

// Drop returns the highest chance with which any link loses a message at random.
func (n *Network) Drop() (most float64) {
	for _, l := range n.links {
		most = max(most, l.Drop)
	}
	return most
}

// Loses reports whether a message can be lost. The host must then send its nodes Timeouts.
func (n *Network) Loses() bool {
	return n.Hooked() || n.Drop() > 0 || n.Timeline != nil && n.severs
}

// Lossy reports whether a message can be lost or overtaken, which the nodes' settings must say.
func (n *Network) Lossy() bool {
	return n.Loses() || slices.ContainsFunc(n.links, func(l *Link) bool { return l.Jitter > 0 || l.Delay.Varies() })
}

// Hooked reports whether a program's hook has the last word.
func (n *Network) Hooked() bool { return n.own != nil }

// Queues reports whether a message can be held up by those before it, so that [Network.RoundTrip] bounds nothing.
func (n *Network) Queues() bool { return n.freeAt != nil || n.Hooked() }
