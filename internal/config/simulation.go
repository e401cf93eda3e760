package config

import (
	"cmp"
	"fmt"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/conditions"
)

// Simulation describes the conditions of a simulated run. Times are in ticks, of which a node's step takes one.
type Simulation struct {
	// A message takes `delay` + uniform(0, `jitter`). It may be a distribution, as in
	// `{distribution: pareto, mean: 3, shape: 1.5}`.
	// Default: `0`.
	Delay float64 `yaml:"delay" range:"[0, 1e6]" only:"links" drawn:"DelayDistribution"`
	// With jitter, messages overtake each other.
	Jitter float64 `yaml:"jitter" range:"[0, 1e6]" only:"links"`
	// The chance that a message between nodes is lost.
	Drop float64 `yaml:"drop" range:"[0, 0.99]" only:"links"`
	// The chance that a message between nodes arrives twice.
	Duplicate float64 `yaml:"duplicate" range:"[0, 1]" only:"links"`
	// The bytes that each link between two actors sends in a tick, in each direction. Messages queue for it.
	// Default: no limit.
	Bandwidth float64 `yaml:"bandwidth" range:"[1e-3, inf)" only:"links"`
	// Ticks per step by node, as in `{h1: 10}`, or a distribution of them. A node that takes no steps, such as an output,
	// takes them per answer.
	Slow map[string]float64 `yaml:"slow" range:"(0, 1e6]" only:"simulated" drawn:"SlowDistributions"`
	// Other conditions between some nodes, as in `[{between: [h1, h2], delay: 40}]`. Keys left out keep the simulation's
	// values.
	Edges []Edge `yaml:"edges" only:"links"`
	// Pauses, lesions and cuts, as in `[{tick: 5, do: pause, nodes: h1}]`; see docs/conditions.md#events.
	Events []Incident `yaml:"events" only:"simulated"`
	// Who steps when, under `async`. `natural` is each actor as soon as it can. Under the others one steps at a time: a
	// `random` one, or that with the largest `residual`.
	Order string `yaml:"order" choices:"natural random residual" default:"natural" only:"simulated"`
	// A hook that a Go program has registered, which has the last word on each message; see
	// docs/conditions.md#a-hook-of-your-own.
	Hook string `yaml:"hook" choices:"@hooks" only:"simulated"`

	// DelayDistribution and SlowDistributions make Delay and Slow the means of times that are drawn.
	DelayDistribution Distribution            `yaml:"-"`
	SlowDistributions map[string]Distribution `yaml:"-"`
}

// Edge changes the conditions between some nodes. Those left nil stay the simulation's.
type Edge struct {
	// Two names, for both directions.
	Between []string `yaml:"between"`
	// With `to`, in place of `between`: the senders, for one direction.
	From string `yaml:"from"`
	// The receivers.
	To string `yaml:"to"`
	// In place of `simulation.delay`.
	Delay *float64 `yaml:"delay" range:"[0, 1e6]" drawn:"DelayDistribution"`
	// In place of `simulation.jitter`.
	Jitter *float64 `yaml:"jitter" range:"[0, 1e6]"`
	// In place of `simulation.drop`.
	Drop *float64 `yaml:"drop" range:"[0, 0.99]"`
	// In place of `simulation.duplicate`.
	Duplicate *float64 `yaml:"duplicate" range:"[0, 1]"`
	// In place of `simulation.bandwidth`.
	Bandwidth *float64 `yaml:"bandwidth" range:"[1e-3, inf)"`

	// DelayDistribution makes Delay the mean of a time that is drawn.
	DelayDistribution Distribution `yaml:"-"`
}

// Incident is one of simulation.events.
type Incident struct {
	// The batch in which it happens, counted on through the epochs.
	// Default: none.
	Batch int `yaml:"batch" range:"[1, inf)"`
	// When it happens: from the start of its `batch`, or else of the first.
	Tick float64 `yaml:"tick" range:"[0, 1e12]"`
	// What happens. `return` ends a `pause` or a `lesion`, and `heal` a `cut`.
	Do string `yaml:"do" choices:"pause lesion return cut heal"`
	// To whom. A `cut` parts them from all other nodes.
	Nodes []string `yaml:"nodes"`
	// In place of `nodes`: the two ends of the edges.
	Between []string `yaml:"between"`
}

// Simulated reports whether the run is in virtual time.
func (r *Resolved) Simulated() bool { return r.Runtime == "simulated" }

// Faults returns nil for a live run.
func (r *Resolved) Faults() (*actors.Simulation, error) {
	if !r.Simulated() {
		return nil, nil
	}
	described, err := r.Conditions()
	return &actors.Simulation{Description: described, Order: r.order()}, err
}

func (r *Resolved) order() actors.Order {
	if !r.Simulated() || r.Simulation.Order == "natural" {
		return actors.Natural
	}
	return actors.Order(r.Simulation.Order)
}

// WorkerConditions returns what the simulation section lays on the links between workers, or nil if that is nothing.
func (r *Resolved) WorkerConditions() (*conditions.Description, error) {
	d, err := r.Conditions()
	if err != nil || d.Link == (conditions.Link{}) && len(d.Edges) == 0 {
		return nil, err
	}
	return &d, nil
}

// Conditions returns what the simulation section says of messages and actors.
func (r *Resolved) Conditions() (d conditions.Description, err error) {
	s := &r.Simulation
	d.Hook, d.Slow = s.Hook, map[string]conditions.Duration{}
	d.Link = conditions.Link{
		Delay: s.DelayDistribution.around(s.Delay), Jitter: s.Jitter, Drop: s.Drop, Duplicate: s.Duplicate, Bandwidth: s.Bandwidth,
	}
	for name, mean := range s.Slow {
		d.Slow[name] = conditions.Duration{Mean: mean}
	}
	for name, distribution := range s.SlowDistributions { // One without a mean is then refused, not ignored.
		d.Slow[name] = distribution.around(s.Slow[name])
	}
	for i, edge := range s.Edges {
		laid := conditions.Edge{Link: edge.over(d.Link)}
		switch {
		case len(edge.Between) == 2 && edge.From == "" && edge.To == "":
			laid.Between = [2]string(edge.Between)
		case len(edge.Between) == 0 && edge.From != "" && edge.To != "":
			laid.Between, laid.OneWay = [2]string{edge.From, edge.To}, true
		default:
			return d, r.Refuse(fmt.Sprintf("simulation.edges.%d.between", i+1),
				"name the edge's two nodes, as in [h1, h2], or for one direction give from and to in its place")
		}
		d.Edges = append(d.Edges, laid)
	}
	for _, e := range s.Events {
		d.Events = append(d.Events, conditions.Event{Batch: e.Batch, Tick: e.Tick, Do: conditions.Action(e.Do), Nodes: e.Nodes, Between: e.Between})
	}
	return d, nil
}

// over returns a link's conditions with the edge's changes.
func (e *Edge) over(l conditions.Link) conditions.Link {
	if e.Delay != nil || e.DelayDistribution != (Distribution{}) {
		l.Delay = e.DelayDistribution.around(*cmp.Or(e.Delay, new(0.0)))
	}
	l.Jitter, l.Bandwidth = *cmp.Or(e.Jitter, &l.Jitter), *cmp.Or(e.Bandwidth, &l.Bandwidth)
	l.Drop, l.Duplicate = *cmp.Or(e.Drop, &l.Drop), *cmp.Or(e.Duplicate, &l.Duplicate)
	return l
}

// Ticks returns nil for a live run.
func (r *Resolved) Ticks(count float64) *float64 {
	if r.Simulated() {
		return &count
	}
	return nil
}
