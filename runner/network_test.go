package runner

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/nlpodyssey/safetensors"
	"go.uber.org/goleak"

	"github.com/settle-sim/settle/tensor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func start(t testing.TB, overrides ...string) *Network {
	t.Helper()
	e := NewExperiment()
	if err := e.Override(overrides...); err != nil {
		t.Fatal(err)
	}
	n, err := Build(t.Context(), e)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Close)
	return n
}

func TestSchedule(t *testing.T) {
	s := schedule{batches: 12, warmup: 4, cosine: true}
	for batch, want := range map[int64]float64{0: 0.25, 3: 1, 4: 1, 8: 0.5, 12: 0} {
		if got := s.at(batch); math.Abs(got-want) > 1e-12 {
			t.Errorf("batch %d: got %g, want %g", batch, got, want)
		}
	}
}

func TestBatchSizes(t *testing.T) {
	for override, want := range map[string]int{
		"seed=0": 15, "data.train=digits": 128, "learning.batch=50": 50, "learning.batch=1e12": 120,
	} {
		n := start(t, "data.train=iris", override)
		if n.batch != want {
			t.Errorf("%s: got %d, want %d", override, n.batch, want)
		}
		if _, refused := errors.AsType[*InputError](n.checkMemory("learning.batch", 1e12)); !refused {
			t.Error("a batch of petabytes was accepted")
		}
	}
}

func TestScoresByHand(t *testing.T) {
	n := start(t, "precision=float64",
		"data.inline={x: [[1], [-1], [2]], class: [[1, 0], [0, 1], [0, 1]], number: [[2], [-2], [1]]}",
		`network.nodes=[{name: x}, {name: class, parents: [x], weights: {x: [[1], [0]]}},
			{name: number, parents: [x], weights: {x: [[2]]}, loss_weight: 2}]`)
	got := must(n.Evaluate(t.Context()))
	want := Score{Loss: (0+1+2.5)/3 + 9.0/3, Accuracy: 2.0 / 3, RMSE: math.Sqrt(3)}
	if !(math.Abs(got.Loss-want.Loss)+math.Abs(got.Accuracy-want.Accuracy)+math.Abs(got.RMSE-want.RMSE) < 1e-12) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRegressionIsInTheTargetsUnits(t *testing.T) {
	file, table := filepath.Join(t.TempDir(), "line.csv"), "a,b\n"
	for i := range 50 {
		table += fmt.Sprintf("%d,%g\n", 100+i, 5000.5+300*float64(i))
	}
	if err := os.WriteFile(file, []byte(table), 0o666); err != nil {
		t.Fatal(err)
	}
	n := start(t, "data.train="+file, "network.hidden=[]", "learning={optimizer: sgd, rate: 0.3, batch: 16, epochs: 20}")
	before := must(n.Evaluate(t.Context()))
	if scale := n.source.file.Preprocessing.Of("y").Scaling(0).Scale; math.Abs(before.RMSE/scale/math.Sqrt(2*before.Loss)-1) > 1e-4 {
		t.Errorf("rmse %g does not match loss %g at scale %g", before.RMSE, before.Loss, scale)
	}
	if result := must(n.Train(t.Context(), Options{})); result.Samples != 40*20 {
		t.Errorf("trained on %d samples: the short batch must count", result.Samples)
	}
	if got := must(n.Predict(t.Context(), map[string]Rows{"x": {{110}}}))["y"][0][0]; math.Abs(got-8000.5) > 1 {
		t.Errorf("predicted %g, want 8000.5", got)
	}
}

func TestValuesAndParametersCanBeSet(t *testing.T) {
	n := start(t, "precision=float64", "data.inline={x: [[2]], y: [[4]]}", "inference={rate: 0.1, steps: 1, tolerance: 0}",
		"network={hidden: [1], activation: identity, hidden_loss_weight: 1}")
	want := Parameters{Weights: map[string]Rows{"x": {{1}}}, Bias: Vector{0.5}}
	err := errors.Join(n.SetParameters("h1", want), n.SetParameters("y", Parameters{Weights: map[string]Rows{"h1": {{1}}}}),
		n.SetValue("h1", Rows{{10}}))
	if got := must(n.Parameters("h1")); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, %v", got, err)
	}
	must(n.Settle(t.Context(), map[string]Rows{"x": {{1}}, "y": {{3}}}))
	if got, want := must(n.Value("h1"))[0][0], 10-0.1*((10-1.5)+(10-3)); math.Abs(got-want) > 1e-12 {
		t.Errorf("h1 is %g, want %g", got, want)
	}
	_, missing := n.Settle(t.Context(), map[string]Rows{"x": {{1}}})
	for i, err := range []error{
		missing, n.SetValue("x", Rows{{1}}), n.SetValue("h2", Rows{{1}}), n.SetValue("h1", Rows{{math.NaN()}}),
		n.SetParameters("h1", Parameters{Bias: Vector{1, 2}}),
		n.SetParameters("h1", Parameters{Weights: map[string]Rows{"y": {{1}}}}),
		n.SetParameters("h1", Parameters{Weights: map[string]Rows{"x": {{1}, {1}}}}),
	} {
		if _, ok := errors.AsType[*InputError](err); !ok {
			t.Errorf("mistake %d: got %v", i, err)
		}
	}
}

func TestCancelledRunKeepsItsModel(t *testing.T) {
	n, out := start(t, "data.train=iris", "network.hidden=[4]", "learning.epochs=1000"), t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := must(n.Train(ctx, Options{Out: out, Progress: func(p Progress) {
		if p.Ended != nil && p.Ended.Number == 2 {
			cancel()
		}
	}}))
	if result.Status != Interrupted || result.Epochs != 2 {
		t.Errorf("got %+v", result)
	}
	file := must(os.ReadFile(filepath.Join(out, "model.safetensors")))
	_, header, _ := safetensors.ReadMetadata(file)
	if meta := header.Metadata(); meta["format_version"] != "2" || !strings.Contains(meta["preprocessing"], "setosa") {
		t.Errorf("metadata: %v", meta)
	}
	saved, _ := must(safetensors.Deserialize(file)).Tensor("y.weights.h1")
	weights := make([]float32, 12)
	tensor.Convert(weights, slices.Concat(must(n.Parameters("y")).Weights["h1"]...))
	if want := must(binary.Append(nil, binary.LittleEndian, weights)); !bytes.Equal(saved.Data(), want) ||
		!slices.Equal(saved.Shape(), []uint64{3, 4}) {
		t.Errorf("saved %v", saved)
	}
}

func TestNonFiniteWeightsAreNotSaved(t *testing.T) {
	n := start(t, "data.inline={x: [[1e10]], y: [[1]]}", "network.hidden=[]", "learning={optimizer: sgd, rate: 1e30}")
	out := t.TempDir()
	record := &training{Network: n, options: Options{Out: out}}
	must(0, record.openFolder(t.Context()))
	defer record.folder.Close()
	if err := record.saveModel(); err != nil {
		t.Fatal(err)
	}
	good := must(os.ReadFile(filepath.Join(out, "model.safetensors")))
	must(n.Step(t.Context()))
	if _, ok := errors.AsType[*Divergence](errors.Join(n.Learn(), record.saveModel())); !ok {
		t.Error("the overflow was not noticed")
	}
	if !bytes.Equal(good, must(os.ReadFile(filepath.Join(out, "model.safetensors")))) {
		t.Error("the good model was replaced")
	}
}

// BenchmarkEpoch trains a tiny network on 120 batches of one row, where the loop's own cost shows most.
func BenchmarkEpoch(b *testing.B) {
	n := start(b, "data.train=iris", "network.hidden=[16,16]", "learning.batch=1", fmt.Sprint("learning.epochs=", b.N))
	b.ReportAllocs()
	b.ResetTimer()
	must(n.Train(b.Context(), Options{Out: b.TempDir(), Progress: func(Progress) {}}))
}
