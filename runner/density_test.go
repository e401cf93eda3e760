package runner

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func writeTable(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "table.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func buildFrom(t *testing.T, overrides ...string) (*Network, error) {
	t.Helper()
	e := NewExperiment()
	if err := e.Override(overrides...); err != nil {
		return nil, err
	}
	n, err := Build(t.Context(), e)
	if err == nil {
		t.Cleanup(n.Close)
	}
	return n, err
}

func TestOneGaussianMatchesTheClosedForm(t *testing.T) {
	for _, c := range []struct {
		scale     float64
		normalize string
	}{{1e-6, "standard"}, {1e7, "standard"}, {3, "unit"}} {
		random, text := rand.New(rand.NewPCG(1, 2)), "a\n"
		values := make([]float64, 200)
		for i := range values {
			values[i] = c.scale * (50 + random.ExpFloat64())
			text += fmt.Sprintln(values[i])
		}
		path := writeTable(t, text)
		n := must(buildFrom(t, "data.train="+path, "data.test="+path, "data.task=density", "data.normalize="+c.normalize,
			"network.nodes.y.components=1", "network.nodes.y.loss_weight=3"))
		got := must(n.Train(t.Context(), Options{})).Test
		var best distuv.Normal
		best.Mu, best.Sigma = stat.PopMeanStdDev(values, nil)
		if !(math.Abs(got.Loss-best.Entropy()) < 0.002) || got.LossKind != Likelihood {
			t.Errorf("%v: got %+v, want %g", c, got, best.Entropy())
		}
		peak := must(n.Predict(t.Context(), map[string]Rows{"x": {{best.Mu}}}))["y"][0][0]
		if !(math.Abs(peak/best.Prob(best.Mu)-1) < 0.03) {
			t.Errorf("%v: the peak density is %g, want %g", c, peak, best.Prob(best.Mu))
		}
	}
}

func TestDensityOfHiddenValuesIsAnEnergy(t *testing.T) {
	n := must(buildFrom(t, "data={train: iris, task: density, ignore: [species]}", "network.hidden=[3]", "learning={epochs: 5, rate: 0.02}"))
	before, result := must(n.Evaluate(t.Context())), must(n.Train(t.Context(), Options{}))
	if result.Test.LossKind != Energy || !(result.Test.Loss < before.Loss) || result.EquilibriumShare != 1 {
		t.Errorf("from %g to %+v in %+v", before.Loss, result.Test, result)
	}
}

const mixedGraph = `network.nodes=[{name: a, columns: [1]}, {name: x}, {name: kind, parents: [a], columns: [kind]},
 {name: price, parents: [x], columns: [price]}, {name: count, parents: [a], columns: [count], loss: huber}]`

func mixedTable(t *testing.T) string {
	text := "u,kind,v,price,count\n"
	for i := range 60 {
		text += fmt.Sprintf("%d,%s,%d,%d,%d\n", 100+i%2, []string{"even", "odd"}[i%2], i, 5000+1000*i, 3*(i%2))
	}
	return "data.train=" + writeTable(t, text)
}

func TestColumnsBindSeveralInputsAndOutputs(t *testing.T) {
	n := must(buildFrom(t, mixedTable(t), mixedGraph, "learning={rate: 0.1, schedule: cosine, epochs: 30}"))
	out := filepath.Join(t.TempDir(), "run")
	got := must(n.Train(t.Context(), Options{Out: out})).Test
	each := got.Outputs
	if got.Accuracy != 1 || !(each["price"].RMSE < 100 && each["count"].RMSE < 0.05) || !math.IsNaN(each["kind"].RMSE) ||
		math.Abs(got.Loss-each["kind"].Loss-each["price"].Loss-each["count"].Loss) > 1e-12 {
		t.Errorf("got %+v, with %+v and %+v", got, each["price"], each["count"])
	}
	p := must(n.Predict(t.Context(), map[string]Rows{"a": {{101}}, "x": {{10}}}))
	if !(math.Abs(p["price"][0][0]-15000) < 100 && p["kind"][0][1] > 0.9) || n.ClassesOf("kind")[1] != "odd" {
		t.Errorf("got %v", p)
	}
	if again := must(Run(t.Context(), must(Load(filepath.Join(out, "experiment.yaml"))), Options{})).Test; again.Loss != got.Loss {
		t.Errorf("the resolved experiment gives %g, not %g", again.Loss, got.Loss)
	}
}

func TestBadColumnsAndDensities(t *testing.T) {
	mixed, density := mixedTable(t), "data={train: iris, task: density, ignore: [5]}"
	for want, overrides := range map[string][]string{
		"network.nodes.a.columns: ":      {mixed, mixedGraph, "network.nodes.a.columns=[w]"},
		"is empty":                       {mixed, mixedGraph, "network.nodes.a.columns=[]"},
		"data.target: has no effect":     {mixed, mixedGraph, "data.target=price"},
		"a density has no target":        {mixed, mixedGraph, "data.task=density"},
		"has no effect on data.inline":   {"data.inline={x: [[1]], y: [[1]]}", "network.nodes.y.columns=[a]"},
		"has no density":                 {"data={train: digits, task: density}"},
		"components: 0 is out of range":  {density, "network.nodes.y.components=0"},
		"components: -1 is out of range": {density, "network.nodes.y.components=-1"},
		"a density is one number":        {density, "network.nodes.y.size=2"},
	} {
		_, err := buildFrom(t, overrides...)
		if _, ok := errors.AsType[*InputError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
