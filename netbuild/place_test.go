package netbuild_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/netbuild"
)

func chainOf(sizes ...int) []netbuild.Node {
	nodes := []netbuild.Node{{Name: "n0", Size: sizes[0], Clamped: true}}
	for i, size := range sizes[1:] {
		nodes = append(nodes, netbuild.Node{Name: fmt.Sprint("n", i+1), Size: size, Parents: []string{nodes[i].Name}, LossWeight: 1})
	}
	nodes[len(nodes)-1].Clamped = true
	return nodes
}

var stepwise = netbuild.Workload{Rows: 256, InFlight: 1, Element: 4, Passes: 20, Rounds: 40, Cores: 1, PerMachine: 1}

func TestPlace(t *testing.T) {
	pinned := chainOf(8, 64, 64, 64, 8)
	pinned[1].Worker, pinned[4].Worker = 2, 1
	for name, c := range map[string]struct {
		nodes   []netbuild.Node
		workers int
		want    []int // −1: anywhere
	}{
		"equal layers are halved":      {chainOf(8, 512, 512, 512, 512, 512, 8), 2, []int{0, 0, 0, 0, 1, 1, 1}},
		"the cut is at the bottleneck": {chainOf(8, 256, 256, 4, 256, 256, 8), 2, []int{0, 0, 0, -1, 1, 1, 1}},
		"heavy edges stay local":       {chainOf(784, 1024, 1024, 10), 2, []int{0, 1, 1, 1}},
		"every worker gets an actor":   {chainOf(1, 1, 1), 3, []int{0, 1, 2}},
		"workers may be left over":     {chainOf(1, 1), 5, []int{0, 1}},
		"pins hold":                    {pinned, 2, []int{-1, 1, -1, -1, 0}},
	} {
		g, err := netbuild.Build(c.nodes)
		if err != nil {
			t.Fatal(err)
		}
		p, err := g.Place(c.workers, 1, stepwise)
		if err != nil || !slices.EqualFunc(p.Worker, c.want, func(got, want int) bool { return got == want || want < 0 }) {
			t.Errorf("%s: got %v, %v; want %v", name, p.Worker, err, c.want)
		}
	}
	g, err := netbuild.Build(pinned)
	if err == nil {
		_, err = g.Place(1, 1, stepwise)
	}
	if fault, ok := errors.AsType[*setting.Error](err); !ok || !strings.HasSuffix(fault.Key, ".worker") {
		t.Errorf("a pin to a worker that does not exist gave %v", err)
	}
}
