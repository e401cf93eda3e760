package config

import (
	"cmp"
	"fmt"

	"github.com/settle-sim/settle/actors"
)

// Simulation describes the faults of a simulated run. Times are in ticks, of which a node's step takes one.
type Simulation struct {
	// A message takes `delay` + uniform(0, `jitter`).
	Delay float64 `yaml:"delay,omitempty" jsonschema:"minimum=0"`
	// With jitter, messages overtake each other.
	Jitter float64 `yaml:"jitter,omitempty" jsonschema:"minimum=0"`
	// The chance that a message between nodes is lost, up to 0.99.
	Drop float64 `yaml:"drop,omitempty" jsonschema:"minimum=0,maximum=0.99"`
	// The chance that a message between nodes arrives twice.
	Duplicate float64 `yaml:"duplicate,omitempty" jsonschema:"minimum=0,maximum=1"`
	// Ticks per step by node, as in `{h1: 10}`. A node that takes no steps, such as an output, takes them per answer.
	Slow map[string]float64 `yaml:"slow,omitempty,flow"`
	// Other faults between two nodes, as in `[{between: [h1, h2], delay: 40}]`. Keys left out keep the simulation's
	// values.
	Edges []Edge `yaml:"edges,omitempty"`
}

// Edge changes the faults between two nodes, in both directions. Those left nil stay the simulation's.
type Edge struct {
	// The two nodes' names.
	Between []string `yaml:"between,flow"`
	// In place of `simulation.delay`.
	Delay *float64 `yaml:"delay,omitempty"`
	// In place of `simulation.jitter`.
	Jitter *float64 `yaml:"jitter,omitempty"`
	// In place of `simulation.drop`.
	Drop *float64 `yaml:"drop,omitempty"`
	// In place of `simulation.duplicate`.
	Duplicate *float64 `yaml:"duplicate,omitempty"`
}

func (e *Resolved) Simulated() bool { return e.Runtime == "simulated" }

// Faults returns nil for a live run.
func (e *Resolved) Faults() (*actors.Simulation, error) {
	if !e.Simulated() {
		return nil, nil
	}
	s := &e.Simulation
	out := &actors.Simulation{Faults: actors.Faults{Delay: s.Delay, Jitter: s.Jitter, Drop: s.Drop, Duplicate: s.Duplicate}, Slow: s.Slow}
	for i, edge := range s.Edges {
		if len(edge.Between) != 2 {
			return nil, e.Refuse(fmt.Sprintf("simulation.edges.%d.between", i+1), "name the edge's two nodes, as in [h1, h2]")
		}
		out.Edges = append(out.Edges, actors.Edge{Between: [2]string(edge.Between), Faults: actors.Faults{
			Delay: *cmp.Or(edge.Delay, &s.Delay), Jitter: *cmp.Or(edge.Jitter, &s.Jitter),
			Drop: *cmp.Or(edge.Drop, &s.Drop), Duplicate: *cmp.Or(edge.Duplicate, &s.Duplicate),
		}})
	}
	return out, nil
}

// Ticks returns nil for a live run.
func (e *Resolved) Ticks(count float64) *float64 {
	if e.Simulated() {
		return &count
	}
	return nil
}
