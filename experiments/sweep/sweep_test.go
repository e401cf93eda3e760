package sweep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/settle-sim/settle/runner"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

var small = []string{"data.train=iris", "network.hidden=[4]", "inference={schedule: sync, steps: 5}", "learning.epochs=1"}

func sweepOf(ctx context.Context, o Options, arguments ...string) (*Result, error) {
	grid, err := ParseGrid(arguments...)
	if err != nil {
		return nil, err
	}
	return Run(ctx, must(runner.NewExperiment().Vary(small...)), grid, o)
}

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if _, bad := errors.AsType[*runner.InputError](err); !bad || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want bad input with %q", err, words)
	}
}

func TestCommasSplitOnlyOutsideBracketsAndQuotes(t *testing.T) {
	for list, want := range map[string][]string{
		"1, 2":                {"1", "2"},
		"[1,[2,3]],[]":        {"[1,[2,3]]", "[]"},
		"max(a,b),{a: 1,b}":   {"max(a,b)", "{a: 1,b}"},
		`"a,\"b",'c,''d,',e`:  {`"a,\"b"`, `'c,''d,'`, "e"},
		"ann's.csv,bob's.csv": {"ann's.csv", "bob's.csv"},
	} {
		if got := must(ParseGrid("key=" + list))[0].Values; !slices.Equal(got, want) {
			t.Errorf("%s gave %q", list, got)
		}
	}
}

func TestMistakesAreRefusedBeforeAnyTrial(t *testing.T) {
	for words, arguments := range map[string][]string{
		"learning.rat": {"learning.rat=1,2"},
		"out of range": {"learning.rate=0.1,-1"},
		"tanhh":        {"network.activation=tanh,tanhh"},
		"twice":        {"learning.rate=1,1"},
		"never closed": {"network.hidden=[1,2"},
		"empty value":  {"learning.rate=1,"},
		"not a seed":   {"seed=1,x"},
	} {
		out := filepath.Join(t.TempDir(), "out")
		_, err := sweepOf(t.Context(), Options{Out: out}, arguments...)
		refused(t, err, words)
		if _, err := os.Stat(out); err == nil {
			t.Errorf("%v made a folder", arguments)
		}
	}
	_, err := sweepOf(t.Context(), Options{Seeds: MaxTrials}, "learning.rate=1,2")
	refused(t, err, "limit")
}

func TestTrialsAreTheRunsAndRankOnValidation(t *testing.T) {
	r := must(sweepOf(t.Context(), Options{Seeds: 2}, "learning.rate=1e-6,1e38,0.1", "network.nodes.h1.loss_weight=10,100"))
	for _, trial := range r.Runs {
		e := must(runner.NewExperiment().Vary(slices.Concat(small, trial.Overrides.written(r.grid))...))
		e.Seed, e.Data.ValidationFraction = trial.Seed, ValidationFraction
		alone := must(runner.Run(t.Context(), e, runner.Options{}))
		if alone.Status != trial.Status() || trial.Scored() && alone.Validation.Loss != trial.Run.Validation.Loss {
			t.Errorf("%v is %+v in the sweep, and %+v alone", trial.Overrides, trial.Run, alone)
		}
	}
	best, worst := r.Cells[0], r.Cells[5]
	if r.RankedBy != "validation_accuracy" || best.Overrides["learning.rate"] != "0.1" || worst.Rank != 0 || worst.Statuses[runner.Diverged] != 2 {
		t.Fatalf("the ranking is\n%v", r)
	}
	i := slices.IndexFunc(r.Runs, func(t Trial) bool { return reflect.DeepEqual(t.Overrides, best.Overrides) })
	a, b, got := r.Runs[i].Run.Test.Loss, r.Runs[i+1].Run.Test.Loss, best.Measures["test_loss"]
	if math.Abs(got.Mean-(a+b)/2)+math.Abs(got.Deviation-math.Abs(a-b)/math.Sqrt2) > 1e-12 {
		t.Errorf("%v and %v gave %v", a, b, got)
	}
	if r := must(sweepOf(t.Context(), Options{}, "learning.rate=1e-6,0.1", "data.validation_fraction=0")); r.RankedBy != "" || r.Cells[0].Overrides["learning.rate"] != "1e-6" {
		t.Errorf("without validation rows:\n%v", r)
	}
}

func TestValuesThatClashFailAlone(t *testing.T) {
	r := must(sweepOf(t.Context(), Options{Step: true}, "inference.schedule=sync,async", "inference.staleness=0,1"))
	for i, trial := range r.Runs {
		if trial.Scored() == (i == 1) {
			t.Errorf("%v is %s", trial.Overrides, trial.Status())
		}
	}
}

func TestCellsDifferOnlyInWhatIsSwept(t *testing.T) {
	chain := []string{"data.train=iris", "network.hidden=[4]"}
	listed := []string{"data.train=iris", "network.nodes=[{name: x}, {name: h, size: 4, parents: [x]}, {name: y, parents: [h]}]"}
	for _, c := range []struct {
		base []string
		axis string
		// want is what the first cell must be given, beyond its defaults.
		want []string
	}{
		{chain, "inference.rate=auto,0.001", []string{"inference.schedule=async"}},
		{chain, "inference.staleness=0,2", []string{"inference.schedule=async", "inference.step_rule=safe"}},
		{chain, "runtime=live,simulated", []string{"inference.schedule=async"}},
		{listed, "inference.rate=auto,0.1", []string{"inference.schedule=async", "network.hidden_loss_weight=1"}},
		{append(listed, "network.hidden_loss_weight=auto", "inference.schedule=waves"), "inference.rate=auto,0.1", nil},
		{listed, "learning.rate=0.01,0.1", nil},
		{chain, "inference.schedule=waves,async", []string{"inference.step_rule=safe"}},
		{chain, "inference.schedule=sync,async", []string{"inference.step_rule=gentle"}},
		{append(chain, "inference.step_rule=auto"), "inference.schedule=sync,async", nil},
		{chain, "algorithm=pc,pc-e,epc", nil},
	} {
		base, grid := must(runner.NewExperiment().Vary(c.base...)), must(ParseGrid(c.axis))
		planned := func(e *runner.Experiment, grid []Axis) *sweeper {
			s := &sweeper{Options: Options{Notify: func(string) {}, Step: true}, result: &Result{}}
			if err := s.plan(t.Context(), e, grid); err != nil {
				t.Fatal(err)
			}
			return s
		}
		swept := planned(base, grid)
		alone := planned(must(base.Vary(c.want...)), []Axis{{grid[0].Key, grid[0].Values[:1]}})
		if swept.pending[0].ID() != alone.pending[0].ID() || len(swept.result.Notes) != len(c.want) {
			t.Errorf("%v with %s: want the first cell under %q, and a note on each; got the notes %q", c.base, c.axis, c.want, swept.result.Notes)
		}
	}
}

func TestASecondSittingSkipsWhatIsFinished(t *testing.T) {
	dir := t.TempDir()
	table, o := filepath.Join(dir, "my.csv"), Options{Out: filepath.Join(dir, "out"), Jobs: 1}
	write := func(shift int) {
		text := "a,y\n"
		for i := range 30 {
			text += fmt.Sprintf("%d,%d.5\n", i%7, i%7+shift)
		}
		must(0, os.WriteFile(table, []byte(text), 0o666))
	}
	write(0)
	ctx, cancel := context.WithCancel(t.Context())
	first := o
	first.Notify = func(note string) {
		if strings.HasPrefix(note, "1/2") {
			_, err := sweepOf(t.Context(), o, "data.train="+table)
			refused(t, err, "in use")
			cancel()
		}
	}
	cut, err := sweepOf(ctx, first, "data.train="+table, "learning.rate=0.01,0.1")
	if !errors.Is(err, context.Canceled) || cut.Runs[1].Status() != Pending {
		t.Fatalf("an interrupted sweep gave %v and\n%v", err, cut)
	}
	journal := filepath.Join(o.Out, journalFile)
	must(0, os.WriteFile(journal, append(must(os.ReadFile(journal)), `{"id":"torn`...), 0o666))

	o.Seeds = 2
	for _, skipped := range []int{1, 6} {
		r := must(sweepOf(t.Context(), o, "data.train="+table, "learning.rate=1e-2,0.1,0.2"))
		if r.Skipped != skipped || string(must(json.Marshal(r.Runs[0].Run))) != string(must(json.Marshal(cut.Runs[0].Run))) || r.RankedBy != "validation_rmse" {
			t.Errorf("skipped %d, want %d:\n%v", r.Skipped, skipped, r)
		}
	}
	if lines := strings.Count(string(must(os.ReadFile(filepath.Join(o.Out, "results.csv")))), "\n"); lines != 7 {
		t.Errorf("the CSV has %d lines", lines)
	}
	_, err = sweepOf(t.Context(), o, "data.train="+table, "learning.rate=0.01", "learning.epochs=2")
	refused(t, err, "another experiment")
	write(1)
	_, err = sweepOf(t.Context(), o, "data.train="+table, "learning.rate=0.01")
	refused(t, err, "other data")
	_, err = sweepOf(t.Context(), Options{Out: dir})
	refused(t, err, "not empty")
}
