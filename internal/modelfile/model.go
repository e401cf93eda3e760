// Package modelfile reads and writes safetensors files: our models and checkpoints, and PyTorch's layers.
// docs/models.md gives the formats.
package modelfile

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/nlpodyssey/safetensors"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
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
