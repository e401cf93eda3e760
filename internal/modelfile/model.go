// Package modelfile reads and writes safetensors files: our models and checkpoints, and PyTorch's layers.
// docs/models.md gives the formats.
package modelfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nlpodyssey/safetensors"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/function"
)

// modelFormat changes when a reader of model.safetensors would have to.
const modelFormat = 1

// Model is what model.safetensors holds.
type Model struct {
	Float64       bool // else the elements are stored as float32
	Tensors       map[string]Tensor
	Preprocessing []byte // JSON; may be absent
}

// Tensor is one parameter, row-major.
type Tensor struct {
	Shape []int
	Data  []float64
}

// Parameters holds the arrays of each node, in the order of a graph's nodes.
type Parameters [][]messages.Parameter

// Tensors names each array NODE.ARRAY, as our files do. They share their numbers with p.
func (p Parameters) Tensors(g *netbuild.Graph) map[string]Tensor {
	tensors := map[string]Tensor{}
	for i, arrays := range p {
		for _, array := range arrays {
			tensors[g.Nodes[i].Name+"."+array.Name] = Tensor{Shape: array.Shape, Data: array.Data}
		}
	}
	return tensors
}

// Encode returns the model as safetensors. Equal models give equal bytes.
func (m Model) Encode() ([]byte, error) {
	views := make(map[string]safetensors.TensorView, len(m.Tensors))
	for name, t := range m.Tensors {
		v, err := view(t.Shape, m.Float64, t.Data)
		if err != nil {
			return nil, err
		}
		views[name] = v
	}
	metadata := map[string]string{"format_version": strconv.Itoa(modelFormat)}
	if m.Preprocessing != nil {
		metadata["preprocessing"] = string(m.Preprocessing)
	}
	return safetensors.Serialize(views, metadata)
}

// view encodes lists, end to end, as a tensor.
func view(extents []int, wide bool, lists ...[]float64) (safetensors.TensorView, error) {
	kind := safetensors.F32
	if wide {
		kind = safetensors.F64
	}
	shape, size := make([]uint64, len(extents)), int(kind.Size())
	for i, n := range extents {
		shape[i], size = uint64(n), size*n
	}
	data := make([]byte, 0, size)
	for _, list := range lists {
		for _, v := range list {
			if wide {
				data = binary.LittleEndian.AppendUint64(data, math.Float64bits(v))
			} else {
				data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(v)))
			}
		}
	}
	return safetensors.NewTensorView(kind, shape, data)
}

// Load replaces the numbers of a graph's parameters by the file's, which must have their shapes and be finite at the
// network's precision. It returns them as a model of ours, under the graph's own names.
func (f *File) Load(g *netbuild.Graph, parameters Parameters, isFloat64 bool) (Model, error) {
	sources, err := f.matchTensors(g, parameters)
	if err != nil || f.mismatch != nil {
		return Model{}, errors.Join(err, f.mismatch)
	}
	precision, largest := "float32", math.MaxFloat32
	if isFloat64 {
		precision, largest = "float64", math.MaxFloat64
	}
	for i, arrays := range parameters {
		for k := range arrays {
			p := &arrays[k]
			source, ok := sources[g.Nodes[i].Name+"."+p.Name]
			if !ok {
				if p.Name == function.Bias {
					clear(p.Data)
				}
				continue
			}
			if p.Data, err = f.read(source); err != nil {
				return Model{}, err
			}
			if at := slices.IndexFunc(p.Data, func(v float64) bool { return !(math.Abs(v) <= largest) }); at >= 0 {
				return Model{}, fmt.Errorf("the tensor %.80q of %s holds %v; use a model whose numbers are finite in %s",
					source, f.Path, p.Data[at], precision)
			}
		}
	}
	return Model{Float64: isFloat64, Tensors: parameters.Tensors(g), Preprocessing: f.preprocessingJSON}, nil
}

// matchTensors returns the file's name for each of the network's parameters that it holds, having checked their shapes.
// Separate feedback weights may be absent, and so may the bias of a PyTorch layer.
func (f *File) matchTensors(g *netbuild.Graph, parameters Parameters) (map[string]string, error) {
	layers, err := f.matchLayers(g)
	if err != nil {
		return nil, err
	}
	sources, used := map[string]string{}, map[string]bool{}
	var missing error
	for i := range g.Nodes {
		node := g.Nodes[i].Name
		for _, p := range parameters[i] {
			name := node + "." + p.Name
			source, optional := name, strings.HasPrefix(p.Name, function.Feedback(""))
			if layer, ok := layers[node]; ok && p.Name == function.Bias {
				source, optional = layer+torchBias, true
			} else if ok && strings.HasPrefix(p.Name, function.Weights("")) {
				source = layer + torchWeight
			}
			switch stored, ok := f.entries[source]; {
			case ok && !slices.Equal(stored.Shape, p.Shape):
				return nil, fmt.Errorf("the tensor %.80q of %s has the shape %v, but the network's %s has %v; "+
					"give the network and its data the sizes of the saved model", source, f.Path, stored.Shape, name, p.Shape)
			case ok:
				sources[name], used[source] = source, true
			case !optional && missing == nil:
				missing = fmt.Errorf("%s has no tensor %q, of shape %v; give the network the nodes of the saved model, which holds %s",
					f.Path, source, p.Shape, someOf(f.names()))
			}
		}
	}
	if left := slices.DeleteFunc(f.names(), func(name string) bool { return used[name] }); len(left) > 0 && missing == nil {
		return nil, fmt.Errorf("the network has no place for %s of %s; give it the nodes, biases and feedback of the saved model",
			someOf(left), f.Path)
	}
	return sources, missing
}

// someOf quotes the first few names, for a message.
func someOf(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%.60q and %d more", names[:most], len(names)-most)
	}
	return fmt.Sprintf("%.60q", names)
}
