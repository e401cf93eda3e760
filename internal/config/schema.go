package config

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"
	"go.yaml.in/yaml/v3"
)

// A key is a field with a yaml tag and a comment, above or beside it. The comment may end in "Default: …", where
// NewExperiment's value does not tell. A choices tag lists names, registries such as @algorithms, and @files or
// @formulas for a key that takes those too. A jsonschema tag gives a number's range. After a change, run
// go generate ./runner.

// Schema returns the JSON Schema of an experiment file, with the names that have been registered so far. It checks
// each key alone; [Build] also checks how they fit together.
func Schema() ([]byte, error) {
	reflector := jsonschema.Reflector{
		FieldNameTag: "yaml", Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true, Mapper: schemaOfType,
	}
	root := reflector.Reflect(&Experiment{})
	root.Title = "settle experiment"
	for _, key := range Keys() {
		at := root
		for step := range strings.SplitSeq(key.Name, ".") {
			switch {
			case step != "NAME":
				at = at.Properties.Value(step)
			case at.Items != nil:
				at = at.Items
			default:
				at = at.AdditionalProperties
			}
		}
		key.describe(at)
	}
	for _, key := range []string{"inline", "inline_test"} {
		row := root.Properties.Value("data").Properties.Value(key).AdditionalProperties.Items
		row.Items = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{row.Items, {Type: "null"}}}
	}
	return json.MarshalIndent(root, "", "  ")
}

func (k *Key) describe(s *jsonschema.Schema) {
	s.Description = k.Meaning
	if value := strings.Trim(k.Default, "`"); "`"+value+"`" == k.Default && !strings.Contains(value, "`") {
		_ = yaml.Unmarshal([]byte(value), &s.Default) // code that is no YAML leaves the default to the description
	}
	if k.Default != "" {
		s.Description += " Default: " + k.Default + "."
	}
	if s.Type != "string" { // schemaOfType has its words
		return
	}
	for _, choice := range k.Choices {
		s.Enum = append(s.Enum, choice)
	}
	if k.Files || k.Formulas {
		s.Examples, s.Enum = s.Enum, nil
	}
}

// schemaOfType covers the types that are not written as their Go shape, and returns nil for the others.
func schemaOfType(t reflect.Type) *jsonschema.Schema {
	type schema = jsonschema.Schema
	either := func(forms ...*schema) *schema { return &schema{AnyOf: forms} }
	list := func(item *schema) *schema { return &schema{Type: "array", Items: item} }
	switch t {
	case reflect.TypeFor[uint64]():
		return &schema{Type: "integer", Minimum: "0"}
	case reflect.TypeFor[Number]():
		return either(&schema{Const: "auto"}, &schema{Type: "number", Minimum: "0"})
	case reflect.TypeFor[Staleness]():
		return either(&schema{Const: Unbounded.String()}, &schema{Type: "integer", Minimum: "0"})
	case reflect.TypeFor[Bias]():
		return either(&schema{Type: "boolean"}, list(&schema{Type: "number"}))
	case reflect.TypeFor[Workers]():
		return either(&schema{Type: "integer", Minimum: "0"}, &schema{Type: "string"}, list(&schema{Type: "string"}))
	case reflect.TypeFor[Sizes]():
		return list(&schema{Type: "integer", Minimum: "1"})
	case reflect.TypeFor[[]string](): // one name stands for a list of one, and a column's name may be its number
		name := either(&schema{Type: "string"}, &schema{Type: "number"})
		return either(name, list(name))
	}
	return nil
}
