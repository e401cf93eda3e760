package runner_test

import (
	"encoding/json"
	"os"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/runner"
)

// testdata/pytorch/make.py has written the files.
func TestConvnetFromPyTorchPredictsTheSame(t *testing.T) {
	const nodes = `network.nodes=[{name: y, parents: [h]}, {name: x, shape: [2, 8, 8]},
  {name: c1, parents: [x], function: conv, channels: 3, padding: 1, activation: gelu-erf},
  {name: p1, parents: [c1], function: pool},
  {name: h, parents: [p2], size: 5, activation: gelu},
  {name: c2, parents: [p1], function: conv, channels: 4, kernel: 2, activation: hard-sigmoid-wide},
  {name: p2, parents: [c2], function: pool, pool: mean, stride: 1}]`
	var rows map[string]runner.Rows
	text, err := os.ReadFile("testdata/pytorch/rows.json")
	succeeds(t, err)
	succeeds(t, json.Unmarshal(text, &rows))
	for _, names := range []string{"sequential", "by-name", "by-shape"} {
		e := modelExperiment(t, nodes, "precision=float64", "network.load=testdata/pytorch/"+names+".safetensors")
		e.Data.Inline = rows
		n, err := runner.Build(t.Context(), e)
		succeeds(t, err)
		got, err := n.Predict(t.Context(), map[string]runner.Rows{"x": rows["x"]})
		n.Close()
		succeeds(t, err)
		for r, want := range rows["y"] {
			if !floats.EqualApprox(got["y"][r], want, 1e-12) {
				t.Errorf("%s: got %v, want %v", names, got["y"][r], want)
			}
		}
	}
}
