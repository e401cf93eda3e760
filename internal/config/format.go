package config

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Format returns the keys that are set in e as YAML, which [Parse] reads back. The library's encoder would hold a tree
// of many times the text's size, and write 1e-05, which PyYAML takes for a word.
func Format(e *Experiment) []byte { return appendSection(nil, reflect.ValueOf(e).Elem(), "", true) }

// appendSection adds a line for each key that is set, and with zeros also for those that are at their default of 0.
func appendSection(text []byte, section reflect.Value, indent string, zeros bool) []byte {
	fields := fieldsOf(section.Type())
	for i := range fields {
		s := slot{&fields[i], section}
		switch v := s.get(); {
		case isSection(v.Type()):
			if inner := appendSection(nil, v, indent+"  ", zeros); len(inner) > 0 {
				text = fmt.Appendf(text, "%s%s:\n%s", indent, s.name, inner)
			}
		case v.Kind() == reflect.Slice && holdsSections(v.Type()) && v.Len() > 0:
			text = fmt.Appendf(text, "%s%s:\n", indent, s.name)
			for _, element := range v.Seq2() {
				inner := appendSection(nil, element, indent+"    ", false)
				text = fmt.Appendf(text, "%s  - %s\n", indent, strings.TrimSpace(string(inner)))
			}
		case s.isSet() || zeros && s.fallback == "0" && s.algorithms == nil && v.IsZero():
			text = fmt.Appendf(text, "%s%s: %s\n", indent, s.name, s.text())
		}
	}
	return text
}

// text returns the key's value on one line.
func (s slot) text() string {
	v := s.get()
	if word, named := s.word(); word != "" && numberOf(v) == named {
		return word
	}
	return formatValue(v)
}

func formatValue(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Pointer:
		return formatValue(v.Elem())
	case reflect.String:
		return formatText(v.String())
	case reflect.Float64:
		return formatNumber(v.Float())
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, formatValue(v.Index(i)))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case reflect.Map:
		for name, element := range v.Seq2() {
			parts = append(parts, formatValue(name)+": "+formatValue(element))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ", ") + "}"
	}
	switch value := v.Interface().(type) {
	case Bias:
		if value.Off || value.Values == nil {
			return strconv.FormatBool(!value.Off)
		}
		return formatValue(reflect.ValueOf(value.Values))
	case Workers:
		if value.File != "" {
			return formatValue(reflect.ValueOf(value.File))
		}
		if len(value.Addresses) == 0 {
			return strconv.Itoa(value.Local)
		}
		return formatValue(reflect.ValueOf(value.Addresses))
	case drawn:
		if value.distribution() == (Distribution{}) {
			return formatNumber(value.Mean)
		}
		return formatKeys(v)
	case Node, Edge, Incident, InlineNode, Connection:
		return formatKeys(v)
	}
	if v.CanInt() { // and not by its String method
		return strconv.FormatInt(v.Int(), 10)
	}
	return fmt.Sprint(v)
}

// formatKeys writes a section on one line.
func formatKeys(section reflect.Value) string {
	var parts []string
	visitPairs(section, section, "", func(key string, s, _ slot) {
		if s.isSet() {
			parts = append(parts, key+": "+s.text())
		}
	})
	return "{" + strings.Join(parts, ", ") + "}"
}

// formatNumber puts a point before an exponent, as YAML 1.1 needs. What is not finite is a gap in inline rows.
func formatNumber(v float64) string {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return "null"
	}
	text := strconv.FormatFloat(v, 'g', -1, 64)
	if strings.Contains(text, ".") {
		return text
	}
	return strings.Replace(text, "e", ".0e", 1)
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z_/][\w./-]*$`)
	yamlWord  = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

// formatText quotes what some reader of YAML could take for anything but that text. Go's escapes are all YAML's too.
func formatText(text string) string {
	if plainText.MatchString(text) && !yamlWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
