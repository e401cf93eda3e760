package actors_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
)

// nudge returns the data with each output at z + β(y − z).
func (r *reference) nudge(data sample) sample {
	free := slices.Clone(data)
	r.sweep(free, true)
	for j, n := range r.Nodes {
		if !n.Output() {
			continue
		}
		for u, z := range free[j] {
			free[j][u] = z + r.Beta*(data[j][u]-z)
		}
	}
	return free
}

// eachError visits the hidden nodes of a row, parents first, with their present predictions.
func (r *reference) eachError(row int, visit func(j, u int, mu float64)) {
	for _, j := range r.order {
		if r.Nodes[j].Hidden() {
			mus, _ := r.predict(j, r.values[row])
			for u, mu := range mus {
				visit(j, u, mu)
			}
		}
	}
}

// train takes a batch through lock-step in which nothing rests, learns, and returns the parameters' whole change.
func (r *reference) train(batch []sample) parameters {
	r.start(batch)
	total, velocities := r.theta.zeros(), make([]sample, r.rows)
	for row := range velocities {
		velocities[row] = blank(r.Graph)
	}
	for step := range r.Steps {
		for row, velocity := range velocities {
			if r.Algorithm == "pc-alm" && step > 0 {
				r.eachError(row, func(j, u int, mu float64) {
					r.multipliers[row][j][u] += r.Own["inference.dual_rate"] * (r.values[row][j][u] - mu)
				})
			}
			r.byError = r.inWaves()
			g, _ := r.gradients(row, r.theta.zeros())
			r.byError = false
			r.eachError(row, func(j, u int, _ float64) { velocity[j][u] = r.Momentum*velocity[j][u] + g[j][u] })
		}
		if r.Algorithm == "ipc" {
			total.add(r.learn(1))
		}
		for row, velocity := range velocities {
			r.eachError(row, func(j, u int, mu float64) {
				if r.inWaves() {
					r.errors[row][j][u] -= r.Rate * velocity[j][u]
					r.values[row][j][u] = mu + r.errors[row][j][u]
				} else {
					r.values[row][j][u] -= r.Rate * velocity[j][u]
				}
			})
		}
	}
	if r.Algorithm == "ipc" {
		return total
	}
	return r.learn(1)
}

func (r *reference) inWaves() bool { return r.Waves || r.Algorithm == "epc" }

func (p parameters) add(change parameters) {
	for j := range change {
		for name, array := range change[j] {
			for i, d := range array {
				p[j][name][i] += d
			}
		}
	}
}

func forwardInRounds(s *node.Settings) { s.Init, s.Sync, s.Staleness = node.InitForward, true, 0 }

func drawFixedSteps(rng *rand.Rand, s *node.Settings) {
	s.Tolerance, s.Steps, s.Own["inference.dual_rate"] = 0, pick(rng, 0, 1, 2, 7), pick(rng, 0.3, 1)
	if s.Init == node.InitCarry { // A new reference would not know the last batch's values.
		s.Init = node.InitZero
	}
	if s.Sync {
		s.Rate, s.Momentum = 0.01, pick(rng, 0, 0.6)
	}
}

// levelled pads a graph, and changes the settings, for z-il.
func levelled(t *testing.T, g *netbuild.Graph, s *node.Settings) *netbuild.Graph {
	g, err := g.Levelled()
	must(t, err)
	forwardInRounds(s)
	s.Algorithm, s.Rate, s.Momentum, s.Tolerance, s.Steps = "z-il", 1, 0, 0, g.Levels()
	return g
}

// backpropagated returns bp's updates on the graph without its padding.
func (r *reference) backpropagated(t *testing.T, batch []sample) parameters {
	var nodes []netbuild.Node
	for _, n := range r.Nodes {
		if n.StandsFor != "" {
			continue
		}
		n.Parents = slices.Clone(n.Parents)
		for k, parent := range n.Parents {
			if p, _ := r.Index(parent); r.Nodes[p].StandsFor != "" {
				n.Parents[k] = r.Nodes[p].StandsFor
			}
		}
		nodes = append(nodes, n)
	}
	s := r.Settings
	s.Algorithm = "bp"
	bp := newReference(build(t, nodes), s, r.theta[:len(nodes)])
	bp.start(batch)
	return bp.learn(1)
}

// checkFixedSteps holds a simulated phase to its step count and, in lock-step, to the reference whatever the faults.
func checkFixedSteps(t *testing.T, network *rig[float64], ref *reference, batch []sample, outcome actors.Outcome) {
	moves := ref.Algorithm == "ipc" || slices.ContainsFunc(ref.Nodes, func(n netbuild.Node) bool { return n.Hidden() })
	switch {
	case outcome.Status != messages.StepLimit, moves && outcome.Steps != ref.Steps:
		t.Fatalf("got %v after %d of %d steps", outcome.Status, outcome.Steps, ref.Steps)
	case ref.Algorithm == "z-il":
		ref.nearParameters(t, "update", 1e-9, network.updates(1), ref.backpropagated(t, batch))
	case ref.Sync && outcome.Energy < 1e3:
		ref.nearParameters(t, "update", 1e-7, network.updates(1), ref.train(batch))
	}
}

// withTargets makes every output one that has data.
func withTargets(t *testing.T, g *netbuild.Graph) *netbuild.Graph {
	nodes := slices.Clone(g.Nodes)
	for i := range nodes {
		if n := &nodes[i]; n.Output() && !n.NeedsData() {
			n.Loss = "cross-entropy"
		}
	}
	return build(t, nodes)
}

func TestLaterAlgorithmsEqualReference(t *testing.T) {
	for _, algorithm := range []string{"pc", "ipc", "pc-alm", "epc"} {
		t.Run(algorithm, func(t *testing.T) {
			eachSeed(t, serial(40), func(t *testing.T, rng *rand.Rand) {
				s := randomSettings(rng, algorithm)
				s.Sync, s.Staleness, s.Steps, s.Tolerance = true, 0, pick(rng, 1, 2, 6), 0
				s.Rate, s.Momentum, s.Own["inference.dual_rate"] = 0.02, pick(rng, 0, 0.6), pick(rng, 0, 0.4, 1)
				s.Optimizer, s.WeightDecay = pick(rng, "sgd", "sgd", "adam", "adamw"), pick(rng, 0, 0.1)
				g := withTargets(t, randomGraph(t, rng, family{smooth: true}))
				switch {
				case algorithm == "pc":
					s.Beta = pick(rng, 0.1, 0.5, -0.3)
				case algorithm == "epc":
					s.Init = node.InitForward
				case rng.IntN(3) == 0:
					g, s.Init = withCycles(t, rng, g, family{smooth: true}), node.InitCarry
				}
				network := newRig[float64](t, g, s)
				ref := newReference(g, s, network.parameters())
				for number := range 3 {
					batch, at := randomBatch(rng, g, 1+rng.IntN(4)), fmt.Sprint("batch ", number, ": ")
					want := ref.train(batch)
					if residual, _ := ref.measure(); !(residual < 1e4) {
						t.Skip("the steps are unstable, so they magnify rounding")
					}
					if rng.IntN(2) == 0 {
						network.train(batch)
					} else {
						network.settle(batch)
						ref.nearParameters(t, at+"update", 1e-7, network.updates(1), want)
						must(t, network.Learn(1))
					}
					for j, state := range network.values() {
						for row := 0; row < len(batch) && g.Nodes[j].Hidden(); row++ {
							near(t, at+"value of "+g.Nodes[j].Name, 1e-7, state.Value.Row(row), ref.values[row][j])
						}
					}
					ref.nearParameters(t, at+"parameter", 1e-7, network.parameters(), ref.theta)
				}
			})
		})
	}
}

func TestZILEqualsBackpropagation(t *testing.T) {
	shapes := map[string]int{"padding": 0, "a dead end": 0, "an output with a child": 0}
	eachSeed(t, serial(100), func(t *testing.T, rng *rand.Rand) {
		s := randomSettings(rng, "z-il")
		s.WeightDecay = pick(rng, 0, 0.1)
		g := levelled(t, randomGraph(t, rng, family{algorithm: "z-il"}), &s)
		s.Steps += pick(rng, 0, 0, 2)
		for _, n := range g.Nodes {
			if n.StandsFor != "" {
				shapes["padding"]++
			}
			if n.Hidden() && n.Level == netbuild.Aside {
				shapes["a dead end"]++
			}
			if n.Output() && slices.ContainsFunc(g.Nodes, func(c netbuild.Node) bool { return slices.Contains(c.Parents, n.Name) }) {
				shapes["an output with a child"]++
			}
		}
		network := newRig[float64](t, g, s)
		ref := newReference(g, s, network.parameters())
		for range 3 {
			batch := randomBatch(rng, g, 1+rng.IntN(4))
			network.train(batch)
			for _, change := range ref.backpropagated(t, batch) {
				if peak(slices.Collect(maps.Values(change))...) > 1 {
					t.Skip("backpropagation itself is unstable")
				}
			}
			ref.nearParameters(t, "parameter", 1e-10, network.parameters(), ref.theta)
		}
	})
	for shape, count := range shapes {
		if count == 0 && !underRace() {
			t.Errorf("no graph had %s", shape)
		}
	}
}

func TestZILStaysStableInADeepChain(t *testing.T) {
	s := defaults()
	g := levelled(t, chain(t, "identity", 1, slices.Repeat([]int{8}, 40)...), &s)
	network, batch := newRig[float64](t, g, s), randomBatch(rand.New(rand.NewPCG(0, 0)), g, 2)
	checkFixedSteps(t, network, newReference(g, s, network.parameters()), batch, network.settle(batch))
}

func TestFixedPredictionEqualsBackpropagation(t *testing.T) {
	eachSeed(t, serial(60), func(t *testing.T, rng *rand.Rand) {
		s := randomSettings(rng, "fixed-prediction")
		s.Init, s.Tolerance = node.InitForward, 1e-11
		nodes := slices.Clone(randomGraph(t, rng, family{algorithm: "z-il"}).Nodes)
		for i := range nodes {
			if nodes[i].Hidden() {
				nodes[i].LossWeight = pick(rng, 0.5, 1, 100)
			}
		}
		g := build(t, nodes)
		network := newRig[float64](t, g, s)
		ref := newReference(g, s, network.parameters())
		for range 2 {
			batch := randomBatch(rng, g, 1+rng.IntN(4))
			if outcome := network.train(batch); outcome.Status != messages.Equilibrium {
				t.Fatalf("got %v at a residual of %g", outcome.Status, outcome.Residual)
			}
			ref.backpropagated(t, batch)
			ref.nearParameters(t, "parameter", 1e-9, network.parameters(), ref.theta)
		}
	})
}

func TestIPCLearnsNothingFromAnUnfinishedPhase(t *testing.T) {
	for name, spoil := range map[string]func(*testing.T, *rig[float64], []sample){
		"looked at": func(_ *testing.T, r *rig[float64], batch []sample) { r.settle(batch) },
		"diverged": func(t *testing.T, r *rig[float64], batch []sample) {
			batch[0][3][0] = 1e200
			if status := r.train(batch).Status; status != messages.Diverged {
				t.Fatalf("got %v", status)
			}
		},
		"interrupted": func(t *testing.T, r *rig[float64], batch []sample) {
			ctx, cancel := context.WithCancel(r.ctx)
			defer cancel()
			steps := 0
			r.Observe(func(e event.Event) {
				if e.Kind == event.Stepped {
					if steps++; steps == 10 {
						cancel()
					}
				}
			}, false)
			r.fill(batch)
			if _, err := r.Train(ctx, 1); !errors.Is(err, context.Canceled) {
				t.Fatalf("got %v", err)
			}
			r.Observe(nil, false)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, g, rng := defaults(), chain(t, "tanh", 1, 3, 4, 4, 2), rand.New(rand.NewPCG(1, 0))
			s.Algorithm, s.Optimizer, s.Sync, s.Rate, s.Tolerance, s.Steps = "ipc", "adam", true, 0.1, 0, 300
			spoilt, control := newHostedRig[float64](t, g, s, &actors.Simulation{}), newRig[float64](t, g, s)
			batch := randomBatch(rng, g, 3)
			for range 2 { // The second batch also shows that Adam's moments and count are as they were.
				spoilt.train(batch)
				control.train(batch)
				spoil(t, spoilt, randomBatch(rng, g, 3))
				if got, want := spoilt.parameters(), control.parameters(); !reflect.DeepEqual(got, want) {
					t.Fatalf("got %v, want %v", got, want)
				}
			}
		})
	}
}
