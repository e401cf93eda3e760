package modelfile

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/nlpodyssey/safetensors"
)

// checkpointFormat rises when an older release could no longer go on from a checkpoint.
const checkpointFormat = 1

const (
	experimentTensor, progressTensor = "experiment", "progress"
	lengthsSuffix                    = ".lengths"
)

// Checkpoint is what a run needs to go on.
type Checkpoint struct {
	Experiment, Progress []byte // YAML
	// Kinds holds lists of numbers, one per actor. Each kind is stored as one tensor and another of the lists' lengths, so
	// that the header does not grow with the graph.
	Kinds   map[string][][]float64
	Float64 bool // else a kind is stored as float32, unless that would round it
}

// Write stores c as safetensors, with a checksum.
func (c *Checkpoint) Write(w io.Writer) error {
	views, err := c.views()
	if err != nil {
		return err
	}
	metadata := map[string]string{"format_version": strconv.Itoa(checkpointFormat), "checksum": checksum(views)}
	return safetensors.SerializeToWriter(views, metadata, w)
}

func (c *Checkpoint) views() (_ map[string]safetensors.TensorView, err error) {
	views := map[string]safetensors.TensorView{}
	for name, text := range map[string][]byte{experimentTensor: c.Experiment, progressTensor: c.Progress} {
		if views[name], err = safetensors.NewTensorView(safetensors.U8, []uint64{uint64(len(text))}, text); err != nil {
			return nil, err
		}
	}
	for kind, lists := range c.Kinds {
		lengths := make([]float64, len(lists))
		for i, list := range lists {
			lengths[i] = float64(len(list))
		}
		for name, lists := range map[string][][]float64{kind: lists, kind + lengthsSuffix: {lengths}} {
			total := 0
			for _, list := range lists {
				total += len(list)
			}
			if total == 0 {
				continue
			}
			if views[name], err = view([]int{total}, c.Float64 || slices.ContainsFunc(lists, needsFloat64), lists...); err != nil {
				return nil, err
			}
		}
	}
	return views, nil
}

func needsFloat64(numbers []float64) bool {
	return slices.ContainsFunc(numbers, func(v float64) bool { return float64(float32(v)) != v })
}

func checksum(views map[string]safetensors.TensorView) string {
	sum := xxhash.New()
	for _, name := range slices.Sorted(maps.Keys(views)) {
		fmt.Fprintf(sum, "%q %s %d\n", name, views[name].DType(), len(views[name].Data()))
		_, _ = sum.Write(views[name].Data()) // a hash takes any write
	}
	return fmt.Sprintf("xxh64:%016x", sum.Sum64())
}

// ErrNewer marks a checkpoint that is sound, but of a later format.
var ErrNewer = errors.New("resume it with a newer settle")

// ParseCheckpoint reads what [Checkpoint.Write] stored, and refuses it if it is damaged.
func ParseCheckpoint(content []byte) (*Checkpoint, error) {
	_, header, err := safetensors.ReadMetadata(content)
	if err != nil {
		return nil, err
	}
	switch version, err := strconv.Atoi(header.Metadata()["format_version"]); {
	case err != nil || version < 1:
		return nil, errors.New("it has no format version")
	case version > checkpointFormat:
		return nil, fmt.Errorf("has format version %d, and this release reads up to %d; %w", version, checkpointFormat, ErrNewer)
	}
	file, err := safetensors.Deserialize(content)
	if err != nil {
		return nil, err
	}
	views := map[string]safetensors.TensorView{}
	for _, t := range file.Tensors() {
		views[t.Name] = t.TensorView
	}
	if checksum(views) != header.Metadata()["checksum"] {
		return nil, errors.New("its checksum does not match")
	}
	c := &Checkpoint{Experiment: views[experimentTensor].Data(), Progress: views[progressTensor].Data(), Kinds: map[string][][]float64{}}
	for name, lengths := range views {
		kind, ok := strings.CutSuffix(name, lengthsSuffix)
		if !ok {
			continue
		}
		rest := numbers(views[kind].DType().String(), views[kind].Data())
		for _, n := range numbers(lengths.DType().String(), lengths.Data()) {
			if !(n >= 0 && n <= float64(len(rest))) {
				return nil, fmt.Errorf("its tensor %s is too short", kind)
			}
			c.Kinds[kind], rest = append(c.Kinds[kind], rest[:int(n)]), rest[int(n):]
		}
	}
	return c, nil
}
