package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/experiments/sweep"
	"github.com/settle-sim/settle/runner"
)

func sweepCommand(out *printer) *cobra.Command {
	options := sweep.Options{Notify: printNote}
	command := &cobra.Command{
		Use:   "sweep FILE|NAME key=a,b,c…",
		Short: "Run a grid of settings and seeds in parallel, and rank it on a validation split",
		Example: "  settle sweep digits learning.rate=1e-3,3e-3,1e-2 algorithm=pc,bp --seeds 3 --out runs/rates\n" +
			"  settle sweep digits 'network.hidden=[32],[64,64]' --on node1:7000,node2:7000\n" +
			"  settle sweep thesis inference.rate=0.05,0.1,0.2 --step\n" +
			"  settle sweep thesis runtime=simulated simulation.delay=1,2,4,8 --step --measure settled_at",
		RunE: func(command *cobra.Command, args []string) error {
			if options.Seeds < 1 {
				return &runner.InputError{Where: "--seeds", Message: fmt.Sprintf("%d is too few; use 1 or more", options.Seeds)}
			}
			e, name, args, err := leadingExperiment(args)
			if err != nil {
				return err
			}
			name = strings.TrimPrefix(name+"-sweep", "-")
			grid, err := sweep.ParseGrid(args...)
			if err != nil {
				return err
			}
			if options.Out == "" {
				if options.Out, err = defaultFolder(name); err != nil {
					return err
				}
				defer os.Remove(options.Out) // It goes only if it is empty, as after bad input.
			}
			result, err := sweep.Run(command.Context(), e, grid, options)
			if result == nil {
				return err
			}
			printErr := out.print(result, func(w io.Writer) { fmt.Fprintf(w, "%vfolder: %s\n", result, result.Out) })
			if err != nil {
				options.Notify("to go on, repeat the command with --out " + result.Out)
			} else if !slices.ContainsFunc(result.Runs, sweep.Trial.Scored) {
				err = errors.New("every trial failed or diverged")
			}
			return errors.Join(err, printErr)
		},
	}
	flags := command.Flags()
	flags.IntVar(&options.Seeds, "seeds", 1, "run each cell under `N` seeds, counted up from the experiment's")
	flags.BoolVar(&options.Step, "step", false, "run single inference phases, as settle step does")
	flags.StringVar(&options.Measure, "measure", "", "rank and plot by the `COLUMN` of results.csv, such as settled_at or bytes (default: the validation score, or with --step steps)")
	flags.StringSliceVar(&options.On, "on", nil, "send the trials and their data to the workers at `HOST:PORT,…`, or to the machines of a host file")
	flags.StringVar(&options.Credentials, "credentials", "", "the `DIR` of the workers' credentials (default: the experiment's, or your own)")
	flags.IntVar(&options.Jobs, "jobs", 0, "run at most `N` trials at once on each machine (default: its cores)")
	flags.StringVar(&options.Out, "out", "", "write the sweep to `DIR`, and skip the trials that are finished there (default: under runs/)")
	return acrossJob(command)
}
