package config

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/internal/suggest"
)

var errNotNew = setting.Refuse("", "this experiment was not made by NewExperiment, Load or Parse, so its zeros would count as choices")

// words are the names that stand for a number.
var words = map[string]float64{"auto": float64(Auto), "unbounded": float64(Unbounded)}

// word returns the name that f takes in place of a number, if any, and that number.
func (f *field) word() (string, float64) {
	for _, choice := range f.choices {
		if number, ok := words[choice]; ok && f.limits != "" {
			return choice, number
		}
	}
	return "", 0
}

// wanted says which numbers of type t the key takes.
func (f *field) wanted(t reflect.Type) string {
	text := "a finite number"
	switch {
	case t.Kind() == reflect.Uint64:
		text = "a whole number from 0 up"
	case t.Kind() == reflect.Int:
		text = "a whole number " + cmp.Or(f.limits, "[0, inf)").Words()
	case f.limits != "":
		text = "a number " + f.limits.Words()
	}
	if word, _ := f.word(); word != "" {
		return word + ", or " + text
	}
	return text
}

func numberOf(v reflect.Value) float64 {
	return reflect.Indirect(v).Convert(reflect.TypeFor[float64]()).Float()
}

// checkValue refuses a value that is outside its key's choices or range. Text has had its range checked on decoding, but
// a field that was set in Go has not. The names of losses, activations and functions are netbuild's to judge.
func (r *Resolved) checkValue(key string, f *field, v reflect.Value) (err error) {
	v = reflect.Indirect(v)
	word, named := f.word()
	switch {
	case v.Type() == drawnType:
		eachValue(v, key+".", func(key string, s slot) { err = cmp.Or(err, r.checkValue(key, s.field, s.get())) })
		if d := v.Interface().(drawn); d.distribution().around(d.Mean).Varies() { // Package conditions asks for a missing mean.
			return err
		}
		return cmp.Or(err, r.checkValue(key, f, v.FieldByName("Mean")))
	case v.Kind() == reflect.String:
		judged := len(f.choices) > 0 && (f.choices[0][0] != '@' || f.choices[0] == "@algorithms")
		if judged && !slices.Contains(f.names(), v.String()) {
			return r.Refuse(key, "unknown value %.40q; %s", v, suggest.Fix(v.String(), f.names()))
		}
	case f.limits == "":
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Map:
		for _, element := range v.Seq2() {
			err = cmp.Or(err, r.checkValue(key, f, element))
		}
	case !f.limits.Contains(numberOf(v)) && (word == "" || numberOf(v) != named):
		return r.Refuse(key, "%v is out of range; use %s", numberOf(v), f.wanted(v.Type()))
	}
	return err
}

// checkValues checks each key of e alone.
func (r *Resolved) checkValues(e *Experiment) (err error) {
	eachValue(reflect.ValueOf(e).Elem(), "", func(key string, s slot) {
		if err == nil {
			err = r.checkValue(key, s.field, s.get())
		}
	})
	for prefix, own := range map[string]map[string]float64{"inference.": e.Inference.Own, "learning.": e.Learning.Own} {
		for _, name := range slices.Sorted(maps.Keys(own)) {
			if s := e.slot(prefix + name); err == nil && (s.field == nil || s.index >= 0) {
				err = r.Refuse(prefix+name, "is not a key for Own; register its algorithm first, or set its field if it has one")
			}
		}
	}
	return err
}

// check refuses keys that do not go together, whatever the data and the graph turn out to be.
func (r *Resolved) check() error {
	switch inline, beta := len(r.Data.Inline) > 0, math.Abs(*r.Inference.Beta); {
	case r.Data.Train == "" && !inline:
		return r.Refuse("data.train", "no data; name a table, a folder of images or a built-in set, "+
			"as in data.train=digits, or give data.inline")
	case r.Data.Train != "" && inline:
		return r.Refuse("data.train", "data.inline gives the rows already; remove one of the two")
	case beta > 0 && beta < 1e-30:
		return r.Refuse("inference.beta", "%v is out of range, since updates are divided by it; use at least 1e-30, of either sign", *r.Inference.Beta)
	}
	for _, key := range r.algorithm.Keys {
		if err := r.checkValue(key.Name, &field{limits: key.Range}, r.slot(key.Name).get()); err != nil {
			return err
		}
	}
	return cmp.Or(r.checkWorkers(), r.checkReplicas(), r.checkEffects())
}

// unused says under which condition the key has no effect, or returns "" if it has one in this run.
func (r *Resolved) unused(f *field) string {
	switch {
	case f.algorithms != nil && !slices.Contains(f.algorithms, r.Algorithm):
		return "unless the algorithm is " + strings.Join(f.algorithms, " or ")
	case f.only == "nudging" && !r.Energy() && !r.algorithm.Nudges:
		others := slices.DeleteFunc(algorithm.Names(), func(name string) bool { return !algorithm.Find(name).Nudges })
		return "unless the algorithm is " + strings.Join(others, " or ")
	case f.only == "energy" && !r.Energy() && !r.algorithm.Energy:
		return "outside an energy network"
	case f.only == "async" && r.Inference.Schedule != "async":
		return "under inference.schedule: " + r.Inference.Schedule
	case f.only == "simulated" && !r.Simulated():
		return "without runtime: simulated"
	case f.only == "links" && !r.Simulated() && !r.Distributed():
		return "without runtime: simulated, or workers"
	case f.only == "live" && r.Simulated():
		return "under runtime: simulated"
	case f.only == "file" && r.Data.Train == "":
		return "on data.inline, which is used as given"
	case f.only == "inline" && r.Data.Train != "":
		return "without data.inline"
	case f.only == "listed" && !r.listed():
		return "in a chain, which has no cycles"
	case f.only == "chain" && r.listed():
		return "beside network.nodes, where each node has its own settings"
	}
	return ""
}

// checkEffects refuses a choice that would be ignored, unless it is empty or the default. An algorithm without inference
// lets that section be, so that one experiment runs under every algorithm.
func (r *Resolved) checkEffects() (err error) {
	eachPair(&r.chosen, &r.defaults, func(key string, chosen, usual slot) {
		when := r.unused(chosen.field)
		if when == "" || !chosen.isSet() || r.algorithm.NoInference && strings.HasPrefix(key, "inference.") {
			return
		}
		text := chosen.text()
		if text != "[]" && text != "{}" && text != chosen.fallback && (!usual.isSet() || text != usual.text()) {
			err = cmp.Or(err, r.Refuse(key, "has no effect %s; remove it", when))
		}
	})
	return err
}
