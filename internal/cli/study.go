package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/experiments"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/runner"
)

// findStudy is a variable so that tests can offer studies that fail.
var findStudy = experiments.Study

func studyCommand(out *printer) *cobra.Command {
	var dir string
	var large bool
	command := &cobra.Command{
		Use:       "study NAME",
		Short:     "Run a scripted experiment that checks claims and draws figures",
		Example:   "  settle list\n  settle study staleness --out runs/staleness",
		Args:      cobra.ExactArgs(1),
		ValidArgs: experiments.StudyNames(),
		RunE: func(command *cobra.Command, args []string) error {
			s, err := findStudy(args[0])
			if err != nil {
				return err
			}
			if dir == "" {
				if dir, err = runfolder.Fresh("runs", s.Name); err != nil {
					return &runner.InputError{Message: err.Error() + "; choose another folder with --out"}
				}
			}
			fmt.Fprintf(os.Stderr, "%s: %s\n", s.Name, s.Summary)
			s.Large = large
			found, err := s.Run(command.Context(), dir)
			if err != nil {
				return err
			}
			err = out.print(found, func(w io.Writer) {
				fmt.Fprintln(w, found)
				printReport(w, dir)
			})
			return cmp.Or(err, found.Err())
		},
	}
	command.Flags().StringVar(&dir, "out", "", "write to `DIR`, which must be new or empty (default: under runs/)")
	command.Flags().BoolVar(&large, "large", false, "add the sizes that take minutes or gigabytes, where the study has any")
	return command
}
