package dataset

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-sim/settle/internal/table"
)

func (t *tableFile) namesOf(columns []int) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = t.Names[c]
	}
	return names
}

// choose applies the bindings, data.target and data.ignore to the header. It lists each binding's columns, from 0.
func (t *tableFile) choose(spec Spec) (_ [][]int, ignored []int, err error) {
	ignored, err = t.find(keyIgnore, spec.Ignore)
	if err != nil {
		return nil, nil, err
	}
	use, taken := make([][]int, len(spec.Bindings)), make([]bool, len(t.Names))
	for i, b := range spec.Bindings {
		if use[i], err = t.find(b.Key, b.Columns); err != nil {
			return nil, nil, err
		}
		for _, c := range use[i] {
			if taken[c] = true; slices.Contains(ignored, c) {
				return nil, nil, refuse(keyIgnore, "%q is also a target or a node's column; remove it from here or from %s", t.Names[c], b.Key)
			}
		}
	}
	left := slices.DeleteFunc(upTo(len(t.Names)), func(c int) bool { return taken[c] || slices.Contains(ignored, c) })
	for i, b := range spec.Bindings {
		if use[i] == nil && b.Target && len(left) > 0 {
			use[i], left = t.defaultTarget(left)
		}
	}
	for i, b := range spec.Bindings {
		if use[i] == nil && len(left) == 0 {
			return nil, nil, t.Refuse("no column is left for %s; name fewer in data.target, data.ignore and the nodes' columns", b.Node)
		}
		if use[i] == nil {
			use[i] = left
		}
	}
	return use, ignored, nil
}

var (
	labelName  = regexp.MustCompile(`(?i)^(labels?|target)$`)
	answerName = regexp.MustCompile(`(?i)^(labels?|target|class|y|outcome)$`)
)

// defaultTarget divides the columns that are left into the target and the rest. The target is a leading column called
// label, or else the last column, or all of the last array.
func (t *tableFile) defaultTarget(left []int) (target, rest []int) {
	last := len(left) - 1
	first := slices.IndexFunc(left, func(c int) bool {
		return !indexName.MatchString(t.Names[c]) && !identifierName.MatchString(t.Names[c]) && !dateName.MatchString(t.Names[c])
	})
	t.leadingTarget = first >= 0 && labelName.MatchString(t.Names[left[first]]) && !answerName.MatchString(t.Names[left[last]]) && !t.firstReading
	if t.leadingTarget {
		return left[first : first+1], slices.Concat(left[:first], left[first+1:])
	}
	array, _, wide := strings.Cut(t.Names[left[last]], ".")
	for t.Arrays && wide && table.IsTargetName(array) && last > 0 && strings.HasPrefix(t.Names[left[last-1]], array+".") {
		last--
	}
	return left[last:], left[:last]
}

// nameIndex looks up columns, classes or categories by name.
type nameIndex struct{ exact, folded map[string][]int }

func indexNames(names []string) nameIndex {
	x := nameIndex{map[string][]int{}, map[string][]int{}}
	for i, name := range names {
		x.exact[name], x.folded[table.Fold(name)] = append(x.exact[name], i), append(x.folded[table.Fold(name)], i)
	}
	return x
}

// named returns the places of a name as it is, or else in another letter case.
func (x nameIndex) named(name string) []int {
	if found := x.exact[name]; found != nil {
		return found
	}
	return x.folded[table.Fold(table.Text([]byte(name)))]
}

// find returns a name's place, or -1 if it has none or several.
func (x nameIndex) find(name string) int {
	if found := x.named(name); len(found) == 1 {
		return found[0]
	}
	return -1
}

// find returns the columns that have the given names or, failing that, numbers from 1 or an array's name.
func (t *tableFile) find(key string, wanted []string) (found []int, _ error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	index, taken := indexNames(t.Names), make([]bool, len(t.Names))
	for _, name := range wanted {
		columns := index.named(name)
		if len(columns) > 1 {
			return nil, refuse(key, "%s has %d columns named %q; rename them, or give a number from 1", t.Path(), len(columns), name)
		}
		if n, err := strconv.Atoi(name); columns == nil && err == nil && n >= 1 && n <= len(t.Names) {
			columns = []int{n - 1}
		}
		if columns == nil && t.Arrays {
			array := table.Fold(table.ArrayName(name))
			columns = slices.DeleteFunc(upTo(len(t.Names)), func(c int) bool { return !strings.HasPrefix(table.Fold(t.Names[c])+".", array+".") })
		}
		if len(columns) == 0 && t.Headerless {
			return nil, refuse(key, "%s has no header, and so no column %q; give a number from 1 to %d", t.Path(), name, len(t.Names))
		} else if len(columns) == 0 {
			return nil, refuse(key, "%s has no column %q; give a number from 1 to %d, or one of %s", t.Path(), name, len(t.Names), list(t.Names))
		}
		for _, c := range columns {
			if taken[c] {
				return nil, refuse(key, "names the column %q twice; remove one", t.Names[c])
			}
			taken[c], found = true, append(found, c)
		}
	}
	return found, nil
}

// checkNames makes sure that a later file can be matched with the header.
func (t *tableFile) checkNames(use [][]int) error {
	index := indexNames(t.Names)
	for _, c := range slices.Concat(use...) {
		if same := index.exact[t.Names[c]]; len(same) > 1 {
			return t.Refuse("columns %d and %d have the same name, %.60q; rename one", same[0]+1, same[1]+1, t.Names[c])
		}
	}
	return nil
}

// match finds the training file's columns, in any order and among any others. An optional one that is absent is -1.
// If the training file had no header, order has all of its names, and a file without them is matched by position.
func (t *tableFile) match(names []string, optional map[string]bool, order []string) ([]int, error) {
	index := indexNames(t.Names)
	lacks := func(name string) bool { return !optional[name] && index.named(name) == nil }
	if order != nil && (!t.Arrays || slices.ContainsFunc(names, lacks)) {
		without := slices.DeleteFunc(slices.Clone(order), func(name string) bool { return optional[name] })
		switch len(t.Names) {
		case len(order):
			index = indexNames(order)
		case len(without):
			index = indexNames(without)
		default:
			return nil, t.Refuse("has %d columns, but the training file had no header and %d columns; give them all, in the same order", len(t.Names), len(order))
		}
	} else if order == nil && t.Headerless && slices.ContainsFunc(names, lacks) {
		return nil, t.Refuse("has no header; add one with the training file's names: %s", list(names))
	}
	where := make([]int, len(names))
	for i, name := range names {
		switch found := index.named(name); {
		case len(found) == 1:
			where[i] = found[0]
		case found == nil && optional[name]:
			where[i] = -1
		default:
			return nil, t.Refuse("needs one column %q, as in the training file, but has %d; its columns are %s", name, len(found), list(t.Names))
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
