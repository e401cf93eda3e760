package cli

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestEveryCommandHasExamplesAndARow(t *testing.T) {
	reference, err := os.ReadFile("../../docs/experiments.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, command := range newRoot(io.Discard).Commands() {
		if command.Short == "" || !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("%s lacks a summary or an example of itself", command.CommandPath())
		}
		if !strings.Contains(string(reference), "| `"+command.CommandPath()) {
			t.Errorf("docs/experiments.md has no row for %s", command.CommandPath())
		}
	}
}

func TestCompletion(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"mine.yaml", "mine.csv"} {
		if err := os.WriteFile(name, nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	// The last word is cobra's directive: 0 lets the shell offer files, 4 does not, 6 also adds no space, 16 is folders.
	for line, want := range map[string]string{
		"sc":                                  "schema :4",
		"run dig":                             "digits :4",
		"run min":                             "mine.yaml :4",
		"run da":                              "data. :6",
		"study stal":                          "staleness :4",
		"loss hu":                             "huber :4",
		"step iris learning.w":                "learning.warmup= learning.weight_decay= :6",
		"run iris inference.schedule=":        "inference.schedule=async inference.schedule=sync inference.schedule=waves :4",
		"run iris inference.rate=":            "inference.rate=auto :4",
		"run iris algorithm=pc,b":             "algorithm=pc,bp :4",
		"run iris network.nodes.h1.loss_":     "network.nodes.h1.loss_weight= :6",
		"run iris network.nodes.h1.form=pr":   "network.nodes.h1.form=pre :4",
		"run data.train=mine.c":               "data.train=mine.csv :4",
		"run data.train=wi":                   "data.train=wine :4",
		"run iris nothing.at.all=":            ":4",
		"run --out ":                          ":16",
		"run --resume runs/mine learning.epo": "learning.epochs= :6",
	} {
		var out strings.Builder
		root := newRoot(&out)
		root.SetErr(io.Discard)
		root.SetArgs(append([]string{"__completeNoDesc"}, strings.Split(line, " ")...))
		if err := root.Execute(); err != nil {
			t.Fatal(err)
		}
		if got := strings.Fields(out.String()); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q completes to %v, want %s", line, got, want)
		}
	}
}
