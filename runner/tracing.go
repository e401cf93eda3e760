package runner

import (
	"fmt"

	"github.com/settle-sim/settle/internal/trace"
)

// traceBatch begins the trace of [Options.Trace] if the coming batch is the one for it, and returns what ends it. That
// is the second batch, since nodes make their buffers in the first, unless only one is left.
func (t *training) traceBatch() (end func()) {
	t.begun++
	isLast := t.Epochs+1 == t.lastEpoch(&t.position) && int(t.Epoch.Samples)+t.batch >= t.train.len
	if t.options.Trace == nil || t.traced || t.begun == 1 && !isLast {
		return func() {}
	}
	t.traced = true
	chrome := trace.NewChrome(t.options.Trace, t.experiment.Simulated(), func() { t.recordTrace(nil) })
	t.recordTrace(chrome)
	return func() {
		if err := chrome.Close(); err != nil { // That is no reason to give up the run.
			t.traceFault = fmt.Sprintf("the trace was not written: %v", err)
			t.say("%s", t.traceFault)
		}
	}
}

// tracing is how far a run has come with [Options.Trace].
type tracing struct {
	begun      int // batches, in this call of Train
	traced     bool
	traceFault string
}

func (t *training) traceWarnings() []string {
	switch {
	case t.traceFault != "":
		return []string{t.traceFault}
	case t.options.Trace != nil && !t.traced && !t.mayPause() && t.Total.Batches >= 2:
		return []string{"there is no trace, since a simulated run with batches in flight can trace only its second batch; trace a new run"}
	case t.options.Trace != nil && !t.traced:
		return []string{"there is no trace, since the run ended before the batch that was to be traced; `settle step --trace` traces a first batch"}
	}
	return nil
}

// withWorker adds to an actor's name the worker that holds it, if any.
func (n *Network) withWorker(a Actor) Actor {
	if n.placed != nil && a.ID > 0 {
		a.Name += " on worker " + n.placed.Names[n.placed.Placement[a.ID-1]]
	}
	return a
}
