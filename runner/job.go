package runner

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/launch"
	"github.com/settle-sim/settle/internal/runfolder"
)

// joinsJobs says that the program has called [ServeIfWorker], and so expects that a process may become a worker.
var joinsJobs atomic.Bool

// joinJob never returns in a task of a Slurm step that becomes a worker. The tasks meet only once they know their
// experiments, so that a program which gives each task its own goes on doing so.
func joinJob(ctx context.Context, dir string, experiments ...*Experiment) error {
	if !joinsJobs.Load() {
		return nil
	}
	describe := func() string {
		var text strings.Builder
		text.WriteString(dir)
		for _, e := range experiments {
			text.Write(config.Format(e))
		}
		return text.String()
	}
	return launch.Join(ctx, describe, func(note string) {
		if len(experiments) > 0 && experiments[0].Data.Notify != nil {
			experiments[0].Data.Notify(note)
		}
	})
}

// onJob returns e with the tasks of this process's Slurm job as its workers, if there is such a job.
func onJob(ctx context.Context, e *Experiment) (*Experiment, error) {
	if err := joinJob(ctx, "", e); err != nil {
		return nil, err
	}
	job := launch.Joined()
	if job == nil {
		return e, nil
	}
	if e.Runtime == "simulated" {
		if e.Data.Notify != nil {
			e.Data.Notify("a simulated run is one thread, so the job's other tasks stay idle")
		}
		return e, nil
	}
	e = new(*e)
	e.Workers = config.JobWorkers(job.Addresses)
	return e, nil
}

// requeued reports whether dir holds the run that this process's Slurm job began before it was requeued. Resuming checks
// that it is the same run.
func requeued(dir string) bool {
	return launch.Joined().Requeued() && dir != "" && runfolder.HoldsRun(dir)
}
