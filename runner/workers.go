package runner

import (
	"slices"

	"github.com/settle-sim/settle/actors/cluster"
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

// briefWorkers tells the workers that are about to start, if any, what the network needs.
func (n *Network) briefWorkers(w *cluster.Workers) {
	n.placed = w
	if w != nil {
		w.Demand = cluster.Demand{Bytes: n.bytes(0), Rows: max(n.batch, n.testBatch)}
	}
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
