package config

import (
	"bytes"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// jsonReader makes the tree of valid JSON, some of which the YAML parser refuses, such as "\/" and "\ud83d\ude00".
type jsonReader struct {
	*json.Decoder
	text     []byte
	at, line int
}

func readJSON(text []byte) (*yaml.Node, error) {
	r := &jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
	r.UseNumber()
	return r.node()
}

func (r *jsonReader) node() (*yaml.Node, error) {
	token, err := r.Token()
	if err != nil {
		return nil, err
	}
	end := int(r.InputOffset())
	r.at, r.line = end, r.line+bytes.Count(r.text[r.at:end], []byte("\n"))
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch t := token.(type) {
	case nil:
		node.Tag, node.Value = nullTag, "null"
	case bool:
		node.Tag, node.Value = boolTag, fmt.Sprint(t)
	case json.Number:
		node.Value = string(t)
	case string:
		node.Style, node.Value = yaml.DoubleQuotedStyle, t
	case json.Delim:
		if node.Kind = yaml.SequenceNode; t == '{' {
			node.Kind = yaml.MappingNode
		}
		for r.More() {
			inner, err := r.node()
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, inner)
		}
		_, err = r.Token() // the closing bracket
	}
	return node, err
}
