// Package modelfile reads and writes safetensors files: our models and checkpoints, and PyTorch's layers.
// docs/models.md gives the formats.
package modelfile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/function"
)

// modelFormat changes when a reader of model.safetensors would have to. Format 1 had no experiment and no checksum.
const modelFormat = 2

// Model is what model.safetensors holds.
type Model struct {
	Graph         *netbuild.Graph // for its wiring
	Parameters    *actors.Parameters
	Float64       bool   // else the elements are stored as float32
	Experiment    []byte // YAML
	Preprocessing []byte // JSON; may be absent
}

func nameOf(a actors.Array) string { return a.Node + "." + a.Name }

// Write stores the model as safetensors. It stops with an [*actors.NotFiniteError] at a parameter that is not finite.
func (m Model) Write(to Storage) error {
	entries := map[string]entry{}
	for _, a := range m.Parameters.Arrays {
		entries[nameOf(a)] = entry{Type: floatType(m.Float64), Shape: a.Shape}
	}
	for name, indices := range wiringTensors(m.Graph) {
		entries[name] = entry{Type: indexType, Shape: []int{len(indices)}}
	}
	w, err := newWriter(to, entries, metadata{
		Version: strconv.Itoa(modelFormat), Experiment: string(m.Experiment), Preprocessing: string(m.Preprocessing),
	})
	if err != nil {
		return err
	}
	for name, indices := range wiringTensors(m.Graph) {
		if err := w.writeIndices(name, indices); err != nil {
			return err
		}
	}
	err = m.Parameters.Read(func(array, from int, numbers []float64) error {
		return w.write(nameOf(m.Parameters.Arrays[array]), from, numbers)
	})
	if err != nil {
		return err
	}
	return w.seal()
}

// Loader returns the change that gives a graph's arrays the file's numbers. These must have their shapes, and be finite
// at the network's precision.
func (f *File) Loader(g *netbuild.Graph, arrays []actors.Array, isFloat64 bool) (actors.VisitArray, error) {
	sources, err := f.matchTensors(g, arrays)
	if err != nil || f.mismatch != nil {
		return nil, errors.Join(err, f.mismatch)
	}
	precision, largest := "float32", math.MaxFloat32
	if isFloat64 {
		precision, largest = "float64", math.MaxFloat64
	}
	return func(array, from int, numbers []float64) error {
		source := sources[array]
		if source == "" {
			if arrays[array].Name == function.Bias {
				clear(numbers)
			}
			return nil
		}
		if err := f.read(source, from, numbers); err != nil {
			return err
		}
		if at := slices.IndexFunc(numbers, func(v float64) bool { return !(math.Abs(v) <= largest) }); at >= 0 {
			return fmt.Errorf("the tensor %.80q of %s holds %v; use a model whose numbers are finite in %s",
				source, f.Path, numbers[at], precision)
		}
		return nil
	}, nil
}

// matchTensors returns the file's name for each of the arrays that it holds, having checked their shapes. Separate
// feedback weights may be absent, and so may the bias of a PyTorch layer.
func (f *File) matchTensors(g *netbuild.Graph, arrays []actors.Array) ([]string, error) {
	layers, err := f.matchLayers(g, arrays)
	if err != nil {
		return nil, err
	}
	sources, used := make([]string, len(arrays)), map[string]bool{}
	for name := range wiringTensors(g) {
		used[name] = true
	}
	var missing error
	for i, a := range arrays {
		source, optional := nameOf(a), strings.HasPrefix(a.Name, function.Feedback(""))
		if layer, ok := layers[a.Node]; ok && a.Name == function.Bias {
			source, optional = layer+torchBias, true
		} else if ok && isWeights(a) {
			source = layer + torchWeight
		}
		switch stored, ok := f.entries[source]; {
		case ok && stored.Type == indexType:
			return nil, fmt.Errorf("the tensor %.80q of %s has the type %s; save parameters as F32, F64, F16 or BF16", source, f.Path, indexType)
		case ok && !slices.Equal(stored.Shape, a.Shape):
			return nil, fmt.Errorf("the tensor %.80q of %s has the shape %v, but the network's %s has %v; "+
				"give the network and its data the sizes of the saved model", source, f.Path, stored.Shape, nameOf(a), a.Shape)
		case ok:
			sources[i], used[source] = source, true
		case !optional && missing == nil:
			missing = fmt.Errorf("%s has no tensor %q, of shape %v; give the network the nodes of the saved model, which holds %s",
				f.Path, source, a.Shape, someOf(f.names()))
		}
	}
	if left := slices.DeleteFunc(f.names(), func(name string) bool { return used[name] }); len(left) > 0 && missing == nil {
		return nil, fmt.Errorf("the network has no place for %s of %s; give it the nodes, biases and feedback of the saved model",
			someOf(left), f.Path)
	}
	return sources, missing
}

func isWeights(a actors.Array) bool { return strings.HasPrefix(a.Name, function.Weights("")) }

// someOf quotes the first few names, for a message.
func someOf(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%.60q and %d more", names[:most], len(names)-most)
	}
	return fmt.Sprintf("%.60q", names)
}
