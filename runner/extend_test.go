package runner_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/settle-sim/settle/runner"
)

// affine is the dense function of one parent, written as an extension.
type affine struct{}

func (affine) Arrays(size int, parents []int) []runner.Array {
	return []runner.Array{{Name: "w", Shape: []int{size, parents[0]}, Spread: 3}}
}

func (affine) Forward(out []float64, in, theta [][]float64) {
	for k, w := range theta[0] {
		out[k/len(in[0])] += w * in[0][k%len(in[0])]
	}
}

func (affine) Backward(dIn, dTheta [][]float64, dOut []float64, in, theta [][]float64) {
	for k, w := range theta[0] {
		u, i := k/len(in[0]), k%len(in[0])
		dIn[0][i] += w * dOut[u]
		dTheta[0][k] = in[0][i] * dOut[u]
	}
}

// mirror has no parameters, and its units depend on their positions.
type mirror struct{}

func (mirror) Arrays(int, []int) []runner.Array                              { return nil }
func (mirror) Forward(out []float64, in, _ [][]float64)                      { copy(out, in[0]) }
func (mirror) Backward(dIn, _ [][]float64, dOut []float64, _, _ [][]float64) { copy(dIn[0], dOut) }

type falselySeparable struct{ mirror }

func (falselySeparable) Separable() {}

type forgetful struct{ affine }

func (f forgetful) Backward(dIn, dTheta [][]float64, dOut []float64, in, theta [][]float64) {
	f.affine.Backward(dIn, dTheta, dOut, in, theta)
	dTheta[0][3] = 0
}

type panicking struct{ affine }

func (panicking) Forward([]float64, [][]float64, [][]float64) { panic("oops") }
func (panicking) Activate(x float64) (value, slope float64) {
	if x > 10 {
		panic("oops")
	}
	return x, 1
}

type halfWrong struct{ pseudoHuber }

func (l halfWrong) Gradient(a, b float64) (da, db float64) {
	da, db = l.pseudoHuber.Gradient(a, b)
	return da, 1.001 * db
}

func init() {
	err := errors.Join(runner.RegisterFunction("affine", affine{}), runner.RegisterFunction("mirror", mirror{}),
		runner.RegisterFunction("panicking", panicking{}), runner.RegisterActivation("panicking", panicking{}))
	if err != nil {
		panic(err)
	}
}

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func experimentOf(t *testing.T, text string, overrides ...string) *runner.Experiment {
	t.Helper()
	e := sure(runner.Parse([]byte(text), "test.yaml"))
	if err := e.Override(overrides...); err != nil {
		t.Fatal(err)
	}
	return e
}

func networkOf(t *testing.T, text string, overrides ...string) *runner.Network {
	t.Helper()
	n := sure(runner.Build(t.Context(), experimentOf(t, text, overrides...)))
	t.Cleanup(n.Close)
	return n
}

func farthest(a, b runner.Rows) (gap float64) {
	x, y := slices.Concat(a...), slices.Concat(b...)
	if len(x) != len(y) || len(x) == 0 {
		return math.Inf(1)
	}
	for i := range x {
		gap = max(gap, math.Abs(x[i]-y[i]))
	}
	return gap
}

const smallChain = `
precision: float64
data: {inline: {x: [[1, -1], [0.5, 2]], y: [[1, 0], [-1, 2]]}}
network:
  nodes:
    - {name: x}
    - {name: h, size: 3, parents: [x], activation: tanh}
    - {name: y, parents: [h], bias: false}
inference: {tolerance: 1e-9, steps: 5000}
learning: {optimizer: sgd, rate: 0.1}
`

// The weights are large, so rate: auto settles only with a sound gain.
func TestCustomFunctionAgreesWithDense(t *testing.T) {
	for _, algorithm := range []string{"algorithm=pc", "algorithm=pc-e", "algorithm=bp"} {
		custom, dense := networkOf(t, smallChain, algorithm, "network.nodes.y.function=affine"), networkOf(t, smallChain, algorithm)
		w := runner.Rows{{3, -2, 1}, {1, 2, -3}}
		err := errors.Join(custom.SetParameters("y", runner.Parameters{Other: map[string]runner.Rows{"w": w}}),
			dense.SetParameters("y", runner.Parameters{Weights: map[string]runner.Rows{"h": w}}))
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			got, want := sure(custom.Step(t.Context())), sure(dense.Step(t.Context()))
			gap := max(farthest(got.Nodes["y"].Update.Other["w"], want.Nodes["y"].Update.Weights["h"]),
				farthest(got.Nodes["h"].Update.Weights["x"], want.Nodes["h"].Update.Weights["x"]))
			if err := errors.Join(custom.Learn(), dense.Learn()); err != nil || !(gap < 1e-7) || got.Status != runner.Equilibrium {
				t.Errorf("%s: %s, updates %g apart, %v", algorithm, got.Status, gap, err)
			}
		}
	}
}

func TestExtensionsIgnoreSplitAndPrecision(t *testing.T) {
	update := func(overrides ...string) (runner.Rows, int) {
		phase := sure(networkOf(t, extended, append(overrides, "learning.optimizer=sgd", "inference.tolerance=1e-5")...).Step(t.Context()))
		return phase.Nodes["r"].Update.Other["centres"], phase.Actors
	}
	want, _ := update("precision=float64")
	if got, actors := update("network.nodes.r.split=3"); !(farthest(got, want) < 1e-6) || actors != 6 {
		t.Errorf("%d actors gave %v, want %v", actors, got, want)
	}
}

func TestFunctionWithoutParametersTrainsWhole(t *testing.T) {
	n := networkOf(t, smallChain, "network.nodes.y.function=mirror", "network.nodes.y.split=1", "learning.optimizer=adam")
	before := sure(n.Step(t.Context()))
	sure(n.Train(t.Context(), runner.Options{}))
	if after := sure(n.Step(t.Context())); !(after.Energy < before.Energy) || after.Actors != 3 {
		t.Errorf("energy went from %g to %g in %d actors", before.Energy, after.Energy, after.Actors)
	}
}

func TestPanicNamesTheNode(t *testing.T) {
	for _, key := range []string{"function", "activation"} {
		e := experimentOf(t, strings.ReplaceAll(smallChain, " h", " inner"), "network.nodes.y.parents=[inner]", "network.nodes.inner."+key+"=panicking")
		e.Data.Inline["x"] = runner.Rows{{1e3, 0}, {-1e3, 0}}
		if _, err := runner.Step(t.Context(), e); err == nil || !strings.Contains(err.Error(), "inner") || !strings.Contains(err.Error(), "oops") {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestExtensionMistakesAreNamed(t *testing.T) {
	build := func(overrides ...string) error {
		_, err := runner.Step(t.Context(), experimentOf(t, smallChain, overrides...))
		return err
	}
	for want, err := range map[string]error{
		"∂ℓ/∂b":                 runner.CheckLoss(halfWrong{}),
		"∂out[1]/∂w[3]":         runner.CheckFunction(forgetful{}, 3, 2),
		"remove the method":     runner.CheckFunction(falselySeparable{}, 2, 2),
		"cannot check":          runner.CheckFunction(affine{}, 2),
		"already a function":    runner.RegisterFunction("dense", affine{}),
		"already an activation": runner.RegisterActivation("tanh", softsign{}),
		"already a loss":        runner.RegisterLoss("squared", pseudoHuber{}),
		"start with a letter":   runner.RegisterActivation("a b", softsign{}),
		"is nil":                runner.RegisterFunction("nothing", nil),
		`unknown value "randon"; did you mean "random"`: build("network.feedback=randon"),
		"its own derivative":                            build("network.feedback=random", "network.nodes.y.function=affine"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
