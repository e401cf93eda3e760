package experiments

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

func init() {
	register("staleness",
		"Map where stale feedback makes a fixed rate unstable, beside the bound of a delayed linear node",
		stalenessMap, stalenessBoundary)
}

// delayedNode is the thesis's x → h → y. With y's answers d steps old, h's distance from equilibrium follows
//
//	u[t+1] = u[t] − rate·own·u[t] − rate·u[t−d]
//
// where own is the weight of h's own loss, which is never stale.
type delayedNode struct {
	allowed          runner.Staleness
	delay, rate, own float64
	tolerance        float64
	steps            int
}

// weakLoss is an own weight that moves the stability bound by about 0.1%.
const weakLoss = 1e-3

// delayBound is the rate below which u[t+1] = u[t] − rate·u[t−d] is stable.
func delayBound(d int) float64 { return 2 * math.Sin(math.Pi/float64(4*d+2)) }

func (n delayedNode) settle(ctx context.Context) *runner.Phase {
	e := must(Load("thesis"))
	e.Runtime, e.Simulation.Delay, e.Network.Nodes[1].LossWeight = "simulated", n.delay, n.own
	e.Inference.Schedule, e.Inference.Staleness, e.Inference.Steps = "async", n.allowed, n.steps
	e.Inference.Rate, e.Inference.Momentum, e.Inference.Tolerance = runner.Number(n.rate), 0, runner.Number(n.tolerance)
	return must(runner.Step(ctx, e))
}

func stalenessMap(ctx context.Context, r *study.Report) {
	const lowestRate, ratio = 0.04, 1.5
	allowances := []runner.Staleness{0, 1, 2, 4, 8, runner.Unbounded}
	allowedNames, delays := []string{"0", "1", "2", "4", "8", "∞"}, []float64{0, 1, 3, 8}
	var rates []float64
	var rateNames []string
	for rate := lowestRate; rate < 4; rate *= ratio {
		rates, rateNames = append(rates, rate), append(rateNames, fmt.Sprintf("%.2g", rate))
	}
	outcome := map[runner.Status]int{runner.Equilibrium: 0, runner.Diverged: 1, runner.StepLimit: 2}

	var panels []*study.Panel
	var asExpected, below, settledBelow, above, failedAbove int
	for _, delay := range delays {
		var columns []string
		var boundX, boundY []float64
		outcomes := make([][]int, len(allowances))
		for column, allowed := range allowances {
			occurred := 0
			for _, rate := range rates {
				phase := delayedNode{allowed, delay, rate, weakLoss, 1e-6, 4000}.settle(ctx)
				outcomes[column] = append(outcomes[column], outcome[phase.Status])
				occurred = max(occurred, *phase.MaxStaleness)
				// Just below the bound, the oscillation dies too slowly for the step limit.
				switch bound, settled := delayBound(*phase.MaxStaleness), phase.Status == runner.Equilibrium; {
				case rate < 0.8*bound:
					below, settledBelow = below+1, settledBelow+oneIf(settled)
				case rate > bound:
					above, failedAbove = above+1, failedAbove+oneIf(!settled)
				}
			}
			asExpected += oneIf(occurred == min(int(allowed), int(2*delay)))
			columns = append(columns, fmt.Sprintf("%s (%d)", allowedNames[column], occurred))
			row := math.Log(delayBound(occurred)/lowestRate) / math.Log(ratio)
			boundX, boundY = append(boundX, float64(column)-0.5, float64(column)+0.5), append(boundY, row, row)
		}
		panels = append(panels, study.NewPanel(fmt.Sprintf("Delay %g", delay), "staleness allowed (and real, d)", "rate").
			Map(columns, rateNames, []string{"settled", "diverged", "step limit"}, func(c, row int) int { return outcomes[c][row] }).
			Reference("bound", boundX, boundY))
	}
	r.All("real staleness is the lesser of the allowance and the round trip", asExpected, len(delays)*len(allowances))
	r.All("rates under 0.8 of the bound 2·sin(π/(4d+2)) settle", settledBelow, below)
	r.All("rates over the bound do not settle", failedAbove, above)
	r.Figure("staleness-map", panels...)
}

func stalenessBoundary(ctx context.Context, r *study.Report) {
	var staleness, weak, strong, theory []float64
	var worst float64
	for _, allowed := range []runner.Staleness{0, 1, 2, 3, 4, 6, 8, 12, 16} {
		limit, d := largestStableRate(ctx, allowed, weakLoss)
		strongLimit, _ := largestStableRate(ctx, allowed, 2)
		staleness, theory = append(staleness, float64(d)), append(theory, delayBound(d))
		weak, strong = append(weak, limit), append(strong, strongLimit)
		worst = max(worst, math.Abs(limit/delayBound(d)-1))
	}
	r.AtMost("the largest stable rate is the bound, for d from 0 to 16 (worst relative gap)", worst, 0.03)
	// |1 − 2·rate| + rate < 1 for every rate under 2/3, and that suffices for stability at any delay.
	r.AtLeast("a node whose own loss weighs twice its child's is stable up to rate 2/3 at every d", slices.Min(strong), 0.99*2/3)
	r.Figure("staleness-boundary", study.NewPanel("The largest stable rate", "real staleness d (steps)", "rate").LogY().RangeY(0.07, 2.5).
		Points("own loss weight 0.001", staleness, weak).LinePoints("own loss weight 2", staleness, strong).
		Reference("2·sin(π/(4d+2))", staleness, theory))
}

// largestStableRate bisects for the rate at which a long phase ends as far from equilibrium as it began. It also
// returns the staleness that occurred.
func largestStableRate(ctx context.Context, allowed runner.Staleness, own float64) (rate float64, d int) {
	low, high, startingResidual := 0.02, 4.0, 4+2*own
	for range 11 {
		rate = math.Sqrt(low * high)
		phase := delayedNode{allowed, 10, rate, own, 0, 500 * (int(allowed) + 1)}.settle(ctx)
		if phase.Status != runner.Diverged && phase.Residual < startingResidual {
			low, d = rate, *phase.MaxStaleness
		} else {
			high = rate
		}
	}
	return math.Sqrt(low * high), d
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
