package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/internal/launch"
)

// watchSignals returns a context that ends on Ctrl-C, on SIGTERM, or when the terminal hangs up. From then on Ctrl-C ends
// the process at once. The others do not, since shells and service managers send several for one request.
func watchSignals() context.Context {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		var cause error
		if <-signals != os.Interrupt {
			cause = errors.Join(context.Canceled, launch.ErrShutdown)
		}
		signal.Reset(os.Interrupt)
		cancel(cause)
	}()
	return ctx
}

// outliveReaders lets a command whose results go to a folder carry on once nobody reads what it prints, as after `| head`.
func outliveReaders(command *cobra.Command) {
	if slices.Contains([]string{"run", "sweep", "study", "worker"}, command.Name()) {
		signal.Ignore(syscall.SIGPIPE)
	}
}
