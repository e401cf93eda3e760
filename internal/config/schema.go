package config

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/settle-sim/settle/internal/setting"
)

// schema is the part of JSON Schema that the keys need.
type schema struct {
	Version     string `json:"$schema,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Type        string `json:"type,omitempty"`
	Default     any    `json:"default,omitempty"`

	Enum     []string `json:"enum,omitempty"`
	Examples []string `json:"examples,omitempty"`
	Minimum  *float64 `json:"minimum,omitempty"`
	Maximum  *float64 `json:"maximum,omitempty"`
	Above    *float64 `json:"exclusiveMinimum,omitempty"`
	Below    *float64 `json:"exclusiveMaximum,omitempty"`

	AnyOf      []*schema          `json:"anyOf,omitempty"`
	Items      *schema            `json:"items,omitempty"`
	Properties map[string]*schema `json:"properties,omitempty"`
	Others     any                `json:"additionalProperties,omitempty"` // false, or their schema
}

// Schema returns the JSON Schema of an experiment file, with the names that have been registered so far.
func Schema() ([]byte, error) {
	root := schemaOf(reflect.TypeFor[Experiment](), &field{})
	root.Version, root.Title = "https://json-schema.org/draft/2020-12/schema", "settle experiment"
	root.Properties[provenanceKey] = &schema{Type: "object", Description: "What a run read and derived. The run writes it."}
	return json.MarshalIndent(root, "", "  ")
}

func anyOf(forms ...*schema) *schema { return &schema{AnyOf: forms} }
func listOf(item *schema) *schema    { return &schema{Type: "array", Items: item} }

// schemaOf describes t, which is the type of the key f or of a part of it.
func schemaOf(t reflect.Type, f *field) *schema {
	switch t {
	case reflect.TypeFor[Bias]():
		return anyOf(&schema{Type: "boolean"}, listOf(&schema{Type: "number"}))
	case reflect.TypeFor[Workers]():
		return anyOf(numbers("integer", "[0, inf)"), &schema{Type: "string"}, listOf(&schema{Type: "string"}))
	case reflect.TypeFor[[]string](): // one name stands for a list of one, and a column's name may be its number
		name := anyOf(&schema{Type: "string"}, &schema{Type: "number"})
		return anyOf(name, listOf(name))
	}
	number := numbers("number", f.limits)
	switch t.Kind() {
	case reflect.Struct:
		s := &schema{Type: "object", Properties: map[string]*schema{}, Others: false}
		for _, inner := range fieldsOf(t) {
			s.Properties[inner.name] = schemaOf(inner.unset.Type(), &inner).describe(inner.describe(""))
		}
		if t == drawnType {
			return anyOf(number, s)
		}
		return s
	case reflect.Pointer:
		return schemaOf(t.Elem(), f)
	case reflect.Slice:
		return listOf(schemaOf(t.Elem(), f))
	case reflect.Map:
		return &schema{Type: "object", Others: schemaOf(t.Elem(), f)}
	case reflect.String:
		return &schema{Type: "string", Enum: f.names()}
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Uint64:
		return numbers("integer", "[0, inf)")
	case reflect.Int:
		number.Type = "integer"
	}
	if word, _ := f.word(); word != "" {
		return anyOf(&schema{Enum: []string{word}}, number)
	}
	if f.takesGaps {
		return anyOf(number, &schema{Type: "null"})
	}
	return number
}

func numbers(kind string, limits setting.Range) *schema {
	bounds := func(end setting.End) (closed, open *float64) {
		switch {
		case math.IsInf(end.At, 0):
			return nil, nil
		case end.Open:
			return nil, &end.At
		}
		return &end.At, nil
	}
	s := &schema{Type: kind}
	low, high := limits.Ends()
	s.Minimum, s.Above = bounds(low)
	s.Maximum, s.Below = bounds(high)
	return s
}

func (s *schema) describe(key Key) *schema {
	s.Description = key.Meaning
	if key.Default != "" {
		s.Description += " Default: " + key.Default + "."
	}
	if value := strings.Trim(key.Default, "`"); "`"+value+"`" == key.Default && !strings.Contains(value, "`") {
		_ = yaml.Unmarshal([]byte(value), &s.Default) // code that is no YAML leaves the default to the description
	}
	if key.Files || key.Formulas {
		s.Examples, s.Enum = s.Enum, nil
	}
	return s
}
