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
	"os"
	"slices"
	"strconv"

	"github.com/x448/float16"

	"github.com/settle-sim/settle/internal/dataset"
)

const (
	maxHeader = 32 << 20 // bytes
	maxEntry  = 1 << 10  // bytes that describe one tensor
)

// File is an open model, ours or PyTorch's. Only its header is in memory, so that shapes can be refused before any
// numbers are read. The library that writes models would need the whole file for that.
type File struct {
	Path          string
	Preprocessing *dataset.Preprocessing // nil if the file has none

	file    *os.File
	start   int64 // where the numbers begin
	entries map[string]entry

	preprocessingJSON []byte // as the file has it
	mismatch          error  // why the adopted data gives a node another size than the model's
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
	"F64": {8, func(b []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b)) }},
	"F32": {4, func(b []byte) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(b))) }},
	"F16": {2, func(b []byte) float64 { return float64(float16.Frombits(binary.LittleEndian.Uint16(b)).Float32()) }},
	"BF16": {2, func(b []byte) float64 {
		return float64(math.Float32frombits(uint32(binary.LittleEndian.Uint16(b)) << 16))
	}},
}

// numbers decodes the elements of a tensor. One of a type that is not listed has none.
func numbers(typeName string, data []byte) []float64 {
	kind, ok := elementTypes[typeName]
	if !ok {
		return nil
	}
	decoded := make([]float64, len(data)/kind.size)
	for i := range decoded {
		decoded[i] = kind.decode(data[i*kind.size:])
	}
	return decoded
}

// Open reads and checks the header of a safetensors file.
func Open(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%w; name a safetensors file or the folder of a run", err)
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; name a safetensors file or the folder of a run", path)
	}
	f := &File{Path: path, entries: map[string]entry{}}
	if f.file, err = os.Open(path); err != nil {
		return nil, err
	}
	if err := cmp.Or(f.readHeader(info.Size()), f.readPreprocessing()); err != nil {
		f.Close()
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return f, nil
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("is damaged, or is not safetensors (%s); save or copy it again", fmt.Sprintf(format, args...))
}

func (f *File) readHeader(size int64) error {
	var head [8]byte
	if _, err := io.ReadFull(f.file, head[:]); err != nil {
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
	header := json.NewDecoder(io.LimitReader(f.file, int64(length)))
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
	return f.checkLayout(size - f.start)
}

func (f *File) addEntry(name string, text []byte) error {
	if name == "__metadata__" {
		return f.readMetadata(text)
	}
	var e entry
	if _, twice := f.entries[name]; twice || len(text) > maxEntry || json.Unmarshal(text, &e) != nil {
		return damaged("the entry of tensor %.80q is malformed or repeated", name)
	}
	f.entries[name] = e
	return nil
}

func (f *File) readMetadata(text []byte) error {
	var metadata struct {
		Version       string `json:"format_version"`
		Preprocessing string `json:"preprocessing"`
	}
	if err := json.Unmarshal(text, &metadata); err != nil {
		return damaged("its metadata is not text")
	}
	if version, err := strconv.Atoi(metadata.Version); metadata.Version != "" && (err != nil || version > modelFormat) {
		return fmt.Errorf("has format version %.20q, and this release reads up to %d; use a newer settle", metadata.Version, modelFormat)
	}
	if metadata.Preprocessing != "" {
		f.preprocessingJSON = []byte(metadata.Preprocessing)
	}
	return nil
}

// checkLayout makes sure that the tensors fill the rest of the file, end to end, as their shapes say.
func (f *File) checkLayout(size int64) error {
	names, end := f.names(), int64(0)
	slices.SortStableFunc(names, func(a, b string) int {
		x, y := f.entries[a].Offsets, f.entries[b].Offsets
		return cmp.Or(cmp.Compare(x[0], y[0]), cmp.Compare(x[1], y[1]))
	})
	for _, name := range names {
		e := f.entries[name]
		kind, ok := elementTypes[e.Type]
		if !ok {
			return fmt.Errorf("has the tensor %.80q of type %.20q; save only parameters, as F32, F64, F16 or BF16", name, e.Type)
		}
		bytes := float64(kind.size) // which cannot overflow unseen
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
func (f *File) names() []string { return slices.Sorted(maps.Keys(f.entries)) }

// read returns the numbers of one of the file's tensors, row-major.
func (f *File) read(name string) ([]float64, error) {
	e := f.entries[name]
	data := make([]byte, e.Offsets[1]-e.Offsets[0])
	if _, err := f.file.ReadAt(data, f.start+e.Offsets[0]); err != nil {
		return nil, err
	}
	return numbers(e.Type, data), nil
}

// Close closes the file, if there is one.
func (f *File) Close() {
	if f != nil {
		_ = f.file.Close() // It was only read.
	}
}
