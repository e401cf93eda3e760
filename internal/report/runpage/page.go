// Package runpage writes the report of a run or of a single phase, from plain data.
package runpage

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/report"
	"github.com/settle-sim/settle/netbuild"
)

// Page is the report in one folder. It can be written again as a run goes on.
type Page struct {
	Dir       string
	Algorithm string
	Data      string // the path or name of the training data; empty for inline rows
	Simulated bool
	Graph     *netbuild.Graph
	Network   fmt.Stringer // describes the data and the nodes
	Settings  []byte       // the text of experiment.yaml

	drawing *report.Drawing
	outcome *actors.Outcome // of the phase that is shown
	caption string
	// The replay may be of an earlier phase, since nobody knows beforehand which one will diverge.
	replay        *report.Replay
	replayCaption string
}

// Ending is the state of a run or a phase, and what went wrong in it.
type Ending struct {
	Status           string
	Unlearned        bool // it has finished no better than a constant
	Errors, Warnings []string
}

// Observing a phase of a larger network would cost more than its replay could show.
const mostActorsReplayed, mostLinksReplayed = 2000, 20_000

// NewReplay returns a replay to record a phase in, or nil if the network is too large.
func (p *Page) NewReplay() *report.Replay {
	if p.Graph.Actors() > mostActorsReplayed || p.Graph.Links() > mostLinksReplayed {
		return nil
	}
	unit := "µs"
	if p.Simulated {
		unit = "ticks"
	}
	return report.NewReplay(p.draw(), unit)
}

func (p *Page) draw() *report.Drawing {
	if p.drawing == nil {
		p.drawing = report.Draw(p.Graph)
	}
	return p.drawing
}

// Show makes this the phase that the page shows. Without a replay of its own, any earlier one stays.
func (p *Page) Show(name string, outcome actors.Outcome, replay *report.Replay) {
	outcome.Nodes = slices.Clone(outcome.Nodes)
	p.outcome = &outcome
	p.caption = fmt.Sprintf("%s: %v after %s steps and %s messages.", name, outcome.Status, report.Count(outcome.Steps), report.Count(outcome.Messages))
	if replay != nil {
		p.replay, p.replayCaption = replay, p.caption
	}
}

// HasPhase reports whether [Page.Show] has been called.
func (p *Page) HasPhase() bool { return p.outcome != nil }

// WritePhase writes the report of the phase that is shown.
func (p *Page) WritePhase(ending Ending) error {
	return p.write(ending, []report.Key{
		{Label: "Steps of the busiest node", Value: report.Count(p.outcome.Steps)},
		{Label: "Steps of all nodes", Value: report.Count(p.outcome.NodeSteps)},
		{Label: "Messages", Value: report.Count(p.outcome.Messages)},
		{Label: "Energy", Value: report.Number(p.outcome.Energy)},
		{Label: "Residual", Value: report.Number(p.outcome.Residual)},
	}, nil)
}

var tones = map[string]report.Tone{
	"finished": report.Good, "equilibrium": report.Good, "interrupted": report.Warning, "step-limit": report.Warning, "diverged": report.Bad,
	"lesioned": report.Warning, "stalled": report.Bad,
}

// write puts the heading before the sections, and the graph and the settings after them.
func (p *Page) write(ending Ending, keys []report.Key, sections []report.Section) error {
	title, data := p.Dir, "inline data"
	if whole, err := filepath.Abs(p.Dir); err == nil { // for the name of "."
		title = whole
	}
	if p.Data != "" {
		data = filepath.Base(p.Data)
	}
	page := report.Page{
		Title: filepath.Base(title), Status: report.Text{Text: ending.Status, Tone: tones[ending.Status]}, Keys: keys,
		Subtitle: fmt.Sprintf("%s on %s · %s nodes · %s parameters",
			p.Algorithm, data, report.Count(len(p.Graph.Nodes)), report.Count(p.Graph.Parameters())),
		Sections: append(append(sections, p.phaseSections()...), p.settingsSection()),
	}
	if ending.Unlearned {
		page.Status = report.Text{Text: "no better than a constant", Tone: report.Warning}
	}
	for _, text := range ending.Errors {
		page.Notes = append(page.Notes, report.Text{Text: text, Tone: report.Bad})
	}
	for _, text := range ending.Warnings {
		page.Notes = append(page.Notes, report.Text{Text: text, Tone: report.Warning})
	}
	return page.Write(p.Dir)
}

// phaseSections draws the graph, and the phase if there is one.
func (p *Page) phaseSections() []report.Section {
	graph := report.Section{Title: "The graph", Blocks: []report.Block{p.draw()}}
	if !p.HasPhase() {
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
		if node := &p.Graph.Nodes[i]; !node.Input() {
			energies.Names, energies.Values = append(energies.Names, node.Name), append(energies.Values, outcome.Energy)
			steps.Names, steps.Values = energies.Names, append(steps.Values, float64(outcome.Steps))
		}
	}
	return []report.Section{graph, {Title: "At the end of inference", Text: p.caption, Blocks: []report.Block{energies, steps}}}
}

// mostSettingsShown is in bytes. Inline data and long lists of nodes pass it.
const mostSettingsShown = 20_000

func (p *Page) settingsSection() report.Section {
	text := string(p.Settings[:min(len(p.Settings), mostSettingsShown)])
	if len(p.Settings) > mostSettingsShown {
		text += "\n… (the file has the rest)"
	}
	return report.Section{Title: "Settings", Blocks: []report.Block{
		report.Listing{Title: "Data and nodes", Text: p.Network.String()}, report.Listing{Title: "experiment.yaml", Text: text},
	}}
}
