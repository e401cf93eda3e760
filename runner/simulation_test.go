package runner

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// simulatedOf is a chain x → h1 → h2 → y with batches of three rows.
func simulatedOf(overrides ...string) *Experiment {
	return experimentOf(slices.Concat([]string{
		"runtime=simulated", "precision=float64", "network={hidden: [4, 4], activation: tanh, hidden_loss_weight: 1}",
		"inference={schedule: async, steps: 2000, tolerance: 1e-9}",
	}, overrides)...)
}

func simulatedStep(t *testing.T, overrides ...string) *Phase {
	t.Helper()
	return must(Step(t.Context(), simulatedOf(overrides...)))
}

func valueGap(a, b *Phase) (gap float64) {
	for name, node := range a.Nodes {
		others := slices.Concat(b.Nodes[name].Value...)
		for i, v := range slices.Concat(node.Value...) {
			gap = max(gap, math.Abs(v-others[i]))
		}
	}
	return gap
}

func TestAStepTakesATickUnderEachSchedule(t *testing.T) {
	for _, schedule := range []string{"sync", "async"} {
		for _, tolerance := range []string{"0", "1e-30"} {
			p := simulatedStep(t, "network.hidden=[4, 4, 4, 4]", "inference.rate=1e-3", "inference.steps=1000",
				"inference.schedule="+schedule, "inference.tolerance="+tolerance)
			if *p.Ticks < 1000 || *p.Ticks > 1010 {
				t.Errorf("%s at tolerance %s: 1,000 steps took %v ticks", schedule, tolerance, *p.Ticks)
			}
		}
	}
}

func TestTimesFollowFromTheLinks(t *testing.T) {
	// h1 alone steps. Each of its 10 steps follows a value of 48 + 3·(4 + 4·8) = 156 bytes, and feedback as large.
	base := []string{"network.hidden=[4]", "inference={rate: 0.01, tolerance: 0, steps: 10}"}
	for conditions, want := range map[string]float64{
		"simulation={}": 10,
		"simulation.slow={h1: 3, 'h*': 7, '*': 0.5}":                                               10*3 + 10*0.5,
		"simulation.edges=[{from: y, to: h1, delay: 4}]":                                           10 * (1 + 4),
		"simulation.edges=[{between: [y, 'h?'], delay: 4}]":                                        10 * (1 + 8),
		"simulation.edges=[{from: h1, to: y, bandwidth: 78}]":                                      10 * (1 + 2),
		"simulation.events=[{tick: 2.5, do: pause, nodes: h1}, {tick: 50, do: return, nodes: h1}]": 50 + 7,
	} {
		if got := *simulatedStep(t, append(base, conditions)...).SettledAt; got != want {
			t.Errorf("%s settled at %v, want %v", conditions, got, want)
		}
	}
	// The start takes 5 ticks, and so does x's value. After the last step a value, its answer, Done, Poll and Report follow.
	if p := simulatedStep(t, append(base, "simulation.delay=5")...); *p.SettledAt != 10+10*11 || *p.Ticks < *p.SettledAt+25 {
		t.Errorf("with delays the phase settled at %v, and ended at %v", *p.SettledAt, *p.Ticks)
	}
}

func TestTrafficIsCountedOnEveryHost(t *testing.T) {
	for _, host := range []string{"runtime=simulated", "runtime=live", "workers=2"} {
		p := must(Step(t.Context(), experimentOf(host, "network={hidden: [4], split: 2}", "inference={rate: 1e-3, tolerance: 0, steps: 10}")))
		var sum EdgeTraffic
		for _, edge := range p.Edges {
			sum.Messages, sum.Bytes = sum.Messages+edge.Messages, sum.Bytes+edge.Bytes
			// Beside headers, each of h1's two actors sends its first value and ten more, of 3 rows of 2 float32.
			if rows := edge.Bytes - 48*edge.Messages; edge.From == "h1" && edge.To == "y" && rows != 2*11*3*(4+2*4) {
				t.Errorf("%s: h1 sent y %d bytes of rows", host, rows)
			}
		}
		if len(p.Edges) != 4 || sum.Messages != p.Messages || sum.Bytes != p.Bytes {
			t.Errorf("%s: %d messages and %d bytes, but by edge %v", host, p.Messages, p.Bytes, p.Edges)
		}
	}
}

func TestMetricsAddUpToTheResult(t *testing.T) {
	r := must(Run(t.Context(), simulatedOf("simulation.delay=1"), Options{Out: t.TempDir()}))
	table := must(csv.NewReader(strings.NewReader(string(contentOf(r.Out, "metrics.csv")))).ReadAll())
	for column, want := range map[string]float64{
		"messages": float64(r.Messages), "bytes": float64(r.Bytes), "ticks": *r.Ticks, "settled_at": *r.SettledAt, "bytes:x>h1": float64(r.Edges[0].Bytes),
	} {
		sum := 0.0
		for _, row := range table[1:] {
			sum += must(strconv.ParseFloat(row[slices.Index(table[0], column)], 64))
		}
		if sum != want || want == 0 {
			t.Errorf("the column %s adds up to %v, want %v", column, sum, want)
		}
	}
}

func TestResultsNameTheStepRule(t *testing.T) {
	for settings, want := range map[string]string{
		"seed=0": "secant", "inference.schedule=sync": "nesterov", "inference.schedule=waves": "spectral", "inference.staleness=1": "safe",
		"simulation.order=random": "gentle", "inference.rate=0.1": "fixed", "algorithm=pc-e": "safe", "algorithm=bp": "",
	} {
		if got := simulatedStep(t, settings).StepRule; got != want {
			t.Errorf("%s: the rule is %q, want %q", settings, got, want)
		}
	}
	// Under one rule and without delays, neither the schedule nor an allowance that goes unused changes the work much.
	lockStep := simulatedStep(t, "inference.step_rule=safe", "inference.schedule=sync")
	if free := simulatedStep(t, "inference.step_rule=safe"); free.StepRule != "safe" || math.Abs(float64(free.Steps)/float64(lockStep.Steps)-1) > 0.2 {
		t.Errorf("async took %d steps by %s, and lock-step %d", free.Steps, free.StepRule, lockStep.Steps)
	}
}

func TestOrdersLetOneActorStepAtATime(t *testing.T) {
	natural := simulatedStep(t, "network.split=1", "inference.rate=0.2")
	for _, order := range []string{"random", "residual"} {
		n := must(Build(t.Context(), simulatedOf("network.split=1", "inference.rate=0.2", "simulation.order="+order)))
		defer n.Close()
		var first []float64
		stepped := map[int]bool{}
		n.Observe(func(e Event) {
			if e.Kind == Stepped && len(first) < 4 {
				first, stepped[e.Actor.ID] = append(first, e.Residual), true
			}
		})
		p := must(n.Step(t.Context()))
		if *p.SettledAt != float64(p.NodeSteps) || valueGap(p, natural) > 1e-7 {
			t.Errorf("%s: %d steps took %v ticks, and ended %g from the natural order's state", order, p.NodeSteps, *p.SettledAt, valueGap(p, natural))
		}
		// From a forward start only h2 has residuals, so the first step has the largest of a phase without steps.
		if start := simulatedStep(t, "inference.steps=0"); order == "residual" && math.Abs(first[0]-start.Residual) > 1e-12 {
			t.Errorf("the first step was at a residual of %v, and the largest is %v", first[0], start.Residual)
		}
	}
}

func TestAPhaseThatCannotFinishSaysWhy(t *testing.T) {
	whole := simulatedStep(t)
	for event, why := range map[string]string{
		"do: pause, nodes: h2":          "node h2 is paused",
		"do: lesion, nodes: h1":         "node h1 was lesioned",
		"do: cut, between: [h2, y]":     "between h2 and y is cut",
		"do: cut, nodes: [x, h1]":       "between h1 and h2 is cut",
		"do: lesion, between: [h1, h2]": "between h1 and h2 was lesioned",
	} {
		for _, drop := range []string{"simulation.drop=0", "simulation.drop=0.5"} {
			if p := simulatedStep(t, drop, "simulation.events=[{tick: 3, "+event+"}]"); p.Status != Stalled || !strings.Contains(p.Warning, why) {
				t.Errorf("%s ended as %s: %s", event, p.Status, p.Warning)
			}
			undone := strings.NewReplacer("pause", "return", "lesion", "return", "cut", "heal").Replace(event)
			p := simulatedStep(t, drop, fmt.Sprintf("simulation.events=[{tick: 1e9, %s}, {tick: 3, %s}]", undone, event))
			if p.Status != Equilibrium || *p.SettledAt < 1e9 || *p.SettledAt > 1e9+1e5 || valueGap(p, whole) > 1e-7 {
				t.Errorf("%s, once undone, ended as %s at %v, %g from the equilibrium", event, p.Status, *p.SettledAt, valueGap(p, whole))
			}
		}
	}
}

func TestALesionedEdgeIsOneWithoutWeights(t *testing.T) {
	graph := "network={hidden: null, nodes: [{name: x}, {name: h1, size: 2, parents: [x]}, " +
		"{name: h2, size: 1, parents: [x, h1], weights: {h1: [[%d, %[1]d]]}}, {name: y, parents: [h1, h2]}]}"
	for _, schedule := range []string{"inference.schedule=async", "inference.schedule=sync", "inference.schedule=waves"} {
		got := simulatedStep(t, schedule, fmt.Sprintf(graph, 1), "simulation.events=[{do: lesion, between: [h1, h2]}]")
		if want := simulatedStep(t, schedule, fmt.Sprintf(graph, 0)); got.Status != Lesioned || valueGap(got, want) > 1e-7 {
			t.Errorf("%s ended as %s, %g from the network without those weights", schedule, got.Status, valueGap(got, want))
		}
	}
}

func TestALesionedNodeKeepsItsWeights(t *testing.T) {
	for _, algorithm := range []string{"algorithm=pc", "algorithm=ipc", "algorithm=bp"} {
		n := must(Build(t.Context(), simulatedOf(algorithm, "inference.tolerance=null", "inference.steps=null", "learning.weight_decay=0.1",
			"simulation.events=[{do: lesion, nodes: h1}]")))
		defer n.Close()
		h1, h2 := must(n.Parameters("h1")), must(n.Parameters("h2"))
		must(n.Train(t.Context(), Options{}))
		if !reflect.DeepEqual(h1, must(n.Parameters("h1"))) || reflect.DeepEqual(h2, must(n.Parameters("h2"))) {
			t.Errorf("%s: want h2 to learn, and h1 not", algorithm)
		}
	}
}

func TestEventsResumeExactly(t *testing.T) {
	e := simulatedOf("inference.tolerance=1e-3", "network.split=2", "inference.init=carry", `simulation={
		delay: {distribution: pareto, mean: 2, shape: 1.5}, bandwidth: 50, drop: 0.1, slow: {'h*': {distribution: log-normal, mean: 1}},
		edges: [{from: y, to: 'h2[0:2]', delay: {distribution: exponential, mean: 3}}],
		events: [{tick: 700, do: lesion, nodes: 'h1[0:2]'}, {batch: 8, do: return, nodes: h1}, {batch: 2, tick: 1e6, do: lesion, between: [x, 'h1[2:4]']},
			{batch: 4, tick: 9, do: cut, nodes: y}, {batch: 6, tick: 40, do: heal, nodes: y}]}`)
	if r := must(Run(t.Context(), e, Options{})); r.StalledBatches < 2 || r.LesionedBatches < 2 || !strings.Contains(fmt.Sprint(r.Warnings), "could not finish") {
		t.Fatalf("%d batches stalled, and %d settled with lesions: %v", r.StalledBatches, r.LesionedBatches, r.Warnings)
	}
	expectResumable(t, e)
}

func TestARunOutlastsAnEpochOfStalls(t *testing.T) {
	var energies []float64
	note := func(p Progress) {
		if p.Ended != nil {
			energies = append(energies, p.Ended.Energy)
		}
	}
	e := simulatedOf("simulation.events=[{do: pause, nodes: h1}, {batch: 6, do: return, nodes: h1}]")
	if r := must(Run(t.Context(), e, Options{Out: t.TempDir(), Progress: note})); r.Status != Finished || r.StalledBatches != 5 {
		t.Errorf("the run is %s, and %d batches stalled", r.Status, r.StalledBatches)
	}
	if !math.IsNaN(energies[0]) || !(energies[1] > 0) {
		t.Errorf("the epochs' energies are %v, want none for the first", energies)
	}
	expectResumable(t, e)
}

func TestConditionsThatMakeNoSenseAreRefused(t *testing.T) {
	for setting, words := range map[string]string{
		"simulation.delay={distribution: pareto}":                    "needs a mean",
		"simulation.delay={distribution: pareto, mean: 1, shape: 1}": "shape above 1",
		"simulation.delay={distribution: paretto, mean: 1}":          `"pareto"`,
		"simulation.delay={mean: 1, shape: 2}":                       "have a shape",
		"simulation.slow={'g*': 2}":                                  "no node matches",
		"simulation.slow={'h1[1]': 2}":                               "network.split",
		"simulation.slow={'h1[0:5]': 2}":                             "units 0 to 3",
		"simulation.slow.h1.distribution=pareto":                     "needs a mean",
		"simulation.slow.h1.distribution=constant":                   "out of range",
		"simulation.slow={x: 2}":                                     "an input",
		"simulation.edges=[{from: h1, delay: 1}]":                    "from and to",
		"simulation.edges=[{from: x, to: y, delay: 1}]":              "no edge joins",
		"simulation.events=[{nodes: h1}]":                            "say what happens",
		"simulation.events=[{do: cut}]":                              "to whom",
		"simulation.events=[{do: cut, nodes: '*'}]":                  "one side",
		"simulation.events=[{do: pause, between: [h1, h2]}]":         "only nodes pause",
		"simulation.events=[{do: lesion, nodes: y}]":                 "an output",
		"simulation.hook=mine":                                       "no hook",
		"inference={schedule: sync, step_rule: secant}":              "take turns",
		"inference={rate: 0.1, step_rule: safe}":                     "a rule of its own",
		"inference.step_rule=spectral":                               "needs inference.schedule: waves",
	} {
		_, err := Step(t.Context(), simulatedOf(setting))
		if _, refused := errors.AsType[*InputError](err); !refused || !strings.Contains(err.Error(), words) {
			t.Errorf("%s gave %v, want a refusal with %q", setting, err, words)
		}
	}
}

// bus is the hook of docs/conditions.md.
func bus() Hook {
	var freeAt float64
	return func(m *Message, fate Fate) Fate {
		freeAt = max(freeAt, m.At) + float64(m.Bytes)/100
		fate.Delay += freeAt - m.At
		return fate
	}
}

func changing(change func(*Message, *Fate)) func() Hook {
	return func() Hook {
		return func(m *Message, fate Fate) Fate {
			change(m, &fate)
			return fate
		}
	}
}

var errHooks = errors.Join(
	RegisterHook("bus", bus),
	RegisterHook("mute-y", changing(func(m *Message, fate *Fate) { fate.Lost = m.From.Node == "y" })),
	RegisterHook("backwards", changing(func(_ *Message, fate *Fate) { fate.Delay = -1 })))

func TestAHookDecidesEachFate(t *testing.T) {
	must(0, errHooks)
	p := simulatedStep(t, "simulation.hook=bus")
	if busy := float64(p.Bytes) / 100; p.Status != Equilibrium || *p.Ticks < 0.99*busy || *p.Ticks > 1.5*busy {
		t.Errorf("%s after %v ticks, where the bus was busy for %v", p.Status, *p.Ticks, busy)
	}
	if p := simulatedStep(t, "simulation.hook=mute-y"); p.Status != Stalled || !strings.Contains(p.Warning, "simulation.hook") {
		t.Errorf("a hook that loses all of y's answers ended as %s: %s", p.Status, p.Warning)
	}
	if _, err := Step(t.Context(), simulatedOf("simulation.hook=backwards")); !strings.Contains(fmt.Sprint(err), "not negative") {
		t.Errorf("a negative delay gave %v", err)
	}
}

func TestSpectrumOfALinearChain(t *testing.T) {
	n := must(Build(t.Context(), simulatedOf("network={activation: identity, hidden_loss_weight: auto, split: 3}", "precision=float32", "inference.tolerance=auto")))
	defer n.Close()
	got := must(n.Spectrum(t.Context(), must(n.Step(t.Context()))))
	// The errors of h1, h2 and y are linear in (h1, h2), so with their Jacobian J, scaled by √w, the Hessian is JᵀJ.
	inner, outer, jacobian := must(n.Parameters("h2")).Weights["h1"], must(n.Parameters("y")).Weights["h2"], mat.NewDense(9, 8, nil)
	for i := range 4 {
		jacobian.Set(i, i, 10)
		jacobian.Set(4+i, 4+i, 10)
		jacobian.Set(8, 4+i, -outer[0][i])
		for j := range 4 {
			jacobian.Set(4+i, j, -10*inner[i][j])
		}
	}
	var svd mat.SVD
	svd.Factorize(jacobian, mat.SVDNone)
	largest, smallest := math.Pow(svd.Values(nil)[0], 2), math.Pow(svd.Values(nil)[7], 2)
	if !got.Converged || math.Abs(got.Largest/largest-1)+math.Abs(got.Smallest/smallest-1) > 1e-5 {
		t.Errorf("got %+v, want eigenvalues from %v to %v", got, smallest, largest)
	}
}

func TestTheSpectrumsStableRateIsTheLimit(t *testing.T) {
	for _, network := range []string{"network.activation=silu", "network.kind=energy"} {
		n := must(Build(t.Context(), simulatedOf(network)))
		defer n.Close()
		limit := must(n.Spectrum(t.Context(), must(n.Step(t.Context())))).StableRate
		for factor, settles := range map[float64]bool{0.95: true, 1.05: false} {
			p := simulatedStep(t, network, "inference.schedule=sync", "inference.init=zero", fmt.Sprint("inference.rate=", factor*limit))
			if (p.Status == Equilibrium) != settles {
				t.Errorf("%s: at %v of the stable rate %v, the phase ended as %s", network, factor, limit, p.Status)
			}
		}
	}
}
