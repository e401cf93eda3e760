//go:build !race

package cli

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

var timeLimit = flag.Bool("time-limit", false, "also let a Slurm job run into its time limit, which takes minutes")

// slurm is a controller and three nodes, each with its own host name and processes. They lie in two network namespaces,
// which nothing else can reach, and so need no authentication.
type slurm struct {
	*testing.T
	head computer
	dir  string // the users' home, and where their commands run
}

const slurmConfig = `ClusterName=test
SlurmctldHost=head
AuthType=auth/none
CredType=cred/none
SlurmUser=root
StateSaveLocation=DIR/state
SlurmdSpoolDir=DIR/%n.spool
SlurmctldPidFile=DIR/head.pid
SlurmdPidFile=DIR/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
NodeName=n1 Port=7001 CPUs=2
NodeName=n2 Port=7002 CPUs=2
NodeName=n3 Port=7003 CPUs=2
PartitionName=all Nodes=ALL Default=YES
`

func startSlurm(t *testing.T) slurm {
	needs(t, "slurmctld", "slurmd", "srun", "sbatch", "scontrol", "unshare")
	near, far := twoMachines(t)
	dir, err := os.MkdirTemp("", "slurm") // Its sockets need a short path.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	s := slurm{t, near, dir}
	write(t, filepath.Join(dir, "slurm.conf"), strings.ReplaceAll(slurmConfig, "DIR", dir))
	write(t, filepath.Join(dir, "cgroup.conf"), "CgroupPlugin=cgroup/v1") // It is never used, and this one needs no systemd.
	write(t, filepath.Join(dir, "hosts"), fmt.Sprintf("127.0.0.1 localhost\n%s head n1\n%s n2 n3\n", near.host, far.host))
	s.daemon(near, "head", "slurmctld -D")
	s.daemon(near, "n1", "slurmd -D -N n1")
	s.daemon(far, "n2", "slurmd -D -N n2")
	s.daemon(far, "n3", "slurmd -D -N n3")
	s.await("three idle nodes", func() bool {
		nodes, _ := s.command("scontrol", "show", "nodes").Output() // The controller may not listen yet.
		return strings.Count(string(nodes), "State=IDLE ") == 3
	})
	return s
}

// on returns a command that runs a script on a node. Whatever the script starts ends with the command.
func (s slurm) on(m computer, name, script string, args ...string) *exec.Cmd {
	command := exec.CommandContext(s.Context(), "ip", "netns", "exec", m.namespace,
		"unshare", "--uts", "--pid", "--mount-proc", "--kill-child",
		"sh", "-ec", "hostname $0; mount --bind hosts /etc/hosts; "+script, name)
	command.Args = append(command.Args, args...)
	command.Dir, command.SysProcAttr = s.dir, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "SLURM_CONF=" + filepath.Join(s.dir, "slurm.conf")}
	return command
}

func (s slurm) daemon(m computer, name, line string) {
	command := s.on(m, name, line+" >$0.log 2>&1 & wait")
	if err := command.Start(); err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { _ = command.Wait() }) // It has been killed.
}

func (s slurm) command(args ...string) *exec.Cmd { return s.on(s.head, "head", `"$@"`, args...) }

// do runs a user's command on the head node, and returns all that it printed.
func (s slurm) do(args ...string) string {
	s.Helper()
	printed, err := s.command(args...).CombinedOutput()
	if err != nil {
		s.Fatalf("%v: %v\n%s%s", args, err, printed, s.read("*.log"))
	}
	return strings.TrimSpace(string(printed))
}

// read joins the files that match a pattern.
func (s slurm) read(pattern string) (all string) {
	paths, _ := filepath.Glob(filepath.Join(s.dir, pattern))
	for _, path := range paths {
		text, _ := os.ReadFile(path) // It may just have been replaced.
		all += string(text)
	}
	return all
}

func (s slurm) await(what string, holds func() bool) {
	s.Helper()
	patience := time.Minute
	if *timeLimit {
		patience = 10 * time.Minute
	}
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain for %s:\n%s%s", what, s.read("*.out"), s.read("*.log"))
		}
	}
}

func (s slurm) awaitState(job, state string) {
	s.Helper()
	s.await(state, func() bool {
		shown := s.do("scontrol", "show", "job", job)
		if strings.Contains(shown, "JobState=FAILED") {
			s.Fatalf("the job failed:\n%s", s.read("*.out"))
		}
		time.Sleep(50 * time.Millisecond)
		return strings.Contains(shown, "JobState="+state)
	})
}

// submit starts a batch job of four tasks on three nodes.
func (s slurm) submit(line string, options ...string) (job string) {
	return s.do(append([]string{"sbatch", "--parsable", "--nodes=3", "--ntasks=4", "--open-mode=append", "--wrap", line}, options...)...)
}

// restart spares a requeued job the two minutes for which Slurm holds it.
func (s slurm) restart(job string) {
	s.Helper()
	s.awaitState(job, "PENDING")
	time.Sleep(time.Second) // A node refuses a job within the second in which it has ended.
	s.do("scontrol", "update", "job", job, "StartTime=now")
}

func (s slurm) same(pattern, want string) {
	s.Helper()
	if got := s.read(pattern); want == "" || got != want {
		s.Errorf("%s has %d bytes that differ from the %d of an undisturbed run:\n%s", pattern, len(got), len(want), s.read("*.out"))
	}
}

func (s slurm) printed(text string, wants ...string) {
	s.Helper()
	for _, want := range wants {
		if strings.Count(text, want) != 1 {
			s.Errorf("want %q once in:\n%s", want, text)
		}
	}
}

const slurmExperiment = `data: {train: iris}
network: {hidden: [6, 5]}
inference: {schedule: sync, init: carry, steps: 6}
learning: {batch: 32, epochs: 100}
`

func TestSlurm(t *testing.T) {
	t.Parallel()
	cluster := startSlurm(t)
	write(t, filepath.Join(cluster.dir, "mine.yaml"), slurmExperiment)
	cluster.do("settle", "run", "mine.yaml", "--out", "want")
	want := cluster.read("want/model.safetensors")
	run := func(name string, test func(s slurm)) {
		t.Run(name, func(t *testing.T) { test(slurm{t, cluster.head, cluster.dir}) })
	}
	epochs := func(folder string) int { return strings.Count(cluster.read(folder+"/metrics.csv"), "\n") - 1 }

	run("a run is requeued by hand and by a warning", func(s slurm) {
		job := s.submit("srun settle run mine.yaml")
		folder, output := "runs/mine-job"+job+"-*", "slurm-"+job+".out"
		s.await("an epoch", func() bool { return epochs(folder) > 0 })
		s.do("scontrol", "requeue", job)
		s.restart(job)
		s.printed(s.read(output), "its 4 tasks are the workers", "interrupted after", ", 4 (n3:")
		s.printed(s.read(folder+"/log.jsonl"), `"status":"interrupted"`)
		saved := epochs(folder)
		s.await("a later epoch", func() bool { return epochs(folder) > saved })
		s.do("scancel", "--signal=USR1", job)
		s.restart(job)
		s.awaitState(job, "COMPLETED")
		if printed := s.read(output); strings.Count(printed, "resuming after") != 2 || strings.Contains(printed, "was lost") {
			s.Errorf("want two resumptions and no loss:\n%s", printed)
		}
		s.same(folder+"/model.safetensors", want)
		if left, err := os.ReadDir(filepath.Join(s.dir, ".config/settle/jobs")); err != nil || len(left) > 0 {
			s.Errorf("the tasks left %v behind (%v)", left, err)
		}
		// The folder does not depend on the job's workers.
		s.printed(s.do("sh", "-c", "settle run --resume "+folder), "already finished")
	})

	run("a sweep is requeued", func(s slurm) {
		const sweep = "settle sweep mine.yaml learning.rate=0.01,0.03 --seeds 8 --json"
		job := s.submit("srun "+sweep+" >swept.json", "--ntasks=3")
		output := "slurm-" + job + ".out"
		s.await("a trial", func() bool { return strings.Contains(s.read(output), "\n1/16") })
		s.do("scontrol", "requeue", job)
		s.restart(job)
		s.awaitState(job, "COMPLETED")
		s.printed(s.read(output), "trials: 16 to run", "\n1/16", "16/16")
		var got, want struct {
			Runs [16]struct{ Validation struct{ Loss float64 } }
		}
		here := s.do("sh", "-c", sweep+" 2>/dev/null")
		err := errors.Join(json.Unmarshal([]byte(s.read("swept.json")), &got), json.Unmarshal([]byte(here), &want))
		if err != nil || got != want || got.Runs[15].Validation.Loss == 0 {
			s.Errorf("the job gave %v, and one process %v (%v)", got, want, err)
		}
	})

	run("single tasks and tasks that differ run alone", func(s slurm) {
		const short = "settle run mine.yaml learning.epochs=1 "
		job := s.submit(short + "--out alone/batch; srun -N1 -n1 " + short + "--out alone/one;" +
			"srun -N2 -n2 sh -c 'exec " + short + "--out alone/exec$SLURM_PROCID';" +
			"srun -N2 -n2 sh -c '" + short + "--out alone/script$SLURM_PROCID; true'")
		s.awaitState(job, "COMPLETED")
		printed := s.read("slurm-" + job + ".out")
		s.printed(printed, "the tasks differ", "srun did not start this process itself")
		if strings.Count(s.read("alone/*/summary.json"), `"finished"`) != 6 || strings.Contains(printed, "workers") {
			s.Errorf("want six runs without workers:\n%s", printed)
		}
	})

	run("bad input is refused once, and ends all tasks", func(s slurm) {
		srun := s.command("srun", "-N1", "-n2", "sh", "-c", "SETTLE_SLURM=together settle run mine.yaml lerning.rate=1; exit $?")
		printed, _ := srun.CombinedOutput()
		s.printed(string(printed), "did you mean")
		if srun.ProcessState.ExitCode() != exitBadInput {
			s.Errorf("srun ended with %v", srun.ProcessState)
		}
	})

	run("a run outlives a task", func(s slurm) {
		const kill = `[ $SLURM_PROCID = 2 ] && (until [ -s lost/metrics.csv ]; do sleep 0.01; done; kill -9 $$) & `
		printed, _ := s.command("srun", "-N3", "sh", "-c", kill+"exec settle run mine.yaml --out lost").CombinedOutput()
		s.printed(string(printed), "going on without worker 3", "finished after")
		s.same("lost/model.safetensors", want)
	})

	run("a program of one's own", func(s slurm) {
		s.printed(s.do("srun", "-N3", "own-program"), ", 3 (n3:", "trained with sine")
	})

	run("the time limit", func(s slurm) {
		if !*timeLimit {
			s.Skip("needs -time-limit")
		}
		const long = "settle run mine.yaml learning.epochs=6000 --out "
		job := s.submit("srun "+long+"limited", "--time=1")
		s.await("an epoch", func() bool { return epochs("limited") > 0 })
		s.do("scontrol", "update", "job", job, "EndTime=now+2") // The controller looks at the limits twice a minute.
		s.do("sh", "-c", long+"unlimited")
		s.awaitState(job, "TIMEOUT")
		s.printed(s.read("slurm-"+job+".out"), "interrupted after")
		s.do("scontrol", "requeue", job)
		s.do("scontrol", "update", "job", job, "TimeLimit=30")
		s.restart(job)
		s.awaitState(job, "COMPLETED")
		s.printed(s.read("slurm-"+job+".out"), "resuming after")
		s.same("limited/model.safetensors", s.read("unlimited/model.safetensors"))
	})
}
