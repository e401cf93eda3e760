package wiring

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

	"github.com/settle-sim/settle/internal/random"
)

func between(units, parentUnits int) Edge {
	return Edge{Child: Side{Name: "h", Size: units}, Parent: Side{Name: "x", Size: parentUnits}}
}

func loop(units int) Edge { return Edge{Side{Name: "h", Size: units}, Side{Name: "h", Size: units}} }

func TestRulesGiveEachUnitItsDegree(t *testing.T) {
	for _, e := range []Edge{between(1, 1), between(40, 7), between(7, 40), loop(2), loop(9), loop(10)} {
		for degree := 1; degree <= e.Candidates(); degree++ {
			key := random.New(uint64(degree))
			for _, w := range []*Wiring{Random(e, degree, key), SmallWorld(e, degree, 0, key), SmallWorld(e, degree, 0.5, key), SmallWorld(e, degree, 1, key)} {
				if err := w.Check(e); err != nil || w.Len() != degree*e.Child.Size || len(w.Of(0, 1)) != degree {
					t.Fatalf("%v at degree %d: %v in %v", e, degree, err, w)
				}
			}
		}
	}
}

func TestRandomSourcesAreEquallyLikely(t *testing.T) {
	const units, sources, degree = 20_000, 10, 3
	counts := make([]float64, sources)
	for _, source := range Random(between(units, sources), degree, random.New(1)).Sources {
		counts[source]++
	}
	const share = float64(degree) / sources
	for source, count := range counts {
		if math.Abs(count-units*share) > 4*math.Sqrt(units*share*(1-share)) {
			t.Errorf("source %d feeds %v of %d units", source, count, units)
		}
	}
}

func TestASmallWorldRewiresItsShare(t *testing.T) {
	const units, degree = 10_000, 6
	w, far := SmallWorld(loop(units), degree, 0.2, random.New(1)), 0.0
	for u := range units {
		for _, source := range w.Of(u, u+1) {
			if apart := (int(source) - u + units) % units; min(apart, units-apart) > degree/2 {
				far++
			}
		}
	}
	if share := far / (units * degree); math.Abs(share-0.2) > 0.01 {
		t.Errorf("%v of the synapses come from afar", share)
	}
}

// A run that is resumed draws its wiring again.
func TestDrawsNeverChange(t *testing.T) {
	got := slices.Concat(Random(loop(1000), 3, random.New(5)).Of(7, 8), SmallWorld(loop(1000), 4, 0.5, random.New(5)).Of(7, 8))
	if want := []int32{100, 590, 794, 90, 156, 188, 225}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestALatticeJoinsTheCellsWithinItsRadius(t *testing.T) {
	side := func(name string, shape ...int) Side { return Side{name, shape[0] * shape[1] * shape[2], shape} }
	for _, e := range []Edge{
		{side("h", 1, 5, 6), side("h", 1, 5, 6)}, {side("h", 2, 4, 3), side("h", 2, 4, 3)}, {side("h", 1, 1, 9), side("x", 1, 1, 9)},
		{side("h", 3, 2, 3), side("x", 2, 6, 9)},
	} {
		for _, l := range []Lattice{{e, 1, false}, {e, 1, true}, {e, 1.5, true}, {e, 2.3, false}, {e, 3, true}, {e, 100, true}, {e, 100, false}} {
			w, own, other := l.Wiring(), e.Child.Shape, e.Parent.Shape
			apart := func(a, b, cells int) float64 {
				distance := max(a-b, b-a)
				if l.Wrap {
					distance = min(distance, cells-distance)
				}
				return float64(distance)
			}
			for u := range e.Child.Size {
				ratio := other[1] / own[1] // It is odd, so one cell lies in the middle.
				y, x := u/own[2]%own[1]*ratio+ratio/2, u%own[2]*ratio+ratio/2
				var want []int32
				for s := range e.Parent.Size {
					if math.Hypot(apart(y, s/other[2]%other[1], other[1]), apart(x, s%other[2], other[2])) <= l.Radius && (s != u || !e.Loops()) {
						want = append(want, int32(s))
					}
				}
				if got := w.Of(u, u+1); !slices.Equal(got, want) || len(got) > l.MostSources() {
					t.Fatalf("%v: unit %d has %v of at most %d, want %v", l, u, got, l.MostSources(), want)
				}
			}
		}
	}
}

func read(t *testing.T, text string, first *int, e Edge) (*Wiring, error) {
	path := filepath.Join(t.TempDir(), "edges.csv")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	w, _, err := File{Key: "file", Path: path, First: first}.Read(t.Context(), e)
	return w, err
}

func TestFilesAsPeopleWriteThem(t *testing.T) {
	want := &Wiring{Starts: []int32{0, 2, 2, 3}, Sources: []int32{1, 3, 0}, Weights: []float64{-2, 0.5, 1.25}}
	var written bytes.Buffer
	if err := want.WriteCSV(&written); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		written.String(),
		"3,0,0.5\n0,2,1.25\n1,0,-2\n",
		"4 1 0.5\n1 3 1.25\n2 1 -2\n",
		"# from NetworkX\n3\t0\t0.5\n0\t2\t1.25\n1\t0\t-2\n",
		"\ufeffTarget;Weight;Source\r\n1;0,5;4\r\n3;1,25;1\r\n1;-2;2\r\n",
		",pre,post,w,kind\n0,3.0,0.0,0.5,gap\n1,0.0,2.0,1.25,gap\n2,1.0,0.0,-2,chemical\n",
	} {
		if got, err := read(t, text, nil, between(3, 4)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func TestDoubtfulFilesAreRefused(t *testing.T) {
	for _, c := range []struct {
		text, cause string
		first       *int
	}{
		{"from,to\n1,2\n2,3\n", "count from 0 or from 1", nil},
		{"from,to\n0,2\n5,3\n", `:3: there is a unit 5 of the 5 in "h", so units count from 1, but on line 2`, nil},
		{"from,to\n0,2\n", ":2: there is a unit 0", new(1)},
		{"from,to\n0,2\n1,6\n", "no unit 6", nil},
		{"from,to\n0,2\n1,-1\n", "no unit -1", nil},
		{"from,to\n0,2\n1,3\n0,2\n", ":4: the synapse from 0 to 2 is on line 2 too", nil},
		{"from,to\n0,2\n3,3\n", "feeds itself", nil},
		{"from,to\n0,2\n1.5,3\n", "whole numbers", nil},
		{"from,to\n0,2\n1,4\nAVAL,3\n", `"AVAL" is not the number of a unit`, nil},
		{"from,to,weight\n0,2,1\n1,3,\n", "is not a weight", nil},
		{"from,to,syn_weight\n0,2,1\n", "may hold the weights", nil},
		{"i,j\n0,2\n", "name their column one of from", nil},
		{"0,1,2\n1,2,1\n2,3,5\n", "may be a synapse", nil},
		{"from,source,to\n0,1,2\n", "both mean from", nil},
		{"0,1,2,3\n3,1,2,0\n4,1,2,0\n", "columns", nil},
		{"from,to\n", "edges.csv", nil},
	} {
		if _, err := read(t, c.text, c.first, loop(5)); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%q gave %v, want %q", c.text, err, c.cause)
		}
	}
}

func TestAWiringFromElsewhereIsChecked(t *testing.T) {
	sound := &Wiring{Starts: []int32{0, 1, 3, 3}, Sources: []int32{2, 0, 2}, Weights: []float64{1, 2, 3}}
	text, err := json.Marshal(sound)
	var back *Wiring
	if err != nil || json.Unmarshal(text, &back) != nil || !reflect.DeepEqual(back, sound) || back.Check(loop(3)) != nil {
		t.Fatalf("%v came back as %v, after %v", sound, back, err)
	}
	if back.UnmarshalText(text[1:len(text)-5]) == nil {
		t.Error("a wiring that was cut short was accepted")
	}
	for _, bad := range []Wiring{
		{}, {Starts: []int32{0, 2, 1, 3}, Sources: sound.Sources}, {Starts: []int32{0, 1, 3, 4}, Sources: sound.Sources},
		{Starts: sound.Starts, Sources: []int32{2, 2, 0}}, {Starts: sound.Starts, Sources: []int32{3, 0, 2}},
		{Starts: sound.Starts, Sources: []int32{-1, 0, 2}}, {Starts: sound.Starts, Sources: []int32{0, 0, 2}},
		{Starts: sound.Starts, Sources: sound.Sources, Weights: []float64{1}},
	} {
		if bad.Check(loop(3)) == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}
