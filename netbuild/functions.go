package netbuild

import (
	"cmp"
	"slices"

	"github.com/settle-sim/settle/internal/registry"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// functionKind is one node function. Each has a file of its own, and a place in functions.
type functionKind struct {
	name string
	// keys are the node's settings that it reads, of those that only some functions do.
	keys []string
	// resolve, if any, fills in the function's defaults before the general ones, and checks its settings.
	resolve func(n *Node) error
	// check, if any, sees the node with its parents.
	check func(n *Node, parents []function.Parent) error
	// parameters counts them, without overflow.
	parameters func(n *Node, parents []function.Parent) float64
	// whole says that its units cannot be cut apart.
	whole bool
	// uncouples says that its feedback can go through separate weights.
	uncouples bool

	// These return a part's function, with its starting parameters.
	single func(p *Part, seed uint64) function.Function[float32]
	double func(p *Part, seed uint64) function.Function[float64]
}

var functions = registry.New("a function", func(k *functionKind) string { return k.name },
	denseKind, sumKind, mixtureKind, convKind, poolKind, identityKind)

// Functions lists the node functions' names.
func Functions() []string { return slices.Sorted(slices.Values(functions.Names())) }

// newBranch returns the node function of a part that has parents, with its starting parameters.
func newBranch[T tensor.Float](p *Part, seed uint64) function.Function[T] {
	kind := functions.Find(p.Node.Function)
	if build, ok := any(kind.single).(func(*Part, uint64) function.Function[T]); ok {
		return build(p, seed)
	}
	return any(kind.double(p, seed)).(function.Function[T])
}

// strayKey names a setting that n has and only some functions read, other than those allowed.
func (n *Node) strayKey(allowed ...string) string {
	for _, s := range []struct {
		key   string
		given bool
	}{
		{"form", cmp.Or(n.Form, Post) != Post}, {"weights", n.Weights != nil}, {"bias", n.Bias != nil}, {"connect", len(n.Connect) > 0},
		{"phi", n.Phi != ""}, {"psi", n.Psi != ""}, {"components", n.Components != 0},
		{"channels", n.Channels != 0}, {"kernel", n.Kernel != 0}, {"stride", n.Stride != 0}, {"padding", n.Padding != 0}, {"pool", n.Pool != ""},
	} {
		if s.given && !slices.Contains(allowed, s.key) {
			return s.key
		}
	}
	return ""
}

func (n *Node) resolveFunction() error {
	n.Function = cmp.Or(n.Function, Dense)
	kind := functions.Find(n.Function)
	if kind == nil {
		return n.checkChoice("function", n.Function, Functions()...)
	}
	if key := n.strayKey(kind.keys...); key != "" {
		return n.Refuse(key, "has no effect with function: %s; remove it", n.Function)
	}
	if cmp.Or(n.Feedback, Transpose) != Transpose && !kind.uncouples {
		return setting.Refuse("network.feedback", "%s replaces the transpose of a weight matrix, but %q has function: %s, whose feedback is "+
			"its own derivative; use %s, or function: %s", n.Feedback, n.Name, n.Function, Transpose, Dense)
	}
	if kind.resolve == nil {
		return nil
	}
	return kind.resolve(n)
}
