package dataset

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	paths, rows := p.batches(folder), 0
	counts := make([]int, len(paths))
	for i, path := range paths {
		if counts[i], err = countRecords(key, path); err != nil {
			return nil, err
		}
		rows += counts[i]
	}
	pixels, labels := make([]byte, 0, min(rows, cmp.Or(limit, rows))*cifarPixels), make([]byte, 0, rows)
	for i, path := range paths {
		if err := eachRecord(ctx, path, counts[i], func(number int, record []byte) error {
			if known := cmp.Or(len(classes), cifarClasses); int(record[0]) >= known {
				return fmt.Errorf("image %d has the label %d, but the classes end at %d; check %s, or copy the file again", number, record[0], known-1, cifarNames)
			}
			if labels = append(labels, record[0]); len(pixels) < cap(pixels) {
				pixels = append(pixels, record[1:]...)
			}
			return nil
		}); err != nil {
			return nil, refuse(key, "%s: %v", path, err)
		}
	}
	return imageSamples([]int{3, 32, 32}, pixels, labels, classes), nil
}

func countRecords(key, path string) (int, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return 0, refuse(key, "%v; unpack all of the binary version of CIFAR-10", err)
	case info.Size() > maxImageBytes:
		return 0, refuse(key, "%s: is larger than 2 GiB; use a part of it", path)
	case info.Size() == 0 || info.Size()%cifarRecord != 0:
		return 0, refuse(key, "%s: is truncated, or not CIFAR-10: it has %d bytes, and each image takes %d; download or copy it again", path, info.Size(), cifarRecord)
	default:
		return int(info.Size() / cifarRecord), nil
	}
}

// eachRecord passes on a batch's records, numbered from 1, in a buffer that is reused.
func eachRecord(ctx context.Context, path string, count int, yield func(int, []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	contents, record := bufio.NewReaderSize(table.Cancellable(ctx, file), 1<<16), make([]byte, cifarRecord)
	for i := range count {
		if _, err := io.ReadFull(contents, record); err != nil {
			return err
		}
		if err := yield(i+1, record); err != nil {
			return err
		}
	}
	return nil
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
