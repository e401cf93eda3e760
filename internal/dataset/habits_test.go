package dataset

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Each table has 6 rows of data, whatever else people put around them.
func TestHabits(t *testing.T) {
	const rows = "p,1.5,10\nq,2.5,20\np,3.5,30\nq,4.5,40\np,5.5,50\nq,6.5,65\n"
	before := func(cells string) string {
		return lines("", 6, func(r int) string { return fmt.Sprintf(cells+",%[1]d.5", r) })
	}
	for name, c := range map[string]struct{ text, features, note string }{
		"total":            {"c,a,y\n" + rows + "Total,,215\n", "c c a", "totals"},
		"unlabelled total": {"c,a,y\n" + rows + ",24,215\n", "c c a", "totals"},
		"statistics":       {"c,a,y\n" + rows + "Mean:,4,35.8\nSD,1.9,20\n", "c c a", "skipped: 2"},
		"a last name":      {"c,a,y\n" + strings.Replace(rows, "q,6.5", "Max,6.5", 1), "c c c a", ""},
		"one unit":         {"c,a,y\n,-,kg\n" + rows, "c c a", "units"},
		"bracketed units":  {"c,a,y\n[-],[cm],[kg]\n" + rows, "c c a", "units"},
		"comment":          {"c,a,y\n" + rows + "# of,1,2\n", "c c a", "from line 8"},
		"empty names":      {"a,,,y" + before("%d,7,8"), "a column 2 column 3", ""},
		"data frame":       {",0,1" + before("%d,3.5"), "0", "index"},
		"saved twice":      {",Unnamed: 0.1,a,y" + before("%d,%[1]d,3"), "a", "index"},
		"date serials":     {"day,time,y" + before("4530%d,%[1]d"), "time", "dates"},
		"names that seem":  {"NO,index,sales_to_date,y" + before("%d.1,%[1]d.2,%[1]d"), "NO index sales_to_date", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var notes string
			d, err := Load(t.Context(), Spec{Train: write(t, t.TempDir(), "t.csv", c.text), TestFraction: new(0.0)}, func(note string) {
				notes += note[strings.Index(note, "t.csv"):]
			})
			if err != nil {
				t.Fatal(err)
			}
			var features []string
			for _, column := range d.Preprocessing.Of(Input).Columns {
				features = append(features, column.Name)
			}
			if d.Rows != 6 || strings.Join(features, " ") != c.features || !strings.Contains(notes, c.note) {
				t.Errorf("got %d rows, %q and the notes %q", d.Rows, features, notes)
			}
		})
	}
}

func TestAmbiguousHabits(t *testing.T) {
	for text, want := range map[string]string{
		"a;y\n985;p\n1.016;q\n":                  `t.csv:3: "1.016" may have decimals or thousands`,
		"a,y\n1,5%\n2,10%\n3,15\n4,20%\n5,25%\n": "other cells of the column have none",
		"a,y\n$1.50,1\n€2.50,2\n$3.50,3\n":       "units or decimal mark are unclear",
		"a,y\n1,big cat\n2,big  cat\n":           "spacing",
		"c,a,y\nRed,1,p\nred,2,q\n":              "data.categories to keep them apart",
	} {
		refused(t, Spec{Train: write(t, t.TempDir(), "t.csv", text)}, keyTrain, want)
	}
}

// sameInTestAndStream checks the features of spec.Test, read in both ways.
func sameInTestAndStream(t *testing.T, spec Spec, want ...float64) *Data {
	t.Helper()
	d := load(t, spec)
	x, _ := whole(d, d.Test)
	near(t, x.Data, want...)
	var streamed []float64
	if err := d.Preprocessing.Stream(t.Context(), spec.Test, StreamOptions{}, func(c *Chunk) error {
		streamed = append(streamed, c.Nodes[0].Data...)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	near(t, streamed, want...)
	return d
}

func TestNAIsANameInAKeptColumn(t *testing.T) {
	folder := t.TempDir()
	d := sameInTestAndStream(t, Spec{
		Train: write(t, folder, "t.csv", "from,to\nEU,NA\nEU,EU\nNA,EU\n"), Test: write(t, folder, "u.csv", "to,from\nNA,NA\nEU,\n"),
		Keep: []string{"from", "to"}, Form: Form{Header: new(1)},
	}, 0, 1, 1, 0)
	if classes := d.Preprocessing.Of(Output).Classes; !slices.Equal(classes, []string{"EU", "NA"}) {
		t.Errorf("got %q", classes)
	}
}

func TestLaterFilesInheritDecimalCommas(t *testing.T) {
	folder := t.TempDir()
	train := write(t, folder, "t.csv", "a;y\n1.200,5;p\n3,5;q\n")
	for text, want := range map[string]float64{"a;y\n1.016;p\n": 1016, "a;y\n1,016;p\n": 1.016, "a,y\n1.016,p\n": 1.016} {
		sameInTestAndStream(t, Spec{Train: train, Test: write(t, folder, "u.csv", text), Normalize: None}, want)
	}
}
