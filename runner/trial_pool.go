package runner

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/pbnjay/memory"
	"golang.org/x/sync/semaphore"

	"github.com/settle-sim/settle/actors"
)

// TrialOptions say where [RunTrials] runs. The zero value is on all cores of this process.
type TrialOptions struct {
	// On lists workers (HOST:PORT) that take the trials in place of this process.
	On []string
	// Credentials is the folder of those that the workers share. The default is the user's.
	Credentials string
	// Jobs is the most trials at once on each machine. The default is its cores.
	Jobs int
	// Notify, if set, hears of absent and lost workers.
	Notify func(string)
}

// A slot runs one trial at a time. An error means that it is gone, and says nothing of the trial.
type slot func(ctx context.Context, t Trial) (Outcome, error)

// mostLosses keeps a trial that kills its worker from killing them all.
const mostLosses = 3

// RunTrials runs trials side by side, and calls ended, on the caller's goroutine, as each one ends. A trial's failure
// is its outcome. RunTrials fails if ctx ends, if ended does, or if no worker is left.
func RunTrials(ctx context.Context, trials []Trial, o TrialOptions, ended func(trial int, outcome Outcome) error) error {
	if len(trials) == 0 {
		return nil
	}
	if o.Notify == nil {
		o.Notify = func(string) {}
	}
	spread := slices.IndexFunc(trials, func(t Trial) bool { return t.experiment.Workers.Count() > 0 })
	if len(o.On) == 0 {
		if spread >= 0 { // Such a trial has its workers' cores to itself.
			o.Jobs = cmp.Or(o.Jobs, 1)
		}
		jobs := min(cmp.Or(o.Jobs, actors.Cores()), len(trials))
		cores := max(actors.Cores()/jobs, 1)
		local := func(ctx context.Context, t Trial) (Outcome, error) { return t.run(ctx, cores), nil }
		return deal(ctx, trials, slices.Repeat([]slot{local}, jobs), o.Notify, ended)
	}
	if spread >= 0 {
		return trials[spread].experiment.Refuse("workers", "a trial that is sent to a worker runs there whole; remove this, or --on")
	}
	slots, hangUp, err := dialTrialWorkers(ctx, o, len(trials))
	if err != nil {
		return err
	}
	defer hangUp()
	return deal(ctx, trials, slots, o.Notify, ended)
}

// deal gives each free slot the next trial, and a lost slot's trial to another.
func deal(ctx context.Context, trials []Trial, free []slot, notify func(string), ended func(int, Outcome) error) error {
	type reply struct {
		trial   int
		slot    slot
		outcome Outcome
		lost    error
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	queue, replies, losses, told := byData(trials), make(chan reply, len(free)), map[int]int{}, map[string]bool{}
	for busy := 0; busy > 0 || len(queue) > 0; busy-- {
		for ; len(free) > 0 && len(queue) > 0; free, queue, busy = free[1:], queue[1:], busy+1 {
			r := reply{trial: queue[0], slot: free[0]}
			running.Go(func() {
				r.outcome, r.lost = r.slot(ctx, trials[r.trial])
				replies <- r
			})
		}
		if busy == 0 {
			return fmt.Errorf("no worker is left for the last %d trials", len(queue))
		}
		r := <-replies
		if err := ctx.Err(); err != nil {
			return err
		}
		if r.lost == nil {
			free = append(free, r.slot)
		} else {
			if note := "lost worker " + r.lost.Error(); !told[note] {
				told[note] = true
				notify(note)
			}
			if losses[r.trial]++; losses[r.trial] < mostLosses {
				queue = append(queue, r.trial)
				continue
			}
			r.outcome = Outcome{Error: fmt.Sprintf("it lost its worker %d times; last, %v", mostLosses, r.lost)}
		}
		if err := ended(r.trial, r.outcome); err != nil {
			return err
		}
	}
	return nil
}

// trialMemory is what the networks of all trials in this process may take together. The rest is for data and garbage.
var trialMemory = sync.OnceValues(func() (*semaphore.Weighted, float64) {
	bytes := cmp.Or(int64(memory.TotalMemory()/2), math.MaxInt64/2) // 0 is unknown
	return semaphore.NewWeighted(bytes), float64(bytes - 1)
})

// reserveMemory waits until there is room. A trial that needs more than there is runs alone.
func reserveMemory(ctx context.Context, bytes float64) (release func(), err error) {
	room, all := trialMemory()
	share := int64(min(bytes, all))
	return func() { room.Release(share) }, room.Acquire(ctx, share)
}
