package trial

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAWorkerTakesNoPathFromATrial(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	g := new(inbox)
	for _, text := range []string{
		"data: {train: my.csv}", "data: {train: mnist}", "data: {test: my.csv}", "network: {load: m.safetensors}",
		"credentials: keys", "workers: 2", "workers: hosts.txt", "network: {adjust: {h1: {connect: {x: {file: edges.csv}}}}}",
	} {
		if _, err := g.admit(&order{}, []byte(text)); err == nil {
			t.Errorf("%s was admitted", text)
		}
	}
	outside := filepath.Join(t.TempDir(), "my.csv")
	for _, p := range []sentFile{{0, "my.csv"}, {0, "mnist"}, {1, ".."}, {1, "../../my.csv"}, {1, outside}} {
		for _, o := range []order{{Train: p}, {Test: p}, {Load: p}} {
			if _, err := g.admit(&o, nil); err == nil {
				t.Errorf("%+v was admitted", o)
			}
		}
		if _, err := g.admit(&order{Edges: []sentFile{p}}, []byte("network: {nodes: [{name: h, connect: {x: {file: sent}}}]}")); err == nil {
			t.Errorf("%+v was admitted for edges", p)
		}
		if g.store(p, []byte("a")) == nil {
			t.Errorf("%+v was stored", p)
		}
	}
	sent := sentFile{1, "my.csv"}
	if err := g.store(sent, []byte("a")); err != nil {
		t.Fatal(err)
	}
	trial, err := g.admit(&order{Train: sent}, []byte("seed: 1"))
	if err != nil {
		t.Fatal(err)
	}
	if text, err := os.ReadFile(trial.Experiment.Data.Train); string(text) != "a" {
		t.Errorf("the trial's data is %q (%v)", text, err)
	}
}
