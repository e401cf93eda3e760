package table

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip"

	"github.com/settle-sim/settle/internal/mapped"
)

const mostArrays = 1000

var (
	partOfName = regexp.MustCompile(`(?i)^(train|test)_?|_?(train|test)$`)
	targetName = regexp.MustCompile(`(?i)^(y|labels?|targets?)$`)
)

// ArrayName returns an array's name without its part: x for x_train.
func ArrayName(name string) string { return cmp.Or(partOfName.ReplaceAllString(name, ""), name) }

// IsTargetName reports whether arrays of this name hold targets.
func IsTargetName(name string) bool { return targetName.MatchString(name) }

func entryName(f *zip.File) string { return strings.TrimSuffix(f.Name, ".npy") }

// startArchive puts the arrays of an .npz file side by side, with the targets last.
func (t *Table) startArchive(entries []*zip.File, file mapped.Source) error {
	entries = slices.DeleteFunc(entries, func(f *zip.File) bool { return !strings.HasSuffix(f.Name, ".npy") })
	if len(entries) > mostArrays {
		return t.Refuse("has more than %d arrays; stack the samples in one", mostArrays)
	}
	entries = t.choosePart(entries)
	if unpacksTooFar(entries, file.Known, MaxArrayBytes) {
		return t.Refuse("%v", errBomb)
	}
	var arrays []*array
	for _, f := range entries {
		source, err := t.openEntry(f, file)
		if err != nil {
			return t.refuseDamaged(err)
		}
		a, err := openArray(ArrayName(entryName(f)), source)
		if err != nil {
			return t.Refuse("the array %.60q %v", entryName(f), err)
		}
		a.inArchive = true
		arrays = append(arrays, a)
	}
	arrays, err := t.arrange(arrays)
	if err != nil {
		return err
	}
	for _, a := range arrays {
		if len(t.Names)+a.width > MaxColumns {
			return t.Refuse("%v", errWide)
		}
		if a.classes != nil {
			t.Nominal[len(t.Names)] = true
			t.Note("the array %q is one-hot, so its columns are classes; data.task=regression keeps them apart", a.name)
		}
		t.Names = append(t.Names, partNames(a.name, a.width)...)
	}
	t.Arrays = true
	t.readArrays(arrays)
	return nil
}

// openEntry also says where an entry lies in its file, if it is not compressed.
func (t *Table) openEntry(f *zip.File, file mapped.Source) (source mapped.Source, _ error) {
	contents, err := f.Open()
	if err != nil {
		return source, err
	}
	source.Reader, source.Known = Cancellable(t.ctx, contents), int(f.UncompressedSize64)
	if f.Method == zip.Store {
		source.Path, source.Info = file.Path, file.Info
		source.Offset, err = f.DataOffset()
	}
	return source, err
}

// choosePart takes x_train or x_test, and so on, if the archive has both.
func (t *Table) choosePart(entries []*zip.File) []*zip.File {
	parts := map[string][]*zip.File{}
	for _, f := range entries {
		part := strings.ToLower(strings.Trim(partOfName.FindString(entryName(f)), "_"))
		parts[part] = append(parts[part], f)
	}
	t.HasTest = parts["train"] != nil && parts["test"] != nil
	if !t.HasTest {
		return entries
	}
	t.Note("only the arrays named for training and for testing are used, each for its purpose")
	if t.options.Later {
		return parts["test"]
	}
	return parts["train"]
}

// arrange keeps the arrays that have a row for each sample: matrices, then vectors, then targets.
func (t *Table) arrange(arrays []*array) ([]*array, error) {
	rows := slices.MaxFunc(arrays, func(a, b *array) int { return cmp.Compare(a.rows*a.width, b.rows*b.width) }).rows
	var features, targets []*array
	for _, a := range arrays {
		switch {
		case a.rows != rows && IsTargetName(a.name):
			return nil, t.Refuse("the array %q has %d rows, and the largest has %d; save a row for each sample", a.name, a.rows, rows)
		case a.rows != rows:
			t.Note("the array %q is left out: it has %d rows, not %d", a.name, a.rows, rows)
		case IsTargetName(a.name):
			targets = append(targets, a)
		default:
			features = append(features, a)
		}
	}
	mayBeOneHot := targets
	if targets == nil && len(features) == 2 { // as numpy.savez(file, x, y) leaves them
		mayBeOneHot = features[1:]
	}
	for _, a := range mayBeOneHot {
		partWanted := slices.ContainsFunc(t.options.Expected, func(name string) bool { return strings.HasPrefix(Fold(name), Fold(a.name)+".") })
		if t.options.KeepOneHot || partWanted {
			continue
		}
		if err := a.collapse(); err != nil {
			return nil, t.Refuse("the array %.60q %v", a.name, err)
		}
	}
	slices.SortStableFunc(features, func(a, b *array) int { return cmp.Compare(min(b.width, 2), min(a.width, 2)) })
	return append(features, targets...), nil
}
