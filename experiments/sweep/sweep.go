// Package sweep runs an experiment over a grid of settings and seeds, in parallel, and ranks the settings on a
// validation split. It is what settle sweep does; docs/sweeps.md describes it.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/settle-sim/settle/runner"
)

// ValidationFraction is the share of the training rows that is held out where the experiment names none.
const ValidationFraction = 0.2

// Options say what a sweep repeats, where it runs and how it is kept. The zero value runs each cell once, on this
// machine's cores, and writes nothing.
type Options struct {
	Seeds int  // for each cell, counted up from the experiment's
	Step  bool // single phases in place of runs
	// Measure names the column of the CSV that ranks the cells and is plotted, in place of the usual one.
	Measure string
	// Out is the sweep's folder. If it holds an earlier attempt at this sweep, the trials that ended there are skipped.
	Out string
	// On lists workers (HOST:PORT), or is one host file, to take the trials in place of this process.
	On []string
	// Credentials is the folder of those that the workers share. The default is the experiment's.
	Credentials string
	// Jobs is the most trials at once on each machine. The default is its cores.
	Jobs int
	// Notify hears what was assumed, and a line for each trial that ends.
	Notify func(string)
}

// Run sweeps e over the grid, and leaves e as it is. A trial that fails or diverges is no error. If the sweep stops once
// it has begun, as when ctx ends, there is a result beside the error.
func Run(ctx context.Context, e *runner.Experiment, grid []Axis, o Options) (_ *Result, err error) {
	s := &sweeper{Options: o, result: &Result{Out: o.Out, step: o.Step, chosen: o.Measure}}
	if s.Notify == nil {
		s.Notify = func(string) {}
	}
	if o.Jobs < 0 {
		return nil, refuse("--jobs", "%d is negative; use 1 or more", o.Jobs)
	}
	if err := s.plan(ctx, e, grid); err != nil {
		return nil, err
	}
	if s.journal, err = openJournal(o.Out); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.journal.close()) }()
	if err := s.skipFinished(); err != nil {
		return nil, err
	}
	err = s.runPending(ctx)
	if _, bad := errors.AsType[*runner.InputError](err); bad {
		return nil, err
	}
	status := runner.Finished
	if err != nil {
		status = runner.Interrupted
	}
	return s.result, errors.Join(err, s.writeResults(status))
}

// sweeper is the state of one call of Run.
type sweeper struct {
	Options
	result  *Result
	journal *journal
	// The trials that are still to run, and for each its places in result.Runs: 1e-3 and 0.001 are one trial.
	pending []runner.Trial
	places  map[string][]int
	ended   int
	due     time.Time // when to write the results next
}

// plan checks every cell, and lists the trials.
func (s *sweeper) plan(ctx context.Context, e *runner.Experiment, grid []Axis) error {
	if err := checkGrid(grid, s.Seeds); err != nil {
		return err
	}
	grid, seeds, err := takeSeeds(grid, e.Seed, s.Seeds)
	if err != nil {
		return err
	}
	r, cells := s.result, combinations(grid)
	r.grid, r.seeds = grid, len(seeds)
	experiments, held, notify := make([]*runner.Experiment, len(cells)), false, s.notifyOnce()
	for i, overrides := range cells {
		if experiments[i], err = e.Vary(overrides.written(grid)...); err != nil {
			return err
		}
		experiments[i].Data.Notify = notify
		held = !s.Step && experiments[i].HoldOut(ValidationFraction) || held
	}
	s.Credentials = cmp.Or(s.Credentials, experiments[0].Credentials)
	trials, errs := runner.PrepareTrials(ctx, experiments, s.Step)
	if r.Notes = shareDefaults(experiments, trials, errs); len(r.Notes) > 0 {
		trials, errs = runner.PrepareTrials(ctx, experiments, s.Step)
	}
	if notes := shareStepRule(experiments, trials, errs); len(notes) > 0 {
		r.Notes = append(r.Notes, notes...)
		trials, errs = runner.PrepareTrials(ctx, experiments, s.Step)
	}
	if err := cmp.Or(ctx.Err(), invalidValueError(grid, cells, errs), r.checkMeasure(trials, errs)); err != nil {
		return err
	}
	if held {
		r.Notes = append(r.Notes, fmt.Sprintf("%g%% of the training rows are held out to rank on; data.validation_fraction changes that", 100*ValidationFraction))
	}
	for _, note := range r.Notes {
		s.Notify(note)
	}
	s.places = map[string][]int{}
	for i, overrides := range cells {
		if errs[i] != nil {
			s.Notify(fmt.Sprintf("%s cannot run: %v", r.label(overrides), errs[i]))
		}
		for _, seed := range seeds {
			run := Trial{Overrides: overrides, Seed: seed}
			if errs[i] != nil {
				run.Error = errs[i].Error()
			} else {
				t := trials[i].WithSeed(seed)
				if s.places[t.ID()] == nil {
					s.pending = append(s.pending, t)
				}
				s.places[t.ID()] = append(s.places[t.ID()], len(r.Runs))
			}
			r.Runs = append(r.Runs, run)
		}
	}
	return nil
}

// notifyOnce passes on each note about the data a single time, however often the data is loaded.
func (s *sweeper) notifyOnce() func(string) {
	var said sync.Map
	return func(note string) {
		if _, again := said.LoadOrStore(note, true); !again {
			s.Notify(note)
		}
	}
}

// invalidValueError returns the error of a value that works in no cell. Values that only clash with each other are no mistake
// in a grid.
func invalidValueError(grid []Axis, cells []Overrides, errs []error) error {
	if !slices.Contains(errs, nil) {
		return errs[0]
	}
	for _, axis := range grid {
		works := map[string]bool{}
		for i, cell := range cells {
			works[cell[axis.Key]] = works[cell[axis.Key]] || errs[i] == nil
		}
		if i := slices.IndexFunc(cells, func(cell Overrides) bool { return !works[cell[axis.Key]] }); i >= 0 {
			return errs[i]
		}
	}
	return nil
}

func (s *sweeper) skipFinished() error {
	s.pending = slices.DeleteFunc(s.pending, func(t runner.Trial) bool {
		outcome, finished := s.journal.earlier[t.ID()]
		if finished {
			s.record(t, outcome)
		}
		return finished
	})
	again := 0
	for _, t := range s.pending {
		if s.journal.outdated[t.ID()] {
			again++
		}
	}
	if again > 0 {
		s.Notify(fmt.Sprintf("trials that another version of settle finished run again: %d", again))
	}
	if s.ended+again == 0 && len(s.journal.earlier)+len(s.journal.outdated) > 0 {
		return refuse("--out", "%s holds a sweep of another experiment, other data, other values or other defaults, and has no trial in common with this one; "+
			"choose another folder, or list the earlier values too", s.Out)
	}
	s.result.Skipped = s.ended
	s.Notify(fmt.Sprintf("trials: %d to run, %d finished earlier", len(s.pending), s.ended))
	return nil
}

func (s *sweeper) record(t runner.Trial, outcome runner.Outcome) (run *Trial) {
	s.ended++
	for _, i := range s.places[t.ID()] {
		run = &s.result.Runs[i]
		run.Outcome = outcome
	}
	return run
}

func (s *sweeper) runPending(ctx context.Context) error {
	where := runner.TrialOptions{On: s.On, Credentials: s.Credentials, Jobs: s.Jobs, Notify: s.Notify}
	s.due = time.Now().Add(writeInterval)
	return runner.RunTrials(ctx, s.pending, where, func(i int, outcome runner.Outcome) error {
		run := s.record(s.pending[i], outcome)
		if err := s.journal.add(s.pending[i].ID(), outcome); err != nil {
			return err
		}
		summary := run.summary(s.result.measuresOf([]Trial{*run}))
		s.Notify(fmt.Sprintf("%d/%d %s: %s", s.ended, len(s.places), s.result.label(run.Overrides, fmt.Sprint("seed=", run.Seed)), summary))
		if time.Now().Before(s.due) {
			return nil
		}
		return s.writeResults(running)
	})
}

const writeInterval = 2 * time.Second

// writeResults ranks the cells and rewrites the folder's files, which may take a fiftieth of the sweep's time.
func (s *sweeper) writeResults(status runner.Status) error {
	start := time.Now()
	defer func() { s.due = time.Now().Add(max(writeInterval, 50*time.Since(start))) }()
	s.result.Status = status
	s.result.rank()
	if s.Out == "" {
		return nil
	}
	return s.result.write()
}
