package changes

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/settle-sim/settle/tensor"
)

const rows, units = 5, 9

var all = tensor.AllRows(nil, rows)

// endsAgree sends random changes in random grains, several entries at a time and with repeats.
func endsAgree[T tensor.Float](t *testing.T) {
	odd := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(-1), 1e-44, 3e38, -3e38, 1e300, 5e-324}
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		actual, told, heard := tensor.New[T](rows, units), tensor.New[T](rows, units), tensor.New[T](rows, units)
		var coder Coder[T]
		var code []byte
		const versions = 12
		for version, seen := uint32(1), uint32(0); version <= versions; version++ {
			for range rng.IntN(40) {
				actual.Data[rng.IntN(rows*units)] += T(math.Ldexp(rng.NormFloat64(), -rng.IntN(30)))
			}
			if seed%3 == 0 {
				actual.Data[rng.IntN(rows*units)] = T(odd[rng.IntN(len(odd))])
			}
			var grain Grain
			if version < versions {
				grain = Grain{Threshold: float64(rng.IntN(2)) / 100, Bits: rng.IntN(MostBits + 1)}
			}
			code = coder.Append(After(code, seen-min(seen, 1)), version, all, &told, &actual, grain)
			if version < versions && rng.IntN(2) == 0 {
				continue
			}
			if _, ok := coder.Apply(code, seen, &heard, nil); !ok || Differ(&heard, &told) {
				t.Fatalf("seed %d: the receiver has\n%v, and the sender believes\n%v", seed, heard.Data, told.Data)
			}
			seen = version
		}
		if Differ(&heard, &actual) {
			t.Fatalf("seed %d: an exact entry left a remainder", seed)
		}
	}
}

func TestBothEndsAgreeAndAnExactEntryLeavesNothing(t *testing.T) {
	endsAgree[float32](t)
	endsAgree[float64](t)
}

func TestEachBitHalvesTheRemainderAndCostsABitAUnit(t *testing.T) {
	const wide, overhead = 800, 8
	actual := tensor.New[float64](1, wide)
	for u := range actual.Data {
		actual.Data[u] = math.Sin(float64(u + 1))
	}
	for bits := 1; bits <= MostBits; bits++ {
		told := tensor.New[float64](1, wide)
		code := new(Coder[float64]).Append(nil, 1, tensor.Rows{0}, &told, &actual, Grain{Bits: bits})
		if extra := len(code) - bits*wide/8; extra < 0 || extra > overhead+1 {
			t.Errorf("%d bits take %d bytes", bits, len(code))
		}
		for u := range actual.Data {
			if left := math.Abs(actual.Data[u] - told.Data[u]); left > math.Ldexp(1.01, -bits) {
				t.Fatalf("%d bits leave %g", bits, left)
			}
		}
	}
}

func TestAThresholdLeavesOutSmallChanges(t *testing.T) {
	actual, told := tensor.New[float32](2, 3), tensor.New[float32](2, 3)
	copy(actual.Data, []float32{0.2, -0.5, 0.7, 0.1, 0, -0.4})
	new(Coder[float32]).Append(nil, 1, tensor.Rows{0, 1}, &told, &actual, Grain{Threshold: 0.5})
	if want := []float32{0, -0.5, 0.7, 0, 0, 0}; !slices.Equal(told.Data, want) {
		t.Errorf("sent %v, want %v", told.Data, want)
	}
}

func TestDamagedCodesNeverPanic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	actual, told, small := tensor.New[float32](rows, units), tensor.New[float32](rows, units), tensor.New[float32](rows-1, units)
	for i := range actual.Data {
		actual.Data[i] = rng.Float32()
	}
	var coder Coder[float32]
	code := coder.Append(nil, 1, all, &told, &actual, Grain{Bits: 3, Threshold: 0.2})
	if _, ok := coder.Apply(code, 0, &small, nil); ok {
		t.Error("a row beyond the matrix was accepted")
	}
	for cut := 1; cut < len(code); cut++ {
		if _, ok := coder.Apply(code[:cut], 0, &told, nil); ok {
			t.Errorf("%d of %d bytes were accepted", cut, len(code))
		}
	}
	code = coder.Append(code, 2, all, &told, &actual, Grain{})
	for range 20000 {
		damaged := slices.Clone(code)
		damaged[rng.IntN(len(code))], damaged[rng.IntN(len(code))] = byte(rng.Uint32()), byte(rng.Uint32())
		coder.Apply(damaged, 0, &told, nil)
	}
}
