package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/report"
)

// learnBatch launches batches from the rows that are left, unless it is pausing, and lands the oldest.
func (t *training) learnBatch(ctx context.Context, left []int, pausing bool) (*actors.Outcome, error) {
	empty, alone := t.engine.Flying() == 0, t.fliesAlone()
	most := t.experiment.Learning.InFlight
	if alone || pausing {
		most = 1
	}
	var replay *report.Replay
	shown := empty && alone && t.wantsReplay()
	if empty && alone {
		defer t.traceBatch()()
	}
	if shown {
		replay = t.page.NewReplay()
		t.recordReplay(replay)
		defer t.recordReplay(nil)
	}
	if err := t.launch(ctx, left, most); err != nil {
		return nil, err
	}
	outcome, err := t.engine.Land(ctx)
	if err == nil && (shown || t.page != nil && outcome.Culprit != "") {
		t.page.Show(fmt.Sprintf("Batch %d of epoch %d", t.Epoch.Batches+1, t.Epochs+1), *outcome, replay)
		t.showNext = false
	}
	return outcome, err
}

// wantsReplay reports whether the report is to show the next batch. It shows the first, the first of the last epoch, and
// the one after each rewriting, unless that would mean emptying the graph of other batches.
func (t *training) wantsReplay() bool {
	firstOfLastEpoch := t.Epoch.Batches == 0 && t.engine.Flying() == 0 && t.Epochs+1 == t.lastEpoch(&t.position)
	return t.page != nil && (!t.page.HasPhase() || firstOfLastEpoch || t.showNext && t.experiment.Learning.InFlight == 1)
}

// fliesAlone reports whether the next batch is to have the graph to itself, as one that is replayed or traced must.
func (t *training) fliesAlone() bool {
	if t.mayPause() {
		return t.wantsReplay() || t.options.Trace != nil && !t.traced
	}
	return t.Total.Batches < 2 // Those are the ones for the report and the trace, and neither may change the timing.
}

// mayPause reports whether the graph may be emptied of batches at any time. In a simulation with several in flight, that
// would change their timing, and so the result.
func (t *training) mayPause() bool {
	return !t.experiment.Simulated() || t.experiment.Learning.InFlight == 1
}

// launch adds batches until most are in flight, or the graph is full. left has the rows of those in flight, and the rest.
func (t *training) launch(ctx context.Context, left []int, most int) error {
	for flying := t.engine.Flying(); flying < most && flying*t.batch < len(left) && t.engine.Room(); flying++ {
		rows := left[flying*t.batch:]
		switch err := t.engine.load(&t.train, rows[:min(t.batch, len(rows))]); {
		case err != nil && flying > 0: // Those in flight land first, so that a checkpoint can follow.
			return nil
		case err != nil:
			return errors.Join(err, t.checkpointAfter(0))
		}
		if err := t.engine.Launch(ctx, t.rates.at(t.Total.Batches+int64(flying))); err != nil {
			return err
		}
	}
	return nil
}
