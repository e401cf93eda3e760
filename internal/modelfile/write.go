package modelfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"math"
	"slices"
)

// Storage is where a file is written. Its tensors arrive in pieces, in any order, and are read back for the checksum.
type Storage interface {
	io.ReaderAt
	io.WriterAt
}

// writer writes a safetensors file. Equal contents give equal bytes.
type writer struct {
	tensors
	to Storage
}

func floatType(wide bool) string {
	if wide {
		return "F64"
	}
	return "F32"
}

// newWriter lays out tensors of the given types and shapes. Wider types come first, so that each is aligned.
func newWriter(to Storage, entries map[string]entry, m metadata) (*writer, error) {
	w := &writer{tensors{data: to, entries: entries, metadata: m}, to}
	size := func(name string) int { return elementTypes[entries[name].Type].size }
	names, end := w.names(), int64(0)
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(size(b), size(a)) })
	for _, name := range names {
		e, length := entries[name], int64(size(name))
		for _, extent := range e.Shape {
			length *= int64(extent)
		}
		e.Offsets = [2]int64{end, end + length}
		entries[name], end = e, end+length
	}
	w.metadata.Checksum = formatChecksum(0) // It has the length of the real one.
	header, err := w.header()
	if err != nil {
		return nil, err
	}
	w.start = int64(len(header))
	return w, nil
}

func (w *writer) header() ([]byte, error) {
	fields := map[string]any{metadataKey: w.metadata}
	for name, e := range w.entries {
		fields[name] = e
	}
	text, err := json.Marshal(fields)
	text = append(text, bytes.Repeat([]byte(" "), -len(text)&7)...)
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), err
}

// write stores elements of a tensor of F32 or F64, from a position on.
func (w *writer) write(name string, from int, numbers []float64) error {
	size := elementTypes[w.entries[name].Type].size
	data := slices.Grow(w.buffer[:0], size*len(numbers))[:size*len(numbers)]
	if size == 8 {
		for i, v := range numbers {
			binary.LittleEndian.PutUint64(data[8*i:], math.Float64bits(v))
		}
	} else {
		for i, v := range numbers {
			binary.LittleEndian.PutUint32(data[4*i:], math.Float32bits(float32(v)))
		}
	}
	w.buffer = data
	return w.writeBytes(name, int64(from)*int64(size), data)
}

func (w *writer) writeBytes(name string, at int64, data []byte) error {
	_, err := w.to.WriteAt(data, w.start+w.entries[name].Offsets[0]+at)
	return err
}

// seal writes the header, with the checksum of what has been written.
func (w *writer) seal() (err error) {
	if w.metadata.Checksum, err = w.checksum(); err != nil {
		return err
	}
	header, err := w.header()
	if err != nil {
		return err
	}
	_, err = w.to.WriteAt(header, 0)
	return err
}
