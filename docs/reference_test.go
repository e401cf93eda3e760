// Package docs holds the tests that keep the manual true.
package docs

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/settle-sim/settle/runner"
)

var update = flag.Bool("update", false, "rewrite the schema and the tables of keys")

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func read(path string) string {
	return strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n")
}

var (
	generated = regexp.MustCompile(`(?s)<!-- keys of (.+?) -->.*?<!-- end -->`)
	pageName  = regexp.MustCompile(`docs/(([a-z-]+)\.md(#[a-z-]+)?)`)
)

func table(section string) string {
	prefix := strings.TrimPrefix(section+".", "the experiment.")
	text := "<!-- keys of " + section + " -->\n\n| Key | Default | Meaning |\n| --- | --- | --- |\n"
	for _, key := range runner.Keys() {
		name, inside := strings.CutPrefix(key.Name, prefix)
		if !inside || strings.Contains(name, ".") {
			continue
		}
		meaning := pageName.ReplaceAllString(key.Meaning, "[$2]($1)")
		if key.Section {
			meaning += " See [below](#" + name + ")."
		}
		if len(key.Choices) > 0 && !key.Numbers {
			lead, tail := "One of", ""
			if key.Files {
				lead = "Built in:"
			} else if key.Formulas {
				tail = ", or a [formula](formulas.md)"
			}
			meaning += fmt.Sprintf(" %s `%s`%s.", lead, strings.Join(key.Choices, "`, `"), tail)
		}
		if key.Range != "" {
			meaning += " " + strings.ToUpper(key.Range[:1]) + key.Range[1:]
			if len(key.Choices) > 0 {
				meaning += ", or `" + key.Choices[0] + "`"
			}
		}
		text += fmt.Sprintf("| `%s` | %s | %s |\n", name, key.Default, strings.TrimSuffix(meaning, "."))
	}
	return text + "\n<!-- end -->"
}

func TestReferenceIsCurrent(t *testing.T) {
	page := generated.ReplaceAllStringFunc(read("experiments.md"), func(block string) string {
		return table(generated.FindStringSubmatch(block)[1])
	})
	for path, want := range map[string]string{"experiments.md": page, "experiment.schema.json": string(must(runner.Schema())) + "\n"} {
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
				t.Fatal(err)
			}
		} else if read(path) != want {
			t.Errorf("docs/%s is stale; run go generate ./internal/config", path)
		}
	}
	for _, key := range runner.Keys() {
		if key.Meaning == "" {
			t.Errorf("%s has no description; give its field a comment", key.Name)
		}
		if key.Section && !strings.Contains(page, "<!-- keys of "+key.Name+" -->") {
			t.Errorf("docs/experiments.md has no table for %s", key.Name)
		}
	}
}

// A refusal lists the choices that a run knows, which must be those that the reference gives.
func TestChoicesAreTheRuns(t *testing.T) {
	words := regexp.MustCompile(`[a-z][a-z0-9-]*`)
	for _, key := range runner.Keys() {
		if len(key.Choices) == 0 || key.Files || key.Formulas || key.Numbers {
			continue
		}
		e := runner.NewExperiment()
		name := strings.NewReplacer("events.NAME", "events.1", "NAME", "h1").Replace(key.Name)
		if err := e.Override("data.train=iris", "runtime=simulated", "simulation.events=[{do: pause, nodes: h1}]", name+"=??????????"); err != nil {
			t.Fatal(err)
		}
		_, err := runner.Step(t.Context(), e)
		_, fix, _ := strings.Cut(fmt.Sprint(err), "; ")
		known := slices.DeleteFunc(words.FindAllString(fix, -1), func(word string) bool {
			return slices.Contains([]string{"use", "choose", "one", "of", "or"}, word)
		})
		given := key.Choices
		if strings.HasSuffix(fix, "…") { // a long list is cut short
			given = given[:min(len(known), len(given))]
		}
		if !slices.Equal(slices.Sorted(slices.Values(known)), slices.Sorted(slices.Values(given))) {
			t.Errorf("%s: the reference has %v, but a run says: %v", key.Name, key.Choices, err)
		}
	}
}

func TestSchema(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(must(runner.Schema()))))); err != nil {
		t.Fatal(err)
	}
	schema := must(compiler.Compile("schema.json"))
	validate := func(text string) error {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(document)
	}

	good := []string{
		"data: {target: 3, ignore: [id, 2]}", "inference: {rate: auto, staleness: unbounded}", "workers: [a:1, b:2]",
		"network: {loss: (a-b)^4, adjust: {h1: {bias: [1, 2]}}}", "simulation: {edges: [{between: [h1, h2], delay: 40}]}",
		"simulation: {delay: {distribution: pareto, mean: 3, shape: 1.5}, slow: {h1: 2, h2: {distribution: exponential, mean: 2}}}",
	}
	builtIn := must(filepath.Glob("../experiments/*.yaml"))
	if len(builtIn) == 0 {
		t.Fatal("found no built-in experiment")
	}
	for _, path := range builtIn {
		good = append(good, read(path))
	}
	for _, text := range []string{"data: {train: iris}", read("../experiments/thesis.yaml")} { // as a run writes them
		out, e := t.TempDir(), must(runner.Parse([]byte(text), "mine.yaml"))
		e.Learning.Epochs = 1
		must(runner.Run(t.Context(), e, runner.Options{Out: out}))
		good = append(good, read(filepath.Join(out, "experiment.yaml")))
	}
	for _, text := range good {
		must(runner.Parse([]byte(text), "mine.yaml"))
		if err := validate(text); err != nil {
			t.Errorf("%s\n%v", text, err)
		}
	}
	for _, text := range []string{
		"learning: {epocs: 5}", "algorithm: hebb", "learning: {epochs: 1.5}", "learning: {rate: 0}", "inference: {rate: fast}",
		"network: {nodes: [{name: h, activation: than}]}", "network: {adjust: {h1: {sise: 3}}}", "network: {hidden: 8}", "seed: -1",
	} {
		if validate(text) == nil {
			t.Errorf("the schema accepts %s", text)
		}
	}
}
