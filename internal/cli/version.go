package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/internal/launch"
	"github.com/settle-sim/settle/internal/runfolder"
)

type version struct {
	Version string `json:"version"`
	runfolder.Platform
}

// thisVersion has the tag or commit that Go stamped into the program.
func thisVersion() version {
	return version{launch.Version(), runfolder.ThisPlatform()}
}

func versionCommand(out *printer) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Show the version, and the CPU and kernels in use",
		Example: "  settle version\n  settle version --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			v := thisVersion()
			return out.print(v, func(w io.Writer) {
				fmt.Fprintf(w, "settle %s\n%s %s\n%s, %d cores, %s kernels\n", v.Version, v.Versions["go"], v.System, v.CPU, v.Cores, v.Kernels)
			})
		},
	}
}
