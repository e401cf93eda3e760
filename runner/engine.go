package runner

import (
	"context"
	"fmt"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/conditions"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// engine is a network of actors with its precision hidden.
type engine interface {
	// load makes the given rows of s the batch of the next phase. It fails if their file has changed.
	load(s *set, rows []int) error
	// loaded copies a node's part of that batch, before the phase takes it over.
	loaded(node int, into *tensor.Matrix[float64])

	Launch(ctx context.Context, schedule float64) error
	Land(ctx context.Context) (*actors.Outcome, error)
	Room() bool
	Flying() int
	Abandon() error
	Settle(ctx context.Context, schedule float64) (*actors.Outcome, error)
	Complete(ctx context.Context) (*actors.Outcome, error)
	Learn(schedule float64) error
	Predict(ctx context.Context, withTargets bool) (*actors.Outcome, error)
	Snapshot(what messages.Want, schedule float64) ([]actors.NodeState, error)
	ParametersOf(node int) ([]messages.Parameter, error)
	SetParameters(node int, parameters []messages.Parameter) error
	SetValue(node int, value tensor.Matrix[float64]) error
	StartAt(node int, value tensor.Matrix[float64]) error
	Observe(observe func(Event), withValues bool)
	LeftDomain() string
	Remember() (*actors.Memory, error)
	ReadBulk(kind string, lengths []int, take actors.Visit) error
	Recall(phase uint32, lengths map[string][]int, fill func(kind string, from int, numbers []float64) error) error
	Parameters(best bool) (*actors.Parameters, error)
	KeepBest() error
	RestoreBest() error
	Phases() uint32
	Edges() []actors.EdgeTraffic
	Clock() *conditions.Clock
	SetClock(c *conditions.Clock) error
	Close()
}

type typedEngine[T tensor.Float] struct {
	*actors.Network[T]
	batch []tensor.Matrix[T]
}

func startEngine[T tensor.Float](g *netbuild.Graph, s node.Settings, h actors.Hosting) (engine, error) {
	network, err := actors.Start[T](g, s, h)
	if err != nil {
		return nil, err
	}
	return &typedEngine[T]{Network: network}, nil
}

func (e *typedEngine[T]) load(s *set, rows []int) error {
	if s.gaps {
		e.batch = e.BatchWithGaps(len(rows), func(node int) bool { return s.memory[node] != nil })
	} else {
		e.batch = e.Batch(len(rows))
	}
	for i, node := range s.nodes {
		if e.batch[node].Rows > 0 { // a likelihood node takes none
			dataset.Fill(s.file, i, rows, &e.batch[node])
		}
	}
	for node, values := range s.memory {
		if values == nil {
			continue
		}
		for i, r := range rows {
			tensor.Convert(e.batch[node].Row(i), values[r])
		}
	}
	if err := s.file.Err(); err != nil {
		return fmt.Errorf("%w; put it back as it was", err)
	}
	return nil
}

func (e *typedEngine[T]) loaded(node int, into *tensor.Matrix[float64]) {
	from := &e.batch[node]
	into.Resize(from.Rows, from.Cols)
	for r := range from.Rows {
		tensor.Convert(into.Row(r), from.Row(r))
	}
}
