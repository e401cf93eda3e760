package actors_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
)

// onEverySchedule runs seeded cases, each of which reports whether it settled, and whether it did so on a kink.
func onEverySchedule(t *testing.T, seeds int, each func(*testing.T, *rand.Rand, node.Settings) (settled, onKink bool)) {
	for _, schedule := range []string{"async", "sync", "waves"} {
		t.Run(schedule, func(t *testing.T) {
			settled, onKinks, tried := 0, 0, serial(seeds)
			eachSeed(t, tried, func(t *testing.T, rng *rand.Rand) {
				s := defaults()
				s.Seed, s.Sync, s.Waves, s.Tolerance, s.Steps = rng.Uint64(), schedule != "async", schedule == "waves", 1e-9, 10_000
				rests, onKink := each(t, rng, s)
				if rests {
					settled++
				}
				if onKink {
					onKinks++
				}
			})
			summary := fmt.Sprintf("%d of %d settled, %d of them on a kink", settled, tried, onKinks)
			if t.Log(summary); settled < tried*9/10 || onKinks < tried/2 {
				t.Error("too few:", summary)
			}
		})
	}
}

// window lists the units in one window of a pool over square channels.
func window(pool *netbuild.Node, side, unit int) (cells []int) {
	out := (side+2*pool.Padding-pool.Kernel)/pool.Stride + 1
	channel, top, left := unit/(out*out), unit/out%out*pool.Stride-pool.Padding, unit%out*pool.Stride-pool.Padding
	for y := max(top, 0); y < min(top+pool.Kernel, side); y++ {
		for x := max(left, 0); x < min(left+pool.Kernel, side); x++ {
			cells = append(cells, (channel*side+y)*side+x)
		}
	}
	return cells
}

// tie is a window's force, in parts that go to its largest cells.
type tie struct {
	cells []int
	parts []float64
}

// balance shifts force between tied cells, pair by pair, to bring the gradient as near to 0 as positive parts allow.
func balance(gradient []float64, ties []tie) {
	for range 2000 {
		for _, w := range ties {
			for i, from := range w.cells {
				for j, to := range w.cells[:i] {
					shift := max(-w.parts[j], min((gradient[from]-gradient[to])/2, w.parts[i]))
					w.parts[i], gradient[from] = w.parts[i]-shift, gradient[from]-shift
					w.parts[j], gradient[to] = w.parts[j]+shift, gradient[to]+shift
				}
			}
		}
	}
}

// Given only the values and errors, some shares among each window's largest cells must cancel the cells' gradient.
func TestTiesInAMaxPoolSettle(t *testing.T) {
	const side, rows = 4, 3
	onEverySchedule(t, 20, func(t *testing.T, rng *rand.Rand, s node.Settings) (settled, onKink bool) {
		weight, shape := pick(rng, 3.0, 30), pick(rng, [3]int{2, 2, 0}, [3]int{2, 2, 1}, [3]int{3, 2, 1}, [3]int{2, 1, 0}, [3]int{4, 4, 0})
		g := build(t, []netbuild.Node{
			{Name: "x", Size: 5, Clamped: true},
			{Name: "g", Size: 6, Parents: []string{"x"}, Activation: "tanh", LossWeight: weight},
			{Name: "h", Size: 2 * side * side, Shape: []int{2, side, side}, Parents: []string{"g"}, Activation: pick(rng, "relu", "gelu"), LossWeight: weight},
			{Name: "p", Parents: []string{"h"}, Function: netbuild.Pool, Kernel: shape[0], Stride: shape[1], Padding: shape[2], LossWeight: weight},
			{Name: "y", Size: 3, Parents: []string{"p"}, Clamped: true, Activation: "identity", LossWeight: 1},
		})
		network := newRig[float64](t, g, s)
		if o := network.settle(randomBatch(rng, g, rows)); o.Status != messages.Equilibrium {
			t.Log(o.Status, "at", o.Residual)
			return false, false
		}
		states := network.values()
		for row := range rows {
			values, gradient := states[2].Value.Row(row), slices.Clone(states[2].Error.Row(row)) // in units of the weight
			var ties []tie
			for u, pooled := range states[3].Value.Row(row) {
				cells, most := window(&g.Nodes[3], side, u), math.Inf(-1)
				for _, c := range cells {
					most = max(most, values[c])
				}
				cells = slices.DeleteFunc(cells, func(c int) bool { return values[c] < most-s.Tolerance })
				force := most - pooled
				gradient[cells[0]] += force
				if force > 0 {
					ties = append(ties, tie{cells, append([]float64{force}, make([]float64, len(cells)-1)...)})
				}
			}
			onKink = onKink || peak(gradient) > 1e-5
			if balance(gradient, ties); peak(gradient) > 1e-8 {
				t.Fatalf("no shares bring the residual of row %d below %g", row, weight*peak(gradient))
			}
		}
		return true, onKink
	})
}
