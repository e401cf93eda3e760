package launch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/settle-sim/settle/actors/cluster"
	"github.com/settle-sim/settle/actors/live"
)

// slurmVariable lets the user say whether the tasks of a step work together, where the default is wrong.
const (
	slurmVariable   = "SETTLE_SLURM"
	together, alone = "together", "alone"
)

// step is what srun tells one of the tasks that it starts.
type step struct {
	job, id     string
	restarts    int // how often the job has been requeued
	task, tasks int
	nodes       int
	cores       int // this task's share of its node
}

// thisStep returns nil unless this process is one of several tasks that may work together. A batch script's environment
// has a number of tasks too, but none of a step.
func thisStep(notify func(string)) (*step, error) {
	s := &step{
		job: os.Getenv("SLURM_JOB_ID"), id: os.Getenv("SLURM_STEP_ID"), restarts: number("SLURM_RESTART_COUNT"),
		task: number("SLURM_PROCID"), tasks: number("SLURM_STEP_NUM_TASKS"), nodes: number("SLURM_STEP_NUM_NODES"),
		cores: live.Cores(),
	}
	switch wish := os.Getenv(slurmVariable); {
	case s.tasks < 2 || wish == alone:
		return nil, nil
	case wish != "" && wish != together:
		return nil, fmt.Errorf("%s is %.40q; use %s or %s", slurmVariable, wish, together, alone)
	case wish == "" && number("SLURM_TASK_PID") != os.Getpid():
		// The task is a script or another program, which may run any number of commands, and other ones in each task.
		if s.task == 0 {
			notify(fmt.Sprintf("srun did not start this process itself, so each task runs alone; to join them, set %s=%s", slurmVariable, together))
		}
		return nil, nil
	case s.tasks > cluster.MaxWorkers:
		return nil, fmt.Errorf("%d tasks are more than the limit of %d workers; use --ntasks-per-node=1", s.tasks, cluster.MaxWorkers)
	}
	// Not every cluster binds a task to its cores.
	if cpus := number("SLURM_CPUS_ON_NODE"); cpus > 0 && os.Getenv("GOMAXPROCS") == "" {
		tasksHere := strings.Count(os.Getenv("SLURM_GTIDS"), ",") + 1
		s.cores = min(s.cores, max(cpus/tasksHere, 1))
	}
	return s, nil
}

// number reads a variable of Slurm's. One that is not set is 0.
func number(variable string) int {
	n, _ := strconv.Atoi(os.Getenv(variable))
	return n
}

// name differs between all steps that can be under way for one user.
func (s *step) name() string {
	return fmt.Sprintf("%s-%s.%s-%d", cmp.Or(os.Getenv("SLURM_CLUSTER_NAME"), "job"), s.job, s.id, s.restarts)
}

// Requeued reports whether the job has run before. It is false for a nil job.
func (j *Job) Requeued() bool { return j != nil && j.restarts > 0 }

// Folder returns a path that starts with prefix, and that the same command gets again when the job is requeued.
func (j *Job) Folder(prefix string) string {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	first := fmt.Sprintf("%s-job%s-%.6s", prefix, j.job, j.work)
	repeat := first + "-step" + j.id // for a job that runs one command twice
	if exists(repeat) || exists(first) && !j.Requeued() {
		return repeat
	}
	return first
}

// Requeue asks Slurm to end the job, and to start it again.
func (j *Job) Requeue(ctx context.Context) error {
	id := j.job
	if array := os.Getenv("SLURM_ARRAY_JOB_ID"); array != "" { // One job of an array has the number of the whole.
		id = array + "_" + os.Getenv("SLURM_ARRAY_TASK_ID")
	}
	if said, err := exec.CommandContext(ctx, "scontrol", "requeue", id).CombinedOutput(); err != nil {
		return fmt.Errorf("scontrol requeue %s: %w: %s", id, err, said)
	}
	return nil
}
