package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/experiments"
)

func listCommand(out *printer) *cobra.Command {
	type entry struct {
		Name    string `json:"name"`
		Summary string `json:"summary"`
	}
	return &cobra.Command{
		Use:     "list",
		Short:   "List the built-in experiments and studies",
		Example: "  settle list\n  settle list --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			var runs, studies []entry
			for _, name := range experiments.Names() {
				runs = append(runs, entry{name, experiments.Summary(name)})
			}
			for _, name := range experiments.StudyNames() {
				s, _ := experiments.Study(name) // the name is its own
				studies = append(studies, entry{name, s.Summary})
			}
			return out.print(map[string][]entry{"experiments": runs, "studies": studies}, func(w io.Writer) {
				show := func(heading string, entries []entry) {
					fmt.Fprintln(w, heading)
					for _, e := range entries {
						fmt.Fprintf(w, "%-18s %s\n", e.Name, e.Summary)
					}
				}
				show("Experiments (settle run NAME, settle step NAME):", runs)
				show("\nStudies (settle study NAME):", studies)
			})
		},
	}
}
