package runner_test

import (
	"log"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/settle-sim/settle/actors/algorithm"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/netbuild/function"
	"github.com/settle-sim/settle/runner"
	"github.com/settle-sim/settle/tensor"
)

// precise is ½(π ε² − log π), with a learned log π for each unit.
type precise[T tensor.Float] struct {
	node.LossTerm[T]
	logPrecision []T
}

func (p *precise[T]) Compare(s *node.State[T], rows tensor.Rows) {
	p.LossTerm.Compare(s, rows)
	for _, r := range rows {
		for u, log := range p.logPrecision {
			s.Delta.Row(int(r))[u] *= T(math.Exp(float64(log)))
		}
	}
}

func (p *precise[T]) gradient(s *node.State[T], dst []T) {
	clear(dst)
	for r := range len(s.All) {
		for u, eps := range s.Own.Row(r) {
			dst[u] += (T(math.Exp(float64(p.logPrecision[u])))*eps*eps - 1) / 2
		}
	}
}

// eligible adds half of the last batch's gradient to this one's.
type eligible[T tensor.Float] struct {
	node.Hebbian[T]
	trace [][]T
}

func (l eligible[T]) Gradient(s *node.State[T], t function.Tile, dst []T) {
	l.Hebbian.Gradient(s, t, dst)
	for i, last := range l.trace[t.Array][t.From:t.To] {
		dst[i] += last / 2
	}
}

func (l eligible[T]) Learn(s *node.State[T], schedule float64) {
	l.Hebbian.Learn(s, schedule)
	for _, t := range s.Synapses.Tiles() {
		l.Hebbian.Gradient(s, t, l.trace[t.Array][t.From:t.To])
	}
}

func preciseParts[T tensor.Float](self *node.Self[T]) node.Parts[T] {
	term := new(precise[T])
	term.logPrecision = self.Synapses.AddParameter("log_precision", 0, term.gradient)
	return node.Parts[T]{Term: term, Learner: eligible[T]{trace: self.Synapses.KeepByParameter("trace")}}
}

func init() {
	if err := algorithm.Register(algorithm.Algorithm{Name: "precise", Parts32: preciseParts[float32], Parts64: preciseParts[float64]}); err != nil {
		log.Fatal(err)
	}
}

func TestARuleHasParametersAndStateOfItsOwn(t *testing.T) {
	noise, rng := []float64{0.2, 1, 3}, rand.New(rand.NewPCG(1, 0))
	rows := map[string]runner.Rows{}
	for range 2000 {
		x := rng.NormFloat64()
		rows["x"] = append(rows["x"], []float64{x})
		rows["y"] = append(rows["y"], []float64{x + noise[0]*rng.NormFloat64(), noise[1] * rng.NormFloat64(), noise[2]*rng.NormFloat64() - x})
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	build := func(overrides ...string) *runner.Network {
		e := runner.NewExperiment()
		e.Data.Inline = rows
		check(e.Override(append([]string{"algorithm=precise", "network.hidden=[]", "learning={rate: 0.02, epochs: 40}"}, overrides...)...))
		network, err := runner.Build(t.Context(), e)
		check(err)
		t.Cleanup(network.Close)
		return network
	}
	parameters := func(network *runner.Network) runner.Parameters {
		p, err := network.Parameters("y")
		check(err)
		return p
	}
	train := func(options runner.Options, overrides ...string) runner.Parameters {
		network := build(overrides...)
		_, err := network.Train(t.Context(), options)
		check(err)
		return parameters(network)
	}
	for _, split := range []string{"network.split=3", "network.split=1"} {
		dir := t.TempDir()
		want := train(runner.Options{}, split)
		for u, deviation := range noise {
			if got := math.Exp(-want.Other["log_precision"][0][u] / 2); math.Abs(got/deviation-1) > 0.1 {
				t.Errorf("%s: unit %d has learned a deviation of %v, want %v", split, u, got, deviation)
			}
		}
		train(runner.Options{Out: dir}, split, "learning.epochs=2")
		if got := train(runner.Options{Out: dir, Resume: true}, split); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: resumed, the parameters are %v, want %v", split, got, want)
		}
		if got := parameters(build(split, "network.load="+dir)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: loaded, the parameters are %v, want %v", split, got, want)
		}
	}
}
