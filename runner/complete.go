package runner

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/score"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// Completion is a network's state once its free cells have settled. Many rows take several phases, of which it has the
// worst status, residual and steps.
type Completion struct {
	Status   Status          // Equilibrium or StepLimit
	Residual float64         // the largest |∂L/∂v| over the free cells
	Energy   float64         // the mean over the rows
	Steps    int             // of the busiest node
	Messages int64           // between nodes
	Values   map[string]Rows // of every node; for a likelihood, its density
}

// Complete holds the given cells still, and lets all others settle: those that are NaN, and those of the nodes that
// have no rows. Any node may have rows. They are in the data's own units, as for [Network.Predict], and so is the result.
// It does not learn, and like predicting has no noise. If a node diverges, the error is a [*Divergence].
func (n *Network) Complete(ctx context.Context, given map[string]Rows) (*Completion, error) {
	if len(given) == 0 {
		return nil, &InputError{Key: "given", Message: "has no rows; give some for at least one node"}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i, err := n.index(name)
		if err != nil {
			return nil, err
		}
		if node := &n.graph.Nodes[i]; node.Clamped && !node.NeedsData() {
			return nil, &InputError{Key: "given." + name, Message: "a likelihood has no values to give; leave it out"}
		}
	}
	s, err := n.memorySet("given", given, func(node *netbuild.Node) bool { _, ok := given[node.Name]; return ok }, true)
	if err != nil {
		return nil, err
	}
	n.scale(&s)
	c, err := n.completeSet(ctx, s)
	if err != nil {
		return nil, err
	}
	n.unscale(c.Values)
	for name, rows := range given { // Scaling and the precision have rounded them.
		overlay(c.Values[name], rows)
	}
	return c, nil
}

// overlay copies the cells of given that are not free.
func overlay(dst, given Rows) {
	for r, row := range given {
		for u, v := range row {
			if !math.IsNaN(v) {
				dst[r][u] = v
			}
		}
	}
}

// completeSet works in the network's units.
func (n *Network) completeSet(ctx context.Context, s set) (*Completion, error) {
	s.gaps, n.unlearnable = true, &InputError{Message: "Complete shows no updates to learn; call Step or Settle first"}
	settling, err := n.completer(ctx)
	if err != nil {
		return nil, err
	}
	if settling != n {
		defer settling.Close()
	}
	c := &Completion{Status: Equilibrium, Values: map[string]Rows{}}
	for rows := range slices.Chunk(indices(s.len), n.testBatch) {
		if err := settling.completeBatch(ctx, &s, rows, c); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// completer returns n, or a copy with the settings of [config.Resolved.Completion].
func (n *Network) completer(ctx context.Context) (*Network, error) {
	e := n.experiment.Completion()
	if e == n.experiment {
		return n, nil
	}
	twin := &Network{experiment: e, graph: n.graph, log: n.log, source: n.source, outputs: n.outputs, batch: n.batch, cores: n.cores}
	if err := twin.start(ctx); err != nil {
		return nil, err
	}
	if err := twin.copyParameters(n); err != nil {
		twin.Close()
		return nil, err
	}
	return twin, nil
}

// completeBatch adds some rows of s to c.
func (n *Network) completeBatch(ctx context.Context, s *set, rows []int, c *Completion) error {
	if err := n.startAtFillings(len(rows)); err != nil {
		return err
	}
	if err := n.engine.load(s, rows); err != nil {
		return err
	}
	outcome, err := n.engine.Complete(ctx)
	if err != nil {
		return err
	}
	if outcome.Status == messages.Diverged {
		return n.blameWildCell(s, rows, n.divergence(outcome.Culprit, false))
	}
	if outcome.Status == messages.Stalled {
		return errors.New("a completion could not finish: " + outcome.Obstacle)
	}
	if outcome.Status > messages.Lesioned {
		c.Status = StepLimit
	}
	c.Residual, c.Steps = max(c.Residual, outcome.Residual), max(c.Steps, outcome.Steps)
	c.Messages += outcome.Messages
	c.Energy += outcome.Energy * float64(len(rows)) / float64(s.len)
	states, err := n.engine.Snapshot(messages.WantValues, 0)
	if err != nil {
		return err
	}
	for _, out := range n.outputs {
		if !n.graph.Nodes[out.Node].NeedsData() {
			densities, err := n.engine.Snapshot(messages.WantOutputs, 0)
			if err != nil {
				return err
			}
			states[out.Node] = densities[out.Node]
		}
	}
	for i, state := range states {
		name := n.graph.Nodes[i].Name
		values := copyRows(state.Value)
		if err := n.checkFinite(s, rows, name, values); err != nil {
			return err
		}
		c.Values[name] = append(c.Values[name], values...)
	}
	return nil
}

// startAtFillings starts a table's free inputs at what training put in a missing cell. Where nothing pulls at them,
// completing then agrees with predicting.
func (n *Network) startAtFillings(rows int) error {
	for i := range n.graph.Nodes {
		node := &n.graph.Nodes[i]
		e := n.source.encoding(node.Name)
		if !node.Input() || e == nil || e.Image != nil || e.Classes != nil {
			continue
		}
		start := tensor.New[float64](rows, node.Size)
		for r := range rows {
			for u, column := range e.Columns {
				start.Row(r)[u] = column.Apply(column.Fill)
			}
		}
		if err := n.engine.StartAt(i, start); err != nil {
			return err
		}
	}
	return nil
}

// Inline rows may have gaps: cells that are null in a file, NaN in Go, and free in the network.

func hasGap(row []float64) bool { return slices.ContainsFunc(row, math.IsNaN) }

func hasValue(row []float64) bool {
	return slices.ContainsFunc(row, func(v float64) bool { return !math.IsNaN(v) })
}

// checkLearnsFromGaps refuses to learn from free cells under any rule but plain pc's.
func checkLearnsFromGaps(e *config.Resolved) error {
	const fix = "; fill the null cells, or "
	switch in := &e.Inference; {
	case e.Energy():
		return e.Refuse("data.inline", "an energy network learns by nudging whole targets from whole inputs"+fix+"use a predictive network")
	case e.Algorithm != "pc":
		return e.Refuse("data.inline", "free cells settle by pc's dynamics, so the update would not be %s's"+fix+"set algorithm=pc", e.Algorithm)
	case *in.Beta != 1 || in.Nudge == "centered":
		return e.Refuse("data.inline", "a nudge starts from a forward pass on whole inputs"+fix+"remove inference.beta and inference.nudge")
	case in.Temperature > 0:
		return e.Refuse("data.inline", "no rule learns from cells that are sampled"+fix+"remove inference.temperature")
	}
	return nil
}

// scorable returns the rows of s that have something to score, and the same with their gaps filled: inputs as they
// settle without the targets, and targets with their predictions.
func (n *Network) scorable(ctx context.Context, s *set) (kept, filled *set, err error) {
	kept = &set{gaps: true, memory: make([]Rows, len(s.memory))}
	for r := range s.len {
		if !slices.ContainsFunc(n.outputs, func(out score.Output) bool { return s.memory[out.Node] == nil || hasValue(s.memory[out.Node][r]) }) {
			continue
		}
		kept.len++
		for i, rows := range s.memory {
			if rows != nil {
				kept.memory[i] = append(kept.memory[i], rows[r])
			}
		}
	}
	filled = &set{len: kept.len, memory: slices.Clone(kept.memory)}
	for _, out := range n.outputs {
		filled.memory[out.Node] = nil
	}
	c, err := n.completeSet(ctx, *filled)
	if err != nil {
		return nil, nil, err
	}
	for i, rows := range kept.memory {
		if rows != nil {
			filled.memory[i] = c.Values[n.graph.Nodes[i].Name]
			overlay(filled.memory[i], rows)
		}
	}
	return kept, filled, nil
}
