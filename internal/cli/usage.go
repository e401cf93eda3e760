package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/settle-sim/settle/internal/report/runpage"
	"github.com/settle-sim/settle/runner"
)

// mostWorkersShown keeps a large run from filling the screen. The JSON and the report have them all.
const mostWorkersShown = 16

func printWorkers(w io.Writer, workers []runner.WorkerUsage) {
	if len(workers) == 0 {
		return
	}
	usage := runpage.WorkersTable(workers[:min(len(workers), mostWorkersShown)])
	fmt.Fprintln(w, "workers, during training:")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  "+strings.Join(usage.Header, "\t"))
	for _, row := range usage.Rows {
		texts := make([]string, len(row))
		for i, cell := range row {
			texts[i] = cell.Text
		}
		fmt.Fprintln(table, "  "+strings.Join(texts, "\t"))
	}
	table.Flush()
	if more := len(workers) - mostWorkersShown; more > 0 {
		fmt.Fprintf(w, "  … and %d more, in the report\n", more)
	}
}
