package cli

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Such a run is still under way when its signal comes.
const longRun = "learning.epochs=300"

func (r *trial) signal(signal syscall.Signal) {
	r.Helper()
	if err := r.command.Process.Signal(signal); err != nil {
		r.Fatal(err)
	}
}

// savedAndResumes requires an interruption that has lost no batch.
func (r *trial) savedAndResumes(want *trial) {
	r.Helper()
	if s := r.end(exitFailed); s.Status != "interrupted" || s.Error != "" || s.Restarts != 0 {
		r.Fatalf("got %+v:\n%s", s, &r.stderr)
	}
	if r.file("model.safetensors") == "" || r.file("checkpoint.safetensors") == "" {
		r.Fatalf("the model or the checkpoint is missing:\n%s", &r.stderr)
	}
	r.resume("workers=0").endsLike(want)
}

// listen starts a worker with the credentials of the runs that name that folder, and returns its address.
func listen(t *testing.T, credentials string) (*exec.Cmd, string) {
	t.Helper()
	worker := exec.CommandContext(t.Context(), "settle", "worker", "--listen", "127.0.0.1:0", "--credentials", credentials)
	out, err := worker.StdoutPipe()
	if err == nil {
		err = worker.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return worker, strings.TrimSpace(strings.TrimPrefix(line, "listening on "))
}

func TestSignalsLoseNothing(t *testing.T) {
	t.Parallel()
	want := lockStep(t, longRun)
	want.end(0)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String()+" to local workers too", func(t *testing.T) {
			r := lockStep(t, longRun, "workers=2")
			if !r.reaches(1) || !r.signalWorker(0, signal) || !r.signalWorker(1, signal) {
				t.Fatal("there was no worker to signal")
			}
			r.signal(signal)
			r.signal(syscall.SIGHUP) // Several for one request must not end it at once.
			r.savedAndResumes(want)
		})
	}
	t.Run("to a listed worker too", func(t *testing.T) {
		credentials := t.TempDir()
		worker, address := listen(t, credentials)
		r := lockStep(t, longRun, fmt.Sprintf("workers=[%q]", address), "credentials="+credentials)
		r.reaches(1)
		if err := worker.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		r.reaches(strings.Count(r.file("metrics.csv"), "\n") + 2)
		r.signal(syscall.SIGTERM)
		r.savedAndResumes(want)
		if err := worker.Wait(); err != nil {
			t.Errorf("the worker ended with %v", err)
		}
	})
}

func TestRunOutlivesItsReaderAndNohup(t *testing.T) {
	t.Parallel()
	r := &trial{T: t, dir: filepath.Join(t.TempDir(), "run"), ended: make(chan struct{})}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	r.command = exec.CommandContext(t.Context(), "nohup", "settle", "run", "iris", "network.hidden=[4]", longRun, "--out", r.dir)
	r.command.Stdout, r.command.Stderr = writer, writer
	r.start()
	reader.Close()
	writer.Close()
	r.reaches(1)
	r.signal(syscall.SIGHUP)
	<-r.ended
	if !strings.Contains(r.file("summary.json"), `"finished"`) || r.file("model.safetensors") == "" {
		t.Errorf("the run ended with %v, and the summary %s", r.command.ProcessState, r.file("summary.json"))
	}
}
