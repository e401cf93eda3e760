package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/cluster"
	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/launch"
	"github.com/settle-sim/settle/internal/modelfile"
	"github.com/settle-sim/settle/internal/trial"
	"github.com/settle-sim/settle/tensor"
)

// startFrom starts the actors for the first time, with the saved parameters if there are any.
func (n *Network) startFrom(ctx context.Context, saved *modelfile.File, notify func(string)) error {
	return n.retryAfterLoss(ctx, notify, func(bool) error {
		if err := n.start(ctx); err != nil || saved == nil {
			return err
		}
		err := n.assign(saved, func(err error) error { return n.experiment.Refuse("network.load", "%v", err) })
		if err != nil {
			n.stop()
		}
		return err
	})
}

// start starts the actors where the experiment says, with their starting parameters. Any earlier engine must be closed.
func (n *Network) start(ctx context.Context) (err error) {
	e, hosting := n.experiment, actors.Hosting{Log: n.log.Logger}
	if e.Distributed() {
		return e.Locate(n.startOnWorkers(ctx, hosting))
	}
	hosting.Cores = n.cores
	if hosting.Simulation, err = e.Faults(); err != nil {
		return err
	}
	return e.Locate(n.startEngine(hosting))
}

func (n *Network) startEngine(hosting actors.Hosting) error {
	start := startEngine[float32]
	if n.isFloat64() {
		start = startEngine[float64]
	}
	if err := n.briefWorkers(hosting.Workers); err != nil {
		return err
	}
	started, err := start(n.graph, n.forNodes(), hosting)
	if err == nil {
		n.engine = started
	}
	return err
}

// forNodes spares a saved model the copies that only training needs.
func (n *Network) forNodes() node.Settings {
	s := n.experiment.ForNodes()
	if n.onlyPredicts {
		s.Replicas, s.InFlight = 1, 1
	}
	return s
}

// A lost worker that somebody else started is called again for supervisorWait, since a supervisor may be restarting it.
const supervisorWait, betweenCalls = 2 * time.Second, 100 * time.Millisecond

// startOnWorkers needs every listed worker at first. After a loss it makes do with those that answer.
func (n *Network) startOnWorkers(ctx context.Context, hosting actors.Hosting) (err error) {
	e := n.experiment
	group, err := n.gatherWorkers(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			group.Stop()
		}
	}()
	group.Resumes = e.Resumes() || launch.Joined().Requeued()
	supervised, began := len(group.Processes) == 0 && launch.Joined() == nil, time.Now()
	for {
		hosting.Workers, err = group.Place(ctx, *n.graph, n.forNodes().Replicas, e.Workload())
		if err == nil {
			err = n.startEngine(hosting)
		}
		absent, ok := errors.AsType[*cluster.AbsentError](err)
		switch {
		case err == nil:
			n.workers = group
			return nil
		case !ok || e.Workers.Local > 0:
			return err
		case n.engine == nil && (errors.Is(err, mesh.ErrCredentials) || errors.Is(err, mesh.ErrRefused)):
			return e.Refuse("workers", "%v", err)
		case n.engine == nil:
			return err
		case supervised && time.Since(began) < supervisorWait:
			time.Sleep(betweenCalls)
			continue
		case len(absent.Workers) == len(hosting.Workers.Names):
			return fmt.Errorf("no worker is left: %w", err)
		}
		for _, i := range absent.Workers {
			n.note("going on without worker " + hosting.Workers.Names[i])
		}
		group.Drop(absent.Workers)
	}
}

func (n *Network) gatherWorkers(ctx context.Context) (*launch.Group, error) {
	e := n.experiment
	listed, job := e.ListedWorkers(), launch.Joined()
	switch {
	case e.Workers.Local > 0:
		return launch.Local(ctx, e.Workers.Local)
	case len(listed.Hosts) > 0:
		return n.startOverSSH(ctx, listed.Hosts)
	case job != nil && slices.Equal(listed.Addresses, job.Addresses):
		group := launch.Listed(job.Addresses, job.Credentials)
		group.OwnCores = true
		return group, nil
	}
	credentials, err := mesh.LoadCredentials(e.Credentials)
	if err != nil {
		return nil, e.Refuse("credentials", "%v", err)
	}
	return launch.Listed(listed.Addresses, credentials), nil
}

// startOverSSH needs every machine at first. After a loss it makes do with those on which workers start.
func (n *Network) startOverSSH(ctx context.Context, hosts []string) (*launch.Group, error) {
	group, absent, err := launch.OverSSH(ctx, hosts)
	switch {
	case err != nil:
		return nil, err
	case len(absent) > 0 && n.engine == nil:
		group.Stop()
		return nil, n.experiment.Refuse("workers", "cannot use %v", launch.FirstOf(absent))
	case len(group.Addresses()) == 0:
		group.Stop()
		return nil, fmt.Errorf("no worker is left: cannot use %w", launch.FirstOf(absent))
	}
	for _, why := range absent {
		n.note(fmt.Sprint("going on without ", why))
	}
	return group, nil
}

// MostRestarts is how often a run starts its workers again without reaching a new checkpoint, before it fails. So a run
// that gets on survives any number of losses, and one that loses a worker at the same place each time ends.
const MostRestarts = 5

// retryAfterLoss calls attempt again whenever it fails by the loss of a worker, and counts those restarts.
func (n *Network) retryAfterLoss(ctx context.Context, notify func(string), attempt func(again bool) error) error {
	n.setbacks = 0
	for again := false; ; again = true {
		err := attempt(again)
		lost, ok := errors.AsType[*cluster.LostError](err)
		if !ok {
			return err
		}
		n.log.Warn("worker lost", zap.String("worker", lost.Worker), zap.String("reason", lost.Reason))
		if ctx.Err() != nil {
			return err
		}
		if n.setbacks == MostRestarts {
			return fmt.Errorf("%w; giving up after %d restarts that reached no new checkpoint", err, MostRestarts)
		}
		n.restarts++
		n.setbacks++
		if notify != nil {
			notify(fmt.Sprintf("%v; restart %d of at most %d from the last checkpoint", lost, n.setbacks, MostRestarts))
		}
	}
}

// restart replaces the actors by new ones, which keep only the observer.
func (n *Network) restart(ctx context.Context) error {
	n.stop()
	if err := n.start(ctx); err != nil {
		if _, lost := errors.AsType[*cluster.LostError](err); !lost && ctx.Err() == nil && n.experiment.Workers.Local > 0 {
			// Such processes have started before, so this is one more loss and no mistake in the settings.
			return &cluster.LostError{Worker: "process", Reason: err.Error()}
		}
		return err
	}
	if n.watch.observer != nil {
		n.connectObservers()
	}
	return nil
}

// WorkerOptions says how [ServeWorker] serves.
type WorkerOptions struct {
	// Listen is HOST:PORT. An empty host is loopback, and port 0 a free one. The default is both.
	Listen string
	// Credentials is their folder. The default is the user's, made on first use.
	Credentials string
	// Ready, if set, hears the address once the worker listens.
	Ready func(address string)
	// Log, if set, gets a line when a run or a sweep starts, fails or ends.
	Log io.Writer
}

// ServeWorker hosts nodes for other processes' runs, and trials for their sweeps, until ctx ends. It has the extensions
// that this program has registered.
func ServeWorker(ctx context.Context, o WorkerOptions) error {
	if err := tensor.CheckEnvironment(); err != nil {
		return &InputError{Message: err.Error()}
	}
	if _, ok := config.PortOf(o.Listen); !ok && o.Listen != "" {
		return &InputError{Message: fmt.Sprintf("%.80q is not an address to listen at; write HOST:PORT, as in 127.0.0.1:7000", o.Listen)}
	}
	credentials, err := mesh.LoadCredentials(o.Credentials)
	if err != nil {
		return &InputError{Message: err.Error()}
	}
	log := zap.NewNop()
	if o.Log != nil {
		log = zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig()), zapcore.Lock(zapcore.AddSync(o.Log)), zap.InfoLevel))
	}
	return launch.Serve(ctx, o.Listen, credentials, log, o.Ready)
}

// init keeps the promise of docs/go-api.md, that a program can start workers without calling ServeIfWorker.
func init() {
	launch.Init(func(log *zap.Logger) (mesh.Service, func()) {
		return trial.NewService(log, func() trial.Func[Outcome] { return new(dataCache).runSent })
	})
}

// ServeIfWorker lets the workers that this program starts, here or over ssh, use its extensions. Call it at the start of
// main or TestMain, right after registering them: those workers then run the program up to this call, which in them never
// returns. Without it, they take over before main.
//
// It also lets the tasks of a Slurm step work together. All run the program up to its first network or sweep. If that is
// the same in all, task 0 goes on, and the others are its workers until it ends.
func ServeIfWorker() {
	launch.ServeIfWorker(os.Args[1:]...)
	joinsJobs.Store(true)
}
