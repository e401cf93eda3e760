package config

import (
	"embed"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"reflect"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/settle-sim/settle/actors"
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

	Choices         []string // the names that it takes, registered ones included
	Files, Formulas bool     // whether it also takes a path, or a formula
	Numbers         bool     // whether it is a number, for which its choices may stand
	Section         bool     // whether it only groups other keys
}

// Keys lists the keys of an [Experiment], each before those inside it.
func Keys() []Key { return keysOf(reflect.ValueOf(*NewExperiment()), "") }

func keysOf(defaults reflect.Value, prefix string) (keys []Key) {
	for field, value := range defaults.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if name == "" || name == "-" {
			continue
		}
		key := Key{Name: prefix + name, Section: isSection(field.Type), Numbers: value.CanInt() || value.CanUint() || value.CanFloat()}
		key.Meaning, key.Default, _ = strings.Cut(fieldComments()[defaults.Type().Name()+"."+field.Name], " Default: ")
		if key.Default = strings.TrimSuffix(key.Default, "."); key.Default == "" && !key.Section {
			key.Default = defaultText(value)
		}
		key.addChoices(field.Tag.Get("choices"))
		keys = append(keys, key)
		switch kind := value.Kind(); {
		case key.Section:
			keys = append(keys, keysOf(value, key.Name+".")...)
		case (kind == reflect.Slice || kind == reflect.Map) && isSection(field.Type.Elem()):
			keys = append(keys, keysOf(reflect.Zero(field.Type.Elem()), key.Name+".NAME.")...)
		}
	}
	return keys
}

func isSection(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !t.Implements(reflect.TypeFor[yaml.Marshaler]())
}

func defaultText(value reflect.Value) string {
	switch value.Kind() {
	case reflect.String, reflect.Pointer, reflect.Slice, reflect.Map:
		if value.IsZero() {
			return ""
		}
	}
	var node yaml.Node
	_ = node.Encode(value.Interface()) // every experiment can be written
	node.Style = yaml.FlowStyle
	text, _ := yaml.Marshal(&node)
	return "`" + strings.TrimSpace(string(text)) + "`"
}

var registries = map[string]func() []string{
	"@algorithms": actors.Algorithms, "@activations": activation.Names, "@losses": loss.Names,
	"@functions": netbuild.Functions, "@sets": dataset.Names,
}

func (k *Key) addChoices(tag string) {
	for word := range strings.FieldsSeq(tag) {
		switch {
		case word == "@files":
			k.Files = true
		case word == "@formulas":
			k.Formulas = true
		case word[0] == '@':
			k.Choices = append(k.Choices, registries[word]()...)
		default:
			k.Choices = append(k.Choices, word)
		}
	}
}

// Reflection does not see comments, so the files that declare keys come along.
//
//go:embed experiment.go simulation.go
var keySources embed.FS

// fieldComments has each field's comment on one line, by Type.Field.
var fieldComments = sync.OnceValue(func() map[string]string {
	comments := map[string]string{}
	names, _ := fs.Glob(keySources, "*")
	for _, name := range names {
		text, _ := keySources.ReadFile(name)
		file, _ := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments) // it has compiled
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.TypeSpec)
			if !ok {
				continue
			}
			if body, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range body.Fields.List {
					for _, id := range field.Names {
						comments[spec.Name.Name+"."+id.Name] = strings.Join(strings.Fields(field.Doc.Text()+field.Comment.Text()), " ")
					}
				}
			}
		}
	}
	return comments
})
