package dataset

import (
	"cmp"
	"context"
	"slices"
)

// readTable reads the training file.
func readTable(ctx context.Context, from source, spec Spec) (*samples, error) {
	var expected []string
	for _, b := range spec.Bindings {
		expected = append(expected, b.Columns...)
	}
	t, err := openTable(ctx, from, spec.Form, expected)
	if err != nil {
		return nil, err
	}
	defer func() { _ = t.close() }()
	use, ignored, err := t.choose(spec)
	if err != nil {
		return nil, err
	}
	kept, err := t.find(keyKeep, spec.Keep)
	if err != nil {
		return nil, err
	}
	categorical, err := t.find(keyCategories, spec.Categories)
	if err != nil {
		return nil, err
	}
	g, err := t.readGrid(upTo(len(t.names)), kept)
	if err != nil {
		return nil, err
	}
	reasons := map[int]string{}
	for _, c := range ignored {
		reasons[c] = keyIgnore
	}
	s := &samples{table: t}
	for i, binding := range spec.Bindings {
		if !binding.Target && len(binding.Columns) == 0 {
			use[i] = t.selectFeatures(g, use[i], slices.Concat(kept, categorical), reasons)
		}
		s.blocks = append(s.blocks, block{node: binding.Node, target: binding.Target, names: t.namesOf(use[i]), grid: g, columns: use[i]})
	}
	if err := t.checkNames(use); err != nil {
		return nil, err
	}
	for i, binding := range spec.Bindings {
		if binding.Target {
			if s.blocks[i].classes, err = t.classes(g, binding, use[i]); err != nil {
				return nil, err
			}
		}
	}
	for i, binding := range spec.Bindings {
		for _, c := range use[i] {
			if !binding.Target && g.fields[c].levels == nil {
				if err := t.readFeature(g, c, slices.Contains(categorical, c)); err != nil {
					return nil, err
				}
			}
		}
	}
	if err := t.keepLabelled(g, s, spec.Limit); err != nil {
		return nil, err
	}
	s.reports = t.report(g, s, reasons)
	return s, nil
}

// selectFeatures returns the columns that are features, and adds the reasons against the others. If none is, those that only
// look like an index or identifiers serve after all: y may well be a function of 1, 2, 3, ….
func (t *table) selectFeatures(g *grid, columns, kept []int, reasons map[int]string) (features []int) {
	for _, c := range columns {
		if why := t.whyUseless(g, c); why == "" || slices.Contains(kept, c) {
			features = append(features, c)
		} else {
			reasons[c] = why
		}
	}
	if features != nil {
		return features
	}
	for _, c := range columns {
		delete(reasons, c)
	}
	return columns
}

// keepLabelled drops the rows that lack a target and those past a limit other than 0, and labels the rest.
func (t *table) keepLabelled(g *grid, s *samples, limit int) error {
	var targets []int
	for _, b := range s.blocks {
		if b.target {
			targets = append(targets, b.columns...)
		}
	}
	if dropped := g.dropIncomplete(targets); g.rows == 0 {
		return t.refuse("no row has a value for %s; choose another data.target", list(t.namesOf(targets)))
	} else if dropped > 0 {
		t.note("rows without a target are dropped: %d of %d", dropped, dropped+g.rows)
	}
	g.rows = min(g.rows, cmp.Or(limit, g.rows))
	s.rows = g.rows
	return t.label(s)
}

// readTestTable reads the columns that train uses, as they were read there.
func readTestTable(ctx context.Context, from source, form Form, train *samples) (*samples, error) {
	var names []string
	var used []int
	for _, b := range train.blocks {
		names, used = append(names, b.names...), append(used, b.columns...)
	}
	t, err := openTable(ctx, from, Form{Decimal: train.table.decimal(form)}, names)
	if err != nil {
		return nil, err
	}
	defer func() { _ = t.close() }()
	where, err := t.match(names, nil, train.table.order())
	if err != nil {
		return nil, err
	}
	var kept []int
	for i, c := range used {
		if train.blocks[0].grid.fields[c].keepsNA {
			kept = append(kept, where[i])
		}
	}
	g, err := t.readGrid(slices.Compact(slices.Sorted(slices.Values(where))), kept)
	if err != nil {
		return nil, err
	}
	s := &samples{table: t}
	for _, b := range train.blocks {
		columns := where[:len(b.names)]
		where = where[len(b.names):]
		for i, c := range columns {
			if b.grid.fields[b.columns[i]].levels == nil {
				err = t.requireNumbers(g, c, "")
			} else if !g.categorise(c, maxWords) {
				err = t.refuse("column %d (%.60q) has more than %d categories; check that it is the training file's", c+1, t.names[c], maxWords)
			}
			if err != nil {
				return nil, err
			}
		}
		s.blocks = append(s.blocks, block{node: b.node, target: b.target, names: b.names, classes: b.classes, grid: g, columns: columns})
	}
	return s, t.keepLabelled(g, s, 0)
}

// order returns the names by which another file is matched by position, or nil if they come from a header.
func (t *table) order() []string {
	if t.headerless || t.arrays {
		return t.names
	}
	return nil
}

// decimal returns the mark for another file whose own numbers do not tell, or "".
func (t *table) decimal(form Form) string {
	if t.notation.comma {
		return "comma"
	}
	return form.Decimal
}
