package runner_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/settle-sim/settle/runner"
)

// flowers is a chain whose settings each test overrides. It is simulated, so that async repeats.
const flowers = `
data: {train: iris}
runtime: simulated
learning: {batch: 4}
`

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// chainOf is the setting for so many hidden nodes of one size.
func chainOf(depth, size int) string {
	return "network.hidden=[" + strings.Repeat(fmt.Sprint(size, ","), depth-1) + fmt.Sprint(size, "]")
}

func stepOf(t *testing.T, text, settings string) *runner.Phase {
	t.Helper()
	return sure(runner.Step(t.Context(), experimentOf(t, text, strings.Fields(settings)...)))
}

func TestAutoRateDescendsAtAnyStaleness(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		settings := fmt.Sprintf("seed=%d precision=float64 inference.schedule=async %s network.activation=%s network.hidden_loss_weight=%g %s "+
			"inference.staleness=%s simulation.delay=%d simulation.jitter=%d",
			seed, chainOf(oneOf(random, 1, 3, 6), oneOf(random, 1, 4)), oneOf(random, "identity", "tanh"), oneOf(random, 0.01, 1, 100),
			oneOf(random, "algorithm=pc", "algorithm=pc-e", "network.hidden_loss=quartic"),
			oneOf(random, "1", "2", "8", "unbounded"), oneOf(random, 1, 4, 32), oneOf(random, 0, 0, 5))
		first, last := stepOf(t, flowers, settings+" inference.steps=0"), stepOf(t, flowers, settings)
		if last.Status == runner.Diverged || !(last.Energy <= first.Energy) {
			t.Errorf("%s: %s, and the energy went from %g to %g", settings, last.Status, first.Energy, last.Energy)
		}
	}
}

func TestStaleLinearChainSettles(t *testing.T) {
	for _, staleness := range []string{"2", "unbounded"} {
		phase := stepOf(t, flowers, chainOf(6, 4)+" network.activation=identity network.hidden_loss_weight=1 simulation.delay=4 "+
			"inference.schedule=async inference.steps=20000 inference.staleness="+staleness)
		if phase.Status != runner.Equilibrium {
			t.Errorf("staleness %s: %s at a residual of %g", staleness, phase.Status, phase.Residual)
		}
	}
}

func TestFlatHiddenLossesSettle(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		settings := fmt.Sprintf("seed=%d %s inference.schedule=%s network.hidden_loss=%s network.hidden_loss_weight=%d inference.init=%s",
			seed, chainOf(oneOf(random, 1, 2), 16), oneOf(random, "async", "sync"), oneOf(random, "quartic", "quartic", "(a-b)^6"),
			oneOf(random, 1, 100, 1000), oneOf(random, "forward", "forward", "zero"))
		if phase := stepOf(t, flowers, settings); phase.Status != runner.Equilibrium {
			t.Errorf("%s: %s at a residual of %g", settings, phase.Status, phase.Residual)
		}
	}
}
