package experiments

import (
	"fmt"
	"testing"

	"github.com/settle-sim/settle/runner"
)

// BenchmarkSimulator settles the scale study's graph of scalar actors in virtual time, and reads out their values.
func BenchmarkSimulator(b *testing.B) {
	for _, actors := range []int{1000, 10_000, 100_000} {
		for _, c := range [][2]string{
			{"plain", "{}"}, {"delay", "{delay: 2}"}, {"drawn", "{delay: {distribution: exponential, mean: 2}}"},
		} {
			b.Run(fmt.Sprintf("%s/%d", c[0], actors), func(b *testing.B) {
				network := must(runner.Build(b.Context(), must(scalarLayers(actors).Vary("runtime=simulated", "simulation="+c[1]))))
				defer network.Close()
				var messages int64
				for b.Loop() {
					messages += must(network.Step(b.Context())).Messages
				}
				b.ReportMetric(float64(messages)/b.Elapsed().Seconds(), "messages/s")
			})
		}
	}
}
