package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits of a document.
const (
	maxBytes   = 64 << 20
	maxMarks   = 5_000_000    // bounds the parser's tree, which takes far more memory than its text
	maxValues  = 2 * maxMarks // with aliases expanded; as many as the largest document holds without them
	maxNesting = 32           // of merges; no key takes a value that is as deep
	maxKey     = 256          // a key is copied into the origins of all that lies inside it
)

const nullTag, boolTag, mergeTag = "!!null", "!!bool", "!!merge"

// versionLine is the directive of YAML 1.2, which the parser refuses although it reads that version's forms.
var versionLine = regexp.MustCompile(`\A((?:#.*\n|\s)*)%YAML 1\.2`)

// parse returns the body of text's one document, which is a null if it is empty.
func (d *decoder) parse(text []byte) (*yaml.Node, error) {
	if err := d.checkSize(text); err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	if json.Valid(text) {
		return readJSON(text)
	}
	if versionLine.Match(text) {
		text = versionLine.ReplaceAll(text, []byte("${1}%YAML 1.1"))
	}
	documents := yaml.NewDecoder(bytes.NewReader(text))
	var body *yaml.Node
	for {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return cmp.Or(body, &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag}), nil
		} else if err != nil {
			return nil, d.syntax(err, text)
		}
		switch next := document.Content[0]; {
		case next.Tag == nullTag && next.Value == "":
		case body != nil:
			return nil, d.refuse(next.Line, "", "a second YAML document; keep one experiment in a file")
		default:
			body = next
		}
	}
}

// checkSize refuses, before it is parsed, a text whose tree could be too large.
func (d *decoder) checkSize(text []byte) error {
	const fix = "put the rows in a file named by data.train, or use fewer nodes with network.split"
	if len(text) > maxBytes {
		return d.refuse(0, "", "larger than %d MiB; %s", maxBytes>>20, fix)
	}
	marks := 0
	for i, c := range text {
		// Each of these brings at most a key and a value. A dash before a number is a sign.
		if strings.IndexByte(",:[{?", c) >= 0 || c == '-' && (i+1 == len(text) || text[i+1] < '.' || text[i+1] > '9') {
			marks++
		}
	}
	if marks > maxMarks {
		return d.refuse(0, "", "more than %d commas, colons, dashes and opening brackets; %s", maxMarks, fix)
	}
	return nil
}

// Text that is pasted from a page or a chat brings these along, and an editor does not show the last two.
var (
	fence        = regexp.MustCompile("^\\s*(```|~~~)")
	noBreakSpace = regexp.MustCompile(`^[^#"']*[\x{a0}\x{202f}]`)
	indentingTab = regexp.MustCompile(`^[ -]*\t\s*[^\s#]`)
)

const noBreakFix = "there is a no-break space, which looks like a space but is none; replace it by a plain space"

var (
	parserError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// These come from the parser's second stage, which counts lines from 0.
	grammarError = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)`)
)

// syntax rewords an error of the parser. That gives its line only as text, and often that of the section around the cause.
func (d *decoder) syntax(err error, text []byte) error {
	parts := parserError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // 0 if there is none
	problem, fix := parts[2], "check the indentation, brackets and quotes"
	aboutTab := strings.Contains(problem, "tab character") || strings.Contains(problem, "cannot start any token")
	number := 0
	for content := range bytes.Lines(text) {
		number++
		switch {
		case fence.Match(content):
			return d.refuse(number, "", "this line is a Markdown fence; keep only the text between the fences")
		case noBreakSpace.Match(content):
			return d.refuse(number, "", noBreakFix)
		case aboutTab && number >= line && indentingTab.Match(content):
			return d.refuse(number, "", "this line is indented with a tab, which YAML does not allow; use spaces")
		}
	}
	switch {
	case grammarError.MatchString(problem):
		line++
	case strings.HasPrefix(problem, "unknown anchor"):
		fix = "define it with & before its alias"
	case strings.HasPrefix(problem, "exceeded max depth"):
		problem, fix = "nested too deeply", "remove some levels"
	}
	return d.refuse(line, "", "not valid YAML: %.100s; %s", problem, fix)
}

// follow returns what node stands for, and counts it against the limit. A long text counts as several values.
func (d *decoder) follow(node *yaml.Node, key string) (*yaml.Node, error) {
	target := cmp.Or(node.Alias, node)
	d.values += 1 + len(target.Value)/64
	switch {
	case d.values > maxValues:
		return nil, d.refuse(node.Line, key, "aliases expand to more than %d values; use fewer", maxValues)
	case target.Style&yaml.TaggedStyle != 0:
		return nil, d.refuse(target.Line, key, "YAML tags are not supported; remove %.40q", target.Tag)
	case target.Style == 0 && (strings.Trim(target.Value, "\u00a0\u202f") != target.Value || strings.Contains(target.Value, ":\u00a0")):
		return nil, d.refuse(target.Line, key, noBreakFix)
	}
	return target, nil
}

type entry struct{ key, value *yaml.Node }

// entries lists a mapping's own pairs, and then those that "<<" merges in and that it lacks. As YAML says, a key
// replaces a merged one whole, and of several merged mappings the first counts most.
func (d *decoder) entries(node *yaml.Node, key string, depth int) (pairs []entry, err error) {
	if node, err = d.follow(node, key); err != nil {
		return nil, err
	}
	if node.Kind != yaml.MappingNode {
		return nil, d.mismatch(node, key, "keys and values, as in {key: value}")
	}
	if depth > maxNesting {
		return nil, d.refuse(node.Line, key, "an alias is inside its own anchor, or merges are over %d deep; remove one", maxNesting)
	}
	var merged []*yaml.Node
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		name, err := d.follow(node.Content[i], key)
		value := node.Content[i+1]
		switch {
		case err != nil:
			return nil, err
		case name.Kind != yaml.ScalarNode:
			return nil, d.mismatch(name, key, "a word as the key")
		case len(name.Value) > maxKey:
			return nil, d.refuse(name.Line, key, "a key is longer than %d bytes; shorten it", maxKey)
		case lines[name.Value] != 0:
			return nil, d.refuse(name.Line, key, "not valid YAML: the key %q is already on line %d; remove one", name.Value, lines[name.Value])
		case name.Tag != mergeTag:
			pairs = append(pairs, entry{name, value})
		case value.Kind == yaml.SequenceNode:
			merged = value.Content
		default:
			merged = []*yaml.Node{value}
		}
		lines[name.Value] = name.Line
	}
	for _, mapping := range merged {
		offered, err := d.entries(mapping, key, depth+1)
		if err != nil {
			return nil, err
		}
		for _, pair := range offered {
			if lines[pair.key.Value] == 0 {
				pairs, lines[pair.key.Value] = append(pairs, pair), pair.key.Line
			}
		}
	}
	return pairs, nil
}
