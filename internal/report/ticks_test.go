package report

import (
	"math"
	"strings"
	"testing"
)

func TestTickLabels(t *testing.T) {
	for want, ticks := range map[string][]Tick{
		"−0.2 0 0.2 0.4 0.6":          LinearTicks(-0.3, 0.6, 0),
		"1 2":                         LinearTicks(0.9, 2.1, 1),
		"1000000.5 1000001 1000001.5": LinearTicks(1e6+0.2, 1e6+1.7, 0.5),
		"1 10 100 1000":               LogTicks(0, math.Log10(1000)),
		"0.1 0.2 0.5 1 2":             LogTicks(-1, 0.4),
		"1e−12 1e−10 1e−8 1e−6 1e−4 1e−2": LogTicks(-12.5, -1.5),
	} {
		var labels []string
		for _, tick := range ticks {
			if tick.Label != "" {
				labels = append(labels, tick.Label)
			}
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
