package modelfile

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"github.com/x448/float16"
)

const (
	maxHeader   = 100_000_000 // bytes, as in the format's own readers
	maxEntry    = 1 << 10     // bytes that describe one tensor
	metadataKey = "__metadata__"
)

// tensors is a safetensors file, of which only the header is in memory. The Go library for the format holds a whole
// tensor to write it, and the whole file to read it.
type tensors struct {
	data     io.ReaderAt
	start    int64 // where the numbers begin
	entries  map[string]entry
	metadata metadata
	buffer   []byte
}

type metadata struct {
	Version       string `json:"format_version"`
	Checksum      string `json:"checksum,omitempty"`
	Experiment    string `json:"experiment,omitempty"`
	Preprocessing string `json:"preprocessing,omitempty"`
}

type entry struct {
	Type    string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

type elementType struct {
	size   int
	decode func([]byte) float64
}

var elementTypes = map[string]elementType{
	"U8":  {1, func(b []byte) float64 { return float64(b[0]) }},
	"I32": {4, func(b []byte) float64 { return float64(int32(binary.LittleEndian.Uint32(b))) }},
	"F64": {8, func(b []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b)) }},
	"F32": {4, func(b []byte) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(b))) }},
	"F16": {2, func(b []byte) float64 { return float64(float16.Frombits(binary.LittleEndian.Uint16(b)).Float32()) }},
	"BF16": {2, func(b []byte) float64 {
		return float64(math.Float32frombits(uint32(binary.LittleEndian.Uint16(b)) << 16))
	}},
}

// damage says what is wrong with a file.
type damage string

func (d damage) Error() string {
	return "is damaged, or is not safetensors (" + string(d) + "); save or copy it again"
}

func damaged(format string, args ...any) error { return damage(fmt.Sprintf(format, args...)) }

// ErrNewer marks a file of a later format.
var ErrNewer = errors.New("use a newer settle")

// readTensors reads and checks the header of a file that may have those types of element, and a format up to newest.
func readTensors(data io.ReaderAt, size int64, newest int, types ...string) (*tensors, error) {
	f := &tensors{data: data, entries: map[string]entry{}}
	err := f.readHeader(size, types)
	if version, _ := strconv.Atoi(f.metadata.Version); version > newest {
		return nil, fmt.Errorf("has format version %d, and this release reads up to %d; %w", version, newest, ErrNewer)
	}
	return f, err
}

func (f *tensors) readHeader(size int64, types []string) error {
	var head [8]byte
	if _, err := f.data.ReadAt(head[:], 0); err != nil {
		return damaged("it has only %d bytes", size)
	}
	length := binary.LittleEndian.Uint64(head[:])
	switch fits := length <= uint64(size-8); {
	case !fits && string(head[:4]) == "PK\x03\x04":
		return errors.New("is a zip file, as torch.save writes; save the state_dict with safetensors.torch.save_file")
	case !fits:
		return damaged("its header claims %d bytes, in a file of %d", length, size)
	case length > maxHeader:
		return fmt.Errorf("has a header of %d bytes, over the limit of %d; save fewer tensors or less metadata", length, maxHeader)
	}
	f.start = 8 + int64(length)
	header := json.NewDecoder(io.NewSectionReader(f.data, 8, int64(length)))
	if open, _ := header.Token(); open != json.Delim('{') {
		return damaged("its header is no JSON object")
	}
	for header.More() {
		var text json.RawMessage
		key, err := header.Token()
		if err == nil {
			err = header.Decode(&text)
		}
		if err != nil {
			return damaged("%v", err)
		}
		name, _ := key.(string)
		if err := f.addEntry(name, text); err != nil {
			return err
		}
	}
	if _, err := header.Token(); err != nil {
		return damaged("its header is cut short")
	}
	if _, err := header.Token(); !errors.Is(err, io.EOF) {
		return damaged("its header has something after its end")
	}
	return f.checkLayout(size-f.start, types)
}

func (f *tensors) addEntry(name string, text []byte) error {
	if name == metadataKey {
		if json.Unmarshal(text, &f.metadata) != nil {
			return damaged("its metadata is not text")
		}
		return nil
	}
	var e entry
	if _, twice := f.entries[name]; twice || len(text) > maxEntry || json.Unmarshal(text, &e) != nil {
		return damaged("the entry of tensor %.80q is malformed or repeated", name)
	}
	f.entries[name] = e
	return nil
}

// checkLayout makes sure that the tensors fill the rest of the file, end to end, as their shapes say.
func (f *tensors) checkLayout(size int64, types []string) error {
	names, end := f.names(), int64(0)
	slices.SortStableFunc(names, func(a, b string) int {
		x, y := f.entries[a].Offsets, f.entries[b].Offsets
		return cmp.Or(cmp.Compare(x[0], y[0]), cmp.Compare(x[1], y[1]))
	})
	for _, name := range names {
		e := f.entries[name]
		if !slices.Contains(types, e.Type) {
			return fmt.Errorf("has the tensor %.80q of type %.20q; save only parameters, as F32, F64, F16 or BF16", name, e.Type)
		}
		bytes := float64(elementTypes[e.Type].size) // which cannot overflow unseen
		for _, extent := range e.Shape {
			bytes *= float64(extent)
		}
		switch {
		case e.Offsets[0] != end || bytes != float64(e.Offsets[1]-end) || slices.ContainsFunc(e.Shape, func(n int) bool { return n < 0 }):
			return damaged("the offsets of tensor %.80q do not fit its shape %v and place", name, e.Shape)
		case e.Offsets[1] > size:
			return damaged("it ends within tensor %.80q", name)
		}
		end = e.Offsets[1]
	}
	if end != size {
		return damaged("%d bytes follow its last tensor", size-end)
	}
	return nil
}

// names lists the tensors, sorted.
func (f *tensors) names() []string { return slices.Sorted(maps.Keys(f.entries)) }

// section returns the bytes of a tensor. One that is absent has none.
func (f *tensors) section(name string) *io.SectionReader {
	e := f.entries[name]
	return io.NewSectionReader(f.data, f.start+e.Offsets[0], e.Offsets[1]-e.Offsets[0])
}

// count returns the number of a tensor's elements.
func (f *tensors) count(name string) int {
	return int(f.section(name).Size()) / max(elementTypes[f.entries[name].Type].size, 1)
}

// read fills numbers with a tensor's elements, row-major, from a position on.
func (f *tensors) read(name string, from int, numbers []float64) error {
	if len(numbers) == 0 {
		return nil
	}
	kind := elementTypes[f.entries[name].Type]
	size := len(numbers) * kind.size
	f.buffer = slices.Grow(f.buffer[:0], size)[:size]
	if _, err := f.section(name).ReadAt(f.buffer, int64(from)*int64(kind.size)); err != nil {
		return err
	}
	for i := range numbers {
		numbers[i] = kind.decode(f.buffer[i*kind.size:])
	}
	return nil
}

// checksum covers the tensors and our metadata. It does not depend on their order in the file, so it outlasts saving the
// file again unchanged.
func (f *tensors) checksum() (string, error) {
	sum, buffer := xxhash.New(), make([]byte, 64<<10)
	for _, name := range f.names() {
		section := f.section(name)
		fmt.Fprintf(sum, "%q %s %d\n", name, f.entries[name].Type, section.Size())
		if _, err := io.CopyBuffer(sum, section, buffer); err != nil {
			return "", err
		}
	}
	fmt.Fprint(sum, f.metadata.Experiment, f.metadata.Preprocessing)
	return formatChecksum(sum.Sum64()), nil
}

func formatChecksum(sum uint64) string { return fmt.Sprintf("xxh64:%016x", sum) }

const wrongChecksum = damage("its checksum does not match")

func (f *tensors) verify() error {
	sum, err := f.checksum()
	if err == nil && sum != f.metadata.Checksum {
		return wrongChecksum
	}
	return err
}
