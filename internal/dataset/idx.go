package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/settle-sim/settle/internal/mapped"
	"github.com/settle-sim/settle/internal/table"
)

const (
	// A compressed file may unpack to freeBytes, and beyond that to maxPacking times its size.
	freeBytes, maxPacking = 2 << 30, 400
	maxDeflateRatio       = 1032 // the format cannot compress further
	idxUnsignedByte       = 0x08
)

var gzipMagic = []byte{0x1f, 0x8b}

func (p part) images() string { return string(p) + "-images-idx3-ubyte" }
func (p part) labels() string { return string(p) + "-labels-idx1-ubyte" }

// findIDX returns the path of a file under one of the names that it is distributed with, or "".
func findIDX(folder, name string) string {
	dotted := name[:len(name)-len("-idx3-ubyte")] + "." + name[len(name)-len("idx3-ubyte"):]
	for _, name := range []string{name, name + ".gz", dotted} {
		if path := filepath.Join(folder, name); isFile(path) {
			return path
		}
	}
	return ""
}

var idxName = regexp.MustCompile(`^(.*?)(train|t10k|test)-(images[-.]idx3|labels[-.]idx1)-ubyte(\.gz)?$`)

// idxPrefixes lists what comes before "train" or "test" in the names of a folder's IDX files.
func idxPrefixes(folder string) (prefixes []string) {
	entries, _ := os.ReadDir(folder) // What cannot be listed holds none.
	for _, entry := range entries {
		match := idxName.FindStringSubmatch(entry.Name())
		if match != nil && !strings.HasPrefix(entry.Name(), ".") && !slices.Contains(prefixes, match[1]) {
			prefixes = append(prefixes, match[1])
		}
	}
	return prefixes
}

// findIDX also takes the names of EMNIST, which have a prefix, and "test" for "t10k".
func (s source) findIDX(name string) string {
	if s.prefix == "" {
		return findIDX(s.path, name)
	}
	return cmp.Or(findIDX(s.path, s.prefix+name), findIDX(s.path, s.prefix+strings.Replace(name, string(testPart), "test", 1)))
}

func (p part) readIDX(ctx context.Context, from source, limit int) (*samples, error) {
	images, err := openIDX(ctx, from, p.images())
	if err != nil {
		return nil, err
	}
	defer images.file.Close()
	labels, err := openIDX(ctx, from, p.labels())
	if err != nil {
		return nil, err
	}
	defer labels.file.Close()
	switch {
	case len(images.shape) == 0:
		return nil, images.refuse("holds labels, not images; check the files' names")
	case len(labels.shape) != 0:
		return nil, labels.refuse("holds images, not labels; check the files' names")
	case images.rows != labels.rows:
		return nil, images.refuse("has %d images, but %s has %d labels; use files of one data set",
			images.rows, labels.path, labels.rows)
	}

	all, err := mapped.Append(nil, labels.contents, labels.rows)
	if err != nil {
		return nil, labels.damaged(err)
	}
	if err := labels.finish(labels.rows); err != nil {
		return nil, err
	}
	rows := min(images.rows, cmp.Or(limit, images.rows))
	packed, err := mapped.Load(images.contents, rows*images.width)
	if err != nil {
		return nil, images.damaged(err)
	}
	if err := images.finish(rows); err != nil {
		return nil, err
	}
	return imageSamples(images.shape, &pixels{files: []*mapped.Bytes{packed}, size: images.width}, rows, all, nil), nil
}

// idxFile is an open IDX file whose header has been read and found plausible.
type idxFile struct {
	source
	file        *os.File
	contents    mapped.Source
	rows, width int
	shape       []int // of one row
}

func (f *idxFile) damaged(err error) error {
	if errors.Is(err, mapped.ErrNoRoom) {
		return f.refuse("%v", err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return f.refuse("is truncated; download or copy it again")
	}
	return f.refuse("is damaged (%v); download or copy it again", err)
}

func openIDX(ctx context.Context, from source, name string) (*idxFile, error) {
	path := from.findIDX(name)
	if path == "" {
		return nil, refuse(from.key, "the folder %s has no %s or %[2]s.gz; add it, or give %s", from.path, from.prefix+name, sourceChoices())
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, refuse(from.key, "%v", err)
	}
	f := &idxFile{source: source{key: from.key, path: path}, file: file}
	if err := f.start(ctx); err != nil {
		file.Close()
		return nil, err
	}
	return f, nil
}

// start reads the header, and refuses sizes that the file cannot hold before anything is allocated for them.
func (f *idxFile) start(ctx context.Context) error {
	info, err := f.file.Stat()
	if err != nil {
		return f.damaged(err)
	}
	buffered := bufio.NewReaderSize(f.file, 1<<16)
	var contents io.Reader = buffered
	f.contents = mapped.Source{Path: f.path, Info: info}
	capacity := info.Size()
	// Browsers unpack downloads without renaming them, so the name does not tell.
	if start, _ := buffered.Peek(len(gzipMagic)); bytes.Equal(start, gzipMagic) {
		contents, err = gzip.NewReader(buffered)
		if err != nil {
			return f.damaged(err)
		}
		f.contents.Info = nil
		capacity *= maxDeflateRatio
	}
	f.contents.Reader = table.Cancellable(ctx, contents)

	var magic [4]byte
	if _, err := io.ReadFull(contents, magic[:]); err != nil {
		return f.damaged(err)
	}
	if magic[0] != 0 || magic[1] != 0 || magic[3] == 0 {
		return f.refuse("is not an IDX file (it starts with %q); download or copy it again", magic[:])
	}
	if magic[2] != idxUnsignedByte {
		return f.refuse("has elements of type %#02x; save them as unsigned bytes (0x08)", magic[2])
	}
	sizes := make([]uint32, magic[3])
	if err := binary.Read(contents, binary.BigEndian, sizes); err != nil {
		return f.damaged(err)
	}
	total := int64(1)
	for _, size := range sizes {
		if size == 0 || int64(size) > table.MaxArrayBytes/total || sizes[0] > table.MaxArrayRows {
			return f.refuse("its header gives the sizes %v, but a file must hold between 1 byte and 1 TiB, in at most %d rows; "+
				"check that the header is big-endian, or copy the file again", sizes, table.MaxArrayRows)
		}
		total *= int64(size)
		f.shape = append(f.shape, int(size))
	}
	if total > capacity {
		return f.refuse("is truncated: its header gives the sizes %v, which cannot fit in %d bytes; download or copy it again", sizes, info.Size())
	}
	if total > max(freeBytes, maxPacking*info.Size()) {
		return f.refuse("unpacks to more than %d times its size; if it is real data, unpack it", maxPacking)
	}
	f.contents.Offset, f.contents.Known = int64(len(magic)+4*len(sizes)), int(total)
	f.rows, f.shape = f.shape[0], f.shape[1:]
	f.width = int(total) / f.rows
	return nil
}

// finish checks the file's length, once so many rows have been loaded. A compressed one is read to its checksum.
func (f *idxFile) finish(rows int) error {
	due := int64(f.rows-rows) * int64(f.width)
	var left int64
	if info := f.contents.Info; info != nil {
		left = info.Size() - f.contents.Offset - int64(rows*f.width)
	} else {
		var err error
		left, err = io.Copy(io.Discard, io.LimitReader(f.contents.Reader, due+1))
		if err != nil {
			return f.damaged(err)
		}
	}
	switch {
	case left > due:
		return f.refuse("holds more than the %d rows that its header gives; correct the header, or copy the file again", f.rows)
	case left < due:
		return f.damaged(io.EOF)
	}
	return nil
}
