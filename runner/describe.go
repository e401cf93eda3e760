package runner

import (
	"context"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/dataset"
)

// Description says how an experiment's data file is understood.
type Description struct {
	Rows     int            `json:"rows"`            // of data.train that have a target, before any split
	Features int            `json:"features"`        // input units: one per number, and one per category of the training rows
	Shape    []int          `json:"shape,omitempty"` // of one image: channels, height and width
	Task     string         `json:"task"`
	Classes  int            `json:"classes"` // 0 unless a target has classes
	Columns  []ColumnReport `json:"columns"` // of images, at most those of the targets
	Notes    []string       `json:"notes"`   // each decision that was taken, as a run shows it
}

// ColumnReport describes a table's column. It has the fields Name, Role (number, category, target or ignored), Missing,
// Mean (nil for text), Categories, and Reason (for leaving it out).
type ColumnReport = dataset.Report

// Describe reads e's data as [Build] would, and starts nothing.
func Describe(ctx context.Context, experiment *Experiment) (*Description, error) {
	d := &Description{Columns: []ColumnReport{}, Notes: []string{}}
	noting := *experiment
	noting.Data.Notify = func(note string) {
		d.Notes = append(d.Notes, note)
		if experiment.Data.Notify != nil {
			experiment.Data.Notify(note)
		}
	}
	e, err := config.Resolve(&noting)
	if err != nil {
		return nil, err
	}
	if e.Data.Train == "" {
		return nil, e.Refuse("data.train", "no file to describe; name one")
	}
	s, err := openData(ctx, e)
	if err != nil {
		return nil, err
	}
	d.Rows, d.Task, d.Columns = s.file.Rows, s.task, append(d.Columns, s.file.Columns...)
	for _, node := range s.file.Preprocessing.Nodes {
		if node.Image != nil {
			d.Shape = dataset.PaddedShape(node.Image.Shape)
		}
		if !node.Target {
			d.Features += node.Width()
		} else if d.Classes == 0 {
			d.Classes = len(node.Classes)
		}
	}
	return d, nil
}
