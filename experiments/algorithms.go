package experiments

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("algorithms",
		"Train every algorithm on the digits at hidden weights 1 and 100: accuracy, cost, and angle to bp's update",
		compareAlgorithms)
}

// variant is an algorithm in lock-step at a fixed hidden weight, and otherwise at its defaults but for the overrides.
type variant struct {
	name      string
	overrides []string
	// onlyWeightOne says that it has no hidden weight but 1.
	onlyWeightOne bool
}

var variants = []variant{
	{name: "bp", overrides: []string{"algorithm=bp"}},
	{name: "pc"},
	{name: "pc-e", overrides: []string{"algorithm=pc-e"}},
	{name: "nudged pc", overrides: []string{"inference.beta=0.1"}},
	{name: "ipc", overrides: []string{"algorithm=ipc"}},
	{name: "z-il", overrides: []string{"algorithm=z-il"}, onlyWeightOne: true},
	{name: "fixed-prediction", overrides: []string{"algorithm=fixed-prediction"}},
	{name: "pc-alm", overrides: []string{"algorithm=pc-alm"}},
	{name: "epc", overrides: []string{"algorithm=epc", "inference.schedule=waves"}},
	{name: "eqprop", overrides: []string{"network.kind=energy", "algorithm=eqprop"}, onlyWeightOne: true},
	{name: "stdp", overrides: []string{"network.kind=energy", "algorithm=stdp"}, onlyWeightOne: true},
}

// measurement is how one variant performed at one hidden weight.
type measurement struct{ accuracy, steps, messages, seconds, angle float64 }

func (c variant) experiment(weight float64, more ...string) *runner.Experiment {
	e := must(Load("digits"))
	common := []string{"network.hidden=[32,32]", "learning.epochs=4", "inference.schedule=sync", fmt.Sprint("network.hidden_loss_weight=", weight)}
	check(e.Override(slices.Concat(common, c.overrides, more)...))
	return e
}

// firstUpdate lists the change of all weights on the first batch, under plain SGD. An energy network,
// which has no forward pass to backpropagate through, gives nil.
func (c variant) firstUpdate(ctx context.Context, weight float64) (all []float64) {
	e := c.experiment(weight, "precision=float64", "learning.optimizer=sgd")
	if e.Network.Kind == "energy" {
		return nil
	}
	e.Learning.Rate = 1e-4 // ipc's weights then hardly change on the way.
	phase := must(runner.Step(ctx, e))
	for _, edge := range [][2]string{{"x", "h1"}, {"h1", "h2"}, {"h2", "y"}} {
		all = append(all, slices.Concat(phase.Nodes[edge[1]].Update.Weights[edge[0]]...)...)
	}
	return all
}

func (c variant) measure(ctx context.Context, weight float64, backpropagated []float64) measurement {
	update := c.firstUpdate(ctx, weight)
	result := trained(ctx, fmt.Sprintf("%s at hidden weight %g", c.name, weight), c.experiment(weight))
	s := measurement{100 * result.Test.Accuracy, result.MeanSteps, float64(result.Messages), result.TrainSeconds, math.NaN()}
	if update != nil {
		s.angle = degreesApart(update, backpropagated)
	}
	return s
}

// degreesApart goes by the chord, since a cosine cannot resolve small angles.
func degreesApart(a, b []float64) float64 {
	unit := func(v []float64) []float64 { return floats.ScaleTo(make([]float64, len(v)), 1/floats.Norm(v, 2), v) }
	return 2 * math.Asin(floats.Distance(unit(a), unit(b), 2)/2) * 180 / math.Pi
}

func compareAlgorithms(ctx context.Context, r *study.Report) {
	backpropagated := variants[0].firstUpdate(ctx, 1)
	light, heavy := map[string]measurement{}, map[string]measurement{}
	for _, c := range variants {
		light[c.name] = c.measure(ctx, 1, backpropagated)
		if !c.onlyWeightOne {
			heavy[c.name] = c.measure(ctx, 100, backpropagated)
		}
	}
	lowest, widest := 100.0, 0.0
	for _, c := range variants {
		lowest = min(lowest, max(light[c.name].accuracy, heavy[c.name].accuracy))
	}
	for _, name := range []string{"pc", "pc-e", "epc"} {
		widest = max(widest, heavy[name].angle/light[name].angle)
	}
	r.AtLeast("every algorithm learns, at the better of its weights (lowest accuracy, %)", lowest, 85)
	r.AtMost("z-il's update is bp's (degrees)", light["z-il"].angle, 1e-9)
	r.AtMost("fixed-prediction's is too, up to its tolerance, at either weight (degrees)",
		max(light["fixed-prediction"].angle, heavy["fixed-prediction"].angle), 0.1)
	r.AtLeast("pc's at weight 1 is not (degrees)", light["pc"].angle, 5)
	r.AtMost("weight 100 turns pc, pc-e and epc toward bp (largest ratio of angles)", widest, 0.1)
	r.AtMost("pc-e and epc find pc's equilibrium at weight 1 (largest gap in angle, degrees)",
		max(math.Abs(light["pc-e"].angle-light["pc"].angle), math.Abs(light["epc"].angle-light["pc"].angle)), 0.5)
	r.AtMost("at weight 1, pc-alm's multipliers bring it nearer to bp than pc (ratio of angles)", light["pc-alm"].angle/light["pc"].angle, 0.5)
	r.Near("pc at weight 100 is as accurate as bp (%)", heavy["pc"].accuracy, heavy["bp"].accuracy, 1.5)
	drawMeasurements(r, light, heavy)
}

func drawMeasurements(r *study.Report, light, heavy map[string]measurement) {
	var names []string
	for _, c := range slices.Backward(variants) {
		names = append(names, c.name)
	}
	panel := func(title, unit string, measure func(measurement) float64) *study.Panel {
		p := study.NewPanel(title, unit, "").NamesY(names...)
		for i, measured := range []map[string]measurement{light, heavy} {
			var x, y []float64
			for row, name := range names {
				if s, ok := measured[name]; ok {
					x, y = append(x, measure(s)), append(y, float64(row)+0.12-0.24*float64(i))
				}
			}
			p.Points([]string{"hidden weight 1", "hidden weight 100"}[i], x, y)
		}
		return p
	}
	r.Figure("algorithms",
		panel("Test accuracy", "%", func(s measurement) float64 { return s.accuracy }),
		panel("Angle to bp's update", "degrees (less is drawn at 0.001)", func(s measurement) float64 { return max(s.angle, 1e-3) }).LogX(),
		panel("Steps", "per batch", func(s measurement) float64 { return s.steps }).LogX(),
		panel("Messages", "in the run", func(s measurement) float64 { return s.messages }).LogX(),
		panel("Time", "seconds of training", func(s measurement) float64 { return s.seconds }).LogX())
}
