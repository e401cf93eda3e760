package runner

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// addColumns gives metrics.csv the columns that follow the scores. A simulated run has some for each edge.
func (t *training) addColumns() error {
	columns := []string{"messages", "bytes", "ticks", "settled_at"}
	for _, edge := range t.shownEdges(t.engine.Edges()) {
		columns = append(columns, EdgeColumn("messages", edge), EdgeColumn("bytes", edge))
	}
	if err := t.folder.WidenMetrics(columns); err != nil {
		return errors.Join(err, t.folder.Close())
	}
	return nil
}

// trafficNumbers fills them for an epoch. NaN stands for an empty cell.
func (t *training) trafficNumbers(w *work) []float64 {
	e, numbers := t.experiment, slices.Repeat([]float64{math.NaN()}, 4)
	// Live nodes in rounds repeat every number but the count of their acknowledgements, and so does the file without it.
	if e.Simulated() || e.Infers() && e.Inference.Schedule == "async" {
		numbers[0], numbers[1] = float64(w.Messages), float64(w.Bytes)
	}
	if e.Simulated() {
		numbers[2], numbers[3] = w.Ticks, w.SettledAt
	}
	edges := t.shownEdges(t.engine.Edges())
	for i := range edges {
		if len(w.Edges) == len(edges) {
			numbers = append(numbers, float64(w.Edges[i].Messages), float64(w.Edges[i].Bytes))
		} else { // The epoch's batches came before a checkpoint that did not count them.
			numbers = append(numbers, math.NaN(), math.NaN())
		}
	}
	return numbers
}

func (t *training) shownEdges(edges []EdgeTraffic) []EdgeTraffic {
	if t.experiment.Simulated() {
		return edges
	}
	return nil
}

// EdgeColumn names the column of a table that holds an edge's messages or bytes, as in "bytes:h1>h2".
func EdgeColumn(count string, edge EdgeTraffic) string {
	return strings.Trim(strconv.Quote(count+":"+edge.From+">"+edge.To), `"`) // A header stays on one line.
}
