package modelfile

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/tensor"
)

// checkpointFormat rises when an older release could no longer go on from a checkpoint.
const checkpointFormat = 1

// Each kind of state is stored as one tensor, and another of how many numbers each actor has, so that the header does
// not grow with the graph.
const (
	experimentTensor, progressTensor = "experiment", "progress"
	lengthsSuffix                    = ".lengths"
)

// State is what a run needs to go on, as it is about to be written.
type State struct {
	Experiment, Progress []byte // YAML
	Memory               *actors.Memory
	ReadBulk             func(kind string, lengths []int, take actors.Visit) error
	Float64              bool // else a kind is stored as float32, unless that would round it
}

// ErrNotFinite is the error of a state whose parameters have diverged.
var ErrNotFinite = errors.New("a parameter is not finite")

// Write stores s as a checkpoint.
func (s *State) Write(to Storage) error {
	texts := map[string][]byte{experimentTensor: s.Experiment, progressTensor: s.Progress}
	entries, small := s.plan()
	for name, text := range texts {
		entries[name] = entry{Type: "U8", Shape: []int{len(text)}}
	}
	w, err := newWriter(to, entries, metadata{Version: strconv.Itoa(checkpointFormat)})
	if err != nil {
		return err
	}
	for name, text := range texts {
		if err := w.writeBytes(name, 0, text); err != nil {
			return err
		}
	}
	for name, numbers := range small {
		if err := w.write(name, 0, numbers); err != nil {
			return err
		}
	}
	for kind, lengths := range s.Memory.Bulk {
		err := s.ReadBulk(kind, lengths, func(from int, numbers []float64) error {
			if kind == node.MemoryParameters && !tensor.AllFinite(numbers) {
				return ErrNotFinite
			}
			return w.write(kind, from, numbers)
		})
		if err != nil {
			return err
		}
	}
	return w.seal()
}

// plan describes the tensors of numbers, and returns the contents of all but the bulk.
func (s *State) plan() (entries map[string]entry, small map[string][]float64) {
	entries, small = map[string]entry{}, map[string][]float64{}
	describe := func(name string, count int) {
		if count > 0 {
			entries[name] = entry{Type: floatType(s.Float64 || needsFloat64(small[name])), Shape: []int{count}}
		} else {
			delete(small, name)
		}
	}
	add := func(kind string, lengths []int) {
		total := 0
		for _, length := range lengths {
			small[kind+lengthsSuffix] = append(small[kind+lengthsSuffix], float64(length))
			total += length
		}
		describe(kind, total)
		describe(kind+lengthsSuffix, len(lengths))
	}
	for kind, lists := range s.Memory.Kinds {
		small[kind] = slices.Concat(lists...)
		lengths := make([]int, len(lists))
		for i, list := range lists {
			lengths[i] = len(list)
		}
		add(kind, lengths)
	}
	for kind, lengths := range s.Memory.Bulk {
		add(kind, lengths)
	}
	return entries, small
}

func needsFloat64(numbers []float64) bool {
	return slices.ContainsFunc(numbers, func(v float64) bool { return float64(float32(v)) != v })
}

// Checkpoint is a stored [State]. Its numbers stay where they are until they are read.
type Checkpoint struct {
	Experiment, Progress []byte
	Lengths              map[string][]int // by kind and actor

	tensors *tensors
}

// OpenCheckpoint reads what [State.Write] stored, and refuses it if it is damaged.
func OpenCheckpoint(data io.ReaderAt, size int64) (*Checkpoint, error) {
	c, err := openCheckpoint(data, size)
	if cause, ok := errors.AsType[damage](err); ok {
		return nil, errors.New(string(cause)) // The remedy is not that of a model.
	}
	return c, err
}

func openCheckpoint(data io.ReaderAt, size int64) (*Checkpoint, error) {
	f, err := readTensors(data, size, checkpointFormat, "F64", "F32", "U8")
	if err != nil {
		return nil, err
	}
	if version, _ := strconv.Atoi(f.metadata.Version); version < 1 {
		return nil, damaged("it has no format version")
	}
	if err := f.verify(); err != nil {
		return nil, err
	}
	c := &Checkpoint{Lengths: map[string][]int{}, tensors: f}
	for name := range f.entries {
		switch kind, isLengths := strings.CutSuffix(name, lengthsSuffix); {
		case name == experimentTensor:
			c.Experiment, err = io.ReadAll(f.section(name))
		case name == progressTensor:
			c.Progress, err = io.ReadAll(f.section(name))
		case isLengths:
			c.Lengths[kind], err = f.lengthsOf(kind)
		}
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (f *tensors) lengthsOf(kind string) ([]int, error) {
	numbers := make([]float64, f.count(kind+lengthsSuffix))
	if err := f.read(kind+lengthsSuffix, 0, numbers); err != nil {
		return nil, err
	}
	lengths, left := make([]int, len(numbers)), f.count(kind)
	for i, n := range numbers {
		if !(n >= 0 && n <= float64(left)) {
			return nil, damaged("its tensor %s is too short", kind)
		}
		lengths[i] = int(n)
		left -= lengths[i]
	}
	return lengths, nil
}

// Read fills numbers with those of a kind, from a position on.
func (c *Checkpoint) Read(kind string, from int, numbers []float64) error {
	return c.tensors.read(kind, from, numbers)
}
