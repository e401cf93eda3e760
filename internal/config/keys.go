package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/actors/conditions"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/loss"
)

// Key describes one key of an [Experiment].
type Key struct {
	Name    string // the dotted path; NAME stands for an element of a list or a map, as in network.nodes.NAME.size
	Meaning string // with code in backquotes
	Default string // likewise; empty if there is none
	Range   string // of its numbers, as in "from 0 to below 1"; may be empty

	Choices         []string // the names that it takes, registered ones included
	Files, Formulas bool     // whether it also takes a path, or a formula
	Numbers         bool     // whether it is a number, for which its choices may stand
	Section         bool     // whether it only groups other keys
}

// Keys lists the keys of an [Experiment], each before those inside it.
func Keys() []Key { return keysOf(reflect.TypeFor[Experiment](), "") }

func keysOf(section reflect.Type, prefix string) (keys []Key) {
	for _, f := range fieldsOf(section) {
		keys = append(keys, f.describe(prefix))
		if t := f.unset.Type(); isSection(t) {
			keys = append(keys, keysOf(t, prefix+f.name+".")...)
		} else if holdsSections(t) {
			keys = append(keys, keysOf(t.Elem(), prefix+f.name+".NAME.")...)
		}
	}
	return keys
}

func (f *field) describe(prefix string) Key {
	key := Key{
		Name: prefix + f.name, Choices: f.names(), Section: isSection(f.unset.Type()),
		Files: slices.Contains(f.choices, "@files"), Formulas: slices.Contains(f.choices, "@formulas"),
		Numbers: f.limits != "" || f.unset.CanUint(),
	}
	key.Meaning, key.Default, _ = strings.Cut(f.meaning, " Default: ")
	key.Default = strings.TrimSuffix(key.Default, ".")
	if f.fallback != "" {
		key.Default = strings.TrimSuffix("`"+f.fallback+"`; "+key.Default, "; ")
	} else if key.Default == "" && (f.unset.CanInt() || f.unset.CanFloat()) {
		key.Default = "`0`"
	}
	if f.limits != "" {
		key.Range = f.limits.Words()
	}
	if f.algorithms != nil {
		key.Meaning += " Only under `" + strings.Join(f.algorithms, "` or `") + "`."
	}
	return key
}

var registries = map[string]func() []string{
	"@algorithms": algorithm.Names, "@activations": activation.Names, "@losses": loss.Names,
	"@functions": netbuild.Functions, "@sets": dataset.Names, "@hooks": conditions.Hooks,
}

// names lists f's choices, with the names that its registries have now.
func (f *field) names() (names []string) {
	for _, choice := range f.choices {
		if list := registries[choice]; list != nil {
			names = append(names, list()...)
		} else if choice[0] != '@' {
			names = append(names, choice)
		}
	}
	return names
}
