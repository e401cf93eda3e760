package netbuild_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/function"
)

type (
	nodes   = []netbuild.Node
	weights = map[string][][]float64
)

const x, h, y = 0, 1, 2

func sound() nodes {
	return nodes{
		{Name: "x", Size: 1, Clamped: true},
		{Name: "hidden", Size: 2, Parents: []string{"x"}, LossWeight: 1},
		{Name: "y", Size: 3, Parents: []string{"hidden"}, LossWeight: 1, Clamped: true},
	}
}

func build(t *testing.T, n nodes) *netbuild.Graph {
	t.Helper()
	g, err := netbuild.Build(n)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestBuildRefuses(t *testing.T) {
	build(t, sound())
	for _, c := range []struct {
		path, says string
		spoil      func(n nodes)
	}{
		{"", "has no name", func(n nodes) { n[y].Name = "" }},
		{".a=b.name", "use no dot", func(n nodes) { n[y].Name = "a=b" }},
		{".x.name", "two nodes", func(n nodes) { n[y].Name = "x" }},
		{".y.size", "0 is not a size", func(n nodes) { n[y].Size = 0 }},
		{".y.size", "use 1 to", func(n nodes) { n[y].Size = netbuild.MaxSize + 1 }},
		{".x.parents", "neither parents nor data", func(n nodes) { n[x].Clamped = false }},
		{".x.parents", "no parameters", func(n nodes) { n[x].Bias = []float64{1} }},
		{".x.activation", "form: pre", func(n nodes) { n[x].Activation = "tanh" }},
		{".x.loss", "remove its loss", func(n nodes) { n[x].Loss = "huber" }},
		{".y.function", `mean "dense"`, func(n nodes) { n[y].Function = "dence" }},
		{".y.activation", `mean "tanh"`, func(n nodes) { n[y].Activation = "tanhh" }},
		{".y.loss", `mean "squared"`, func(n nodes) { n[y].Loss = "square" }},
		{".y.bias", "one per unit", func(n nodes) { n[y].Bias = []float64{1} }},
		{".y.bias", "finite", func(n nodes) { n[y].Bias = []float64{1, math.Inf(1), 1} }},
		{".hidden.loss", "no minimum", func(n nodes) { n[h].Loss = "cross-entropy" }},
		{".y.form", "use form: post", func(n nodes) { n[y].Loss, n[y].Form = "cross-entropy", "pre" }},
		{".y.activation", "use softmax or", func(n nodes) { n[y].Loss, n[y].Activation = "cross-entropy", "tanh" }},
		{".y.loss", "always 1", func(n nodes) { n[y].Loss, n[y].Size = "cross-entropy", 1 }},
		{".y.parents", `mean "hidden"`, func(n nodes) { n[y].Parents = []string{"hiden"} }},
		{".hidden.parents", "its own parent", func(n nodes) { n[h].Size, n[h].Parents = 1, []string{"x", "hidden"} }},
		{".hidden.parents", "only a dense node", func(n nodes) { n[h].Function, n[h].Parents = netbuild.Sum, []string{"x", "hidden"} }},
		{".hidden.skip", "from itself", func(n nodes) { n[h].Skips, n[h].Parents = []string{"hidden"}, []string{"x", "hidden"} }},
		{".y.parents", "twice", func(n nodes) { n[y].Parents = []string{"x", "x"} }},
		{".y.parents", "no value to pass on", func(n nodes) { n[h].Loss = "likelihood" }},
		{".hidden.weights", "1 rows; give 2 × 1", func(n nodes) { n[h].Weights = weights{"x": {{1, 2}}} }},
		{".hidden.weights", "row 2", func(n nodes) { n[h].Weights = weights{"x": {{1}, {2, 3}}} }},
		{".hidden.weights", "NaN", func(n nodes) { n[h].Weights = weights{"x": {{1}, {math.NaN()}}} }},
		{".y.weights", "not a parent", func(n nodes) { n[y].Weights = weights{"x": {{1}}} }},
		{"", "no output", func(n nodes) { n[y].Clamped = false }},
		{"", "make the nodes smaller", func(n nodes) { n[h].Size, n[y].Size = netbuild.MaxSize, netbuild.MaxSize }},
		{"split", "use fewer nodes", func(n nodes) { n[h].Size, n[h].Split = netbuild.MaxActors, 1 }},
		{"split", "edges between actors", func(n nodes) { n[h].Size, n[h].Split, n[y].Size, n[y].Split = 4000, 1, 4000, 1 }},
	} {
		n := sound()
		c.spoil(n)
		_, err := netbuild.Build(n)
		path := "network.nodes" + c.path + ": "
		if c.path == "split" {
			path = "network.split: "
		}
		if !errors.As(err, new(*setting.Error)) ||
			!strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %s… %s …", err, path, c.says)
		}
	}
}

func TestCycleFollowsTheEdges(t *testing.T) {
	n := sound()
	slices.Reverse(n)
	if cycle := build(t, n).Cycle(); cycle != "" {
		t.Errorf("a chain listed backwards has the cycle %s", cycle)
	}
	n = append(sound(), netbuild.Node{Name: "z", Size: 1, Parents: []string{"y"}, LossWeight: 1})
	n[h].Parents = []string{"x", "z"}
	if got, want := build(t, n).Cycle(), "hidden → y → z → hidden"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSplittingKeepsTheWeightsAndPairsTheWires(t *testing.T) {
	var whole []float64
	for _, split := range []int{0, 1, 2} {
		n := sound()
		n[h].Split, n[y].Split = split, split
		layout := build(t, n).Cut()
		var drawn []float64
		for i := layout.First[y]; i < layout.First[y+1]; i++ {
			f := netbuild.NewFunction[float64](&layout.Parts[i], 7)
			drawn = append(drawn, function.Export(f.Views(f.Arrays()))[0].Data...)
		}
		if split == 0 {
			whole = drawn
		}
		if !slices.Equal(drawn, whole) || slices.Contains(drawn, 0) {
			t.Errorf("split %d drew %v, and no split %v", split, drawn, whole)
		}
		for part, ends := range layout.Wires {
			for port, end := range ends {
				if back := layout.Wires[end.Part][end.Port]; int(back.Part) != part || int(back.Port) != port {
					t.Errorf("split %d: port %d of part %d leads to %v, which leads to %v", split, port, part, end, back)
				}
			}
		}
	}
}
