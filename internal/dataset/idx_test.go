package dataset

import (
	"compress/gzip"
	"encoding/binary"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/settle-sim/settle/tensor"
)

const sharedMNIST = "../../../shared/data/mnist"

func idx(contents string, sizes ...uint32) string {
	header := []byte{0, 0, idxUnsignedByte, byte(len(sizes))}
	for _, size := range sizes {
		header = binary.BigEndian.AppendUint32(header, size)
	}
	return string(header) + contents
}

func gzipped(contents string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(contents))
	w.Close()
	return packed.String()
}

var tinyIDX = map[string]string{
	trainPart.images(): idx("\x00\x14\x28\x3c\x50\x64", 3, 1, 2),
	trainPart.labels(): idx("\x01\x00\x02", 3),
	testPart.images():  idx("\x32\xc8", 1, 1, 2),
	testPart.labels():  idx("\x01", 1),
}

// idxFolder writes tinyIDX with some changes. Empty contents leave a file out.
func idxFolder(t *testing.T, changes map[string]string) string {
	files, folder := maps.Clone(tinyIDX), t.TempDir()
	maps.Copy(files, changes)
	for name, contents := range files {
		if contents != "" {
			write(t, folder, name, contents)
		}
	}
	return folder
}

func TestIDX(t *testing.T) {
	plain, packed := idxFolder(t, nil), t.TempDir()
	for name, contents := range tinyIDX {
		write(t, packed, name+".gz", gzipped(contents))
	}
	d := load(t, Spec{Train: packed})
	x, y := whole(d, d.Train)
	near(t, x.Data, 0, 0.2, 0.4, 0.6, 0.8, 1)
	near(t, y.Data, 0, 1, 0, 1, 0, 0, 0, 0, 1)
	x, y = whole(d, d.Test)
	near(t, x.Data, 0.5, 2)
	near(t, y.Data, 0, 1, 0)
	if d.Hash != load(t, Spec{Train: plain}).Hash {
		t.Error("compression changed the hash")
	}

	d = load(t, Spec{Train: plain, Limit: 1, Normalize: Standard})
	x, y = whole(d, d.Train)
	near(t, x.Data, -1, 1)
	near(t, y.Data, 0, 1, 0)

	alone := idxFolder(t, map[string]string{trainPart.labels(): idx("\x01\x01\x00", 3), testPart.images(): "", testPart.labels(): ""})
	if d = load(t, Spec{Train: alone, TestFraction: new(0.34)}); d.Train.Len() != 2 || d.Test.Len() != 1 {
		t.Errorf("got %d training and %d test rows", d.Train.Len(), d.Test.Len())
	}
	refused(t, Spec{Train: plain, Test: alone}, keyTest, testPart.images())
	refused(t, Spec{Train: plain, Target: []string{"1"}}, keyTarget)
	refused(t, Spec{Train: plain, Ignore: []string{"1"}}, keyIgnore)
	refused(t, Spec{Train: plain, Task: Regression}, keyTask)
}

func TestBadIDX(t *testing.T) {
	images, labels := trainPart.images(), trainPart.labels()
	corrupt := []byte(gzipped(tinyIDX[images]))
	corrupt[len(corrupt)-5] ^= 1
	for name, c := range map[string]struct{ file, contents, want string }{
		"missing":        {labels, "", "has no"},
		"half a pair":    {testPart.labels(), "", "has no"},
		"too long":       {images, tinyIDX[images] + "x", "more than"},
		"checksum":       {images, string(corrupt), "damaged"},
		"web page":       {images, "<html>", "not an IDX"},
		"floats":         {images, "\x00\x00\x0d\x03", "unsigned bytes"},
		"absurd":         {images, idx("", 1<<32-1, 1<<32-1, 1<<32-1), "1 TiB"},
		"no rows":        {images, idx("", 0, 1, 2), "1 TiB"},
		"cannot fit":     {images, gzipped(idx("", 3, 20000, 20000)), "cannot fit"},
		"counts differ":  {labels, idx("\x00\x01", 2), "2 labels"},
		"labels twice":   {images, tinyIDX[labels], "not images"},
		"images twice":   {labels, tinyIDX[images], "not labels"},
		"shapes differ":  {testPart.images(), idx("ab", 1, 2, 1), "shape"},
		"unknown labels": {testPart.labels(), idx("\x07", 1), "label 7"},
	} {
		t.Run(name, func(t *testing.T) {
			refused(t, Spec{Train: idxFolder(t, map[string]string{c.file: c.contents})}, keyTrain, c.file, c.want)
		})
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	folder, name := idxFolder(t, nil), trainPart.images()
	for _, contents := range []string{tinyIDX[name], gzipped(tinyIDX[name])} {
		for n := range len(contents) {
			write(t, folder, name, contents[:n])
			for limit := range 2 {
				refused(t, Spec{Train: folder, Limit: limit}, keyTrain, name, "truncated")
			}
		}
	}
}

func needMNIST(t testing.TB) {
	if _, err := os.Stat(sharedMNIST); err != nil {
		t.Skip("no copy of MNIST beside the checkout")
	}
}

func BenchmarkLoadMNIST(b *testing.B) {
	needMNIST(b)
	b.ReportAllocs()
	for b.Loop() {
		load(b, Spec{Train: sharedMNIST})
	}
}

func BenchmarkFill128(b *testing.B) {
	for name, train := range map[string]string{"digits": "digits", "mnist": sharedMNIST} {
		b.Run(name, func(b *testing.B) {
			if train == sharedMNIST {
				needMNIST(b)
			}
			d := load(b, Spec{Train: train})
			x, y, rows := tensor.New[float32](128, d.Preprocessing.Of(Input).Width()), tensor.New[float32](128, d.Preprocessing.Of(Output).Width()), upTo(128)
			b.ReportAllocs()
			for b.Loop() {
				for i := range rows {
					rows[i] = (rows[i]*7 + 1009) % d.Train.Len()
				}
				Fill(d.Train, 0, rows, &x)
				Fill(d.Train, 1, rows, &y)
			}
		})
	}
}
