package function

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats/scalar"

	"github.com/settle-sim/settle/internal/formula"
	"github.com/settle-sim/settle/tensor"
)

func sumOfFormulas(t *testing.T, size, parentSize int, phiText, psiText string) *Sum[float64] {
	t.Helper()
	phi, errPhi := formula.Parse(phiText, "a", "w")
	psi, errPsi := formula.Parse(psiText, "s", "b")
	if errPhi != nil || errPsi != nil {
		t.Fatal(errPhi, errPsi)
	}
	return NewSum[float64]([]Parent{{Name: "x", Size: parentSize}}, size, true, phi, psi)
}

func TestSumGradientsMatchFiniteDifferences(t *testing.T) {
	const size, wide = 3, tensor.TileSize/2 + 5 // so that a tile ends inside a row
	f, rows := sumOfFormulas(t, size, wide, "w*tanh(a-w)/50", "sin(s)*exp(b)"), tensor.Rows{0, 1}
	in := []tensor.Matrix[float64]{tensor.New[float64](2, wide)}
	drive, delta, feedback := tensor.New[float64](2, size), tensor.New[float64](2, size), tensor.New[float64](2, wide)
	for k, array := range append(f.Arrays(), in[0].Data, delta.Data) {
		for i := range array {
			array[i] = math.Sin(float64(1 + k + i*i))
		}
	}
	f.Begin(2, []bool{false})
	energy := func() (sum float64) {
		f.Forward(rows, &drive, in, true, nil)
		for i, d := range delta.Data {
			sum += d * drive.Data[i]
		}
		return sum
	}
	check := func(name string, at, got []float64) {
		for _, i := range []int{0, len(at) / 2, len(at) - 1} {
			old := at[i]
			want := fd.Derivative(func(x float64) float64 { at[i] = x; return energy() }, old, &fd.Settings{Formula: fd.Central})
			if at[i] = old; !scalar.EqualWithinAbsOrRel(got[i], want, 1e-7, 1e-6) {
				t.Errorf("%s %d: got %v, want %v", name, i, got[i], want)
			}
		}
		energy()
	}
	energy()
	f.Backward(rows, 0, &feedback, &delta, in, nil)
	check("value", in[0].Data, feedback.Data)
	for _, tile := range f.Tiles() {
		got := make([]float64, tile.To-tile.From)
		f.Gradient(tile, got, &delta, in)
		check(f.arrays[tile.Array].name, f.Arrays()[tile.Array][tile.From:tile.To], got)
	}
}

func TestSumGainIsTheSquaredNormOfALinearMap(t *testing.T) {
	f := sumOfFormulas(t, 2, 2, "w*a", "2*s+b")
	copy(f.Arrays()[0], []float64{1, -2, -2, 1})
	if got := f.Gain(0); math.Abs(got-36) > 1e-6 {
		t.Errorf("got %v, want 36", got)
	}
}
