package score

import (
	"iter"
	"math"

	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// Targets gives one output's targets, a batch at a time. A free cell is NaN.
type Targets func(out Output) iter.Seq[*tensor.Matrix[float64]]

// Constant predicts the same for every row: the mean of each unit's targets, which for classes is their frequency. No
// constant has a lower squared loss or cross-entropy on the rows that it was fitted to, or a higher accuracy.
type Constant struct {
	graph   *netbuild.Graph
	outputs []Output
	means   [][]float64 // by output
}

// FitConstant returns nil if there is no output, or one without targets.
func FitConstant(g *netbuild.Graph, outputs []Output, targets Targets) *Constant {
	if len(outputs) == 0 {
		return nil
	}
	c := &Constant{graph: g, outputs: outputs}
	for _, out := range outputs {
		if out.Kind == Density || out.Kind == NoTargets {
			return nil
		}
		c.means = append(c.means, unitMeans(g.Nodes[out.Node].Size, targets(out)))
	}
	return c
}

func unitMeans(size int, batches iter.Seq[*tensor.Matrix[float64]]) []float64 {
	means, counts := make([]float64, size), make([]float64, size)
	for batch := range batches {
		for r := range batch.Rows {
			for u, v := range batch.Row(r) {
				if !math.IsNaN(v) {
					counts[u]++
					means[u] += (v - means[u]) / counts[u]
				}
			}
		}
	}
	return means
}

// Score measures the constant as a network would be measured.
func (c *Constant) Score(targets Targets) *Score {
	tally := NewTally(c.outputs)
	for i := range c.outputs {
		out, sums, means := &c.outputs[i], &tally.sums[i], c.means[i]
		node := &c.graph.Nodes[out.Node]
		pointwise := loss.Find(node.Loss)
		for batch := range targets(*out) {
			for r := range batch.Rows {
				sums.rows++
				sums.addRow(out, means, batch.Row(r))
				sums.loss += node.LossWeight * rowLoss(pointwise, batch.Row(r), means)
			}
		}
	}
	return tally.Score()
}

// rowLoss lets a free target stand at its prediction.
func rowLoss(l loss.Pointwise, targets, predictions []float64) (sum float64) {
	for u, target := range targets {
		if math.IsNaN(target) {
			target = predictions[u]
		}
		sum += l.Loss(target, predictions[u])
	}
	return sum
}

// Beats reports whether s is better than the baseline by some measure, and by more than luck would make it on that
// many rows. One measure is enough: an overconfident classifier has a poor loss, and one of a rare class may have no
// better accuracy than the constant.
func (s *Score) Beats(baseline *Score, rows int) bool {
	n := float64(rows)
	// A gain of 3/n is about two nats of evidence. The cap lets a handful of rows be learned at all.
	gain := min(max(3/n, 0.01), 0.25)
	twoErrors := 2 * math.Sqrt(baseline.Accuracy*(1-baseline.Accuracy)/n)
	switch {
	case s.Accuracy > baseline.Accuracy+twoErrors, s.Accuracy == 1 && baseline.Accuracy < 1:
		return true
	case s.RMSE < math.Sqrt(1-gain)*baseline.RMSE:
		return true
	}
	// A class that training never saw makes the constant's loss infinite, which is no merit of the network's.
	return tensor.Finite(baseline.Loss) && s.Loss < baseline.Loss-gain*math.Abs(baseline.Loss)
}

// Perfect reports whether no prediction missed, so that nothing could beat s.
func (s *Score) Perfect() bool { return !(s.Accuracy < 1 || s.RMSE > 0) }
