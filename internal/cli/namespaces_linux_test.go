package cli

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// computer is a network namespace with a configuration folder of its own. Without a namespace, it is this machine.
type computer struct {
	*testing.T
	namespace, config, host string
}

func (m computer) ip(args ...string) {
	m.Helper()
	if text, err := exec.Command("ip", append([]string{"-n", m.namespace}, args...)...).CombinedOutput(); err != nil {
		m.Fatalf("ip %v: %v: %s", args, err, text)
	}
}

// newComputer makes a namespace, which lasts as long as the test.
func newComputer(t *testing.T, host string) computer {
	if _, err := exec.LookPath("ip"); err != nil || os.Geteuid() != 0 {
		t.Skip("needs root and ip")
	}
	m := computer{t, "settle-" + rand.Text(), t.TempDir(), host}
	if text, err := exec.Command("ip", "netns", "add", m.namespace).CombinedOutput(); err != nil {
		t.Skipf("cannot make a namespace, as in an unprivileged container: %s", text)
	}
	t.Cleanup(func() {
		if text, err := exec.Command("ip", "netns", "delete", m.namespace).CombinedOutput(); err != nil {
			t.Errorf("namespace %s is left: %s", m.namespace, text)
		}
	})
	return m
}

// goOnline gives eth0 the computer's address.
func (m computer) goOnline() {
	m.ip("address", "add", m.host+"/24", "dev", "eth0")
	m.ip("link", "set", "eth0", "up")
	m.ip("link", "set", "lo", "up")
}

// twoMachines joins two new namespaces by a cable, whose ends are both named eth0.
func twoMachines(t *testing.T) (near, far computer) {
	near, far = newComputer(t, "10.0.0.1"), newComputer(t, "10.0.0.2")
	near.ip("link", "add", "eth0", "type", "veth", "peer", "name", "eth0", "netns", far.namespace)
	near.goOnline()
	far.goOnline()
	return near, far
}

// settle starts a command there. All but a run's result goes to the file "output", which can be read meanwhile.
func (m computer) settle(dir string, args ...string) *trial {
	r := &trial{T: m.T, dir: dir, ended: make(chan struct{})}
	line := append([]string{"settle"}, args...)
	if m.namespace != "" {
		line = append([]string{"ip", "netns", "exec", m.namespace}, line...)
	}
	r.command = exec.CommandContext(m.Context(), line[0], line[1:]...)
	r.command.Env = append(os.Environ(), "XDG_CONFIG_HOME="+m.config, "GORACE=atexit_sleep_ms=0")
	log, err := os.Create(filepath.Join(dir, "output"))
	if err != nil {
		m.Fatal(err)
	}
	defer log.Close()
	r.command.Stdout, r.command.Stderr = log, log
	if args[0] == "run" {
		r.command.Stdout = &r.stdout
	}
	r.start()
	return r
}

// says waits until the output holds text that often.
func (r *trial) says(text string, times int, deadline time.Time) {
	r.Helper()
	said := func() bool { return strings.Count(r.file("output"), text) >= times }
	if r.until(func() bool { return said() || time.Now().After(deadline) }); !said() {
		r.Fatalf("%q did not come %d times in time:\n%s", text, times, r.file("output"))
	}
}

func TestCutLinkBetweenNamespaces(t *testing.T) {
	near, far := twoMachines(t)
	worker := func(m computer) *trial {
		w := m.settle(t.TempDir(), "worker", "--listen", m.host+":7000")
		w.says("listening on", 1, time.Now().Add(time.Minute))
		return w
	}
	worker(near)
	const credentials = "settle/credentials.pem"
	if text, err := exec.Command("install", "-Dm600", filepath.Join(near.config, credentials), filepath.Join(far.config, credentials)).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	farWorker := worker(far)

	run := func(workers string) *trial {
		dir := t.TempDir()
		return near.settle(dir, "run", "--json", "--out", filepath.Join(dir, "run"), "data.train=iris", "network.hidden=[6,5]",
			"inference={schedule: sync, init: carry, steps: 6}", "learning={batch: 32, epochs: 100}", "workers="+workers)
	}
	local := run("0")
	local.end(0)
	want := local.file("run/model.safetensors")
	check := func(r *trial, restarts int) {
		t.Helper()
		if s := r.end(0); s.Restarts != restarts || want == "" || r.file("run/model.safetensors") != want {
			t.Fatalf("%+v, want %d restarts and the local run's model:\n%s", s, restarts, r.file("output"))
		}
	}
	const both = "[10.0.0.1:7000, 10.0.0.2:7000]"

	cut := run(both)
	if !cut.until(func() bool { return strings.Count(cut.file("run/metrics.csv"), "\n") > 2 }) {
		t.Fatalf("the run ended before the cut:\n%s", cut.file("output"))
	}
	far.ip("link", "set", "eth0", "down")
	promised := time.Now().Add(10 * time.Second)
	cut.says("worker 2 (10.0.0.2:7000)", 1, promised)
	farWorker.says("run ended", 1, promised)
	check(cut, 1)

	far.ip("link", "set", "eth0", "up")
	near.ip("neighbour", "flush", "dev", "eth0")
	check(run(both), 0)
}
