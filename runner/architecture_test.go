package runner_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/settle-sim/settle/runner"
)

const irisRows = "released/testdata/iris-rows.csv"

func editFile(t *testing.T, path, old, replacement string) {
	t.Helper()
	text, err := os.ReadFile(path)
	succeeds(t, err)
	if !bytes.Contains(text, []byte(old)) {
		t.Fatalf("%s has no %q", path, old)
	}
	succeeds(t, os.WriteFile(path, bytes.Replace(text, []byte(old), []byte(replacement), 1), 0o600))
}

func copyOfReleased(t *testing.T, name string) string {
	t.Helper()
	dir := t.TempDir()
	succeeds(t, os.CopyFS(dir, os.DirFS(filepath.Join("released/testdata", name))))
	return dir
}

func loadedLoss(t *testing.T, overrides ...string) float64 {
	t.Helper()
	n, err := runner.Build(t.Context(), modelExperiment(t, overrides...))
	succeeds(t, err)
	defer n.Close()
	score, err := n.Evaluate(t.Context())
	succeeds(t, err)
	return score.Loss
}

func TestLoadTakesTheModelsArchitecture(t *testing.T) {
	const (
		graph = "network.nodes=[{name: x}, {name: y, parents: [x, h], loss: cross-entropy}, {name: h, size: 3, parents: [x]"
		image = "network.nodes=[{name: x, shape: [1, 2, 2]}, {name: y, parents: [p]}, " +
			"{name: c, parents: [x], function: conv, channels: 2, padding: 1}, {name: p, parents: [c], function: pool"
	)
	for _, c := range []struct {
		model, agreeing []string
		against, key    string
	}{
		{[]string{"network={hidden: [5, 5], activation: sigmoid}"}, []string{"network.hidden=[5, 5]"}, "network.activation=silu", "network.activation"},
		{[]string{"network={hidden: [5, 5], scaling: mupc}"}, []string{"algorithm=bp"}, "network.scaling=standard", "network.scaling"},
		{[]string{"network={hidden: [5], form: pre}"}, []string{"network.split=2"}, "network.form=post", "network.form"},
		{[]string{"network={hidden: [5], kind: energy}"}, []string{"network.kind=energy"}, "network.kind=predictive", "network.kind"},
		{[]string{"network.hidden=[5, 5]"}, []string{"network.hidden_loss_weight=3"}, "network.residual=true", "network.residual"},
		{[]string{"network.hidden=[5]"}, []string{"algorithm=z-il"}, "network.loss=squared", "network.loss"},
		{
			[]string{"network.hidden=[5]", "network.nodes.h1.activation=tanh"},
			[]string{"network.nodes.h1.loss_weight=3"},
			"network.nodes.h1.activation=relu", "h1.activation",
		},
		{[]string{graph + ", activation: tanh}]"}, []string{graph + "}]"}, "network.activation=relu", "network.activation"},
		{[]string{graph + ", activation: tanh}]"}, []string{"network.hidden_loss_weight=3"}, "network.nodes.h.activation=relu", "h.activation"},
		{[]string{image + ", pool: mean}]"}, []string{image + "}]"}, image + ", pool: max}]", "p.pool"},
		{[]string{"data={task: density, ignore: species}"}, nil, "", ""},
	} {
		t.Run(c.key, func(t *testing.T) {
			saved := trainModel(t, append(c.model, "data.train=iris")...)
			alone := filepath.Join(t.TempDir(), "copy.safetensors")
			succeeds(t, os.Rename(filepath.Join(saved.Out, "model.safetensors"), alone))
			load := []string{"data.train=iris", "network.load=" + alone}
			if c.against == "" {
				load = append(load, "data.ignore=species")
			}
			for _, more := range [][]string{nil, c.agreeing} {
				if got := loadedLoss(t, slices.Concat(load, more)...); math.Abs(got-saved.Test.Loss) > 1e-5 {
					t.Errorf("with %q the loss is %v, want %v", more, got, saved.Test.Loss)
				}
			}
			if c.against != "" {
				_, err := runner.Build(t.Context(), modelExperiment(t, append(load, c.against)...))
				isRefusal(t, err, c.key, "model of network.load")
			}
			_, err := runner.Resume(t.Context(), trainModel(t, load...).Out, "learning.epochs=2")
			succeeds(t, err)
		})
	}
}

func TestFirstFormatTakesItsArchitectureFromItsFolder(t *testing.T) {
	dir := copyOfReleased(t, "mupc-ipc")
	var summary struct{ Test struct{ Loss float64 } }
	text, err := os.ReadFile(filepath.Join(dir, "summary.json"))
	succeeds(t, err)
	succeeds(t, json.Unmarshal(text, &summary))
	for _, path := range []string{dir, filepath.Join(dir, "model.safetensors")} {
		if got := loadedLoss(t, "data.train=iris", "network.load="+path); math.Abs(got-summary.Test.Loss) > 1e-5 {
			t.Errorf("from %s the loss is %v, want %v", path, got, summary.Test.Loss)
		}
		succeeds(t, os.RemoveAll(filepath.Join(dir, "checkpoint.safetensors")))
	}
}

func TestEditedSettingsCannotChangePredictionsSilently(t *testing.T) {
	for _, dir := range []string{trainModel(t, "data.train=iris", "network.hidden=[4]").Out, copyOfReleased(t, "chain")} {
		want, file := predictedRows(t, dir, irisRows), filepath.Join(dir, "experiment.yaml")
		editFile(t, file, "steps: 1000", "steps: 2000")
		model, err := runner.OpenModel(t.Context(), dir)
		succeeds(t, err)
		if warnings := model.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "inference.steps to 2000") {
			t.Errorf("got the warnings %q", warnings)
		}
		model.Close()

		editFile(t, file, "activation: silu", "activation: tanh")
		_, err = runner.OpenModel(t.Context(), dir)
		isRefusal(t, err, "network.activation", "trained with silu")

		editFile(t, file, "  activation: tanh\n", "  residual: true\n")
		if got := predictedRows(t, dir, irisRows); !reflect.DeepEqual(got, want) {
			t.Errorf("without the key, got %v, want %v", got, want)
		}
		succeeds(t, os.Remove(file))
		if got := predictedRows(t, dir, irisRows); !reflect.DeepEqual(got, want) {
			t.Errorf("without the file, got %v, want %v", got, want)
		}
	}
}

func TestDamagedModelIsRefusedAndResumingMendsIt(t *testing.T) {
	dir := trainModel(t, "data.train=iris", "network.hidden=[300]").Out
	file, want := filepath.Join(dir, "model.safetensors"), predictedRows(t, dir, irisRows)
	good, err := os.ReadFile(file)
	succeeds(t, err)
	for _, damaged := range [][]byte{
		slices.Concat(good[:len(good)-4096], make([]byte, 4096)),
		bytes.Replace(good, []byte("silu"), []byte("relu"), 1),
		bytes.Replace(good, []byte("setosa"), []byte("setoso"), 1),
	} {
		succeeds(t, os.WriteFile(file, damaged, 0o600))
		_, err = runner.OpenModel(t.Context(), dir)
		isRefusal(t, err, "checksum")
		_, err = runner.Build(t.Context(), modelExperiment(t, "data.train=iris", "network.load="+dir))
		isRefusal(t, err, "checksum")
	}
	_, err = runner.Resume(t.Context(), dir)
	succeeds(t, err)
	if got := predictedRows(t, dir, irisRows); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRepeatingOnChangedDataSaysSo(t *testing.T) {
	data, cells := modelTable(t, 40, 1, "a", "b", "kind")
	file := filepath.Join(trainModel(t, "data.train="+data, "network.hidden=[]").Out, "experiment.yaml")
	says := func(overrides ...string) bool {
		e, err := runner.Load(file)
		succeeds(t, err)
		succeeds(t, e.Override(overrides...))
		result, err := runner.Run(t.Context(), e, runner.Options{})
		succeeds(t, err)
		return strings.Contains(strings.Join(result.Warnings, " "), "data has changed")
	}
	if says() {
		t.Error("the same data counts as changed")
	}
	editFile(t, data, cells[0]["b"], "0.5")
	if !says() || !says("learning.rate=0.1") || says("data.train="+data) {
		t.Error("the change is to be named, unless an override has chosen the data")
	}
}

// Its arrays are larger than the pieces in which they are copied, and the split cuts them elsewhere.
func TestLargeStateIsCopiedWhole(t *testing.T) {
	large := []string{"data.train=iris", "network.hidden=[700, 600]", "algorithm=bp", "learning.batch=120", "learning.patience=5"}
	want := trainModel(t, append(large, "learning.epochs=2")...)
	got, err := runner.Resume(t.Context(), trainModel(t, append(large, "workers=2")...).Out, "learning.epochs=2")
	succeeds(t, err)
	if got.Test.Loss != want.Test.Loss {
		t.Errorf("resumed, the loss is %v, want %v", got.Test.Loss, want.Test.Loss)
	}
	if loss := loadedLoss(t, "data.train=iris", "network.split=333", "network.load="+got.Out); math.Abs(loss-want.Test.Loss) > 1e-5 {
		t.Errorf("loaded, the loss is %v, want %v", loss, want.Test.Loss)
	}
}
