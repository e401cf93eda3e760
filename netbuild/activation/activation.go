// Package activation holds the named activations σ, and applies them and their derivatives to blocks of rows.
package activation

import (
	"fmt"
	"math"

	"github.com/settle-sim/settle/internal/registry"
	"github.com/settle-sim/settle/netbuild/kink"
	"github.com/settle-sim/settle/tensor"
)

// The names that other packages treat specially.
const (
	Exp      = "exp" // turns a density node's log-density into its prediction
	Identity = "identity"
	Sigmoid  = "sigmoid"
	Softmax  = "softmax"
	Softplus = "softplus"
)

// Kind is one activation.
type Kind struct {
	Name string
	// Bend bounds σ′², and so how much σ can magnify a curvature. It leaves room for σ″ where σ′ is small.
	Bend float64
	// Gain scales drawn weights, so that signals keep their size from layer to layer.
	Gain float64

	kernel tensor.Activation
	scalar Scalar // takes the place of a kernel
}

// Scalar is an element-wise activation written in Go. It is called from several goroutines at once.
type Scalar func(x float64) (value, slope float64)

var exp = Kind{Name: Exp, Bend: 1, Gain: 1, scalar: func(x float64) (value, slope float64) {
	value = math.Exp(x)
	return value, value
}}

var kinds = registry.New("an activation", func(k *Kind) string { return k.Name }, []*Kind{
	{Identity, 1, 1, tensor.Identity, nil},
	{"tanh", 1, 1, tensor.Tanh, nil},
	{Sigmoid, 0.25, 1, tensor.Sigmoid, nil},
	{"relu", 1, math.Sqrt2, tensor.ReLU, nil},
	{"leaky-relu", 1, math.Sqrt2, tensor.LeakyReLU, nil},
	{"gelu", 1.28, math.Sqrt2, tensor.GELU, nil},
	{"gelu-erf", 1.28, math.Sqrt2, tensor.GELUErf, nil},
	{"silu", 1.21, math.Sqrt2, tensor.SiLU, nil},
	{Softplus, 1, math.Sqrt2, tensor.Softplus, nil},
	{"hard-sigmoid", 1, 1, tensor.HardSigmoid, nil},
	{"hard-sigmoid-wide", 0.25, 1, tensor.HardSigmoidWide, nil},
	{"hard-tanh", 1, 1, tensor.HardTanh, nil},
	{Name: Softmax, Bend: 0.5, Gain: 1},
}...)

// Names lists the named activations.
func Names() []string { return kinds.Names() }

// Find returns the activation with that name, or nil.
func Find(name string) *Kind {
	if name == Exp {
		return &exp
	}
	return kinds.Find(name)
}

// Register names an activation. Its Bend comes from its steepest finite slope between −4 and 4.
func Register(name string, f Scalar) error {
	bend := 0.25
	for x := -4.0; x <= 4; x += 1.0 / 64 {
		if _, slope := f(x); slope*slope > bend && !math.IsInf(slope*slope, 0) {
			bend = slope * slope
		}
	}
	if name == Exp { // It is reserved, but not among those that users may choose.
		return fmt.Errorf("there is already an activation %q; choose another name", name)
	}
	return kinds.Add(&Kind{Name: name, Bend: bend, Gain: 1, scalar: f})
}

// corner describes an activation that is the identity from low to high, has the slope leak below, and is flat above.
// At a distance of edge or less inside that interval, it takes the slope from outside. The whole is then scaled and shifted.
type corner struct{ low, high, leak, edge, gain, shift float64 }

var corners = map[tensor.Activation]*corner{
	tensor.ReLU:            {gain: 1, low: 0, high: math.Inf(1)},
	tensor.LeakyReLU:       {gain: 1, low: 0, high: math.Inf(1), leak: 0.01},
	tensor.HardSigmoid:     {gain: 1, low: 0, high: 1, edge: -1e-37},
	tensor.HardTanh:        {gain: 1, low: -1, high: 1, edge: -1e-37},
	tensor.HardSigmoidWide: {gain: 1.0 / 6, shift: 0.5, low: -3, high: 3},
}

// Interval returns the range that a hard activation clips to, and for any other the whole line.
func (k *Kind) Interval() (low, high float64) {
	switch k.Name {
	case "hard-sigmoid":
		return 0, 1
	case "hard-tanh":
		return -1, 1
	}
	return math.Inf(-1), math.Inf(1)
}

// Layer is an activation applied to a block. It remembers what its derivative needs.
type Layer[T tensor.Float] struct {
	Out tensor.Matrix[T] // σ(in)
	// Slope is σ′(in). Softmax, whose derivative is not element-wise, has none.
	Slope tensor.Matrix[T]
	Kinks *kink.Multipliers[T] // nil unless they are watched

	kernel  tensor.Activation
	scalar  Scalar
	softmax bool
	corner  *corner
}

// NewLayer returns a layer without rows.
func NewLayer[T tensor.Float](k *Kind) Layer[T] {
	return Layer[T]{kernel: k.kernel, scalar: k.scalar, softmax: k.Name == Softmax, corner: corners[k.kernel]}
}

// Resize sets the block's shape.
func (l *Layer[T]) Resize(rows, cols int) {
	l.Out.Resize(rows, cols)
	if !l.softmax {
		l.Slope.Resize(rows, cols)
	}
}

// Apply sets Out = σ(in).
func (l *Layer[T]) Apply(rows tensor.Rows, in *tensor.Matrix[T]) {
	switch {
	case l.softmax:
		tensor.Softmax(rows, &l.Out, in)
	case l.Kinks.Active():
		k, c := l.Kinks, l.corner
		tensor.Ramp(rows, &l.Out, &l.Slope, &k.Push, &k.Force, in, T(c.low), T(c.high), T(c.leak), T(c.gain), T(c.shift), k.Scale)
		k.Pass(rows, &l.Slope, &l.Slope, T(c.edge), T(c.leak))
		if c.gain != 1 {
			tensor.Scale(rows, &l.Slope, &l.Slope, T(c.gain))
		}
	case l.scalar != nil:
		for _, r := range rows {
			out, slopes := l.Out.Row(int(r)), l.Slope.Row(int(r))
			for u, x := range in.Row(int(r)) {
				value, slope := l.scalar(float64(x))
				out[u], slopes[u] = T(value), T(slope)
			}
		}
	default:
		tensor.Activate(l.kernel, rows, &l.Out, &l.Slope, in)
	}
}

// Back turns a gradient by Out into the gradient by the input. dst may be grad.
func (l *Layer[T]) Back(rows tensor.Rows, dst, grad *tensor.Matrix[T]) {
	if l.softmax {
		l.backThroughSoftmax(rows, dst, grad, false)
	} else {
		tensor.Hadamard(rows, dst, grad, &l.Slope)
	}
}

func (l *Layer[T]) backThroughSoftmax(rows tensor.Rows, dst, grad *tensor.Matrix[T], add bool) {
	for _, r := range rows {
		out, g, d := l.Out.Row(int(r)), grad.Row(int(r)), dst.Row(int(r))
		var mean T
		for u, p := range out {
			mean += p * g[u]
		}
		for u, p := range out {
			if add {
				d[u] += p * (g[u] - mean)
			} else {
				d[u] = p * (g[u] - mean)
			}
		}
	}
}

// PushBack is Back for the gradient that moves the value, which the multipliers at kinks need to know.
func (l *Layer[T]) PushBack(rows tensor.Rows, dst, grad *tensor.Matrix[T]) {
	l.Push(rows, grad, 1)
	l.Back(rows, dst, grad)
}

// Push tells the multipliers that the gradient by Out is sign·grad.
func (l *Layer[T]) Push(rows tensor.Rows, grad *tensor.Matrix[T], sign T) {
	if l.Kinks.Active() {
		tensor.Scale(rows, &l.Kinks.Force, grad, sign)
	}
}

// Relay adds to dst what Back makes of a further gradient by Out.
func (l *Layer[T]) Relay(rows tensor.Rows, dst, grad *tensor.Matrix[T]) {
	if l.Kinks.Active() {
		tensor.AddScaled(rows, &l.Kinks.Force, &l.Kinks.Force, grad, 1)
	}
	if l.softmax {
		l.backThroughSoftmax(rows, dst, grad, true)
	} else {
		tensor.AddProduct(rows, dst, grad, &l.Slope)
	}
}

// WatchKinks gives a layer of so many units multipliers, if its activation has kinks, and returns them or none.
func (l *Layer[T]) WatchKinks(units int) []*kink.Multipliers[T] {
	if l.corner == nil {
		return nil
	}
	l.Kinks = kink.New[T](units)
	return []*kink.Multipliers[T]{l.Kinks}
}
