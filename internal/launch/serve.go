package launch

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/settle-sim/settle/actors/cluster"
	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/machine"
	"github.com/settle-sim/settle/internal/runfolder"
)

// A started worker is this program, run again here or over ssh with roleVariable set. It reads its credentials from
// standard input, and prints the announcement with its address and its version. It exits when its input closes, as that
// does however the parent ends.
const (
	roleVariable   = "SETTLE_LOCAL_WORKER"
	atInit         = "init" // it serves before main, and so without extensions
	atCall         = "call" // it serves in ServeIfWorker
	listenVariable = "SETTLE_WORKER_LISTEN"
	announcement   = "local worker at "
)

// Version is the tag or commit of settle that Go stamped into the program.
func Version() string {
	return cmp.Or(runfolder.ThisPlatform().Versions["github.com/settle-sim/settle"], "(devel)")
}

// newTrialService is what [Init] was given.
var newTrialService func(*zap.Logger) (service mesh.Service, wait func())

// Init must be called before main. It notes how workers run the trials of sweeps: once their links are closed, wait
// returns when those have cleaned up. It never returns in a worker of a program that does not call [ServeIfWorker].
func Init(trials func(*zap.Logger) (service mesh.Service, wait func())) {
	newTrialService = trials
	if os.Getenv(roleVariable) == atInit {
		serveParent()
	}
}

// workerArguments make this program reach its call of [ServeIfWorker]. They are nil until it has made that call.
var workerArguments atomic.Pointer[[]string]

// ServeIfWorker never returns in a started worker. In any other process, it notes that the workers to come are to run
// this program with these arguments, up to this call.
func ServeIfWorker(arguments ...string) {
	if os.Getenv(roleVariable) != "" {
		serveParent()
	}
	workerArguments.Store(&arguments)
}

// workerRole says how to run this program as a worker.
func workerRole() (role string, arguments []string) {
	if noted := workerArguments.Load(); noted != nil {
		return atCall, *noted
	}
	return atInit, []string{"worker"} // Only those who list processes read this one.
}

// stopSignals reach every process of a job under Slurm or systemd. A worker outlasts them, since the run needs it to save.
var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE}

// cleanUpLimit is how long a worker whose parent has gone may take to remove a sweep's data.
const cleanUpLimit = 5 * time.Second

func serveParent() {
	signal.Ignore(stopSignals...)
	machine.Limit()
	parent := bufio.NewReader(os.Stdin)
	text, _ := parent.ReadString(0) // Credentials that were cut short fail to parse.
	credentials, err := mesh.ParseCredentials([]byte(strings.TrimSuffix(text, "\x00")))
	if err == nil {
		ctx, cancel := context.WithCancel(context.Background())
		go func() {
			_, _ = io.Copy(io.Discard, parent) // An error is an end too.
			cancel()
			time.Sleep(cleanUpLimit)
			os.Exit(0)
		}()
		announce := func(address string) { fmt.Println(announcement+address, Version()) }
		err = Serve(ctx, os.Getenv(listenVariable), credentials, zap.NewNop(), announce)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "settle: %s is set, but this process cannot be a worker: %v\n", roleVariable, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// ErrShutdown, as the cause that ends a worker's context, says that its runs may have been told to stop too.
var ErrShutdown = errors.New("the system asks the process to end")

// linger is how long a worker then waits for them to save. Slurm kills a job 30 seconds after it has asked.
const linger = 25 * time.Second

// Serve makes this process a worker until ctx ends. Ready, if set, hears the address once the worker listens.
func Serve(ctx context.Context, listen string, credentials *mesh.Credentials, log *zap.Logger, ready func(address string)) error {
	worker, stop, err := listenAt(listen, credentials, log)
	if err != nil {
		return err
	}
	defer stop()
	if ready != nil {
		ready(worker.Address())
	}
	<-ctx.Done()
	if errors.Is(context.Cause(ctx), ErrShutdown) && worker.Busy() {
		log.Info("waiting for the runs to save and end", zap.Duration("limit", linger))
		for deadline := time.Now().Add(linger); worker.Busy() && time.Now().Before(deadline); {
			time.Sleep(20 * time.Millisecond)
		}
	}
	return nil
}

// listenAt starts a worker for runs and sweeps. Stop returns once the sweeps have removed their data.
func listenAt(address string, credentials *mesh.Credentials, log *zap.Logger, more ...mesh.Service) (_ *cluster.Worker, stop func(), _ error) {
	if runtime.NumCPU() == 1 { // With one thread, the links would wait for the nodes to run out of work.
		runtime.GOMAXPROCS(2)
	}
	trials, wait := newTrialService(log)
	worker, err := cluster.Listen(address, credentials, config.CheckReceived, log, append(more, trials)...)
	if err != nil {
		return nil, nil, err
	}
	return worker, func() {
		worker.Close()
		wait()
	}, nil
}
