package runner

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
)

func TestARunTracesOneBatch(t *testing.T) {
	for _, c := range []struct{ workers, batch, name string }{
		{"workers=0", "learning.batch=40", `"h1"`}, {"workers=0", "learning.batch=500", `"h1"`}, {"workers=2", "learning.batch=40", `"h1 on worker `},
	} {
		var text bytes.Buffer
		settings := []string{"data.train=iris", "network.hidden=[4]", "learning.epochs=1", c.workers, c.batch}
		traced := must(start(t, settings...).Train(t.Context(), Options{Out: t.TempDir(), Trace: &text}))
		var file struct{ TraceEvents []traceRecord }
		must(0, json.Unmarshal(text.Bytes(), &file))
		// Each message has a mark at either end, and there are three actors.
		if _, counts := checkRecords(t, file.TraceEvents); counts["start"] != 2*3 || counts["report"] != 2*3 || !strings.Contains(text.String(), c.name) {
			t.Errorf("%v: the trace has the records %v, and should name %s", c, counts, c.name)
		}
		if plain := must(start(t, settings...).Train(t.Context(), Options{})); plain.Test.Loss != traced.Test.Loss {
			t.Errorf("%v: tracing changed the loss from %v to %v", c, plain.Test.Loss, traced.Test.Loss)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestARunOutlastsATraceThatFails(t *testing.T) {
	result := must(start(t, "data.train=iris", "learning.epochs=1").Train(t.Context(), Options{Trace: fullDisk{}}))
	if result.Status != Finished || !strings.Contains(strings.Join(result.Warnings, "\n"), "trace was not written: no space left") {
		t.Errorf("the run is %s, with the warnings %q", result.Status, result.Warnings)
	}
}

func TestARunWithoutAFolderGoesBackToItsSpooledCheckpoint(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	var got [2]Parameters
	for i := range got {
		n := start(t, "data.train=iris", "network.hidden=[4]", "learning.epochs=2", "workers=2")
		// The seed does not give this bias, so only a checkpoint can bring it back.
		must(0, n.SetParameters("h1", Parameters{Bias: Vector{1, 2, 3, 4}}))
		kill := i == 1
		result := must(n.Train(t.Context(), Options{Progress: func(p Progress) {
			if kill && p.Ended != nil {
				kill = false
				must(0, n.workers.Processes[1].Process.Kill())
			}
		}}))
		if result.Restarts != i {
			t.Fatalf("%d restarts, want %d", result.Restarts, i)
		}
		got[i] = must(n.Parameters("h1"))
	}
	if !reflect.DeepEqual(got[0], got[1]) {
		t.Errorf("a restart changed the parameters from %v to %v", got[0], got[1])
	}
	if left := must(os.ReadDir(temporary)); len(left) > 0 {
		t.Errorf("%v stayed behind", left)
	}
}

func TestOnlyListedWorkersMayHoldMoreThanThisMachine(t *testing.T) {
	terabytes := "network.hidden=[" + strings.Repeat("60000,", 250) + "60000]"
	for workers, want := range map[string]string{
		"workers=0": "this machine or job has", "workers=4": "this machine or job has", "workers=[" + serveWorker(t) + "]": "refuses the run: its share needs",
	} {
		e := NewExperiment()
		must(0, e.Override("data.train=iris", terabytes, workers))
		if _, err := Build(t.Context(), e); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", workers, err, want)
		}
	}
}

// serveWorker starts a worker in this process, with credentials of the test's own, and returns its address.
func serveWorker(t *testing.T) string {
	home := t.TempDir()
	for _, variable := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
		t.Setenv(variable, home)
	}
	ready, ended := make(chan string), make(chan struct{})
	go func() {
		defer close(ended)
		must(0, ServeWorker(t.Context(), WorkerOptions{Ready: func(address string) { ready <- address }}))
	}()
	t.Cleanup(func() { <-ended })
	return <-ready
}
