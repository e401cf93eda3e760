package netbuild_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/wiring"
)

// sheet returns a recurrent population between an input and an output of its own shape, all wired by one connection.
func sheet(height, width, split int, c netbuild.Connection) []netbuild.Node {
	shape, oneToOne := []int{height, width}, netbuild.Connection{Rule: netbuild.Lattice}
	return []netbuild.Node{
		{Name: "x", Shape: shape, Split: split, Clamped: true},
		{Name: "h", Shape: shape, Split: split, Parents: []string{"x", "h"}, Connect: map[string]netbuild.Connection{"x": oneToOne, "h": c}},
		{Name: "y", Shape: shape, Split: split, Parents: []string{"h"}, Connect: map[string]netbuild.Connection{"h": c}, Clamped: true},
	}
}

func TestLinksCarryJustTheSourcesOfSynapses(t *testing.T) {
	for _, c := range []netbuild.Connection{
		{Rule: netbuild.RandomRule, Degree: 3}, {Rule: netbuild.SmallWorld, Degree: 4, Rewire: 0.1}, {Rule: netbuild.Lattice, Radius: 1.5},
	} {
		for _, split := range []int{1, 7, 1000, 5000} {
			g, err := netbuild.Build(sheet(50, 60, split, c))
			if err != nil {
				t.Fatal(err)
			}
			l, links := g.Cut(), int64(0)
			for i := range l.Parts {
				part, got := &l.Parts[i], map[string][]int32{}
				for port, inlet := range part.Inlets {
					end := l.Wires[i][port]
					sender := &l.Parts[end.Part]
					picked := sender.Picked(int(end.Port) - len(sender.Inlets))
					if inlet.Units == 0 || sender.Width(int(end.Port)) != int(inlet.Units) || inlet.Picked != (picked != nil) {
						t.Fatalf("%s at split %d: the two ends of part %d's inlet %v disagree", c.Rule, split, i, inlet)
					}
					for k := range inlet.Units {
						unit := k
						if picked != nil {
							unit = picked[k]
						}
						got[sender.Node.Name] = append(got[sender.Node.Name], int32(sender.From)+unit)
					}
					links++
				}
				want := map[string][]int32{}
				for _, parent := range part.Node.Parents {
					want[parent] = slices.Compact(slices.Sorted(slices.Values(part.Node.Wiring(parent).Of(part.From, part.From+part.Units))))
				}
				if !maps.EqualFunc(got, want, slices.Equal) {
					t.Fatalf("%s at split %d: part %d gets %v, and its synapses leave from %v", c.Rule, split, i, got, want)
				}
			}
			if links != g.Links() {
				t.Errorf("%s at split %d: there are %d links, and the graph counts %d", c.Rule, split, links, g.Links())
			}
		}
	}
}

// busiest returns the most units that the links of any worker carry to or from others, and the most parts that one holds.
func busiest(t *testing.T, nodes []netbuild.Node, workers int) (units, parts int) {
	g, err := netbuild.Build(nodes)
	if err != nil {
		t.Fatal(err)
	}
	p, err := g.Place(workers, 1, stepwise)
	if err != nil {
		t.Fatal(err)
	}
	l, carried, held := g.Cut(), make([]int, workers), make([]int, workers)
	for part, worker := range p.Worker {
		held[worker]++
		for port, end := range l.Wires[part] {
			if p.Worker[end.Part] != worker {
				carried[worker] += l.Parts[part].Width(port)
			}
		}
	}
	return slices.Max(carried), slices.Max(held)
}

func TestALatticesTrafficDoesNotGrowWithTheWorkers(t *testing.T) {
	// A stripe has two borders. Across each, h reads a line and is read, y reads a line of h, and h is read by y.
	// Borders that do not fall between lines, or at the same place in all three nodes, add a little.
	const height, width = 512, 64
	const most = 2 * 4 * width * 3 / 2
	for _, split := range []int{width / 2, 2 * width, 100} {
		for _, workers := range []int{2, 3, 4, 8, 16, 32} {
			nodes := sheet(height, width, split, netbuild.Connection{Rule: netbuild.Lattice, Radius: 1, Wrap: true})
			units, parts := busiest(t, nodes, workers)
			if even := 3 * height * width / split / workers; units > most || parts > even*5/4 {
				t.Errorf("at split %d, one of %d workers has %d units of traffic, and one %d parts; want at most %d, and about %d",
					split, workers, units, parts, most, even)
			}
		}
	}
}

func TestPlacementFindsARingWhoseUnitsAreShuffled(t *testing.T) {
	const units, workers = 600, 4
	ring, w := rand.New(rand.NewPCG(1, 1)).Perm(units), &wiring.Wiring{Starts: make([]int32, units+1), Sources: make([]int32, units)}
	for i, u := range ring {
		w.Starts[i+1], w.Sources[u] = int32(i+1), int32(ring[(i+1)%units])
	}
	nodes := []netbuild.Node{{
		Name: "y", Size: units, Split: 1, Parents: []string{"y"}, Clamped: true, Connect: map[string]netbuild.Connection{"y": {Listed: w}},
	}}
	if cut, parts := busiest(t, nodes, workers); cut > 4 || parts > units/workers*11/10 {
		t.Errorf("a worker has %d synapses with others, and one has %d of %d neurons", cut, parts, units)
	}
}

// BenchmarkCut builds and cuts sheets in which every neuron is a part with four neighbours.
func BenchmarkCut(b *testing.B) {
	for _, height := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint("neurons=", 1000*height), func(b *testing.B) {
			nodes := []netbuild.Node{{
				Name: "y", Shape: []int{height, 1000}, Split: 1, Parents: []string{"y"}, Clamped: true,
				Connect: map[string]netbuild.Connection{"y": {Rule: netbuild.Lattice, Radius: 1, Wrap: true}},
			}}
			b.ReportAllocs()
			for b.Loop() {
				g, err := netbuild.Build(nodes)
				if err != nil {
					b.Fatal(err)
				}
				g.Cut()
			}
		})
	}
}
