package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/report/runpage"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/internal/score"
	"github.com/settle-sim/settle/messages"
)

// Options say how a run is watched and kept. The zero value does neither.
type Options struct {
	// Out is the run's folder, which must be new or empty unless Resume is set.
	Out string
	// Resume goes on from the last checkpoint in Out. The experiment must be that run's, as [LoadRun] gives it, but for
	// its workers, more epochs, and where its data lies.
	Resume bool
	// Notify hears where a run resumes, of lost workers, and of the first batch that does not settle.
	Notify func(string)
	// Progress is called on the caller's goroutine, after each epoch and about ten times a second within one.
	Progress func(Progress)
	// Trace, if set, is given the steps and messages of the second batch, or of the only one, as by [Network.Trace].
	Trace io.Writer
}

// Run builds e's network, runs [Network.Train] and closes it.
func Run(ctx context.Context, e *Experiment, options Options) (*Result, error) {
	n, err := Build(ctx, e)
	if err != nil {
		return nil, err
	}
	defer n.Close()
	return n.Train(ctx, options)
}

// Train runs the experiment's epochs from the present parameters, and evaluates as learning.evaluate_every says.
// Under learning.patience it leaves the network with the parameters of the best. Divergence and the end of ctx are no
// errors: they are the result's Status. If a run fails once it has begun, there is a result beside the error.
func (n *Network) Train(ctx context.Context, options Options) (*Result, error) {
	if err := n.source.checkClasses(n.experiment); err != nil {
		return nil, err
	}
	if n.train.gaps {
		if err := checkLearnsFromGaps(n.experiment); err != nil {
			return nil, err
		}
	}
	options.Resume = options.Resume || requeued(options.Out)
	t := &training{
		Network: n, options: options, rates: n.schedule(),
		result: Result{Status: Finished, Out: options.Out}, throttle: throttle{stride: 1, last: time.Now()},
		taken: time.Now(), modelSaved: time.Now(),
	}
	defer t.spool.Close()
	t.Shuffle = n.shuffles
	for i := range n.graph.Nodes {
		if n.graph.Nodes[i].Hidden() && n.experiment.Infers() {
			t.Unmoved = append(t.Unmoved, i)
		}
	}
	t.last.Position = t.position
	t.fitBaseline()
	n.resetUsage()
	if err := t.openFolder(ctx); err != nil {
		return nil, err
	}
	err := t.conclude(ctx, t.run(ctx))
	if t.folder != nil {
		err = errors.Join(err, t.finishReport(ctx), t.closeFolder())
	}
	return &t.result, err
}

// training is one call of Train.
type training struct {
	*Network
	options  Options
	rates    schedule
	throttle throttle

	position
	last   checkpoint
	taken  time.Time       // when the last checkpoint was taken
	spool  runfolder.Spool // has it, if there is no folder
	result Result
	costs
	tracing

	constant *score.Constant // nil unless every output has targets

	// The rest is used only by a run that has a folder.
	folder      *runfolder.Folder
	settings    []byte // the text of experiment.yaml
	modelSaved  time.Time
	writing     errgroup.Group // writes a checkpoint while training goes on
	writeFailed atomic.Bool
	page        *runpage.Page
	reportDue   time.Time
	showNext    bool         // the report has been written, so it is to show the next batch
	fit         *runpage.Fit // of the epoch that is kept
}

// grace is how long each batch in flight, or an evaluation, may go on after an interruption. One that is cut short leaves
// a state that an undisturbed run never has, so no checkpoint follows it.
const grace = time.Second

// run trains and saves, and starts the actors again whenever a worker is lost.
func (t *training) run(ctx context.Context) error {
	phases, cut := context.WithCancel(context.WithoutCancel(ctx))
	defer cut()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace*time.Duration(t.experiment.Learning.InFlight), cut) })()

	if !t.last.stored && (t.assigned || t.engine.Phases() > 0) {
		if err := t.checkpoint(); err != nil {
			return err
		}
	}
	earlier := t.result.Restarts
	defer func() { t.result.Restarts, t.restarts = earlier+t.restarts, 0 }()
	return t.retryAfterLoss(ctx, t.options.Notify, func(again bool) (err error) {
		t.result.Restarts = earlier + t.restarts
		if again {
			err = t.restart(ctx)
		}
		if err == nil && (again || t.options.Resume) {
			err = t.goBack()
		}
		if err != nil {
			return err
		}
		if again {
			t.log.Info("going back to the last checkpoint", zap.Int64("samples", t.Total.Samples))
		}
		err = t.runEpochs(ctx, phases)
		switch {
		case err == nil:
			err = t.checkpointAfter(0)
		case errors.Is(err, phases.Err()):
			t.say("a phase was cut short, so the last checkpoint stays at %d samples", t.last.Position.Total.Samples)
			err = nil
		}
		return t.keepModel(err)
	})
}

// runEpochs stops between batches once ctx has ended, and within one once phases has.
func (t *training) runEpochs(ctx, phases context.Context) error {
	for !t.ended(&t.position) {
		if err := t.learnEpoch(ctx, phases); err != nil || ctx.Err() != nil {
			return err
		}
		// Taken before the evaluation, a checkpoint holds good however that ends.
		age := afterEpoch
		if t.Epochs+1 == t.lastEpoch(&t.position) {
			age = afterLastEpoch
		}
		if err := t.checkpointAfter(age); err != nil {
			return err
		}
		if err := t.endEpoch(phases); err != nil {
			return err
		}
	}
	return nil
}

// shuffleStream keeps the orders of rows apart from the other draws from a seed.
const shuffleStream = 0x73687566 << 32

// learnEpoch learns from the rows that the present epoch has left.
func (t *training) learnEpoch(ctx, phases context.Context) error {
	start := time.Now()
	lap := func() {
		seconds := time.Since(start).Seconds()
		t.Epoch.Seconds, t.Total.Seconds, start = t.Epoch.Seconds+seconds, t.Total.Seconds+seconds, time.Now()
	}
	defer lap()

	// An epoch's order depends on the seed and its number alone.
	order := indices(t.train.len)
	shuffle := t.Shuffle + uint64(t.Epochs)
	random := rand.New(rand.NewPCG(t.experiment.Seed, shuffleStream+shuffle))
	random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	t.shuffles = shuffle + 1

	for pausing := false; int(t.Epoch.Samples) < len(order); {
		left := order[t.Epoch.Samples:]
		pausing = t.mayPause() && (pausing || ctx.Err() != nil)
		if pausing && t.engine.Flying() == 0 {
			if ctx.Err() != nil {
				return nil
			}
			lap()
			err := t.checkpoint()
			pausing, start = false, time.Now() // The checkpoint is no part of the training time, and nor is the report.
			if err != nil {
				return err
			}
		}
		outcome, err := t.learnBatch(phases, left, pausing)
		if err != nil {
			return err
		}
		if outcome.Status == messages.Diverged {
			return t.divergence(outcome.Culprit, t.Total.Batches > 0)
		}
		t.count(outcome, min(t.batch, len(left)))
		if !t.throttle.due() {
			continue
		}
		t.tellProgress(nil)
		if t.writeFailed.Load() {
			return errors.Join(t.engine.Abandon(), t.writing.Wait())
		}
		lap()
		t.refreshReport()
		pausing, start = pausing || t.checkpointDue(withinEpoch), time.Now()
	}
	return nil
}

func (t *training) count(outcome *actors.Outcome, rows int) {
	if t.Total.Batches == 0 {
		t.FirstEnergy = outcome.Energy
	}
	t.Epoch.add(outcome, rows)
	t.Total.add(outcome, rows)
	t.noteUnsettled(outcome)
	t.noteWeight(outcome)
	if moved := func(i int) bool { return outcome.Nodes[i].Moved }; slices.ContainsFunc(t.Unmoved, moved) {
		t.Unmoved = slices.DeleteFunc(slices.Clone(t.Unmoved), moved) // a checkpoint shares the list
	}
}

func (t *training) endEpoch(ctx context.Context) error {
	w := &t.Epoch
	epoch := &Epoch{
		Number: t.Epochs + 1, Seconds: w.Seconds, Energy: w.perSample(w.Energy),
		EquilibriumShare: w.perBatch(w.Settled), MeanSteps: w.perBatch(w.Steps),
	}
	blownUp, err := t.assess(ctx, epoch)
	if err != nil {
		return err
	}
	t.Absorption.endEpoch(w)
	ended := t.Epoch
	t.Epochs, t.Epoch = epoch.Number, work{}
	if err := t.recordEpoch(epoch, &ended); err != nil {
		return err
	}
	t.refreshReport()
	t.tellProgress(epoch)
	return blownUp
}

func (t *training) tellProgress(ended *Epoch) {
	if epochs := t.lastEpoch(&t.position); t.options.Progress != nil {
		t.options.Progress(Progress{
			Samples: t.Total.Samples, TotalSamples: int64(epochs) * int64(t.train.len), Epochs: epochs,
			Patience: t.experiment.Learning.Patience, Ended: ended,
		})
	}
}

// say tells the log and the caller.
func (t *training) say(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	t.log.Info(note)
	if t.options.Notify != nil {
		t.options.Notify(note)
	}
}

// throttle is due about ten times a second. It reads the clock only then, since a batch may take less time than that.
type throttle struct {
	stride int // the calls between two readings of the clock
	calls  int
	last   time.Time
}

func (t *throttle) due() bool {
	t.calls++
	if t.calls < t.stride {
		return false
	}
	const period = 100 * time.Millisecond
	now := time.Now()
	growth := min(float64(period)/float64(now.Sub(t.last)+1), 4)
	*t = throttle{stride: max(int(growth*float64(t.stride)), 1), last: now}
	return true
}
