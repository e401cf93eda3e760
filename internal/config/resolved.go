package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/netbuild"
)

// Resolved has a value for each key of an experiment: the user's, or else the one that an earlier run recorded, or else
// the default. Those that depend on the data or the graph are final after [Resolved.BuildGraph]. Only read its fields.
type Resolved struct {
	values

	chosen   Experiment // by the user
	given    Experiment // those, and the recorded ones
	defaults Experiment // as far as they are known

	origins   origins
	algorithm *algorithm.Algorithm
	source    Source
	graph     *netbuild.Graph
	saved     *Topology // of the model that is loaded, if it says
}

// values has an experiment's fields, without the methods that change them.
type values Experiment

// Resolve checks e, and fills in the defaults that need no data. It leaves e as it is, but shares its lists and rows.
func Resolve(e *Experiment) (*Resolved, error) {
	r, err := withDefaults(e)
	if err != nil {
		return nil, err
	}
	return r, r.check()
}

func withDefaults(e *Experiment) (*Resolved, error) {
	if e.origins == nil {
		return nil, errNotNew
	}
	r := &Resolved{chosen: *e, defaults: usual(), origins: e.origins}
	r.chosen.origins = nil
	r.given = r.chosen.withRecorded()
	if err := r.checkValues(&r.given); err != nil {
		return nil, err
	}
	r.derive(r.networkDefaults)
	r.algorithm = algorithm.Find(r.Algorithm)
	for _, key := range r.algorithm.Keys {
		s := r.defaults.slot(key.Name)
		if s.field == nil || s.algorithms == nil || r.defaults.Override(fmt.Sprint(key.Name, "=", key.Default)) != nil {
			return nil, r.Refuse("algorithm", "%s cannot have the key %q; give it a new name in inference or learning, "+
				"and a default within its range", r.Algorithm, key.Name)
		}
	}
	r.derive(r.algorithmDefaults)
	return r, nil
}

// derive lets change edit the defaults, and brings the values up to date. It is the only way in which they change, so
// what was chosen or recorded cannot be replaced.
func (r *Resolved) derive(change func(defaults *Experiment)) {
	change(&r.defaults)
	e := r.given
	fill(&e, &r.defaults)
	e.Inference.NudgedSteps = cmp.Or(e.Inference.NudgedSteps, new(e.Inference.Steps))
	r.values = values(e)
}

const energyKind, waves = "energy", "waves"

// Energy reports whether the network is an energy network.
func (r *Resolved) Energy() bool { return r.Network.Kind == energyKind }

// listed reports whether the network is a graph of listed nodes, and not a chain.
func (r *Resolved) listed() bool { return len(r.Network.Nodes) > 0 }

// ElementBytes is the size of a number in the run's precision.
func (r *Resolved) ElementBytes() int {
	if r.Precision == "float64" {
		return 8
	}
	return 4
}

// Traits are the algorithm's.
func (r *Resolved) Traits() algorithm.Traits { return r.algorithm.Traits }

// Infers reports whether the algorithm lets values settle.
func (r *Resolved) Infers() bool { return !r.algorithm.NoInference }

// Detects reports whether phases can end in equilibrium.
func (r *Resolved) Detects() bool { return r.Inference.Tolerance != 0 && r.Inference.Temperature == 0 }

// Completion returns the settings under which free cells are predicted. They are r without its temperature, unless a few
// fixed steps belong to the learning rule: then they are pc's defaults. Any but r itself are for one process.
func (r *Resolved) Completion() *Resolved {
	if !r.algorithm.FixedSteps && r.Inference.Temperature == 0 {
		return r
	}
	twin := *r
	twin.given = Experiment(r.values)
	twin.given.Workers, twin.given.Inference.Temperature = Workers{}, 0
	twin.given.Replicas, twin.given.Learning.InFlight = 1, 1
	if r.algorithm.FixedSteps {
		twin.given.Algorithm, twin.given.Inference = usual().Algorithm, usual().Inference
		twin.given.Inference.Schedule = r.chosen.Inference.Schedule
	}
	twin.algorithm = algorithm.Find(twin.given.Algorithm)
	twin.derive(twin.graphDefaults)
	return &twin
}

func (r *Resolved) slot(key string) slot { return (*Experiment)(&r.values).slot(key) }

// ForNodes returns the settings that every node gets.
func (r *Resolved) ForNodes() node.Settings {
	in, learn, own := &r.Inference, &r.Learning, map[string]float64{}
	for _, key := range r.algorithm.Keys {
		own[key.Name] = numberOf(r.slot(key.Name).get())
	}
	return node.Settings{
		Seed: r.Seed, Algorithm: r.Algorithm, Sync: in.Schedule != "async", Waves: in.Schedule == waves, Staleness: int(in.Staleness),
		Rate: float64(in.Rate), Momentum: float64(in.Momentum), Tolerance: float64(in.Tolerance),
		StepRule: strings.TrimPrefix(in.StepRule, "auto"), OneAtATime: r.order() != actors.Natural,
		Steps: in.Steps, Init: in.Init, Temperature: in.Temperature, Threshold: r.Signals.Threshold, Bits: r.Signals.Bits,
		Beta: *in.Beta, NudgedSteps: *in.NudgedSteps, Centered: in.Nudge == "centered",
		Optimizer: learn.Optimizer, LearningRate: learn.Rate, WeightDecay: learn.WeightDecay, LoopNorm: learn.LoopNorm, Own: own,
		Replicas: r.Replicas, InFlight: learn.InFlight,
	}
}

// StepRule names the rule by which values move, or is empty if the algorithm has its own. The graph must have been built.
func (r *Resolved) StepRule() string { return r.algorithm.StepRule(r.graph, r.ForNodes()) }

// Settings returns an experiment in which every value that has an effect is chosen, so that it repeats the run.
func (r *Resolved) Settings() *Experiment { return r.effective(&r.chosen) }

// effective returns the values that have an effect, with the other keys as they are in rest.
func (r *Resolved) effective(rest *Experiment) *Experiment {
	e := Experiment(r.values)
	e.origins, e.record = r.origins, nil
	inherited := slices.Collect(maps.Values(inheritedKeys))
	eachPair(&e, rest, func(key string, s, other slot) {
		if r.unused(s.field) != "" || r.listed() && slices.Contains(inherited, key) { // Listed nodes show their own.
			s.set(other.get())
		}
	})
	if r.graph != nil {
		e.Network.showBuilt(r.graph)
	}
	return &e
}

// showBuilt gives the nodes the values that netbuild has filled in.
func (net *Topology) showBuilt(g *netbuild.Graph) {
	net.Nodes = slices.Clone(net.Nodes)
	for i := range net.Nodes {
		n, built := &net.Nodes[i], &g.Nodes[i]
		n.Size = built.Size
		if built.Input() {
			continue
		}
		n.Function, n.Activation, n.Form, n.LossWeight = built.Function, built.Activation, built.Form, weightOf(built)
		n.Components, n.Kernel, n.Stride, n.Pool = built.Components, built.Kernel, built.Stride, built.Pool
		if n.Columns == nil { // Otherwise a loss that is written out could change how they are read.
			n.Loss = built.Loss
		}
	}
	if i, _ := g.Index(outputName); len(net.Nodes) == 0 && g.Nodes[i].Components != 0 {
		net.changeNodes(map[string]*Node{outputName: {Components: g.Nodes[i].Components}}, fill)
	}
}
