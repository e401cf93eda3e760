package trace

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"codeberg.org/sbinet/npyio/npz"

	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/netbuild"
)

// Samples holds the values of each node that moves, as steps × batch × size. Entry k shows each actor after its own
// step k + 1, counted on through a nudged phase. One that took fewer steps than the busiest keeps its last value. If
// none took a step, there is one entry.
type Samples map[string][]config.Rows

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

// Sampler gathers [Samples] from the events of one phase, which must carry their values.
type Sampler struct {
	rows    int
	samples Samples
	taken   map[string][]int // steps, by node and unit
	begun   map[int]bool     // by actor: it takes no steps, and has shown the value that it started from
	busiest int              // the most of those
}

// NewSampler follows the given nodes, for a batch of that many rows.
func NewSampler(nodes []*netbuild.Node, rows int) *Sampler {
	s := &Sampler{rows: rows, samples: Samples{}, taken: map[string][]int{}, begun: map[int]bool{}, busiest: 1}
	for _, node := range nodes {
		s.taken[node.Name] = make([]int, node.Size)
	}
	return s
}

// Record keeps the value that a step led to. For a node that only follows its parents, each new prediction is a step.
func (s *Sampler) Record(e event.Event) {
	counts := s.taken[e.Actor.Node]
	if e.Value == nil || counts == nil {
		return
	}
	if e.Kind == event.Compared && !s.begun[e.Actor.ID] {
		s.begun[e.Actor.ID] = true
		return
	}
	counts = counts[e.Actor.From:][:e.Value.Cols]
	for r, row := range s.entry(e.Actor.Node, counts[0]) {
		copy(row[e.Actor.From:], e.Value.Row(r))
	}
	for u := range counts {
		counts[u]++
	}
	s.busiest = max(s.busiest, counts[0])
}

func (s *Sampler) entry(node string, step int) config.Rows {
	size := len(s.taken[node])
	for len(s.samples[node]) <= step {
		s.samples[node] = append(s.samples[node], slices.Collect(slices.Chunk(make([]float64, s.rows*size), size)))
	}
	return s.samples[node][step]
}

// Finish fills the entries after each unit's last step with its final value.
func (s *Sampler) Finish(final func(node string) config.Rows) Samples {
	for node, counts := range s.taken {
		last := final(node)
		for step := slices.Min(counts); step < s.busiest; step++ {
			for r, row := range s.entry(node, step) {
				for u, count := range counts {
					if count <= step {
						row[u] = last[r][u]
					}
				}
			}
		}
	}
	return s.samples
}
