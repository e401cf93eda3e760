package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"codeberg.org/sbinet/npyio/npz"
	"github.com/pbnjay/memory"
)

// Samples holds the values of each node that moves, as steps × batch × size. Entry k shows each actor after its own
// step k + 1, counted on through a nudged phase. One that took fewer steps than the busiest keeps its last value. If
// none took a step, there is one entry.
type Samples map[string][]Rows

// CheckSamples gives the error with which [Network.Sample] would refuse to start.
func (n *Network) CheckSamples() error {
	const numberBytes, rowBytes = 8, 24
	e := n.experiment
	var perRow float64
	for i := range n.graph.Nodes {
		if node := &n.graph.Nodes[i]; node.Free() {
			perRow += rowBytes + numberBytes*float64(node.Size)
		}
	}
	steps := e.Inference.Steps
	if e.Energy() {
		steps += e.Inference.NudgedStepsOrDefault()
	}
	// The garbage collector lets the heap grow to twice what is kept.
	switch need, have := 2*perRow*float64(n.batch)*float64(steps), float64(memory.TotalMemory()); {
	case e.Algorithm == "bp":
		return e.Refuse("algorithm", "bp takes no steps, so there are no samples to save; use another algorithm")
	case perRow == 0:
		return &InputError{Message: "no node moves, so there are no samples to save; add a hidden node"}
	case have > 0 && need > have:
		return e.Refuse("inference.steps", "the samples of %d steps at a batch of %d need about %.3g GB, and this machine has %.3g GB; "+
			"lower this or learning.batch", steps, n.batch, need/1e9, have/1e9)
	}
	return nil
}

// Sample is [Network.Step], and also returns the values step by step. It ends any observation; the observers given,
// such as a trace's Record, hear of this phase.
func (n *Network) Sample(ctx context.Context, observers ...func(Event)) (*Phase, Samples, error) {
	if err := n.CheckSamples(); err != nil {
		return nil, nil, err
	}
	samples, sizes := Samples{}, map[string]int{}
	for i := range n.graph.Nodes {
		if node := &n.graph.Nodes[i]; node.Free() {
			sizes[node.Name] = node.Size
		}
	}
	entry := func(node string, step int) Rows {
		for len(samples[node]) <= step {
			samples[node] = append(samples[node], slices.Collect(slices.Chunk(make([]float64, n.batch*sizes[node]), sizes[node])))
		}
		return samples[node][step]
	}
	taken, busiest := map[string][]int{}, 1 // steps, by node and unit
	for node, size := range sizes {
		taken[node] = make([]int, size)
	}
	n.ObserveValues(func(e Event) {
		if counts := taken[e.Actor.Node]; e.Kind == Stepped && counts != nil {
			counts = counts[e.Actor.From:][:e.Value.Cols]
			for r, row := range entry(e.Actor.Node, counts[0]) {
				copy(row[e.Actor.From:], e.Value.Row(r))
			}
			for u := range counts {
				counts[u]++
			}
			busiest = max(busiest, counts[0])
		}
		for _, observe := range observers {
			observe(e)
		}
	})
	phase, err := n.Step(ctx)
	if n.Observe(nil); err != nil {
		return nil, nil, err
	}
	for node, counts := range taken {
		last := phase.Nodes[node].Value
		for step := slices.Min(counts); step < busiest; step++ {
			for r, row := range entry(node, step) {
				for u, count := range counts {
					if count <= step {
						row[u] = last[r][u]
					}
				}
			}
		}
	}
	return phase, samples, nil
}

// WriteNPZ writes a NumPy archive with an array of float64 under each node's name. It leaves w open.
func (s Samples) WriteNPZ(w io.Writer) error {
	archive := npz.NewWriter(w)
	for _, node := range slices.Sorted(maps.Keys(s)) {
		if err := archive.Write(node+".npy", s[node]); err != nil {
			return errors.Join(fmt.Errorf("saving the samples of %s: %w", node, err), archive.Close())
		}
	}
	return archive.Close()
}
