package config

import (
	"net"
	"runtime"
	"slices"

	"github.com/settle-sim/settle/internal/machine"
	"github.com/settle-sim/settle/netbuild"
)

// checkReplicas lets a resumed run keep its replicas on any number of workers.
func (r *Resolved) checkReplicas() error {
	if workers := r.Workers.Count(); r.chosen.Replicas > 0 && workers%r.Replicas != 0 && !r.Resumes() {
		return r.Refuse("replicas", "%d replicas cannot have equal shares of %d workers; use a number that divides them", r.Replicas, workers)
	}
	return nil
}

// replicaDefaults chooses the number that the cost model expects to be fastest. A stored run that records none had one.
func (r *Resolved) replicaDefaults(d *Experiment) {
	pinned := slices.ContainsFunc(r.graph.Nodes, func(n netbuild.Node) bool { return n.Worker != 0 })
	if r.Workers.Count() > 1 && r.given.Replicas == 0 && r.algorithm.Additive && !pinned && r.Inference.Schedule != "sync" && !r.chosen.recordHolds() {
		d.Replicas = r.graph.FastestReplicas(r.Workers.Count(), r.Workload(), float64(machine.Memory()))
	}
}

// KeepReplicas takes over the number of replicas that the run with that experiment.yaml derived, unless one is chosen. It
// reports whether that is a change, as it may be where the workers or their machines differ.
func (r *Resolved) KeepReplicas(file []byte) (changed bool) {
	e, err := Parse(file, "experiment.yaml")
	if err != nil || e.record == nil || e.Replicas > 0 || r.given.Replicas > 0 { // CheckSameRun judges these.
		return false
	}
	had := r.Replicas
	r.derive(func(d *Experiment) { d.Replicas = max(e.record.Derived.Replicas, 1) })
	return r.Replicas != had
}

// Workload describes a batch to the cost model. It takes the workers' machines to be like this one.
func (r *Resolved) Workload() netbuild.Workload {
	w := netbuild.Workload{
		Rows: min(r.Learning.Batch, r.source.Rows), InFlight: r.Learning.InFlight, Element: r.ElementBytes(), Cores: runtime.NumCPU(), PerMachine: r.Workers.perMachine(),
	}
	// How long settling takes is not known beforehand. These are the figures of the built-in experiments.
	switch steps := float64(r.Inference.Steps); {
	case !r.Infers():
		w.Passes, w.Rounds, w.Serial = 1, 1, true
	case !r.Detects():
		w.Passes, w.Rounds, w.Serial = 1+steps, 1+steps, r.Inference.Schedule == waves
	case r.Inference.Schedule == waves:
		w.Passes, w.Rounds, w.Serial = 2.5, 3, true
	default:
		w.Passes, w.Rounds = min(20, 1+steps), min(40, 1+steps)
	}
	return w
}

// perMachine returns how many workers share a machine, on average.
func (w Workers) perMachine() float64 {
	hosts := map[string]bool{}
	for _, address := range w.Addresses {
		host, _, _ := net.SplitHostPort(address)
		hosts[host] = true
	}
	return float64(max(w.Count(), 1)) / float64(max(len(hosts), 1))
}
