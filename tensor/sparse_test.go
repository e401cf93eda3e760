package tensor

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomPattern gives each unit from least to most entries. A column may repeat, which the kernels allow.
func randomPattern(random *rand.Rand, units, inputs, least, most int) *Pattern {
	starts, columns := []int32{0}, []int32{}
	for range units {
		first := len(columns)
		for range least + random.IntN(most-least+1) {
			columns = append(columns, int32(random.IntN(inputs)))
		}
		slices.Sort(columns[first:])
		starts = append(starts, int32(len(columns)))
	}
	return new(NewPattern(starts, columns, inputs))
}

func (p *Pattern) eachEntry(visit func(entry, unit, column int)) {
	for u := range p.Units() {
		for e := p.Start(u); e < p.Start(u+1); e++ {
			visit(e, u, int(p.columns[e]))
		}
	}
}

func TestSparseProducts(t *testing.T) { everywhere(t, testSparse[float32], testSparse[float64]) }

func testSparse[T Float](t *testing.T) {
	random := seeded()
	for trial := range 150 {
		batch, units, inputs := 1+trial%70, 1+random.IntN(1+trial*2), 1+random.IntN(1+trial*2)
		p, rows := randomPattern(random, units, inputs, 0, trial%7), someRows(random, batch)
		w, a, d := flat[T](random, p.Len()), input[T](random, batch, inputs), input[T](random, batch, units)

		forward, back := strided[T](random, batch, units), strided[T](random, batch, inputs)
		init := []*Matrix[T]{nil, &forward.Matrix, &input[T](random, batch, units).Matrix}[random.IntN(3)]
		for _, r := range rows {
			sums, backSums := make([]float64, units), make([]float64, inputs)
			if init != nil {
				Convert(sums, init.Row(int(r)))
			}
			p.eachEntry(func(e, u, c int) {
				sums[u] += w.at(0, e) * a.at(int(r), c)
				backSums[c] += w.at(0, e) * d.at(int(r), u)
			})
			for u, sum := range sums {
				forward.expect(int(r), u, sum, 10)
			}
			for c, sum := range backSums {
				back.expect(int(r), c, sum, float64(10+p.Len()/inputs))
			}
		}
		SparseMul(rows, &forward.Matrix, &a.Matrix, p, w.Data, init)
		SparseMulBack(rows, &back.Matrix, &d.Matrix, p, w.Data)

		first := random.IntN(units)
		end := first + random.IntN(units-first+1)
		gradient := flat[T](random, p.Start(end)-p.Start(first))
		p.eachEntry(func(e, u, c int) {
			sum := 0.0
			for r := range batch {
				sum += d.at(r, u) * a.at(r, c)
			}
			if u >= first && u < end {
				gradient.expect(0, e-p.Start(first), sum, float64(4+batch*batch/4))
			}
		})
		SparseOuter(gradient.Data, &a.Matrix, &d.Matrix, p, first, end)
		verify(t, "the sparse products", forward, back, gradient, w, a, d)
	}
}

func TestSparseRowsAreIndependent(t *testing.T) {
	everywhere(t, testSparseRows[float32], testSparseRows[float64])
}

func testSparseRows[T Float](t *testing.T) {
	const batch, size = 45, 150
	random := seeded()
	p := randomPattern(random, size, size, 0, 30)
	w, a, bias := noise[T](random, p.Len()), strided[T](random, batch, size), newGuarded[T](random, batch, size, 0)
	products := func(rows Rows) [2]Matrix[T] {
		out := [2]Matrix[T]{New[T](batch, size), New[T](batch, size)}
		SparseMul(rows, &out[0], &a.Matrix, p, w, &bias.Matrix)
		SparseMulBack(rows, &out[1], &a.Matrix, p, w)
		return out
	}
	together := products(allRows(batch))
	transposed, reordered, back := p.Transposed(), make([]T, len(w)), New[T](batch, size)
	for e, place := range transposed.Places {
		reordered[place] = w[e]
	}
	SparseMul(allRows(batch), &back, &a.Matrix, &transposed.Pattern, reordered, nil)
	if !slices.Equal(back.Data, together[1].Data) {
		t.Error("the product with the transpose differs from the one without")
	}
	for trial := range 2 * batch {
		rows := someRows(random, batch)
		if trial < batch {
			rows = Rows{int32(trial)}
		}
		for i, apart := range products(rows) {
			for _, r := range rows {
				if !slices.Equal(apart.Row(int(r)), together[i].Row(int(r))) {
					t.Fatalf("product %d: row %d depends on the others in %v", i, r, rows)
				}
			}
		}
	}
}

func TestAPatternThatLeadsOutsideIsRefused(t *testing.T) {
	for _, bad := range [][2][]int32{{{0, 1}, {3}}, {{0, 1}, {-1}}, {{0, 2}, {0}}, {{0, 2, 1}, {0}}, {{-1, 1}, {0}}} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("starts %v and columns %v were accepted for 3 inputs", bad[0], bad[1])
				}
			}()
			NewPattern(bad[0], bad[1], 3)
		}()
	}
}

func BenchmarkSparse(b *testing.B) {
	for _, s := range [][3]int{{32, 10_000, 100}, {8, 10_000, 100}, {1, 10_000, 100}, {32, 10_000, 10}, {1, 1_000_000, 10}} {
		batch, size, degree := s[0], s[1], s[2]
		p, rows := randomPattern(seeded(), size, size, degree, degree), allRows(batch)
		w, gradient, a, dst := noise[float32](seeded(), p.Len()), make([]float32, p.Len()), filled[float32](batch, size), filled[float32](batch, size)
		measure := func(name string, run func()) {
			b.Run(fmt.Sprintf("%s/batch=%d/units=%d/degree=%d", name, batch, size, degree), func(b *testing.B) {
				for b.Loop() {
					run()
				}
			})
		}
		measure("forward", func() { SparseMul(rows, dst, a, p, w, nil) })
		measure("back", func() { SparseMulBack(rows, dst, a, p, w) })
		measure("gradient", func() { SparseOuter(gradient, a, dst, p, 0, size) })
	}
}
