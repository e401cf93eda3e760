package runpage

import (
	"fmt"
	"math"

	"github.com/settle-sim/settle/actors/cluster"
	"github.com/settle-sim/settle/internal/report"
)

// WorkersTable shows where each worker's time went.
func WorkersTable(workers []cluster.Usage) report.Table {
	table := report.Table{Header: []string{"worker", "busy", "idle", "busy share", "sent", "received", "round trips"}}
	seconds := func(s float64) string { return fmt.Sprintf("%.2f s", s) }
	megabytes := func(bytes uint64) string { return report.Number(float64(bytes)/1e6) + " MB" }
	for _, w := range workers {
		share := w.BusySeconds / max(w.BusySeconds+w.IdleSeconds, math.SmallestNonzeroFloat64)
		table.Rows = append(table.Rows, report.Cells(w.Name, seconds(w.BusySeconds), seconds(w.IdleSeconds), fmt.Sprintf("%.0f%%", 100*share),
			megabytes(w.BytesSent), megabytes(w.BytesReceived), report.Count(int64(w.RoundTrips))))
	}
	return table
}

func workersSection(workers []cluster.Usage) report.Section {
	if len(workers) == 0 {
		return report.Section{}
	}
	return report.Section{
		Title: "Workers", Blocks: []report.Block{WorkersTable(workers)},
		Text: "During training, since the workers last started. A worker is busy while any of its nodes has work. " +
			"One that is always busy holds up the others; if all are idle, they wait for the links or for the run's own process.",
	}
}
