package runner

import (
	"context"
	"math"
	"slices"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/tensor"
)

// Inline rows may have gaps: cells that are null in a file, NaN in Go, and free in the network.

func hasGap(row []float64) bool { return slices.ContainsFunc(row, math.IsNaN) }

func hasValue(row []float64) bool {
	return slices.ContainsFunc(row, func(v float64) bool { return !math.IsNaN(v) })
}

// checkTask refuses a chain whose loss would be chosen by targets that are all free.
func (n *Network) checkTask() error {
	e, y := n.experiment, n.source.inline[outputName]
	if len(y) == 0 || slices.ContainsFunc(y, hasValue) ||
		len(e.Network.Nodes) > 0 || e.Network.Loss+e.Network.Adjust[outputName].Loss+e.Data.Task != "" {
		return nil
	}
	return e.Refuse("data.inline."+outputName, "is all null, which does not tell classes from numbers; set data.task or network.loss")
}

// checkLearnsFromGaps refuses to learn from free cells under any rule but plain pc's.
func checkLearnsFromGaps(e *config.Resolved) error {
	const fix = "; fill the null cells, or "
	switch in := &e.Inference; {
	case e.Energy():
		return e.Refuse("data.inline", "an energy network learns by nudging whole targets from whole inputs"+fix+"use a predictive network")
	case e.Algorithm != "pc":
		return e.Refuse("data.inline", "free cells settle by pc's dynamics, so the update would not be %s's"+fix+"set algorithm=pc", e.Algorithm)
	case in.BetaOrDefault() != 1 || in.Nudge == "centered":
		return e.Refuse("data.inline", "a nudge starts from a forward pass on whole inputs"+fix+"remove inference.beta and inference.nudge")
	case in.Temperature > 0:
		return e.Refuse("data.inline", "free cells settle without noise"+fix+"remove inference.temperature")
	}
	return nil
}

// dropGaps keeps the rows whose targets are whole, and their predictions.
func dropGaps(targets, predictions *tensor.Matrix[float64]) {
	whole := 0
	for r := range targets.Rows {
		if !hasGap(targets.Row(r)) {
			copy(targets.Row(whole), targets.Row(r))
			copy(predictions.Row(whole), predictions.Row(r))
			whole++
		}
	}
	targets.Rows, predictions.Rows = whole, whole
}

// scorable returns the rows of s that have something to score, and the same with their gaps filled: inputs as they
// settle without the targets, and targets with their predictions.
func (n *Network) scorable(ctx context.Context, s *set) (kept, filled *set, err error) {
	kept = &set{gaps: true, memory: make([]Rows, len(s.memory))}
	for r := range s.len {
		if !slices.ContainsFunc(n.outputs, func(out output) bool { return s.memory[out.node] == nil || hasValue(s.memory[out.node][r]) }) {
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
		filled.memory[out.node] = nil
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
