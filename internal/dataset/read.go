package dataset

import (
	"cmp"
	"context"
	"slices"

	"github.com/settle-sim/settle/internal/table"
)

// tableFile is a table that is being read as data.
type tableFile struct {
	*table.Table
	missing       codes
	firstReading  bool          // as in Spec
	leadingTarget bool          // the target is a first column, chosen for its name
	images        *table.Images // if the features are those, and the columns only the targets
}

func openTable(ctx context.Context, from source, options table.Options, missing []string) (*tableFile, error) {
	file, err := from.open()
	if err != nil {
		return nil, refuse(from.key, "%v", err)
	}
	options.Key, options.Path = from.key, from.path
	t, err := table.Open(ctx, file, options)
	return &tableFile{Table: t, missing: newCodes(missing)}, err
}

// open reads the training file or the test file up to its first row.
func (s Spec) open(ctx context.Context, from source, form Form, expected []string) (*tableFile, error) {
	t, err := openTable(ctx, from, table.Options{
		Form: form, Expected: expected, Later: from.key != keyTrain,
		Guesses: s.FirstReading, NoLIBSVM: s.FirstReading, NoAmounts: s.FirstReading, KeepOneHot: s.FirstReading || s.Task == Regression || s.Task == Density,
	}, s.Missing)
	if err != nil {
		return nil, err
	}
	t.firstReading = s.FirstReading
	return t, nil
}

// readTable reads the training file.
func readTable(ctx context.Context, from source, spec Spec) (*samples, error) {
	var expected []string
	for _, b := range spec.Bindings {
		expected = append(expected, b.Columns...)
	}
	t, err := spec.open(ctx, from, spec.Form, expected)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	if t.HasImages() && t.suitsImages(spec) {
		return t.readImages(spec)
	}
	return t.readColumns(spec)
}

// choices are the columns that the settings name, from 0.
type choices struct {
	use                        [][]int // by binding
	ignored, kept, categorical []int
}

func (t *tableFile) findChoices(spec Spec) (ch choices, err error) {
	ch.use, ch.ignored, err = t.choose(spec)
	if err != nil {
		return ch, err
	}
	ch.kept, err = t.find(keyKeep, spec.Keep)
	if err != nil {
		return ch, err
	}
	ch.categorical, err = t.find(keyCategories, spec.Categories)
	for c, nominal := range t.Nominal {
		if nominal {
			ch.categorical = append(ch.categorical, c)
		}
	}
	return ch, err
}

// manners says how each column's text is to be taken.
func (t *tableFile) manners(spec Spec, ch choices) []manner {
	all := make([]manner, len(t.Names))
	for _, c := range ch.kept {
		all[c].keepsNA = true
	}
	for _, c := range ch.categorical {
		all[c].verbatim = true
	}
	for i, b := range spec.Bindings {
		for _, c := range ch.use[i] {
			all[c].verbatim = all[c].verbatim || b.Task == Classification
			all[c].numeric = all[c].numeric || b.Task == Regression
		}
	}
	return all
}

// readColumns reads the training file's rows, and decides what each column is.
func (t *tableFile) readColumns(spec Spec) (*samples, error) {
	ch, err := t.findChoices(spec)
	if err != nil {
		return nil, err
	}
	g, err := t.readGrid(upTo(len(t.Names)), t.manners(spec, ch))
	if err != nil {
		return nil, err
	}
	s, reasons := &samples{file: t}, map[int]string{}
	for _, c := range ch.ignored {
		reasons[c] = keyIgnore
	}
	asTheyAre := slices.Concat(ch.kept, ch.categorical)
	for i, binding := range spec.Bindings {
		if !binding.Target && len(binding.Columns) == 0 {
			ch.use[i], err = t.selectFeatures(g, ch.use[i], asTheyAre, reasons)
			if err != nil {
				return nil, err
			}
		}
		s.blocks = append(s.blocks, block{node: binding.Node, target: binding.Target, names: t.namesOf(ch.use[i]), grid: g, columns: ch.use[i]})
	}
	if err := cmp.Or(t.checkNames(ch.use), t.checkNumbers(g, slices.Concat(ch.use...), asTheyAre)); err != nil {
		return nil, err
	}
	for _, c := range slices.Concat(ch.use...) {
		if err := t.checkNA(g, c); err != nil {
			return nil, err
		}
	}
	t.findOrder(g, s, spec)
	if err := t.findKinds(g, s, spec.Bindings, ch.categorical); err != nil {
		return nil, err
	}
	if err := t.keepLabelled(g, s, spec.Limit); err != nil {
		return nil, err
	}
	s.reports = t.report(g, s, reasons)
	return s, nil
}

// findKinds tells classes from quantities, and then categories from numbers.
func (t *tableFile) findKinds(g *grid, s *samples, bindings []Binding, categorical []int) (err error) {
	for i, binding := range bindings {
		if b := &s.blocks[i]; b.target {
			b.classes, err = t.classes(g, binding, b.columns)
			if err != nil {
				return err
			}
		}
	}
	for _, b := range s.blocks {
		for _, c := range b.columns {
			if b.target || g.fields[c].levels != nil {
				continue
			}
			if err := t.readFeature(g, c, slices.Contains(categorical, c)); err != nil {
				return err
			}
		}
	}
	return nil
}

// selectFeatures returns the columns that are features, and adds the reasons against the others. If none is, those that
// hold numbers serve after all: y may well be a function of 1, 2, 3, ….
func (t *tableFile) selectFeatures(g *grid, columns, kept []int, reasons map[int]string) (features []int, _ error) {
	for _, c := range columns {
		if why := t.whyUseless(g, c); why == "" || slices.Contains(kept, c) {
			features = append(features, c)
		} else {
			reasons[c] = why
		}
	}
	if features != nil {
		return features, nil
	}
	for _, c := range columns {
		if _, texts := g.fields[c].texts(); g.fields[c].numbers > texts || t.firstReading {
			features = append(features, c)
			delete(reasons, c)
		}
	}
	c := columns[len(columns)-1]
	switch {
	case features != nil:
		return features, nil
	case reasons[c] == reasonDates:
		return nil, t.Refuse("the only feature is a date, %.60q, and no later row will have the same; add columns to learn from, such as earlier values of the target, or the month", t.Names[c])
	}
	return nil, t.Refuse("no feature is left, as %.60q is left out as %s; add columns to learn from, or list it in data.keep", t.Names[c], reasons[c])
}

// keepLabelled drops the rows that lack a target and those past a limit other than 0, and labels the rest.
func (t *tableFile) keepLabelled(g *grid, s *samples, limit int) error {
	var targets []int
	for _, b := range s.blocks {
		if b.target {
			targets = append(targets, b.columns...)
		}
	}
	dropped := g.dropIncomplete(targets, s.times)
	switch {
	case g.rows == 0:
		return t.Refuse("no row has a value for %s; choose another data.target", list(t.namesOf(targets)))
	case dropped > 0 && t.images != nil:
		return t.Refuse("%d of its images have no value for %s; remove them", dropped, list(t.namesOf(targets)))
	case dropped > 0:
		t.Note("rows without a target are dropped: %d of %d", dropped, dropped+g.rows)
	}
	g.rows = min(g.rows, cmp.Or(limit, g.rows))
	s.rows, g.lines = g.rows, nil
	return t.label(s)
}

// readTestTable reads the columns that train uses, as they were read there.
func readTestTable(ctx context.Context, from source, spec Spec, train *samples) (*samples, error) {
	var names []string
	var trained []*field
	for _, b := range train.blocks {
		names = append(names, b.names...)
		for _, c := range b.columns {
			trained = append(trained, &b.grid.fields[c])
		}
	}
	spec.Missing = train.file.missing.texts
	t, err := spec.open(ctx, from, train.file.laterForm(), names)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	if shape := train.blocks[0].shape; shape != nil {
		if err := t.takeImagesOf(shape); err != nil {
			return nil, err
		}
	}
	where, err := t.match(names, nil, train.file.order())
	if err != nil {
		return nil, err
	}
	manners := make([]manner, len(t.Names))
	for i, f := range trained {
		manners[where[i]] = manner{keepsNA: f.keepsNA, verbatim: f.levels != nil, numeric: f.levels == nil}
	}
	g, err := t.readGrid(slices.Compact(slices.Sorted(slices.Values(where))), manners)
	if err != nil {
		return nil, err
	}
	if err := t.readLike(g, where, trained); err != nil {
		return nil, err
	}
	s := &samples{file: t}
	for _, b := range train.blocks {
		if b.shape != nil {
			s.blocks = append(s.blocks, imageBlock(t.images))
			continue
		}
		s.blocks = append(s.blocks, block{node: b.node, target: b.target, names: b.names, classes: b.classes, grid: g, columns: where[:len(b.names)]})
		where = where[len(b.names):]
	}
	return s, t.keepLabelled(g, s, 0)
}

// readLike gives each of a test file's columns the kind of the training file's.
func (t *tableFile) readLike(g *grid, columns []int, trained []*field) error {
	var asTheyAre []int
	for i, c := range columns {
		f, like := &g.fields[c], trained[i]
		if like.levels != nil || like.keepsNA {
			asTheyAre = append(asTheyAre, c)
		}
		if f.amounts.arePercentages() && !like.amounts.arePercentages() {
			return t.RefuseCell(f.amounts.line, c, "%s", unlikePercentages)
		}
		f.extremes = like.extremes.withoutRows()
	}
	if err := t.checkNumbers(g, columns, asTheyAre); err != nil {
		return err
	}
	for i, c := range columns {
		if trained[i].levels == nil {
			if err := t.requireNumbers(g, c, ""); err != nil {
				return err
			}
		} else if !g.categorise(c, maxWords) {
			return t.Refuse("column %d (%.60q) has more than %d categories; check that it is the training file's", c+1, t.Names[c], maxWords)
		}
	}
	return nil
}

// order returns the names by which another file is matched by position, or nil if they come from a header.
func (t *tableFile) order() []string {
	if t.Headerless || t.Arrays {
		return t.Names
	}
	return nil
}

// laterForm is that of another file, where its own contents do not tell.
func (t *tableFile) laterForm() Form { return Form{Decimal: t.Decimal(), Sheet: t.Sheet} }
