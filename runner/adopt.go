package runner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/settle-sim/settle/internal/dataset"
)

// adopt puts a loaded model's preprocessing in place of the one fitted on the new data. Its weights mean nothing under
// another scaling, or with columns or classes in other places.
func (n *Network) adopt(saved *savedModel) error {
	e, file := n.experiment, n.source.file
	if saved == nil {
		return nil
	}
	say := func(format string, args ...any) {
		if e.Data.Notify != nil {
			e.Data.Notify(fmt.Sprintf(format, args...))
		}
	}
	switch {
	case file == nil && saved.preprocessing != nil:
		say("data.inline is used as given, without the preprocessing of %s", saved.path)
		saved.Preprocessing = nil
	case file == nil:
	case saved.preprocessing == nil:
		say("%s holds no preprocessing, so that is fitted on this data (data.normalize: %s; numeric targets are standardised); "+
			"check that the model expects it", saved.path, file.Normalize)
	default:
		for i := range file.Preprocessing.Nodes {
			fitted := &file.Preprocessing.Nodes[i]
			stored := saved.preprocessing.Of(fitted.Node)
			if stored == nil {
				return e.Refuse("network.load", "%s was trained without data for node %s; give the network the nodes of the saved model",
					saved.path, fitted.Node)
			}
			if stored.Width() != fitted.Width() && saved.mismatch == nil {
				// The tensors' shapes will differ too, and the message is to name both causes.
				saved.mismatch = sameLayout(stored, fitted)
				continue
			}
			if err := sameLayout(stored, fitted); err != nil {
				return e.Refuse("network.load", "in %s, %v", saved.path, err)
			}
			*fitted = *stored
		}
		say("the data is scaled as when %s was trained, whatever data.normalize says", saved.path)
	}
	return nil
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
			stored.Node, someOf(was[at:]), at+1, someOf(is[at:]), nodesKey+stored.Node+".columns")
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
