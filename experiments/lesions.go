package experiments

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("lesions",
		"What survives pauses, cuts and the loss of nodes and edges, during inference and during learning",
		outagesWhileSettling, lesionsAfterLearning, lesionsWhileLearning)
}

// outagesWhileSettling strikes random chains at tick 5, for 200 ticks or for good.
func outagesWhileSettling(ctx context.Context, r *study.Report) {
	const networks, begins, ends = 20, 5, 205
	outages := []struct {
		runner.Incident
		undo string
	}{
		{runner.Incident{Do: "pause", Nodes: []string{"h2"}}, "return"},
		{runner.Incident{Do: "lesion", Nodes: []string{"h2"}}, "return"},
		{runner.Incident{Do: "cut", Between: []string{"h2", "h3"}}, "heal"},
		{runner.Incident{Do: "cut", Nodes: []string{"x", "h1"}}, "heal"},
	}
	var stalled, recovered int
	var gap, extraSteps float64
	for seed := range uint64(networks) {
		e := randomNetwork(seed, "tanh", 1, 0.5)
		e.Inference.Schedule, e.Inference.StepRule, e.Simulation.Delay = "async", "gentle", 1
		whole := must(runner.Step(ctx, e))
		for _, outage := range outages {
			begin, end := outage.Incident, outage.Incident
			begin.Tick, end.Tick, end.Do = begins, ends, outage.undo
			e.Simulation.Events = []runner.Incident{begin}
			stalled += oneIf(must(runner.Step(ctx, e)).Status == runner.Stalled)
			e.Simulation.Events = []runner.Incident{begin, end}
			healed := must(runner.Step(ctx, e))
			recovered += oneIf(healed.Status == runner.Equilibrium && *healed.SettledAt > ends)
			gap, extraSteps = max(gap, largestValueGap(healed, whole)), extraSteps+float64(healed.NodeSteps)/float64(whole.NodeSteps)
		}
	}
	phases := networks * len(outages)
	r.All("a pause, a lesion, a cut or a partition that strikes a phase and lasts ends it as stalled", stalled, phases)
	r.All("if it passes, the phase goes on to equilibrium", recovered, phases)
	r.AtMost("that is the undisturbed one (largest difference in a value)", gap, 1e-5)
	r.AtMost("and takes fewer steps than settling twice (mean factor over the undisturbed)", extraSteps/float64(phases), 2)
}

// The digits network has two hidden nodes, each of this many actors with this many units.
const lesionActors, lesionUnits = 8, 8

func lesionedDigits(seed uint64, epochs int, events ...runner.Incident) *runner.Experiment {
	const size = lesionActors * lesionUnits
	e := must(Load("digits"))
	e.Seed, e.Runtime, e.Inference.Schedule, e.Simulation.Events = seed, "simulated", "waves", events
	e.Network.Hidden, e.Network.Adjust = []int{size, size}, map[string]runner.Node{"h1": {Split: lesionUnits}, "h2": {Split: lesionUnits}}
	e.Learning.Epochs, e.Learning.Schedule, e.Learning.Rate = epochs, "constant", 3e-3
	return e
}

func actorOf(node string, i int) string {
	return fmt.Sprintf("%s[%d:%d]", node, i*lesionUnits, (i+1)*lesionUnits)
}

// damageKinds each list the lesions that take a share of something, and do the same to a copy of the weights.
var damageKinds = []struct {
	name   string
	pieces int
	lesion func(piece int) runner.Incident
	// loses reports whether the piece holds the weight from a unit of h1 to one of h2.
	loses func(piece, from, to int) bool
}{
	{"actors of h1", lesionActors,
		func(piece int) runner.Incident {
			return runner.Incident{Do: "lesion", Nodes: []string{actorOf("h1", piece)}}
		},
		func(piece, from, _ int) bool { return from/lesionUnits == piece }},
	{"links from h1 to h2", lesionActors * lesionActors,
		func(piece int) runner.Incident {
			return runner.Incident{Do: "lesion", Between: []string{actorOf("h1", piece/lesionActors), actorOf("h2", piece%lesionActors)}}
		},
		func(piece, from, to int) bool { return from/lesionUnits*lesionActors+to/lesionUnits == piece }},
}

// scoreWith scores e's network with the given parameters.
func scoreWith(ctx context.Context, e *runner.Experiment, parameters map[string]runner.Parameters) *runner.Score {
	n := must(runner.Build(ctx, e))
	defer n.Close()
	for name, p := range parameters {
		check(n.SetParameters(name, p))
	}
	return must(n.Evaluate(ctx))
}

// withZeros returns the parameters without the weights from h1 to h2 that are lost.
func withZeros(parameters map[string]runner.Parameters, lost func(from, to int) bool) map[string]runner.Parameters {
	var kept runner.Rows
	for to, row := range parameters["h2"].Weights["h1"] {
		kept = append(kept, slices.Clone(row))
		for from := range row {
			if lost(from, to) {
				kept[to][from] = 0
			}
		}
	}
	h2 := runner.Parameters{Weights: map[string]runner.Rows{"h1": kept}, Bias: parameters["h2"].Bias}
	return map[string]runner.Parameters{"h1": parameters["h1"], "h2": h2, "y": parameters["y"]}
}

func lesionsAfterLearning(ctx context.Context, r *study.Report) {
	const draws = 8
	n := must(runner.Build(ctx, lesionedDigits(0, 10)))
	defer n.Close()
	must(finished(n.Train(ctx, runner.Options{})))
	learned := map[string]runner.Parameters{"h1": must(n.Parameters("h1")), "h2": must(n.Parameters("h2")), "y": must(n.Parameters("y"))}

	percents := []float64{0, 12.5, 25, 50, 75, 100}
	panel := study.NewPanel("Digits, lesioned after learning", "lost (%)", "test accuracy (%)").RangeY(0, 100)
	curves, offControl, source := make([][]float64, len(damageKinds)), 0.0, rand.New(rand.NewPCG(0, 0))
	for k, kind := range damageKinds {
		for _, percent := range percents {
			var accuracies []float64
			for draw := range draws {
				lost := source.Perm(kind.pieces)[:int(percent/100*float64(kind.pieces))]
				var events []runner.Incident
				for _, piece := range lost {
					events = append(events, kind.lesion(piece))
				}
				score := scoreWith(ctx, lesionedDigits(0, 1, events...), learned)
				accuracies = append(accuracies, 100*score.Accuracy)
				if draw == 0 {
					control := scoreWith(ctx, lesionedDigits(0, 1), withZeros(learned, func(from, to int) bool {
						return slices.ContainsFunc(lost, func(piece int) bool { return kind.loses(piece, from, to) })
					}))
					offControl = max(offControl, math.Abs(score.Loss/control.Loss-1))
				}
			}
			curves[k] = append(curves[k], stat.Mean(accuracies, nil))
		}
		panel.LinePoints(kind.name, percents, curves[k])
	}
	actors, links := curves[0], curves[1]
	r.AtLeast("the whole network learns digits (test accuracy, %)", actors[0], 95)
	r.AtMost("control: a lesion scores as the same weights set to 0 do (largest relative gap in the loss)", offControl, 1e-5)
	r.AtMost("control: with nothing left between h1 and h2, it guesses (test accuracy, %)", max(actors[5], links[5]), 15)
	r.AtMost("losing a quarter of h1's actors, or of the links, costs under 10 points", actors[0]-min(actors[2], links[2]), 10)
	r.AtLeast("losing three quarters costs over 20 (the lesser loss)", actors[0]-max(actors[4], links[4]), 20)
	r.Figure("lesions-inference", panel)
}

func lesionsWhileLearning(ctx context.Context, r *study.Report) {
	const seeds, epochs, before, batchesPerEpoch = 2, 10, 5, 45
	const struck = before * batchesPerEpoch // the last batch of an epoch, so that its score shows the damage
	lost := []string{"h1[0:48]", "h2[0:32]"}
	courses := []struct {
		name   string
		events []runner.Incident
	}{
		{"whole", nil},
		{"lesioned from the start", []runner.Incident{{Do: "lesion", Nodes: lost}}},
		{"lesioned after 5 epochs", []runner.Incident{{Batch: struck, Do: "lesion", Nodes: lost}}},
		{"cut during epochs 6 and 7", []runner.Incident{
			{Batch: struck + 1, Do: "cut", Between: []string{"h1", "h2"}}, {Batch: struck + 1 + 2*batchesPerEpoch, Do: "heal", Between: []string{"h1", "h2"}},
		}},
	}
	panel := study.NewPanel("Digits, damaged while learning", "epoch", "test accuracy (%)")
	curves, numbers, stalled := make([][]float64, len(courses)), make([]float64, epochs), int64(0)
	for c, course := range courses {
		curves[c] = make([]float64, epochs)
		note := func(p runner.Progress) {
			if p.Ended != nil {
				numbers[p.Ended.Number-1] = float64(p.Ended.Number)
				curves[c][p.Ended.Number-1] += 100 * p.Ended.Test.Accuracy / seeds
			}
		}
		for seed := range uint64(seeds) {
			stalled += must(finished(runner.Run(ctx, lesionedDigits(seed, epochs, course.events...), runner.Options{Progress: note}))).StalledBatches
		}
		panel.LinePoints(course.name, numbers, curves[c])
	}
	whole, born, lesioned, cut, last := curves[0], curves[1], curves[2], curves[3], epochs-1
	r.AtLeast("losing three quarters of h1 and half of h2 at once costs over 20 points", whole[before-1]-lesioned[before-1], 20)
	r.AtLeast("five more epochs win most of that back (share)", (lesioned[last]-lesioned[before-1])/(whole[last]-lesioned[before-1]), 0.8)
	r.AtMost("control: it ends near a network that never had them (points apart)", math.Abs(lesioned[last]-born[last]), 2)
	r.Near("a cut stalls just the batches that it lasts (per run)", float64(stalled)/seeds, 2*batchesPerEpoch, 0)
	r.AtMost("and nothing is learned or forgotten meanwhile (change in points)", math.Abs(cut[before+1]-cut[before-1]), 0)
	r.AtMost("once healed, the run is only two epochs behind (points from the whole one then)", math.Abs(cut[last]-whole[last-2]), 1.5)
	r.Figure("lesions-learning", panel)
}
