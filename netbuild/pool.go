package netbuild

import (
	"cmp"

	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// Pool is the node function that shrinks each channel of its parent, as PyTorch's MaxPool2d and AvgPool2d do.
const Pool = "pool"

// What a pool takes of each window.
const (
	Max  = "max"
	Mean = "mean"
)

// widestPool keeps the number of a window's cell exact in float32.
const widestPool = 1 << 12

var poolKind = &functionKind{
	name: Pool,
	keys: []string{"pool", "kernel", "stride", "padding"}, whole: true, resolve: resolvePool,
	parameters: func(*Node, []function.Parent) float64 { return 0 }, single: newPool[float32], double: newPool[float64],
}

func resolvePool(n *Node) error {
	n.Pool, n.Kernel = cmp.Or(n.Pool, Max), cmp.Or(n.Kernel, 2)
	n.Stride = cmp.Or(n.Stride, n.Kernel)
	if err := n.checkWindow(); err != nil {
		return err
	}
	switch {
	case n.weightedParents() != 1:
		return n.Refuse("parents", "function: pool shrinks one parent; give each parent a pool of its own")
	case n.Kernel > widestPool:
		return n.Refuse("kernel", "%d is more than a pool's limit of %d; use two pools", n.Kernel, widestPool)
	case n.Padding > n.Kernel/2:
		return n.Refuse("padding", "%d is more than half of the kernel; use at most %d", n.Padding, n.Kernel/2)
	}
	return nil
}

func newPool[T tensor.Float](p *Part, _ uint64) function.Function[T] {
	return function.NewPool[T](p.Node.window, p.Node.Shape[0], p.Node.Pool == Mean)
}
