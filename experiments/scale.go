package experiments

import (
	"context"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("scale",
		"Time, memory and messages up to 100,000 scalar actors, and up to a million neurons in blocks",
		scale, scalePopulations)
}

func scale(ctx context.Context, r *study.Report) {
	defer debug.SetGCPercent(debug.SetGCPercent(15)) // as settle run does for so many actors
	actors := []float64{100, 1000, 10_000, 100_000}
	var building, settling, bytes, messages []float64
	settled := 0
	for _, count := range actors {
		before := liveHeap()
		e := scalarLayers(int(count))
		began := time.Now()
		network := must(runner.Build(ctx, e))
		building, began = append(building, time.Since(began).Seconds()), time.Now()
		phase, err := network.Step(ctx)
		settling, bytes = append(settling, time.Since(began).Seconds()), append(bytes, (liveHeap()-before)/count)
		network.Close()
		check(err)
		if phase.Status == runner.Equilibrium && phase.Residual <= float64(e.Inference.Tolerance) && phase.Actors == int(count) {
			settled++
		}
		messages = append(messages, float64(phase.Messages)/count)
	}
	r.All("every size settles to 1e-3", settled, len(actors))
	r.AtMost("messages per actor at 100,000, over those at 1,000", messages[3]/messages[1], 1.5)
	r.AtMost("bytes per actor at 100,000, over those at 10,000", bytes[3]/bytes[2], 1.2)
	r.AtMost("MiB held by 100,000 actors and their result", bytes[3]*actors[3]/(1<<20), 960)
	r.Figure("scale",
		study.NewPanel("Time", "actors", "seconds").LogX().LogY().
			LinePoints("build", actors, building).LinePoints("settle and read out", actors, settling),
		study.NewPanel("Memory", "actors", "bytes per actor").LogX().RangeY(0, 1.2*slices.Max(bytes)).LinePoints("", actors, bytes),
		study.NewPanel("Messages", "actors", "messages per actor").LogX().RangeY(0, 1.2*slices.Max(messages)).LinePoints("", actors, messages))
}

// scalarLayers returns four equal layers of scalar nodes, the first and last clamped. Each node above the first has four
// random parents in the layer below, which makes three edges per actor.
func scalarLayers(actors int) *runner.Experiment {
	const layers, parents = 4, 4
	e, width, random := runner.NewExperiment(), actors/layers, rand.New(rand.NewPCG(1, 1))
	e.Inference.Schedule, e.Inference.Tolerance = "async", 1e-3
	e.Data.Inline, e.Network.Nodes = map[string]runner.Rows{}, make([]runner.Node, actors)
	for i := range e.Network.Nodes {
		node, layer := &e.Network.Nodes[i], i/width
		node.Name, node.Size = "n"+strconv.Itoa(i), 1
		if layer == 0 || layer == layers-1 {
			e.Data.Inline[node.Name] = runner.Rows{{2*random.Float64() - 1}}
		}
		for layer > 0 && len(node.Parents) < parents {
			if name := e.Network.Nodes[(layer-1)*width+random.IntN(width)].Name; !slices.Contains(node.Parents, name) {
				node.Parents, node.Activation = append(node.Parents, name), "tanh"
			}
		}
	}
	return e
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // Pools let go only in the second cycle.
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
