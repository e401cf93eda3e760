package config

import (
	"cmp"
	"fmt"

	"github.com/settle-sim/settle/actors"
)

// Simulation describes the faults of a simulated run. Times are in ticks, of which a node's step takes one.
type Simulation struct {
	// A message takes `delay` + uniform(0, `jitter`).
	Delay float64 `yaml:"delay" range:"[0, 1e6]" only:"simulated"`
	// With jitter, messages overtake each other.
	Jitter float64 `yaml:"jitter" range:"[0, 1e6]" only:"simulated"`
	// The chance that a message between nodes is lost.
	Drop float64 `yaml:"drop" range:"[0, 0.99]" only:"simulated"`
	// The chance that a message between nodes arrives twice.
	Duplicate float64 `yaml:"duplicate" range:"[0, 1]" only:"simulated"`
	// Ticks per step by node, as in `{h1: 10}`. A node that takes no steps, such as an output, takes them per answer.
	Slow map[string]float64 `yaml:"slow" range:"(0, 1e6]" only:"simulated"`
	// Other faults between two nodes, as in `[{between: [h1, h2], delay: 40}]`. Keys left out keep the simulation's
	// values.
	Edges []Edge `yaml:"edges" only:"simulated"`
}

// Edge changes the faults between two nodes, in both directions. Those left nil stay the simulation's.
type Edge struct {
	// The two nodes' names.
	Between []string `yaml:"between"`
	// In place of `simulation.delay`.
	Delay *float64 `yaml:"delay" range:"[0, 1e6]"`
	// In place of `simulation.jitter`.
	Jitter *float64 `yaml:"jitter" range:"[0, 1e6]"`
	// In place of `simulation.drop`.
	Drop *float64 `yaml:"drop" range:"[0, 0.99]"`
	// In place of `simulation.duplicate`.
	Duplicate *float64 `yaml:"duplicate" range:"[0, 1]"`
}

// Simulated reports whether the run is in virtual time.
func (r *Resolved) Simulated() bool { return r.Runtime == "simulated" }

// Faults returns nil for a live run.
func (r *Resolved) Faults() (*actors.Simulation, error) {
	if !r.Simulated() {
		return nil, nil
	}
	s := &r.Simulation
	out := &actors.Simulation{Faults: actors.Faults{Delay: s.Delay, Jitter: s.Jitter, Drop: s.Drop, Duplicate: s.Duplicate}, Slow: s.Slow}
	for i, edge := range s.Edges {
		if len(edge.Between) != 2 {
			return nil, r.Refuse(fmt.Sprintf("simulation.edges.%d.between", i+1), "name the edge's two nodes, as in [h1, h2]")
		}
		out.Edges = append(out.Edges, actors.Edge{Between: [2]string(edge.Between), Faults: actors.Faults{
			Delay: *cmp.Or(edge.Delay, &s.Delay), Jitter: *cmp.Or(edge.Jitter, &s.Jitter),
			Drop: *cmp.Or(edge.Drop, &s.Drop), Duplicate: *cmp.Or(edge.Duplicate, &s.Duplicate),
		}})
	}
	return out, nil
}

// Ticks returns nil for a live run.
func (r *Resolved) Ticks(count float64) *float64 {
	if r.Simulated() {
		return &count
	}
	return nil
}
