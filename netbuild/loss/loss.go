// Package loss holds the node losses ℓ(a, b), and compares blocks of values with their predictions.
package loss

import (
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/settle-sim/settle/internal/formula"
	"github.com/settle-sim/settle/internal/registry"
	"github.com/settle-sim/settle/internal/suggest"
	"github.com/settle-sim/settle/netbuild/activation"
)

// The names that other packages treat specially.
const (
	Squared            = "squared"
	CrossEntropy       = "cross-entropy"
	BinaryCrossEntropy = "binary-cross-entropy"
	Likelihood         = "likelihood"
)

// Kind is one loss.
type Kind struct {
	Name string
	Pointwise
	// Mild says that no second derivative exceeds 1, so that curvature need not be measured.
	Mild bool
	// Needs lists the activations that keep b in the loss's domain; the first is implied. Empty: any will do.
	// The losses that have such a need are linear in a, so they have no minimum over a hidden value.
	Needs []string
	// Custom says that the loss is a formula or was registered, so nothing is known of it beforehand.
	Custom bool

	formula *formula.Formula // if any, the same loss for whole blocks
}

var named = registry.New("a loss", func(k *Kind) string { return k.Name }, []*Kind{
	builtIn(Squared, "(a-b)^2/2", true),
	builtIn("quartic", "(a-b)^4", false),
	builtIn("huber", "huber(a-b)", true),
	builtIn("log-cosh", "log(cosh(a-b))", true),
	{Name: CrossEntropy, Pointwise: crossEntropy{}, Needs: []string{activation.Softmax, activation.Sigmoid, activation.Softplus}},
	{Name: BinaryCrossEntropy, Pointwise: binaryCrossEntropy{}, Needs: []string{activation.Sigmoid, activation.Softmax}},
	{Name: Likelihood, Pointwise: crossEntropy{}, Needs: []string{activation.Sigmoid, activation.Softmax, activation.Softplus}},
}...)

// formulas holds those read so far by their text, so that a loss has one Kind for as long as the process lasts.
var formulas sync.Map

func builtIn(name, text string, mild bool) *Kind {
	f, err := formula.Parse(text, "a", "b")
	if err != nil {
		panic(err)
	}
	return &Kind{Name: name, Pointwise: formulaLoss{f}, Mild: mild, formula: f}
}

// Names lists the named losses, registered ones included.
func Names() []string { return named.Names() }

// Find returns the loss with that name or formula, or nil.
func Find(nameOrFormula string) *Kind {
	k, _ := Parse(nameOrFormula)
	return k
}

// A name is words joined by hyphens. The first has two letters or more, which tells it from a-b.
var namePattern = regexp.MustCompile(`^[A-Za-z]\w+(-\w+)*$`)

// Parse returns the loss with that name, or reads a formula in a and b. The same text always gives the same pointer.
func Parse(nameOrFormula string) (*Kind, error) {
	if k := named.Find(nameOrFormula); k != nil {
		return k, nil
	}
	if k, read := formulas.Load(nameOrFormula); read {
		return k.(*Kind), nil
	}
	f, err := formula.Parse(nameOrFormula, "a", "b")
	switch {
	case err != nil && len(nameOrFormula) <= formula.MaxLength && namePattern.MatchString(nameOrFormula):
		return nil, fmt.Errorf("no loss %q; %s", nameOrFormula, suggest.Fix(nameOrFormula, Names()))
	case err != nil:
		return nil, fmt.Errorf("in the formula %.60q, at %w", nameOrFormula, err)
	}
	k, _ := formulas.LoadOrStore(nameOrFormula, &Kind{Name: nameOrFormula, Pointwise: formulaLoss{f}, Custom: true, formula: f})
	return k.(*Kind), nil
}

// Register adds a named loss. Its methods are called concurrently.
func Register(name string, l Pointwise) error {
	if l == nil {
		return errors.New("the loss to register is nil")
	}
	if _, err := formula.Parse(name, "a", "b"); err == nil || !namePattern.MatchString(name) {
		return fmt.Errorf("%q could be taken for a formula; name the loss with words joined by hyphens", name)
	}
	return named.Add(&Kind{Name: name, Pointwise: l, Custom: true})
}
