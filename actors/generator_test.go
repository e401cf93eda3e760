package actors_test

import (
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/loss"
)

func underRace() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// serial is how many seeds to try where one thread does all the work, so that the race detector has nothing to find.
func serial(seeds int) int {
	if underRace() {
		return min(seeds, max(seeds/40, 10))
	}
	return seeds
}

// eachSeed runs a property as one subtest per seed, so that a failure names its seed and -run replays it. The
// property may skip a seed, but one that skipped many would test too little.
func eachSeed(t *testing.T, seeds int, property func(t *testing.T, rng *rand.Rand)) {
	skipped := 0
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			defer func() {
				if t.Skipped() {
					skipped++
				}
			}()
			property(t, rand.New(rand.NewPCG(seed, 0)))
		})
	}
	if least := seeds * 3 / 4; seeds-skipped < least {
		t.Errorf("only %d of %d seeds ran, and at least %d must", seeds-skipped, seeds, least)
	}
}

func pick[E any](rng *rand.Rand, choices ...E) E { return choices[rng.IntN(len(choices))] }

// family narrows the graphs that are drawn.
type family struct {
	algorithm string
	smooth    bool // no activation has a kink
}

func (f family) energy() bool { return f.algorithm == "eqprop" || f.algorithm == "stdp" }

func randomGraph(t *testing.T, rng *rand.Rand, f family) *netbuild.Graph {
	inputs := 1 + rng.IntN(2)
	nodes := make([]netbuild.Node, inputs+2+rng.IntN(5))
	var usable []string
	for i := range nodes {
		n := &nodes[i]
		*n = netbuild.Node{Name: fmt.Sprint("n", i), Size: 1 + rng.IntN(5), Split: pick(rng, 0, 0, 0, 1, 2), Energy: f.energy()}
		n.Clamped = i < inputs || i == len(nodes)-1 || i > inputs && rng.IntN(4) == 0
		if i >= inputs {
			for k, name := range usable {
				if rng.IntN(3) == 0 || k == len(usable)-1 && (n.Parents == nil || rng.IntN(3) > 0) {
					n.Parents = append(n.Parents, name)
				}
			}
			drawTerm(rng, n, f)
		}
		if n.Loss != loss.Likelihood {
			usable = append(usable, n.Name)
		}
	}
	rng.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	return build(t, nodes)
}

func drawTerm(rng *rand.Rand, n *netbuild.Node, f family) {
	activations := slices.DeleteFunc(activation.Names(), func(name string) bool {
		// gelu-erf is smooth, but settles as gelu does, which would then count twice.
		return f.smooth && corners[name].at != nil
	})
	losses := slices.DeleteFunc(loss.Names(), func(name string) bool {
		return n.Hidden() && (loss.Find(name).Needs != nil || f.algorithm == "pc-e" && name != loss.Squared)
	})
	n.Form, n.Activation = pick(rng, netbuild.Post, netbuild.Pre), pick(rng, activations...)
	n.Loss, n.LossWeight = pick(rng, append(losses, loss.Squared)...), pick(rng, 0.5, 1, 1, 3)
	if f.algorithm == "z-il" && n.Hidden() {
		n.Loss, n.LossWeight = loss.Squared, 1
	}
	if f.energy() {
		n.Form, n.Loss = netbuild.Post, pick(rng, loss.Squared, loss.Squared, "huber", "log-cosh", "quartic")
		if n.Activation = pick(rng, "tanh", "sigmoid"); !f.smooth { // Smooth ones are bounded too, so that E has a minimum.
			n.Activation = pick(rng, n.Activation, "hard-sigmoid", "hard-sigmoid", "hard-tanh", "identity", "softplus")
		}
		if n.Hidden() {
			n.Loss, n.LossWeight = loss.Squared, 1
		}
	}
	if needs := loss.Find(n.Loss).Needs; needs != nil {
		n.Form, n.Activation, n.Size = netbuild.Post, pick(rng, needs...), max(n.Size, 2)
	}
	n.LearningRate = pick(rng, 0, 0, 0, 0.02)
	if n.NoBias = rng.IntN(4) == 0; !n.NoBias {
		for range n.Size {
			n.Bias = append(n.Bias, rng.Float64()-0.5)
		}
	}
}

// chain returns x → h1 → … → y, with a squared loss on y.
func chain(t *testing.T, sigma string, hiddenWeight float64, sizes ...int) *netbuild.Graph {
	nodes := []netbuild.Node{{Name: "x", Size: sizes[0], Clamped: true}}
	for i, size := range sizes[1:] {
		nodes = append(nodes, netbuild.Node{
			Name: fmt.Sprint("h", i+1), Size: size, Parents: []string{nodes[i].Name}, Activation: sigma, LossWeight: hiddenWeight})
	}
	y := &nodes[len(nodes)-1]
	y.Name, y.Clamped, y.Activation, y.LossWeight = "y", true, activation.Identity, 1
	return build(t, nodes)
}

func build(t *testing.T, nodes []netbuild.Node) *netbuild.Graph {
	t.Helper()
	g, err := netbuild.Build(nodes)
	must(t, err)
	return g
}

// randomBatch draws a value for every node, hidden ones too. Those of outputs suit every loss.
func randomBatch(rng *rand.Rand, g *netbuild.Graph, rows int) []sample {
	batch := make([]sample, rows)
	for row := range batch {
		batch[row] = blank(g)
		for j, vector := range batch[row] {
			for u := range vector {
				if vector[u] = rng.Float64(); !g.Nodes[j].Output() {
					vector[u] = 2*vector[u] - 1
				}
			}
		}
	}
	return batch
}

func defaults() node.Settings {
	return node.Settings{
		Algorithm: "pc", Rate: node.Auto, Momentum: node.Auto, Tolerance: node.Auto, Steps: 1000,
		Init: node.InitForward, Beta: 1, Optimizer: "sgd", LearningRate: 0.01,
		Own: map[string]float64{"inference.error_rate": 0.5, "inference.dual_rate": 0},
	}
}

// randomSettings draws an algorithm of those given, a schedule and a start.
func randomSettings(rng *rand.Rand, algorithms ...string) node.Settings {
	s := defaults()
	s.Seed, s.Algorithm, s.Sync = rng.Uint64(), pick(rng, algorithms...), rng.IntN(3) == 0
	s.Init = pick(rng, node.InitForward, node.InitZero, node.InitCarry)
	if !s.Sync {
		s.Staleness = pick(rng, 0, 0, 1, 2, 3, node.Unbounded)
	}
	return s
}
