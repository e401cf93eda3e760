package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/internal/setting"
)

// field is one key of a section: a field of its struct, or an algorithm's key in its map Own.
type field struct {
	name, meaning  string
	fallback, only string // the tags default and only
	limits         setting.Range
	choices        []string
	takesGaps      bool     // a null number is NaN
	algorithms     []string // that declare it, if it is an algorithm's own key

	index int           // in the struct, or -1
	drawn string        // the field that holds its distribution, if it can have one
	unset reflect.Value // what it holds while nothing is chosen
}

var structFields sync.Map // reflect.Type to []field

// fieldsOf lists a section's keys, with those of the algorithms that have been registered so far.
func fieldsOf(section reflect.Type) []field {
	cached, ok := structFields.Load(section)
	if !ok {
		cached = readTags(section)
		structFields.Store(section, cached)
	}
	if section == reflect.TypeFor[Inference]() || section == reflect.TypeFor[Learning]() {
		return withOwnKeys(slices.Clone(cached.([]field)), strings.ToLower(section.Name())+".")
	}
	return cached.([]field)
}

func readTags(section reflect.Type) (fields []field) {
	for declared := range section.Fields() {
		tag := declared.Tag.Get
		f := field{
			name: tag("yaml"), meaning: meanings[section.Name()+"."+declared.Name], fallback: tag("default"), only: tag("only"),
			limits: setting.Range(tag("range")), choices: strings.Fields(tag("choices")), takesGaps: tag("null") == "nan",
			index: declared.Index[0], unset: reflect.Zero(declared.Type),
		}
		if tag("zero") == "chosen" {
			f.unset = reflect.ValueOf(Unset).Convert(declared.Type)
		}
		if rest, ok := section.FieldByName(tag("drawn")); ok {
			f.drawn, f.unset = rest.Name, joinDrawn(f.unset, reflect.Zero(rest.Type))
		}
		if f.name != "" && f.name != "-" {
			fields = append(fields, f)
		}
	}
	return fields
}

func withOwnKeys(fields []field, prefix string) []field {
	for _, owner := range algorithm.Names() {
		for _, key := range algorithm.Find(owner).Keys {
			name, inside := strings.CutPrefix(key.Name, prefix)
			if !inside {
				continue
			}
			if findField(fields, name) == nil {
				fields = append(fields, field{name: name, index: -1, unset: reflect.ValueOf((*float64)(nil))})
			}
			f := findField(fields, name)
			switch {
			case f.meaning == "":
				f.meaning, f.fallback, f.limits = key.Meaning, formatNumber(key.Default), key.Range
			case f.algorithms == nil: // It is one of settle's own keys, which Resolve reports.
				continue
			case f.index < 0 && f.limits != key.Range: // Resolve checks the range of the algorithm that runs.
				f.limits = ""
			}
			f.algorithms = append(f.algorithms, owner)
		}
	}
	return fields
}

func findField(fields []field, name string) *field {
	if i := slices.IndexFunc(fields, func(f field) bool { return f.name == name }); i >= 0 {
		return &fields[i]
	}
	return nil
}

// isSection reports whether t is always written as keys and values.
func isSection(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != drawnType && len(fieldsOf(t)) > 0
}

// holdsSections reports whether t is a list or a map of sections.
func holdsSections(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Map) && isSection(t.Elem())
}

// slot is a key in one experiment.
type slot struct {
	*field
	section reflect.Value
}

func (s slot) own() *map[string]float64 {
	return s.section.FieldByName("Own").Addr().Interface().(*map[string]float64)
}

func (s slot) get() reflect.Value {
	if s.drawn != "" {
		return joinDrawn(s.section.Field(s.index), s.section.FieldByName(s.drawn))
	}
	if s.index >= 0 {
		return s.section.Field(s.index)
	}
	if number, ok := (*s.own())[s.name]; ok {
		return reflect.ValueOf(&number)
	}
	return s.unset
}

func (s slot) set(v reflect.Value) {
	if s.drawn != "" {
		splitDrawn(v, s.section.Field(s.index), s.section.FieldByName(s.drawn))
		return
	}
	if s.index >= 0 {
		s.section.Field(s.index).Set(v)
		return
	}
	own := map[string]float64{} // Copies of the experiment share the old map.
	maps.Copy(own, *s.own())
	delete(own, s.name)
	if !v.IsNil() {
		own[s.name] = v.Elem().Float()
	}
	*s.own() = own
}

func (s slot) isSet() bool {
	if s.unset.IsZero() {
		return !s.get().IsZero()
	}
	return !s.get().Equal(s.unset)
}

// eachPair visits the same key in two sections of one type, and in the sections inside them.
func eachPair[S any](a, b *S, visit func(key string, a, b slot)) {
	visitPairs(reflect.ValueOf(a).Elem(), reflect.ValueOf(b).Elem(), "", visit)
}

func visitPairs(a, b reflect.Value, prefix string, visit func(key string, a, b slot)) {
	fields := fieldsOf(a.Type())
	for i := range fields {
		if f := &fields[i]; isSection(f.unset.Type()) {
			visitPairs(a.Field(f.index), b.Field(f.index), prefix+f.name+".", visit)
		} else {
			visit(prefix+f.name, slot{f, a}, slot{f, b})
		}
	}
}

func unsetAll(section reflect.Value) {
	visitPairs(section, section, "", func(_ string, s, _ slot) {
		if s.isSet() {
			s.set(s.unset)
		}
	})
}

// fill gives each key that is unset in section the value that it has in from.
func fill[S any](section, from *S) {
	eachPair(section, from, func(_ string, to, from slot) {
		if !to.isSet() && from.isSet() {
			to.set(from.get())
		}
	})
}

// eachValue visits every key that is set in section, down to those of single nodes and edges.
func eachValue(section reflect.Value, prefix string, visit func(key string, s slot)) {
	visitPairs(section, section, "", func(key string, s, _ slot) {
		if holdsSections(s.unset.Type()) {
			for step, element := range s.get().Seq2() {
				eachValue(element, prefix+key+"."+stepTo(step, element)+".", visit)
			}
		} else if s.isSet() {
			visit(prefix+key, s)
		}
	})
}

// stepTo names an element within a key: by its key in a map, its own name, or its position from 1.
func stepTo(step, element reflect.Value) string {
	if !step.CanInt() {
		return step.String()
	}
	if name := element.FieldByName("Name"); name.IsValid() {
		return fmt.Sprintf("%.*s", maxKey, name)
	}
	return strconv.Itoa(int(step.Int()) + 1)
}
