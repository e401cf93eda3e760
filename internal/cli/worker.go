package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/runner"
)

func workerCommand(out *printer) *cobra.Command {
	options := runner.WorkerOptions{Log: os.Stderr, Ready: func(address string) { fmt.Fprintln(out.to, "listening on", address) }}
	command := &cobra.Command{
		Use:   "worker --listen HOST:PORT",
		Short: "Host nodes or sweep trials for other machines",
		Example: "  settle worker --listen 0.0.0.0:7000\n  settle run digits 'workers=[node1:7000, node2:7000]'\n" +
			"  settle sweep digits learning.rate=1e-3,1e-2 --on node1:7000,node2:7000",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if out.json {
				return &runner.InputError{Where: "--json", Message: "a worker has no result to print; remove it"}
			}
			return runner.ServeWorker(command.Context(), options)
		},
	}
	command.Flags().StringVar(&options.Listen, "listen", "127.0.0.1:0", "the `HOST:PORT` to listen at; no host is loopback, and port 0 a free one")
	command.Flags().StringVar(&options.Credentials, "credentials", "", "the `DIR` of the credentials (default: settle in your configuration folder)")
	return command
}
