//go:build unix

package runner

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRunOutlastsItsFileBeingCutShort(t *testing.T) {
	const rows, side = 1100, 128 // just large enough to be mapped
	folder := t.TempDir()
	images := must(binary.Append(nil, binary.BigEndian, []uint32{0x803, rows, side, side}))
	images = append(images, make([]byte, rows*side*side)...)
	must(rand.NewChaCha8([32]byte{}).Read(images[16:]))
	labels := must(binary.Append(nil, binary.BigEndian, []uint32{0x801, rows}))
	for r := range rows {
		labels = append(labels, byte(r%2))
	}
	path := filepath.Join(folder, "train-images-idx3-ubyte")
	must(0, os.WriteFile(path, images, 0o600))
	must(0, os.WriteFile(filepath.Join(folder, "train-labels-idx1-ubyte"), labels, 0o600))
	e := must(NewExperiment().Vary("data.train="+folder, "algorithm=bp", "network.hidden=[]", "learning={epochs: 2, batch: 220}"))
	want := must(Run(t.Context(), e, Options{Out: t.TempDir()}))

	options := Options{Out: t.TempDir(), Progress: func(p Progress) {
		if p.Ended != nil {
			must(0, os.Truncate(path, 100))
		}
	}}
	cut, err := Run(t.Context(), e, options)
	if err == nil || !strings.Contains(err.Error(), path+" has been changed") || cut.Status != Interrupted || cut.Epochs != 1 {
		t.Fatalf("got %+v, %v", cut, err)
	}
	must(OpenModel(t.Context(), options.Out)).Close()

	must(0, os.WriteFile(path, images, 0o600))
	var first int64
	got := must(Run(t.Context(), must(LoadRun(options.Out)), Options{Out: options.Out, Resume: true, Progress: func(p Progress) {
		if first == 0 {
			first = p.Samples
		}
	}}))
	if first <= cut.Samples {
		t.Errorf("the run went back to %d samples from %d", first, cut.Samples)
	}
	expectSameRun(t, got, want)
}
