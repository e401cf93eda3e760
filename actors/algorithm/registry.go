package algorithm

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/settle-sim/settle/internal/registry"
)

var algorithms = registry.New("an algorithm", func(a *Algorithm) string { return a.Name })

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
	return algorithms.Add(&a)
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
func Find(name string) *Algorithm { return algorithms.Find(name) }

// Names lists the algorithms in the order in which they were registered.
func Names() []string { return algorithms.Names() }
