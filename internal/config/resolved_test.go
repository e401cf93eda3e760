package config

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/netbuild"
)

// digits is what a run finds in the built-in set of that name.
var digits = Source{Rows: 1437, Task: "classification", Normalize: "standard", Clamped: map[string]Clamp{
	"x": {Width: 64, Shape: []int{8, 8}}, "y": {Width: 10, Loss: "cross-entropy"},
}}

const onDigits = "data: {train: digits}"

func build(e *Experiment) (*Resolved, error) {
	r, err := Resolve(e)
	if err == nil {
		_, err = r.BuildGraph(digits)
	}
	return r, err
}

func runFile(e *Experiment) string {
	return string(must(must(build(e)).RunFile(Provenance{DataHash: "xxh64:1"})))
}

func convnet(overrides ...string) *Experiment {
	return must(must(Load("testdata/convnet.yaml")).Vary(overrides...))
}

func TestChoicesInGoAreNotMistakenForDefaults(t *testing.T) {
	e := parsed(onDigits, "algorithm=ipc")
	if steps := must(build(e)).ForNodes().Steps; steps != 20 {
		t.Errorf("ipc takes %d steps by default", steps)
	}
	for _, steps := range []int{0, 1000} {
		e.Inference.Steps = steps
		if got := must(build(e)).ForNodes().Steps; got != steps {
			t.Errorf("chose %d steps, and got %d", steps, got)
		}
	}
	e = parsed(onDigits, "network.kind=energy")
	e.Network.Activation = "silu"
	if r := must(build(e)); r.graph.Nodes[1].Activation != "silu" || r.Algorithm != "eqprop" {
		t.Errorf("got %s under %s", r.graph.Nodes[1].Activation, r.Algorithm)
	}
	expectSame(t, e, parsed(onDigits, "network.kind=energy", "network.activation=silu"))
}

func TestFieldsSetInGoAreChecked(t *testing.T) {
	for want, spoil := range map[string]func(e *Experiment){
		"inference.rate: -5 is out of range":      func(e *Experiment) { e.Inference.Rate = -5 },
		"inference.momentum: 7 is out of range":   func(e *Experiment) { e.Inference.Momentum = 7 },
		"inference.error_rate: 2 is out of range": func(e *Experiment) { e.Inference.ErrorRate = 2 },
		"network.hidden: 0 is out of range":       func(e *Experiment) { e.Network.Hidden = []int{3, 0} },
		"network.adjust.h1.worker: -1 is":         func(e *Experiment) { e.Network.Adjust = map[string]Node{"h1": {Worker: -1}} },
		"network.nodes.y.split: -1 is":            func(e *Experiment) { e.Network.Nodes = []Node{{Name: "y", Split: -1}} },
		"network.nodes.y.loss_weight: NaN is":     func(e *Experiment) { e.Network.Nodes = []Node{{Name: "y", LossWeight: math.NaN()}} },
		"network.nodes.y.learning_rate: -1 is":    func(e *Experiment) { e.Network.Nodes = []Node{{Name: "y", LearningRate: -1}} },
		"use one of post, pre":                    func(e *Experiment) { e.Network.Nodes = []Node{{Name: "y", Form: "sideways"}} },
		"use one of max, mean":                    func(e *Experiment) { e.Network.Nodes = []Node{{Name: "p", Pool: "average"}} },
		"simulation.edges.1.drop: 1 is":           func(e *Experiment) { e.Simulation.Edges = []Edge{{Drop: new(1.0)}} },
		"data.test_fraction: 1 is":                func(e *Experiment) { e.Data.TestFraction = new(1.0) },
		"data.validation_fraction: NaN is":        func(e *Experiment) { e.Data.ValidationFraction = math.NaN() },
		"data.limit: -1 is":                       func(e *Experiment) { e.Data.Limit = -1 },
		`data.task: unknown value "ranking"`:      func(e *Experiment) { e.Data.Task = "ranking" },
		`data.normalize: unknown value "z"`:       func(e *Experiment) { e.Data.Normalize = "z" },
		"data.train: no data":                     func(e *Experiment) { e.Data.Train = "" },
		"learning.typo: is not a key":             func(e *Experiment) { e.Learning.Own = map[string]float64{"typo": 1} },
		"not made by NewExperiment":               func(e *Experiment) { *e = Experiment{Data: e.Data} },
	} {
		e := parsed(onDigits)
		spoil(e)
		_, err := Resolve(e)
		expectRefusal(t, err, want)
	}
}

// A key for which 0 is a choice other than its default must have another way to be unset.
func TestNoChoiceLooksUnset(t *testing.T) {
	for _, key := range Keys() {
		e, err := NewExperiment().Vary(key.Name + "=0")
		if err != nil || !key.Numbers || key.Default == "`0`" || key.Name == "data.limit" { // where 0 means all
			continue
		}
		set := false
		eachValue(reflect.ValueOf(e).Elem(), "", func(string, slot) { set = true })
		if !set {
			t.Errorf("%s=0 passes for unset", key.Name)
		}
	}
}

func TestHiddenNodesOfAGraphInherit(t *testing.T) {
	g := must(build(convnet("network.hidden_loss_weight=100", "network.nodes.c2.loss_weight=3", "network.activation=tanh", "network.hidden_loss=huber"))).graph
	for i, want := range []netbuild.Node{
		{LossWeight: 100, Activation: "gelu", Loss: "huber"}, {LossWeight: 100, Activation: "tanh", Loss: "huber"},
		{LossWeight: 3, Activation: "gelu", Loss: "huber"}, {LossWeight: 100, Activation: "tanh", Loss: "huber"},
		{LossWeight: 1, Activation: "softmax", Loss: "cross-entropy"},
	} {
		if n := g.Nodes[i+1]; n.LossWeight != want.LossWeight || n.Activation != want.Activation || n.Loss != want.Loss {
			t.Errorf("%s has weight %v, %s and %s", n.Name, n.LossWeight, n.Activation, n.Loss)
		}
	}
	if weight := must(build(convnet("inference.rate=0.1"))).graph.Nodes[1].LossWeight; weight != 1 || !must(build(convnet())).graph.Nodes[1].AutoWeight {
		t.Errorf("the default weight is not auto, or under a numeric rate it is %v", weight)
	}
	_, err := build(convnet("network.form=pre"))
	expectRefusal(t, err, `override "network.form=pre": network.form: has no effect with function`)
	_, err = build(convnet("network.activation=silu", "network.nodes.p1.activation=tanh", "network.nodes.p2.activation=tanh"))
	expectRefusal(t, err, "network.activation: has no effect")
}

func TestKeysWithoutEffect(t *testing.T) {
	for _, accepted := range []string{
		"inference.error_rate=0.5 inference.dual_rate=1", "algorithm=ipc inference.beta=1 inference.nudge=fixed", "simulation.delay=0",
		"algorithm=bp inference={error_rate:\t0.1,nudged_steps:\t3,schedule:\tsync,staleness:\t2}", "data.train= data.inline.x=[[1]] data.normalize=none data.test_fraction=0.2",
	} {
		must(Resolve(parsed(onDigits, strings.Split(accepted, " ")...)))
	}
	for _, refused := range []string{
		"inference.error_rate=0.1", "inference.nudged_steps=3", "algorithm=ipc inference.beta=2", "algorithm=epc inference.staleness=1",
		"simulation.delay=1", "runtime=simulated workers=1", "data.inline_test.x=[[1]]", "data.train= data.inline.x=[[1]] data.header=0",
	} {
		overrides := strings.Fields(refused)
		_, err := Resolve(parsed(onDigits, overrides...))
		expectRefusal(t, err, "has no effect")
		expectRefusal(t, err, overrides[len(overrides)-1][:9])
	}
}

func TestAnOverrideDerivesTheRestAnew(t *testing.T) {
	for _, base := range []*Experiment{parsed(onDigits), convnet(), convnet("network.hidden_loss_weight=100"), parsed(onDigits, "inference.steps=1000")} {
		choices := []string{"network.kind=energy", "network.hidden_loss_weight=7"}
		for _, name := range algorithm.Names() {
			choices = append(choices, "algorithm="+name)
		}
		for _, first := range choices {
			before := must(base.Vary(first))
			if _, err := build(before); err != nil {
				continue
			}
			file := runFile(before)
			if again := runFile(parsed(file)); again != file {
				t.Fatalf("%s\nran again as\n%s", file, again)
			}
			flat := must(build(before)).Settings()
			expectSame(t, must(build(flat)).Settings(), flat)
			for _, second := range choices {
				if _, err := build(must(before.Vary(second))); err == nil && runFile(parsed(file, second)) != runFile(must(before.Vary(second))) {
					t.Fatalf("%s after %s gave\n%s", second, first, runFile(parsed(file, second)))
				}
			}
		}
	}
}

// The file stands for one from a release with other defaults. Its chosen_hash must hold in every later release.
func TestRecordedValuesOutlastTheDefaults(t *testing.T) {
	const file = "testdata/other-defaults.yaml"
	recorded := func(e *Experiment) bool {
		r := must(build(e))
		steps, weight := r.Inference.Steps == 77, r.graph.Nodes[1].LossWeight == 9
		if steps != weight {
			t.Errorf("got %d steps and the weight %v", r.Inference.Steps, r.graph.Nodes[1].LossWeight)
		}
		return steps
	}
	e := must(Load(file))
	resumed, _, _ := LoadRun(file)
	if !recorded(e) || !recorded(must(e.Vary("seed=3", "workers=2"))) || !recorded(must(resumed.Vary("learning.epochs=20"))) {
		t.Error("the recorded values were not used")
	}
	text := must(os.ReadFile(file))
	must(0, must(build(must(resumed.Vary("learning.epochs=20")))).CheckSameRun(text, Provenance{DataHash: "xxh64:1"}))
	expectRefusal(t, must(build(must(resumed.Vary("network.nodes.h.loss_weight=1")))).CheckSameRun(text, Provenance{}), "network.nodes.h.loss_weight: the run began")
	if e.Algorithm = "pc-e"; recorded(e) {
		t.Error("a change in Go kept the recorded values")
	}
}

func TestAnEditedValueIsChosen(t *testing.T) {
	file := runFile(convnet())
	edited := strings.Replace(strings.Replace(file, "steps: 1000", "steps: 5", 1), "loss_weight: auto", "loss_weight: 4", 1)
	expectSame(t, parsed(edited), convnet("inference.steps=5", "network.nodes.c1.loss_weight=4"))
	edited = strings.Replace(runFile(parsed(onDigits, "algorithm=z-il")), "algorithm: z-il", "algorithm: pc", 1)
	if got := runFile(parsed(edited)); got != runFile(parsed(onDigits, "algorithm=pc")) {
		t.Errorf("got %s", got)
	}
}

func TestFilesOfTheFirstRelease(t *testing.T) {
	load := func(name string, overrides ...string) (*Resolved, Provenance) {
		file := filepath.Join("../../runner/released/testdata", name, "experiment.yaml")
		_, provenance, _ := LoadRun(file)
		return must(Resolve(must(must(Load(file)).Vary(overrides...)))), provenance
	}
	if r, _ := load("z-il", "algorithm=pc"); r.Inference.Rate != Auto || r.Inference.Steps != 1000 || !r.Detects() || r.Network.HiddenLossWeight != float64(Auto) {
		t.Errorf("pc kept z-il's settings: %+v", r.Inference)
	}
	if r, p := load("chain", "algorithm=ipc"); r.Inference.Steps != 20 || r.Detects() || r.Learning.Rate != 0.01 || p.DataHash != "xxh64:1aceee45b1f327a9" {
		t.Errorf("got %+v and %+v, from the data %s", r.Inference, r.Learning, p.DataHash)
	}
	if _, p := load("inline"); p.Inline["x"].Width == 0 {
		t.Errorf("got %+v", p.Inline)
	}
	if _, p := load("loaded"); !strings.HasPrefix(p.StartHash, "sha256:") {
		t.Errorf("got %q", p.StartHash)
	}
}

func init() {
	own := *algorithm.Find("pc")
	own.Name, own.Keys = "decaying", []algorithm.Key{{Name: "learning.decay", Meaning: "How fast a trace fades.", Default: 0.9, Range: "[0, 1)"}}
	must(0, algorithm.Register(own))
}

func TestAnAlgorithmsOwnKey(t *testing.T) {
	e := parsed(onDigits + "\nalgorithm: decaying")
	inGo := must(e.Vary())
	inGo.Learning.Own = map[string]float64{"decay": 0.25}
	for want, e := range map[float64]*Experiment{0.9: e, 0: must(e.Vary("learning.decay=0")), 0.25: inGo, 0.5: parsed(runFile(must(e.Vary("learning={decay: 0.5}"))))} {
		if got, ok := must(build(e)).ForNodes().Own["learning.decay"]; !ok || got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	_, err := e.Vary("learning.decay=1")
	expectRefusal(t, err, "use a number from 0 to below 1")
	_, err = Resolve(must(inGo.Vary("algorithm=pc")))
	expectRefusal(t, err, "learning.decay: has no effect unless the algorithm is decaying")
	expectRefusal(t, must(build(inGo)).CheckSameRun([]byte(runFile(e)), Provenance{}), "learning.decay: the run began")
	listed := slices.ContainsFunc(Keys(), func(k Key) bool { return k.Name == "learning.decay" && k.Default == "`0.9`" })
	if !listed || !strings.Contains(string(must(Schema())), "How fast a trace fades.") || !strings.Contains(runFile(e), "  decay: 0.9\n") {
		t.Error("the key is not in Keys, the schema and experiment.yaml")
	}
}
