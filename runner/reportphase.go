package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/report"
	"github.com/settle-sim/settle/internal/runfolder"
)

// StepTo is [Network.Step], and keeps the phase in dir as [Network.SavePhase] does.
func (n *Network) StepTo(ctx context.Context, dir string) (*Phase, error) {
	return n.SavePhase(dir, func() (*Phase, error) { return n.Step(ctx) })
}

// SavePhase calls run, which runs one phase by [Network.Step], [Network.Settle] or [Network.Sample]. It writes
// phase.json, experiment.yaml and report.html to dir, which must be new or empty.
func (n *Network) SavePhase(dir string, run func() (*Phase, error)) (*Phase, error) {
	settings, err := n.described()
	if err != nil {
		return nil, err
	}
	if err := runfolder.MakeEmpty(dir); err != nil {
		return nil, &InputError{Message: err.Error() + "; choose a new or empty folder that can be written"}
	}
	drawing := report.Draw(n.graph)
	replay := n.startReplay(drawing)
	n.watch.settled = nil
	phase, err := run()
	if n.stopReplay(); err != nil {
		return nil, err
	}
	if phase == nil || n.watch.settled == nil {
		return nil, &InputError{Message: "there is no phase to save; run one on this network, and return it"}
	}
	text, err := json.Marshal(phase)
	if err != nil {
		return nil, err
	}
	if err := runfolder.WritePhase(dir, settings, append(text, '\n')); err != nil {
		return nil, err
	}
	if n.loaded != nil {
		if err := os.WriteFile(filepath.Join(dir, runfolder.StartFile), n.loaded, 0o666); err != nil {
			return nil, err
		}
	}
	page := n.page(dir, phase.Status, phase.Divergence)
	page.Keys = []report.Key{
		{Label: "Steps of the busiest node", Value: report.Count(phase.Steps)}, {Label: "Steps of all nodes", Value: report.Count(phase.NodeSteps)},
		{Label: "Messages", Value: report.Count(phase.Messages)},
		{Label: "Energy", Value: report.Number(phase.Energy)}, {Label: "Residual", Value: report.Number(phase.Residual)},
	}
	page.Sections = append(n.phaseSections(drawing, showPhase("One batch", n.watch.settled, replay, nil)), n.settingsSection(settings)...)
	return phase, page.Write(dir)
}

// shownPhase is the phase that a report shows.
type shownPhase struct {
	outcome actors.Outcome
	caption string
	// The replay may be of an earlier phase, since nobody knows beforehand which one will diverge.
	replay        *report.Replay
	replayCaption string
}

func showPhase(name string, outcome *actors.Outcome, replay *report.Replay, earlier *shownPhase) *shownPhase {
	p := &shownPhase{outcome: *outcome, replay: replay, caption: fmt.Sprintf("%s: %v after %s steps and %s messages.",
		name, outcome.Status, report.Count(outcome.Steps), report.Count(outcome.Messages))}
	p.outcome.Nodes, p.replayCaption = slices.Clone(outcome.Nodes), p.caption
	if replay == nil && earlier != nil {
		p.replay, p.replayCaption = earlier.replay, earlier.replayCaption
	}
	return p
}

// Observing a phase of a larger network would cost more than its replay could show.
const mostActorsReplayed, mostLinksReplayed = 2000, 20_000

func (n *Network) replayable() bool {
	return n.graph.Actors() <= mostActorsReplayed && n.graph.Links() <= mostLinksReplayed
}

// startReplay records what happens until stopReplay. The replay is nil if the network is too large.
func (n *Network) startReplay(d *report.Drawing) *report.Replay {
	if !n.replayable() {
		return nil
	}
	unit := "µs"
	if n.experiment.Simulated() {
		unit = "ticks"
	}
	replay := report.NewReplay(d, unit)
	if n.watch.replay.Store(replay); n.watch.observer == nil {
		n.connectObservers()
	}
	return replay
}

func (n *Network) stopReplay() {
	if n.watch.replay.Swap(nil) != nil && n.watch.observer == nil {
		n.connectObservers()
	}
}

// phaseSections draws the graph, and p if there is one.
func (n *Network) phaseSections(d *report.Drawing, p *shownPhase) []report.Section {
	graph := report.Section{Title: "The graph", Blocks: []report.Block{d}}
	if p == nil {
		return []report.Section{graph}
	}
	if p.replay != nil {
		graph = report.Section{
			Title: "Replay of an inference phase", Text: p.replayCaption + " The number in a node counts its steps.",
			Blocks: append([]report.Block{p.replay}, p.replay.Charts()...),
		}
	} else {
		graph.Text = fmt.Sprintf("A replay is recorded for up to %s actors, with %s edges between them.",
			report.Count(mostActorsReplayed), report.Count(mostLinksReplayed))
	}
	energies, steps := report.Bars{Title: "Energy by node"}, report.Bars{Title: "Steps by node"}
	for i, outcome := range p.outcome.Nodes {
		if node := &n.graph.Nodes[i]; !node.Input() {
			energies.Names, energies.Values = append(energies.Names, node.Name), append(energies.Values, outcome.Energy)
			steps.Names, steps.Values = energies.Names, append(steps.Values, float64(outcome.Steps))
		}
	}
	return []report.Section{graph, {Title: "At the end of inference", Text: p.caption, Blocks: []report.Block{energies, steps}}}
}
