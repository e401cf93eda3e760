package experiments

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("losses",
		"Train regression with outliers, classification and a mixed task under several output and hidden losses, beside bp",
		lossesOnOutliers, lossesOnClasses, lossesOnBoth)
}

// lossLearners are bp, and then pc with each hidden loss.
var lossLearners = []string{"bp", "squared", "huber", "log-cosh", "quartic"}

// quadraticLearners counts those ahead of quartic. It alone is flat at 0, so that a hidden node gives way to an error
// even under a large weight.
const quadraticLearners = 4

// lossTable holds one test score by output loss and learner.
type lossTable struct {
	losses []string
	values [][]float64
}

// compareLosses trains the graph x → h → outputs with each learner, and each loss on the first output.
func compareLosses(ctx context.Context, data runner.Data, epochs int, outputs []runner.Node, losses ...string) (accuracy, rmse lossTable) {
	accuracy, rmse = lossTable{losses, make([][]float64, len(losses))}, lossTable{losses, make([][]float64, len(losses))}
	for i, outputLoss := range losses {
		for _, learner := range lossLearners {
			e := runner.NewExperiment()
			e.Data, e.Inference.Schedule = data, "sync"
			e.Learning.Rate, e.Learning.Schedule, e.Learning.Epochs, e.Learning.Batch = 0.03, "cosine", epochs, 32
			hidden := runner.Node{Name: "h", Size: 16, Parents: []string{"x"}, Activation: "tanh", Loss: learner, LossWeight: 100}
			if learner == "bp" {
				e.Algorithm, hidden.Loss = "bp", ""
			}
			e.Network.Nodes = append([]runner.Node{{Name: "x"}, hidden}, outputs...)
			e.Network.Nodes[2].Loss = outputLoss
			result := must(finished(runner.Run(ctx, e, runner.Options{})))
			accuracy.values[i] = append(accuracy.values[i], result.Test.Accuracy)
			rmse.values[i] = append(rmse.values[i], result.Test.RMSE)
		}
	}
	return accuracy, rmse
}

func (t lossTable) all() []float64 { return slices.Concat(t.values...) }

// quadratic leaves out the quartic hidden loss.
func (t lossTable) quadratic() lossTable {
	kept := lossTable{losses: t.losses}
	for _, row := range t.values {
		kept.values = append(kept.values, row[:quadraticLearners])
	}
	return kept
}

// gap is the largest distance of pc from bp under the same output loss.
func (t lossTable) gap() (gap float64) {
	for _, row := range t.values {
		gap = max(gap, slices.Max(row)-row[0], row[0]-slices.Min(row))
	}
	return gap
}

func (t lossTable) panel(title string, low, high float64) *study.Panel {
	return study.NewPanel(title, "bp, or the hidden loss of pc", "output loss").
		Heat(lossLearners, t.losses, low, high, "%.3f", func(learner, loss int) float64 { return t.values[loss][learner] })
}

func lossesOnOutliers(ctx context.Context, r *study.Report) {
	random := rand.New(rand.NewPCG(1, 1))
	x := floats.Span(make([]float64, 256), -3, 3)
	y := valuesOf(func(x float64) float64 { return math.Sin(x) + 0.1*random.NormFloat64() }, x)
	for _, i := range random.Perm(len(y))[:len(y)/10] {
		y[i] += 6
	}
	between := floats.Span(make([]float64, 100), -2.9, 2.9)
	_, rmse := compareLosses(ctx, runner.Data{
		Inline:     map[string]runner.Rows{"x": columnOf(x), "y": columnOf(y)},
		InlineTest: map[string]runner.Rows{"x": columnOf(between), "y": columnOf(valuesOf(math.Sin, between))},
	}, 40, []runner.Node{{Name: "y", Parents: []string{"h"}}}, "squared", "huber", "log-cosh", "log(1+(a-b)^2)/2")
	usual := rmse.quadratic()
	r.AtMost("with outliers, robust output losses cut the squared loss's error, unless the hidden loss is quartic (worst ratio)",
		slices.Max(slices.Concat(usual.values[1:]...))/slices.Min(usual.values[0]), 0.5)
	r.AtMost("with outliers, pc matches bp under hidden losses that are quadratic near 0 (largest RMSE gap)", usual.gap(), 0.05)
	r.AtLeast("with outliers, pc departs from bp under a quartic hidden loss (largest RMSE gap)", rmse.gap(), 0.1)
	r.Figure("losses-outlier-data",
		study.NewPanel("A tenth of the targets are 6 too high", "x", "y").Points("training rows", x, y).Reference("sin x", x, valuesOf(math.Sin, x)))
	r.Figure("losses-outliers", rmse.panel("With outliers: RMSE against sin x", 0, 2))
}

func lossesOnClasses(ctx context.Context, r *study.Report) {
	accuracy, _ := compareLosses(ctx, runner.Data{Train: "digits"}, 5, []runner.Node{{Name: "y", Parents: []string{"h"}}},
		"cross-entropy", "binary-cross-entropy", "squared")
	r.AtLeast("every pair of losses learns the digits (least accuracy)", slices.Min(accuracy.all()), 0.85)
	r.AtMost("on digits, pc matches bp under every hidden loss (largest accuracy gap)", accuracy.gap(), 0.03)
	r.Figure("losses-classes", accuracy.panel("Accuracy on digits", 0.8, 1))
}

func lossesOnBoth(ctx context.Context, r *study.Report) {
	accuracy, rmse := compareLosses(ctx, runner.Data{Train: "iris", TestFraction: new(0.4)}, 60, []runner.Node{
		{Name: "width", Parents: []string{"h"}, Columns: []string{"petal_width_cm"}},
		{Name: "species", Parents: []string{"h"}, Columns: []string{"species"}},
	}, "squared", "huber", "log-cosh")
	r.AtLeast("one graph learns an iris's species (least accuracy)", slices.Min(accuracy.all()), 0.85)
	r.AtMost("and its petal width, which has a deviation of 0.76 cm (largest RMSE)", slices.Max(rmse.all()), 0.3)
	r.AtMost("on the mixed task, pc matches bp under every hidden loss (largest RMSE gap)", rmse.gap(), 0.02)
	r.Figure("losses-mixed", accuracy.panel("Iris: accuracy of the species", 0.8, 1), rmse.panel("Iris: RMSE of the petal width (cm)", 0, 0.76))
}
