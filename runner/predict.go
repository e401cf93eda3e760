package runner

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/report/runpage"
	"github.com/settle-sim/settle/internal/score"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// Predict returns each output's prediction from rows for each input. Both are in the data's own units: the scaling of
// a data file is applied to the inputs, and undone for the outputs and for a density of the inputs. A class comes as one
// column per name in [Network.ClassesOf].
// A cell that makes a prediction overflow is refused. If a node diverges otherwise, the error is a [*Divergence].
func (n *Network) Predict(ctx context.Context, inputs map[string]Rows) (map[string]Rows, error) {
	s, err := n.memorySet("inputs", inputs, (*netbuild.Node).Input, false)
	if err != nil {
		return nil, err
	}
	n.scale(&s)
	return n.predictSet(ctx, &s)
}

// predictSet takes rows in the network's units, and answers in the data's.
func (n *Network) predictSet(ctx context.Context, s *set) (map[string]Rows, error) {
	predictions := map[string]Rows{}
	for rows := range slices.Chunk(indices(s.len), n.testBatch) {
		if err := n.engine.load(s, rows); err != nil {
			return nil, err
		}
		_, states, err := n.predict(ctx, false)
		if err != nil {
			return nil, n.blameWildCell(s, rows, err)
		}
		for _, out := range n.outputs {
			predictions[out.Name] = append(predictions[out.Name], copyRows(states[out.Node].Value)...)
		}
	}
	n.unscale(predictions)
	for _, out := range n.outputs {
		if err := n.checkFinite(s, indices(s.len), out.Name, predictions[out.Name]); err != nil {
			return nil, err
		}
	}
	return predictions, nil
}

func (n *Network) settlesToPredict() bool { return n.graph.Cycle() != "" || n.experiment.Energy() }

// Evaluate scores the network on its test rows. The score is nil if there are none.
// If a node diverges, the error is a [*Divergence].
func (n *Network) Evaluate(ctx context.Context) (*Score, error) { return n.evaluate(ctx, &n.test, nil) }

// evaluate also gives the predictions to fit, unless that is nil.
func (n *Network) evaluate(ctx context.Context, s *set, fit *runpage.Fit) (_ *Score, err error) {
	filled := s
	if s.gaps {
		if s, filled, err = n.scorable(ctx, s); err != nil {
			return nil, err
		}
	}
	if s.len == 0 {
		return nil, nil
	}
	n.predicted, n.unsettled = 0, 0
	tally, targets := score.NewTally(n.outputs), make([]tensor.Matrix[float64], len(n.outputs))
	for rows := range slices.Chunk(indices(s.len), n.testBatch) {
		if err := n.engine.load(s, rows); err != nil {
			return nil, err
		}
		for i, out := range n.outputs {
			n.engine.loaded(out.Node, &targets[i])
		}
		if filled != s {
			if err := n.engine.load(filled, rows); err != nil {
				return nil, err
			}
		}
		outcome, states, err := n.predict(ctx, true)
		if err != nil {
			return nil, err
		}
		for i, out := range n.outputs {
			tally.Add(i, outcome.Nodes[out.Node].Energy, &targets[i], &states[out.Node].Value)
			fit.Add(i, out, &targets[i], &states[out.Node].Value)
		}
	}
	scored := tally.Score()
	if n.settlesToPredict() {
		scored.EquilibriumShare = float64(n.predicted-n.unsettled) / float64(n.predicted)
	}
	return scored, nil
}

// predict frees the outputs on the loaded batch. The outcome's energy is their mean loss, if there are targets.
func (n *Network) predict(ctx context.Context, withTargets bool) (*actors.Outcome, []actors.NodeState, error) {
	outcome, err := n.engine.Predict(ctx, withTargets)
	if err != nil {
		return nil, nil, err
	}
	if outcome.Status == messages.Diverged {
		return nil, nil, n.divergence(outcome.Culprit, n.shuffles > 0)
	}
	if outcome.Status == messages.Stalled {
		return nil, nil, errors.New("a prediction could not finish: " + outcome.Obstacle)
	}
	n.predicted++
	if n.settlesToPredict() && outcome.Status > messages.Lesioned {
		n.unsettled++
	}
	states, err := n.engine.Snapshot(messages.WantOutputs, 0)
	return outcome, states, err
}

// scale takes rows in memory from the data's units to the network's.
func (n *Network) scale(s *set) {
	for i, rows := range s.memory {
		if e := n.source.encoding(n.graph.Nodes[i].Name); e != nil && rows != nil {
			s.memory[i] = e.Scaled(rows)
		}
	}
}

// unscale takes values from the network's units to the data's, in place.
func (n *Network) unscale(values map[string]Rows) {
	for name, rows := range values {
		if e := n.source.encoding(name); e != nil {
			mapCells(e, rows, dataset.Scaling.Invert)
		}
	}
	for _, out := range n.outputs {
		if out.Kind == score.Density {
			for _, row := range values[out.Name] {
				row[0] = math.Exp(math.Log(row[0]) - out.LogVolume)
			}
		}
	}
}

// mapCells replaces each cell by what f makes of it, given its unit's scaling.
func mapCells(e *dataset.Encoding, rows Rows, f func(dataset.Scaling, float64) float64) {
	for _, row := range rows {
		for u, v := range row {
			row[u] = f(e.Scaling(u), v)
		}
	}
}

// timingWarnings says why a test score and later predictions can differ, if the last ones stopped short of equilibrium
// by the user's choice. Only an equilibrium is the same in whatever order the messages arrive.
func (n *Network) timingWarnings() []string {
	in := &n.experiment.Inference
	if !n.settlesToPredict() || n.unsettled == 0 || n.experiment.Detects() || in.Schedule != "async" {
		return nil
	}
	return []string{fmt.Sprintf("predictions stop after %d asynchronous steps and not at equilibrium, so they depend on the timing of messages; "+
		"settle predict has no simulated delays or faults, and may disagree with the run's test score; "+
		"train with inference.schedule=sync, or with inference.tolerance=auto and enough inference.steps, for one result", in.Steps)}
}
