package runner

import (
	"context"
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/modelfile"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/internal/score"
)

// LoadRun reads the experiment of a run's folder, for [Options.Resume]. It refuses a folder that is in use.
func LoadRun(dir string) (*Experiment, error) {
	if err := joinJob(context.Background(), dir); err != nil { // The tasks would find the folder locked by each other.
		return nil, err
	}
	file, err := runfolder.Experiment(dir)
	if err != nil {
		return nil, &InputError{Message: err.Error()}
	}
	e, _, err := config.LoadRun(file)
	return e, err
}

// Resume goes on with the run in dir, from its last checkpoint. It stands for [LoadRun], [Experiment.Override] and [Run].
func Resume(ctx context.Context, dir string, overrides ...string) (*Result, error) {
	e, err := LoadRun(dir)
	if err != nil {
		return nil, err
	}
	if err := e.Override(overrides...); err != nil {
		return nil, err
	}
	return Run(ctx, e, Options{Out: dir, Resume: true})
}

// reopen takes over the run in dir, and makes its checkpoint the last. A refusal leaves the folder as it was.
func (t *training) reopen(ctx context.Context, dir string) (err error) {
	if t.folder, err = runfolder.Open(dir); err != nil {
		return &InputError{Message: err.Error()}
	}
	err = t.folder.UseCheckpoint(func(stored *modelfile.Checkpoint) error { return t.readCheckpoint(ctx, stored) })
	if err == nil {
		err = t.folder.Resume(t.settings, t.log)
	}
	if err != nil {
		return errors.Join(err, t.folder.Close())
	}
	t.result.Restarts = t.last.Restarts
	at, epochs := &t.last.Position, t.experiment.Learning.Epochs
	switch {
	case t.stoppedImproving(at):
		t.say("the run has already finished, as it stopped improving; set learning.patience above %d to train on", at.Epochs-at.BestEpoch)
	case t.ended(at):
		t.say("the run has already finished; raise learning.epochs from %d to train on", at.Epochs)
	case !t.last.stored:
		t.say("there is no checkpoint yet, so the run resumes from its start")
	default:
		t.say("resuming after %d of %d epochs and %d samples", at.Epochs, epochs, at.Total.Samples)
	}
	return nil
}

func (t *training) readCheckpoint(ctx context.Context, stored *modelfile.Checkpoint) error {
	if stored == nil {
		before, err := t.folder.Unfinished()
		if err != nil {
			return &InputError{Message: err.Error()}
		}
		if t.assigned { // New actors would lack those parameters.
			return t.experiment.CheckSameRun(before, t.provenance())
		}
		return t.goOnWith(ctx, before)
	}
	if err := t.goOnWith(ctx, stored.Experiment); err != nil {
		return err
	}
	t.last = checkpoint{stored: true}
	if err := yaml.Unmarshal(stored.Progress, &t.last); err != nil {
		return err
	}
	if at := &t.last.Position; at.Epochs > t.lastEpoch(at) { // It is past the end that is asked for, so its settings stand.
		t.settings = stored.Experiment
	}
	if err := t.folder.CheckMetrics(t.last.Position.Epochs); err != nil {
		return &InputError{Message: err.Error()}
	}
	return nil
}

// goOnWith refuses an experiment.yaml of another run. A requeued job builds its network before it knows the folder, and
// may have derived another number of replicas. Its actors then start again, with the run's own.
func (t *training) goOnWith(ctx context.Context, settings []byte) (err error) {
	built := *t.experiment
	changed := t.experiment.KeepReplicas(settings)
	if err := t.experiment.CheckSameRun(settings, t.provenance()); err != nil || !changed {
		*t.experiment = built
		return err
	}
	if t.settings, err = t.described(); err != nil {
		return err
	}
	t.page = t.newPage(t.options.Out, t.settings)
	t.say("keeping replicas: %d, with which the run began", t.experiment.Replicas)
	return t.restart(ctx)
}

// described is the text of experiment.yaml.
func (n *Network) described() (_ []byte, err error) {
	if n.loaded != nil {
		if n.startHash, err = n.loaded.Hash(); err != nil {
			return nil, err
		}
	}
	return n.experiment.RunFile(n.provenance())
}

// provenance says what the network has read.
func (n *Network) provenance() config.Provenance {
	p := config.Provenance{DataHash: n.source.hash(), StartHash: n.startHash, WiringHash: n.wiringHash()}
	if n.source.file != nil {
		return p
	}
	p.Inline = map[string]config.InlineNode{}
	for name, width := range n.source.widths {
		p.Inline[name] = config.InlineNode{Width: width}
	}
	for _, out := range n.outputs {
		if width, ok := n.source.widths[out.Name]; ok {
			p.Inline[out.Name] = config.InlineNode{Width: width, Classes: out.Kind == score.OneHot, Flags: out.Kind == score.Flags}
		}
	}
	return p
}
