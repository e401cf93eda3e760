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

	"github.com/settle-sim/settle/internal/table"
)

const (
	maxImageBytes   = 1<<31 - 1 // of one file's contents
	maxDeflateRatio = 1032      // the format cannot compress further
	idxUnsignedByte = 0x08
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

	all, err := labels.read(labels.rows)
	if err != nil {
		return nil, err
	}
	pixels, err := images.read(min(images.rows, cmp.Or(limit, images.rows)))
	if err != nil {
		return nil, err
	}
	return imageSamples(images.shape, pixels, all, nil), nil
}

// idxFile is an open IDX file whose header has been read and found plausible.
type idxFile struct {
	source
	file        *os.File
	contents    io.Reader
	rows, width int
	shape       []int // of one row
}

func (f *idxFile) damaged(err error) error {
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
	f.contents = buffered
	capacity := info.Size()
	// Browsers unpack downloads without renaming them, so the name does not tell.
	if start, _ := buffered.Peek(len(gzipMagic)); bytes.Equal(start, gzipMagic) {
		if f.contents, err = gzip.NewReader(buffered); err != nil {
			return f.damaged(err)
		}
		capacity *= maxDeflateRatio
	}
	f.contents = table.Cancellable(ctx, f.contents)

	var magic [4]byte
	if _, err := io.ReadFull(f.contents, magic[:]); err != nil {
		return f.damaged(err)
	}
	if magic[0] != 0 || magic[1] != 0 || magic[3] == 0 {
		return f.refuse("is not an IDX file (it starts with %q); download or copy it again", magic[:])
	}
	if magic[2] != idxUnsignedByte {
		return f.refuse("has elements of type %#02x; save them as unsigned bytes (0x08)", magic[2])
	}
	sizes := make([]uint32, magic[3])
	if err := binary.Read(f.contents, binary.BigEndian, sizes); err != nil {
		return f.damaged(err)
	}
	total := int64(1)
	for _, size := range sizes {
		if total *= int64(size); total == 0 || total > maxImageBytes {
			return f.refuse("its header gives the sizes %v, but a file must hold between 1 byte and 2 GiB; check that the header is big-endian, or copy the file again", sizes)
		}
		f.shape = append(f.shape, int(size))
	}
	if total > capacity {
		return f.refuse("is truncated: its header gives the sizes %v, which cannot fit in %d bytes; download or copy it again", sizes, info.Size())
	}
	f.rows, f.shape = f.shape[0], f.shape[1:]
	f.width = int(total) / f.rows
	return nil
}

// read returns the first rows. It goes on to the end, where a wrong length or checksum shows.
func (f *idxFile) read(rows int) ([]byte, error) {
	data := make([]byte, rows*f.width)
	if _, err := io.ReadFull(f.contents, data); err != nil {
		return nil, f.damaged(err)
	}
	rest := int64(f.rows-rows) * int64(f.width)
	switch n, err := io.CopyN(io.Discard, f.contents, rest+1); {
	case n > rest:
		return nil, f.refuse("holds more than the %d rows that its header gives; correct the header, or copy the file again", f.rows)
	case n < rest || !errors.Is(err, io.EOF):
		return nil, f.damaged(err)
	}
	return data, nil
}
