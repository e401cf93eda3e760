package experiments

import (
	"context"
	"fmt"
	"os"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("depth",
		"Train 4 to 64 layers on two steps a layer: where plain pc fails, and what μPC, pc-alm and epc change",
		publishedDepth, deepTraining, deepSignal)
}

// fashionVariable names Fashion-MNIST for the study, as data.train would.
const fashionVariable = "SETTLE_FASHION_MNIST"

// depths count layers of weights.
var depths = []float64{4, 8, 16, 32, 64}

var depthColumns = floats.Span(make([]float64, len(depths)), 0, float64(len(depths)-1))

// deepNet is an algorithm on a chain of width 32, with Glorot's weights or under μPC.
type deepNet struct {
	algorithm string
	scaled    bool
}

var (
	plainBP, plainPC     = deepNet{"bp", false}, deepNet{"pc", false}
	scaledBP, scaledPC   = deepNet{"bp", true}, deepNet{"pc", true}
	scaledALM, scaledEPC = deepNet{"pc-alm", true}, deepNet{"epc", true}
)

func (d deepNet) String() string {
	if d.scaled {
		return "μPC " + d.algorithm
	}
	return "plain " + d.algorithm
}

// experiment has a budget of two lock-step steps for each layer.
func (d deepNet) experiment(depth float64) *runner.Experiment {
	e := runner.NewExperiment()
	e.Algorithm, e.Data.Train, e.Data.TestFraction = d.algorithm, "digits", new(0.4)
	net := &e.Network
	net.Hidden, net.Activation, net.Form = slices.Repeat([]int{32}, int(depth)-1), "tanh", "pre"
	net.Loss, net.HiddenLossWeight = "squared", 1
	e.Inference.Schedule, e.Inference.Tolerance, e.Inference.Steps = "sync", 0, 2*int(depth)
	e.Learning.Rate, e.Learning.Schedule, e.Learning.Batch, e.Learning.Epochs = 0.01, "cosine", 32, 1
	if d.scaled { // Its weights are about ten times as large.
		net.Scaling, e.Learning.Rate = "mupc", 0.1
	}
	return e
}

// percentRight is the test accuracy after training.
func percentRight(ctx context.Context, e *runner.Experiment) float64 {
	name := fmt.Sprintf("%s on %d layers", e.Algorithm, len(e.Network.Hidden)+1)
	return 100 * trained(ctx, name, e).Test.Accuracy
}

func deepTraining(ctx context.Context, r *study.Report) {
	panel := study.NewPanel("One epoch of digits, two steps a layer", "layers", "test accuracy (%)").NamesX(study.Labels(depths)...).RangeY(0, 100)
	accuracy := map[deepNet][]float64{}
	for _, d := range []deepNet{plainBP, plainPC, scaledBP, scaledPC, scaledALM, scaledEPC} {
		for _, depth := range depths {
			percent := percentRight(ctx, d.experiment(depth))
			accuracy[d] = append(accuracy[d], percent)
		}
		panel.LinePoints(d.String(), depthColumns, accuracy[d])
	}
	deepest := len(depths) - 1
	behind := func(d deepNet) []float64 {
		return floats.SubTo(make([]float64, len(depths)), accuracy[scaledBP], accuracy[d])
	}
	r.AtLeast("plain pc fails with depth (points lost from 4 to 64 layers)", accuracy[plainPC][0]-accuracy[plainPC][deepest], 20)
	r.AtLeast("so does plain bp: the network is at fault too (points lost)", accuracy[plainBP][0]-accuracy[plainBP][deepest], 20)
	r.AtLeast("under μPC, bp learns at every depth (lowest accuracy, %)", slices.Min(accuracy[scaledBP]), 80)
	r.AtLeast("μPC lifts pc at 64 layers (points)", accuracy[scaledPC][deepest]-accuracy[plainPC][deepest], 20)
	r.AtMost("under μPC, pc-alm keeps up with bp at every depth (most points behind)", slices.Max(behind(scaledALM)), 5)
	r.AtMost("so does epc, up to 16 layers (most points behind)", slices.Max(behind(scaledEPC)[:3]), 5)
	r.Figure("depth-accuracy", panel)
}

// firstLayer returns the first layer's gradient on one row, in float64, and the phase that gave it. Unless it is tight,
// the phase keeps to the budget.
func (d deepNet) firstLayer(ctx context.Context, depth float64, tight bool) ([]float64, *runner.Phase) {
	e := d.experiment(depth)
	e.Precision, e.Learning.Batch, e.Learning.Optimizer, e.Learning.Rate = "float64", 1, "sgd", 1
	if tight {
		e.Inference.Tolerance, e.Inference.Steps = 1e-7, 50_000
	}
	phase := must(runner.Step(ctx, e))
	return slices.Concat(phase.Nodes["h1"].Update.Weights["x"]...), phase
}

// deepSignal holds what reaches the first layer within the budget against what would, given time: pc's equilibrium
// for pc and epc, and bp's gradient for pc-alm.
func deepSignal(ctx context.Context, r *study.Report) {
	gaps := study.NewPanel("The first layer's gradient at the budget", "layers", "relative error").NamesX(study.Labels(depths)...).LogY()
	cost := study.NewPanel("The control: pc to a residual of 1e-7", "layers", "steps").NamesX(study.Labels(depths)...).LogY()
	limits, gap, steps := map[deepNet][][]float64{}, map[deepNet][]float64{}, map[deepNet][]float64{}
	settled := 0
	for _, d := range []deepNet{plainPC, scaledPC, scaledBP} {
		for _, depth := range depths {
			gradient, phase := d.firstLayer(ctx, depth, true)
			limits[d], steps[d] = append(limits[d], gradient), append(steps[d], float64(phase.Steps))
			settled += oneIf(d != scaledBP && phase.Status == runner.Equilibrium)
		}
	}
	for _, pair := range [][2]deepNet{{plainPC, plainPC}, {scaledPC, scaledPC}, {scaledALM, scaledBP}, {scaledEPC, scaledPC}} {
		d := pair[0]
		for i, limit := range limits[pair[1]] {
			gradient, _ := d.firstLayer(ctx, depths[i], false)
			gap[d] = append(gap[d], relativeGap(gradient, limit))
		}
		gaps.LinePoints(d.String(), depthColumns, gap[d])
	}
	deepest := len(depths) - 1
	r.All("the float64 control reaches a residual of 1e-7", settled, 2*len(depths))
	r.AtLeast("at 64 layers the budget leaves plain pc's first layer far from the control (relative error)", gap[plainPC][deepest], 0.5)
	r.AtLeast("μPC does not cure that (relative error)", gap[scaledPC][deepest], 0.5)
	r.AtMost("epc does, at every depth (largest relative error)", slices.Max(gap[scaledEPC]), 0.1)
	r.AtLeast("pc-alm is still short of its limit, bp's gradient, at 64 layers (relative error)", gap[scaledALM][deepest], 0.1)
	cost.LinePoints(plainPC.String(), depthColumns, steps[plainPC]).LinePoints(scaledPC.String(), depthColumns, steps[scaledPC]).
		Reference("the budget", depthColumns, floats.ScaleTo(make([]float64, len(depths)), 2, depths))
	r.Figure("depth-signal", gaps, cost)
}

// publishedDepth repeats the cell of Seely and Gould (2026) with 32 layers of 32, on their settings, if
// fashionVariable is set.
func publishedDepth(ctx context.Context, r *study.Report) {
	data := os.Getenv(fashionVariable)
	if data == "" {
		return
	}
	for _, cell := range []struct {
		deepNet
		published float64
	}{{scaledBP, 78.7}, {scaledPC, 68.1}, {scaledALM, 77.8}} {
		e := cell.experiment(32)
		e.Data, e.Network.Activation = runner.Data{Train: data, Normalize: "standard"}, "relu"
		e.Inference.Rate, e.Learning.Rate, e.Learning.Schedule, e.Learning.Batch = 0.236, 1e-3, "constant", 64
		e.Network.Adjust = map[string]runner.Node{"y": {Bias: runner.Bias{Off: true}}}
		for i := range e.Network.Hidden {
			e.Network.Adjust[fmt.Sprint("h", i+1)] = runner.Node{Bias: runner.Bias{Off: true}}
		}
		first := e.Network.Adjust["h1"]
		first.Activation = "identity" // Their first layer sees the pixels as they are.
		e.Network.Adjust["h1"] = first
		percent := percentRight(ctx, e)
		r.Near(fmt.Sprintf("Fashion-MNIST, 32 layers: %s is as published (%%)", cell.algorithm), percent, cell.published, 3)
	}
}
