package cli

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/runner"
)

func dataCommand(out *printer) *cobra.Command {
	return &cobra.Command{
		Use:     "data FILE [key=value…]",
		Short:   "Show how a data file is understood",
		Example: "  settle data my.csv\n  settle data my.csv data.target=species 'data.ignore=[notes]'",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			e := runner.NewExperiment()
			e.Data.Train = args[0]
			if err := e.Override(args[1:]...); err != nil {
				return err
			}
			e.Data.Notify = printNote
			d, err := runner.Describe(command.Context(), e)
			if err != nil {
				return err
			}
			return out.print(d, func(w io.Writer) { printDescription(w, d) })
		},
	}
}

func printDescription(w io.Writer, d *runner.Description) {
	if d.Shape == nil {
		fmt.Fprintf(w, "%d rows, %d features, %s", d.Rows, d.Features, d.Task)
	} else {
		fmt.Fprintf(w, "%d images of %d × %d × %d (channels, height, width), %s", d.Rows, d.Shape[0], d.Shape[1], d.Shape[2], d.Task)
	}
	if d.Classes > 0 {
		fmt.Fprintf(w, " with %d classes", d.Classes)
	}
	fmt.Fprintln(w)
	if len(d.Columns) == 0 {
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\n#\tcolumn\trole\tmissing\tvalues")
	for i, c := range d.Columns {
		values := c.Reason
		if c.Categories > 0 {
			values = fmt.Sprintf("%d different", c.Categories)
		} else if values == "" && c.Mean != nil {
			values = fmt.Sprintf("mean %.6g", *c.Mean)
		}
		fmt.Fprintf(table, "%d\t%.40q\t%s\t%d\t%s\n", i+1, c.Name, c.Role, c.Missing, values)
	}
	_ = table.Flush() // w is in memory
}
