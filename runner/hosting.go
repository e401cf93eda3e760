package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/cluster"
	"github.com/settle-sim/settle/actors/mesh"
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
	started, err := start(n.graph, n.experiment.ForNodes(), hosting)
	if err == nil {
		n.engine = started
	}
	return err
}

// startOnWorkers needs every listed worker at first. After a loss it makes do with those that answer.
func (n *Network) startOnWorkers(ctx context.Context, hosting actors.Hosting) error {
	e := n.experiment
	group, err := n.gatherWorkers(ctx)
	if err != nil {
		return err
	}
	for {
		hosting.Workers, err = group.Place(ctx, *n.graph, n.batch)
		if err == nil {
			err = n.startEngine(hosting)
		}
		absent, ok := errors.AsType[*cluster.AbsentError](err)
		switch {
		case err == nil:
			n.workers = group
			return nil
		case !ok || e.Workers.Local > 0:
			group.Stop()
			return err
		case n.engine == nil && (errors.Is(err, mesh.ErrCredentials) || errors.Is(err, mesh.ErrRefused)):
			return e.Refuse("workers", "%v", err)
		case n.engine == nil:
			return err
		case len(absent.Workers) == len(hosting.Workers.Names):
			return fmt.Errorf("no worker is left: %w", err)
		}
		for _, i := range absent.Workers {
			if e.Data.Notify != nil {
				e.Data.Notify("going on without worker " + hosting.Workers.Names[i])
			}
		}
		group.Drop(absent.Workers)
	}
}

func (n *Network) gatherWorkers(ctx context.Context) (*launch.Group, error) {
	e := n.experiment
	if e.Workers.Local > 0 {
		return launch.Local(ctx, e.Workers.Local)
	}
	credentials, err := mesh.LoadCredentials(e.Credentials)
	if err != nil {
		return nil, e.Refuse("credentials", "%v", err)
	}
	return launch.Listed(e.Workers.Addresses, credentials), nil
}

// MostRestarts is how often a run starts its workers again before it fails. Resuming it starts the count afresh.
const MostRestarts = 5

// retryAfterLoss calls attempt again whenever it fails by the loss of a worker, and counts those restarts.
func (n *Network) retryAfterLoss(ctx context.Context, notify func(string), attempt func(again bool) error) error {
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
		if n.restarts == MostRestarts {
			return fmt.Errorf("%w; giving up after %d restarts", err, MostRestarts)
		}
		n.restarts++
		if notify != nil {
			notify(fmt.Sprintf("%v; restart %d of at most %d, from the last checkpoint", lost, n.restarts, MostRestarts))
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
	trials, wait := trial.NewService(log, func() trial.Func[Outcome] { return new(dataCache).runSent })
	defer wait() // The sweeps remove their data once the worker has closed their links.
	return launch.Serve(ctx, o.Listen, credentials, log, o.Ready, trials)
}

// ServeIfWorker lets local workers use this program's extensions. Call it at the start of main or TestMain, right after
// registering them: local workers then run the program up to this call, which in them never returns. Without it, they
// take over before main.
func ServeIfWorker() { launch.ServeIfWorker(os.Args[1:]...) }
