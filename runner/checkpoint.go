package runner

import (
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"
	"go.yaml.in/yaml/v3"

	"github.com/settle-sim/settle/actors/conditions"
	"github.com/settle-sim/settle/internal/modelfile"
)

// The least time since the last checkpoint, for one to be taken:
const (
	withinEpoch = time.Minute
	afterEpoch  = time.Second
	// The last epoch's evaluation is followed by a checkpoint in any case.
	afterLastEpoch = 10 * time.Second
)

// saveRatio is also the least time since the last checkpoint or model, as a multiple of what that took. Otherwise a
// large network would spend more time on saving than on training.
const saveRatio = 10

// costs are what the last checkpoint and the last model took to save.
type costs struct{ checkpointCost, modelCost time.Duration }

// position says how far training has come. Checkpoints store it, so its keys must not change.
type position struct {
	Epochs  int    `yaml:"epochs"`  // that have ended, with any evaluation
	Shuffle uint64 `yaml:"shuffle"` // the number of the first epoch's order
	// Epoch.Samples is the place in the present epoch's order.
	Total      work       `yaml:"total"`
	Epoch      work       `yaml:"epoch"`
	Unmoved    []int      `yaml:"unmoved,flow"` // the hidden nodes that have taken no step yet
	Worst      shortfall  `yaml:"worst,omitempty"`
	Absorption absorption `yaml:"absorption,omitempty"`
	Test       *Score     `yaml:"test"`
	Validation *Score     `yaml:"validation"`
	Trained    *Score     `yaml:"trained"` // of the training rows, where there are no others to watch or to judge by

	FirstEnergy float64 `yaml:"first_energy"` // of the first batch
	// Under patience, the scores above are those of the best epoch.
	BestEpoch int     `yaml:"best_epoch"`
	BestLoss  float64 `yaml:"best_loss"`
}

// copied returns a position that training can go on from without changing p.
func (p position) copied() position {
	p.Total.Edges, p.Epoch.Edges = slices.Clone(p.Total.Edges), slices.Clone(p.Epoch.Edges)
	return p
}

// checkpoint is a state between two batches.
type checkpoint struct {
	Position position          `yaml:"position"`
	Phase    uint32            `yaml:"phase"`
	Restarts int               `yaml:"restarts"`
	Clock    *conditions.Clock `yaml:"clock,omitempty"` // of simulation.events
	// stored is false for a network as it starts. Otherwise the state is in the folder, or without one in the spool.
	stored bool
}

// checkpointAfter takes a checkpoint, unless the last is younger than age. An age of 0 asks for one whatever it costs.
func (t *training) checkpointAfter(age time.Duration) error {
	if !t.checkpointDue(age) {
		return nil
	}
	return t.checkpoint()
}

func (t *training) checkpointDue(age time.Duration) bool {
	if age > 0 {
		age = max(age, saveRatio*t.checkpointCost)
	}
	changed := t.Total.Batches != t.last.Position.Total.Batches || t.Epochs != t.last.Position.Epochs
	return changed && time.Since(t.taken) >= age && (t.folder != nil || t.experiment.Distributed())
}

// checkpoint stores the state, where a folder or a recovery could use it.
func (t *training) checkpoint() error {
	if t.folder == nil && !t.experiment.Distributed() {
		return nil
	}
	if err := t.writing.Wait(); err != nil {
		return err
	}
	began := time.Now()
	memory, err := t.engine.Remember()
	if err != nil {
		return err
	}
	c := checkpoint{Position: t.copied(), Phase: memory.Phase, Restarts: t.result.Restarts, Clock: t.engine.Clock(), stored: true}
	progress, err := yaml.Marshal(c)
	if err != nil {
		return err
	}
	state := &modelfile.State{
		Experiment: t.settings, Progress: progress, Memory: memory, ReadBulk: t.engine.ReadBulk, Float64: t.isFloat64(),
	}
	if t.folder == nil {
		err = t.spool.WriteCheckpoint(state)
	} else {
		err = t.store(state)
	}
	if errors.Is(err, modelfile.ErrNotFinite) { // The run is about to report its divergence.
		return nil
	} else if err != nil {
		return err
	}
	t.last, t.taken, t.checkpointCost = c, time.Now(), time.Since(began)
	t.setbacks = 0
	return nil
}

// store writes a checkpoint. Training goes on while that reaches the disk.
func (t *training) store(state *modelfile.State) error {
	commit, err := t.folder.WriteCheckpoint(state)
	if err != nil {
		return err
	}
	samples := t.Total.Samples
	t.writing.Go(func() error {
		if err := commit(); err != nil {
			t.writeFailed.Store(true)
			return err
		}
		t.log.Info("checkpoint saved", zap.Int64("samples", samples))
		return nil
	})
	return nil
}

// goBack puts the network and the folder where the last checkpoint was taken.
func (t *training) goBack() error {
	t.position = t.last.Position.copied()
	t.shuffles = t.Shuffle + uint64(t.Epochs)
	if t.last.stored {
		if err := errors.Join(t.recall(), t.engine.SetClock(t.last.Clock)); err != nil {
			return err
		}
	}
	t.taken = time.Now()
	if t.folder == nil {
		return nil
	}
	return t.folder.KeepMetrics(t.Epochs)
}

func (t *training) recall() error {
	use := func(c *modelfile.Checkpoint) error {
		if c == nil {
			return errors.New("the run's checkpoints have been removed, so it cannot go back to the last")
		}
		return t.engine.Recall(t.last.Phase, c.Lengths, c.Read)
	}
	if err := t.writing.Wait(); err != nil {
		return err
	}
	if t.folder != nil {
		return t.folder.UseCheckpoint(use)
	}
	return t.spool.UseCheckpoint(use)
}
