package netbuild

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// functionKind is one node function. Each has a file of its own, which registers it.
type functionKind struct {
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

var functions = struct {
	sync.RWMutex
	byName map[string]*functionKind
}{byName: map[string]*functionKind{}}

// registerFunction reports false if the name is taken.
func registerFunction(name string, kind *functionKind) bool {
	functions.Lock()
	defer functions.Unlock()
	functions.byName[name] = cmp.Or(functions.byName[name], kind)
	return functions.byName[name] == kind
}

func findFunction(name string) *functionKind {
	functions.RLock()
	defer functions.RUnlock()
	return functions.byName[name]
}

// Functions lists the node functions' names.
func Functions() []string {
	functions.RLock()
	defer functions.RUnlock()
	return slices.Sorted(maps.Keys(functions.byName))
}

// newBranch returns the node function of a part that has parents, with its starting parameters.
func newBranch[T tensor.Float](p *Part, seed uint64) function.Function[T] {
	kind := findFunction(p.Node.Function)
	if build, ok := any(kind.single).(func(*Part, uint64) function.Function[T]); ok {
		return build(p, seed)
	}
	return any(kind.double(p, seed)).(function.Function[T])
}

// checkKeys refuses the settings that n's function would ignore.
func (n *Node) checkKeys(kind *functionKind) error {
	for _, s := range []struct {
		key   string
		given bool
	}{
		{"form", cmp.Or(n.Form, Post) != Post}, {"weights", n.Weights != nil}, {"bias", n.Bias != nil},
		{"phi", n.Phi != ""}, {"psi", n.Psi != ""}, {"components", n.Components != 0},
	} {
		if s.given && !slices.Contains(kind.keys, s.key) {
			return n.Refuse(s.key, "has no effect with function: %s; remove it", n.Function)
		}
	}
	if key := n.windowKey(kind.keys); key != "" {
		return n.Refuse(key, "has no effect with function: %s; remove it", n.Function)
	}
	return nil
}

// windowKey names a setting of conv or pool that n has, other than those allowed.
func (n *Node) windowKey(allowed []string) string {
	for i, value := range [...]int{n.Channels, n.Kernel, n.Stride, n.Padding, len(n.Pool)} {
		if key := [...]string{"channels", "kernel", "stride", "padding", "pool"}[i]; value != 0 && !slices.Contains(allowed, key) {
			return key
		}
	}
	return ""
}

func (n *Node) checkFeedback(kind *functionKind) error {
	if cmp.Or(n.Feedback, Transpose) != Transpose && !kind.uncouples {
		return setting.Refuse("network.feedback", "%s replaces the transpose of a weight matrix, but %q has function: %s, whose feedback is "+
			"its own derivative; use %s, or function: %s", n.Feedback, n.Name, n.Function, Transpose, Dense)
	}
	return nil
}

func (n *Node) resolveFunction() error {
	n.Function = cmp.Or(n.Function, Dense)
	kind := findFunction(n.Function)
	if kind == nil {
		return n.checkChoice("function", n.Function, Functions()...)
	}
	if err := cmp.Or(n.checkKeys(kind), n.checkFeedback(kind)); err != nil || kind.resolve == nil {
		return err
	}
	return kind.resolve(n)
}
