// Package settings fills a struct from a YAML document and from key=value overrides, and remembers where each key was
// given, so that a fault found later can still name its line.
//
// A key is the dotted path of the fields' yaml tags. In a list of structs, an element's step is its name key.
package settings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/settle-sim/settle/internal/setting"
)

// Error is a mistake in the user's input.
type Error = setting.Error

// Origins says where each key was given. The empty key holds the document's name.
type Origins map[string]string

// Has reports whether key itself was given.
func (o Origins) Has(key string) bool { return o[key] != "" }

// Refuse returns an [Error] placed at key, or else at the nearest section around it that was given. An override
// of one of key's own parts came later, and so is the likelier cause.
func (o Origins) Refuse(key, format string, args ...any) error {
	around := key
	for _, inner := range slices.Sorted(maps.Keys(o)) {
		part, ok := strings.CutPrefix(inner, key+".")
		if ok && !strings.Contains(part, ".") && strings.HasPrefix(o[inner], overridePrefix) {
			around = inner
		}
	}
	for around != "" && !o.Has(around) {
		around = around[:max(strings.LastIndexByte(around, '.'), 0)]
	}
	return &Error{Where: o[around], Key: key, Message: fmt.Sprintf(format, args...)}
}

// Inside returns the first key that was given at or inside section, or section if there is none.
func (o Origins) Inside(section string) string {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if strings.HasPrefix(key+".", section+".") {
			return key
		}
	}
	return section
}

// Without returns a copy that lacks the keys with that prefix.
func (o Origins) Without(prefix string) Origins {
	rest := Origins{}
	for key, where := range o {
		if !strings.HasPrefix(key, prefix) {
			rest[key] = where
		}
	}
	return rest
}

// forget drops what lies inside key, whose value is being replaced.
func (o Origins) forget(key string) {
	maps.DeleteFunc(o, func(inner, _ string) bool { return strings.HasPrefix(inner, key+".") })
}

func join(key, step string) string {
	if key == "" {
		return step
	}
	return key + "." + step
}
