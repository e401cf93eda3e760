package runner

import (
	"context"
	"slices"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
)

// Predict returns each output's prediction from rows for each input. Both are in the data's own units: the scaling of
// a data file is applied to the inputs, and undone for the outputs and for a density of the inputs. A class comes as one
// column per name in [Network.ClassesOf].
// If a node diverges, the error is a [*Divergence].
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
		n.engine.load(s, rows)
		outcome, states, err := n.predict(ctx, false)
		if err != nil {
			return nil, err
		}
		if n.predicted++; n.settlesToPredict() && outcome.Status != messages.Equilibrium {
			n.unsettled++
		}
		for _, out := range n.outputs {
			predictions[out.name] = append(predictions[out.name], copyRows(states[out.node].Value)...)
		}
	}
	n.unscale(predictions)
	return predictions, nil
}

func (n *Network) settlesToPredict() bool { return n.graph.Cycle() != "" || n.experiment.Energy() }

// Evaluate scores the network on its test rows. The score is nil if there are none.
// If a node diverges, the error is a [*Divergence].
func (n *Network) Evaluate(ctx context.Context) (*Score, error) { return n.evaluate(ctx, &n.test) }

func (n *Network) evaluate(ctx context.Context, s *set) (_ *Score, err error) {
	filled := s
	if s.gaps {
		if s, filled, err = n.scorable(ctx, s); err != nil {
			return nil, err
		}
	}
	if s.len == 0 {
		return nil, nil
	}
	var settled, phases float64 // of those that need inference
	sums := make([]tally, len(n.outputs))
	for rows := range slices.Chunk(indices(s.len), n.testBatch) {
		n.engine.load(s, rows)
		for i := range n.outputs {
			n.engine.loaded(n.outputs[i].node, &n.outputs[i].targets)
		}
		if filled != s {
			n.engine.load(filled, rows)
		}
		outcome, states, err := n.predict(ctx, true)
		if err != nil {
			return nil, err
		}
		if n.settlesToPredict() {
			if phases++; outcome.Status == messages.Equilibrium {
				settled++
			}
		}
		for i := range n.outputs {
			out := &n.outputs[i]
			sums[i].add(out, outcome.Nodes[out.node].Energy, &states[out.node].Value)
			if s.gaps {
				dropGaps(&out.targets, &states[out.node].Value)
			}
			n.watch.fit.add(i, out, &states[out.node].Value)
		}
	}
	score := scoreOutputs(n.outputs, sums)
	score.EquilibriumShare = settled / phases
	return score, nil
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
	states, err := n.engine.Snapshot(messages.WantOutputs, 0)
	return outcome, states, err
}
