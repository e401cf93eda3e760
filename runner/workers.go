package runner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/settle-sim/settle/actors/cluster"
	"github.com/settle-sim/settle/actors/conditions"
	"github.com/settle-sim/settle/netbuild"
)

// WorkerUsage says how a worker has spent the time of training, without evaluation and checkpoints. Its fields are:
//
//	Name                     string  // its number and its address
//	BusySeconds, IdleSeconds float64 // it is busy while any of its nodes has work
//	BytesSent, BytesReceived uint64  // in messages, without the links' framing
//	RoundTrips               uint64  // how often it sent on a link and then heard from it, over all its links
type WorkerUsage = cluster.Usage

// elsewhere reports whether the nodes may be on other machines, whose memory this process does not know.
func (n *Network) elsewhere() bool {
	return n.experiment.Distributed() && n.experiment.Workers.Local == 0
}

// hasRoomToEvaluate reports whether evaluation may take larger batches than training does.
func (n *Network) hasRoomToEvaluate() bool {
	if !n.elsewhere() {
		return n.checkMemory("", 2*rowsPerEvaluation) == nil
	}
	const anyMachineHas, mostAdded = 1e9, 1.1
	return n.bytes(rowsPerEvaluation) <= max(anyMachineHas, mostAdded*n.bytes(n.batch))
}

// briefWorkers tells the workers that are about to start, if any, what the network needs and what befalls their links.
func (n *Network) briefWorkers(w *cluster.Workers) (err error) {
	n.placed = w
	if w == nil {
		return nil
	}
	w.Demand = cluster.Demand{Bytes: n.bytes(0), Rows: max(n.batch, n.testBatch)}
	w.Conditions, err = n.experiment.WorkerConditions()
	if w.Conditions == nil {
		return err
	}
	layout := n.graph.Cut()
	if _, err := conditions.New(w.Conditions, layout, 0); err != nil {
		return err
	}
	n.note("simulation: a tick is a millisecond, and only the edges between workers are affected: " + cutEdges(layout, w.Placement))
	return nil
}

// cutEdges names the edges that have their ends on different workers.
func cutEdges(layout *netbuild.Layout, placement []int) string {
	const mostNamed = 8
	var names []string
	for part, wires := range layout.Wires {
		child := &layout.Parts[part]
		for _, end := range wires[:len(child.Inlets)] {
			name := layout.Parts[end.Part].Node.Name + " → " + child.Node.Name
			if placement[end.Part] == placement[part] || slices.Contains(names, name) {
				continue
			}
			if len(names) == mostNamed {
				return strings.Join(names, ", ") + " and more"
			}
			names = append(names, name)
		}
	}
	return cmp.Or(strings.Join(names, ", "), "there is none, so pin nodes to different workers")
}

// resetUsage leaves out what the workers did before this training.
func (n *Network) resetUsage() {
	if n.placed != nil {
		n.placed.ResetUsage()
	}
}

// usage is nil without workers.
func (n *Network) usage() []WorkerUsage {
	if n.placed == nil {
		return nil
	}
	return slices.Clone(n.placed.Usage)
}
