package runner

import (
	"errors"
	"fmt"
	"math"

	"github.com/settle-sim/settle/internal/predictions"
	"github.com/settle-sim/settle/tensor"
)

// wildValue is the size, in the network's units, from which a cell is to blame for an overflow, and not the model.
const wildValue = 1e4

// refuseWildCell names the largest cell in the given rows of s, which is in memory. It returns nil if that is within the limit.
func (n *Network) refuseWildCell(s *set, rows []int, limit float64) error {
	var node, row, unit int
	largest := limit
	for i, values := range s.memory {
		if values == nil {
			continue
		}
		for _, r := range rows {
			for u, v := range values[r] {
				if math.Abs(v) > largest {
					node, row, unit, largest = i, r, u, math.Abs(v)
				}
			}
		}
	}
	if largest == limit {
		return nil
	}
	described := &n.graph.Nodes[node]
	column := predictions.ColumnName(described, n.source.encoding(described.Name), unit)
	return &InputError{Message: fmt.Sprintf("%s: data row %d has a value too large for %s, in the column %.60q; correct or remove it",
		s.table, s.before+row+1, n.experiment.Precision, column)}
}

// blameWildCell turns a divergence on the given rows of s into the refusal of a cell, if one has caused it.
func (n *Network) blameWildCell(s *set, rows []int, err error) error {
	if _, diverged := errors.AsType[*Divergence](err); diverged {
		if refusal := n.refuseWildCell(s, rows, wildValue); refusal != nil {
			return refusal
		}
	}
	return err
}

// checkFinite refuses the first row of a node's results that has overflowed. They belong to the given rows of s.
func (n *Network) checkFinite(s *set, rows []int, node string, results Rows) error {
	for i, result := range results {
		if !tensor.AllFinite(result) {
			remedy := fmt.Sprintf("its value for row %d is not finite; check the model's weights, and that the row is like those of training", s.before+rows[i]+1)
			return n.blameWildCell(s, rows[i:i+1], &Divergence{Node: node, Remedy: remedy})
		}
	}
	return nil
}
