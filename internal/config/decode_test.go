package config

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func parsed(text string, overrides ...string) *Experiment {
	return must(must(Parse([]byte(text), "f")).Vary(overrides...))
}

func expectSame(t *testing.T, got, want *Experiment) {
	t.Helper()
	if got, want := string(Format(got)), string(Format(want)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func expectRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestFormsOfOneDocument(t *testing.T) {
	want := NewExperiment()
	want.Seed, want.Learning.Rate, want.Data.Target = 1<<64-1, 1e-3, []string{"y"}
	want.Network.Nodes = []Node{{Name: "a", Size: 1000}, {Name: "b", Size: 1000}}
	const compact = `{"seed":18446744073709551615,"learning":{"rate":1E-3},"data":{"target":["y"]},` +
		`"network":{"nodes":[{"name":"a","size":1000},{"name":"b","size":1000}]}}`
	for _, text := range []string{
		"seed: 18446744073709551615\nlearning:\n  rate: 1e-3\ndata:\n  target: y\nnetwork:\n  nodes:\n  - name: a\n    size: 1e3\n  - name: b\n    size: 01000\n",
		"\uFEFF---\r\nseed: 18446744073709551615\r\nlearning: {rate: .001}\r\ndata: {target: [y]}\r\nnetwork: {nodes: [&a {name: a, size: 1000}, {<<: *a, name: b}]}",
		"%YAML 1.2\n---\n" + compact, compact,
		"\t" + strings.NewReplacer(",", ",\n\t\t", "{", "{\n\t").Replace(compact),
	} {
		expectSame(t, parsed(text), want)
	}
}

func TestJSONEscapes(t *testing.T) {
	if got := parsed(`{"data": {"train": "a\/\ud83d\ude00\\ud83d"}}`).Data.Train; got != `a/😀\ud83d` {
		t.Errorf("got %q", got)
	}
}

func TestMergesAreShallowAndTheFirstCountsMost(t *testing.T) {
	nodes := parsed(`network:
  nodes:
    - &a {name: a, size: 1, activation: tanh}
    - &b {name: b, size: 2, loss: huber}
    - {name: c, <<: [*a, *b]}`).Network.Nodes
	if want := (Node{Name: "c", Size: 1, Activation: "tanh", Loss: "huber"}); !reflect.DeepEqual(nodes[2], want) {
		t.Errorf("got %+v", nodes[2])
	}
	expectSame(t, parsed("<<: {seed: 2, learning: {rate: 5, epochs: 3}}\nlearning: {rate: 7}"), parsed("{seed: 2, learning: {rate: 7}}"))
}

func TestLongListsAreWithinTheLimits(t *testing.T) {
	text := "network:\n nodes:\n" + strings.Repeat(" - name: a\n   weights:\n# note\n     x:\n     - [1]\n", 3000)
	if got := len(parsed(text).Network.Nodes); got != 3000 {
		t.Errorf("got %d nodes", got)
	}
}

func TestRefusedText(t *testing.T) {
	bomb := fmt.Sprintf("data: {target: [&r %s%s]}", strings.Repeat("a", 1<<18), strings.Repeat(", *r", 3000))
	merges := "network:\n adjust:\n  a0: &a0 {size: 1}\n"
	for i := range 30 {
		merges += fmt.Sprintf("  a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i+1, i)
	}
	for _, c := range []struct{ text, want string }{
		{"seed: 1\nruntme: 2", `f:2: runtme: unknown key; did you mean "runtime"?`},
		{"network:\n nodes:\n - name: a\n   size: 1.5", `f:4: network.nodes.a.size: got "1.5"; write a whole number from 1 up`},
		{"seed: -1", "from 0 up"},
		{"learning: {rate: .nan}", "a number above 0"},
		{"learning: {rate: NaN}", "a number above 0"},
		{"learning: {rate: 1e999}", "a number above 0"},
		{"learning: {rate: '1'}", "the quoted text"},
		{"learning: {rate: 0}", "learning.rate: 0 is out of range"},
		{"inference: {error_rate: 0}", "use a number between 0 and 2"},
		{"inference: {rate: -1}", "use auto, or a number above 0"},
		{fmt.Sprint("inference: {steps: ", Unset, "}"), "out of range"},
		{"network: {hidden: [1, null]}", "got no value"},
		{"seed: 1\nseed: 2", "f:2: not valid YAML"},
		{"[1]", "got a list"},
		{"seed: 1\n---\nseed: 2", "a second YAML document"},
		{"network: {nodes: &p [*p]}", "got a list"},
		{"network: {nodes: [&p {<<: *p}]}", "inside its own anchor"},
		{"network: *p", "define it with &"},
		{"seed: !!int 1", "tags are not supported"},
		{"seed: 1\nworkers: [a\nruntime: live", "f:2: not valid YAML"},
		{"{\n\"seed\": 1,\n\"rat\": [\n]}", "f:3: rat: unknown key"},
		{`{"seed": 1, "seed": 2}`, "already on line 1"},
		{"data: {inline: {a: [1, 2]}}", "a list in brackets"},
		{"workers: " + strings.Repeat("[", 20000), "nested too deeply"},
		{strings.Repeat("- ", 20000), "nested too deeply"},
		{strings.Repeat("- ", 1000), "got a list"},
		{"network:\n\tform: pre", "f:2: this line is indented with a tab"},
		{strings.Repeat("k", 1000) + ": 1", "a key is longer"},
		{strings.Repeat(" ", maxBytes+1), "larger than 64 MiB"},
		{strings.Repeat(",", maxMarks+1), "commas, colons"},
		{bomb, "aliases expand"},
		{merges, "aliases expand"},
		{"seed: 1\nnetwork:\n\u00a0\u00a0form: pre", "f:3: there is a no-break space"},
		{"seed: 1\nnetwork: {form:\u00a0pre}", "f:2: network: there is a no-break space"},
		{"network:\n  form: pre\u00a0\n", "f:2: network.form: there is a no-break space"},
		{"Here is the file:\n\n```yaml\nseed: 1\n```", "f:3: this line is a Markdown fence"},
	} {
		_, err := Parse([]byte(c.text), "f")
		expectRefusal(t, err, c.want)
	}
}

func TestPastedTextIsNamed(t *testing.T) {
	for file, want := range map[string]string{
		"tab-indent.yaml": ":8: this line is indented with a tab",
		"nbsp-key.yaml":   "there is a no-break space",
		"fenced.yaml":     ":1: this line is a Markdown fence",
	} {
		_, err := Load("testdata/" + file)
		expectRefusal(t, err, want)
	}
}

func TestAnEmptyValueIsUnset(t *testing.T) {
	expectSame(t, must(Load("testdata/empty-activation.yaml")), parsed("{data: {train: iris}, network: {hidden: [8]}}"))
	for _, key := range Keys() {
		if !strings.Contains(key.Name, "NAME") {
			expectSame(t, parsed("", key.Name+"="), NewExperiment())
		}
	}
	set := "{network: {hidden: [], activation: tanh}, inference: {steps: 0}, learning: {rate: 1}}"
	expectSame(t, parsed(set, "network.hidden=", "network.activation=", "inference.steps=", "learning="), NewExperiment())
}

func TestOverridesAndOrigins(t *testing.T) {
	e := parsed("data: {ignore: [n]}\nnetwork:\n nodes:\n - name: a\n   size: 1\n - name: b\n",
		"network.nodes.b.size=7", "network.nodes.b.weights.x=[[1e-3]]", "data.train=a #1: b", "data.ignore=")
	expectSame(t, e, parsed("{data: {train: 'a #1: b'}, network: {nodes: [{name: a, size: 1}, {name: b, size: 7, weights: {x: [[0.001]]}}]}}"))
	for key, where := range map[string]string{
		"network.nodes.a.size": "f:5", "network.nodes.a.bias": "f:4", "network.nodes.b.size": `override "network.nodes.b.size=7"`, "seed": "f",
	} {
		expectRefusal(t, must(Resolve(e)).Refuse(key, "no"), where+": "+key+": no")
	}
}

func TestFormatIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.StringN(1, 20, -1), rapid.SampledFrom([]string{"y", "No", "null", "~", "1e3", "<<", "a: b", "\u00a0"}))
		e, name, number := NewExperiment(), text.Draw(t, "name"), rapid.Float64().Draw(t, "number")
		e.Data.Train, e.Data.Inline = name, map[string]Rows{name: {{number}}}
		e.Network.Nodes = []Node{{Name: name, Parents: []string{name}, Bias: Bias{Values: []float64{number}}}, {Bias: Bias{Off: true}}}
		e.Network.Adjust = map[string]Node{name: {Phi: name, Weights: e.Data.Inline}}
		e.Inference.Rate, e.Inference.Staleness, e.Inference.Steps, e.Workers.Addresses = Auto, Unbounded, 0, []string{name}
		e.Simulation.Edges = []Edge{{Delay: new(0.0)}, {}}
		back, err := Parse(Format(e), "f")
		if err != nil {
			t.Fatal(err)
		}
		back.origins = e.origins
		if !reflect.DeepEqual(back, e) {
			t.Fatalf("%s came back as %+v", Format(e), back)
		}
	})
}

// YAML 1.1, and so PyYAML, needs a point and a signed exponent.
func TestNumbersAreWrittenForYAML11(t *testing.T) {
	for number, want := range map[float64]string{1e-5: "1.0e-05", 2.5e-7: "2.5e-07", 1e21: "1.0e+21", 100: "100", math.Inf(1): "null"} {
		if got := formatNumber(number); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("network: {nodes: [&a {name: a, weights: {x: [[1]]}}, {<<: *a}]}\nruntime: |\n  text\nprovenance: {derived: {seed: 1}}")
	f.Fuzz(func(t *testing.T, text string) {
		e, err := Parse([]byte(text), "f")
		if err == nil {
			_, err = Resolve(e)
		}
		if err != nil && !strings.HasPrefix(err.Error(), "f") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
