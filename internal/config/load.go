package config

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/setting"
)

// Load reads an experiment from a YAML or JSON file. Paths in it are relative to the file.
func Load(file string) (*Experiment, error) {
	text, err := readStart(file, maxBytes+1)
	if err != nil {
		return nil, setting.Refuse("", "%v; name a YAML or JSON file that can be read", err)
	}
	e, err := Parse(text, file)
	if err != nil {
		return nil, err
	}
	return e, e.anchorPaths(filepath.Dir(file))
}

func readStart(file string, limit int64) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit))
}

// anchorPaths makes e's paths absolute, taking relative ones from dir.
func (e *Experiment) anchorPaths(dir string) (err error) {
	for _, path := range []*string{&e.Data.Train, &e.Data.Test, &e.Credentials, &e.Network.Load, &e.Workers.File} {
		builtin := (path == &e.Data.Train || path == &e.Data.Test) && dataset.Builtin(*path)
		if *path != "" && !builtin && !filepath.IsAbs(*path) {
			if *path, err = filepath.Abs(filepath.Join(dir, *path)); err != nil {
				return err
			}
		}
	}
	e.Network.ChangeEdgeFiles(func(_ int, c *Connection) {
		if err == nil && !filepath.IsAbs(c.File) {
			c.File, err = filepath.Abs(filepath.Join(dir, c.File))
		}
	})
	return err
}

// Parse reads an experiment from YAML or JSON text, which errors call by name.
func Parse(text []byte, name string) (*Experiment, error) {
	e := NewExperiment()
	e.origins[""] = name
	d := &decoder{source: name, origins: e.origins}
	body, err := d.parse(text)
	if err != nil {
		return nil, err
	}
	provenance := takeKey(body, provenanceKey)
	if err := d.decode(body, reflect.ValueOf(e).Elem(), nil, ""); err != nil {
		return nil, err
	}
	if provenance == nil {
		return e, e.migrate(text)
	}
	record := &Provenance{Derived: *NewExperiment()}
	d.origins = origins{}
	if err := d.decode(provenance, reflect.ValueOf(record).Elem(), nil, provenanceKey); err != nil {
		return nil, err
	}
	e.separate(record)
	return e, nil
}

// takeKey removes a key from a mapping, and returns its value or nil.
func takeKey(mapping *yaml.Node, key string) (value *yaml.Node) {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			value = mapping.Content[i+1]
			mapping.Content = slices.Delete(mapping.Content, i, i+2)
			break
		}
	}
	return value
}

// Override applies assignments such as "inference.steps=20" or "network.nodes.h.loss_weight=100", in order. One
// without a value, such as "inference.steps=", leaves its key unset.
func (e *Experiment) Override(assignments ...string) error {
	if len(assignments) == 0 {
		return nil
	}
	if e.origins == nil {
		return errNotNew
	}
	e.origins = maps.Clone(e.origins) // a copy of e shares the old map
	for _, typed := range assignments {
		key, value, ok := strings.Cut(typed, "=")
		if !ok || key == "" {
			return setting.Refuse("", "%q is not an override; write key=value, as in learning.epochs=5", typed)
		}
		if rest, ok := strings.CutPrefix(key, nodesKey); ok && len(e.Network.Nodes) == 0 {
			key = adjustKey + rest
		}
		d := &decoder{source: fmt.Sprintf("%s%.80q", overridePrefix, typed), origins: e.origins}
		if err := d.override(reflect.ValueOf(e).Elem(), nil, "", strings.Split(key, "."), value); err != nil {
			return err
		}
	}
	return nil
}

// slot finds a key such as "inference.rate" in its section. Its field is nil if there is none.
func (e *Experiment) slot(key string) (found slot) {
	eachPair(e, e, func(name string, s, _ slot) {
		if name == key {
			found = s
		}
	})
	return found
}
