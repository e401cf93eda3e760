package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"testing"
)

type traceRecord struct {
	Ph, Name, Cat string
	Pid, Tid      int
	Ts            float64
	Dur           *float64
	Flow          string `json:"bind_id"`
	Out           bool   `json:"flow_out"`
	In            bool   `json:"flow_in"`
	Args          map[string]any
}

const tracedGraph = `network.nodes=[{name: x, size: 1}, {name: h, size: 3, parents: [x, g], split: 2},
	{name: g, size: 2, parents: [h], split: 1}, {name: y, size: 1, parents: [g]}]`

func traceable(t *testing.T, overrides ...string) *Network {
	return start(t, append([]string{"data.inline={x: [[2], [1]], y: [[4], [0]]}", tracedGraph, "inference.steps=30"}, overrides...)...)
}

func TestTraceKeepsToTheFormat(t *testing.T) {
	for name, overrides := range map[string][]string{
		"live":     nil,
		"instant":  {"runtime=simulated", "inference.schedule=sync"},
		"faulty":   {"runtime=simulated", "simulation={delay: 0.3, jitter: 5, drop: 0.2, duplicate: 0.2, slow: {y: 3, h: 0.7}}"},
		"diverged": {"runtime=simulated", "inference.rate=1e20"},
	} {
		t.Run(name, func(t *testing.T) {
			n, steps := traceable(t, overrides...), 0
			var text bytes.Buffer
			trace := n.Trace(&text)
			for range 2 {
				steps += int(must(n.Step(t.Context())).NodeSteps)
			}
			var file struct{ TraceEvents []traceRecord }
			if err := cmp.Or(trace.Close(), trace.Close(), json.Unmarshal(text.Bytes(), &file)); err != nil {
				t.Fatal(err)
			}
			names, counts := checkRecords(t, file.TraceEvents)
			if want := []string{"coordinator", "g[0]", "g[1]", "h[0:2]", "h[2]", "x", "y"}; !slices.Equal(names, want) {
				t.Errorf("the tracks are %q, want %q", names, want)
			}
			if counts["step"] != steps || counts["start"] != 2*2*6 || counts["residual"] == 0 || counts["energy"] == 0 ||
				(counts["lost value"] > 0) != (name == "faulty") {
				t.Errorf("%d steps gave the records %v", steps, counts)
			}
			if infinite := bytes.Contains(text.Bytes(), []byte(`"+Inf"`)); infinite != (name == "diverged") {
				t.Errorf("an infinite number is in the trace: %t", infinite)
			}
		})
	}
}

// checkRecords reads records in the order of time, as a viewer does. It returns the processes' names, and counts by name.
func checkRecords(t *testing.T, records []traceRecord) (names []string, counts map[string]int) {
	slices.SortStableFunc(records, func(a, b traceRecord) int { return cmp.Compare(a.Ts, b.Ts) })
	processes, busyUntil, flying, counts := map[int]string{}, map[int]float64{}, map[string]traceRecord{}, map[string]int{}
	for _, r := range records {
		counts[r.Name]++
		_, number := r.Args["value"].(float64)
		switch {
		case r.Name == "process_name":
			processes[r.Pid] = r.Args["name"].(string)
		case processes[r.Pid] == "":
			t.Fatalf("%+v is on a track without a name", r)
		case r.Ph == "C" && (!number || len(r.Args) != 1):
			t.Fatalf("the counter %+v is not one number", r)
		case r.Ph == "X" && (r.Dur == nil || *r.Dur < 0 || r.Ts < busyUntil[r.Tid]):
			t.Fatalf("the slice %+v has no length, or overlaps one that ends at %v", r, busyUntil[r.Tid])
		case r.Ph == "X":
			busyUntil[r.Tid] = r.Ts + *r.Dur
		}
		switch sent, flies := flying[r.Flow]; {
		case r.Flow == "" && r.Cat != "message":
		case r.Ph == "X" && r.Out && !flies && processes[r.Pid] == r.Args["from"]:
			flying[r.Flow] = r
		case r.Ph == "X" && r.In && flies && sent.Ts < r.Ts && processes[r.Pid] == sent.Args["to"]:
			delete(flying, r.Flow)
		default:
			t.Fatalf("the flow of %+v does not lead from its sender to its receiver", r)
		}
	}
	if len(flying) > 0 {
		t.Errorf("%d flows have no end", len(flying))
	}
	return slices.Sorted(maps.Values(processes)), counts
}

func TestTraceKeepsNamesAsText(t *testing.T) {
	const name = "a\"}],\\\n<b>"
	var text bytes.Buffer
	trace := traceable(t).Trace(&text)
	trace.Record(Event{Kind: Ended, Actor: Actor{ID: 1, Name: name}})
	var file struct{ TraceEvents []traceRecord }
	if err := cmp.Or(trace.Close(), json.Unmarshal(text.Bytes(), &file)); err != nil {
		t.Fatal(err)
	}
	if names, _ := checkRecords(t, file.TraceEvents); names[0] != name {
		t.Errorf("the name became %q", names[0])
	}
}

type closedPipe struct{ tried bool }

func (p *closedPipe) Write([]byte) (int, error) {
	p.tried = true
	return 0, io.ErrClosedPipe
}

func TestTraceStreamsAndReportsItsWritersError(t *testing.T) {
	n := traceable(t, "runtime=simulated")
	writer := new(closedPipe)
	trace := n.Trace(writer)
	if must(n.Step(t.Context())); !writer.tried {
		t.Error("nothing was written during the phase")
	}
	if err := trace.Close(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Close returned %v, want the writer's error", err)
	}
}
