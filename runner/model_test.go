package runner_test

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nlpodyssey/safetensors"

	"github.com/settle-sim/settle/runner"
)

// modelTable writes rows of a, b, kind and price in the given order of columns, with a scaled by stretch.
func modelTable(t *testing.T, rows int, stretch float64, columns ...string) (path string, cells []map[string]string) {
	t.Helper()
	random, text := rand.New(rand.NewPCG(1, 2)), strings.Join(columns, ",")+"\n"
	for range rows {
		a, b := random.NormFloat64(), random.NormFloat64()
		row := map[string]string{
			"a": fmt.Sprint(stretch*a + 500), "b": fmt.Sprint(b), "kind": "plain", "price": fmt.Sprint(1e6 + 1e3*(a-b)),
		}
		if a+b+random.NormFloat64() > 0 {
			row["kind"] = "=odd"
		}
		var line []string
		for _, name := range columns {
			line = append(line, row[name])
		}
		cells, text = append(cells, row), text+strings.Join(line, ",")+"\n"
	}
	return modelFile(t, []byte(text)), cells
}

func modelFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.csv")
	succeeds(t, os.WriteFile(path, content, 0o600))
	return path
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func modelExperiment(t *testing.T, overrides ...string) *runner.Experiment {
	t.Helper()
	e := runner.NewExperiment()
	succeeds(t, e.Override(append([]string{"learning.epochs=1", "inference.schedule=sync"}, overrides...)...))
	return e
}

func trainModel(t *testing.T, overrides ...string) *runner.Result {
	t.Helper()
	result, err := runner.Run(t.Context(), modelExperiment(t, overrides...), runner.Options{Out: t.TempDir()})
	succeeds(t, err)
	return result
}

func predictedRows(t *testing.T, dir, data string) [][]string {
	t.Helper()
	model, err := runner.OpenModel(t.Context(), dir)
	succeeds(t, err)
	defer model.Close()
	var text bytes.Buffer
	succeeds(t, model.WriteCSV(t.Context(), &text, data))
	rows, err := csv.NewReader(&text).ReadAll()
	succeeds(t, err)
	return rows
}

func isRefusal(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*runner.InputError](err); !ok ||
		slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Errorf("got %v, want a refusal with %q", err, parts)
	}
}

func TestPredictionsReproduceTheTestScore(t *testing.T) {
	test, cells := modelTable(t, 300, 20, "a", "b", "price", "kind")
	fresh, _ := modelTable(t, 300, 20, "b", "a")
	chain := []string{"network.hidden=[6]", "data.target=kind", "data.ignore=price"}
	for name, overrides := range map[string][]string{
		"classes":    chain,
		"energy":     append(slices.Clone(chain), "network.kind=energy"),
		"simulated":  append(slices.Clone(chain), "runtime=simulated", "simulation.drop=0.1", "network.split=4"),
		"regression": {"network.hidden=[6]", "data.target=price", "data.ignore=kind"},
		"two outputs": {"network.nodes=[{name: x}, {name: k, parents: [x], columns: [kind]}, " +
			"{name: p, parents: [x], columns: [price]}]"},
	} {
		t.Run(name, func(t *testing.T) {
			train, _ := modelTable(t, 40, 10, "a", "b", "price", "kind")
			result := trainModel(t, append(overrides, "data.train="+train, "data.test="+test)...)
			succeeds(t, os.Remove(train))
			rows := predictedRows(t, result.Out, fresh)
			var right, squares float64
			for r, row := range rows[1:] {
				if strings.TrimPrefix(row[0], "'") == cells[r]["kind"] && row[0][0] != '=' {
					right++
				}
				got, _ := strconv.ParseFloat(row[max(slices.Index(rows[0], "prediction_price"), 0)], 64)
				want, _ := strconv.ParseFloat(cells[r]["price"], 64)
				squares += (got - want) * (got - want)
			}
			if want := result.Test.Accuracy; rows[0][0] != "prediction" || !math.IsNaN(want) && right/300 != want {
				t.Errorf("header %q, accuracy %v, want %v", rows[0], right/300, want)
			}
			if got, want := math.Sqrt(squares/300), result.Test.RMSE; math.Abs(got-want) > 1e-5*want {
				t.Errorf("rmse %v, want %v", got, want)
			}
		})
	}
}

func TestPredictedDensitiesGiveTheTestLoss(t *testing.T) {
	data, _ := modelTable(t, 80, 10, "a", "b")
	result, loss := trainModel(t, "data.task=density", "data.train="+data, "data.test="+data), 0.0
	for _, row := range predictedRows(t, result.Out, data)[1:] {
		density, _ := strconv.ParseFloat(row[0], 64)
		loss -= math.Log(density) / 80
	}
	if !(math.Abs(loss-result.Test.Loss) < 1e-4) {
		t.Errorf("loss %v, want %v", loss, result.Test.Loss)
	}
}

func TestModelOfInlineRows(t *testing.T) {
	result := trainModel(t, "network.hidden=[]", "learning.rate=0.5", "learning.epochs=20",
		"data.inline={x: [[1, 0], [0, 1]], y: [[0, 1], [1, 0]]}")
	rows := predictedRows(t, result.Out, modelFile(t, []byte("x2,x1\n0,1\n1,0\n")))
	if fmt.Sprint(rows[0], rows[1][0], rows[2][0]) != "[prediction probability_0 probability_1]10" {
		t.Errorf("got %q", rows)
	}
	model, err := runner.OpenModel(t.Context(), result.Out)
	succeeds(t, err)
	defer model.Close()
	_, err = model.PredictTable(t.Context(), []string{"x1"}, [][]string{{"1"}})
	isRefusal(t, err, "x2")
	_, err = runner.OpenModel(t.Context(), t.TempDir())
	isRefusal(t, err, "model.safetensors")
}

func TestModelWarnsOfUnsettledBatches(t *testing.T) {
	data, _ := modelTable(t, 20, 1, "a", "b", "kind")
	model, err := runner.OpenModel(t.Context(),
		trainModel(t, "data.train="+data, "network.hidden=[4]", "network.kind=energy", "inference.steps=1").Out)
	succeeds(t, err)
	defer model.Close()
	succeeds(t, model.WriteCSV(t.Context(), new(bytes.Buffer), data))
	if len(model.Warnings()) != 1 {
		t.Errorf("warnings: %q", model.Warnings())
	}
}

func TestLoadKeepsTheModelsScalingAndOutlastsItsFile(t *testing.T) {
	old, _ := modelTable(t, 40, 1, "a", "b", "kind")
	wider, _ := modelTable(t, 40, 50, "a", "b", "kind")
	first := trainModel(t, "network.hidden=[5]", "data.train="+old, "data.test="+old)
	again := []string{"network.hidden=[5]", "network.split=2", "network.load=" + first.Out, "data.train=" + wider, "data.test=" + old}
	n, err := runner.Build(t.Context(), modelExperiment(t, again...))
	succeeds(t, err)
	defer n.Close()
	if score, err := n.Evaluate(t.Context()); err != nil || math.Abs(score.Loss-first.Test.Loss) > 1e-6 {
		t.Errorf("loaded, the score is %v (%v), want %v", score, err, first.Test)
	}
	swapped, _ := modelTable(t, 40, 1, "b", "a", "kind")
	_, err = runner.Build(t.Context(), modelExperiment(t, append(again, "data.train="+swapped, "data.test="+swapped)...))
	isRefusal(t, err, `["a" "b"]`, `["b" "a"]`)

	short, long := trainModel(t, again...), trainModel(t, append(again, "learning.epochs=2")...)
	_, err = runner.Resume(t.Context(), short.Out, "network.load="+long.Out)
	isRefusal(t, err, "other parameters")
	succeeds(t, os.RemoveAll(first.Out))
	resumed, err := runner.Resume(t.Context(), short.Out, "learning.epochs=2")
	succeeds(t, err)
	e, err := runner.Load(filepath.Join(long.Out, "experiment.yaml"))
	succeeds(t, err)
	repeated, err := runner.Run(t.Context(), e, runner.Options{})
	succeeds(t, err)
	if resumed.Test.Loss != long.Test.Loss || repeated.Test.Loss != long.Test.Loss {
		t.Errorf("resumed %v, repeated %v, want %v", resumed.Test.Loss, repeated.Test.Loss, long.Test.Loss)
	}
}

// savedTensor is one tensor of a file that another program has written.
type savedTensor struct {
	Shape []int
	Data  []float64
}

func encodeTensors(t *testing.T, all map[string]savedTensor) []byte {
	t.Helper()
	views := map[string]safetensors.TensorView{}
	for name, one := range all {
		var shape []uint64
		for _, extent := range one.Shape {
			shape = append(shape, uint64(extent))
		}
		data, err := binary.Append(nil, binary.LittleEndian, one.Data)
		succeeds(t, err)
		views[name], err = safetensors.NewTensorView(safetensors.F64, shape, data)
		succeeds(t, err)
	}
	content, err := safetensors.Serialize(views, nil)
	succeeds(t, err)
	return content
}

func filledTensor(v float64, shape ...int) savedTensor {
	count := 1
	for _, extent := range shape {
		count *= extent
	}
	return savedTensor{Shape: shape, Data: slices.Repeat([]float64{v}, count)}
}

func TestLoadMatchesTensors(t *testing.T) {
	type tensors = map[string]savedTensor
	build := func(content []byte) (*runner.Network, error) {
		return runner.Build(t.Context(), modelExperiment(t, "network.hidden=[2, 2]", "data.inline={x: [[1, 2]], y: [[3]]}",
			"network.load="+modelFile(t, content)))
	}
	encode := func(all tensors) []byte { return encodeTensors(t, all) }
	named := func(a, b, c string) tensors {
		return tensors{a: filledTensor(1, 2, 2), b: filledTensor(2, 2, 2), c: filledTensor(3, 1, 2)}
	}
	with := func(name string, tensor savedTensor) []byte {
		all := named("2.weight", "10.weight", "12.weight")
		all[name] = tensor
		return encode(all)
	}
	header := func(text, data string) []byte {
		return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text+data...)
	}
	for _, content := range [][]byte{
		encode(named("2.weight", "10.weight", "12.weight")), encode(named("fc1.weight", "fc2.weight", "end.weight")),
		header(`{"0.weight":{"dtype":"F16","shape":[2,2],"data_offsets":[0,8]},"1.weight":{"dtype":"BF16","shape":[2,2],`+
			`"data_offsets":[8,16]},"2.weight":{"dtype":"F32","shape":[1,2],"data_offsets":[16,24]}}`,
			strings.Repeat("\x00\x3c", 4)+strings.Repeat("\x00\x40", 4)+strings.Repeat("\x00\x00\x40\x40", 2)),
	} {
		n, err := build(content)
		succeeds(t, err)
		for i, edge := range [][2]string{{"h1", "x"}, {"h2", "h1"}, {"y", "h2"}} {
			if p, err := n.Parameters(edge[0]); err != nil || !reflect.DeepEqual(p.Weights[edge[1]][0], filledTensor(float64(i+1), 2).Data) {
				t.Errorf("%s has %v (%v)", edge[0], p, err)
			}
		}
		n.Close()
	}
	whole := with("2.bias", filledTensor(0, 2))
	for want, content := range map[string][]byte{
		`"10.weight"|[3 2]|[2 2]`:  with("10.weight", filledTensor(1, 3, 2)),
		`no place|"2.mean"`:        with("2.mean", filledTensor(1, 2)),
		`4 layers|has 3`:           with("14.weight", filledTensor(1, 1, 1)),
		`"2.bias"|NaN`:             with("2.bias", filledTensor(math.NaN(), 2)),
		`"2.bias"|float32`:         with("2.bias", filledTensor(1e300, 2)),
		`order|in.weight`:          encode(named("in.weight", "hidden.weight", "out.weight")),
		`no tensor "h1.bias"`:      encode(named("h1.weights.x", "h2.weights.h1", "y.weights.h2")),
		`ends within`:              whole[:len(whole)-1],
		`header claims`:            []byte("not a model at all"),
		`torch.save`:               []byte("PK\x03\x04 and so on"),
		`newer settle`:             header(`{"__metadata__":{"format_version":"3"}}`, ""),
		`damaged preprocessing`:    header(`{"__metadata__":{"preprocessing":"{}"}}`, ""),
		`"w"|I64`:                  header(`{"w":{"dtype":"I64","shape":[],"data_offsets":[0,8]}}`, "12345678"),
		`"w"|do not fit its shape`: header(`{"w":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}}`, ""),
	} {
		_, err := build(content)
		isRefusal(t, err, append(strings.Split(want, "|"), "network.load")...)
	}
}
