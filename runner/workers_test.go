package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/settle-sim/settle/actors/cluster"
)

func TestLockStepIsTheSameOnWorkers(t *testing.T) {
	for _, settings := range [][]string{
		{"algorithm=pc", "network.split=5"}, {"algorithm=bp"}, {"network.kind=energy", "algorithm=eqprop", "precision=float64"},
		{"inference.nudge=centered", "inference.beta=0.5"}, {"algorithm=ipc", "network.split=5"}, {"algorithm=pc-alm"},
		{"algorithm=epc", "network.split=5"}, {"algorithm=fixed-prediction"},
		// A worker builds the padded graph again.
		{"algorithm=z-il", "network.nodes=[{name: x}, {name: h1, size: 4, parents: [x]}, {name: h2, size: 3, parents: [h1]}, {name: y, parents: [h1, h2]}]"},
	} {
		var got [2][]any
		for i, workers := range []string{"workers=0", "workers=3"} {
			all := settings
			if !strings.HasPrefix(all[len(all)-1], "network.nodes") {
				all = append(all, "network.hidden=[8,6]")
			}
			n := start(t, append(all, workers, "data.train=iris", "learning.epochs=1", "learning.batch=50",
				"inference.schedule=sync", "inference.steps=8")...)
			result := must(n.Train(t.Context(), Options{}))
			_, samples, _ := n.Sample(t.Context()) // bp has none
			got[i] = []any{result.Test.Loss, must(n.Parameters("h1")), must(n.Parameters("y")), samples}
			n.Close()
		}
		if !reflect.DeepEqual(got[0], got[1]) {
			t.Errorf("%v: one process and three workers differ, with the test losses %v and %v", settings, got[0][0], got[1][0])
		}
	}
}

func TestTracesSpanWorkers(t *testing.T) {
	n := traceable(t, "workers=3")
	var text bytes.Buffer
	trace := n.Trace(&text)
	steps := int(must(n.Step(t.Context())).NodeSteps)
	var file struct{ TraceEvents []traceRecord }
	if err := cmp.Or(trace.Close(), json.Unmarshal(text.Bytes(), &file)); err != nil {
		t.Fatal(err)
	}
	if _, counts := checkRecords(t, file.TraceEvents); counts["step"] != steps || counts["start"] != 2*6 || counts["report"] != 2*6 || counts["value"] == 0 {
		t.Errorf("%d steps gave the records %v", steps, counts)
	}
}

func TestWorkersOutlastACancelledPhaseButNotALoss(t *testing.T) {
	n := traceable(t, "workers=2", "inference={rate: 1e-9, tolerance: 0, steps: 1000000000}")
	ctx, cancel := context.WithCancel(t.Context())
	n.Observe(func(Event) { cancel() })
	if _, err := n.Step(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled phase gave %v", err)
	}
	must(n.Parameters("h"))
	n.Observe(func(Event) { _ = n.workers.Processes[1].Process.Kill() })
	_, pending := n.Step(t.Context())
	_, later := n.engine.Snapshot(0, 0)
	for _, err := range []error{pending, later} {
		if lost, ok := errors.AsType[*cluster.LostError](err); !ok || !strings.HasPrefix(lost.Worker, "2 (") {
			t.Errorf("got %v, want the loss of worker 2", err)
		}
	}
}

func TestListedWorkersServeSeveralRunsAndMayBeLeftOut(t *testing.T) {
	folder := t.TempDir()
	var addresses []string
	var stops []func()
	for range 2 {
		ctx, cancel := context.WithCancel(t.Context())
		ready, ended := make(chan string), make(chan struct{})
		go func() {
			defer close(ended)
			must(0, ServeWorker(ctx, WorkerOptions{Credentials: folder, Ready: func(address string) { ready <- address }}))
		}()
		addresses, stops = append(addresses, <-ready), append(stops, func() { cancel(); <-ended })
		t.Cleanup(stops[len(stops)-1])
	}
	settings := []string{"data.train=iris", "network.hidden=[4]", "network.nodes.h1.worker=2", "credentials=" + folder, "workers=[" + strings.Join(addresses, ",") + "]"}
	first, second := start(t, settings...), start(t, settings...)
	must(first.Step(t.Context()))
	must(second.Step(t.Context()))

	refusal := func(more ...string) error {
		e := NewExperiment()
		must(0, e.Override(append(settings, more...)...))
		_, err := Build(t.Context(), e)
		return err
	}
	if err := refusal("credentials=" + t.TempDir()); err == nil || !strings.Contains(err.Error(), "credentials differ") {
		t.Errorf("other credentials gave %v", err)
	}
	stops[1]()
	if err := refusal(); err == nil || !strings.Contains(err.Error(), addresses[1]) {
		t.Errorf("an absent worker gave %v", err)
	}
	first.Close()
	must(0, first.start(t.Context()))
	if must(first.Step(t.Context())); strings.Contains(first.String(), addresses[1]) {
		t.Errorf("the absent worker still has a place:\n%v", first)
	}
}

func TestARunResumesWithFewerWorkersThanAPinNames(t *testing.T) {
	var models [2][]byte
	for i, first := range []string{"learning.epochs=2", "learning.epochs=1"} {
		dir := t.TempDir()
		n := start(t, "data.train=iris", "network.hidden=[4]", "inference={schedule: sync, steps: 4}", "learning.schedule=constant",
			"workers=3", "network.nodes.h1.worker=3", first)
		must(n.Train(t.Context(), Options{Out: dir}))
		n.Close()
		must(Resume(t.Context(), dir, "workers=2", "learning.epochs=2"))
		models[i] = must(os.ReadFile(filepath.Join(dir, "model.safetensors")))
	}
	if !bytes.Equal(models[0], models[1]) {
		t.Error("the resumed run has another model")
	}
}

func TestBadWorkersAreRefused(t *testing.T) {
	for want, settings := range map[string][]string{
		"0 to 64":           {"workers=65"},
		"-1 is out":         {"workers=-1"},
		"list of addresses": {"workers={a: 1}"},
		"not an address":    {"workers=[localhost]"},
		"listed twice":      {"workers=[localhost:1,localhost:1]"},
		"has no effect":     {"workers=2", "runtime=simulated"},
		"no worker 2":       {"workers=1", "network.nodes.h1.worker=2"},
		"from 1 up":         {"workers=1", "network.nodes.h1.worker=0"},
	} {
		e := NewExperiment()
		err := e.Override(append(settings, "data.train=iris")...)
		if err == nil {
			_, err = Build(t.Context(), e)
		}
		if _, bad := errors.AsType[*InputError](err); !bad || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %q", settings, err, want)
		}
	}
}
