package sweep

import (
	"slices"
	"testing"
)

func TestTheChosenMeasureRanksAndIsPlotted(t *testing.T) {
	grid := []string{"runtime=simulated", "simulation.delay=4,1,2"}
	for _, step := range []bool{true, false} {
		r := must(sweepOf(t.Context(), Options{Step: step, Measure: "settled_at"}, grid...))
		plotted := r.chart().Series[0].Y
		if r.RankedBy != "settled_at" || r.Cells[0].Overrides["simulation.delay"] != "1" || !slices.IsSorted(plotted) || plotted[2] < 2*plotted[0] {
			t.Errorf("the plot shows %v, and the table is\n%v", plotted, r)
		}
	}
	r := must(sweepOf(t.Context(), Options{Step: true, Measure: "bytes:h1>y"}, "runtime=simulated", "network.hidden=[8],[2]"))
	if r.RankedBy != "bytes:h1>y" || r.Cells[0].Overrides["network.hidden"] != "[2]" {
		t.Errorf("by an edge's bytes the table is\n%v", r)
	}
	for measure, words := range map[string]string{"setled_at": `"settled_at"`, "test_loss": "never ranks", "ticks": "runtime=simulated", "steps": "no measure"} {
		_, err := sweepOf(t.Context(), Options{Measure: measure})
		refused(t, err, words)
	}
}
