package launch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/settle-sim/settle/actors/cluster"
	"github.com/settle-sim/settle/actors/mesh"
)

// Local starts new processes. Every start of a network gets its own, so a dead or frozen one is never met again.
func Local(ctx context.Context, count int) (*Group, error) {
	g, err := newStarted(count)
	if err != nil {
		return nil, err
	}
	var starts errgroup.Group
	for i := range count {
		starts.Go(func() error {
			heard, err := g.startHere(ctx, i, "")
			if errors.Is(err, errEndedEarly) {
				err = &cluster.LostError{Worker: fmt.Sprint("process ", g.Processes[i].Process.Pid), Reason: err.Error()}
			}
			if err != nil {
				return fmt.Errorf("local worker %d did not start: %w", i+1, err)
			}
			g.addresses[i] = heard.address
			return nil
		})
	}
	if err := starts.Wait(); err != nil {
		g.Stop()
		return nil, err
	}
	return g, nil
}

// newStarted returns a group of workers that are still to be started, with credentials that only they will have.
func newStarted(count int) (*Group, error) {
	if os.Getenv(roleVariable) != "" {
		return nil, errors.New("a local worker cannot start workers; call runner.ServeIfWorker before anything else in main")
	}
	credentials, err := mesh.NewCredentials()
	if err != nil {
		return nil, err
	}
	g := Listed(make([]string, count), credentials)
	g.Processes, g.inputs = make([]*exec.Cmd, count), make([]io.Closer, count)
	return g, nil
}

// startHere starts worker i on this machine.
func (g *Group) startHere(ctx context.Context, i int, listen string) (greeting, error) {
	program, err := os.Executable()
	if err != nil {
		return greeting{}, err
	}
	role, arguments := workerRole()
	command := exec.Command(program, arguments...)
	command.Env = append(os.Environ(), roleVariable+"="+role, listenVariable+"="+listen)
	command.Stderr = os.Stderr
	return g.start(ctx, i, command)
}

// greeting is what a started worker announces, or else the end of what it printed.
type greeting struct{ address, version, printed string }

const startLimit = 30 * time.Second

var errEndedEarly = errors.New("it ended before it listened")

// start runs the command of worker i, gives it the credentials, and waits until it listens. Unless the command has a
// standard error, that is read with its output.
func (g *Group) start(ctx context.Context, i int, command *exec.Cmd) (greeting, error) {
	command.SysProcAttr = ownGroup()
	in, err := command.StdinPipe()
	if err != nil {
		return greeting{}, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return greeting{}, err
	}
	if command.Stderr == nil {
		command.Stderr = command.Stdout
	}
	if err := command.Start(); err != nil {
		return greeting{}, err
	}
	g.Processes[i], g.inputs[i] = command, in
	greeted := make(chan greeting, 1)
	go func() {
		_, _ = in.Write(append(g.Credentials.Bytes(), 0)) // A worker that cannot read them announces nothing.
		lines := bufio.NewReader(out)
		greeted <- readGreeting(lines)
		_, _ = io.Copy(os.Stderr, lines) // What extensions print. It ends with the worker.
	}()
	select {
	case heard := <-greeted:
		if heard.address == "" {
			return heard, errEndedEarly
		}
		return heard, nil
	case <-time.After(startLimit):
		return greeting{}, fmt.Errorf("it did not listen within %v", startLimit)
	case <-ctx.Done():
		return greeting{}, ctx.Err()
	}
}

// readGreeting passes over whatever comes before the announcement, such as a login's banner.
func readGreeting(lines *bufio.Reader) (heard greeting) {
	const kept = 400
	for {
		line, err := lines.ReadString('\n')
		if _, rest, found := strings.Cut(line, announcement); found {
			heard.address, heard.version, _ = strings.Cut(strings.TrimSpace(rest), " ")
			return heard
		}
		heard.printed += line
		heard.printed = heard.printed[max(len(heard.printed)-kept, 0):]
		if err != nil {
			return heard
		}
	}
}

// Stop kills the processes that were started, which have nothing to save and may be frozen. The end of an ssh closes the
// input of its worker. A nil group has no processes.
func (g *Group) Stop() { g.end(0) }

// Finish is [Group.Stop] that first lets the workers remove a sweep's data.
func (g *Group) Finish() { g.end(cleanUpLimit) }

func (g *Group) end(patience time.Duration) {
	if g == nil {
		return
	}
	var ends sync.WaitGroup
	for i, command := range g.Processes {
		if command != nil {
			ends.Go(func() {
				g.inputs[i].Close()
				await(command, patience)
			})
		}
	}
	ends.Wait()
	g.Processes = nil
}

// await waits for a process, and kills it once patience has run out.
func await(command *exec.Cmd, patience time.Duration) {
	timer := time.AfterFunc(patience, func() { _ = command.Process.Kill() }) // It may be dead already.
	defer timer.Stop()
	_ = command.Wait() // Its ProcessState says how it ended.
}
