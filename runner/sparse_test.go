package runner_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/runner"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sparseCase is a graph whose edges each lack some synapses. Some units have none, and some feed none.
type sparseCase struct {
	name, nodes string
	settings    []string
}

var sparseCases = []sparseCase{
	{name: "forward", nodes: `[{name: x}, {name: a, size: 11, parents: [x], activation: tanh},
		{name: b, size: 11, parents: [a, x], skip: [a], activation: tanh}, {name: c, size: 11, parents: [x], skip: [b], form: pre, activation: tanh},
		{name: y, parents: [c, a]}]`},
	{name: "recurrent", nodes: `[{name: x}, {name: a, size: 13, parents: [x, a, y], activation: tanh}, {name: y, parents: [a, y]}]`},
	{name: "energy", nodes: `[{name: x}, {name: a, size: 13, parents: [x, a], activation: tanh}, {name: y, parents: [a, y], activation: tanh}]`,
		settings: []string{"network.kind=energy"}},
}

var underRace bool

// casesToTry leaves the race detector the one with all kinds of link.
func casesToTry() []sparseCase {
	if underRace {
		return sparseCases[1:2]
	}
	return sparseCases
}

// twins returns the case with dense weights that have zeros, and with files that list the others. The last parent of
// the node b stays dense in both.
func (c sparseCase) twins(t *testing.T) (dense, sparse *runner.Experiment) {
	random, dir := rand.New(rand.NewPCG(3, 4)), t.TempDir()
	normal := func(rows, cols int) (drawn runner.Rows) {
		for range rows {
			row := make([]float64, cols)
			for i := range row {
				row[i] = random.NormFloat64() / 4
			}
			drawn = append(drawn, row)
		}
		return drawn
	}
	dense = runner.NewExperiment()
	noError(t, dense.Override(append(c.settings, "network.nodes="+c.nodes, "precision=float64", "learning.optimizer=sgd", "learning.rate=0.1")...))
	sparse, err := dense.Vary()
	noError(t, err)
	dense.Data.Inline = map[string]runner.Rows{"x": normal(5, 7), "y": normal(5, 4)}
	sparse.Data.Inline = dense.Data.Inline
	sizes := map[string]int{"x": 7, "y": 4}
	for _, n := range dense.Network.Nodes {
		sizes[n.Name] = max(sizes[n.Name], n.Size)
	}
	for i, n := range dense.Network.Nodes[1:] {
		weights, kept, connect := map[string]runner.Rows{}, map[string]runner.Rows{}, map[string]runner.Connection{}
		for _, parent := range n.Parents {
			weights[parent] = normal(sizes[n.Name], sizes[parent])
			if n.Name == "b" && parent == "x" {
				kept[parent] = weights[parent]
				continue
			}
			text := "from,to,weight\n"
			for u, row := range weights[parent] {
				for source := range row {
					if random.IntN(3) > 0 || u == 2 || source == 1 || source == u && parent == n.Name {
						row[source] = 0
					} else {
						text += fmt.Sprintf("%d,%d,%v\n", source, u, row[source])
					}
				}
			}
			path := filepath.Join(dir, n.Name+parent+".csv")
			noError(t, os.WriteFile(path, []byte(text), 0o666))
			connect[parent] = runner.Connection{File: path, First: new(0)}
		}
		dense.Network.Nodes[i+1].Weights = weights
		sparse.Network.Nodes[i+1].Weights, sparse.Network.Nodes[i+1].Connect = kept, connect
	}
	return dense, sparse
}

func nearRows(t *testing.T, what string, within float64, got, want runner.Rows) {
	t.Helper()
	near := func(a, b float64) bool { return math.Abs(a-b) <= within }
	if !slices.EqualFunc(got, want, func(a, b []float64) bool { return slices.EqualFunc(a, b, near) }) {
		t.Fatalf("%s is\n%v, want\n%v", what, got, want)
	}
}

// atSynapses keeps the weights that a sparse node has.
func atSynapses(weights runner.Rows, sources [][]int32) (kept runner.Rows) {
	if sources == nil {
		return weights
	}
	for u, list := range sources {
		var row []float64
		for _, source := range list {
			row = append(row, weights[u][source])
		}
		kept = append(kept, row)
	}
	return kept
}

// observed is what a network makes of its first batch: the phase, a prediction, and a completion.
type observed struct {
	*runner.Phase
	predicted, completed map[string]runner.Rows
}

func observeBatch(t *testing.T, e *runner.Experiment, settings ...string) (o observed) {
	t.Helper()
	e, err := e.Vary(settings...)
	noError(t, err)
	n, err := runner.Build(t.Context(), e)
	noError(t, err)
	defer n.Close()
	o.Phase, err = n.Step(t.Context())
	noError(t, err)
	o.predicted, err = n.Predict(t.Context(), map[string]runner.Rows{"x": e.Data.Inline["x"]})
	noError(t, err)
	if e.Inference.Tolerance > 0 {
		gap := math.NaN()
		c, err := n.Complete(t.Context(), map[string]runner.Rows{"x": e.Data.Inline["x"][:1], "y": {{0.5, gap, gap, -0.5}}})
		noError(t, err)
		o.completed = c.Values
	}
	return o
}

func (o observed) matches(t *testing.T, want observed, within float64) {
	t.Helper()
	if o.Status != want.Status || math.Abs(o.Energy-want.Energy) > within {
		t.Fatalf("ended as %s at energy %v, want %s at %v", o.Status, o.Energy, want.Status, want.Energy)
	}
	for name, node := range o.Nodes {
		dense := want.Nodes[name]
		nearRows(t, name+"'s value", within, node.Value, dense.Value)
		nearRows(t, name+"'s error", within, node.Error, dense.Error)
		nearRows(t, name+"'s prediction", within, o.predicted[name], want.predicted[name])
		nearRows(t, name+"'s completion", within, o.completed[name], want.completed[name])
		nearRows(t, name+"'s bias", within, runner.Rows{node.Update.Bias}, runner.Rows{dense.Update.Bias})
		for parent, update := range node.Update.Weights {
			nearRows(t, name+"'s update from "+parent, within, update, atSynapses(dense.Update.Weights[parent], node.Update.Sources[parent]))
		}
	}
}

// withErrorsOf is for a phase that learns as it steps. It ends under new weights, of which the dense twin has more.
func (o observed) withErrorsOf(other observed) observed {
	o.Phase = new(*o.Phase)
	o.Energy, o.Nodes = other.Energy, maps.Clone(o.Nodes)
	for name, node := range o.Nodes {
		node.Error = other.Nodes[name].Error
		o.Nodes[name] = node
	}
	return o
}

// fixedSteps returns settings under which an algorithm takes the same steps on any split, or nil if it cannot run the case.
func (c sparseCase) fixedSteps(name string) []string {
	a, settings := algorithm.Find(name), []string{"algorithm=" + name}
	switch {
	case a.Energy != (c.name == "energy"), a.Acyclic && c.name != "forward":
		return nil
	case a.NoInference, a.OwnSteps:
		return settings
	case name == "ipc": // After its first step, the dense twin has learned where it had zeros.
		return append(settings, "inference.schedule=sync", "inference.rate=0.1", "inference.steps=1")
	}
	return append(settings, "inference.schedule=sync", "inference.rate=0.1", "inference.steps=9", "inference.tolerance=0")
}

func TestSparseEqualsDenseStepByStep(t *testing.T) {
	for _, c := range casesToTry() {
		dense, sparse := c.twins(t)
		for _, name := range []string{"pc", "pc-e", "bp", "eqprop", "stdp", "ipc", "z-il", "fixed-prediction", "pc-alm", "epc"} {
			settings := c.fixedSteps(name)
			if settings == nil {
				continue
			}
			t.Run(c.name+"/"+name, func(t *testing.T) {
				want := observeBatch(t, dense, settings...)
				wantSparse := want
				if name == "ipc" {
					wantSparse = want.withErrorsOf(observeBatch(t, sparse, settings...))
				}
				for _, split := range []int{100, 4, 1} {
					split := fmt.Sprint("network.split=", split)
					observeBatch(t, dense, append(settings, split)...).matches(t, want, 1e-12)
					observeBatch(t, sparse, append(settings, split)...).matches(t, wantSparse, 1e-12)
				}
			})
		}
	}
}

func TestSparseReachesTheDenseEquilibrium(t *testing.T) {
	faults := "runtime=simulated simulation.delay=1 simulation.jitter=3 simulation.drop=0.1 simulation.duplicate=0.1"
	for _, c := range casesToTry() {
		dense, sparse := c.twins(t)
		tight := []string{"inference.tolerance=1e-10", "inference.steps=20000"}
		want := observeBatch(t, dense, tight...)
		if want.Status != runner.Equilibrium {
			t.Fatalf("%s: the dense twin ended as %s", c.name, want.Status)
		}
		for _, settings := range []string{
			"", "network.split=4", "network.split=1", "network.split=3 inference.schedule=sync", "network.split=3 inference.schedule=async",
			"network.split=4 " + faults, "network.split=4 inference.schedule=sync " + faults, "network.split=4 workers=2",
		} {
			t.Run(c.name+"/"+settings, func(t *testing.T) {
				observeBatch(t, sparse, append(strings.Fields(settings), tight...)...).matches(t, want, 1e-7)
			})
		}
	}
}

const population = `
data: {train: digits, limit: 300}
network:
  nodes:
    - {name: x}
    - {name: h, size: 60, parents: [x, h], activation: tanh, connect: {x: {rule: random, degree: 12}, h: {file: edges.csv}}}
    - {name: y, parents: [h], loss: cross-entropy}
inference: {schedule: sync, steps: 20, tolerance: 0}
learning: {epochs: 2, batch: 40, rate: 0.01}
`

func ringFile(size, reach int) []byte {
	text := []byte("source;target\n")
	for u := range size {
		text = fmt.Appendf(text, "%d;%d\n", (u+reach)%size+1, u+1)
	}
	return text
}

func TestARunOutlastsItsFileOfEdges(t *testing.T) {
	dir := t.TempDir()
	file, edges := filepath.Join(dir, "e.yaml"), filepath.Join(dir, "edges.csv")
	noError(t, os.WriteFile(file, []byte(population), 0o666))
	noError(t, os.WriteFile(edges, ringFile(60, 1), 0o666))
	run := func(out string, resume bool, settings ...string) error {
		e, err := runner.Load(file)
		noError(t, err)
		noError(t, e.Override(settings...))
		_, err = runner.Run(t.Context(), e, runner.Options{Out: filepath.Join(dir, out), Resume: resume})
		return err
	}
	inputs := map[string]runner.Rows{"x": {slices.Repeat([]float64{0.3, -1, 0, 2}, 16)}}
	predict := func(out string) runner.Rows {
		m, err := runner.OpenModel(t.Context(), filepath.Join(dir, out))
		noError(t, err)
		defer m.Close()
		predicted, err := m.Predict(t.Context(), inputs)
		noError(t, err)
		return predicted["y"]
	}
	noError(t, run("whole", false))
	noError(t, run("half", false, "learning.epochs=1"))
	want := predict("whole")

	noError(t, os.WriteFile(edges, ringFile(60, 2), 0o666))
	if err := run("half", true); err == nil || !strings.Contains(err.Error(), "edges has changed") {
		t.Errorf("resuming on other edges gave %v", err)
	}
	noError(t, os.Remove(edges))
	noError(t, os.Rename(filepath.Join(dir, "half"), filepath.Join(dir, "moved")))
	_, err := runner.Resume(t.Context(), filepath.Join(dir, "moved"), "learning.epochs=2")
	noError(t, err)
	noError(t, os.Remove(filepath.Join(dir, "moved", "edges-1.csv")))
	nearRows(t, "the resumed run's prediction", 0, predict("moved"), want)

	// Under another seed the rule would draw other synapses.
	e := runner.NewExperiment()
	noError(t, e.Override("data.train=digits", "seed=7", "network.split=7", "network.load="+filepath.Join(dir, "moved"),
		"inference={schedule: sync, steps: 20, tolerance: 1e-6}", "inference.steps=500"))
	n, err := runner.Build(t.Context(), e)
	noError(t, err)
	defer n.Close()
	predicted, err := n.Predict(t.Context(), inputs)
	noError(t, err)
	nearRows(t, "the loaded model's prediction", 1e-3, predicted["y"], want)
	if err := run("other", false, "network.load="+filepath.Join(dir, "whole"), "network.nodes.h.connect.x.degree=5"); err == nil ||
		!strings.Contains(err.Error(), "degree 12") {
		t.Errorf("loading into another degree gave %v", err)
	}
}

func TestOnlySynapsesLearnOnAnySplit(t *testing.T) {
	var want runner.Parameters
	for _, split := range []int{30, 7} {
		e := runner.NewExperiment()
		noError(t, e.Override("data={train: iris}", "precision=float64", "learning={epochs: 2, rate: 0.05, weight_decay: 0.01}",
			"inference={schedule: sync, rate: 0.2, steps: 5, tolerance: 0}", "network.feedback=learned", fmt.Sprint("network.split=", split),
			`network.nodes=[{name: x}, {name: g, size: 9, parents: [x]}, {name: h, size: 30, parents: [g, h], connect: {g: {rule: small-world, degree: 3}}},
			{name: y, parents: [h]}]`))
		n, err := runner.Build(t.Context(), e)
		noError(t, err)
		defer n.Close()
		before, err := n.Parameters("h")
		noError(t, err)
		_, err = n.Train(t.Context(), runner.Options{})
		noError(t, err)
		got, err := n.Parameters("h")
		noError(t, err)
		for u, row := range got.Weights["h"] {
			if row[u] != 0 || got.Other["feedback.h"][u][u] != 0 || len(got.Weights["g"][u]) != 3 || slices.Equal(got.Weights["g"][u], before.Weights["g"][u]) {
				t.Fatalf("unit %d feeds itself by %v, and its weights from g went from %v to %v", u, row[u], before.Weights["g"][u], got.Weights["g"][u])
			}
		}
		if want.Weights == nil {
			want = got
		}
		nearRows(t, "the sparse weights", 1e-10, got.Weights["g"], want.Weights["g"])
		nearRows(t, "the recurrent weights", 1e-10, got.Weights["h"], want.Weights["h"])

		noError(t, n.SetParameters("h", before))
		if again, _ := n.Parameters("h"); !reflect.DeepEqual(again, before) || !reflect.DeepEqual(got.Sources, want.Sources) {
			t.Errorf("at split %d, the parameters that were set did not come back, or the sources differ", split)
		}
		before.Weights["h"][3][3] = 1
		if err := n.SetParameters("h", before); err == nil || !strings.Contains(err.Error(), "feeds itself") {
			t.Errorf("a weight on the diagonal gave %v", err)
		}
	}
}

// A large block keeps a transpose of its weights, and learns them in several tiles. A small one does neither.
func TestLargeAndSmallBlocksLearnAlike(t *testing.T) {
	var weights []runner.Rows
	for _, split := range []int{300, 60} {
		e := runner.NewExperiment()
		noError(t, e.Override("data={train: iris, limit: 90}", "precision=float64", "learning={epochs: 1, batch: 20, rate: 0.05}",
			"inference={schedule: sync, rate: 0.2, steps: 4, tolerance: 0}", fmt.Sprint("network.split=", split),
			`network.nodes=[{name: x}, {name: h, size: 300, parents: [x, h], connect: {h: {rule: random, degree: 50}}}, {name: y, parents: [h]}]`))
		n, err := runner.Build(t.Context(), e)
		noError(t, err)
		defer n.Close()
		_, err = n.Train(t.Context(), runner.Options{})
		noError(t, err)
		learned, err := n.Parameters("h")
		noError(t, err)
		weights = append(weights, learned.Weights["h"])
	}
	nearRows(t, "the weights", 1e-10, weights[0], weights[1])
}

func TestBadConnectionsNameTheirKey(t *testing.T) {
	for _, c := range [][3]string{
		{"{x: {}}", "h1.connect.x", "neither a rule nor a file"},
		{"{x: {rule: random}}", "h1.connect.x", "needs a degree"},
		{"{x: {rule: randm, degree: 2}}", "h1.connect.x.rule", `"random"`},
		{"{x: {rule: random, degree: 5}}", "h1.connect.x.degree", "use 1 to 4"},
		{"{x: {rule: random, degree: 2, rewire: 0}}", "h1.connect.x.rewire", "no effect with random"},
		{"{x: {rule: lattice, degree: 2}}", "h1.connect.x.degree", "no effect with lattice"},
		{"{x: {rule: lattice, file: a.csv}}", "h1.connect.x.rule", "remove one"},
		{"{x: {file: absent.csv}}", "h1.connect.x.file", "absent.csv"},
		{"{y: {rule: lattice}}", "h1.connect.y", "not a parent"},
	} {
		e := runner.NewExperiment()
		noError(t, e.Override("data.train=iris", "network.nodes.h1.connect="+c[0]))
		_, err := runner.Step(t.Context(), e)
		if err == nil || !strings.Contains(err.Error(), "network.adjust."+c[1]+":") || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s gave %v; want %s and %q", c[0], err, c[1], c[2])
		}
	}
}
