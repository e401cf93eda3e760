package runner

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/runfolder"
)

// LoadRun reads the experiment of a run's folder, for [Options.Resume]. It refuses a folder that is in use.
func LoadRun(dir string) (*Experiment, error) {
	file, err := runfolder.Experiment(dir)
	if err != nil {
		return nil, &InputError{Message: err.Error()}
	}
	return Load(file)
}

// Resume goes on with the run in dir, from its last checkpoint. It stands for [LoadRun], [Experiment.Override] and [Run].
func Resume(ctx context.Context, dir string, overrides ...string) (*Result, error) {
	e, err := LoadRun(dir)
	if err != nil {
		return nil, err
	}
	if err := e.Override(overrides...); err != nil {
		return nil, err
	}
	return Run(ctx, e, Options{Out: dir, Resume: true})
}

// reopen takes over the run in dir, and makes its checkpoint the last. A refusal leaves the folder as it was.
func (t *training) reopen(dir string) (err error) {
	if t.folder, err = runfolder.Open(dir); err != nil {
		return &InputError{Message: err.Error()}
	}
	if err = t.readCheckpoint(); err == nil {
		err = t.folder.Start(t.settings, t.log)
	}
	if err != nil {
		return errors.Join(err, t.folder.Close())
	}
	t.result.Restarts = t.last.Restarts
	at, epochs := &t.last.Position, t.experiment.Learning.Epochs
	switch {
	case at.Epochs == epochs:
		t.say("the run has already finished; raise learning.epochs from %d to train on", epochs)
	case t.last.kinds == nil:
		t.say("there is no checkpoint yet, so the run resumes from its start")
	default:
		t.say("resuming after %d of %d epochs and %d samples", at.Epochs, epochs, at.Total.Samples)
	}
	return nil
}

func (t *training) readCheckpoint() error {
	stored, err := t.folder.ReadCheckpoint()
	if err != nil {
		return &InputError{Message: err.Error()}
	}
	if stored == nil {
		before, err := t.folder.Unfinished()
		if err != nil {
			return &InputError{Message: err.Error()}
		}
		return checkSameRun(t.experiment, before, t.settings)
	}
	if err := checkSameRun(t.experiment, stored.Experiment, t.settings); err != nil {
		return err
	}
	t.last = checkpoint{kinds: stored.Kinds}
	if err := yaml.Unmarshal(stored.Progress, &t.last); err != nil {
		return err
	}
	if err := t.folder.CheckMetrics(t.last.Position.Epochs); err != nil {
		return &InputError{Message: err.Error()}
	}
	return nil
}

// The comments that end experiment.yaml.
const (
	inlineNote = "# clamped: " // how inline rows were read, as they may be too many to keep
	loadNote   = "# loaded: "  // the hash of the starting parameters
	hashNote   = "# data: "
)

// noted returns the rest of the last line that starts with note.
func noted(text []byte, note string) string {
	_, rest, _ := bytes.Cut(text[max(bytes.LastIndex(text, []byte("\n"+note)), 0):], []byte("\n"+note))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	return string(bytes.TrimSpace(line))
}

// described is the text of experiment.yaml: the resolved settings, then the notes.
func (n *Network) described() ([]byte, error) {
	text, err := n.resolved()
	if err != nil {
		return nil, err
	}
	if n.source.file == nil {
		clamped, err := json.Marshal(n.inlineNodes())
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "%s%s\n", inlineNote, clamped)
	}
	if n.loaded != nil {
		text = fmt.Appendf(text, "%ssha256:%x\n", loadNote, sha256.Sum256(n.loaded))
	}
	return fmt.Appendf(text, "%s%s\n", hashNote, n.source.hash()), nil
}

// checkSameRun refuses e, described by now, unless it computes what the run described by before did.
func checkSameRun(e *config.Resolved, before, now []byte) error {
	was, epochs, err := mathematics(before)
	if err != nil {
		return err
	}
	is, _, err := mathematics(now)
	if err != nil {
		return err
	}
	hash := func(text []byte) string { return noted(text, hashNote) }
	for _, keys := range []map[string]string{is, was} {
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if was[key] != is[key] {
				return e.Refuse(key, "the run began with another value, and this one would change its mathematics; "+
					"resume with other workers or more learning.epochs only, or start a new run")
			}
		}
	}
	if began := hash(before); began != "" && began != hash(now) {
		return e.Refuse("data", "the data has changed since the run began: its hash was %s, and is %s; "+
			"restore it, or start a new run", began, hash(now))
	}
	if noted(before, loadNote) != noted(now, loadNote) {
		return e.Refuse("network.load", "the run began with other parameters; resume with the folder's own %s, or start a new run",
			runfolder.StartFile)
	}
	if e.Learning.Epochs < epochs {
		return e.Refuse("learning.epochs", "a resumed run cannot be shortened; use at least %d", epochs)
	}
	return nil
}

// mathematics lists the settings that a resumed run must keep, by key. The hash stands for where the data lies.
func mathematics(text []byte) (values map[string]string, epochs int, err error) {
	e, err := Parse(text, "experiment.yaml")
	if err != nil {
		return nil, 0, err
	}
	epochs, e.Learning.Epochs = e.Learning.Epochs, 0
	e.Data.Train, e.Data.Test, e.Data.Inline, e.Data.InlineTest = "", "", nil, nil
	var root yaml.Node
	if err := root.Encode(e); err != nil {
		return nil, 0, err
	}
	values = map[string]string{}
	listValues(values, "", &root)
	return values, epochs, nil
}

// listValues adds the values below node, other than those that say where actors run.
func listValues(values map[string]string, key string, node *yaml.Node) {
	switch {
	case key == "workers", key == "credentials":
	case node.Kind == yaml.MappingNode:
		ofNode := strings.Count(key, ".") == 2 && strings.HasPrefix(key, "network.")
		for pair := range slices.Chunk(node.Content, 2) {
			if name := pair[0].Value; !ofNode || name != "worker" {
				listValues(values, strings.TrimPrefix(key+"."+name, "."), pair[1])
			}
		}
	case key == "network.nodes":
		for i, item := range node.Content {
			name := item.Content[1].Value
			values[key+"."+name] = strconv.Itoa(i)
			listValues(values, key+"."+name, item)
		}
	default:
		values[key] = string(appendValue(nil, node))
	}
}

func appendValue(text []byte, node *yaml.Node) []byte {
	text = strconv.AppendQuote(append(text, '['), node.Value)
	for _, item := range node.Content {
		text = appendValue(text, item)
	}
	return append(text, ']')
}
