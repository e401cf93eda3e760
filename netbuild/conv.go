package netbuild

import (
	"cmp"
	"math"
	"slices"

	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// Conv is the node function that convolves its parents, as PyTorch's Conv2d does.
const Conv = "conv"

func init() {
	registerFunction(Conv, &functionKind{
		keys: []string{"form", "weights", "bias", "channels", "kernel", "stride", "padding"}, whole: true,
		resolve: resolveConv, parameters: countFilters, single: newConv[float32], double: newConv[float64],
	})
}

func resolveConv(n *Node) error {
	if n.Channels < 1 || n.Channels > MaxSize {
		return n.Refuse("channels", "function: conv needs a number of channels, from 1 to %d; give one, such as 16", MaxSize)
	}
	n.Kernel, n.Stride = cmp.Or(n.Kernel, 3), cmp.Or(n.Stride, 1)
	return n.checkWindow()
}

func countFilters(n *Node, parents []function.Parent) (count float64) {
	if !n.NoBias {
		count = 1
	}
	for _, parent := range parents {
		count += volume(n.depth(parent.Size), n.Kernel, n.Kernel)
	}
	return count * float64(n.Channels)
}

func newConv[T tensor.Float](p *Part, seed uint64) function.Function[T] {
	f := function.NewConv[T](p.Parents, p.Node.window, p.Node.Channels, !p.Node.NoBias, p.Node.preActivation())
	f.Import(f.Arrays(), p.startingFilters(seed))
	return f
}

// startingFilters draws the weights that are not given by Glorot's rule, with each channel counted once for every
// cell of the window.
func (p *Part) startingFilters(seed uint64) (parameters []messages.Parameter) {
	n, channels := p.Node, p.Node.Channels
	for _, parent := range p.Parents {
		channels += n.depth(parent.Size)
	}
	for _, parent := range p.Parents {
		name, data := function.Weights(parent.Name), slices.Concat(n.Weights[parent.Name]...)
		if len(data) == 0 {
			bound := activation.Find(n.Activation).Gain * math.Sqrt(6/volume(channels, n.Kernel, n.Kernel))
			if parent.Recurrent {
				bound *= recurrentScale
			}
			key := random.New(seed).Named(n.Name).Named(name)
			data = make([]float64, n.Channels*n.depth(parent.Size)*n.Kernel*n.Kernel)
			for i := range data {
				data[i] = bound * (2*key.At(uint64(i)).Uniform() - 1)
			}
		}
		parameters = append(parameters, messages.Parameter{Name: name, Data: data})
	}
	if n.Bias != nil && !n.NoBias {
		parameters = append(parameters, messages.Parameter{Name: function.Bias, Data: n.Bias})
	}
	return parameters
}
