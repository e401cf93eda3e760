package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/internal/config"
)

// Trial is a checked experiment, to be run or stepped once by [RunTrials]. Package sweep builds on it.
type Trial struct {
	experiment *config.Resolved // with the defaults that its data decided
	step       bool
	seed       uint64
	dataKey    string
	digest     string  // of all that decides the outcome, but the seed
	bytes      float64 // that its network needs
	shelf      *shelf
}

// WithSeed returns the same trial under another seed.
func (t Trial) WithSeed(seed uint64) Trial {
	t.seed = seed
	return t
}

// ID is equal for trials with the same settings, seed and data, wherever their files lie.
func (t Trial) ID() string { return fmt.Sprintf("%s-%d", t.digest, t.seed) }

// PrepareTrials checks each experiment against its data, without starting actors, and gives it a trial or an error.
// Those with the same data section share one copy of the data. With step, a trial is one phase and not a run.
func PrepareTrials(ctx context.Context, experiments []*Experiment, step bool) ([]Trial, []error) {
	trials, errs, shared := make([]Trial, len(experiments)), make([]error, len(experiments)), new(shelf)
	for i := range experiments {
		e := (*config.Resolved)(experiments[i])
		trials[i] = Trial{experiment: e, step: step, seed: e.Seed, dataKey: dataKeyOf(e), shelf: shared}
	}
	for _, i := range byData(trials) {
		t := &trials[i]
		errs[i] = t.plan(ctx, func(n *Network, _ *savedModel) error {
			t.experiment = n.experiment
			return nil
		})
	}
	return trials, errs
}

// byData orders trials so that those which share data are neighbours, and otherwise as they came.
func byData(trials []Trial) []int {
	order, first := indices(len(trials)), map[string]int{}
	for i, t := range slices.Backward(trials) {
		first[t.dataKey] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(first[trials[a].dataKey], first[trials[b].dataKey]) })
	return order
}

// plan is [Build] up to the start of the actors, on shared data. It sets t's digest and bytes, and calls use.
func (t *Trial) plan(ctx context.Context, use func(*Network, *savedModel) error) error {
	e := new(*t.experiment)
	e.Seed = t.seed
	open := func(n *Network, saved *savedModel) error {
		if saved != nil {
			e.Network.Load = saved.path // a file, also where a run's folder was named
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return t.shelf.lend(ctx, n, saved, t.dataKey)
	}
	return plan(e, open, func(n *Network, saved *savedModel) error {
		if err := t.weigh(n); err != nil {
			return err
		}
		return use(n, saved)
	})
}

// weigh refuses what the actors would, and finds the trial's memory and its digest.
func (t *Trial) weigh(n *Network) error {
	e := n.experiment
	simulation, err := e.Faults()
	if err == nil {
		err = placeError(e, actors.Check(n.graph, actorSettings(e), simulation))
	}
	if err != nil {
		return err
	}
	t.bytes = n.bytes(max(n.batch, n.testBatch))
	t.digest, err = n.trialDigest(t.step)
	return err
}

// portable is e without what only this machine can make sense of.
func portable(e *config.Resolved) *config.Resolved {
	p := new(*e)
	p.Data.Train, p.Data.Test, p.Network.Load, p.Credentials = "", "", "", ""
	p.Network.Hidden = append(Sizes{}, p.Network.Hidden...) // nil would be left out, and so mean the default
	return p
}

func (n *Network) trialDigest(step bool) (string, error) {
	p := portable(n.experiment)
	p.Seed, p.Data.Inline = 0, nil // The source's hash covers those rows.
	text, err := yaml.Marshal(p)
	if err != nil {
		return "", err
	}
	h := sha256.New()
	fmt.Fprintln(h, step, n.source.hash(), string(text))
	if path := n.experiment.Network.Load; path != "" {
		file, err := os.Open(path)
		if err == nil {
			defer file.Close()
			_, err = io.Copy(h, file)
		}
		if err != nil {
			return "", n.experiment.Refuse("network.load", "%v; name a safetensors file that can be read", err)
		}
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:12]), nil
}

// dataKeyOf is equal for experiments whose files load alike. It is empty for inline rows, which need no loading.
func dataKeyOf(e *config.Resolved) string {
	if e.Data.Train == "" {
		return ""
	}
	nodes, err := declaredNodes(e)
	if err != nil {
		return "" // Loading reports it.
	}
	bindings, err := bindingsOf(e, nodes)
	section, sectionErr := yaml.Marshal(e.Data)
	bound, boundErr := json.Marshal(bindings)
	if cmp.Or(err, sectionErr, boundErr) != nil {
		return ""
	}
	return string(section) + string(bound) + e.Network.Load // A saved model brings its own scaling.
}

// shelf keeps the data that was loaded last. Trials come ordered by their data, so that is enough.
type shelf struct {
	mu     sync.Mutex
	key    string
	source *source
	err    error
}

// lend gives n its source, scaled as the saved model asks.
func (s *shelf) lend(ctx context.Context, n *Network, saved *savedModel, key string) error {
	if key == "" {
		return n.open(ctx, saved)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.key != key {
		s.key, s.source = "", nil // so that it can go before the next one comes
		if s.err = n.open(ctx, saved); ctx.Err() != nil {
			return ctx.Err()
		}
		s.key, s.source = key, n.source
	}
	n.source = s.source
	return s.err
}

// run gives the trial's outcome on at most that many cores. It means nothing if ctx has ended.
func (t Trial) run(ctx context.Context, cores int) (outcome Outcome) {
	defer func() {
		if reason := recover(); reason != nil { // in an extension
			outcome = Outcome{Error: fmt.Sprint("panic: ", reason)}
		}
	}()
	promised := t.digest
	err := t.plan(ctx, func(n *Network, saved *savedModel) (err error) {
		if t.digest != promised {
			return errors.New("its data or settings are not those that were checked; a file has changed, or a worker runs another release")
		}
		outcome, err = t.perform(context.WithValue(ctx, coresKey{}, cores), n, saved)
		return err
	})
	if err != nil {
		return Outcome{Error: err.Error()}
	}
	return outcome
}

func (t Trial) perform(ctx context.Context, n *Network, saved *savedModel) (Outcome, error) {
	release, err := reserveMemory(ctx, t.bytes)
	if err != nil {
		return Outcome{}, err
	}
	defer release()
	if err := n.persist(ctx, &n.restarts, nil, func(bool) error { return n.startFrom(ctx, saved) }); err != nil {
		return Outcome{}, err
	}
	defer n.Close()
	if !t.step {
		result, err := n.Train(ctx, Options{})
		return Outcome{Run: result}, err
	}
	phase, err := n.Step(ctx)
	if err == nil && (phase.Status == Diverged || n.graph.Bytes(n.batch, 8) > mostPhaseBytes) {
		phase.Nodes = nil
	}
	return Outcome{Phase: phase}, err
}
