package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/runner"
)

func lossCommand(out *printer) *cobra.Command {
	return &cobra.Command{
		Use:     "loss FORMULA",
		Short:   "Say which of the thesis's definitions a loss meets, and so which theorems apply",
		Example: "  settle loss huber\n  settle loss '(a-b)^2*(a^2+b^2)'\n  settle loss '-a*log(b)' --json",
		// A formula may start with a minus sign, and would be read as short flags.
		DisableFlagParsing: true,
		RunE: func(command *cobra.Command, args []string) error {
			var flags, formulas []string
			for _, arg := range args {
				if arg == "-h" || strings.HasPrefix(arg, "--") {
					flags = append(flags, arg)
				} else {
					formulas = append(formulas, arg)
				}
			}
			if err := command.Flags().Parse(flags); err != nil {
				return &runner.InputError{Message: err.Error() + `; see "settle loss --help"`}
			}
			if command.Flags().Changed("help") {
				return command.Help()
			}
			if formulas = append(formulas, command.Flags().Args()...); len(formulas) != 1 {
				return &runner.InputError{Message: "give one loss: a name, or a formula in quotes, as in settle loss '(a - b)^4'"}
			}
			report, err := runner.ExamineLoss(formulas[0])
			if err != nil {
				return err
			}
			return out.print(report, func(w io.Writer) { fmt.Fprint(w, report) })
		},
	}
}
