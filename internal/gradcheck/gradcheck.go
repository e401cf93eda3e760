// Package gradcheck compares the derivatives of a user's loss, activation or node function with finite differences.
package gradcheck

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/settle-sim/settle/internal/random"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// Error is a derivative that disagrees with finite differences.
type Error struct {
	What      string // such as "∂ℓ/∂b" or "∂out[0]/∂scale[2]"
	Where     string
	Got, Want float64
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s is %.6g at %s, but finite differences give %.6g", e.What, e.Got, e.Where, e.Want)
}

// check keeps the first wrong derivative.
type check struct {
	wrong    *Error
	compared bool
}

// compare judges got, the derivative of f by *x. It passes over points outside f's domain, and those at which the
// differences disagree among themselves, as they do across a kink.
func (c *check) compare(got float64, f func() float64, x *float64, describe func() (what, where string)) {
	const tolerance = 1e-5
	if c.wrong != nil {
		return
	}
	at, value := *x, f()
	h := 1e-6 * max(1, math.Abs(at))
	*x = at + h
	right := (f() - value) / h
	*x = at - h
	left := (value - f()) / h
	*x = at
	want, doubt := (left+right)/2, math.Abs(right-left)+1e-14*math.Abs(value)/h
	if !(doubt < 1e-3*max(1, math.Abs(want))) {
		return
	}
	c.compared = true
	if !(math.Abs(got-want) <= tolerance*math.Abs(want)+doubt+1e-8) {
		c.wrong = &Error{Got: got, Want: want}
		c.wrong.What, c.wrong.Where = describe()
	}
}

func (c *check) err() error {
	if c.wrong != nil {
		return c.wrong
	}
	if !c.compared {
		return errors.New("nothing was checked: the value is not finite and smooth at any point tried")
	}
	return nil
}

// checkPoints covers both signs, the unit interval and several scales.
var checkPoints = []float64{0.31, 0.83, -0.47, 1.7, -1.3, 0.052, -0.061, 0.57, 2.9, -3.3, 7.1, -6.7}

// Loss checks both derivatives of ℓ(a, b).
func Loss(loss func(a, b float64) float64, gradient func(a, b float64) (da, db float64)) error {
	var c check
	for _, a := range checkPoints {
		for _, b := range checkPoints {
			da, db := gradient(a, b)
			value, where := func() float64 { return loss(a, b) }, fmt.Sprintf("a = %g, b = %g", a, b)
			c.compare(da, value, &a, func() (string, string) { return "∂ℓ/∂a", where })
			c.compare(db, value, &b, func() (string, string) { return "∂ℓ/∂b", where })
		}
	}
	return c.err()
}

// Activation checks the slope of σ(x).
func Activation(activate func(x float64) (value, slope float64)) error {
	var c check
	for _, x := range checkPoints {
		_, slope := activate(x)
		c.compare(slope, func() float64 { value, _ := activate(x); return value }, &x,
			func() (string, string) { return "the slope", fmt.Sprintf("x = %g", x) })
	}
	return c.err()
}

// Function checks every derivative that Backward gives, and the promise of a [netbuild.Separable].
func Function(f function.Definition, size int, parents []int) error {
	if size < 1 || len(parents) == 0 || slices.Min(parents) < 1 {
		return fmt.Errorf("cannot check %d units with parents of %v; give the node's size and each parent's, all above 0", size, parents)
	}
	arrays, err := netbuild.ArraysOf(f, size, parents)
	if err != nil {
		return err
	}
	var c check
	for trial := range uint64(6) {
		s := drawSample(f, arrays, size, parents, trial)
		for u := range size {
			s.checkUnit(&c, u)
		}
		if err := cmp.Or(s.checkSeparable(), s.checkUnchanged(drawSample(f, arrays, size, parents, trial))); err != nil {
			return err
		}
	}
	return c.err()
}

// functionSample is a point at which a function is checked.
type functionSample struct {
	f         function.Definition
	size      int
	names     []string    // of the vectors
	vectors   [][]float64 // in, then theta
	in, theta [][]float64
}

// drawSample gives odd trials inputs between 0 and 1, for functions that take logarithms or roots.
func drawSample(f function.Definition, arrays []function.Array, size int, parents []int, trial uint64) *functionSample {
	s := &functionSample{f: f, size: size}
	add := func(name string, n int, draw func(random.Key) float64) {
		vector := make([]float64, n)
		for i := range vector {
			vector[i] = draw(random.New(trial).Named(name).At(uint64(i)))
		}
		s.names, s.vectors = append(s.names, name), append(s.vectors, vector)
	}
	for p, n := range parents {
		add(fmt.Sprintf("in[%d]", p), n, [...]func(random.Key) float64{random.Key.Normal, random.Key.Uniform}[trial%2])
	}
	for _, a := range arrays { // A start of exactly 0 or 1 would hide a missing factor.
		add(a.Name, a.Len(), func(k random.Key) float64 { return a.Mean + max(a.Spread, 0.3)*k.Normal() })
	}
	s.in, s.theta = s.vectors[:len(parents)], s.vectors[len(parents):]
	return s
}

func (s *functionSample) forward(size int, theta [][]float64) []float64 {
	out := make([]float64, size)
	s.f.Forward(out, s.in, theta)
	return out
}

func (s *functionSample) checkUnit(c *check, u int) {
	const weight = -1.5 // Not 1, which would hide a missing dOut.
	gradients, dOut := tensor.ZerosLike(nil, s.vectors), make([]float64, s.size)
	dOut[u] = weight
	s.f.Backward(gradients[:len(s.in)], gradients[len(s.in):], dOut, s.in, s.theta)
	for k, vector := range s.vectors {
		for i := range vector {
			c.compare(gradients[k][i]/weight, func() float64 { return s.forward(s.size, s.theta)[u] }, &vector[i], func() (string, string) {
				return fmt.Sprintf("∂out[%d]/∂%s[%d]", u, s.names[k], i), fmt.Sprintf("in = %.3g", s.in)
			})
		}
	}
}

func (s *functionSample) checkSeparable() error {
	if _, separable := s.f.(netbuild.Separable); !separable {
		return nil
	}
	for u, whole := range s.forward(s.size, s.theta) {
		rows := make([][]float64, len(s.theta))
		for k, array := range s.theta {
			rows[k] = array[u*len(array)/s.size:][:len(array)/s.size]
		}
		if alone := s.forward(1, rows)[0]; math.Abs(alone-whole) > 1e-9*max(1, math.Abs(whole)) {
			return fmt.Errorf("out[%d] is %.6g in the whole node but %.6g in a part of its own; remove the method Separable", u, whole, alone)
		}
	}
	return nil
}

func (s *functionSample) checkUnchanged(original *functionSample) error {
	for k, vector := range s.vectors {
		if !slices.Equal(vector, original.vectors[k]) {
			return fmt.Errorf("the function wrote to %s, which it may only read", s.names[k])
		}
	}
	return nil
}
