package cli

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/runner"
)

func schemaCommand(out *printer) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of experiment files, for editors",
		Long: "Print the JSON Schema of experiment files, with each key's meaning, default and choices.\n\n" +
			"An editor with a YAML language server uses it for a file that starts with\n" +
			"# yaml-language-server: $schema=experiment.schema.json",
		Example: "  settle schema > experiment.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			text, err := runner.Schema()
			if err != nil {
				return err
			}
			return out.print(json.RawMessage(text), func(w io.Writer) { fmt.Fprintf(w, "%s\n", text) })
		},
	}
}
