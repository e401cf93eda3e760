package dataset

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestDoubtfulFilesAreRefusedUntilTheUserDecides(t *testing.T) {
	regions, species := []string{"EU", "AS", "NA"}, []string{"setosa", "virginica"}
	for name, c := range map[string]struct {
		text, want string
		decided    Spec
	}{
		"thousands": {lines("a\ty", 30, func(r int) string { return fmt.Sprintf("%d.250\t%d", r+5, r%2) }), "data.decimal", Spec{Form: Form{Decimal: "point"}}},
		"NA":        {lines("a,y", 30, func(r int) string { return fmt.Sprintf("%s,%d", regions[r%3], r%2) }), "data.missing=[NA]", Spec{Missing: []string{"NA"}}},
		"years":     {lines("2019,2020,2021", 30, func(r int) string { return fmt.Sprintf("%d,%d.5,%d.5", r%7, r%5, r) }), "data.header=1", Spec{Form: Form{Header: new(1)}}},
		"marked numbers": {
			lines("a,y", 18, func(r int) string { return fmt.Sprintf("%s%d.5,%d", strings.Repeat("~", min(r%3, 1)), r, r%2) }),
			`"~1.5" is not a plain number`, Spec{Categories: []string{"a"}},
		},
		"slip": {
			lines("a,y", 30, func(r int) string { return fmt.Sprintf("%d.5,%s", r, species[r%2]) }) + "3,setossa\n",
			`t:32: column 2 ("y"): "setossa"`, Spec{Task: Classification},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.decided.Train = write(t, t.TempDir(), "t", c.text)
			refused(t, Spec{Train: c.decided.Train}, keyTrain, c.want)
			load(t, c.decided)
			load(t, Spec{Train: c.decided.Train, FirstReading: true})
		})
	}
}

func TestPlainFilesRaiseNoDoubt(t *testing.T) {
	sexes := []string{"male", "female", "NA"}
	for _, text := range []string{
		lines("a,y", 30, func(r int) string { return fmt.Sprintf("%s,%d", sexes[r%3], r%2) }),
		lines("a\ty", 30, func(r int) string { return fmt.Sprintf("%d.250\t%d", r, r%2) }), // 0.250 has no thousands.
		lines("0.5,1.5,2.5", 30, func(r int) string { return fmt.Sprintf("%d.5,%d.5,%d.5", r+1, r+2, r+3) }),
		lines("a,y", 30, func(r int) string { return fmt.Sprintf("%d.5,class%c", r, 'A'+r%2) }) + "3,classC\n",
	} {
		load(t, Spec{Train: write(t, t.TempDir(), "t", text)})
	}
}

func TestTrailingMinus(t *testing.T) {
	path := write(t, t.TempDir(), "t", "a,y\n0.25-,0\n1.5,1\n2.75-,0\n3.5-,1\n")
	sameInTestAndStream(t, Spec{Train: path, Test: path, Normalize: None}, -0.25, 1.5, -2.75, -3.5)
}

func TestLaterFilesTellOfTheirStandIns(t *testing.T) {
	folder, towns := t.TempDir(), []string{"Ford", "Bray"}
	spec := Spec{
		Train: write(t, folder, "t", lines("flow,town,y", 21, func(r int) string { return fmt.Sprintf("%d.5,%s,%d", r, towns[r%2], r%2) })),
		Test:  write(t, folder, "u", "flow,town,y\n1,Ford,0\n,Cork,1\n-9999,Cork,0\n"), Normalize: None,
	}
	_, _, notes := outline(t, spec)
	for _, want := range []string{`category: 2, first in test row 2, in: "flow"`, `known ones: 2, first "Cork", in: "town"`} {
		if !strings.Contains(notes, want) {
			t.Errorf("the test file's notes lack %s:\n%s", want, notes)
		}
	}

	later := spec.Test
	spec.Test, spec.TestFraction = "", new(0.0)
	for _, c := range []struct {
		firstReading bool
		code         float64
		missing      int
	}{{false, 10.5, 2}, {true, -9999, 1}} {
		spec.FirstReading = c.firstReading
		var got []string
		err := load(t, spec).Preprocessing.Stream(t.Context(), later, StreamOptions{Notify: func(note string) { got = append(got, note) }}, func(chunk *Chunk) error {
			near(t, chunk.Nodes[0].Data, 1, 0, 1, 10.5, 0, 0, c.code, 0, 0)
			return nil
		})
		want := []string{
			fmt.Sprintf(`%s: missing cells get the training rows' mean or commonest category: %d, first "" on line 3, in: "flow"`, later, c.missing),
			later + `: categories that no training row has count as none of the known ones: 2, first "Cork" on line 3, in: "town"`,
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
	}
}
