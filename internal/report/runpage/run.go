package runpage

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/settle-sim/settle/actors/cluster"
	"github.com/settle-sim/settle/internal/report"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/internal/score"
)

// Run is how far a run has come.
type Run struct {
	Ending
	Epochs, PlannedEpochs                int
	EquilibriumShare, MeanSteps, Seconds float64
	Test, Validation                     *score.Score
	Baseline                             *score.Score // the best constant's
	BestEpoch                            int          // whose scores those are, or 0 for the last
	Metrics                              [][]string   // the rows of metrics.csv
	Fit                                  *Fit         // of that epoch, if there was one
	Workers                              []cluster.Usage
}

// WriteRun replaces the report by that of a run.
func (p *Page) WriteRun(r Run) error {
	epochs := report.Key{Label: "Epochs", Value: fmt.Sprintf("%d of %d", r.Epochs, r.PlannedEpochs)}
	if r.BestEpoch > 0 {
		epochs = report.Key{Label: "Best epoch, which is kept", Value: fmt.Sprintf("%d of %d", r.BestEpoch, r.Epochs)}
	}
	keys := slices.Concat(scoreKeys("Test", r.Test), scoreKeys("Validation", r.Validation), scoreKeys("Baseline", r.Baseline), []report.Key{
		epochs,
		{Label: "Batches at equilibrium", Value: percent(r.EquilibriumShare)},
		{Label: "Steps per batch", Value: fmt.Sprintf("%.1f", r.MeanSteps)},
		{Label: "Training time", Value: report.Number(math.Round(100*r.Seconds)/100) + " s"},
	})
	return p.write(r.Ending, keys, append(curves(r.Metrics), r.Fit.Section(), workersSection(r.Workers)))
}

func percent(share float64) string { return report.Number(100*share) + "%" }

func scoreKeys(rows string, s *score.Score) (keys []report.Key) {
	if s == nil {
		return nil
	}
	if !math.IsNaN(s.Accuracy) {
		keys = append(keys, report.Key{Label: rows + " accuracy", Value: percent(s.Accuracy)})
	}
	if !math.IsNaN(s.RMSE) {
		keys = append(keys, report.Key{Label: rows + " RMSE", Value: report.Number(s.RMSE)})
	}
	names := map[score.LossKind]string{"": " loss", score.Likelihood: " negative log-likelihood", score.Energy: " energy"}
	return append(keys, report.Key{Label: rows + names[s.LossKind], Value: report.Number(s.Loss)})
}

// curves plots the rows of metrics.csv, which hold the epochs from before a resumption too.
func curves(metrics [][]string) []report.Section {
	series := func(name, column string, scale float64) report.Series {
		s, at := report.Series{Name: name}, slices.Index(runfolder.MetricsHeader, column)
		for epoch, row := range metrics {
			if at >= len(row) {
				break
			}
			if v, err := strconv.ParseFloat(row[at], 64); err == nil {
				s.X, s.Y = append(s.X, float64(epoch+1)), append(s.Y, scale*v)
			}
		}
		return s
	}
	var learning, inference []report.Block
	chart := func(to *[]report.Block, title string, mayLog bool, all ...report.Series) {
		var values []float64
		for _, s := range all {
			values = append(values, s.Y...)
		}
		if len(values) > 0 {
			log := mayLog && slices.Min(values) > 0 && slices.Max(values) > 100*slices.Min(values)
			*to = append(*to, report.Chart{Title: title, XLabel: "epoch", LogY: log, Series: all})
		}
	}
	scores := func(measure string, scale float64) []report.Series {
		return []report.Series{series("test", "test_"+measure, scale), series("validation", "validation_"+measure, scale)}
	}
	chart(&learning, "Accuracy, %", false, scores("accuracy", 100)...)
	chart(&learning, "RMSE", true, scores("rmse", 1)...)
	chart(&learning, "Loss", true, scores("loss", 1)...)
	chart(&learning, "Energy per training sample", true, series("", "energy", 1))
	chart(&inference, "Steps per batch, of the busiest node", false, series("", "mean_steps", 1))
	if settled := series("", "equilibrium_share", 100); settled.X != nil {
		inference = append(inference, report.Chart{Title: "Batches at equilibrium, %", XLabel: "epoch", YSpan: []float64{0, 100}, Series: []report.Series{settled}})
	}
	return []report.Section{{Title: "Learning", Blocks: learning}, {Title: "Steps to equilibrium", Blocks: inference}}
}
