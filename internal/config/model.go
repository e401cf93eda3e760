package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"strings"

	"github.com/settle-sim/settle/internal/setting"
)

// ModelFile returns the settings that a model carries: those that its predictions depend on, in the form of experiment.yaml.
// They name no path, and do not change when a run is resumed.
func (r *Resolved) ModelFile(inline map[string]InlineNode) []byte {
	p := Provenance{Inline: inline, Derived: *NewExperiment()}
	text := appendSection(nil, reflect.ValueOf(r.effective(NewExperiment()).forModel()).Elem(), "", false)
	if len(inline) == 0 {
		return text
	}
	return appendSection(append(text, provenanceKey+":\n"...), reflect.ValueOf(&p).Elem(), "  ", false)
}

// forModel returns those of e's settings.
func (e *Experiment) forModel() *Experiment {
	m := NewExperiment()
	m.origins = e.origins
	m.Seed, m.Precision, m.Algorithm, m.Data.Task = e.Seed, e.Precision, e.Algorithm, e.Data.Task
	m.Network, m.Inference = e.Network, e.Inference
	m.Network.Load, m.Network.Split = "", 0
	m.Network.changeNodes(m.Network.byName(), func(n, _ *Node) {
		n.Weights, n.Bias.Values, n.LearningRate, n.Split, n.Worker = nil, nil, 0, 0, 0
	})
	m.Network.UseEdgeCopies()
	return m
}

// byName returns copies of the listed or adjusted nodes.
func (net *Topology) byName() map[string]*Node {
	nodes := map[string]*Node{}
	for name, n := range net.Adjust {
		nodes[name] = &n
	}
	for _, n := range net.Nodes {
		nodes[n.Name] = &n
	}
	return nodes
}

// Model is the settings under which a saved model predicts.
type Model struct {
	Experiment *Experiment
	Inline     map[string]InlineNode
	Edited     []string // a warning for each key of inference that the run's experiment.yaml changes
}

// modelOf keeps what a model needs of a run's settings, with the derived values among the chosen.
func modelOf(run *Experiment) *Model {
	inline := run.bind().Inline
	return &Model{Experiment: new(run.withRecorded()).forModel(), Inline: inline}
}

// LoadModel returns the settings that the model of that name carries as text. The run's file may be absent, unless the text
// is. Its section inference applies, so that a model can be given more steps. Any other change to the model is refused.
func LoadModel(text []byte, name, runFile string) (*Model, error) {
	if text == nil {
		run, err := Load(runFile)
		if err != nil {
			return nil, err
		}
		return modelOf(run), nil
	}
	stored, err := Parse(text, name)
	if err != nil {
		return nil, err
	}
	m := modelOf(stored)
	if _, err := os.Stat(runFile); errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	run, err := Load(runFile)
	if err != nil {
		return nil, err
	}
	return m, m.takeEdits(modelOf(run).Experiment)
}

// takeEdits compares only the keys that both set, since a later release may have rewritten the file with more.
func (m *Model) takeEdits(file *Experiment) (err error) {
	written := map[string]slot{}
	eachValue(reflect.ValueOf(file).Elem(), "", func(key string, s slot) { written[key] = s })
	eachValue(reflect.ValueOf(m.Experiment).Elem(), "", func(key string, s slot) {
		edited, ok := written[key]
		switch {
		case !ok || edited.text() == s.text():
		case strings.HasPrefix(key, "inference."):
			m.Edited = append(m.Edited, fmt.Sprintf("experiment.yaml sets %s to %s, and the model was trained with %s",
				key, edited.text(), s.text()))
			s.set(edited.get())
		case err == nil:
			err = &setting.Error{Where: file.origins[key], Key: key, Message: fmt.Sprintf(
				"is %.80s, but the model was trained with %.80s; restore it, since only inference may change", edited.text(), s.text())}
		}
	})
	return err
}
