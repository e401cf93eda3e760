package actors_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
)

// corners gives each kinked activation's corners, and the slopes on their two sides.
var corners = map[string]struct {
	at        []float64
	low, high float64
}{
	"relu": {[]float64{0}, 0, 1}, "leaky-relu": {[]float64{0}, 0.01, 1},
	"hard-sigmoid": {[]float64{0, 1}, 0, 1}, "hard-tanh": {[]float64{-1, 1}, 0, 1}, "hard-sigmoid-wide": {[]float64{-3, 3}, 0, 1.0 / 6},
}

func kinked(g *netbuild.Graph) bool {
	return slices.ContainsFunc(g.Nodes, func(n netbuild.Node) bool { return corners[n.Activation].at != nil })
}

// site is one use of an activation: after a node's weights if parent is −1, and otherwise on that parent.
type site struct{ row, node, parent, unit int }

// freeSlope is that of a unit on a kink.
type freeSlope struct {
	site
	slope, low, high float64
}

// activateAt is activate, but a unit on a kink takes its free slope, once fitSlopes has given it one.
func (r *reference) activateAt(j, parent int, name string, x []float64) ([]float64, func([]float64) []float64) {
	y, slopes, back := activate(name, x)
	for u := range x {
		onKink := func(at float64) bool { return math.Abs(x[u]-at) <= r.kinkWithin/r.Nodes[j].LossWeight+1e-12 }
		if r.kinkWithin == 0 || !slices.ContainsFunc(corners[name].at, onKink) {
			continue
		}
		here := site{r.row, j, parent, u}
		i := slices.IndexFunc(r.free, func(f freeSlope) bool { return f.site == here })
		if i < 0 {
			i, r.free = len(r.free), append(r.free, freeSlope{here, slopes[u], corners[name].low, corners[name].high})
		}
		slopes[u] = r.free[i].slope
	}
	return y, back
}

// fitSlopes gives the units that lie on a kink the slopes that cancel the gradient best, by bounded least squares, and
// reports whether there are any. The gradient is linear in each slope.
func (r *reference) fitSlopes(within float64) bool {
	r.kinkWithin, r.free = within, nil
	r.measure()
	unused := r.theta.zeros()
	gradient := func(row int) []float64 {
		g, _ := r.gradients(row, unused)
		return slices.Concat(g...)
	}
	gradients, columns := make([][]float64, r.rows), make([][]float64, len(r.free))
	for row := range gradients {
		gradients[row] = gradient(row)
	}
	for i, f := range r.free {
		r.free[i].slope++
		columns[i] = gradient(f.row)
		floats.Sub(columns[i], gradients[f.row])
		r.free[i].slope = f.slope
	}
	for range 2000 {
		for i, column := range columns {
			if f, size := &r.free[i], floats.Dot(column, column); size > 1e-24 {
				best := max(f.low, min(f.slope-floats.Dot(gradients[f.row], column)/size, f.high))
				floats.AddScaled(gradients[f.row], best-f.slope, column)
				f.slope = best
			}
		}
	}
	return len(r.free) > 0
}

// Each case must settle where the reference, given only the values, finds slopes that cancel the gradient.
func TestKinksSettleUnderEverySchedule(t *testing.T) {
	for _, schedule := range []string{"async", "sync", "waves"} {
		t.Run(schedule, func(t *testing.T) {
			settled, onKinks, tried := 0, 0, serial(60)
			eachSeed(t, tried, func(t *testing.T, rng *rand.Rand) {
				nodes := chain(t, pick(rng, "relu", "leaky-relu", "hard-sigmoid", "hard-tanh"), pick(rng, 3.0, 30), 6, 8, 8, 8, 3).Nodes
				for j, pre := 1, rng.IntN(3) == 0; j < len(nodes); j++ {
					if nodes[j].Split = pick(rng, 0, 0, 3); pre {
						nodes[j].Form, nodes[j].Activation = netbuild.Pre, nodes[1].Activation
					}
				}
				g, s := build(t, nodes), defaults()
				s.Seed, s.Sync, s.Waves, s.Tolerance, s.Steps = rng.Uint64(), schedule != "async", schedule == "waves", 1e-9, 10_000
				s.Init = pick(rng, node.InitForward, node.InitForward, node.InitZero)
				network, batch := newRig[float64](t, g, s), randomBatch(rng, g, 6)
				if o := network.settle(batch); o.Status != messages.Equilibrium {
					t.Log(o.Status, "at", o.Residual)
					return
				}
				settled++
				ref := newReference(g, s, network.parameters())
				ref.start(batch)
				for j, state := range network.values() {
					ref.adopt(j, 0, state.Value, state.Error)
				}
				if plain, _ := ref.measure(); plain > 1e-4 {
					onKinks++
				}
				ref.fitSlopes(s.Tolerance)
				if residual, _ := ref.measure(); residual > 1e-7 {
					t.Fatalf("no slopes bring the residual below %g", residual)
				}
				ref.nearParameters(t, "update", 1e-7, network.updates(1), ref.learn(1))
			})
			summary := fmt.Sprintf("%d of %d settled, %d of them only by a slope between a kink's sides", settled, tried, onKinks)
			if t.Log(summary); settled < tried*9/10 || onKinks < tried/4 {
				t.Error("too few:", summary)
			}
		})
	}
}
