package algorithm

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
)

var registry struct {
	sync.RWMutex
	all []*Algorithm
}

func init() {
	for _, a := range []Algorithm{pc, pce, bp, eqprop, stdp, ipc, zil, fixedPrediction, alm, epc} {
		if err := Register(a); err != nil {
			panic(err)
		}
	}
}

// Register lets experiments name an algorithm. It lasts as long as the process, and fails if the name is taken.
func Register(a Algorithm) error {
	if err := a.checkDeclaration(); err != nil {
		return fmt.Errorf("the algorithm %q cannot be registered: %w", a.Name, err)
	}
	registry.Lock()
	defer registry.Unlock()
	if find(a.Name) != nil {
		return fmt.Errorf("there is already an algorithm %q; choose another name", a.Name)
	}
	registry.all = append(registry.all, &a)
	return nil
}

var (
	wellNamed    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)
	wellNamedKey = regexp.MustCompile(`^(inference|learning)\.[a-z][a-z0-9_]*$`)
)

func (a *Algorithm) checkDeclaration() error {
	if !wellNamed.MatchString(a.Name) {
		return errors.New("start its name with a letter, and use only letters, digits, - and _")
	}
	if a.Parts32 == nil || a.Parts64 == nil {
		return errors.New("give it both Parts32 and Parts64")
	}
	for _, k := range a.Keys {
		if !wellNamedKey.MatchString(k.Name) {
			return fmt.Errorf("name its key %q as in inference.my_rate or learning.my_rate", k.Name)
		}
	}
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
