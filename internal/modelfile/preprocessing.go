package modelfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/settle-sim/settle/internal/dataset"
)

// Adopt puts the model's preprocessing in place of the one fitted on new data, since its weights mean nothing under
// another scaling, or with columns or classes in other places. Data is nil for inline rows. The note, if there is one,
// tells the user what was done.
func (f *File) Adopt(data *dataset.Data) (note string, err error) {
	switch {
	case data == nil && f.Preprocessing == nil:
		return "", nil
	case data == nil:
		return "data.inline is used as given, without the preprocessing of " + f.Path, nil
	case f.Preprocessing == nil:
		return fmt.Sprintf("%s holds no preprocessing, so that is fitted on this data (data.normalize: %s; numeric targets are standardised)",
			f.Path, data.Normalize), nil
	}
	for i := range data.Preprocessing.Nodes {
		fitted := &data.Preprocessing.Nodes[i]
		stored := f.Preprocessing.Of(fitted.Node)
		if stored == nil {
			return "", fmt.Errorf("%s was trained without data for node %s; give the network the nodes of the saved model", f.Path, fitted.Node)
		}
		if stored.Width() != fitted.Width() && f.mismatch == nil {
			// The tensors' shapes will differ too, and Load is to name both causes.
			f.mismatch = sameLayout(stored, fitted)
			continue
		}
		if err := sameLayout(stored, fitted); err != nil {
			return "", fmt.Errorf("in %s, %w", f.Path, err)
		}
		*fitted = *stored
	}
	return fmt.Sprintf("the data is scaled as when %s was trained, whatever data.normalize says", f.Path), nil
}

// sameLayout refuses data whose units mean other things than those of the stored encoding.
func sameLayout(stored, fitted *dataset.Encoding) error {
	was, is := columnNames(stored), columnNames(fitted)
	switch {
	case stored.Target != fitted.Target || (stored.Image == nil) != (fitted.Image == nil) ||
		stored.Image != nil && !slices.Equal(stored.Image.Shape, fitted.Image.Shape):
		return fmt.Errorf("node %s had another kind of data; train on data like the model's", stored.Node)
	case !slices.Equal(stored.Classes, fitted.Classes):
		return fmt.Errorf("node %s has the classes %s, but this data has %s; train on data with the same classes",
			stored.Node, someOf(stored.Classes), someOf(fitted.Classes))
	case !slices.Equal(was, is):
		at := 0
		for at < min(len(was), len(is)) && was[at] == is[at] {
			at++
		}
		return fmt.Errorf("node %s has the columns %s from its column %d on, but this data gives it %s; list the model's columns in %s",
			stored.Node, someOf(was[at:]), at+1, someOf(is[at:]), "network.nodes."+stored.Node+".columns")
	}
	return nil
}

func columnNames(e *dataset.Encoding) (names []string) {
	for _, c := range e.Columns {
		if c.Category != "" {
			c.Name += "=" + c.Category
		}
		names = append(names, c.Name)
	}
	return names
}

func (f *File) readPreprocessing() error {
	if f.metadata.Preprocessing == "" {
		return nil
	}
	f.Preprocessing = new(dataset.Preprocessing)
	if err := cmp.Or(json.Unmarshal([]byte(f.metadata.Preprocessing), f.Preprocessing), checkPreprocessing(f.Preprocessing)); err != nil {
		return fmt.Errorf("has damaged preprocessing (%w); save or copy it again", err)
	}
	return nil
}

// checkPreprocessing refuses what no run would have stored.
func checkPreprocessing(p *dataset.Preprocessing) error {
	if len(p.Nodes) == 0 {
		return errors.New("it has no nodes")
	}
	for i := range p.Nodes {
		e := &p.Nodes[i]
		valid := e.Width() > 0 && (e.Classes == nil || len(e.Classes) > 0 && len(e.Columns) == 1 && e.Target)
		if e.Image != nil {
			valid = valid && e.Image.Scale > 0 && e.Columns == nil && slices.Min(append(e.Image.Shape, 1)) > 0
		}
		if !valid || slices.ContainsFunc(e.Columns, func(c dataset.Column) bool { return c.Scale <= 0 }) {
			return fmt.Errorf("that of node %.60q is impossible", e.Node)
		}
	}
	return nil
}
