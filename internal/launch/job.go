package launch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/settle-sim/settle/actors/mesh"
)

// The tasks of a Slurm step meet in a folder beside the user's credentials. Each listens at a free port, and leaves a
// card there with its address. Task 0 reads the cards, and opens a link to every other task. A task serves as a worker
// for as long as that link lasts, unless a message on it says that it is to work alone.
const (
	jobService = "job"
	jobVersion = 1
	meetLimit  = 2 * time.Minute
)

// Job is the tasks of a Slurm step that work together, as task 0 sees them.
type Job struct {
	Addresses   []string // of the workers, by task; the first is in this process
	Credentials *mesh.Credentials

	step
	work string // a hash of what the tasks were started to do
}

var (
	joinOnce sync.Once
	joinErr  error
	joined   atomic.Pointer[Job]
)

// Joined returns the job that this process leads, or nil.
func Joined() *Job { return joined.Load() }

// Join makes the tasks of a Slurm step work together, if all have the same arguments, folder and description of their
// work. It then returns only in task 0, and the others are its workers until it ends. Outside such a step it does
// nothing, and only the first call in a process counts.
func Join(ctx context.Context, describe func() string, notify func(string)) error {
	joinOnce.Do(func() {
		var s *step
		s, joinErr = thisStep(notify)
		if s == nil {
			return
		}
		dir, _ := os.Getwd() // A folder that is gone fails later, where it is needed.
		work := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", os.Args[1:], dir, describe()))
		j := &Job{step: *s, work: fmt.Sprintf("%x", work[:16])}
		if err := j.join(ctx, notify); err != nil {
			joinErr = fmt.Errorf("task %d of %d cannot join the others: %w; to run each task by itself, set %s=%s",
				s.task, s.tasks, err, slurmVariable, alone)
		}
	})
	return joinErr
}

func (j *Job) join(ctx context.Context, notify func(string)) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, meetLimit,
		fmt.Errorf("%v have passed; all tasks must run settle, reach each other by their host names, and share a home folder", meetLimit))
	defer cancel()
	if j.Credentials, err = mesh.LoadCredentials(""); err != nil {
		return err
	}
	coresBefore := runtime.GOMAXPROCS(j.cores)
	called := make(chan *mesh.Link, 1)
	var dismissed atomic.Bool
	address, stop, err := j.listen(func(link *mesh.Link) mesh.Receiver {
		select {
		case called <- link:
		default:
			link.Abort(mesh.ErrProtocol)
		}
		return func(*mesh.Link, []byte) { dismissed.Store(true) }
	})
	if err != nil {
		return err
	}
	folder, withdraw, err := j.leave(card{j.task, j.work, address})
	if err == nil && j.task == 0 {
		err = j.lead(ctx, folder, notify)
		withdraw()
	} else if err == nil {
		err = follow(ctx, called, withdraw)
	}
	if Joined() != nil {
		return nil // Its worker ends with the process.
	}
	stop()
	if err == nil && j.task > 0 && !dismissed.Load() {
		os.Exit(0) // The status of task 0 is that of the step.
	}
	runtime.GOMAXPROCS(coresBefore)
	return err
}

// listen starts this task's worker, and returns the address at which the others reach it.
func (j *Job) listen(accept func(*mesh.Link) mesh.Receiver) (address string, stop func(), err error) {
	name, listen := "127.0.0.1", ""
	if j.nodes != 1 {
		listen = everyInterface
		if name, err = os.Hostname(); err != nil {
			return "", nil, err
		}
	}
	worker, stop, err := listenAt(listen, j.Credentials, zap.NewNop(), mesh.Service{Name: jobService, Version: jobVersion, Accept: accept})
	if err != nil {
		return "", nil, err
	}
	address, err = atHost(name, worker.Address())
	return address, stop, err
}

// follow waits for the call of task 0, and then for its end.
func follow(ctx context.Context, called <-chan *mesh.Link, withdraw func()) error {
	select {
	case link := <-called:
		ignored := make(chan os.Signal, 1)
		signal.Notify(ignored, stopSignals...)
		defer signal.Stop(ignored)
		withdraw()
		<-link.Done()
		return nil
	case <-ctx.Done():
		withdraw()
		return fmt.Errorf("task 0 has not called: %w", context.Cause(ctx))
	}
}

// lead calls the other tasks. It keeps them as workers if all have the same work, and dismisses them otherwise.
func (j *Job) lead(ctx context.Context, folder string, notify func(string)) error {
	cards, err := j.collect(ctx, folder)
	if err != nil {
		return err
	}
	endpoint, err := mesh.New(mesh.Config{Credentials: j.Credentials})
	if err != nil {
		return err
	}
	differ := slices.ContainsFunc(cards, func(c card) bool { return c.work != j.work })
	var calls errgroup.Group
	for _, c := range cards[1:] {
		calls.Go(func() error {
			link, err := endpoint.Dial(ctx, c.address, jobService, jobVersion, func(*mesh.Link, []byte) {})
			if err != nil {
				return fmt.Errorf("task %d does not answer: %w", c.task, err)
			}
			if differ {
				return errors.Join(link.Send([]byte(alone)), link.Close(ctx))
			}
			return nil
		})
	}
	if err := calls.Wait(); err != nil {
		endpoint.Close()
		return err
	}
	if differ {
		endpoint.Close()
		notify("the tasks differ in their settings or their folder, so each runs alone")
		return nil
	}
	for _, c := range cards {
		j.Addresses = append(j.Addresses, c.address)
	}
	joined.Store(j)
	notify(fmt.Sprintf("Slurm job %s: its %d tasks are the workers", j.job, j.tasks))
	return nil
}

// A card is kept as the name of an empty file. So it appears whole, and one listing reads all of them.
type card struct {
	task          int
	work, address string
}

// leave puts a card in the step's folder. The last task to withdraw its card removes that.
func (j *Job) leave(c card) (folder string, withdraw func(), err error) {
	config, err := os.UserConfigDir()
	if err != nil {
		return "", nil, err
	}
	folder = filepath.Join(config, "settle", "jobs", url.QueryEscape(j.name()))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", nil, err
	}
	path := filepath.Join(folder, url.QueryEscape(fmt.Sprint(c.task, " ", c.work, " ", c.address)))
	withdraw = func() {
		_ = os.Remove(path)   // A card that stays does no harm, as no other step reads this folder.
		_ = os.Remove(folder) // It fails unless it is empty.
	}
	return folder, withdraw, os.WriteFile(path, nil, 0o600)
}

// collect waits for a card from every task, and returns them in order.
func (j *Job) collect(ctx context.Context, folder string) ([]card, error) {
	for {
		files, err := os.ReadDir(folder)
		if err != nil {
			return nil, err
		}
		cards := make([]card, j.tasks)
		for _, file := range files {
			text, _ := url.QueryUnescape(file.Name()) // What is no card has no fields.
			if fields := strings.Fields(text); len(fields) == 3 {
				if task, err := strconv.Atoi(fields[0]); err == nil && task >= 0 && task < j.tasks {
					cards[task] = card{task, fields[1], fields[2]}
				}
			}
		}
		missing := slices.Index(cards, card{})
		if missing < 0 {
			return cards, nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return nil, fmt.Errorf("task %d has not shown itself in %s: %w", missing, folder, context.Cause(ctx))
		}
	}
}
