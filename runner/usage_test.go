package runner

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUsageCountsTrainingAlone(t *testing.T) {
	// Worker 1 holds x and h1. Evaluation, checkpoints and the model would add several times these bytes.
	const units, batches, steps, epochs = 500, 2, 3, 2
	n := start(t, "data.train=digits", "data.limit=80", "network.hidden=[500]", "learning.batch=40", "learning.epochs=2", "workers=2",
		"inference={schedule: sync, tolerance: 0, steps: 3}", "network.nodes.x.worker=1", "network.nodes.h1.worker=1", "network.nodes.y.worker=2")
	must(n.Step(t.Context()))
	dir := t.TempDir()
	result := must(n.Train(t.Context(), Options{Out: dir}))
	if len(result.Workers) != 2 {
		t.Fatalf("the workers are %+v", result.Workers)
	}
	blocks := func(bytes uint64) float64 { return float64(bytes) / float64(4*units*result.Samples) }
	first, second := result.Workers[0], result.Workers[1]
	// The prediction goes first, and then a value for each step.
	if math.Abs(blocks(first.BytesSent)-(steps+1)) > 0.1 || math.Abs(blocks(second.BytesReceived)-(steps+1)) > 0.1 {
		t.Errorf("a batch sent %.2f blocks, and %.2f arrived; want %d", blocks(first.BytesSent), blocks(second.BytesReceived), steps+1)
	}
	for _, w := range result.Workers {
		if trips := float64(w.RoundTrips) / (batches * epochs); trips < steps+1 || trips > steps+5 || w.BusySeconds <= 0 || w.IdleSeconds <= 0 {
			t.Errorf("%v round trips a batch, in %+v", trips, w)
		}
	}
	if page := must(os.ReadFile(filepath.Join(dir, "report.html"))); !strings.Contains(string(page), "<td>"+second.Name+"</td>") {
		t.Error("the report has no row for the second worker")
	}
}
