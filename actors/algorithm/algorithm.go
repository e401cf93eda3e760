// Package algorithm holds the learning algorithms, one in each file, and lets programs add their own with [Register].
package algorithm

import (
	"fmt"
	"slices"
	"sync"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/netbuild"
)

// Algorithm says how nodes infer and learn.
type Algorithm struct {
	Name string

	// Keys are the settings that only this algorithm reads.
	Keys []Key
	// Defaults, if any, changes the defaults that do not suit it.
	Defaults func(d *Defaults)
	// Reshape, if any, returns the graph that it runs on in place of the user's.
	Reshape func(g *netbuild.Graph) (*netbuild.Graph, error)
	// Steps, if any, is the default of inference.steps on that graph.
	Steps func(g *netbuild.Graph) int
	// Check, if any, refuses what it cannot run, beyond what its traits rule out.
	Check func(g *netbuild.Graph, s *node.Settings) error

	Traits
}

// Traits say what an algorithm needs and takes. Settings that contradict them are refused.
type Traits struct {
	Energy      bool // it is for energy networks, and takes inference.nudged_steps
	Nudges      bool // it takes inference.beta and inference.nudge
	Samples     bool // it takes inference.temperature
	NoInference bool // it accepts the inference section, and uses none of it

	Acyclic      bool // it sweeps along the edges, which it cannot do round a cycle
	ForwardStart bool // it works from the forward pass
	LockStep     bool // it is defined by rounds, so the schedule is sync
	FixedSteps   bool // no row ever rests, so the tolerance is 0
}

// Defaults are those that an algorithm may change. They arrive as they would be without it.
type Defaults struct {
	Rate             float64 // of inference
	Steps            int
	HiddenLossWeight float64
}

// Key is a number that an algorithm adds to the settings.
type Key struct {
	Name    string // its full path, in the section inference or learning
	Meaning string // a sentence for the schema and the reference
	Default float64
	Range   setting.Range // such as "[0, 1)" or "(0, inf)"
}

// Of returns the key's value in a run.
func (k *Key) Of(s *node.Settings) float64 {
	if value, ok := s.Own[k.Name]; ok {
		return value
	}
	return k.Default
}

var registry struct {
	sync.RWMutex
	all []*Algorithm
}

// Register lets experiments name an algorithm. It lasts as long as the process, and fails if the name is taken.
func Register(a Algorithm) error {
	registry.Lock()
	defer registry.Unlock()
	if find(a.Name) != nil {
		return fmt.Errorf("there is already an algorithm %q; choose another name", a.Name)
	}
	registry.all = append(registry.all, &a)
	return nil
}

// Find returns the algorithm with that name, or nil.
func Find(name string) *Algorithm {
	registry.RLock()
	defer registry.RUnlock()
	return find(name)
}

func find(name string) *Algorithm {
	if i := slices.IndexFunc(registry.all, func(a *Algorithm) bool { return a.Name == name }); i >= 0 {
		return registry.all[i]
	}
	return nil
}

// Names lists the algorithms in the order in which they were registered.
func Names() (names []string) {
	registry.RLock()
	defer registry.RUnlock()
	for _, a := range registry.all {
		names = append(names, a.Name)
	}
	return names
}
