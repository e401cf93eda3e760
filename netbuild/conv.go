package netbuild

import (
	"cmp"

	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// Conv is the node function that convolves its parents, as PyTorch's Conv2d does.
const Conv = "conv"

var convKind = &functionKind{
	name: Conv,
	keys: []string{"form", "weights", "bias", "channels", "kernel", "stride", "padding"}, whole: true,
	resolve: resolveConv, parameters: countWeights, single: newConv[float32], double: newConv[float64],
}

func resolveConv(n *Node) error {
	if n.Channels < 1 || n.Channels > MaxSize {
		return n.Refuse("channels", "function: conv needs a number of channels, from 1 to %d; give one, such as 16", MaxSize)
	}
	n.Kernel, n.Stride = cmp.Or(n.Kernel, 3), cmp.Or(n.Stride, 1)
	return n.checkWindow()
}

func newConv[T tensor.Float](p *Part, seed uint64) function.Function[T] {
	f := function.NewConv[T](p.Parents, p.Node.window, p.Node.Channels, !p.Node.NoBias, p.Node.preActivation())
	return start(f, p.startingParameters(seed)...)
}
