package netbuild_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/settle-sim/settle/netbuild"
)

// inWaves is a batch on machines of one core.
func inWaves(rows, inFlight int) netbuild.Workload {
	return netbuild.Workload{Rows: rows, InFlight: inFlight, Element: 4, Passes: 2.5, Rounds: 3, Serial: true, Cores: 1, PerMachine: 1}
}

func denseChain(depth, width int) *netbuild.Graph {
	g, err := netbuild.Build(chainOf(slices.Concat([]int{784}, slices.Repeat([]int{width}, depth), []int{10})...))
	if err != nil {
		panic(err)
	}
	return g
}

func speedUp(g *netbuild.Graph, workers, replicas int, w netbuild.Workload) float64 {
	spread, err := g.Place(workers, replicas, w)
	if err != nil {
		panic(err)
	}
	w.InFlight = 1
	alone, _ := g.Place(1, 1, w)
	return alone.Seconds / spread.Seconds
}

// These are the forecasts of docs/distributed.md.
func ExampleGraph_Place() {
	for _, c := range []struct{ depth, width, rows, inFlight int }{{3, 512, 1024, 1}, {8, 1024, 128, 4}, {8, 1024, 65536, 1}, {100, 2048, 4096, 16}} {
		g, w := denseChain(c.depth, c.width), inWaves(c.rows, c.inFlight)
		fmt.Printf("%+v:", c)
		for _, workers := range []int{2, 100, 1000} {
			replicas := g.FastestReplicas(workers, w, 0)
			fmt.Printf(" %.3g× as %d", speedUp(g, workers, replicas, w), replicas)
		}
		fmt.Println()
	}
	// Output:
	// {depth:3 width:512 rows:1024 inFlight:1}: 1.77× as 2 6.32× as 25 6.45× as 40
	// {depth:8 width:1024 rows:128 inFlight:4}: 1.69× as 1 10.6× as 10 10.9× as 40
	// {depth:8 width:1024 rows:65536 inFlight:1}: 1.99× as 2 74.7× as 100 170× as 500
	// {depth:100 width:2048 rows:4096 inFlight:16}: 1.98× as 1 87.4× as 5 529× as 40
}

func TestReplicasAreChosenWhereTheyPayAndFit(t *testing.T) {
	g := denseChain(8, 1024)
	for name, c := range map[string]struct {
		rows   int
		memory float64
		want   int
	}{
		"many rows outweigh the gradient": {4096, 0, 4},
		"two rows do not":                 {2, 0, 1},
		"a machine holds half the graph":  {128, 1.2 * g.Bytes(64, 4), 2},
	} {
		if got := g.FastestReplicas(4, inWaves(c.rows, 1), c.memory); got != c.want {
			t.Errorf("%s: got %d replicas, want %d", name, got, c.want)
		}
	}
}

func TestReplicasShareOutAnyNumberOfWorkers(t *testing.T) {
	for workers, want := range map[int][]int{1: {0, 0, 0, 0, 0, 0}, 2: {0, 0, 0, 1, 1, 1}, 6: {0, 1, 2, 3, 4, 5}} {
		if p, err := denseChain(1, 8).Place(workers, 2, inWaves(8, 1)); err != nil || !slices.Equal(p.Worker, want) {
			t.Errorf("%d workers: got %v, %v; want %v", workers, p, err, want)
		}
	}
}
