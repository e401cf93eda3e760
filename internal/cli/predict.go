package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/runner"
)

func predictCommand(out *printer) *cobra.Command {
	var complete bool
	command := &cobra.Command{
		Use:   "predict DIR DATA",
		Short: "Write a trained run's predictions for a file, as CSV",
		Long: "Write the predictions of the run in DIR for each row of DATA, as CSV on standard output.\n" +
			"Columns are matched by name, and read as in training. The training data is not needed.",
		Example: "  settle run data.train=my.csv data.target=species --out runs/mine\n" +
			"  settle predict runs/mine new.csv > predictions.csv\n" +
			"  settle predict runs/mine damaged.csv --complete > whole.csv",
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			if out.json {
				return &runner.InputError{Where: "--json", Message: "predict writes CSV; remove the flag"}
			}
			model, err := runner.OpenModel(command.Context(), args[0])
			if err != nil {
				return err
			}
			defer model.Close()
			write := model.WriteCSV
			if complete {
				write = model.WriteCompletedCSV
			}
			err = write(command.Context(), out.to, args[1])
			for _, note := range model.Notes() {
				printNote(note)
			}
			for _, warning := range model.Warnings() {
				fmt.Fprintln(os.Stderr, "warning:", warning)
			}
			return err
		},
	}
	command.Flags().BoolVar(&complete, "complete", false, "infer missing cells and absent columns, given any targets, and add the completed table")
	return command
}
