package runner

import (
	"maps"
	"time"

	"go.uber.org/zap"
	"go.yaml.in/yaml/v3"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/modelfile"
)

// The least time since the last checkpoint, for one to be taken:
const (
	withinEpoch = time.Minute
	afterEpoch  = time.Second
	// The last epoch's evaluation is followed by a checkpoint in any case.
	afterLastEpoch = 10 * time.Second
)

// position says how far training has come. Checkpoints store it, so its keys must not change.
type position struct {
	Epochs  int    `yaml:"epochs"`  // that have been evaluated
	Shuffle uint64 `yaml:"shuffle"` // the number of the first epoch's order
	// Epoch.Samples is the place in the present epoch's order.
	Total      work      `yaml:"total"`
	Epoch      work      `yaml:"epoch"`
	Unmoved    []int     `yaml:"unmoved,flow"` // the hidden nodes that have taken no step yet
	Worst      shortfall `yaml:"worst,omitempty"`
	Test       *Score    `yaml:"test"`
	Validation *Score    `yaml:"validation"`
	Trained    *Score    `yaml:"trained"` // of the training rows, where there are no others to watch or to judge by

	FirstEnergy float64 `yaml:"first_energy"` // of the first batch
	// Under patience, the scores above are those of the best epoch.
	BestEpoch int     `yaml:"best_epoch"`
	BestLoss  float64 `yaml:"best_loss"`
}

// checkpoint is a state between two batches.
type checkpoint struct {
	Position position `yaml:"position"`
	Phase    uint32   `yaml:"phase"`
	Restarts int      `yaml:"restarts"`
	// kinds are those of an [actors.Memory], or nil for a network as it starts.
	kinds map[string][][]float64
	best  [][]float64 // the best epoch's parameters by node, or nil
}

// bestKind is the name under which those are stored beside the actors' memory.
const bestKind = "best epoch"

// checkpointAfter takes a checkpoint, unless the last is younger than age.
func (t *training) checkpointAfter(age time.Duration) error {
	if time.Since(t.taken) < age || t.Total.Batches == t.last.Position.Total.Batches && t.Epochs == t.last.Position.Epochs {
		return nil
	}
	return t.checkpoint()
}

// checkpoint copies the state, where a folder or a recovery could use it.
func (t *training) checkpoint() error {
	recovers := t.experiment.Distributed()
	if t.folder == nil && !recovers {
		return nil
	}
	if err := t.writing.Wait(); err != nil { // First, so that two copies never wait in memory.
		return err
	}
	memory, err := t.engine.Remember()
	if err != nil || !memory.Finite() { // The run is about to report its divergence.
		return err
	}
	c := checkpoint{Position: t.position, Phase: memory.Phase, Restarts: t.result.Restarts, kinds: memory.Kinds, best: t.best}
	t.last, t.taken = c, time.Now()
	if !recovers {
		t.last.kinds = nil
	}
	if t.folder == nil {
		return nil
	}
	return t.store(c)
}

// goBack puts the network and the folder where the last checkpoint was taken.
func (t *training) goBack() error {
	t.position, t.best, t.taken = t.last.Position, t.last.best, time.Now()
	t.shuffles = t.Shuffle + uint64(t.Epochs)
	if t.last.kinds != nil {
		if err := t.engine.Recall(&actors.Memory{Phase: t.last.Phase, Kinds: t.last.kinds}); err != nil {
			return err
		}
	}
	if !t.experiment.Distributed() {
		t.last.kinds = nil
	}
	if t.folder == nil {
		return nil
	}
	return t.folder.KeepMetrics(t.Epochs)
}

// store starts to write c, while training goes on.
func (t *training) store(c checkpoint) error {
	// A network that was loaded takes a checkpoint before its first batch.
	if err := t.folder.WriteStart(t.loaded); err != nil {
		return err
	}
	progress, err := yaml.Marshal(c)
	if err != nil {
		return err
	}
	if c.best != nil {
		c.kinds = maps.Clone(c.kinds)
		c.kinds[bestKind] = c.best
	}
	t.writing.Go(func() error {
		err := t.folder.WriteCheckpoint(&modelfile.Checkpoint{
			Experiment: t.settings, Progress: progress, Kinds: c.kinds, Float64: t.experiment.Precision == "float64",
		})
		if err != nil {
			t.writeFailed.Store(true)
			return err
		}
		t.log.Info("checkpoint saved", zap.Int64("samples", c.Position.Total.Samples))
		return nil
	})
	return nil
}
