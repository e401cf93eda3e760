package runner

import (
	"fmt"
	"regexp"

	"github.com/settle-sim/settle/internal/gradcheck"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/netbuild/loss/properties"
)

// Loss is ℓ(a, b) between one unit's value a and its prediction b. It is called from several goroutines at once.
type Loss interface {
	Loss(a, b float64) float64
	// Gradient returns ∂ℓ/∂a and ∂ℓ/∂b.
	Gradient(a, b float64) (da, db float64)
}

// Activation is an element-wise σ. It is called from several goroutines at once.
type Activation interface {
	// Activate returns σ(x) and σ′(x).
	Activate(x float64) (value, slope float64)
}

// Function turns the values of a node's parents into its drive, one sample at a time:
//
//	Arrays(size int, parents []int) []Array
//	Forward(out []float64, in, theta [][]float64)
//	Backward(dIn, dTheta [][]float64, dOut []float64, in, theta [][]float64)
//
// in[p] is the value of parent p, and theta[k] is array k, row-major. out, dIn and dTheta arrive zeroed. The methods
// are called from several goroutines at once, and must not change in or theta, or keep a slice.
type Function = function.Definition

// Array describes a parameter of a [Function]: its Name and Shape, and the Mean and Spread (standard deviation) of the
// normal distribution from which it starts.
type Array = function.Array

// Separable is a [Function] with an empty method Separable, which lets its nodes be split. It promises that each array
// has a row per unit, and that a unit's drive depends on the inputs and its own rows alone, whatever its position.
type Separable = netbuild.Separable

// RegisterLoss lets experiments name a loss. Like the other registrations, it lasts as long as the process, and fails
// if the name is taken.
func RegisterLoss(name string, l Loss) error {
	if err := checkExtension("loss", name, l != nil); err != nil {
		return err
	}
	return loss.Register(name, l)
}

// RegisterActivation lets experiments name an activation.
func RegisterActivation(name string, a Activation) error {
	if err := checkExtension("activation", name, a != nil); err != nil {
		return err
	}
	return activation.Register(name, a.Activate)
}

// RegisterFunction lets experiments name a node function.
func RegisterFunction(name string, f Function) error {
	if err := checkExtension("function", name, f != nil); err != nil {
		return err
	}
	return netbuild.RegisterFunction(name, f)
}

var extensionName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)

func checkExtension(kind, name string, given bool) error {
	if !extensionName.MatchString(name) {
		return fmt.Errorf("%q cannot name the %s; start with a letter, and use only letters, digits, - and _", name, kind)
	}
	if !given {
		return fmt.Errorf("the %s %q is nil; pass an implementation", kind, name)
	}
	return nil
}

// GradientError is a derivative that disagrees with finite differences. It has the fields What (such as "∂ℓ/∂b"), Where,
// Got and Want.
type GradientError = gradcheck.Error

// CheckLoss compares a loss's gradient with finite differences, for a and b between −7 and 7 where the loss is finite.
// A wrong derivative is a [*GradientError].
func CheckLoss(l Loss) error { return gradcheck.Loss(l.Loss, l.Gradient) }

// CheckActivation is [CheckLoss] for an activation's slope.
func CheckActivation(a Activation) error { return gradcheck.Activation(a.Activate) }

// CheckFunction compares every derivative that Backward gives with finite differences of Forward, for a node of that
// size and parents of those sizes, at random inputs and parameters. Keep the sizes small, and different from each other.
// It also tests the promise of a [Separable].
func CheckFunction(f Function, size int, parents ...int) error {
	return gradcheck.Function(f, size, parents)
}

// ExamineLoss says which of the thesis's definitions a named loss or a formula meets, which theorems apply to it, and
// what node distribution it stands for.
func ExamineLoss(nameOrFormula string) (*properties.Report, error) {
	kind, err := loss.Parse(nameOrFormula)
	if err != nil {
		return nil, &InputError{Message: err.Error()}
	}
	return properties.Examine(nameOrFormula, kind), nil
}
