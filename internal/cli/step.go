package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/internal/report"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/runner"
)

func stepCommand(out *printer) *cobra.Command {
	var dir, traceFile, samplesFile string
	var withSpectrum, brief bool
	command := &cobra.Command{
		Use:   "step FILE|NAME [key=value…]",
		Short: "Show one inference phase on the first batch, and the update that would follow",
		Example: "  settle step thesis\n  settle step thesis algorithm=bp --json\n  settle step thesis runtime=simulated --trace trace.json\n" +
			"  settle step digits --out runs/phase\n  settle step iris inference.temperature=0.1 --samples samples.npz",
		RunE: func(command *cobra.Command, args []string) error {
			e, _, err := experimentOf(args)
			if err != nil {
				return err
			}
			inputs := inputsOf(e, args)
			if err := cmp.Or(checkNotInput(inputs, "--trace", traceFile), checkNotInput(inputs, "--samples", samplesFile)); err != nil {
				return err
			}
			if err := cmp.Or(checkOutsideFolder(dir, "--trace", traceFile), checkOutsideFolder(dir, "--samples", samplesFile)); err != nil {
				return err
			}
			network, err := start(command.Context(), e)
			if err != nil {
				return err
			}
			defer network.Close()
			if err := network.CheckSpectrum(); withSpectrum && err != nil {
				return err
			}
			network.SetBrief(brief && !withSpectrum) // The spectrum is taken at the nodes' values.
			run := func() (*runner.Phase, error) {
				phase, err := step(command.Context(), network, traceFile, samplesFile)
				if err == nil && withSpectrum {
					err = addSpectrum(command.Context(), network, phase)
				}
				if err == nil && brief {
					phase.Nodes = nil
				}
				return phase, err
			}
			var phase *runner.Phase
			if dir == "" {
				phase, err = run()
			} else {
				phase, err = network.SavePhase(dir, run)
			}
			if err != nil {
				return err
			}
			network.Close() // The actors' memory can then hold the text.
			if phase.Warning != "" && phase.Status != runner.Stalled {
				fmt.Fprintln(os.Stderr, "warning:", phase.Warning)
			}
			if err := out.print(phase, func(w io.Writer) {
				showPhase(w, network, phase)
				if dir != "" {
					printReport(w, dir)
				}
			}); err != nil {
				return err
			}
			if phase.Divergence != nil {
				return phase.Divergence
			}
			if phase.Status == runner.Stalled {
				return errors.New(phase.Warning)
			}
			return nil
		},
	}
	command.Flags().StringVar(&dir, "out", "", "write the phase and a report with its replay to `DIR`, which must be new or empty")
	command.Flags().StringVar(&traceFile, "trace", "", "write every step and message to `FILE`, which Perfetto opens")
	command.Flags().StringVar(&samplesFile, "samples", "", "write the values after every step to `FILE`, as NumPy's .npz")
	command.Flags().BoolVar(&withSpectrum, "spectrum", false, "find the extreme eigenvalues of the energy's Hessian at the end, and the rates that are stable")
	command.Flags().BoolVar(&brief, "brief", false, "leave out the nodes' values, errors and updates, which is quicker for a large network")
	return command
}

func step(ctx context.Context, network *runner.Network, traceFile, samplesFile string) (phase *runner.Phase, err error) {
	var archive *os.File
	if samplesFile != "" {
		if err := network.CheckSamples(); err != nil {
			return nil, err
		}
		if archive, err = createFor("--samples", samplesFile); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, archive.Close()) }()
	}
	var observers []func(runner.Event)
	if traceFile != "" {
		if sameFile(traceFile, samplesFile) {
			return nil, &runner.InputError{Where: "--trace", Message: "--samples names the same file; give each its own"}
		}
		var file *os.File
		if file, err = createFor("--trace", traceFile); err != nil {
			return nil, err
		}
		trace := network.Trace(file)
		defer func() { err = errors.Join(err, trace.Close(), file.Close()) }()
		observers = append(observers, trace.Record)
	}
	if archive == nil {
		return network.Step(ctx)
	}
	phase, samples, err := network.Sample(ctx, observers...)
	if err != nil {
		return nil, err
	}
	return phase, samples.WriteNPZ(archive)
}

// checkOutsideFolder refuses an output that the files of --out would replace.
func checkOutsideFolder(dir, flag, output string) error {
	if name := filepath.Base(output); liesIn(dir, output) && (name == report.File || runfolder.Writes(name)) {
		return &runner.InputError{Where: flag, Message: "--out writes " + output + " itself; name another file"}
	}
	return nil
}

// liesIn reports whether a file is directly in dir. Neither need exist yet.
func liesIn(dir, path string) bool {
	folder, errFolder := filepath.Abs(dir)
	parent, errParent := filepath.Abs(filepath.Dir(path))
	return dir != "" && errFolder == nil && errParent == nil && (parent == folder || sameFile(parent, folder))
}

// inputsOf lists the files that an experiment reads, with the one that its arguments may name.
func inputsOf(e *runner.Experiment, args []string) []string {
	inputs := []string{e.Data.Train, e.Data.Test, e.Network.Load}
	for _, edges := range e.Network.EdgeFiles() {
		inputs = append(inputs, edges.Path)
	}
	return append(inputs, args[:min(1, len(args))]...)
}

// checkNotInput refuses an output that would replace one of the command's own inputs.
func checkNotInput(inputs []string, flag, output string) error {
	if slices.ContainsFunc(inputs, func(input string) bool { return sameFile(input, output) }) {
		return &runner.InputError{Where: flag, Message: output + " is an input of this experiment, and would be overwritten; name another file"}
	}
	return nil
}

func createFor(flag, path string) (*os.File, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, &runner.InputError{Where: flag, Message: err.Error() + "; name a file in a folder that you can write to"}
	}
	return file, nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func showPhase(w io.Writer, network *runner.Network, phase *runner.Phase) {
	fmt.Fprintf(w, "%v\n%s after %d steps: residual %.3g, energy %.6g (%d node steps, %d messages)\n",
		network, phase.Status, phase.Steps, phase.Residual, phase.Energy, phase.NodeSteps, phase.Messages)
	showCosts(w, phase)
	showSpectrum(w, phase.Spectrum)
	if phase.Nodes == nil {
		return
	}
	fmt.Fprintln(w)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, name := range network.Nodes() {
		node := phase.Nodes[name]
		show := func(what string, rows runner.Rows) {
			if slices.ContainsFunc(rows, func(row []float64) bool { return len(row) > 0 }) {
				fmt.Fprintf(table, "%s\t%s\t%s\n", name, what, summarize(rows))
				name = ""
			}
		}
		show("value", node.Value)
		show("error", node.Error)
		for _, parent := range slices.Sorted(maps.Keys(node.Update.Weights)) {
			show("update of weights."+parent, node.Update.Weights[parent])
		}
		show("update of bias", runner.Rows{node.Update.Bias})
		for _, array := range slices.Sorted(maps.Keys(node.Update.Other)) {
			show("update of "+array, node.Update.Other[array])
		}
	}
	table.Flush()
}

// summarize writes out a small matrix, and gives the shape and range of a larger one.
func summarize(rows runner.Rows) string {
	const mostShown = 8
	all := slices.Concat(rows...)
	if len(all) > mostShown && slices.ContainsFunc(rows, func(row []float64) bool { return len(row) != len(rows[0]) }) {
		return fmt.Sprintf("%d synapses, from %.4g to %.4g", len(all), slices.Min(all), slices.Max(all))
	}
	if len(all) > mostShown {
		return fmt.Sprintf("%d×%d, from %.4g to %.4g", len(rows), len(rows[0]), slices.Min(all), slices.Max(all))
	}
	if len(all) == 1 {
		return fmt.Sprintf("%.6g", all[0])
	}
	return strings.ReplaceAll(fmt.Sprintf("%.6g", rows), " ", ", ")
}
