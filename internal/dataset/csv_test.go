package dataset

import (
	"compress/gzip"
	"slices"
	"strings"
	"testing"
)

func TestCSVForms(t *testing.T) {
	for name, text := range map[string]string{
		"plain":        "a,b,y\n1,2,no\n3,4.5,yes\n",
		"BOM and CRLF": "\ufeff\"a\",b,y\r\n1,2,no\r\n3,4.5,yes\r\n",
		"semicolons":   "a;b;y\r1;2;no\r3;4,5;yes",
		"spaces":       "# a \"note\na\tb  y\n 1  2 \"no\"\n3\t4.5 yes \n",
		"title":        "Results,,\nYear,2024,\n\na,b,y\ncm,kg,\n1,2,no\n3,4.5,yes\n",
		"row names":    "a,b,y\nr1,1,2,no\nr2,3,4.5,yes\n",
		"left out":     "id,a,day,b,y,\n7,1,2024-01-02,2,no,\n8,5,2024-01-02,5,?,\n9,3,2024-01-03,4.5,yes,\n",
		"UTF-16":       "\xff\xfe" + strings.Join(strings.Split("a\tb\ty\n1\t2\tno\n3\t4.5\tyes", ""), "\x00") + "\x00",
		"Windows-1252": "a,b \xb0C,y\n1,2,no\n3,4.5,s\xed\n",
		"gzip":         packed("a,b,y\n1,2,no\n3,4.5,yes\n"),
		"padded":       "a, b, y\n\n1 , \"2\", no\n,,\n+3,45e-1,yes",
	} {
		t.Run(name, func(t *testing.T) {
			d := load(t, Spec{Train: write(t, t.TempDir(), "t.csv", text), TestFraction: new(0.0), Normalize: None})
			x, y := whole(d, d.Train)
			near(t, x.Data, 1, 2, 3, 4.5)
			near(t, y.Data, 1, 0, 0, 1)
			if d.Preprocessing.Of(Input).Columns[0].Name != "a" || d.Test != nil {
				t.Errorf("got %+v", d)
			}
		})
	}
}

func TestColumnsAndLimit(t *testing.T) {
	path := write(t, t.TempDir(), "t.csv", "id,u,a,1\nr1,10,1,5\nr2,30,2,7\nr3,99,3,9\n")
	d := load(t, Spec{Train: path, Target: []string{"1", "2"}, Ignore: []string{"id"}, Limit: 2, TestFraction: new(0.0), Normalize: None})
	x, y := whole(d, d.Train)
	near(t, x.Data, 1, 2)
	near(t, y.Data, -1, -1, 1, 1)
	near(t, []float64{d.Preprocessing.Of(Output).Scaling(0).Invert(1), d.Preprocessing.Of(Output).Scaling(1).Invert(1)}, 7, 30)
}

func TestTask(t *testing.T) {
	for _, c := range []struct {
		task             string
		targets, classes []string
	}{
		{"", []string{"b", "a", "b"}, []string{"a", "b"}},
		{"", []string{"10", "2", "2.0", "1e1", "-0", "0"}, []string{"0", "2", "10"}},
		{"", []string{"2", "4", "6", "8"}, nil},
		{"", []string{"0.5", "0.5", "1", "1"}, nil},
		{"", []string{"500", "500", "900", "900"}, nil},
		{Regression, []string{"0", "1", "1", "0"}, nil},
		{Classification, []string{"NA", "EU", "500"}, []string{"500", "EU"}},
		{"", strings.Fields("3 4 5 6 7 3 4 5 6 7"), nil},
	} {
		text := "x,y\n"
		for _, target := range c.targets {
			text += "1," + target + "\n"
		}
		d := load(t, Spec{Train: write(t, t.TempDir(), "t.csv", text), Task: c.task, TestFraction: new(0.0)})
		if !slices.Equal(d.Preprocessing.Of(Output).Classes, c.classes) || (d.Task == Regression) != (c.classes == nil) {
			t.Errorf("%v: got %s with classes %v", c.targets, d.Task, d.Preprocessing.Of(Output).Classes)
		}
	}
}

func TestTestFileUsesTrainingClasses(t *testing.T) {
	folder := t.TempDir()
	spec := Spec{Train: write(t, folder, "train.csv", "x,y\n1,a\n2,b\n3,c\n"), Test: write(t, folder, "test.csv", "y,x\nc,2\n")}
	d := load(t, spec)
	_, y := whole(d, d.Test)
	near(t, y.Data, 0, 0, 1)
	write(t, folder, "test.csv", "y,x\nd,2\n")
	refused(t, spec, keyTest, "test.csv:2:", `no class "d"`)
}

func TestRemarks(t *testing.T) {
	var notes []string
	path := write(t, t.TempDir(), "t.csv", "x,kind\n1,a\n2,a\n3,b\n4,b\n5,bb\n")
	_, err := Load(t.Context(), Spec{Train: path}, func(note string) { notes = append(notes, note) })
	if err != nil || len(notes) != 2 || !strings.Contains(notes[0], `"kind"`) || !strings.HasSuffix(notes[1], `: "bb"`) {
		t.Errorf("got %q, %v", notes, err)
	}
}

func TestBadCSV(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"infinite":       {"a,y\n1,p\n2,q\n-Inf,p\n4,q\n5,p\n", `t.csv:4: column 1 ("a"): "-Inf" is not a finite`},
		"stray word":     {"a,y\n1,p\n2,q\nred,p\n4,q\n5,p\n", `"red" is not a plain number`},
		"thousands":      {"a;y\n1,234;p\n2,500;q\n", "data.decimal"},
		"ragged":         {"a,b,y\n1,2,p\n1,q\n", "t.csv:3: 2 cells"},
		"open quote":     {"a,y\n1,\"p\n2,q\n", "t.csv:2:"},
		"same name":      {"a,a,y\n1,2,p\n", "same name"},
		"no rows":        {"a,y\n", "no rows"},
		"nothing":        {"", "is empty"},
		"typo in a code": {"a,y\n1,0\n1,1\n1,0\n1,1\n1,O\n", "mix numbers and text"},
		"case":           {"a,y\n1,yes\n2,Yes\n", "differ only in case"},
		"lying array":    {arrayFile("<f8", "9000000, 20", "12345678"), "truncated"},
		"pickle":         {arrayFile("|O", "2, 2", ""), "never loaded"},
		"damaged array":  {"\x93NUMPY\x01\x00\x04\x00abcd", "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			refused(t, Spec{Train: write(t, t.TempDir(), "t.csv", c.text)}, keyTrain, "t.csv", c.want)
		})
	}
}

func packed(text string) string {
	var b strings.Builder
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func arrayFile(kind, shape, data string) string { return orderedArrayFile("True", kind, shape, data) }

func orderedArrayFile(fortran, kind, shape, data string) string {
	header := "{'descr': '" + kind + "', 'fortran_order': " + fortran + ", 'shape': (" + shape + "), }\n"
	return "\x93NUMPY\x01\x00" + string([]byte{byte(len(header)), 0}) + header + data
}

func TestArrayMatchesByPosition(t *testing.T) {
	folder := t.TempDir()
	d := load(t, Spec{
		Train: write(t, folder, "t.npy", arrayFile("|i1", "2, 3", "\x01\xff\x03\x04\x05\x07")),
		Test:  write(t, folder, "t.csv", "8,9,7\n"), Normalize: None,
	})
	x, _ := whole(d, d.Train)
	near(t, x.Data, 1, 3, -1, 4)
	x, y := whole(d, d.Test)
	near(t, append(x.Data, y.Data...), 8, 9, 1)
}

func TestHalfPrecisionKeepsItsSmallestNumbers(t *testing.T) {
	folder := t.TempDir()
	d := load(t, Spec{
		Train: write(t, folder, "t.npy", arrayFile("<f2", "2, 2", "\x01\x00\x00\x82\x00\x00\x00\x3c")),
		Test:  write(t, folder, "t.csv", "1,1\n"), Normalize: None,
	})
	if x, _ := whole(d, d.Train); x.Data[0] != 0x1p-24 || x.Data[1] != -0x1p-15 {
		t.Errorf("2⁻²⁴ and −2⁻¹⁵ were read as %v", x.Data)
	}
}

func TestGapsAndCategoriesFollowTrainingRows(t *testing.T) {
	folder := t.TempDir()
	test := write(t, folder, "test.csv", "Y;COLOUR;A\np;green;100,5\nq;NA;\nq;Blue;-\n")
	d := load(t, Spec{Train: write(t, folder, "t.csv", "a,colour,y\n1,red,p\n3,red,q\n?,blue,q\n"), Test: test, Normalize: None})
	want := []float64{100.5, 0, 0, 2, 0, 1, 2, 1, 0}
	x, _ := whole(d, d.Test)
	near(t, x.Data, want...)
	var streamed []float64
	if err := d.Preprocessing.Stream(t.Context(), test, StreamOptions{Rows: 2}, func(c *Chunk) error {
		streamed = append(streamed, c.Nodes[0].Data...)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	near(t, streamed, want...)
}
