package launch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/settle-sim/settle/actors/cluster"
	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/internal/machine"
)

// A local worker is this program, run again with roleVariable set. It reads its credentials from standard input, and
// exits when that closes, as it does however the parent ends.
const (
	roleVariable = "SETTLE_LOCAL_WORKER"
	atInit       = "init" // it serves before main, and so without extensions
	atCall       = "call" // it serves in ServeIfWorker
	announcement = "local worker at "
	startLimit   = 30 * time.Second
)

// workerArguments make this program reach its call of [ServeIfWorker]. They are nil until it has made that call.
var workerArguments atomic.Pointer[[]string]

// init keeps the promise of docs/go-api.md, that a program can use local workers without calling ServeIfWorker. It acts
// only in a process that such a program started. The settle command makes the call, and so does not rely on it.
func init() {
	if os.Getenv(roleVariable) == atInit {
		serveParent()
	}
}

// ServeIfWorker never returns in a local worker. In any other process, it notes that the local workers to come are to
// run this program with these arguments, up to this call.
func ServeIfWorker(arguments ...string) {
	if os.Getenv(roleVariable) != "" {
		serveParent()
	}
	workerArguments.Store(&arguments)
}

func serveParent() {
	// Slurm and systemd signal every process of a job, and the run needs its workers in order to save.
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	machine.Limit()
	parent := bufio.NewReader(os.Stdin)
	text, _ := parent.ReadString(0) // Credentials that were cut short fail to parse.
	credentials, err := mesh.ParseCredentials([]byte(strings.TrimSuffix(text, "\x00")))
	if err == nil {
		go func() {
			_, _ = io.Copy(io.Discard, parent) // An error is an end too.
			os.Exit(0)
		}()
		err = Serve(context.Background(), "", credentials, zap.NewNop(), func(address string) { fmt.Println(announcement + address) })
	}
	fmt.Fprintf(os.Stderr, "settle: %s is set, but this process cannot be a local worker: %v\n", roleVariable, err)
	os.Exit(1)
}

// Local starts new processes. Every start of a network gets its own, so a dead or frozen one is never met again.
func Local(ctx context.Context, count int) (*Group, error) {
	if os.Getenv(roleVariable) != "" {
		return nil, errors.New("a local worker cannot start workers; call runner.ServeIfWorker before anything else in main")
	}
	credentials, err := mesh.NewCredentials()
	if err != nil {
		return nil, err
	}
	g := Listed(make([]string, count), credentials)
	g.Processes = make([]*exec.Cmd, count)
	var starts errgroup.Group
	for i := range count {
		starts.Go(func() (err error) {
			if g.addresses[i], err = g.startLocal(ctx, i); err != nil {
				return fmt.Errorf("local worker %d did not start: %w", i+1, err)
			}
			return nil
		})
	}
	if err := starts.Wait(); err != nil {
		g.Stop()
		return nil, err
	}
	return g, nil
}

// startLocal starts worker i, and waits until it listens.
func (g *Group) startLocal(ctx context.Context, i int) (address string, err error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	role, arguments := atInit, []string{"worker"} // Only those who list processes read this one.
	if noted := workerArguments.Load(); noted != nil {
		role, arguments = atCall, *noted
	}
	command := exec.Command(program, arguments...)
	command.Env, command.Stderr, command.SysProcAttr = append(os.Environ(), roleVariable+"="+role), os.Stderr, ownGroup()
	in, err := command.StdinPipe()
	if err != nil {
		return "", err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := command.Start(); err != nil {
		return "", err
	}
	g.Processes[i] = command
	announced := make(chan string, 1)
	go func() {
		defer close(announced)
		_, _ = in.Write(append(g.credentials.Bytes(), 0)) // A worker that cannot read them announces nothing.
		lines := bufio.NewReader(out)
		for line, err := lines.ReadString('\n'); err == nil; line, err = lines.ReadString('\n') {
			if _, address, found := strings.Cut(line, announcement); found {
				announced <- strings.TrimSpace(address)
				break
			}
		}
		_, _ = io.Copy(os.Stderr, lines) // What extensions print. It ends with the worker.
	}()
	select {
	case address, ok := <-announced:
		if !ok {
			return "", &cluster.LostError{Worker: fmt.Sprint("process ", command.Process.Pid), Reason: "it ended before it listened"}
		}
		return address, nil
	case <-time.After(startLimit):
		return "", fmt.Errorf("it did not listen within %v", startLimit)
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// Stop kills the local workers, which have nothing to save and may be frozen. A nil group has none.
func (g *Group) Stop() {
	if g == nil {
		return
	}
	for _, command := range g.Processes {
		if command != nil {
			_ = command.Process.Kill() // It may be dead already.
			_ = command.Wait()
		}
	}
	g.Processes = nil
}
