package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/settle-sim/settle/internal/score"
)

// drawnTable writes a CSV whose columns are c1, c2, ….
func drawnTable(t *testing.T, rows int, draw func(*rand.Rand) []float64) string {
	t.Helper()
	random := rand.New(rand.NewPCG(3, 4))
	var text strings.Builder
	for r := range rows {
		var names, cells []string
		for c, v := range draw(random) {
			names, cells = append(names, fmt.Sprint("c", c+1)), append(cells, fmt.Sprint(v))
		}
		if r == 0 {
			fmt.Fprintln(&text, strings.Join(names, ","))
		}
		fmt.Fprintln(&text, strings.Join(cells, ","))
	}
	return tableOf(t, text.String())
}

func tableOf(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "table.csv")
	return must(path, os.WriteFile(path, []byte(text), 0o600))
}

func flag(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

func moons(r *rand.Rand) []float64 {
	y, x := math.Sincos(math.Pi * r.Float64())
	upper := r.IntN(2) == 0
	if !upper {
		x, y = 1-x, 0.5-y
	}
	return []float64{x + 0.1*r.NormFloat64(), y + 0.1*r.NormFloat64(), flag(upper)}
}

func friedman(r *rand.Rand) (x []float64) {
	for range 10 {
		x = append(x, r.Float64())
	}
	return append(x, 10*math.Sin(math.Pi*x[0]*x[1])+20*(x[2]-0.5)*(x[2]-0.5)+10*x[3]+5*x[4]+0.5*r.NormFloat64())
}

func labels(r *rand.Rand) []float64 {
	a, b := r.NormFloat64(), r.NormFloat64()
	return []float64{a, b, flag(a > 0), flag(b > 0), flag(a > b)}
}

func noisyLine(r *rand.Rand) []float64 {
	a, b := r.NormFloat64(), r.NormFloat64()
	return []float64{a, b, 3*a + r.NormFloat64()}
}

func runWith(t *testing.T, overrides ...string) *Result {
	t.Helper()
	return must(start(t, overrides...).Train(t.Context(), Options{Out: t.TempDir()}))
}

func predictedText(t *testing.T, dir, data string) (string, *Model, error) {
	model := must(OpenModel(t.Context(), dir))
	t.Cleanup(model.Close)
	var text strings.Builder
	err := model.WriteCSV(t.Context(), &text, data)
	return text.String(), model, err
}

func TestDefaultsFitSmallTables(t *testing.T) {
	if testing.Short() {
		t.Skip("it trains three networks to the end")
	}
	if r := runWith(t, "data.train="+drawnTable(t, 1000, moons)); r.Test.Accuracy < 0.98 || !*r.Learned {
		t.Errorf("moons: %+v", r.Test)
	}
	if r := runWith(t, "data.train="+drawnTable(t, 2000, friedman)); r.Test.RMSE > 1 {
		t.Errorf("Friedman's function: %+v", r.Test)
	}
	if r := runWith(t, "algorithm=bp", "data.train=digits", "network={scaling: mupc, hidden: [32, 32, 32, 32, 32, 32, 32]}", "learning.epochs=10"); r.Test.Accuracy < 0.93 {
		t.Errorf("μPC: %+v", r.Test)
	}
}

func TestSeveralLabels(t *testing.T) {
	table := drawnTable(t, 500, labels)
	for _, loss := range []string{"binary-cross-entropy", ""} {
		r := runWith(t, "data.train="+table, "data.target=[c3,c4,c5]", "network.loss="+loss, "learning.epochs=10")
		if r.Test.Accuracy < 0.95 || r.Test.Loss < 0 || math.Abs(r.Baseline.Loss-3*math.Ln2) > 0.1 {
			t.Errorf("%q: %+v against %+v", loss, r.Test, r.Baseline)
		}
		text, _, err := predictedText(t, r.Out, tableOf(t, "c1,c2\n1,-1\n"))
		if err != nil || !strings.Contains(text, "probability_c3,probability_c4,probability_c5\n1,0,1,0.9") {
			t.Errorf("%q: predicted %s, %v", loss, text, err)
		}
	}
	e := NewExperiment()
	_, err := Build(t.Context(), must(e, e.Override("data.train="+table, "data.target=[c2,c3]", "network.loss=binary-cross-entropy")))
	if err == nil || !strings.Contains(err.Error(), `"c2"`) || !strings.Contains(err.Error(), "from 0 to 1") {
		t.Errorf("a target outside 0…1 gave %v", err)
	}
}

func TestBaselineByHand(t *testing.T) {
	const x = "x: [[1], [2], [3], [4]]"
	r := runWith(t, "data.inline={"+x+", y: [[1], [2], [6], [null]]}", "data.inline_test={x: [[1], [2]], y: [[0], [7]]}", "network.nodes.y.loss_weight=2")
	if b := r.Baseline; math.Abs(b.RMSE-math.Sqrt(12.5)) > 1e-12 || math.Abs(b.Loss-12.5) > 1e-12 { // The mean is 3.
		t.Errorf("got %+v", b)
	}
	r = runWith(t, "data.inline={"+x+", y: [[1, 0], [1, 0], [1, 0], [0, 1]]}")
	if b := r.Baseline; b.Accuracy != 0.75 || math.Abs(b.Loss+0.75*math.Log(0.75)+0.25*math.Log(0.25)) > 1e-12 {
		t.Errorf("got %+v", b)
	}
	if !bytes.Contains(contentOf(r.Out, "summary.json"), []byte(`"baseline"`)) {
		t.Error("the summary has no baseline")
	}
	reportWith(t, r.Out, "Baseline accuracy")
	if r := runWith(t, "data.inline={x: [[2]], y: [[4]]}"); r.Learned != nil {
		t.Error("a run was judged against a constant that cannot be beaten")
	}
}

func TestNoiseIsNotLearned(t *testing.T) {
	for _, target := range []func(*rand.Rand) float64{(*rand.Rand).NormFloat64, func(r *rand.Rand) float64 { return flag(r.IntN(2) == 0) }} {
		table := drawnTable(t, 400, func(r *rand.Rand) []float64 { return []float64{r.NormFloat64(), r.NormFloat64(), target(r)} })
		r := runWith(t, "data.train="+table, "algorithm=bp", "network.hidden=[8]")
		if r.Status != Finished || !r.Unlearned() || len(r.Warnings) != 1 {
			t.Errorf("got %+v", r)
		}
		if html := reportWith(t, r.Out, ">no better than a constant<"); strings.Contains(html, ">finished<") {
			t.Error("the report is green")
		}
	}
}

func TestAnyOneMeasureBeatsTheConstant(t *testing.T) {
	of := func(loss, accuracy float64) *Score {
		s := score.None()
		s.Loss, s.Accuracy = loss, accuracy
		return s
	}
	for name, c := range map[string]struct {
		model, constant *Score
		want            bool
	}{
		"overconfident":   {of(2, 0.9), of(0.69, 0.5), true},
		"a rare class":    {of(0.05, 0.98), of(0.1, 0.98), true},
		"lucky":           {of(0.685, 0.55), of(0.69, 0.5), false},
		"an unseen class": {of(5, 0.5), of(math.Inf(1), 0.5), false},
	} {
		if got := c.model.Beats(c.constant, 100); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestABlownUpLossDiverges(t *testing.T) {
	table := "data.train=" + drawnTable(t, 300, noisyLine)
	results := []*Result{must(Run(t.Context(), must(Load("testdata/collapse.yaml")), Options{Out: t.TempDir()}))}
	for _, more := range []string{"seed=0", "learning.epochs=10", "data.test_fraction=0"} {
		results = append(results, runWith(t, table, "learning.rate=10", "algorithm=bp", more))
	}
	for i, r := range results {
		if r.Status != Diverged || !strings.Contains(r.Divergence.Remedy, "lower learning.rate") {
			t.Errorf("%d: got %+v", i, r)
		}
		if _, err := os.Stat(filepath.Join(r.Out, "model.safetensors")); err == nil {
			t.Errorf("%d: the model was saved", i)
		}
	}
	far := runWith(t, "data.inline={x: [[1], [2]], y: [[1000], [1001]]}")
	wild := runWith(t, "data.inline={x: [[1], [2]], y: [[0], [2]]}", "data.inline_test={x: [[1e6], [2]], y: [[0], [2]]}")
	if far.Status != Finished || wild.Status != Finished {
		t.Errorf("a far start has %s, and a wild test row %s", far.Status, wild.Status)
	}
}

// overfits soon, with three batches to an epoch.
func overfits(t *testing.T) []string {
	return []string{
		"data.train=" + drawnTable(t, 70, noisyLine), "network={hidden: [16, 8], split: 5}", "inference.schedule=sync",
		"learning={rate: 0.05, batch: 16, patience: 3}",
	}
}

func TestPatienceKeepsTheBestEpoch(t *testing.T) {
	settings := overfits(t)
	n := start(t, settings...)
	var epochs []*Epoch
	r := must(n.Train(t.Context(), Options{Out: t.TempDir(), Progress: func(p Progress) {
		if p.Ended != nil {
			epochs = append(epochs, p.Ended)
		}
	}}))
	best := epochs[r.BestEpoch-1]
	if r.Status != Finished || r.Epochs != r.BestEpoch+3 || r.Test != best.Test || r.Samples != int64(48*r.Epochs) {
		t.Fatalf("got %+v", r)
	}
	if slices.ContainsFunc(epochs, func(e *Epoch) bool { return e.Validation.Loss < 0.99*best.Validation.Loss }) {
		t.Error("another epoch was better")
	}
	if now := must(n.Evaluate(t.Context())); now.RMSE != r.Test.RMSE || now.RMSE == epochs[r.Epochs-1].Test.RMSE {
		t.Errorf("the network is left with an RMSE of %v, and the result has %v", now.RMSE, r.Test.RMSE)
	}
	model, row := must(OpenModel(t.Context(), r.Out)), map[string]Rows{"x": {{1, 2}}}
	defer model.Close()
	if got, want := must(model.Predict(t.Context(), row)), must(n.Predict(t.Context(), row)); !reflect.DeepEqual(got, want) {
		t.Errorf("the saved model predicts %v, want %v", got, want)
	}
	expectResumable(t, must(Load(filepath.Join(r.Out, "experiment.yaml"))))

	longer := runWith(t, append(settings, "learning.patience=6")...)
	expectSameRun(t, must(Resume(t.Context(), r.Out, "learning.patience=6")), longer)
}

func TestInterruptionKeepsTheBestEpoch(t *testing.T) {
	settings := overfits(t)
	want := runWith(t, settings...)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	got := must(start(t, settings...).Train(ctx, Options{Out: t.TempDir(), Progress: func(p Progress) {
		if p.Ended != nil && p.Ended.Number == want.BestEpoch+1 {
			cancel()
		}
	}}))
	if got.Status != Interrupted || got.Test.RMSE != want.Test.RMSE || !bytes.Equal(contentOf(got.Out, "model.safetensors"), contentOf(want.Out, "model.safetensors")) {
		t.Errorf("got %+v, want the model of %+v", got, want)
	}
}

func TestTheBestEpochOutlastsALostWorker(t *testing.T) {
	settings := overfits(t)
	alone := start(t, settings...)
	want := must(alone.Train(t.Context(), Options{}))
	n, killed := start(t, append(settings, "workers=2")...), false
	got := must(n.Train(t.Context(), Options{Progress: func(p Progress) {
		switch {
		case p.Ended == nil || killed:
		case p.Ended.Number == want.BestEpoch:
			time.Sleep(afterEpoch) // so that the next epoch has a checkpoint
		case p.Ended.Number == want.BestEpoch+1:
			killed = must(true, n.workers.Processes[0].Process.Kill())
		}
	}}))
	if got.Restarts != 1 || got.BestEpoch != want.BestEpoch || !reflect.DeepEqual(must(n.Parameters("h1")), must(alone.Parameters("h1"))) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestGivenEpochsAreExact(t *testing.T) {
	settings := []string{"data.train=" + drawnTable(t, 70, noisyLine), "network.hidden=[8]", "algorithm=bp"}
	if r := runWith(t, append(settings, "learning.epochs=200")...); r.Epochs != 200 || r.BestEpoch != 0 || r.Validation != nil || r.Samples != 200*56 {
		t.Errorf("got %+v", r)
	}
	if r := runWith(t, append(settings, "learning.schedule=cosine")...); r.Epochs != 10 {
		t.Errorf("a cosine took %d epochs", r.Epochs)
	}
	stopped := runWith(t, settings...)
	file := contentOf(stopped.Out, "experiment.yaml")
	if r := must(Resume(t.Context(), stopped.Out, "learning.epochs=2")); r.Epochs != stopped.Epochs || !bytes.Equal(file, contentOf(r.Out, "experiment.yaml")) {
		t.Errorf("fewer epochs changed the run: %+v", r)
	}
	for _, epochs := range []int{stopped.Epochs + 100, stopped.Epochs + 400} {
		if r := must(Resume(t.Context(), stopped.Out, fmt.Sprint("learning.epochs=", epochs))); r.Epochs != epochs || r.Status != Finished {
			t.Errorf("asked for %d epochs, and got %+v", epochs, r)
		}
	}
}

func TestPatienceWatchesWhatThereIs(t *testing.T) {
	few := runWith(t, "data.train="+drawnTable(t, 8, noisyLine), "network.hidden=[]", "learning.rate=0.1")
	inline := runWith(t, append(slices.Clone(short), "network.hidden=[]", "learning.epochs=", "learning.patience=2")...)
	whole := runWith(t, "data.train=iris", "data.validation_fraction=0", "network.hidden=[]", "learning.patience=1", "learning.rate=0.5")
	for _, r := range []*Result{few, inline, whole} {
		if r.Status != Finished || r.Validation != nil || r.BestEpoch < 2 || r.Epochs == 1000 {
			t.Errorf("got %+v", r)
		}
	}
}

func TestPredictRefusesACellThatOverflows(t *testing.T) {
	r := runWith(t, "data.train="+drawnTable(t, 100, noisyLine), "learning.epochs=1", "network.hidden=[]", "network.nodes.y.weights={x: [[4, -4]]}")
	for _, cell := range []string{"2e38", "1e90"} {
		table := tableOf(t, "c1,c2\n"+strings.Repeat("1,1\n", 300)+"0,"+cell+"\n")
		text, model, err := predictedText(t, r.Out, table)
		for _, err := range []error{err, model.WriteCompletedCSV(t.Context(), io.Discard, table)} {
			if _, refused := errors.AsType[*InputError](err); !refused || !strings.Contains(err.Error(), "row 301") || !strings.Contains(err.Error(), `"c2"`) {
				t.Errorf("%s: got %v", cell, err)
			}
		}
		if strings.Contains(text, "Inf") {
			t.Errorf("%s: an infinity was written", cell)
		}
	}
	classes := start(t, "data.inline={x: [[1], [2]], y: [[1, 0], [0, 1]]}", "network.hidden=[]", "network.nodes.y.weights={x: [[4], [5]]}")
	if got, err := classes.Predict(t.Context(), map[string]Rows{"x": {{1}, {3e38}}}); err == nil || !strings.Contains(err.Error(), "row 2") {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestUnsettledAsynchronousPredictionsSayWhyTheyDiffer(t *testing.T) {
	for schedule, want := range map[string]bool{"{}": true, "{schedule: sync, staleness: 0}": false} {
		e := must(Load("testdata/simulated-energy.yaml"))
		r := must(Run(t.Context(), must(e, e.Override("inference="+schedule)), Options{Out: t.TempDir()}))
		_, model, err := predictedText(t, r.Out, "testdata/three-test.csv")
		for _, warnings := range [][]string{r.Warnings, must(model.Warnings(), err)} {
			if strings.Contains(fmt.Sprint(warnings), "timing of messages") != want {
				t.Errorf("%s: got %q", schedule, warnings)
			}
		}
	}
}

// With h = x + noise and y = (h, h) + noise, all of variance T, and the first y given, h has the variance T/2 about
// (x + y)/2, and the second y has 3T/2.
func TestFreeCellsAreSampled(t *testing.T) {
	const rows, steps, temperature = 100, 600, 0.5
	chain := []string{
		fmt.Sprintf("data.inline={x: [%s], y: [%s]}", strings.Repeat("[1],", rows), strings.Repeat("[3, null],", rows)), "data.task=regression",
		"network={hidden: [1], activation: identity, hidden_loss_weight: 1, adjust: {h1: {weights: {x: [[1]]}}, y: {weights: {h1: [[1], [1]]}}}}",
		fmt.Sprint("inference.steps=", steps),
	}
	for _, schedule := range []string{"sync", "async"} {
		n := start(t, append(chain, "inference.schedule="+schedule, fmt.Sprint("inference.temperature=", temperature))...)
		_, samples, err := n.Sample(t.Context())
		for _, want := range []struct {
			node           string
			unit           int
			mean, variance float64
		}{{"h1", 0, 2, temperature / 2}, {"y", 0, 3, 0}, {"y", 1, 2, 3 * temperature / 2}} {
			var values []float64
			for _, row := range slices.Concat(must(samples, err)[want.node][steps/4:]...) {
				values = append(values, row[want.unit])
			}
			if mean, variance := stat.MeanVariance(values, nil); math.Abs(mean-want.mean) > 0.1 || math.Abs(variance-want.variance) > 0.15*want.variance {
				t.Errorf("%s: got %v and %v, want %+v", schedule, mean, variance, want)
			}
		}
		c := must(n.Complete(t.Context(), map[string]Rows{"x": {{1}}, "y": {{3, math.NaN()}}}))
		if got := c.Values["y"][0][1]; math.Abs(got-2) > 0.01 {
			t.Errorf("%s: completed to %v, want 2 without noise", schedule, got)
		}
	}
	_, samples, err := start(t, append(chain, "inference.schedule=sync")...).Sample(t.Context())
	for k, h := range must(samples, err)["h1"] {
		if y := samples["y"][k][0]; y[0] != 3 || y[1] != h[0][0] {
			t.Errorf("without noise, step %d has h = %v and y = %v", k, h[0], y)
		}
	}
}
