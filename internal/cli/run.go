package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/internal/report"
	"github.com/settle-sim/settle/runner"
)

func runCommand(out *printer) *cobra.Command {
	var dir, resume string
	var trace runTrace
	command := &cobra.Command{
		Use:   "run [FILE|NAME] [key=value…]",
		Short: "Train and evaluate an experiment",
		Example: "  settle run digits\n  settle run digits algorithm=bp 'network.hidden=[64,64]'\n" +
			"  settle run data.train=my.csv data.target=species --out runs/mine\n  settle run --resume runs/mine learning.epochs=20",
		RunE: func(command *cobra.Command, args []string) error {
			open := experimentOf
			if command.Flags().Changed("resume") {
				if dir != "" {
					return &runner.InputError{Where: "--out", Message: "a resumed run stays in its folder; leave this flag out"}
				}
				dir, open = resume, reopen(resume)
			}
			e, name, err := open(args)
			if err != nil {
				return err
			}
			if err := trace.check(e, args, dir); err != nil {
				return err
			}
			network, err := start(command.Context(), e)
			if err != nil {
				return err
			}
			defer network.Close()
			if dir == "" {
				if dir, err = defaultFolder(name); err != nil {
					return err
				}
			}
			fmt.Fprintln(os.Stderr, network)
			display := newDisplay(os.Stderr)
			result, err := network.Train(command.Context(), trace.addTo(runner.Options{
				Out: dir, Resume: resume != "", Progress: display.show, Notify: display.note,
			}))
			err = cmp.Or(err, trace.close())
			display.close()
			if result == nil {
				return err
			}
			if reported := printResult(out, result); err == nil {
				return reported
			}
			return fmt.Errorf("%w\nonce that is mended, go on with: settle run --resume %s", err, dir)
		},
	}
	command.Flags().StringVar(&dir, "out", "", "write the run to `DIR`, which must be new or empty (default: under runs/)")
	command.Flags().StringVar(&resume, "resume", "", "go on with the run in `DIR`, from its last checkpoint")
	command.Flags().StringVar(&trace.path, "trace", "", "write every step and message of the second batch to `FILE`, which Perfetto opens")
	return acrossJob(command)
}

// reopen is [experimentOf] for the run in dir, whose arguments are only overrides.
func reopen(dir string) func([]string) (*runner.Experiment, string, error) {
	return func(overrides []string) (*runner.Experiment, string, error) {
		if dir == "" {
			return nil, "", &runner.InputError{Where: "--resume", Message: "name the folder of a run"}
		}
		e, err := runner.LoadRun(dir)
		if err != nil {
			return nil, "", err
		}
		e.Data.Notify = printNote
		return e, dir, e.Override(overrides...)
	}
}

// printResult prints a result, and returns an error unless the run finished.
func printResult(out *printer, r *runner.Result) error {
	for _, warning := range r.Warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	err := out.print(r, func(w io.Writer) {
		fmt.Fprintf(w, "%s after %d epochs: %d samples in %.3g s, %.0f a second\n",
			r.Status, r.Epochs, r.Samples, r.TrainSeconds, r.SamplesPerSecond)
		if r.BestEpoch > 0 {
			fmt.Fprintf(w, "kept: the model of epoch %d, which was the best\n", r.BestEpoch)
		}
		fmt.Fprintf(w, "inference: %.2f%% of batches at equilibrium, %.1f steps each%s\n", 100*r.EquilibriumShare, r.MeanSteps, byRule(r.StepRule))
		if r.LesionedBatches+r.StalledBatches > 0 {
			fmt.Fprintf(w, "events: %d batches settled with a lesion, and %d stalled\n", r.LesionedBatches, r.StalledBatches)
		}
		if r.HiddenLossWeight > 0 {
			fmt.Fprintf(w, "hidden loss weight: %g, chosen automatically\n", r.HiddenLossWeight)
		}
		if r.Ticks != nil {
			fmt.Fprintf(w, "simulation: %.0f ticks, %.0f of them until settled; %d messages, %d bytes\n", *r.Ticks, *r.SettledAt, r.Messages, r.Bytes)
		}
		if r.Restarts > 0 {
			fmt.Fprintln(w, "restarts:", r.Restarts)
		}
		printWorkers(w, r.Workers)
		printScore(w, "validation", r.Validation)
		printScore(w, "test", r.Test)
		printScore(w, "baseline (the best constant)", r.Baseline)
		if r.Unlearned() {
			fmt.Fprintln(w, "not learned: the model is not clearly better than that")
		}
		fmt.Fprintln(w, "folder:", r.Out)
		printReport(w, r.Out)
	})
	switch {
	case err != nil:
		return err
	case r.Status == runner.Diverged:
		return r.Divergence
	case r.Status == runner.Interrupted:
		return errInterrupted
	}
	return nil
}

func printReport(w io.Writer, dir string) {
	fmt.Fprintln(w, "report:", filepath.Join(dir, report.File))
}

// mostOutputsShown keeps a graph of scalar outputs from filling the screen. The JSON has them all.
const mostOutputsShown = 20

func printScore(w io.Writer, title string, s *runner.Score) {
	if s == nil {
		return
	}
	fmt.Fprintf(w, "%s: %s\n", title, scoreText(s))
	if len(s.Outputs) <= mostOutputsShown {
		for _, name := range slices.Sorted(maps.Keys(s.Outputs)) {
			printScore(w, "  "+name, s.Outputs[name])
		}
	}
}

func scoreText(s *runner.Score) string {
	text := fmt.Sprintf("loss %.4g", s.Loss)
	switch s.LossKind {
	case runner.Likelihood:
		text = fmt.Sprintf("negative log-likelihood %.4f nats", s.Loss)
	case runner.Energy:
		text = fmt.Sprintf("energy %.4g (not a likelihood)", s.Loss)
	}
	if !math.IsNaN(s.Accuracy) {
		text += fmt.Sprintf(", accuracy %.2f%%", 100*s.Accuracy)
	}
	if !math.IsNaN(s.RMSE) {
		text += fmt.Sprintf(", rmse %.4g", s.RMSE)
	}
	if !math.IsNaN(s.EquilibriumShare) {
		text += fmt.Sprintf(", %.0f%% of batches at equilibrium", 100*s.EquilibriumShare)
	}
	return text
}
