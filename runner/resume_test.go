package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/settle-sim/settle/actors/algorithm"
)

// countdown is a context that ends once it has been asked often enough, and so at a chosen batch.
type countdown struct {
	context.Context
	cancel func()
	left   int
}

func (c *countdown) Err() error {
	if c.left--; c.left < 0 {
		c.cancel()
	}
	return c.Context.Err()
}

// ripple is a node function with a gain that depends on its inputs.
type ripple struct{}

func (ripple) Arrays(_ int, parents []int) []Array {
	return []Array{{Name: "w", Shape: parents[:1], Mean: 1, Spread: 0.5}}
}

func (ripple) Forward(out []float64, in, theta [][]float64) {
	for u := range out {
		out[u] = math.Sin(theta[0][u] * in[0][u])
	}
}

func (ripple) Backward(dIn, dTheta [][]float64, dOut []float64, in, theta [][]float64) {
	for u, d := range dOut {
		slope := d * math.Cos(theta[0][u]*in[0][u])
		dIn[0][u], dTheta[0][u] = slope*theta[0][u], slope*in[0][u]
	}
}

var errRipple = RegisterFunction("ripple", ripple{})

// short has three batches to an epoch, the last of them shorter.
var short = []string{
	"data.inline={x: [[0, 1], [1, 0.5], [0.3, 0.2], [1, 1], [0.7, 0], [0.1, 0.6], [0.4, 0.9]], y: [[1], [0.2], [0], [0.4], [0.9], [0.5], [0.3]]}",
	"inference={schedule: sync, steps: 8}", "learning={batch: 3, epochs: 3, rate: 0.05}",
}

func experimentOf(overrides ...string) *Experiment {
	e := NewExperiment()
	return must(e, e.Override(slices.Concat(short, overrides)...))
}

func contentOf(dir, name string) []byte { return must(os.ReadFile(filepath.Join(dir, name))) }

// timeless is what a run leaves, without the times that it took.
func timeless(r *Result) string {
	var text strings.Builder
	for line := range strings.Lines(string(contentOf(r.Out, "metrics.csv"))) {
		text.WriteString(strings.Join(slices.Delete(strings.Split(line, ","), 2, 3), ","))
	}
	fmt.Fprintln(&text, r.Status, r.Epochs, r.Samples, r.EquilibriumShare, r.MeanSteps, r.NodeSteps, string(must(r.Test.MarshalJSON())), r.Warnings)
	if r.Ticks != nil {
		fmt.Fprintln(&text, *r.Ticks, *r.SettledAt, r.Messages, r.Bytes, r.Edges, r.LesionedBatches, r.StalledBatches)
	}
	return text.String()
}

func expectSameRun(t *testing.T, got, want *Result) {
	t.Helper()
	if !bytes.Equal(contentOf(got.Out, "model.safetensors"), contentOf(want.Out, "model.safetensors")) {
		t.Error("the models differ")
	}
	if timeless(got) != timeless(want) {
		t.Errorf("got\n%swant\n%s", timeless(got), timeless(want))
	}
}

// expectResumable compares a run that is interrupted after every second batch with one that is not.
func expectResumable(t *testing.T, e *Experiment) {
	t.Helper()
	want := must(Run(t.Context(), e, Options{Out: t.TempDir()}))
	if want.Status != Finished {
		t.Fatalf("got %+v", want)
	}
	options, got, sittings := Options{Out: t.TempDir()}, &Result{Status: Interrupted}, 0
	for ; got.Status == Interrupted && sittings < 20; sittings++ {
		n := must(Build(t.Context(), e))
		ctx, cancel := context.WithCancel(t.Context())
		got = must(n.Train(&countdown{Context: ctx, cancel: cancel, left: 3 + sittings%2}, options))
		cancel()
		n.Close()
		e, options.Resume = must(LoadRun(options.Out)), true
	}
	if sittings < 3 {
		t.Errorf("the run was interrupted only %d times", sittings-1)
	}
	expectSameRun(t, got, want)
}

func TestEveryAlgorithmResumesExactly(t *testing.T) {
	for _, algorithm := range algorithm.Names() {
		ran := 0
		for _, kind := range []string{"predictive", "energy"} {
			for o, optimizer := range []string{"sgd", "adam", "adamw"} {
				for i, init := range []string{"forward", "zero", "carry"} {
					overrides := []string{
						"network.hidden=[5, 3]", "algorithm=" + algorithm, "network.kind=" + kind, "learning.optimizer=" + optimizer,
						"inference.init=" + init, fmt.Sprint("network.split=", 5-(o+i)%2*3), "learning.schedule=cosine",
					}
					n, err := Build(t.Context(), experimentOf(overrides...))
					if _, refused := errors.AsType[*InputError](err); refused {
						continue
					}
					must(n, err).Close()
					ran++
					t.Run(strings.Join(overrides[1:6], ","), func(t *testing.T) { expectResumable(t, experimentOf(overrides...)) })
				}
			}
		}
		if ran < 3 {
			t.Errorf("%s ran in only %d settings", algorithm, ran)
		}
	}
}

func TestHiddenStateResumesExactly(t *testing.T) {
	if errRipple != nil {
		t.Fatal(errRipple)
	}
	const chain, graph = "network.hidden=[5, 3]", "network.nodes=[{name: x}, {name: y, parents: [h]}, {name: g, size: 3, parents: [x"
	for name, overrides := range map[string][]string{
		"noise":    {chain, "inference.temperature=0.01"},
		"nudge":    {chain, "network.kind=energy", "inference={nudge: centered, rate: auto, tolerance: auto}"},
		"faults":   {chain, "runtime=simulated", "inference.schedule=async", "simulation={delay: 1, jitter: 2, drop: 0.1, duplicate: 0.1}"},
		"learned":  {chain, "network.feedback=learned", "precision=float64", "learning.warmup=0.3"},
		"frozen":   {chain, "network.feedback=random", "network.form=pre", "network.split=1"},
		"cycle":    {graph + ", h]}, {name: h, size: 3, parents: [g], activation: tanh}]", "inference.init=carry"},
		"custom":   {graph + "]}, {name: h, size: 3, parents: [g], function: ripple}]"},
		"sum":      {graph + "]}, {name: h, size: 3, parents: [g], function: sum, phi: 'w*tanh(a)', psi: s+b}]"},
		"mixtures": {graph + "]}, {name: h, size: 3, parents: [g]}, {name: p, parents: [h], function: gaussian-mixture, components: 2}]"},
	} {
		t.Run(name, func(t *testing.T) { expectResumable(t, experimentOf(overrides...)) })
	}
}

func TestResumeKeepsWhatTheCallerSet(t *testing.T) {
	train := func(ctx context.Context) *Result {
		n := start(t, append(slices.Clone(short), "network.hidden=[2]")...)
		must(0, errors.Join(n.SetParameters("y", Parameters{Bias: Vector{3}}), n.SetValue("h1", Rows{{1, 2}})))
		return must(n.Train(ctx, Options{Out: t.TempDir()}))
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	expectSameRun(t, must(Resume(t.Context(), train(ended).Out)), train(t.Context()))
}

func TestRecoveryNeedsNoFolder(t *testing.T) {
	train := func(workers string, kills ...int) (*Result, Parameters) {
		n := start(t, append(slices.Clone(short), "network.hidden=[4, 3]", "network.split=2", "algorithm=pc-e",
			"inference.init=carry", "learning.epochs=5", workers)...)
		must(0, n.SetParameters("y", Parameters{Bias: Vector{3}}))
		ended := 0
		result := must(n.Train(t.Context(), Options{Progress: func(p Progress) {
			if p.Ended == nil || kills == nil {
				return
			}
			if ended++; slices.Contains(kills, ended) {
				must(0, n.workers.Processes[0].Process.Kill())
			} else if ended == 2 {
				time.Sleep(afterEpoch) // so that the next epoch has a checkpoint
			}
		}}))
		if ended > 8 {
			t.Errorf("%d epochs ended, so the second recovery went back to the start", ended)
		}
		return result, must(n.Parameters("h1"))
	}
	_, want := train("workers=0")
	if result, got := train("workers=2", 1, 4); result.Restarts != 2 || result.Samples != 35 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v with %v, want %v", result, got, want)
	}
}

func TestRunWithoutStoredRowsResumes(t *testing.T) {
	e := experimentOf("network.hidden=[]", "learning.epochs=1")
	e.Data.Inline = map[string]Rows{"x": {slices.Repeat([]float64{1e-3}, 200_000)}, "y": {{1}}}
	options := Options{Out: t.TempDir()}
	must(Run(t.Context(), e, options))
	e.Learning.Epochs, options.Resume = 2, true
	expectSameRun(t, must(Run(t.Context(), e, options)), must(Run(t.Context(), e, Options{Out: t.TempDir()})))
	e.Data.Inline["y"][0][0] = 2
	if _, err := Run(t.Context(), e, options); err == nil || !strings.Contains(err.Error(), "data has changed") {
		t.Errorf("got %v", err)
	}
}

func TestDamagedCheckpointsAreRefused(t *testing.T) {
	want := must(Run(t.Context(), experimentOf("network.hidden=[2]", "learning.epochs=4"), Options{Out: t.TempDir()}))
	dir := must(Run(t.Context(), experimentOf("network.hidden=[2]"), Options{Out: t.TempDir()})).Out
	must(Resume(t.Context(), dir, "learning.epochs=4"))
	file, good := filepath.Join(dir, "checkpoint.safetensors"), contentOf(dir, "checkpoint.safetensors")
	expect := func(content []byte, message string) {
		t.Helper()
		must(0, os.WriteFile(file, content, 0o666))
		_, err := Resume(t.Context(), dir)
		if _, ok := errors.AsType[*InputError](err); !ok || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
	for at := 0; at < len(good); at += 97 {
		flipped := slices.Clone(good)
		flipped[at] ^= 0x80
		expect(flipped, "is corrupt")
		expect(good[:at], "go on from checkpoint.previous.safetensors")
	}
	expect(bytes.Replace(good, []byte(`"format_version":"1"`), []byte(`"format_version":"2"`), 1), "newer settle")
	must(0, os.Remove(file))
	expectSameRun(t, must(Resume(t.Context(), dir)), want)
}

// The folder was written by format 1, in the middle of its second epoch. It must never be written anew.
func TestStoredRunResumes(t *testing.T) {
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS("testdata/format1")))
	want := must(Run(t.Context(), must(LoadRun(dir)), Options{}))
	var notes []string
	got := must(Run(t.Context(), must(LoadRun(dir)), Options{Out: dir, Resume: true, Notify: func(s string) { notes = append(notes, s) }}))
	if len(notes) != 2 || notes[0] != "resuming after 1 of 3 epochs and 10 samples" || !strings.HasPrefix(notes[1], "batch 5 hit the step limit") {
		t.Errorf("got the notes %q", notes)
	}
	if got.Status != Finished || got.Samples != want.Samples || math.Abs(got.Test.Loss-want.Test.Loss) > 1e-9 { // CPUs round differently
		t.Errorf("got %+v with %+v, want %+v", got, got.Test, want.Test)
	}
}
