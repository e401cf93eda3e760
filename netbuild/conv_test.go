package netbuild

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"

	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/tensor"
)

// windowCase is a windowed node over inputs, with random values and parameters.
type windowCase struct {
	function.Function[float64]
	node         *Node
	in           []tensor.Matrix[float64]
	drive, delta tensor.Matrix[float64]
}

var bothRows = tensor.Rows{0, 1}

func newWindowCase(t *testing.T, random *rand.Rand, n Node, shapes ...[]int) *windowCase {
	t.Helper()
	var nodes []Node
	n.Name, n.Clamped, n.LossWeight = "y", true, 1
	for i, shape := range shapes {
		nodes = append(nodes, Node{Name: string(rune('a' + i)), Shape: shape, Clamped: true})
		n.Parents = append(n.Parents, nodes[i].Name)
	}
	g, err := Build(append(nodes, n))
	if err != nil {
		t.Fatal(err)
	}
	part := &g.Cut().Parts[len(shapes)]
	c := &windowCase{Function: NewFunction[float64](part, 1), node: part.Node}
	c.drive, c.delta = tensor.New[float64](2, part.Units), tensor.New[float64](2, part.Units)
	arrays := append(c.Arrays(), c.delta.Data)
	for p, parent := range part.Parents {
		c.in = append(c.in, tensor.New[float64](2, parent.Size))
		arrays = append(arrays, c.in[p].Data)
	}
	for _, array := range arrays {
		for i := range array {
			array[i] = random.NormFloat64()
		}
	}
	for _, tile := range c.Tiles() {
		c.Changed(tile)
	}
	c.Begin(2, make([]bool, len(shapes)))
	return c
}

func (c *windowCase) energy() float64 {
	c.Forward(bothRows, &c.drive, c.in, true, nil)
	return floats.Dot(c.drive.Data, c.delta.Data)
}

// cells lists a window's cells of one channel, line by line, with outside for the padding.
func (c *windowCase) cells(image []float64, channel, y, x int, outside float64) (cells []float64) {
	w := c.node.window
	for i := range w.Kernel * w.Kernel {
		down, across := y*w.Stride+i/w.Kernel-w.Padding, x*w.Stride+i%w.Kernel-w.Padding
		if cells = append(cells, outside); down >= 0 && down < w.Height && across >= 0 && across < w.Width {
			cells[i] = image[(channel*w.Height+down)*w.Width+across]
		}
	}
	return cells
}

// defined returns the second row's drive, straight from the definitions and the exported parameters.
func (c *windowCase) defined() (drive []float64) {
	n, parameters := c.node, function.Export(c.Views(c.Arrays()))
	for u := range n.Size {
		o, y, x := u/(n.Shape[1]*n.Shape[2]), u/n.Shape[2]%n.Shape[1], u%n.Shape[2]
		switch area := n.Kernel * n.Kernel; n.Pool {
		case Max:
			drive = append(drive, slices.Max(c.cells(c.in[0].Row(1), o, y, x, math.Inf(-1))))
		case Mean:
			drive = append(drive, floats.Sum(c.cells(c.in[0].Row(1), o, y, x, 0))/float64(area))
		default:
			drive = append(drive, 0)
			if !n.NoBias {
				drive[u] = parameters[len(c.in)].Data[o]
			}
			for p, w := range parameters[:len(c.in)] {
				for channel := range w.Shape[1] {
					for i, v := range c.cells(c.in[p].Row(1), channel, y, x, 0) {
						if n.Form == Pre {
							v = math.Tanh(v)
						}
						drive[u] += w.Data[(o*w.Shape[1]+channel)*area+i] * v
					}
				}
			}
		}
	}
	return drive
}

func TestWindowsMatchTheirDefinitionsAndFiniteDifferences(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 90 {
		n := Node{Function: Pool, Pool: []string{Max, Mean}[trial/3%2], Kernel: 1 + random.IntN(4), Stride: 1 + random.IntN(5)}
		n.Padding = random.IntN(n.Kernel/2 + 1)
		shapes := [][]int{{[]int{1, 3, 35}[random.IntN(3)], n.Kernel + random.IntN(5), n.Kernel + random.IntN(5)}}
		if trial%3 != 0 {
			n.Function, n.Pool, n.Channels, n.Padding = Conv, "", []int{1, 9, 34}[random.IntN(3)], random.IntN(4)
			n.Activation, n.Form, n.NoBias = "tanh", []string{Post, Pre}[trial%2], trial%5 == 0
			shapes = append(shapes, []int{2, shapes[0][1], shapes[0][2]})[:trial%3]
		}
		c := newWindowCase(t, random, n, shapes...)
		check := func(what string, at, got []float64) {
			for range 4 {
				i := random.IntN(len(at))
				old := at[i]
				want := fd.Derivative(func(x float64) float64 { at[i] = x; return c.energy() }, old, &fd.Settings{Formula: fd.Central})
				if at[i] = old; !scalar.EqualWithinAbsOrRel(got[i], want, 1e-5, 1e-6) {
					t.Fatalf("%+v over %v: the gradient by %s %d is %v, want %v", n, shapes, what, i, got[i], want)
				}
			}
			c.energy()
		}
		if c.energy(); !floats.EqualApprox(c.drive.Row(1), c.defined(), 1e-11) {
			t.Fatalf("%+v over %v: got %v, want %v", n, shapes, c.drive.Row(1), c.defined())
		}
		for p, value := range c.in {
			feedback := tensor.New[float64](2, value.Cols)
			c.Backward(bothRows, p, &feedback, &c.delta, c.in, nil)
			check("value", value.Data, feedback.Data)
		}
		for _, tile := range c.Tiles() {
			got := make([]float64, tile.To-tile.From)
			c.Gradient(tile, got, &c.delta, c.in)
			check("parameter", c.Arrays()[tile.Array][tile.From:tile.To], got)
		}
	}
}

func TestConvGainIsTheSquaredNormAndResumes(t *testing.T) {
	build := func() *windowCase {
		return newWindowCase(t, rand.New(rand.NewPCG(3, 4)), Node{Function: Conv, Channels: 3, Padding: 1, NoBias: true}, []int{2, 5, 4})
	}
	c, resumed := build(), build()
	jacobian := mat.NewDense(c.in[0].Cols, c.drive.Cols, nil)
	for i := range c.in[0].Cols {
		clear(c.in[0].Data)
		c.in[0].Data[i] = 1
		c.energy()
		jacobian.SetRow(i, c.drive.Row(0))
	}
	var svd mat.SVD
	svd.Factorize(jacobian, mat.SVDNone)
	if got, norm := c.Gain(0), svd.Values(nil)[0]; !scalar.EqualWithinRel(got, norm*norm, 0.1) {
		t.Errorf("got the gain %v, want %v", got, norm*norm)
	}
	resumed.SetEstimates(c.Estimates())
	if got, want := resumed.Gain(0), c.Gain(0); got != want {
		t.Errorf("got the gain %v after resuming, want %v", got, want)
	}
}

func TestWindowsAllocateNothing(t *testing.T) {
	for _, n := range []Node{{Function: Conv, Channels: 4}, {Function: Pool}} {
		c := newWindowCase(t, rand.New(rand.NewPCG(5, 6)), n, []int{3, 6, 6})
		feedback := tensor.New[float64](2, c.in[0].Cols)
		if count := testing.AllocsPerRun(3, func() { c.energy(); c.Backward(bothRows, 0, &feedback, &c.delta, c.in, nil) }); count > 0 {
			t.Errorf("%s allocates %v times a step", n.Function, count)
		}
	}
}

// windowChain lists children before their parents.
func windowChain() []Node {
	return []Node{
		{Name: "y", Size: 2, Parents: []string{"p"}, Clamped: true, LossWeight: 1},
		{Name: "p", Parents: []string{"c"}, Function: Pool, LossWeight: 1, Split: 3},
		{Name: "c", Parents: []string{"x"}, Function: Conv, Channels: 4, LossWeight: 1, Split: 3},
		{Name: "x", Size: 81, Clamped: true},
	}
}

func TestShapesFollowFromParentsAndSurviveRebuilding(t *testing.T) {
	nodes := windowChain()
	for range 2 {
		g, err := Build(nodes)
		if err != nil {
			t.Fatal(err)
		}
		if p := g.Nodes[1]; !slices.Equal(p.Shape, []int{4, 3, 3}) || p.Size != 36 || g.Actors() != 4 || g.Parameters() != 4*10+2*37 {
			t.Fatalf("got %+v, %d actors and %d parameters", p, g.Actors(), g.Parameters())
		}
		text, err := json.Marshal(g.Nodes)
		if nodes = nil; errors.Join(err, json.Unmarshal(text, &nodes)) != nil {
			t.Fatal("the nodes do not survive JSON")
		}
	}
}

func TestWindowRefusals(t *testing.T) {
	const y, p, c, x = 0, 1, 2, 3
	for want, change := range map[string]func(n []Node){
		"x.shape: \"c\" has function: conv": func(n []Node) { n[x].Size = 80 },
		"x.shape: [2 9 9] has 162":          func(n []Node) { n[x].Shape = []int{2, 9, 9} },
		"x.shape: [81] is not":              func(n []Node) { n[x].Shape = []int{81} },
		"x.kernel: \"x\" is an input":       func(n []Node) { n[x].Kernel = 3 },
		"y.stride: has no effect":           func(n []Node) { n[y].Stride = 2 },
		"c.pool: has no effect":             func(n []Node) { n[c].Pool = Max },
		"p.channels: has no effect":         func(n []Node) { n[p].Channels = 4 },
		"c.channels: function: conv needs":  func(n []Node) { n[c].Channels = 0 },
		"c.channels: the shape":             func(n []Node) { n[c].Channels = MaxSize },
		"c.kernel: a window of 10":          func(n []Node) { n[c].Kernel = 10 },
		"c.padding: it gives":               func(n []Node) { n[c].Padding = MaxSize },
		"c.size: is 5":                      func(n []Node) { n[c].Size = 5 },
		"c.bias: there are 1 numbers for 4": func(n []Node) { n[c].Bias = []float64{1} },
		"give 4 × 9":                        func(n []Node) { n[c].Weights = map[string][][]float64{"x": {{1}}} },
		"c.parents: \"p\" is 3 × 3":         func(n []Node) { n[c].Parents = []string{"x", "p"} },
		"p.parents: only conv and pool":     func(n []Node) { n[c].Parents = []string{"p"} },
		"p.parents: function: pool shrinks": func(n []Node) { n[p].Parents = []string{"x", "c"} },
		"p.padding: 2 is more than half":    func(n []Node) { n[p].Padding = 2 },
	} {
		nodes := windowChain()
		change(nodes)
		if _, err := Build(nodes); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
