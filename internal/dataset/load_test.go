package dataset

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/tensor"
)

func TestMain(m *testing.M) {
	for name, r := range remotes {
		r.url = "" // no test can reach the real address
		remotes[name] = r
	}
	m.Run()
}

func write(t testing.TB, folder, name, contents string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t testing.TB, spec Spec) *Data {
	t.Helper()
	d, err := Load(t.Context(), spec, nil)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func refused(t *testing.T, spec Spec, key string, phrases ...string) {
	t.Helper()
	_, err := Load(t.Context(), spec, nil)
	e, ok := errors.AsType[*setting.Error](err)
	if !ok || e.Key != key {
		t.Fatalf("got %v, want an error about %s", err, key)
	}
	for _, phrase := range phrases {
		if !strings.Contains(e.Message, phrase) {
			t.Errorf("%q lacks %q", e.Message, phrase)
		}
	}
}

func whole(d *Data, s *Set) (x, y tensor.Matrix[float64]) {
	x, y = tensor.New[float64](s.Len(), d.Preprocessing.Of(Input).Width()), tensor.New[float64](s.Len(), d.Preprocessing.Of(Output).Width())
	floats.AddConst(7, y.Data) // Fill must overwrite all of a used matrix
	Fill(s, 0, upTo(s.Len()), &x)
	Fill(s, 1, upTo(s.Len()), &y)
	return x, y
}

func near(t *testing.T, got []float64, want ...float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, 1e-12) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEmbedded(t *testing.T) {
	for name, want := range map[string][4]int{
		"digits": {1438, 359, 64, 10}, "iris": {120, 30, 4, 3}, "wine": {142, 36, 13, 3}, "breast-cancer": {455, 114, 30, 2},
	} {
		d := load(t, Spec{Train: name})
		if got := [4]int{d.Train.Len(), d.Test.Len(), d.Preprocessing.Of(Input).Width(), d.Preprocessing.Of(Output).Width()}; got != want || !Builtin(name) || d.Validation != nil {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
		x, _ := whole(d, d.Train)
		for c := range x.Cols {
			var column []float64
			for r := range x.Rows {
				column = append(column, x.Row(r)[c])
			}
			mean, deviation := stat.PopMeanStdDev(column, nil)
			if deviation != 0 {
				near(t, []float64{deviation}, 1)
			}
			near(t, []float64{mean}, 0)
		}
	}
	for name := range remotes {
		if !Builtin(name) {
			t.Errorf("%s is not listed", name)
		}
	}
}

func TestNormalizeFitsTrainingRowsOnly(t *testing.T) {
	folder := t.TempDir()
	train := write(t, folder, "train.csv", "a,same,y\n2,0.1,1000\n6,0.1,3000\n")
	test := write(t, folder, "test.csv", "y,extra,same,a\n5000,text,0.1,10\n")
	for normalize, want := range map[string][]float64{None: {10, 0.1}, Unit: {2, 0}, Symmetric: {3, 0}, Standard: {3, 0}} {
		d := load(t, Spec{Train: train, Test: test, Normalize: normalize})
		x, y := whole(d, d.Test)
		near(t, x.Data, want...)
		near(t, []float64{y.Data[0], d.Preprocessing.Of(Output).Scaling(0).Invert(y.Data[0])}, 3, 5000)

		text, err := json.Marshal(d.Preprocessing)
		var stored Preprocessing
		if err := errors.Join(err, json.Unmarshal(text, &stored)); err != nil || !reflect.DeepEqual(stored, d.Preprocessing) {
			t.Errorf("%s does not give the preprocessing back: %v", text, err)
		}
	}

	d := load(t, Spec{Train: "wine", Normalize: Unit, TestFraction: new(0.5), ValidationFraction: 0.5})
	x, _ := whole(d, d.Train)
	near(t, []float64{floats.Min(x.Data), floats.Max(x.Data)}, 0, 1)
	for _, held := range []*Set{d.Test, d.Validation} {
		if x, _ := whole(d, held); floats.Max(x.Data) <= 1 {
			t.Error("held-out rows were fitted")
		}
	}
}

func TestHoldOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		labels := rapid.SliceOfN(rapid.Int32Range(0, 4), 40, 200).Draw(t, "labels")
		fraction, seed := rapid.Float64Range(0.2, 0.9).Draw(t, "fraction"), rapid.Uint64().Draw(t, "seed")
		kept := &Set{samples: &samples{blocks: []block{{classes: make([]string, 5), labels: labels}}}, rows: upTo(len(labels))}
		before := kept.strata()
		held, err := kept.holdOut(keyTestFraction, fraction, seed)
		if err != nil {
			t.Fatal(err)
		}
		if all := slices.Sorted(slices.Values(slices.Concat(kept.rows, held.rows))); !slices.Equal(all, upTo(len(labels))) || !slices.IsSorted(kept.rows) {
			t.Fatalf("%v and %v are not an ordered partition", kept.rows, held.rows)
		}
		for class, rows := range held.strata() {
			n := len(before[class])
			if math.Abs(float64(len(rows))-fraction*float64(n)) > 1+1e-9 || n > 0 && len(rows) == n {
				t.Fatalf("class %d gave %d of %d rows", class, len(rows), n)
			}
		}
	})
}

func TestSplitFollowsItsSeed(t *testing.T) {
	a, b := load(t, Spec{Train: "iris"}), load(t, Spec{Train: "iris", ValidationFraction: 0.25})
	c := load(t, Spec{Train: "iris", SplitSeed: 1})
	if !slices.Equal(a.Test.rows, b.Test.rows) || slices.Equal(a.Test.rows, c.Test.rows) {
		t.Error("the test rows must change with the seed, and with nothing else")
	}
	if b.Train.Len() != 90 || b.Validation.Len() != 30 {
		t.Errorf("got %d training and %d validation rows", b.Train.Len(), b.Validation.Len())
	}
	if a.Hash != c.Hash || a.Hash == load(t, Spec{Train: "iris", Limit: 149}).Hash {
		t.Error("the hash must follow the samples alone")
	}
}

func TestBadSettings(t *testing.T) {
	for _, c := range []struct {
		key, phrase string
		spec        Spec
	}{
		{keyTrain, "irs does not exist", Spec{Train: "irs"}},
		{keyTest, "same kind", Spec{Train: "iris", Test: t.TempDir()}},
		{keyTest, `"sepal_length_cm"`, Spec{Train: "iris", Test: "wine"}},
		{keyTestFraction, "nothing to hold out", Spec{Train: "iris", Limit: 2}},
		{keyTestFraction, "no effect", Spec{Train: "iris", Test: "iris", TestFraction: new(0.5)}},
		{keyTarget, `"species"`, Spec{Train: "iris", Target: []string{"6"}}},
		{keyTarget, "twice", Spec{Train: "iris", Target: []string{"5", "species"}}},
		{keyTarget, "one target", Spec{Train: "digits", Target: []string{"2", "3"}, Task: Classification}},
		{keyIgnore, "also a target", Spec{Train: "iris", Target: []string{"5"}, Ignore: []string{"species"}}},
		{keyTrain, "no column is left", Spec{Train: "iris", Ignore: []string{"1", "2", "3", "4"}}},
	} {
		t.Run(c.key+" "+c.phrase, func(t *testing.T) { refused(t, c.spec, c.key, c.phrase) })
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Load(ctx, Spec{Train: "digits"}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestFillDoesNotAllocate(t *testing.T) {
	for _, train := range []string{"digits", idxFolder(t, nil)} {
		d := load(t, Spec{Train: train})
		x, y, rows := tensor.New[float32](2, d.Preprocessing.Of(Input).Width()), tensor.New[float32](2, d.Preprocessing.Of(Output).Width()), []int{2, 0}
		if n := testing.AllocsPerRun(10, func() { Fill(d.Train, 0, rows, &x); Fill(d.Train, 1, rows, &y) }); n != 0 {
			t.Errorf("%s: %v allocations", train, n)
		}
	}
}
