// Template is a study to copy: it asks whether predictive coding learns as well as backpropagation, at several widths.
//
//	cp -r experiments/template experiments/mine
//	go run ./experiments/mine runs/mine
//
// It imports only public packages, so a copy also works in a module of your own: see docs/go-api.md.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/settle-sim/settle/experiments/study"
	"github.com/settle-sim/settle/runner"
)

var widths = study.Study{
	Name:    "widths",
	Summary: "Compare predictive coding with backpropagation, at several widths",
	Script:  compare,
}

// compare measures, states its claims and draws its figures. Replace it with your question.
func compare(ctx context.Context, r *study.Report) error {
	sizes := []float64{4, 16, 64}
	panel := study.NewPanel("Digits", "hidden units", "validation accuracy").LogX()
	accuracies := map[string][]float64{}
	for _, algorithm := range []string{"pc", "bp"} {
		for _, size := range sizes {
			result, err := runner.Run(ctx, experiment(algorithm, int(size)), runner.Options{})
			if err != nil {
				return err
			}
			if result.Status != runner.Finished {
				return fmt.Errorf("%s with %g units: %s", algorithm, size, result.Status)
			}
			accuracies[algorithm] = append(accuracies[algorithm], result.Validation.Accuracy)
		}
		panel.LinePoints(algorithm, sizes, accuracies[algorithm])
	}
	for i, size := range sizes {
		r.Near(fmt.Sprintf("pc is as accurate as bp, with %g units", size), accuracies["pc"][i], accuracies["bp"][i], 0.05)
	}
	r.Figure("accuracy", panel)
	return nil
}

func experiment(algorithm string, size int) *runner.Experiment {
	e := runner.NewExperiment()
	e.Data.Train, e.Data.ValidationFraction = "digits", 0.2 // or the path of your file
	e.Algorithm, e.Network.Hidden = algorithm, []int{size}
	e.Learning.Rate, e.Learning.Epochs = 0.01, 10
	return e
}

func main() {
	log.SetFlags(0)
	// Register your own losses, activations and node functions here, before this process may become a worker.
	runner.ServeIfWorker()
	if len(os.Args) != 2 {
		log.Fatal("name a new or empty folder for the study's figures and report")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	report, err := widths.Run(ctx, os.Args[1])
	stop()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report)
	if err := report.Err(); err != nil {
		log.Fatal(err)
	}
}
