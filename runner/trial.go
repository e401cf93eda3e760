package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/modelfile"
	"github.com/settle-sim/settle/internal/trial"
)

// Trial is a checked experiment, to be run or stepped once by [RunTrials]. Package sweep builds on it.
type Trial struct {
	spec     trial.Trial
	data     *dataCache
	stepRule string
}

// WithSeed returns the same trial under another seed.
func (t Trial) WithSeed(seed uint64) Trial {
	t.spec.Seed = seed
	return t
}

// Settings returns every value that has an effect, defaults included. Do not change them.
func (t Trial) Settings() *Experiment { return t.spec.Experiment }

// StepRule is the one that its result will name.
func (t Trial) StepRule() string { return t.stepRule }

// ID is equal for trials with the same settings, seed and data, wherever their files lie.
func (t Trial) ID() string { return fmt.Sprintf("%s-%d", t.spec.Digest, t.spec.Seed) }

// PrepareTrials checks each experiment against its data, without starting actors, and gives it a trial or an error.
// Those with the same data section share one copy of the data. With step, a trial is one phase and not a run.
func PrepareTrials(ctx context.Context, experiments []*Experiment, step bool) ([]Trial, []error) {
	if err := joinJob(ctx, "", experiments...); err != nil {
		return make([]Trial, len(experiments)), slices.Repeat([]error{err}, len(experiments))
	}
	specs := make([]trial.Trial, len(experiments))
	for i, e := range experiments {
		specs[i] = trial.Trial{Experiment: e, Seed: e.Seed, Step: step, DataKey: dataKeyOf(e)}
	}
	trials, errs, data := make([]Trial, len(specs)), make([]error, len(specs)), new(dataCache)
	for _, i := range trial.ByData(specs) {
		errs[i] = data.plan(ctx, specs[i], func(n *Network, _ *modelfile.File, checked trial.Trial) error {
			specs[i], trials[i].stepRule = checked, n.experiment.StepRule()
			return nil
		})
		trials[i].spec, trials[i].data = specs[i], data
	}
	return trials, errs
}

// TrialOptions say where [RunTrials] runs. The zero value is on all cores of this process. On lists workers (HOST:PORT),
// or is one host file, to take the trials instead, and Credentials is the folder that they share. Jobs is the most trials
// at once on each machine. Notify, if set, hears of absent and lost workers.
type TrialOptions = trial.Options

// RunTrials runs trials side by side, and calls ended, on the caller's goroutine, as each one ends. A trial's failure
// is its outcome. RunTrials fails if ctx ends, if ended does, or if no worker is left.
func RunTrials(ctx context.Context, trials []Trial, o TrialOptions, ended func(trial int, outcome Outcome) error) error {
	if len(trials) == 0 {
		return nil
	}
	specs := make([]trial.Trial, len(trials))
	for i, t := range trials {
		specs[i] = t.spec
	}
	return trial.Run(ctx, specs, o, trials[0].data.run, func(i int, outcome Outcome, failure error) error {
		if failure != nil {
			outcome = Outcome{Error: failure.Error()}
		}
		return ended(i, outcome)
	})
}

// dataKeyOf is equal for experiments whose files load alike. It is empty for inline rows, which need no loading.
func dataKeyOf(e *Experiment) string {
	resolved, err := config.Resolve(e)
	if err != nil || e.Data.Train == "" {
		return "" // Planning reports an error.
	}
	spec, err := resolved.DataSpec()
	text, textErr := json.Marshal(spec)
	if cmp.Or(err, textErr) != nil {
		return ""
	}
	return string(text) + e.Network.Load // A saved model brings its own scaling.
}

// dataCache runs trials on the data that it loaded last. They come ordered by their data, so keeping one set is enough.
type dataCache struct {
	mu     sync.Mutex
	key    string
	source *source
	err    error
}

// open gives n its data, scaled as the saved model asks.
func (c *dataCache) open(ctx context.Context, n *Network, saved *modelfile.File, key string) error {
	if key == "" {
		return n.open(ctx, saved)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.key != key {
		c.key, c.source = "", nil // The old data can be collected before the next is loaded.
		c.err = n.open(ctx, saved)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		c.key, c.source = key, n.source
	}
	n.source = c.source
	return c.err
}

// plan is [Build] up to the start of the actors. It refuses what they would, and then calls use with the trial as resolved.
func (c *dataCache) plan(ctx context.Context, t trial.Trial, use func(n *Network, saved *modelfile.File, checked trial.Trial) error) error {
	e := new(*t.Experiment)
	e.Seed = t.Seed
	open := func(n *Network, saved *modelfile.File) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return c.open(ctx, n, saved, t.DataKey)
	}
	return plan(ctx, e, open, func(n *Network, saved *modelfile.File) error {
		simulation, err := n.experiment.Faults()
		if err == nil {
			err = n.experiment.Locate(actors.Check(n.graph, n.experiment.ForNodes(), simulation))
		}
		if err != nil {
			return err
		}
		t.Experiment = n.Settings()
		if saved != nil {
			t.Experiment.Network.Load = saved.Path // a file, also where a run's folder was named
		}
		t.Digest, err = trial.Digest(t.Experiment, t.Step, n.source.hash()+n.wiringHash())
		if err != nil {
			return err
		}
		return use(n, saved, t)
	})
}

// runSent runs a trial that a sweep has sent to this worker.
func (c *dataCache) runSent(ctx context.Context, t trial.Trial, cores int) (Outcome, error) {
	t.DataKey = dataKeyOf(t.Experiment)
	return c.run(ctx, t, cores)
}

// run is a [trial.Func]. Its outcome means nothing if ctx has ended.
func (c *dataCache) run(ctx context.Context, t trial.Trial, cores int) (outcome Outcome, err error) {
	defer func() {
		if reason := recover(); reason != nil { // in an extension
			err = fmt.Errorf("panic: %v", reason)
		}
	}()
	err = c.plan(ctx, t, func(n *Network, saved *modelfile.File, checked trial.Trial) (err error) {
		if checked.Digest != t.Digest {
			return errors.New("its data or settings are not those that were checked; a file has changed, or a worker runs another release")
		}
		n.cores = cores
		outcome, err = n.runOnce(ctx, saved, t.Step)
		return err
	})
	return outcome, err
}

// runOnce waits for memory, starts the actors, runs or steps them, and closes them.
func (n *Network) runOnce(ctx context.Context, saved *modelfile.File, step bool) (Outcome, error) {
	release, err := trial.ReserveMemory(ctx, n.Bytes())
	if err != nil {
		return Outcome{}, err
	}
	defer release()
	if err := n.startFrom(ctx, saved, nil); err != nil {
		return Outcome{}, err
	}
	defer n.Close()
	if !step {
		result, err := n.Train(ctx, Options{})
		return Outcome{Run: result}, err
	}
	n.SetBrief(n.graph.Bytes(n.batch, 8) > mostPhaseBytes)
	phase, err := n.Step(ctx)
	if err == nil && phase.Status == Diverged {
		phase.Nodes = nil
	}
	return Outcome{Phase: phase}, err
}

// Failed is the status of a trial that ended in an error.
const Failed Status = "failed"

// mostPhaseBytes is the size of the largest network whose nodes a trial's phase shows.
const mostPhaseBytes = 64 << 10

// Outcome is how a trial ended. One of its fields is set.
type Outcome struct {
	Run   *Result `json:"run,omitempty"`
	Phase *Phase  `json:"phase,omitempty"` // with Nodes only for a tiny network that did not diverge
	Error string  `json:"error,omitempty"`
}

// Status is that of the run or the phase, or Failed.
func (o Outcome) Status() Status {
	switch {
	case o.Run != nil:
		return o.Run.Status
	case o.Phase != nil:
		return o.Phase.Status
	}
	return Failed
}
