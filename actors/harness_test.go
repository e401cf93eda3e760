package actors_test

import (
	"context"
	"math"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// near fails unless got is within a tolerance of want, which is relative where want exceeds 1.
func near(t *testing.T, what string, within float64, got, want []float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d numbers, want %d", what, len(got), len(want))
	}
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= within*max(1, math.Abs(want[i]))) {
			t.Fatalf("%s[%d] = %v, want %v", what, i, got[i], want[i])
		}
	}
}

// rig is a network that fails its test on any error, and on a phase that does not end.
type rig[T tensor.Float] struct {
	*actors.Network[T]
	t     *testing.T
	ctx   context.Context
	graph *netbuild.Graph
}

func newRig[T tensor.Float](t *testing.T, g *netbuild.Graph, s node.Settings) *rig[T] {
	t.Helper()
	return newHostedRig[T](t, g, s, nil)
}

// newHostedRig is live if sim is nil.
func newHostedRig[T tensor.Float](t *testing.T, g *netbuild.Graph, s node.Settings, sim *actors.Simulation) *rig[T] {
	t.Helper()
	network, err := actors.Start[T](g, s, actors.Hosting{Simulation: sim})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(func() {
		cancel()
		network.Close()
		if t.Failed() {
			t.Logf("settings: %+v\nsimulation: %+v\nnodes: %+v", s, sim, g.Nodes)
		}
	})
	return &rig[T]{network, t, ctx, g}
}

func matrixOf[T tensor.Float](batch []sample, node int) tensor.Matrix[T] {
	m := tensor.New[T](len(batch), len(batch[0][node]))
	for row := range batch {
		tensor.Convert(m.Row(row), batch[row][node])
	}
	return m
}

func (r *rig[T]) fill(batch []sample) []tensor.Matrix[T] {
	matrices := r.Batch(len(batch))
	for j := range matrices {
		for row := range matrices[j].Rows {
			tensor.Convert(matrices[j].Row(row), batch[row][j])
		}
	}
	return matrices
}

func (r *rig[T]) ended(o *actors.Outcome, err error) actors.Outcome {
	r.t.Helper()
	must(r.t, err)
	return *o
}

func (r *rig[T]) settle(batch []sample) actors.Outcome {
	r.fill(batch)
	return r.ended(r.Settle(r.ctx, 1))
}

func (r *rig[T]) train(batch []sample) actors.Outcome {
	r.fill(batch)
	return r.ended(r.Train(r.ctx, 1))
}

func (r *rig[T]) snapshot(want messages.Want, schedule float64) []actors.NodeState {
	r.t.Helper()
	states, err := r.Snapshot(want, schedule)
	must(r.t, err)
	return states
}

func (r *rig[T]) values() []actors.NodeState { return r.snapshot(messages.WantValues, 0) }

func (r *rig[T]) parameters() parameters { return byName(r.snapshot(messages.WantParameters, 0)) }

func (r *rig[T]) updates(schedule float64) parameters {
	return byName(r.snapshot(messages.WantUpdates, schedule))
}

// byName gathers the parameters or the updates, whichever the states hold.
func byName(states []actors.NodeState) parameters {
	all := make(parameters, len(states))
	for j, state := range states {
		all[j] = map[string][]float64{}
		for _, p := range append(state.Parameters, state.Updates...) {
			all[j][p.Name] = p.Data
		}
	}
	return all
}

func (r *reference) nearParameters(t *testing.T, what string, within float64, got, want parameters) {
	t.Helper()
	for j := range want {
		for name := range want[j] {
			near(t, what+" of "+r.Nodes[j].Name+"."+name, within, got[j][name], want[j][name])
		}
	}
}

// adopt gives the reference the state of some of a node's units.
func (r *reference) adopt(node, from int, value, errors tensor.Matrix[float64]) {
	for row := range value.Rows {
		copy(r.values[row][node][from:], value.Row(row))
	}
	for row := range errors.Rows {
		copy(r.errors[row][node][from:], errors.Row(row))
	}
}

// checkStatus recomputes the residual of the adopted state, and holds the announced status to it.
func (r *reference) checkStatus(t *testing.T, status messages.Status, steps int) {
	t.Helper()
	within := r.Tolerance
	if within == node.Auto {
		within = 1e-3
	}
	if r.fitSlopes(within) { // Least squares bounds the largest gradient only through the length of all.
		within *= math.Sqrt(float64(len(slices.Concat(r.values[0]...))))
	}
	residual, _ := r.measure()
	switch {
	case steps > r.Steps:
		t.Fatalf("a node took %d steps, over the limit of %d", steps, r.Steps)
	case math.IsNaN(residual) && r.saturated(): // The reference has divided by a 1 − μ of 0, and cannot judge.
	case status == messages.Equilibrium && !(residual <= within+1e-13):
		t.Fatalf("equilibrium was announced at a residual of %g, over the tolerance %g", residual, within)
	case status == messages.StepLimit && residual < r.Tolerance-1e-13 && !kinked(r.Graph): // There a multiplier may be what is unsettled.
		t.Fatalf("the step limit was announced at a residual of %g, within the tolerance", residual)
	case status == messages.StepLimit && steps < r.Steps && !r.Sync: // Lock-step limits rounds, in which a node may rest.
		t.Fatalf("the nodes fell silent unsettled after %d of %d steps, at a residual of %g", steps, r.Steps, residual)
	}
}
