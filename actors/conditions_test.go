package actors_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/actors/conditions"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/actors/stepper"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
)

// The conditions that the seeded tests draw.

func init() {
	// Each link is down for a fifth of the time, and large messages are slower.
	_ = conditions.Register("flicker", func() conditions.Hook {
		return func(m *conditions.Message, fate conditions.Fate) conditions.Fate {
			fate.Lost = fate.Lost || (int(m.At)+m.From.ID+m.To.ID)%35 < 7 && m.Random.IntN(10) > 0
			fate.Delay += float64(m.Bytes) / 100
			return fate
		}
	})
	_ = conditions.Register("deaf", func() conditions.Hook {
		return func(m *conditions.Message, fate conditions.Fate) conditions.Fate {
			fate.Lost, fate.Duplicated = fate.Lost || m.To.ID == 2 && m.At > 3, false
			return fate
		}
	})
}

func drawDuration(rng *rand.Rand, mean float64) conditions.Duration {
	if mean == 0 || rng.IntN(3) > 0 {
		return conditions.Duration{Mean: mean}
	}
	return pick(rng,
		conditions.Duration{Mean: mean, Distribution: conditions.Exponential},
		conditions.Duration{Mean: mean, Distribution: conditions.LogNormal, Shape: pick(rng, 0, 2.0)},
		conditions.Duration{Mean: mean, Distribution: conditions.Pareto, Shape: pick(rng, 0, 1.2)})
}

func drawLink(rng *rand.Rand) conditions.Link {
	return conditions.Link{
		Delay: drawDuration(rng, pick(rng, 0, 0, 0.3, 1, 20)), Jitter: pick(rng, 0, 0, 0.5, 3, 30),
		Drop: pick(rng, 0, 0, 0.02, 0.2, 0.5), Duplicate: pick(rng, 0, 0, 0.1, 1), Bandwidth: pick[float64](rng, 0, 0, 0, 0, 2, 100),
	}
}

// drawName names a node, or one of its actors.
func drawName(rng *rand.Rand, g *netbuild.Graph, node string) string {
	parts := slices.DeleteFunc(g.Cut().Parts, func(p netbuild.Part) bool { return p.Node.Name != node })
	if part := pick(rng, parts...); rng.IntN(2) == 0 {
		return fmt.Sprintf("%s[%d:%d]", node, part.From, part.From+part.Units)
	}
	return node
}

// drawSimulation draws conditions under which every phase can finish, and finds the equilibrium of the whole network.
func drawSimulation(rng *rand.Rand, g *netbuild.Graph) *actors.Simulation {
	sim := &actors.Simulation{Description: conditions.Description{
		Link: drawLink(rng), Slow: map[string]conditions.Duration{}, Hook: pick(rng, "", "", "", "", "", "", "", "flicker"),
	}}
	if rng.IntN(8) == 0 {
		sim.Slow["*"] = drawDuration(rng, 2)
	}
	listed := map[[2]string]bool{}
	for _, n := range g.Nodes {
		if !n.Input() && rng.IntN(5) == 0 {
			sim.Slow[drawName(rng, g, n.Name)] = drawDuration(rng, pick(rng, 0.1, 3, 25))
		}
		for _, parent := range n.Parents {
			if listed[[2]string{n.Name, parent}] || rng.IntN(8) > 0 {
				continue
			}
			listed[[2]string{parent, n.Name}] = true
			child := drawName(rng, g, n.Name)
			ends := pick(rng, [2]string{parent, child}, [2]string{child, parent})
			sim.Edges = append(sim.Edges, conditions.Edge{Between: ends, OneWay: rng.IntN(2) == 0, Link: drawLink(rng)})
		}
	}
	for range pick(rng, 0, 0, 0, 1, 3) {
		begin := drawOutage(rng, g)
		end := begin
		end.Tick += pick(rng, 0.5, 10, 1e5)
		end.Do = map[conditions.Action]conditions.Action{conditions.Pause: conditions.Return, conditions.Cut: conditions.Heal}[begin.Do]
		sim.Events = append(sim.Events, begin, end)
	}
	return sim
}

// drawOrder gives asynchronous nodes an order of update, or any nodes a step rule, now and then.
func drawOrder(rng *rand.Rand, s *node.Settings, sim *actors.Simulation) {
	if !s.Sync && rng.IntN(4) == 0 {
		sim.Order = actors.Random
		if s.Tolerance != 0 && rng.IntN(2) == 0 {
			sim.Order = actors.LargestResidual
		}
	}
	if algorithm.Find(s.Algorithm).Descends && s.Rate == node.Auto && rng.IntN(4) == 0 {
		s.StepRule = pick(rng, stepper.Nesterov, stepper.Gentle, stepper.SafeRule)
	}
}

// drawOutage draws a pause, or a cut of an edge or a partition.
func drawOutage(rng *rand.Rand, g *netbuild.Graph) conditions.Event {
	e := conditions.Event{Batch: rng.IntN(3), Tick: pick(rng, 0, 0.5, 4, 30, 200), Do: conditions.Cut}
	child := pick(rng, slices.DeleteFunc(slices.Clone(g.Nodes), func(n netbuild.Node) bool { return n.Input() })...)
	switch rng.IntN(3) {
	case 0:
		e.Do, e.Nodes = conditions.Pause, []string{drawName(rng, g, pick(rng, g.Nodes...).Name)}
	case 1:
		e.Between = []string{drawName(rng, g, child.Name), pick(rng, child.Parents...)}
	default:
		e.Nodes = []string{drawName(rng, g, child.Name)}
	}
	return e
}

// damage is an outage that does not pass, or a lesion, or nothing.
type damage struct {
	stalls  bool // a phase may
	lesion  conditions.Event
	batches int // that have been timed
}

func drawDamage(rng *rand.Rand, g *netbuild.Graph, sim *actors.Simulation) *damage {
	d := &damage{}
	switch lot := rng.IntN(200); {
	case lot == 0:
		d.stalls, sim.Hook = true, "deaf"
	case lot < 15:
		d.stalls, sim.Events = true, append(sim.Events, drawOutage(rng, g))
	case lot < 40:
		victim := pick(rng, slices.DeleteFunc(slices.Clone(g.Nodes), func(n netbuild.Node) bool { return n.Output() })...)
		d.lesion = conditions.Event{Batch: 1 + rng.IntN(2), Tick: pick[float64](rng, 0, 0, 5), Do: conditions.Lesion, Nodes: []string{victim.Name}}
		returns := func(e conditions.Event) bool { return e.Do == conditions.Pause || e.Do == conditions.Return }
		d.stalls, sim.Events = d.lesion.Tick > 0, append(slices.DeleteFunc(sim.Events, returns), d.lesion)
	}
	return d
}

// begin counts a batch. It returns the node that the batch must go without, if any, and whether the lesion is due by its end.
func (d *damage) begin(timed bool) (silent string, struck bool) {
	ended := d.batches
	if timed {
		d.batches++
	}
	if l := &d.lesion; l.Batch > 0 && (l.Batch <= ended || l.Batch == d.batches && l.Tick == 0) {
		return l.Nodes[0], true
	}
	return "", timed && d.lesion.Batch == d.batches
}

// judge holds a batch's status to the damage, and reports whether the batch has stalled.
func (d *damage) judge(t *testing.T, network *rig[float64], o actors.Outcome, silent string) (stalled bool) {
	t.Helper()
	switch stalled = o.Status == messages.Stalled; {
	case stalled && o.Obstacle == "", o.Obstacle != "" && (!d.stalls || o.Status.Ended()):
		t.Fatalf("the phase stalled at the obstacle %q, under the damage %+v", o.Obstacle, d)
	case stalled && network.Learn(1) == nil:
		t.Fatal("the network learned from a phase that stalled")
	case o.Status == messages.Equilibrium && silent != "", o.Status == messages.Lesioned && silent == "":
		t.Fatalf("the status is %v, where the lesioned node is %q", o.Status, silent)
	}
	return stalled
}

// without returns the reference for a graph in which a node is 0, and has no loss.
func (r *reference) without(name string) *reference {
	g := *r.Graph
	g.Nodes = slices.Clone(g.Nodes)
	j, _ := g.Index(name)
	g.Nodes[j].Clamped, g.Nodes[j].Loss, g.Nodes[j].LossWeight = true, "huber", 0 // Only a squared loss has an error value.
	return newReference(&g, r.Settings, r.theta)
}
