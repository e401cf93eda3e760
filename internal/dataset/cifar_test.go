package dataset

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// cifarImage is black, but for its first red, second green and last blue pixel.
func cifarImage(label byte) string {
	record := make([]byte, 3073)
	record[0], record[1], record[1+1025], record[3072] = label, 10+label, 20+label, 255
	return string(record)
}

// cifarFiles writes batches with the labels 0 1, 1 2, 2 0, 0 1 and 1 2, and a test batch with 2.
func cifarFiles(t *testing.T) (outer, inner string) {
	outer = t.TempDir()
	inner = filepath.Join(outer, "cifar-10-batches-bin")
	if err := os.Mkdir(inner, 0o700); err != nil {
		t.Fatal(err)
	}
	for i := range byte(5) {
		write(t, inner, "data_batch_"+string('1'+i)+".bin", cifarImage(i%3)+cifarImage((i+1)%3))
	}
	write(t, inner, "test_batch.bin", cifarImage(2))
	write(t, inner, "batches.meta.txt", "ship\r\ncat\nbird\n\n")
	return outer, inner
}

func TestCIFAR(t *testing.T) {
	outer, inner := cifarFiles(t)
	d := load(t, Spec{Train: outer, Normalize: None})
	if p := d.Preprocessing; d.Train.Len() != 10 || !slices.Equal(p.Of(Input).Image.Shape, []int{3, 32, 32}) ||
		!slices.Equal(p.Of(Output).Classes, []string{"ship", "cat", "bird"}) {
		t.Fatalf("got %d rows and %+v", d.Train.Len(), p)
	}
	x, y := whole(d, d.Train)
	for r, label := range []int{0, 1, 1, 2, 2, 0, 0, 1, 1, 2} {
		near(t, []float64{x.Row(r)[0], x.Row(r)[1025], x.Row(r)[3071], y.Row(r)[label]}, float64(10+label), float64(20+label), 255, 1)
	}
	x, y = whole(d, d.Test)
	var streamed []float64
	if err := d.Preprocessing.Stream(t.Context(), inner, StreamOptions{Targets: true}, func(c *Chunk) error {
		streamed = slices.Concat(c.Nodes[0].Data, c.Nodes[1].Data)
		return nil
	}); err != nil || x.Data[0] != 12 || !slices.Equal(streamed, append(x.Data, y.Data...)) {
		t.Errorf("the test image differs, or %v", err)
	}

	files, root, err := FilesOf(t.Context(), outer)
	copied := t.TempDir()
	for _, file := range files {
		contents, _ := os.ReadFile(file)
		write(t, copied, filepath.Base(file), string(contents))
	}
	if err != nil || root == "" || load(t, Spec{Train: copied}).Hash != d.Hash {
		t.Errorf("%v are not the whole data set, or %v", files, err)
	}

	write(t, inner, "batches.meta.txt", "")
	if d = load(t, Spec{Train: inner, Limit: 3}); d.Train.Len() != 3 || !slices.Equal(d.Preprocessing.Of(Output).Classes, []string{"0", "1", "2"}) {
		t.Errorf("got %d rows and %+v", d.Train.Len(), d.Preprocessing)
	}
}

func TestBadCIFAR(t *testing.T) {
	for _, c := range []struct{ file, contents, want string }{
		{"data_batch_3.bin", cifarImage(0) + cifarImage(1)[:3000], "truncated"},
		{"data_batch_5.bin", cifarImage(0) + cifarImage(3), "image 2 has the label 3"},
		{"test_batch.bin", cifarImage(200), "label 200"},
		{"test_batch.bin", "", "truncated"},
		{"batches.meta.txt", "a\nb\na\n", ":3: is blank or repeats"},
		{"batches.meta.txt", strings.Repeat("a", maxNameBytes+1), "64 KiB"},
	} {
		_, folder := cifarFiles(t)
		write(t, folder, c.file, c.contents)
		refused(t, Spec{Train: folder, Limit: 1}, keyTrain, c.file, c.want)
	}
	folder := t.TempDir()
	write(t, folder, "data_batch_1.bin", cifarImage(0))
	refused(t, Spec{Train: folder}, keyTrain, "data_batch_2.bin")
}
