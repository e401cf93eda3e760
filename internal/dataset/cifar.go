package dataset

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/settle-sim/settle/internal/mapped"
	"github.com/settle-sim/settle/internal/table"
)

// A CIFAR-10 batch has no header. Each record is a label byte, and then the red, green and blue planes, row by row.
const (
	cifarPixels  = 3 * 32 * 32
	cifarRecord  = 1 + cifarPixels
	cifarClasses = 10
	cifarBatches = 5
	cifarFolder  = "cifar-10-batches-bin" // that the archive unpacks to
	cifarTest    = "test_batch.bin"
	cifarNames   = "batches.meta.txt"
	maxNameBytes = 1 << 16
)

func (p part) batches(folder string) (paths []string) {
	if p == testPart {
		return []string{filepath.Join(folder, cifarTest)}
	}
	for i := range cifarBatches {
		paths = append(paths, filepath.Join(folder, fmt.Sprintf("data_batch_%d.bin", i+1)))
	}
	return paths
}

func (p part) readCIFAR(ctx context.Context, key, folder string, limit int) (*samples, error) {
	classes, err := readClassNames(key, filepath.Join(folder, cifarNames))
	if err != nil {
		return nil, err
	}
	images := &pixels{skip: 1, size: cifarPixels}
	var labels []byte
	for _, path := range p.batches(folder) {
		batch, err := loadBatch(ctx, key, path)
		if err != nil {
			return nil, err
		}
		images.files = append(images.files, batch)
		own := labelsOf(ctx, batch)
		if err := cmp.Or(ctx.Err(), batch.Err()); err != nil {
			return nil, refuse(key, "%v", err)
		}
		known := cmp.Or(len(classes), cifarClasses)
		if r := slices.IndexFunc(own, func(label byte) bool { return int(label) >= known }); r >= 0 {
			return nil, refuse(key, "%s: image %d has the label %d, but the classes end at %d; check %s, or copy the file again", path, r+1, own[r], known-1, cifarNames)
		}
		labels = append(labels, own...)
	}
	return imageSamples([]int{3, 32, 32}, images, min(len(labels), cmp.Or(limit, len(labels))), labels, classes), nil
}

func loadBatch(ctx context.Context, key, path string) (*mapped.Bytes, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, refuse(key, "%v; unpack all of the binary version of CIFAR-10", err)
	case info.Size() > table.MaxArrayBytes:
		return nil, refuse(key, "%s: is larger than 1 TiB; use a part of it", path)
	case info.Size() == 0 || info.Size()%cifarRecord != 0:
		return nil, refuse(key, "%s: is truncated, or not CIFAR-10: it has %d bytes, and each image takes %d; download or copy it again", path, info.Size(), cifarRecord)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, refuse(key, "%v", err)
	}
	defer file.Close()
	size := int(info.Size())
	batch, err := mapped.Load(mapped.Source{Reader: table.Cancellable(ctx, file), Known: size, Path: path, Info: info}, size)
	if err != nil {
		return nil, refuse(key, "%s: %v", path, err)
	}
	return batch, nil
}

func labelsOf(ctx context.Context, batch *mapped.Bytes) (labels []byte) {
	mapped.Guard([]*mapped.Bytes{batch}, func() {
		for at := 0; at < len(batch.Data) && ctx.Err() == nil; at += cifarRecord {
			labels = append(labels, batch.Data[at])
		}
	})
	return labels
}

// readClassNames returns a file's lines, or nil if there is no file. Blank lines may end it.
func readClassNames(key, path string) (names []string, _ error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	if info.Size() > maxNameBytes {
		return nil, refuse(key, "%s: is larger than %d KiB; give one class name per line", path, maxNameBytes>>10)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, refuse(key, "%v", err)
	}
	for line := range strings.Lines(strings.TrimPrefix(table.Text(text), "\ufeff")) {
		name := strings.TrimSpace(line)
		if name == "" || slices.Contains(names, name) {
			return nil, refuse(key, "%s:%d: is blank or repeats a name; give one class name per line", path, len(names)+1)
		}
		names = append(names, name)
	}
	return names, nil
}
