package dataset

import (
	"archive/zip"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/settle-sim/settle/internal/mapped"
)

// withoutMemory makes all data count as too large for memory, and returns the folder of its temporary files.
func withoutMemory(t *testing.T) string {
	usual, folder := mapped.Budget, t.TempDir()
	mapped.Budget = func() int { return 0 }
	t.Cleanup(func() {
		mapped.Budget = usual
		runtime.GC() // Windows cannot delete a file until it is unmapped.
	})
	t.Setenv("TMPDIR", folder)
	return folder
}

// storedArchive is [archive] without compression, as numpy.savez writes it.
func storedArchive(entries ...string) string {
	var b strings.Builder
	w := zip.NewWriter(&b)
	for entry := range slices.Chunk(entries, 2) {
		file, _ := w.CreateHeader(&zip.FileHeader{Name: entry[0] + ".npy"})
		_, _ = file.Write([]byte(entry[1]))
	}
	_ = w.Close()
	return b.String()
}

// largeFiles writes data of each kind. It returns their paths, and the files that are to be mapped where they lie.
func largeFiles(t *testing.T) (paths, inPlace map[string]string) {
	const rows = 40
	random, folder := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	bytes, floats, labels := make([]byte, rows*300), make([]float32, rows*300), make([]byte, rows)
	for i := range bytes {
		bytes[i], floats[i], labels[i%rows] = byte(random.IntN(250)), float32(random.NormFloat64()), byte(i%2)
	}
	y, images := rowMajor("|u1", "40,", labels), idx(string(bytes), rows, 10, 30)
	asIDX := func(contents string) string {
		return idxFolder(t, map[string]string{
			trainPart.images(): contents, trainPart.labels(): idx(string(labels), rows), testPart.images(): "", testPart.labels(): "",
		})
	}
	_, cifar := cifarFiles(t)
	paths = map[string]string{
		"IDX": asIDX(images), "compressed IDX": asIDX(gzipped(images)), "CIFAR": cifar,
		"channels last":  write(t, folder, "a.npz", storedArchive("x", rowMajor("|u1", "40, 10, 10, 3", bytes), "y", y)),
		"floats":         write(t, folder, "b.npz", storedArchive("y", y, "x", rowMajor("<f4", "40, 10, 10, 3", floats))),
		"compressed npz": write(t, folder, "c.npz", archive("x", rowMajor("<f4", "40, 10, 30", floats), "y", y)),
		"Fortran order":  write(t, folder, "d.npz", storedArchive("x", arrayFile("|u1", "40, 10, 30", string(bytes)), "y", y)),
		"npy":            write(t, folder, "e.npy", rowMajor("<f4", "400, 30", floats)),
		"CSV":            "digits",
	}
	return paths, map[string]string{
		"IDX": filepath.Join(paths["IDX"], trainPart.images()), "CIFAR": filepath.Join(cifar, "data_batch_3.bin"),
		"channels last": paths["channels last"], "floats": paths["floats"],
	}
}

func TestMappedDataEqualDataInMemory(t *testing.T) {
	paths, inPlace := largeFiles(t)
	for name, path := range paths {
		for _, normalize := range []string{Standard, Symmetric} {
			t.Run(name+"/"+normalize, func(t *testing.T) {
				spec := Spec{Train: path, Normalize: normalize}
				want := load(t, spec)
				temporary := withoutMemory(t)
				got := load(t, spec)
				runtime.GC() // It must not unmap what is in use.
				x, y := whole(got, got.Train)
				wantX, wantY := whole(want, want.Train)
				if got.Hash != want.Hash || !reflect.DeepEqual(got.Preprocessing, want.Preprocessing) || !slices.Equal(x.Data, wantX.Data) || !slices.Equal(y.Data, wantY.Data) {
					t.Error("the data differ")
				}
				if most := bytesPerRow * (got.Train.Len() + got.Test.Len()); got.Bytes > most || want.Bytes <= most {
					t.Errorf("they hold %d bytes when mapped, and else %d", got.Bytes, want.Bytes)
				}
				if isInPlace := slices.ContainsFunc(got.Train.samples.watched, (*mapped.Bytes).InPlace); isInPlace != (inPlace[name] != "") {
					t.Errorf("mapped in place: %t", isInPlace)
				}
				if left, _ := os.ReadDir(temporary); len(left) > 0 {
					t.Errorf("%v would be left behind", left)
				}
			})
		}
	}
}

func TestChangeToAMappedFileIsAnError(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be cut or replaced")
	}
	withoutMemory(t)
	for name, c := range map[string]struct {
		change  func(path string) error
		matters bool
	}{
		"cut": {func(path string) error { return os.Truncate(path, 0) }, true},
		"rewritten": {func(path string) error {
			old, err := os.ReadFile(path)
			return errors.Join(err, os.WriteFile(path, make([]byte, len(old)), 0o600))
		}, true},
		"replaced": {func(path string) error { return os.Rename(write(t, t.TempDir(), "new", "x"), path) }, false},
	} {
		paths, inPlace := largeFiles(t)
		for kind, file := range inPlace {
			if err := os.Chtimes(file, time.Time{}, time.Now().Add(-time.Minute)); err != nil { // A file system's clock is coarse.
				t.Fatal(err)
			}
			d := load(t, Spec{Train: paths[kind]})
			before, _ := whole(d, d.Train)
			if err := errors.Join(d.Train.Err(), c.change(file)); err != nil {
				t.Fatal(err)
			}
			after, _ := whole(d, d.Train)
			err := d.Train.Err()
			if c.matters && (!errors.Is(err, ErrChanged) || !strings.Contains(err.Error(), file)) || !c.matters && (err != nil || !slices.Equal(before.Data, after.Data)) {
				t.Errorf("%s, %s: got %v", kind, name, err)
			}
		}
	}
}

func TestMappedFilesAreCheckedAsOthersAre(t *testing.T) {
	temporary := withoutMemory(t)
	x, y := rowMajor("|u1", "2, 2, 2", []byte("abcdefgh")), rowMajor("|u1", "2,", []byte{0, 1})
	for want, contents := range map[string]string{
		"checksum":  strings.Replace(storedArchive("x", x, "y", y), "abcd", "abcc", 1),
		"truncated": storedArchive("x", x[:len(x)-1], "y", y),
	} {
		refused(t, Spec{Train: write(t, t.TempDir(), "t.npz", contents)}, keyTrain, want)
	}
	if runtime.GOOS != "windows" {
		t.Setenv("TMPDIR", filepath.Join(temporary, "absent"))
		refused(t, Spec{Train: "iris"}, keyTrain, "set TMPDIR")
	}
}
