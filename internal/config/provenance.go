package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/settle-sim/settle/internal/runfolder"
)

const provenanceKey = "provenance"

// Provenance is the section that a run adds to its experiment.yaml. It says what the run read, and repeats the values
// that nobody chose. One of those that differs at its usual place has been edited, and so is chosen.
type Provenance struct {
	DataHash   string                `yaml:"data_hash"`
	StartHash  string                `yaml:"start_hash"`  // of the parameters from network.load
	WiringHash string                `yaml:"wiring_hash"` // of the synapses that files list
	Inline     map[string]InlineNode `yaml:"inline"`      // kept since the rows may be too many to keep
	// FirstReading marks a run of the first release, which took fewer files for images, series, codes and labels.
	FirstReading bool `yaml:"first_reading"`

	ChosenHash   string         `yaml:"chosen_hash"` // while the choices have this hash, the derived values hold
	Derived      Experiment     `yaml:"derived"`
	DerivedNodes []derivedNodes `yaml:"derived_nodes"`

	binding bool // the derived values hold whatever is chosen
}

// InlineNode says how a node's inline rows were read.
type InlineNode struct {
	Width   int  `yaml:"width"`
	Classes bool `yaml:"classes"`
	Flags   bool `yaml:"flags"`
}

// derivedNodes are nodes with the same derived values, of which a large graph has few kinds.
type derivedNodes struct {
	Names  []string `yaml:"names"`
	Values Node     `yaml:"values"`
}

func (p *Provenance) nodes() map[string]*Node {
	byName := map[string]*Node{}
	for i, group := range p.DerivedNodes {
		for _, name := range group.Names {
			byName[name] = &p.DerivedNodes[i].Values
		}
	}
	return byName
}

// changeNodes calls change for each node that others has too, on a copy of the listed or adjusted nodes.
func (net *Topology) changeNodes(others map[string]*Node, change func(n, other *Node)) {
	if len(net.Nodes) > 0 {
		net.Nodes = slices.Clone(net.Nodes)
		for i := range net.Nodes {
			change(&net.Nodes[i], cmp.Or(others[net.Nodes[i].Name], &Node{}))
		}
		return
	}
	adjust := map[string]Node{}
	maps.Copy(adjust, net.Adjust)
	for name, other := range others {
		n := adjust[name]
		change(&n, other)
		adjust[name] = n
	}
	maps.DeleteFunc(adjust, func(_ string, n Node) bool { return reflect.ValueOf(n).IsZero() })
	net.Adjust = nil
	if len(adjust) > 0 {
		net.Adjust = adjust
	}
}

// subtract unsets the keys of section that have the same value in other.
func subtract[S any](section, other *S) {
	eachPair(section, other, func(_ string, s, other slot) {
		if other.isSet() && reflect.DeepEqual(s.get().Interface(), other.get().Interface()) {
			s.set(s.unset)
		}
	})
}

// separate leaves in e, which was read from a run's file, only what somebody chose.
func (e *Experiment) separate(record *Provenance) {
	subtract(e, &record.Derived)
	e.Network.changeNodes(record.nodes(), subtract)
	e.record = record
}

// recordHolds reports whether e goes on with a run, or repeats it with the same choices.
func (e Experiment) recordHolds() bool {
	return e.record != nil && (e.record.binding || e.record.ChosenHash == e.hash())
}

func (r *Resolved) firstReading() bool {
	return r.chosen.record != nil && r.chosen.record.FirstReading && r.chosen.recordHolds()
}

// withRecorded adds to e the values that its run derived, if they still hold.
func (e Experiment) withRecorded() Experiment {
	if p := e.record; e.recordHolds() {
		if e.Learning.Epochs != 0 && e.Learning.Patience == Unset && p.Derived.Learning.Patience > 0 {
			e.Learning.Patience = e.Learning.Epochs // Epochs that are given on resuming are all taken.
		}
		fill(&e, &p.Derived)
		e.Network.changeNodes(p.nodes(), fill)
	}
	return e
}

// hash stands for the choices from which values are derived. It is stored, so it must not change between releases.
func (e Experiment) hash() string {
	e.Seed, e.Workers, e.Credentials = 0, Workers{}, ""
	e.Network.Load = strings.TrimPrefix(filepath.Base(e.Network.Load), ".") // It moves with its folder.
	e.Network.UseEdgeCopies()
	var sum uint64 // in which the order of the keys does not show
	eachValue(reflect.ValueOf(&e).Elem(), "", func(key string, s slot) { sum += xxhash.Sum64String(key + "=" + s.text()) })
	return fmt.Sprintf("xxh64:%016x", sum)
}

// LoadRun is [Load] for going on with a run, or predicting from it: the derived values hold whatever is changed.
func LoadRun(file string) (*Experiment, Provenance, error) {
	e, err := Load(file)
	if err != nil {
		return nil, Provenance{}, err
	}
	return e, e.bind(), nil
}

func (e *Experiment) bind() Provenance {
	if e.record == nil {
		return Provenance{}
	}
	e.record.binding = true
	return *e.record
}

// mostInlineValues keeps experiment.yaml within the size that [Load] reads.
const mostInlineValues = 200_000

// RunFile returns the text of experiment.yaml: every setting, and then p with the derived values added. If parameters
// were loaded, network.load names the folder's own copy, which outlasts their file. So do files of edges.
func (r *Resolved) RunFile(p Provenance) (text []byte, err error) {
	all, chosen := r.Settings(), new(r.chosen)
	tooMany := countValues(r.Data.Inline)+countValues(r.Data.InlineTest) > mostInlineValues
	for _, e := range []*Experiment{all, chosen} {
		if err := e.anchorPaths("."); err != nil {
			return nil, err
		}
		if e.Workers.ofJob {
			e.Workers = Workers{}
		}
		if p.StartHash != "" {
			e.Network.Load = runfolder.StartFile
		}
		e.Network.UseEdgeCopies()
		if tooMany {
			e.Data.Inline, e.Data.InlineTest = nil, nil
			text = []byte("# The rows of data.inline are too many to keep here.\n")
		}
	}
	p.ChosenHash, p.Derived = chosen.hash(), *all
	p.FirstReading = r.firstReading()
	p.Derived.Network.Nodes, p.Derived.Network.Adjust = nil, nil
	subtract(&p.Derived, chosen)
	p.DerivedNodes = groupDerived(&all.Network, &chosen.Network)
	text = append(append(text, Format(all)...), provenanceKey+":\n"...)
	return appendSection(text, reflect.ValueOf(&p).Elem(), "  ", false), nil
}

func groupDerived(all, chosen *Topology) (groups []derivedNodes) {
	places := map[string]int{}
	add := func(name string, n, chosen Node) {
		subtract(&n, &chosen)
		text := formatValue(reflect.ValueOf(n))
		if text == "{}" {
			return
		}
		if _, known := places[text]; !known {
			places[text], groups = len(groups), append(groups, derivedNodes{Values: n})
		}
		groups[places[text]].Names = append(groups[places[text]].Names, name)
	}
	for i, n := range all.Nodes {
		add(n.Name, n, chosen.Nodes[i])
	}
	add(outputName, all.Adjust[outputName], chosen.Adjust[outputName])
	return groups
}

func countValues(byName map[string]Rows) (count int) {
	for _, rows := range byName {
		for _, row := range rows {
			count += len(row)
		}
	}
	return count
}

// CheckSameRun refuses r, which has read what now says, unless it computes what the run with that experiment.yaml did.
func (r *Resolved) CheckSameRun(file []byte, now Provenance) error {
	e, err := Parse(file, "experiment.yaml")
	if err != nil {
		return err
	}
	began := e.bind()
	before, err := withDefaults(e)
	if err != nil {
		return err
	}
	was, is := before.effective(NewExperiment()), r.effective(NewExperiment())
	if !r.Simulated() { // The conditions of real links come and go with the workers.
		was.Simulation = is.Simulation
	}
	switch key := firstChange(was, is); {
	case key != "":
		return r.Refuse(key, "the run began with another value, and this one would change its mathematics; "+
			"resume with other workers or more learning.epochs or learning.patience only, or start a new run")
	case began.DataHash != "" && began.DataHash != now.DataHash:
		return r.Refuse("data", "the data has changed since the run began: its hash was %s, and is %s; "+
			"restore it, or start a new run", began.DataHash, now.DataHash)
	case began.WiringHash != now.WiringHash:
		return r.Refuse("network.nodes", "a file of edges has changed since the run began; resume with the folder's own "+
			"experiment.yaml and its copies of them as the run wrote them, or start a new run")
	case began.StartHash != now.StartHash:
		return r.Refuse("network.load", "the run began with other parameters; resume with the folder's own %s, or start a new run",
			runfolder.StartFile)
	case (r.Learning.Patience == 0) != (before.Learning.Patience == 0):
		return r.Refuse("learning.patience", "a run cannot take up or give up its patience, which decides what model it keeps; start a new run")
	case r.Learning.Epochs < before.Learning.Epochs && r.Learning.Patience == 0:
		return r.Refuse("learning.epochs", "a resumed run cannot be shortened; use at least %d", before.Learning.Epochs)
	}
	return nil
}

// DataChange says so if the settings come from a run's file, and the data that they name no longer has the hash that it
// records. Otherwise it is empty. A resumed run refuses such data.
func (r *Resolved) DataChange(hash func() string) string {
	p := r.chosen.record
	if p == nil || p.binding || p.DataHash == "" || p.DataHash == hash() {
		return ""
	}
	for key, origin := range r.origins {
		if strings.HasPrefix(key+".", "data.") && strings.HasPrefix(origin, overridePrefix) {
			return ""
		}
	}
	return fmt.Sprintf("the data has changed since the run that wrote %s, so this does not repeat it: the hash was %s, and is %s",
		r.origins[""], p.DataHash, hash())
}

// freeOnResume are the keys that say where actors run and for how long, and those for which a hash stands.
var freeOnResume = []string{
	"workers", "credentials", "learning.epochs", "learning.patience",
	"data.train", "data.test", "data.inline", "data.inline_test", "network.load",
}

// firstChange returns a key that a resumed run must keep and that differs, or "".
func firstChange(was, is *Experiment) (changed string) {
	compare := func(key string, a, b slot) {
		free := slices.Contains(freeOnResume, key) || a.name == "worker" || a.name == "nodes" || a.name == "adjust"
		if !free && (a.isSet() != b.isSet() || a.isSet() && a.text() != b.text()) {
			changed = cmp.Or(changed, key)
		}
	}
	compareNodes := func(prefix string, a, b Node) {
		eachPair(&a, &b, func(key string, a, b slot) { compare(prefix+"."+key, a, b) })
	}
	was.Network.UseEdgeCopies() // A hash stands for their contents.
	is.Network.UseEdgeCopies()
	eachPair(was, is, compare)
	if len(was.Network.Nodes) != len(is.Network.Nodes) {
		return "network.nodes"
	}
	for i, n := range is.Network.Nodes {
		compareNodes(nodesKey+n.Name, was.Network.Nodes[i], n)
	}
	for _, adjust := range []map[string]Node{is.Network.Adjust, was.Network.Adjust} {
		for name := range adjust {
			compareNodes(adjustKey+name, was.Network.Adjust[name], is.Network.Adjust[name])
		}
	}
	return changed
}
