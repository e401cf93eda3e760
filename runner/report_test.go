package runner

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/settle-sim/settle/internal/report"
	"github.com/settle-sim/settle/internal/report/runpage"
)

func reportedNetwork(t *testing.T, settings string) *Network {
	t.Helper()
	e := NewExperiment()
	if err := e.Override(strings.Fields("data.train=iris network.hidden=[6] learning.epochs=3 learning.rate=0.03 " + settings)...); err != nil {
		t.Fatal(err)
	}
	n, err := Build(t.Context(), e)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Close)
	return n
}

func reportWith(t *testing.T, dir string, parts ...string) string {
	t.Helper()
	html, err := os.ReadFile(filepath.Join(dir, report.File))
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range parts {
		if !strings.Contains(string(html), part) {
			t.Errorf("the report lacks %q", part)
		}
	}
	return string(html)
}

func TestReportChangesNothing(t *testing.T) {
	for _, settings := range []string{
		"inference.schedule=sync", "algorithm=bp", "algorithm=pc-e inference.schedule=sync", "network.kind=energy algorithm=eqprop inference.schedule=sync",
		"inference.schedule=sync inference.temperature=0.01 inference.steps=10", "runtime=simulated simulation.jitter=2 simulation.drop=0.1",
	} {
		var phases [2]*Phase
		for i, dir := range []string{"", t.TempDir()} {
			n := reportedNetwork(t, settings)
			_, err := n.Train(t.Context(), Options{Out: dir})
			if err == nil {
				phases[i], err = n.Step(t.Context())
			}
			if err != nil {
				t.Fatal(settings, err)
			}
		}
		if !reflect.DeepEqual(phases[0], phases[1]) {
			t.Errorf("%s: the phase after training has energy %v without a report, and %v with", settings, phases[0].Energy, phases[1].Energy)
		}
	}
}

func TestReportKeepsTheObserver(t *testing.T) {
	var heard [2][]Event
	for i, dir := range []string{"", t.TempDir()} {
		n := reportedNetwork(t, "runtime=simulated simulation.delay=1")
		n.Observe(func(e Event) { heard[i] = append(heard[i], e) })
		if _, err := n.Train(t.Context(), Options{Out: dir}); err != nil {
			t.Fatal(err)
		}
		if dir != "" {
			reportWith(t, dir, `"messages":[[`)
		}
	}
	if len(heard[0]) == 0 || !reflect.DeepEqual(heard[0], heard[1]) {
		t.Errorf("heard %d events without a report, and %d others with", len(heard[0]), len(heard[1]))
	}
}

func TestConfusionMatrixAgreesWithTheScore(t *testing.T) {
	dir, n := t.TempDir(), reportedNetwork(t, "data.validation_fraction=0.3")
	result, err := n.Train(t.Context(), Options{Out: dir})
	if err != nil {
		t.Fatal(err)
	}
	var all, right float64
	for _, cell := range regexp.MustCompile(`<td class="s\d( right)?">(\d+)`).FindAllStringSubmatch(reportWith(t, dir, "versicolor"), -1) {
		count, _ := strconv.ParseFloat(cell[2], 64)
		if all += count; cell[1] != "" {
			right += count
		}
	}
	if int(all) != n.test.len || right/all != result.Test.Accuracy {
		t.Errorf("%v of %v are right, but the accuracy on %d rows is %v", right, all, n.test.len, result.Test.Accuracy)
	}
}

func TestResidualsAgreeWithTheScore(t *testing.T) {
	n := reportedNetwork(t, "data.target=1 data.ignore=[5]")
	fit := runpage.NewFit("test", n.test.len)
	score, err := n.evaluate(t.Context(), &n.test, fit)
	if err != nil {
		t.Fatal(err)
	}
	var squares float64
	for _, miss := range fit.Section().Blocks[1].(report.Chart).Series[0].Y {
		squares += miss * miss
	}
	if rmse := math.Sqrt(squares / float64(n.test.len)); math.Abs(rmse-score.RMSE) > 1e-9 {
		t.Errorf("the residuals give %v, and the score is %v", rmse, score.RMSE)
	}
}

func TestReportHoweverARunEnds(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := reportedNetwork(t, "").Train(ctx, Options{Out: dir, Progress: func(p Progress) {
		if p.Ended != nil {
			cancel()
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	reportWith(t, dir, ">interrupted<", "1 of 3", "Confusion matrix", `"messages":[[`)
	for range 2 { // The second has nothing left to train.
		if _, err := Resume(t.Context(), dir); err != nil {
			t.Fatal(err)
		}
		html := reportWith(t, dir, ">finished<", "3 of 3", "Confusion matrix", `"messages":[[`)
		if curve := regexp.MustCompile(`points="([^"]*)"`).FindStringSubmatch(html)[1]; len(strings.Fields(curve)) != 3 {
			t.Errorf("the curve of 3 epochs is %q", curve)
		}
	}
	dir = t.TempDir()
	if _, err := reportedNetwork(t, "inference.rate=1000").Train(t.Context(), Options{Out: dir}); err != nil {
		t.Fatal(err)
	}
	reportWith(t, dir, ">diverged<", "lower inference.rate", `"messages":[[`)
}

func TestLargePhasesGiveSmallReports(t *testing.T) {
	for settings, part := range map[string]string{
		"inference.tolerance=0 inference.steps=3000":                           "A sample of",
		"inference.steps=3 network.hidden=[2" + strings.Repeat(",2", 99) + "]": `"detail":"10 nodes"`,
		"inference.steps=3 network.split=2":                                    `"name":"h1","detail":"6 units"`,
	} {
		dir := t.TempDir()
		if _, err := reportedNetwork(t, settings).StepTo(t.Context(), dir); err != nil {
			t.Fatal(err)
		}
		if size := len(reportWith(t, dir, part)); size > 400_000 {
			t.Errorf("%.50s: %d bytes", settings, size)
		}
	}
}
