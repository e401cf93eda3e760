package actors

import (
	"math"
	"slices"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// Outcome says how a batch went. Where it took several phases, the residual and energy are those of the last.
type Outcome struct {
	Status           messages.Status
	Residual, Energy float64
	Steps            int     // of the busiest actor
	ForwardLoss      float64 // the outputs' loss before settling, where they report it
	NodeSteps        int64
	Messages, Bytes  int64         // between nodes
	Edges            []EdgeTraffic // the same by edge and direction; nil for a large graph
	MaxStaleness     int
	Ticks            float64 // if simulated
	SettledAt        float64 // likewise: when the last step ended
	Obstacle         string  // why it stalled, if it did; it may have diverged as well
	Culprit          string  // the node that diverged first
	// Worst is the node with the worst residual, if any has one. At the step limit it is among those that did not settle,
	// in the last phase that did not.
	Worst         string
	WorstResidual float64
	Nodes         []NodeOutcome // in the graph's order
}

// NodeOutcome is one node's share of an Outcome.
type NodeOutcome struct {
	Energy, Residual float64
	Weight           float64 // of its loss
	Steps            int
	Moved            bool
}

// addReports adds a phase's reports to the outcome, in the order of the parts, so that the sums repeat.
func (n *Network[T]) addReports(f *flight[T], track *node.Track[T]) {
	o, steps := &f.outcome, 0
	if track.Status >= o.Status {
		o.Worst, o.WorstResidual = n.worst(track)
	}
	o.Status, o.Energy, o.Residual = max(o.Status, track.Status), 0, 0
	for i := range o.Nodes {
		node := NodeOutcome{Moved: o.Nodes[i].Moved}
		for replica := range n.settings.Replicas {
			from, to := f.share(replica)
			first := n.layout.CopyOf(0, replica)
			for part := first + n.layout.First[i]; part < first+n.layout.First[i+1]; part++ {
				o.add(&node, &track.Reports[part], float64(to-from)/float64(f.rows))
			}
		}
		o.Energy, o.Residual, steps = o.Energy+node.Energy, max(o.Residual, node.Residual), max(steps, node.Steps)
		node.Steps += o.Nodes[i].Steps
		o.Nodes[i] = node
	}
	o.Steps += steps
	n.edges.add(o.Edges, track.Reports)
	if o.Status == messages.Diverged {
		o.Culprit = n.culprit(o, track)
		o.Worst = o.Culprit
	}
}

// add takes in one actor's report, whose means are over that share of the batch's rows.
func (o *Outcome) add(node *NodeOutcome, r *messages.Report, share float64) {
	node.Energy, node.Residual, node.Weight = node.Energy+share*r.Energy, max(node.Residual, r.Residual), max(node.Weight, r.Weight)
	node.Steps, node.Moved = max(node.Steps, r.Steps), node.Moved || r.Moved
	o.ForwardLoss += share * r.ForwardLoss
	o.Bytes += r.Bytes
	o.NodeSteps, o.Messages, o.MaxStaleness = o.NodeSteps+int64(r.Steps), o.Messages+r.Signals, max(o.MaxStaleness, r.MaxStaleness)
}

// worst returns the node with the largest residual in the last phase. Each node has a tolerance of its own, so at the
// step limit only those that are outside theirs count.
func (n *Network[T]) worst(track *node.Track[T]) (name string, residual float64) {
	limited := track.Status == messages.StepLimit
	for part := range track.Reports {
		r := &track.Reports[part]
		if r.Residual > residual && (!limited || r.Status == messages.StepLimit) {
			name, residual = n.layout.Parts[part].Node.Name, r.Residual
		}
	}
	return name, residual
}

// culprit returns the node whose loss left its domain, or else the one with the worst residual or energy. Of equals it is
// the first.
func (n *Network[T]) culprit(o *Outcome, track *node.Track[T]) (name string) {
	if name = n.leftDomain(track); name != "" {
		return name
	}
	worst := -1.0
	for i, node := range o.Nodes {
		badness := node.Residual
		switch {
		case !tensor.Finite(badness):
			badness = math.Inf(1)
		case badness == 0 && !tensor.Finite(node.Energy):
			badness = 1
		}
		if badness > worst {
			name, worst = n.graph.Nodes[i].Name, badness
		}
	}
	return name
}

// LeftDomain returns the first node whose loss left its domain in the last phase, or "".
func (n *Network[T]) LeftDomain() string { return n.leftDomain(&n.coordinator.Lanes[n.latest]) }

func (n *Network[T]) leftDomain(track *node.Track[T]) string {
	part := slices.IndexFunc(track.Reports, func(r messages.Report) bool { return r.LeftDomain })
	if part < 0 {
		return ""
	}
	return n.layout.Parts[part].Node.Name
}
