package cli

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/settle-sim/settle/runner"
)

var (
	kills      = flag.Int("kills", 3, "how many runs to kill at a random moment")
	killEpochs = flag.Int("kill-epochs", 12, "the length of those runs")
)

// trial is a real settle process.
type trial struct {
	*testing.T
	dir            string
	command        *exec.Cmd
	stdout, stderr bytes.Buffer
	ended          chan struct{}
}

// lockStep starts a run that uses every kind of state.
func lockStep(t *testing.T, overrides ...string) *trial {
	dir := filepath.Join(t.TempDir(), "run")
	return begin(t, dir, append([]string{
		"--out", dir, "data.train=iris", "network.hidden=[6,5]", "inference={schedule: sync, init: carry, steps: 6}",
		fmt.Sprintf("learning={batch: 32, epochs: %d}", *killEpochs),
	}, overrides...)...)
}

func begin(t *testing.T, dir string, args ...string) *trial {
	r := &trial{T: t, dir: dir, ended: make(chan struct{})}
	r.command = exec.CommandContext(t.Context(), "settle", append([]string{"run", "--json"}, args...)...)
	r.command.Stdout, r.command.Stderr = &r.stdout, &r.stderr
	r.command.Env = append(os.Environ(), "XDG_CONFIG_HOME="+filepath.Dir(dir), "GORACE=atexit_sleep_ms=0")
	r.start()
	return r
}

func (r *trial) start() {
	if err := r.command.Start(); err != nil {
		r.Fatal(err)
	}
	go func() {
		_ = r.command.Wait() // end reads the status
		close(r.ended)
	}()
	r.Cleanup(func() { <-r.ended })
}

func (r *trial) file(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.dir, name)) // it may be still to come
	return string(text)
}

// until waits for a condition, and reports false if the process ends first.
func (r *trial) until(holds func() bool) bool {
	for !holds() {
		select {
		case <-r.ended:
			return false
		case <-time.After(time.Millisecond):
		}
	}
	return true
}

func (r *trial) reaches(epoch int) bool {
	return r.until(func() bool { return strings.Count(r.file("metrics.csv"), "\n") > epoch })
}

// signalWorker signals one of the run's own children, and reports whether it had any.
func (r *trial) signalWorker(which int, signal syscall.Signal) bool {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", r.command.Process.Pid))
	var children []string
	for _, list := range lists {
		text, _ := os.ReadFile(list) // a thread may have ended
		children = append(children, strings.Fields(string(text))...)
	}
	if len(children) == 0 {
		return false
	}
	pid, err := strconv.Atoi(children[which%len(children)])
	return err == nil && syscall.Kill(pid, signal) == nil
}

type summary struct {
	Status, Error string
	Restarts      int
}

func (r *trial) end(status int) (s summary) {
	r.Helper()
	<-r.ended
	if err := json.Unmarshal(r.stdout.Bytes(), &s); err != nil || r.command.ProcessState.ExitCode() != status {
		r.Fatalf("%v, %v, want exit status %d:\n%s", r.command.ProcessState, err, status, &r.stderr)
	}
	return s
}

func (r *trial) resume(overrides ...string) *trial {
	<-r.ended
	return begin(r.T, r.dir, append([]string{"--resume", r.dir}, overrides...)...)
}

func (r *trial) endsLike(want *trial) summary {
	r.Helper()
	s := r.end(0)
	if r.file("model.safetensors") != want.file("model.safetensors") {
		r.Errorf("the model differs:\n%s", &r.stderr)
	}
	rows := func(r *trial) (kept []string) {
		for line := range strings.Lines(r.file("metrics.csv")) {
			cells := strings.SplitN(line, ",", 4)
			kept = append(kept, cells[0], cells[1], cells[3]) // all but the time
		}
		return kept
	}
	if got, want := fmt.Sprint(rows(r)), fmt.Sprint(rows(want)); got != want {
		r.Errorf("got the metrics\n%s\nwant\n%s", got, want)
	}
	return s
}

func TestKillsChangeNothing(t *testing.T) {
	want := lockStep(t)
	want.end(0)
	random := rand.New(rand.NewPCG(7, 0))
	for i := range *kills {
		r, epoch := lockStep(t, fmt.Sprint("workers=", 2+i%2)), random.IntN(*killEpochs)
		r.reaches(epoch)
		time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
		if i%3 == 0 {
			_ = r.command.Process.Kill() // it may have ended
			r = r.resume(fmt.Sprint("workers=", []int{0, 2, 3}[i/3%3]))
		} else {
			r.signalWorker(random.IntN(6), syscall.SIGKILL)
		}
		s := r.endsLike(want)
		t.Logf("kill %d after epoch %d: %d restarts, %d checkpoints, resumed from one: %v", i, epoch, s.Restarts,
			strings.Count(r.file("log.jsonl"), "checkpoint saved"), strings.Contains(r.stderr.String(), "resuming after"))
	}
}

func TestFrozenWorkerIsReplaced(t *testing.T) {
	t.Parallel()
	want, r := lockStep(t, "learning.epochs=60"), lockStep(t, "learning.epochs=60", "workers=2")
	want.end(0)
	if !r.reaches(1) || !r.signalWorker(0, syscall.SIGSTOP) {
		t.Fatal("there was no worker to stop")
	}
	stopped := time.Now()
	r.until(func() bool { return strings.Contains(r.file("log.jsonl"), "worker lost") })
	t.Log("noticed after", time.Since(stopped))
	if s := r.endsLike(want); s.Restarts != 1 || !strings.Contains(r.stderr.String(), "was lost") {
		t.Errorf("got %+v:\n%s", s, &r.stderr)
	}
}

func TestRunGivesUpAndResumes(t *testing.T) {
	t.Parallel()
	want, r := lockStep(t, "learning.epochs=200"), lockStep(t, "learning.epochs=200", "workers=2")
	want.end(0)
	r.reaches(1)
	for lost := 0; r.until(func() bool {
		return strings.Count(r.file("log.jsonl"), "going back to") == lost && r.signalWorker(lost, syscall.SIGKILL)
	}); {
		lost++
	}
	if s := r.end(exitFailed); s.Restarts != runner.MostRestarts || !strings.Contains(s.Error, "giving up") {
		t.Errorf("got %+v", s)
	}
	r.resume("workers=0").endsLike(want)
}

func TestInterruptionCutsAnEndlessPhaseShort(t *testing.T) {
	t.Parallel()
	r := lockStep(t, "inference={tolerance: 0, steps: 1000000000, temperature: 0.01}")
	r.reaches(0)
	time.Sleep(100 * time.Millisecond)
	if err := r.command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if s := r.end(exitFailed); s.Status != "interrupted" || s.Error != "" || r.file("checkpoint.safetensors") != "" {
		t.Errorf("got %+v, or a checkpoint of half a phase", s)
	}
}
