package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestASweepOutlivesAWorker(t *testing.T) {
	dir := t.TempDir()
	settle := func(in string, args ...string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), "settle", args...)
		command.Dir, command.Env = in, append(os.Environ(), "TMPDIR="+in, "XDG_CONFIG_HOME="+dir, "GORACE=atexit_sleep_ms=0", "GOMAXPROCS=1")
		return command
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var workers []*exec.Cmd
	var addresses []string
	for range 2 {
		worker := settle(t.TempDir(), "worker")
		out, err := worker.StdoutPipe()
		check(err)
		check(worker.Start())
		t.Cleanup(func() { _ = worker.Wait() })
		line, err := bufio.NewReader(out).ReadString('\n')
		check(err)
		workers, addresses = append(workers, worker), append(addresses, strings.Fields(line)[2])
	}
	table := "a,b,kind\n"
	for i := range 60 {
		table += fmt.Sprintf("%d,%d,%c\n", i%7, i%3, 'p'+i%3)
	}
	check(os.WriteFile(filepath.Join(dir, "my.csv"), []byte(table), 0o666))
	common := []string{"data.train=my.csv", "network.hidden=[4]", "inference={schedule: sync, steps: 5}", "learning.epochs=2"}
	check(settle(dir, append([]string{"run", "--out", "start"}, common...)...).Run())
	args := append([]string{"sweep", "network.load=start", "learning.rate=0.01,0.1", "--seeds", "20", "--json"}, common...)

	remote := settle(dir, append(args, "--on", strings.Join(addresses, ","))...)
	var there, notes strings.Builder
	remote.Stdout = &there
	progress, err := remote.StderrPipe()
	check(err)
	check(remote.Start())
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if notes.WriteString(lines.Text() + "\n"); strings.HasPrefix(lines.Text(), "1/40") {
			check(workers[0].Process.Kill())
		}
	}
	if err := remote.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &notes)
	}
	here, err := settle(dir, args...).Output()
	check(err)
	type runs struct {
		Runs [40]struct {
			Status     string
			Validation struct{ Loss float64 }
		}
	}
	var got, want runs
	check(json.Unmarshal([]byte(there.String()), &got))
	check(json.Unmarshal(here, &want))
	if got != want || got.Runs[39].Status != "finished" {
		t.Errorf("workers gave %v, and this machine %v\n%s", got, want, &notes)
	}
	pictures, err := filepath.Abs("../dataset/testdata/pictures")
	check(err)
	args = []string{"sweep", "data.train=" + pictures, "inference.schedule=sync", "learning.epochs=2", "learning.rate=0.01,0.1", "--json"}
	got, want = runs{}, runs{}
	for into, more := range map[*runs][]string{&got: {"--on", addresses[1]}, &want: nil} {
		out, err := settle(dir, append(args, more...)...).Output()
		check(err)
		check(json.Unmarshal(out, into))
	}
	if got != want || got.Runs[1].Status != "finished" {
		t.Errorf("on a folder of pictures, a worker gave %v, and this machine %v", got.Runs[:2], want.Runs[:2])
	}
	check(workers[1].Process.Signal(syscall.SIGTERM))
	check(workers[1].Wait())
	if left, _ := os.ReadDir(workers[1].Dir); len(left) > 0 {
		t.Errorf("the worker left %v behind", left)
	}
}
