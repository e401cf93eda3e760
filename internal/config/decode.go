package config

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/internal/suggest"
)

// decoder sets an experiment's fields from the parser's tree. The library's own decoder knows neither a fault's key
// nor its fix, cannot tell an empty value from an absent one, and reads 010 as 8.
type decoder struct {
	source  string // the file's name, or the override
	origins origins
	values  int // decoded so far
}

func (d *decoder) where(line int) string {
	if line == 0 || strings.HasPrefix(d.source, overridePrefix) {
		return d.source
	}
	return d.source + ":" + strconv.Itoa(line)
}

func (d *decoder) refuse(line int, key, format string, args ...any) error {
	return &setting.Error{Where: d.where(line), Key: key, Message: fmt.Sprintf(format, args...)}
}

func (d *decoder) mismatch(node *yaml.Node, key, want string) error {
	got := fmt.Sprintf("%.40q", node.Value)
	switch {
	case node.Kind == yaml.SequenceNode:
		got = "a list"
	case node.Kind == yaml.MappingNode:
		got = "keys and values"
	case node.Tag == nullTag:
		got = "no value"
	case node.Style != 0:
		got = "the quoted text " + got
	}
	return d.refuse(node.Line, key, "got %s; write %s", got, want)
}

// decode sets v, which is the key f or a part of it. An empty value leaves a key unset.
func (d *decoder) decode(node *yaml.Node, v reflect.Value, f *field, key string) error {
	node, err := d.follow(node, key)
	switch empty := err == nil && node.Tag == nullTag; {
	case err != nil:
		return err
	case empty && isSection(v.Type()):
		unsetAll(v)
		return nil
	case empty && v.Type() == f.unset.Type():
		v.Set(f.unset)
		return nil
	case empty && f.takesGaps && v.CanFloat():
		v.SetFloat(math.NaN())
		return nil
	}
	switch target := v.Addr().Interface().(type) {
	case *Bias:
		*target = Bias{Off: strings.EqualFold(node.Value, "false")}
		if node.Tag != boolTag && d.list(node, reflect.ValueOf(&target.Values).Elem(), f, key) != nil {
			return d.mismatch(node, key, "true, false, or a list of finite numbers")
		}
		return nil
	case *drawn:
		*target = drawn{}
		if node.Kind != yaml.MappingNode {
			return d.scalar(node, reflect.ValueOf(&target.Mean).Elem(), f, key)
		}
	case *Workers:
		*target = Workers{}
		if d.scalar(node, reflect.ValueOf(&target.Local).Elem(), f, key) != nil && d.list(node, reflect.ValueOf(&target.Addresses).Elem(), f, key) != nil {
			return d.mismatch(node, key, "a number of local processes, a host file, or a list of addresses such as [node1:7000, node2:7000]")
		}
		if _, isAddress := PortOf(node.Value); node.Kind == yaml.ScalarNode && target.Addresses != nil && !isAddress {
			*target = Workers{File: node.Value}
		}
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.decode(node, v.Elem(), f, key)
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		return d.mapping(node, v, f, key)
	case reflect.Struct:
		return d.mapping(node, v, f, key)
	case reflect.Slice:
		return d.list(node, v, f, key)
	}
	return d.scalar(node, v, f, key)
}

func (d *decoder) scalar(node *yaml.Node, v reflect.Value, f *field, key string) error {
	text := node.Value
	word, named := f.word()
	switch {
	case v.Kind() == reflect.String && (node.Kind != yaml.ScalarNode || node.Tag == nullTag):
		return d.mismatch(node, key, "one word or text")
	case v.Kind() == reflect.String:
		v.SetString(text)
		return nil
	case v.Kind() == reflect.Bool && node.Tag != boolTag:
		return d.mismatch(node, key, "true or false")
	case v.Kind() == reflect.Bool:
		v.SetBool(strings.EqualFold(text, "true"))
		return nil
	case word != "" && text == word:
		v.Set(reflect.ValueOf(named).Convert(v.Type()))
		return nil
	}
	number, err := strconv.ParseFloat(text, 64)
	whole := number == math.Trunc(number) && math.Abs(number) < 1<<53
	switch {
	case err != nil || node.Style != 0 || math.IsNaN(number) || math.IsInf(number, 0):
		return d.mismatch(node, key, f.wanted(v.Type()))
	case f.limits != "" && !f.limits.Contains(number):
		return d.refuse(node.Line, key, "%v is out of range; use %s", number, f.wanted(v.Type()))
	case v.CanFloat():
		v.SetFloat(number)
	case whole && (v.CanInt() && !v.OverflowInt(int64(number)) || v.CanUint() && number >= 0):
		v.Set(reflect.ValueOf(number).Convert(v.Type()))
	default:
		long, err := strconv.ParseUint(text, 10, 64) // a seed may have more digits than a float64
		if err != nil || !v.CanUint() {
			return d.mismatch(node, key, f.wanted(v.Type()))
		}
		v.SetUint(long)
	}
	return nil
}

func (d *decoder) mapping(node *yaml.Node, v reflect.Value, f *field, key string) error {
	pairs, err := d.entries(node, key, 0)
	if err != nil {
		return err
	}
	for _, pair := range pairs {
		inner := join(key, pair.key.Value)
		d.origins[inner] = d.where(pair.key.Line)
		err := d.enter(v, f, pair.key, inner, func(part reflect.Value, f *field) error { return d.decode(pair.value, part, f, inner) })
		if err != nil {
			return err
		}
	}
	return nil
}

// enter lets change have the part of a section, a map or a list of nodes that step names. key is that part's.
func (d *decoder) enter(v reflect.Value, f *field, step *yaml.Node, key string, change func(reflect.Value, *field) error) error {
	var names []string
	switch {
	case v.Kind() == reflect.Map:
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		name := reflect.ValueOf(step.Value)
		part := addressable(cmp.Or(v.MapIndex(name), reflect.Zero(v.Type().Elem())))
		err := change(part, f)
		v.SetMapIndex(name, part)
		return err
	case v.Type() == reflect.TypeFor[[]Node]():
		for i, node := range v.Interface().([]Node) {
			if node.Name == step.Value {
				return change(v.Index(i), f)
			}
			names = append(names, node.Name)
		}
		return d.refuse(step.Line, key, "nothing has the name %q; %s", step.Value, suggest.Fix(step.Value, names))
	case v.Kind() == reflect.Slice && holdsSections(v.Type()):
		position, err := strconv.Atoi(step.Value)
		if err != nil || position < 1 || position > v.Len() {
			return d.refuse(step.Line, key, "the list has %d entries; name one by its number from 1, or set the list as a whole", v.Len())
		}
		return change(v.Index(position-1), f)
	case !isSection(v.Type()) && v.Type() != drawnType:
		return d.refuse(step.Line, key, "unknown key; set %s as a whole", strings.TrimSuffix(key, "."+step.Value))
	}
	fields := fieldsOf(v.Type())
	if found := findField(fields, step.Value); found != nil {
		part := addressable(slot{found, v}.get())
		err := change(part, found)
		if err == nil {
			slot{found, v}.set(part)
		}
		return err
	}
	for _, known := range fields {
		names = append(names, known.name)
	}
	return d.refuse(step.Line, key, "unknown key; %s", suggest.Fix(step.Value, names))
}

// addressable returns a copy of v that can be changed.
func addressable(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

func (d *decoder) list(node *yaml.Node, v reflect.Value, f *field, key string) error {
	element := v.Type().Elem().Kind()
	items := []*yaml.Node{node} // one name stands for a list of one
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	} else if element == reflect.Slice {
		return d.mismatch(node, key, "a list of rows, as in [[1, 2], [3, 4]]")
	} else if element != reflect.String {
		return d.mismatch(node, key, "a list in brackets, as in [a, b]")
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		inner := key
		if element == reflect.Struct {
			inner = join(key, d.name(item, i))
			d.origins[inner] = d.where(item.Line)
		}
		if err := d.decode(item, v.Index(i), f, inner); err != nil {
			return err
		}
	}
	return nil
}

// name returns the name key of a list's element, or else its position from 1.
func (d *decoder) name(item *yaml.Node, index int) string {
	pairs, _ := d.entries(item, "", 0) // decoding the element reports the error
	for _, pair := range pairs {
		if pair.key.Value == "name" {
			return fmt.Sprintf("%.*s", maxKey, cmp.Or(pair.value.Alias, pair.value).Value)
		}
	}
	return strconv.Itoa(index + 1)
}

// override sets the key that steps lead to from v, which is at key, to a value as it was typed.
func (d *decoder) override(v reflect.Value, f *field, key string, steps []string, value string) error {
	if len(steps) > 0 {
		inner := join(key, steps[0])
		return d.enter(v, f, &yaml.Node{Value: steps[0]}, inner, func(part reflect.Value, f *field) error {
			return d.override(part, f, inner, steps[1:], value)
		})
	}
	if !isSection(v.Type()) {
		d.origins.forget(key)
	}
	d.origins[key] = d.source
	// Text is taken as typed, so that a path may hold "#" or ": ".
	if v.Kind() == reflect.String && value != "null" && strings.IndexAny(value, `"'`) != 0 {
		v.SetString(value)
		return nil
	}
	node, err := d.parse([]byte(value))
	if err != nil {
		return err
	}
	return d.decode(node, v, f, key)
}

func join(key, step string) string { return strings.TrimPrefix(key+"."+step, ".") }
