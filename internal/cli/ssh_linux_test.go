package cli

import (
	"context"
	"fmt"
	"log"
	"math"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/settle-sim/settle/runner"
)

type sine struct{}

func (sine) Activate(x float64) (value, slope float64) { return math.Sincos(x) }

// own-program is a user's program with an extension. Its arguments are overrides.
func init() {
	programs["own-program"] = func() {
		check := func(err error) {
			if err != nil {
				log.Fatal(err)
			}
		}
		check(runner.RegisterActivation("sine", sine{}))
		runner.ServeIfWorker()
		e := runner.NewExperiment()
		check(e.Override("data.train=iris", "network={hidden: [4, 4], activation: sine}", "learning.epochs=1"))
		check(e.Override(os.Args[1:]...))
		n, err := runner.Build(context.Background(), e)
		check(err)
		defer n.Close()
		_, err = n.Train(context.Background(), runner.Options{})
		check(err)
		fmt.Println(n, "trained with sine")
	}
}

func needs(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs", program)
		}
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// startSSHD starts a server on loopback, and gives the test's commands an ssh that knows it as "one" and "two", and knows
// "closed" as a machine that refuses the login. Neither reads the user's own keys or settings. It returns their folder.
func startSSHD(t *testing.T) (dir string) {
	needs(t, "ssh", "ssh-keygen", "sshd")
	dir = t.TempDir()
	for _, key := range []string{"host", "user", "stranger"} {
		if said, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key)).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, said)
		}
	}
	hostKey, err := os.ReadFile(filepath.Join(dir, "host.pub"))
	if err != nil {
		t.Fatal(err)
	}
	if os.Geteuid() == 0 { // As root, sshd needs the empty folder that its service would make.
		if err := os.MkdirAll("/run/sshd", 0o755); err != nil {
			t.Skip(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	fill := strings.NewReplacer("DIR/", dir+"/", "=DIR", "="+dir, "PORT", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)).Replace
	write(t, filepath.Join(dir, "known"), "test "+string(hostKey))
	write(t, filepath.Join(dir, "sshd_config"), fill(`HostKey DIR/host
AuthorizedKeysFile DIR/user.pub
AuthenticationMethods publickey
StrictModes no
PermitUserRC no
SetEnv HOME=DIR TMPDIR=DIR GORACE=atexit_sleep_ms=0
`))
	t.Setenv("SETTLE_SSH", "ssh -F "+write(t, filepath.Join(dir, "ssh_config"), fill(`Host closed
  IdentityFile DIR/stranger
Host one two
  IdentityFile DIR/user
  RequestTTY force
Host *
  HostName 127.0.0.1
  Port PORT
  IdentitiesOnly yes
  IdentityAgent none
  KexAlgorithms curve25519-sha256
  HostKeyAlias test
  UserKnownHostsFile DIR/known
  GlobalKnownHostsFile none
`)))
	sshd, _ := exec.LookPath("sshd") // It must be started by its whole path.
	go func() {                      // As under inetd, so that no other process can take the port first.
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			socket, _ := conn.(*net.TCPConn).File() // Without it, the login fails.
			session := exec.CommandContext(t.Context(), sshd, "-i", "-f", filepath.Join(dir, "sshd_config"), "-E", filepath.Join(dir, "log"))
			session.Stdin, session.Stdout = socket, socket
			if session.Start() == nil {
				go func() { _ = session.Wait() }() // The client reports how it went.
			}
			socket.Close()
			conn.Close()
		}
	}()
	return dir
}

// farWorkers lists the processes that the server in dir has started as workers.
func farWorkers(dir string) (pids []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range paths {
		text, _ := os.ReadFile(path) // It may have ended, or be another user's.
		if strings.Contains(string(text), "TMPDIR="+dir+"\x00") && strings.Contains(string(text), "SETTLE_LOCAL_WORKER") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestWorkersOverSSH(t *testing.T) {
	dir := startSSHD(t)
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	hosts := write(t, filepath.Join(dir, "our hosts"), "# ours\r\none slots=2\r\n\r\n"+me.Username+"@two\r\nlocalhost\r\n")
	leavesNothing := func(t *testing.T) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); len(farWorkers(dir)) > 0; time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the workers %v are left", farWorkers(dir))
			}
		}
		for _, pattern := range []string{"settle-sweep-*", ".config"} {
			if left, _ := filepath.Glob(filepath.Join(dir, pattern)); len(left) > 0 {
				t.Errorf("%v is left", left)
			}
		}
	}
	command := func(t *testing.T, status int, args ...string) string {
		t.Helper()
		c := exec.CommandContext(t.Context(), args[0], args[1:]...)
		c.Dir, c.Env = dir, append(os.Environ(), "TMPDIR="+dir+"/", "XDG_CONFIG_HOME="+filepath.Join(dir, ".config"), "GORACE=atexit_sleep_ms=0")
		printed, _ := c.CombinedOutput()
		if c.ProcessState.ExitCode() != status {
			t.Fatalf("%v ended with %v, want %d:\n%s", args, c.ProcessState, status, printed)
		}
		leavesNothing(t)
		return string(printed)
	}

	t.Run("a run outlives a worker, and no worker outlives the run", func(t *testing.T) {
		const length = "learning.epochs=40"
		want, r := lockStep(t, length), lockStep(t, length, "workers="+hosts)
		want.end(0)
		r.reaches(1)
		workers := farWorkers(dir)
		if len(workers) != 3 || syscall.Kill(workers[0], syscall.SIGKILL) != nil {
			t.Fatalf("got the workers %v, want three:\n%s", workers, &r.stderr)
		}
		if !r.until(func() bool { return strings.Contains(r.file("log.jsonl"), "going back to") }) {
			t.Fatalf("the run did not go on:\n%s", &r.stderr)
		}
		r.signal(syscall.SIGKILL)
		leavesNothing(t)
		r = r.resume()
		r.endsLike(want)
		if !strings.Contains(r.stderr.String(), "4 (localhost:") {
			t.Errorf("the resumed run lacks the file's workers:\n%s", &r.stderr)
		}
		leavesNothing(t)
	})

	t.Run("a sweep goes on without a machine", func(t *testing.T) {
		write(t, filepath.Join(dir, "my.csv"), "a,kind\n"+strings.Repeat("1,p\n2,q\n", 20))
		some := write(t, filepath.Join(dir, "some"), "one\nclosed\nlocalhost")
		printed := command(t, 0, "settle", "sweep", "data.train=my.csv", "learning.epochs=1", "network.hidden=[2],[3]", "--on", some)
		if !strings.Contains(printed, "going on without closed") || !strings.Contains(printed, "2/2") || strings.Contains(printed, "failed") {
			t.Error(printed)
		}
	})

	one := "workers=" + write(t, filepath.Join(dir, "one"), "one")
	t.Run("a program's arguments stay text", func(t *testing.T) {
		printed := command(t, 0, "own-program", one, "credentials=it's $(touch .config) `touch .config`; touch .config")
		if !strings.Contains(printed, "1 (127.0.0.1:") {
			t.Error(printed)
		}
	})

	t.Run("failures name the machine and the cause", func(t *testing.T) {
		script := func(name, text string) string { return write(t, filepath.Join(dir, name), "#!/bin/sh\n"+text) }
		for program, want := range map[string]string{
			"absent": "one: it has no absent in",
			script("older", "echo local worker at 127.0.0.1:1"):         "one: it has settle of an older release",
			script("newer", "echo local worker at 127.0.0.1:1 v99.0.0"): "one: it has settle v99.0.0",
			script("other", "echo no such command >&2; exit 3"):         `exit status 3, and printed "no such command"`,
		} {
			t.Setenv("SETTLE_REMOTE_PROGRAM", program)
			if printed := command(t, exitBadInput, "settle", "run", "iris", one); !strings.Contains(printed, want) {
				t.Errorf("got %s, want %q", printed, want)
			}
		}
		t.Setenv("SETTLE_REMOTE_PROGRAM", "")
		printed := command(t, exitBadInput, "settle", "run", "iris", "workers="+write(t, filepath.Join(dir, "both"), "one\nclosed"))
		if !strings.Contains(printed, "closed: ssh says") || !strings.Contains(printed, "Permission denied") {
			t.Error(printed)
		}
	})
}
