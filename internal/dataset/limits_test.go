package dataset

import (
	"archive/zip"
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/settle-sim/settle/internal/table"
)

// archive packs names and contents, in turn, as an .npz file.
func archive(entries ...string) string {
	var b strings.Builder
	w := zip.NewWriter(&b)
	for entry := range slices.Chunk(entries, 2) {
		file, _ := w.Create(entry[0] + ".npy")
		_, _ = file.Write([]byte(entry[1]))
	}
	_ = w.Close()
	return b.String()
}

// lines returns a header and the rows that row writes.
func lines(header string, rows int, row func(r int) string) string {
	all := []string{header}
	for r := range rows {
		all = append(all, row(r))
	}
	return strings.Join(all, "\n") + "\n"
}

func TestLimits(t *testing.T) {
	numbered := lines("a,y", maxCategories+1, func(r int) string { return fmt.Sprintf("%d,%[1]d", r+5) })
	for name, c := range map[string]struct {
		text string
		spec Spec
		want string
	}{
		"row":         {text: strings.Repeat("1", table.MaxRowBytes+1), want: "longer than 16 MiB"},
		"columns":     {text: strings.Repeat("1,", table.MaxColumns+1), want: "more than 100000 columns"},
		"gzip bomb":   {text: packed("a,y\n1,2\n") + strings.Repeat(packed(strings.Repeat(" ", 1<<20)), 1000), want: "unpacks to more"},
		"zip bomb":    {text: archive("x", arrayFile("<f8", "1048576, 1", strings.Repeat("\x00", 8<<20))), want: "unpacks to more"},
		"array rows":  {text: arrayFile("|u1", "500000001, 10", ""), want: "500000000 rows"},
		"array bytes": {text: arrayFile("<f8", "2000000, 100000", ""), want: "1 TiB"},
		"categories":  {numbered, Spec{Categories: []string{"a"}}, "more than 10000 categories"},
		"classes":     {numbered, Spec{Task: Classification}, "more than 10000 classes"},
		"magnitude":   {text: "a,y\n1,1\n2,2\n1e101,3\n4,4\n", want: "1e100"},
	} {
		t.Run(name, func(t *testing.T) {
			c.spec.Train = write(t, t.TempDir(), "t", c.text)
			refused(t, c.spec, keyTrain, c.want)
		})
	}
}

func TestArchiveWithBothSets(t *testing.T) {
	for _, names := range [][4]string{{"x_test", "y_test", "y_train", "x_train"}, {"test_images", "test_labels", "train_labels", "train_images"}} {
		path := write(t, t.TempDir(), "t.npz", archive(
			names[0], arrayFile("|u1", "1, 2", "\x08\x09"), names[1], arrayFile("|u1", "1,", "\x01"),
			names[2], arrayFile("|u1", "4,", "\x00\x01\x00\x01"), names[3], arrayFile("|u1", "4, 2", "\x01\x02\x03\x04\x05\x06\x07\x08")))
		d := load(t, Spec{Train: path, Normalize: None})
		x, _ := whole(d, d.Train)
		near(t, x.Data, 1, 5, 2, 6, 3, 7, 4, 8)
		x, y := whole(d, d.Test)
		near(t, append(x.Data, y.Data...), 8, 9, 0, 1)
	}
}

func BenchmarkLoadTable(b *testing.B) {
	path := write(b, b.TempDir(), "t.csv", "a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,y\n")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	random, w := rand.New(rand.NewPCG(1, 2)), bufio.NewWriter(file)
	for range 1_000_000 {
		for range 19 {
			fmt.Fprintf(w, "%.5f,", random.NormFloat64())
		}
		fmt.Fprintln(w, random.IntN(3))
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		load(b, Spec{Train: path})
	}
}
