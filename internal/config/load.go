package config

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/settings"
)

// InputError is a mistake in an experiment or its data. It has the fields Where ("file:line" or the override), Key,
// and Message, which includes the fix.
type InputError = settings.Error

// Load reads an experiment from a YAML or JSON file. Paths in it are relative to the file.
func Load(file string) (*Experiment, error) {
	text, err := readStart(file, settings.MaxBytes+1)
	if err != nil {
		return nil, &InputError{Message: fmt.Sprintf("%v; name a YAML or JSON file that can be read", err)}
	}
	e, err := Parse(text, file)
	if err != nil {
		return nil, err
	}
	return e, (*Resolved)(e).AnchorPaths(filepath.Dir(file))
}

func readStart(file string, limit int64) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit))
}

// AnchorPaths makes e's paths absolute, taking relative ones from dir.
func (e *Resolved) AnchorPaths(dir string) (err error) {
	for _, path := range []*string{&e.Data.Train, &e.Data.Test, &e.Credentials, &e.Network.Load} {
		if *path != "" && (path == &e.Credentials || path == &e.Network.Load || !dataset.Builtin(*path)) && !filepath.IsAbs(*path) {
			if *path, err = filepath.Abs(filepath.Join(dir, *path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Parse reads an experiment from YAML or JSON text, which errors call by name. Absent keys take their defaults.
func Parse(text []byte, name string) (*Experiment, error) {
	e := NewExperiment()
	origins, err := settings.Decode(e, text, name)
	if err != nil {
		return nil, err
	}
	e.origins = origins
	return e, nil
}

// Override applies assignments such as "inference.steps=20" or "network.nodes.h.loss_weight=100", in order.
func (e *Experiment) Override(assignments ...string) error {
	if len(assignments) == 0 {
		return nil
	}
	origins := settings.Origins{} // a copy of e shares the old map
	maps.Copy(origins, e.origins)
	e.origins = origins
	for _, typed := range assignments {
		key, value, ok := strings.Cut(typed, "=")
		if !ok || key == "" {
			return &InputError{Message: fmt.Sprintf("%q is not an override; write key=value, as in learning.epochs=5", typed)}
		}
		if rest, ok := strings.CutPrefix(key, nodesKey); ok && len(e.Network.Nodes) == 0 {
			key = adjustKey + rest
		}
		if err := origins.Override(e, key, value, typed); err != nil {
			return err
		}
	}
	return nil
}

func (e *Resolved) Refuse(key, format string, args ...any) error {
	return e.origins.Refuse(key, format, args...)
}
