package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/settle-sim/settle/internal/table"
)

const (
	keyTrain              = "data.train"
	keyTest               = "data.test"
	keyTestFraction       = "data.test_fraction"
	keyValidationFraction = "data.validation_fraction"
	keyTarget             = "data.target"
	keyIgnore             = "data.ignore"
	keyKeep               = "data.keep"
	keyCategories         = "data.categories"
	keySplit              = "data.split"
	keyTask               = "data.task"
)

// Load reads, splits and fits the data that spec describes, whose ranges and choices have been checked.
// It tells notify, which may be nil, of downloads and of what
// it assumed. Its error is a *setting.Error, or the context's.
func Load(ctx context.Context, spec Spec, notify func(string)) (*Data, error) {
	var err error
	if spec.Bindings, err = spec.bindings(); err != nil {
		return nil, err
	}
	if notify == nil {
		notify = func(string) {}
	}
	train, test, err := read(ctx, spec, notify)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	train.watched = slices.Concat(train.imageFiles(), test.imageFiles())
	if test != nil {
		test.watched = train.watched
	}
	d, err := assemble(ctx, spec, train, test)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if changed := firstErr(train.watched); changed != nil {
		return nil, refuse(keyTrain, "%v", changed)
	}
	if err == nil && train.file != nil && !Builtin(spec.Train) {
		for _, note := range train.file.Notes {
			notify(train.file.Path() + ": " + note)
		}
		if test != nil {
			test.noteStandIns()
		}
		for i := 0; test != nil && i < len(test.file.Notes); i++ {
			if note := test.file.Notes[i]; spec.Test != "" || !slices.Contains(train.file.Notes, note) { // One archive may hold both.
				notify(test.file.Path() + ": " + note)
			}
		}
		noteAssumptions(spec, d, notify)
	}
	return d, err
}

// noteAssumptions says what the defaults made of the targets.
func noteAssumptions(spec Spec, d *Data, notify func(string)) {
	for i, b := range d.Train.samples.blocks {
		if b.target && len(spec.Bindings[i].Columns) == 0 {
			which := "the last column"
			if d.Train.samples.file.leadingTarget {
				which = "the leading column"
			}
			notify(fmt.Sprintf("%s: the target is %s, %q, for %s; data.target chooses another", spec.Train, which, b.names[0], b.task()))
		}
		if b.target && spec.Bindings[i].Task == "" && len(b.columns) == 1 && !d.Train.samples.file.Nominal[b.columns[0]] && b.grid.fields[b.columns[0]].numbers > 0 &&
			(b.classes != nil || len(b.grid.distinct(b.columns[0], fewClasses)) <= fewClasses) {
			notify(fmt.Sprintf("%s: %q has few different numbers, and the task is %s; data.task chooses another", spec.Train, b.names[0], b.task()))
		}
		var lone []string
		for class, count := range b.classCounts(upTo(d.Rows)) {
			if count == 1 {
				lone = append(lone, b.classes[class])
			}
		}
		if len(lone) > 0 {
			notify(fmt.Sprintf("%s: classes that have only one row to learn from: %s", spec.Train, list(lone)))
		}
	}
}

// bindings returns s.Bindings with their defaults.
func (s Spec) bindings() ([]Binding, error) {
	all, unused := slices.Clone(s.Bindings), len(s.Target) > 0
	if len(all) == 0 {
		if all = []Binding{{Node: Input}}; s.Task != Density {
			all = append(all, Binding{Node: Output, Target: true})
		}
	}
	for i := range all {
		b := &all[i]
		if !b.Target {
			continue
		}
		if len(b.Columns) == 0 {
			b.Columns, b.Key, unused = s.Target, keyTarget, false
		}
		if s.Task == Density {
			return nil, refuse(b.Key, "a density has no target; remove this, or data.task")
		}
		b.Task = cmp.Or(b.Task, s.Task)
	}
	if unused {
		return nil, refuse(keyTarget, "has no effect on a density, or where each output has its columns; remove it, or use data.ignore to leave a column out")
	}
	return all, nil
}

func (s Spec) testFraction() float64 {
	if s.TestFraction == nil {
		return DefaultTestFraction
	}
	return *s.TestFraction
}

// read returns the training samples, and the test samples if they come apart from them.
func read(ctx context.Context, spec Spec, notify func(string)) (train, test *samples, err error) {
	trainFrom, err := locate(ctx, keyTrain, spec.Train, notify)
	if err != nil {
		return nil, nil, err
	}
	var testFrom source
	if spec.Test != "" {
		if testFrom, err = locate(ctx, keyTest, spec.Test, notify); err != nil {
			return nil, nil, err
		}
		if testFrom.isFolder() != trainFrom.isFolder() {
			return nil, nil, refuse(keyTest, "%s is not the same kind of data as %s; give two tables or two folders of images",
				spec.Test, spec.Train)
		}
	} else if trainFrom.isFolder() && testPart.in(trainFrom) {
		testFrom = trainFrom
	}
	if testFrom.path != "" && spec.testFraction() != DefaultTestFraction {
		return nil, nil, refuse(keyTestFraction, "has no effect, because %s provides the test set; remove it", cmp.Or(spec.Test, spec.Train))
	}
	if trainFrom.isFolder() {
		return readFolders(ctx, spec, trainFrom, testFrom)
	}
	if train, err = readTable(ctx, trainFrom, spec); err != nil {
		return nil, nil, err
	}
	if spec.Form.Sheet != "" && train.file.Sheet == "" {
		return nil, nil, refuse("data.sheet", "has no effect, as %s is not an .xlsx workbook; remove it", spec.Train)
	}
	if testFrom.path == "" && train.file.HasTest && spec.testFraction() == DefaultTestFraction {
		testFrom = source{key: keyTest, path: trainFrom.path}
	}
	if testFrom.path != "" {
		test, err = readTestTable(ctx, testFrom, spec, train)
	}
	return train, test, err
}

// assemble splits the samples and fits the preprocessing to the rows that remain for training.
func assemble(ctx context.Context, spec Spec, train, test *samples) (*Data, error) {
	if err := readProbabilities(spec.Bindings, train, test); err != nil {
		return nil, err
	}
	d := &Data{Task: Density, Normalize: cmp.Or(spec.Normalize, Standard), Hash: hash(ctx, train, test), Rows: train.rows, Columns: train.reports}
	d.Bytes = train.held() + test.held()
	if train.file != nil {
		form := train.file.laterForm()
		d.Preprocessing = Preprocessing{Order: train.file.order(), Decimal: form.Decimal, Sheet: form.Sheet, Missing: train.file.missing.texts}
	}
	for _, b := range train.blocks {
		switch {
		case b.shape != nil:
			d.Normalize = cmp.Or(spec.Normalize, Unit)
		case b.target && d.Task == Density:
			d.Task = b.task()
		case b.target && d.Task != b.task():
			d.Task = Mixed
		}
	}

	if err := d.split(spec, train, test); err != nil {
		return nil, err
	}
	for i, b := range train.blocks {
		if d.Task == Density {
			if c := slices.IndexFunc(b.columns, func(c int) bool { return b.grid.fields[c].levels != nil }); c >= 0 {
				return nil, refuse(keyTrain, "%s: the column %q holds categories, which have no density; leave it out with data.ignore", spec.Train, b.names[c])
			}
			if c := slices.IndexFunc(b.moments(d.Train.rows, 1), func(m moments) bool { return m.low == m.high }); c >= 0 {
				return nil, refuse(keyTrain, "%s: the column %q is the same in every training row, so it has no density; leave it out with data.ignore",
					spec.Train, b.names[c])
			}
		}
		e := b.fit(ctx, d.Train.rows, d.Normalize)
		if !spec.FirstReading {
			b.refitTiny(&e, d.Train.rows, d.Normalize)
		}
		if len(e.Columns) > table.MaxColumns {
			return nil, refuse(keyTrain, "%s: its columns and categories make %d features, more than %d; leave some out with data.ignore", spec.Train, len(e.Columns), table.MaxColumns)
		}
		d.Preprocessing.Nodes = append(d.Preprocessing.Nodes, e)
		if train.blocks[i].bind(&e); test != nil {
			test.blocks[i].bind(&e)
		}
	}
	return d, nil
}
