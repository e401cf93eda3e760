package loss

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/internal/registry"
	"github.com/settle-sim/settle/netbuild/activation"
	"github.com/settle-sim/settle/tensor"
)

// The named losses that are defined by formulas, written out as references.

// quartic is (a − b)⁴.
type quartic struct{}

func (quartic) Loss(a, b float64) float64 { e := a - b; return e * e * e * e }
func (quartic) Gradient(a, b float64) (da, db float64) {
	e := a - b
	return 4 * e * e * e, -4 * e * e * e
}

// huber is ½(a − b)² up to |a − b| = 1, and |a − b| − ½ beyond.
type huber struct{}

func (huber) Loss(a, b float64) float64 {
	return min(math.Abs(a-b), 1) * (math.Abs(a-b) - min(math.Abs(a-b), 1)/2)
}

func (huber) Gradient(a, b float64) (da, db float64) {
	da = max(-1, min(a-b, 1))
	return da, -da
}

// logCosh is log cosh(a − b).
type logCosh struct{}

func (logCosh) Loss(a, b float64) float64 { return math.Log(math.Cosh(a - b)) }

func (logCosh) Gradient(a, b float64) (da, db float64) {
	da = math.Tanh(a - b)
	return da, -da
}

func TestFormulaHeadsMatchPointwiseOnes(t *testing.T) {
	const units = piece/2 + 3
	rows := tensor.Rows{0, 1, 3}
	const other = "(a-b)^2*(a^2+b^2)"
	for name, reference := range map[string]Pointwise{"quartic": quartic{}, "huber": huber{}, "log-cosh": logCosh{}, other: Find(other)} {
		l, after := Find(name), activation.Find("identity")
		var results [2][]float64
		for i, head := range []Head[float64]{NewHead[float64](l, after, 2), &pointwiseHead[float64]{&Kind{Pointwise: reference, Mild: l.Mild}, 2, 1}} {
			b := Block[float64]{Prediction: activation.NewLayer[float64](after), Value: tensor.New[float64](4, units)}
			b.Resize(4, units, head)
			for k := range b.Value.Data {
				b.Value.Data[k], b.Drive.Data[k] = math.Sin(float64(k)), math.Cos(float64(k*k))
			}
			b.Prediction.Apply(rows, &b.Drive)
			head.Compare(rows, &b)
			head.Energies(rows, &b)
			byValue, byDrive := head.Curvature(rows, &b)
			results[i] = append(append(append(b.Scratch, byValue, byDrive), b.Own.Data...), b.Delta.Data...)
		}
		if !floats.EqualApprox(results[0], results[1], 1e-5) {
			t.Errorf("%s: got %v…, want %v…", name, results[0][:8], results[1][:8])
		}
	}
}

func TestParseTellsNamesFromFormulas(t *testing.T) {
	for text, want := range map[string]string{"sqared": `"squared"?`, "cross-entrpy": `"cross-entropy"?`, "a-c": "position 3"} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestRegister(t *testing.T) {
	for _, name := range []string{"huber", "a-b", "pi", ""} {
		if Register(name, huber{}) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
	original := named
	t.Cleanup(func() { named = original })
	named = registry.New("a loss", func(k *Kind) string { return k.Name })
	if err := Register("my-loss", quartic{}); err != nil || Find("my-loss").Loss(3, 1) != 16 {
		t.Errorf("my-loss is not the loss registered: %v", err)
	}
}

func BenchmarkFormulaHead(b *testing.B) {
	after, rows := activation.Find("tanh"), tensor.Rows{0, 1, 2, 3}
	head := NewHead[float32](Find("log(1+(a-b)^2)"), after, 1)
	block := Block[float32]{Prediction: activation.NewLayer[float32](after), Value: tensor.New[float32](4, 256)}
	block.Resize(4, 256, head)
	b.ReportAllocs()
	for b.Loop() {
		head.Compare(rows, &block)
		head.Curvature(rows, &block)
		head.Energies(rows, &block)
	}
}
