package dataset

import (
	"slices"
	"strconv"
	"strings"
)

func (t *table) namesOf(columns []int) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = t.names[c]
	}
	return names
}

// choose applies the bindings, data.target and data.ignore to the header. It lists each binding's columns, from 0.
func (t *table) choose(spec Spec) (_ [][]int, ignored []int, err error) {
	ignored, err = t.find(keyIgnore, spec.Ignore)
	if err != nil {
		return nil, nil, err
	}
	use, taken := make([][]int, len(spec.Bindings)), make([]bool, len(t.names))
	for i, b := range spec.Bindings {
		if use[i], err = t.find(b.Key, b.Columns); err != nil {
			return nil, nil, err
		}
		for _, c := range use[i] {
			if taken[c] = true; slices.Contains(ignored, c) {
				return nil, nil, refuse(keyIgnore, "%q is also a target or a node's column; remove it from here or from %s", t.names[c], b.Key)
			}
		}
	}
	left := slices.DeleteFunc(upTo(len(t.names)), func(c int) bool { return taken[c] || slices.Contains(ignored, c) })
	for i, b := range spec.Bindings {
		if last := len(left) - 1; use[i] == nil && b.Target && last >= 0 {
			array, _, wide := strings.Cut(t.names[left[last]], ".")
			for t.arrays && wide && targetName.MatchString(array) && last > 0 && strings.HasPrefix(t.names[left[last-1]], array+".") {
				last--
			}
			left, use[i] = left[:last], left[last:]
		}
	}
	for i, b := range spec.Bindings {
		if use[i] == nil && len(left) == 0 {
			return nil, nil, t.refuse("no column is left for %s; name fewer in data.target, data.ignore and the nodes' columns", b.Node)
		}
		if use[i] == nil {
			use[i] = left
		}
	}
	return use, ignored, nil
}

// nameIndex looks up columns, classes or categories by name.
type nameIndex struct{ exact, folded map[string][]int }

func indexNames(names []string) nameIndex {
	x := nameIndex{map[string][]int{}, map[string][]int{}}
	for i, name := range names {
		x.exact[name], x.folded[foldName(name)] = append(x.exact[name], i), append(x.folded[foldName(name)], i)
	}
	return x
}

// named returns the places of a name as it is, or else in another letter case.
func (x nameIndex) named(name string) []int {
	if found := x.exact[name]; found != nil {
		return found
	}
	return x.folded[foldName(textOf([]byte(name)))]
}

// find returns a name's place, or -1 if it has none or several.
func (x nameIndex) find(name string) int {
	if found := x.named(name); len(found) == 1 {
		return found[0]
	}
	return -1
}

// find returns the columns that have the given names or, failing that, numbers from 1 or an array's name.
func (t *table) find(key string, wanted []string) (found []int, _ error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	index, taken := indexNames(t.names), make([]bool, len(t.names))
	for _, name := range wanted {
		columns := index.named(name)
		if len(columns) > 1 {
			return nil, refuse(key, "%s has %d columns named %q; rename them, or give a number from 1", t.path, len(columns), name)
		}
		if n, err := strconv.Atoi(name); columns == nil && err == nil && n >= 1 && n <= len(t.names) {
			columns = []int{n - 1}
		}
		if columns == nil && t.arrays {
			array := foldName(partOfName.ReplaceAllString(name, ""))
			columns = slices.DeleteFunc(upTo(len(t.names)), func(c int) bool { return !strings.HasPrefix(foldName(t.names[c])+".", array+".") })
		}
		if len(columns) == 0 && t.headerless {
			return nil, refuse(key, "%s has no header, and so no column %q; give a number from 1 to %d", t.path, name, len(t.names))
		} else if len(columns) == 0 {
			return nil, refuse(key, "%s has no column %q; give a number from 1 to %d, or one of %s", t.path, name, len(t.names), list(t.names))
		}
		for _, c := range columns {
			if taken[c] {
				return nil, refuse(key, "names the column %q twice; remove one", t.names[c])
			}
			taken[c], found = true, append(found, c)
		}
	}
	return found, nil
}

// checkNames makes sure that a later file can be matched with the header.
func (t *table) checkNames(use [][]int) error {
	index := indexNames(t.names)
	for _, c := range slices.Concat(use...) {
		if same := index.exact[t.names[c]]; len(same) > 1 {
			return t.refuse("columns %d and %d have the same name, %.60q; rename one", same[0]+1, same[1]+1, t.names[c])
		}
	}
	return nil
}

// match finds the training file's columns, in any order and among any others. An optional one that is absent is -1.
// If the training file had no header, order has all of its names, and a file without them is matched by position.
func (t *table) match(names []string, optional map[string]bool, order []string) ([]int, error) {
	index := indexNames(t.names)
	lacks := func(name string) bool { return !optional[name] && index.named(name) == nil }
	if order != nil && (!t.arrays || slices.ContainsFunc(names, lacks)) {
		without := slices.DeleteFunc(slices.Clone(order), func(name string) bool { return optional[name] })
		switch len(t.names) {
		case len(order):
			index = indexNames(order)
		case len(without):
			index = indexNames(without)
		default:
			return nil, t.refuse("has %d columns, but the training file had no header and %d columns; give them all, in the same order", len(t.names), len(order))
		}
	} else if order == nil && t.headerless && slices.ContainsFunc(names, lacks) {
		return nil, t.refuse("has no header; add one with the training file's names: %s", list(names))
	}
	where := make([]int, len(names))
	for i, name := range names {
		switch found := index.named(name); {
		case len(found) == 1:
			where[i] = found[0]
		case found == nil && optional[name]:
			where[i] = -1
		default:
			return nil, t.refuse("needs one column %q, as in the training file, but has %d; its columns are %s", name, len(found), list(t.names))
		}
	}
	return where, nil
}

// list quotes names for a message. Of many, it shows both ends, where targets usually are.
func list(names []string) string {
	const end = 6
	if len(names) > 3*end {
		return list(names[:end]) + ", …, " + list(names[len(names)-end:])
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return strings.Join(quoted, ", ")
}
