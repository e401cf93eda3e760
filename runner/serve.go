package runner

import (
	"context"
	"fmt"
	"io"
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/launch"
	"github.com/settle-sim/settle/internal/trial"
	"github.com/settle-sim/settle/tensor"
)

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
