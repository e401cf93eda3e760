package runner

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/tensor"
)

// Public files, as their owners saved them, are read as their manifest says and train with default settings.
// The larger ones train only if SETTLE_TRAIN_WILD is set.
func TestWildFiles(t *testing.T) {
	const folder = "../../shared/data/wild"
	text, err := os.ReadFile(filepath.Join(folder, "manifest.json"))
	if err != nil {
		t.Skip("no public tables beside the checkout")
	}
	var files []struct {
		File, Task    string
		Target        json.RawMessage // a name or a number
		Rows, Classes int
	}
	must(0, json.Unmarshal(text, &files))
	for _, file := range files {
		t.Run(file.File, func(t *testing.T) {
			e := must(NewExperiment().Vary("data.train="+filepath.Join(folder, file.File), fmt.Sprintf("data.target=%s", file.Target)))
			if d := must(Describe(t.Context(), e)); d.Rows != file.Rows || d.Classes != file.Classes || d.Task != file.Task {
				t.Fatalf("got %d rows, %d classes and %s; want %+v", d.Rows, d.Classes, d.Task, file)
			}
			if os.Getenv("SETTLE_TRAIN_WILD") == "" && file.Rows > 200 {
				return
			}
			data := must(openData(t.Context(), must(config.Resolve(e)))).file
			y, rows := data.Preprocessing.Of(dataset.Output), make([]int, data.Test.Len())
			for r := range rows {
				rows[r] = r
			}
			targets := tensor.New[float64](len(rows), y.Width())
			dataset.Fill(data.Test, 1, rows, &targets)
			shares := make([]float64, y.Width())
			for i, v := range targets.Data {
				shares[i%len(shares)] += v / float64(len(rows))
			}
			// No constant does better on the test rows than their own mean or commonest class.
			got := must(Run(t.Context(), e, Options{})).Test
			score, constant := got.Accuracy, slices.Max(shares)
			if file.Classes == 0 {
				score, constant = -got.RMSE, -stat.PopStdDev(targets.Data, nil)*y.Scaling(0).Scale
			}
			if t.Logf("%.4g against %.4g", score, constant); !(score > constant) {
				t.Error("a constant predicts as well")
			}
		})
	}
}
