package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/settle-sim/settle/internal/launch"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/runner"
)

// acrossJob makes the tasks of a Slurm step run the command once between them. On Slurm's warning of the time limit, the
// command saves and the job is requeued.
func acrossJob(command *cobra.Command) *cobra.Command {
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		outer := command.Context()
		if err := launch.Join(outer, func() string { return "" }, printNote); err != nil {
			return err
		}
		job := launch.Joined()
		if job == nil {
			return run(command, args)
		}
		warned, stop := signal.NotifyContext(outer, timeWarning)
		defer stop()
		command.SetContext(warned)
		err := run(command, args)
		stopped := errors.Is(err, errInterrupted) || errors.Is(err, context.Canceled)
		if !stopped || outer.Err() != nil {
			return err
		}
		printNote("the job's time is running out, so it is requeued")
		return errors.Join(errInterrupted, job.Requeue(outer))
	}
	return command
}

// defaultFolder makes the folder under runs/ of a command that has no --out.
func defaultFolder(name string) (dir string, err error) {
	const parent = "runs"
	if job := launch.Joined(); job != nil {
		dir = job.Folder(filepath.Join(parent, name))
		err = os.MkdirAll(dir, 0o777)
	} else {
		dir, err = runfolder.Fresh(parent, name)
	}
	if err != nil {
		return "", &runner.InputError{Message: err.Error() + "; choose another folder with --out"}
	}
	return dir, nil
}
