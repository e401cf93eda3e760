package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/settle-sim/settle/actors/live"
	"github.com/settle-sim/settle/internal/launch"
	"github.com/settle-sim/settle/internal/machine"
	"github.com/settle-sim/settle/internal/setting"
)

// Options say where [Run] runs. The zero value is on all cores of this process.
type Options struct {
	// On lists workers (HOST:PORT), or is one host file, to take the trials in place of this process.
	On []string
	// Credentials is the folder of those that the workers share. The default is the user's.
	Credentials string
	// Jobs is the most trials at once on each machine. The default is its cores.
	Jobs int
	// Notify, if set, hears of absent and lost workers.
	Notify func(string)
}

// A slot runs one trial at a time. It returns a [lostError] if it is gone, and any other error is the trial's own.
type slot[Outcome any] func(ctx context.Context, t Trial) (Outcome, error)

// lostError is why the link to a worker ended. It says nothing of the trial.
type lostError struct{ error }

// mostLosses keeps a trial that kills its worker from killing them all.
const mostLosses = 3

// Run runs at least one trial: with run in this process, or on workers that have a [NewService]. It calls ended, on the
// caller's goroutine, with each one's outcome or failure. Run itself fails if ctx ends, if ended does, or if no worker is left.
func Run[Outcome any](ctx context.Context, trials []Trial, o Options, run Func[Outcome], ended func(int, Outcome, error) error) error {
	if o.Notify == nil {
		o.Notify = func(string) {}
	}
	distributed := slices.IndexFunc(trials, func(t Trial) bool { return t.Experiment.Workers.Count() > 0 })
	job := launch.Joined()
	if len(o.On) == 0 && job == nil {
		if distributed >= 0 { // Such a trial has its workers' cores to itself.
			o.Jobs = cmp.Or(o.Jobs, 1)
		}
		jobs := min(cmp.Or(o.Jobs, live.Cores()), len(trials))
		cores := max(live.Cores()/jobs, 1)
		here := func(ctx context.Context, t Trial) (Outcome, error) { return run(ctx, t, cores) }
		return deal(ctx, trials, slices.Repeat([]slot[Outcome]{here}, jobs), o.Notify, ended)
	}
	if distributed >= 0 {
		return setting.Refuse("workers", "a trial that is sent to a worker runs there whole; remove this, or sweep without --on or srun")
	}
	var places []place[Outcome]
	var group *launch.Group
	var err error
	if len(o.On) == 0 { // The job's first task is this process, which has the data already.
		places = append(places, place[Outcome]{live.Cores(), run})
		group = launch.Listed(job.Addresses[1:], job.Credentials)
	} else if group, err = gatherWorkers(ctx, o); err != nil {
		return err
	}
	defer group.Finish()
	workers, hangUp, err := dialWorkers(ctx, group, o.Notify)
	if err != nil {
		return err
	}
	defer hangUp()
	for _, w := range workers {
		there := func(ctx context.Context, t Trial, cores int) (Outcome, error) {
			return runOn[Outcome](ctx, w, t, cores)
		}
		places = append(places, place[Outcome]{w.cores, there})
	}
	return deal(ctx, trials, slotsOn(places, o.Jobs, len(trials)), o.Notify, ended)
}

// A place is a process that runs trials.
type place[Outcome any] struct {
	cores int
	run   Func[Outcome]
}

// slotsOn gives each place up to mostJobs slots, or one for each core. They take turns, so that a few trials spread over all.
func slotsOn[Outcome any](places []place[Outcome], mostJobs, trials int) (slots []slot[Outcome]) {
	jobs := make([]int, len(places))
	for dealt := -1; dealt < len(slots); {
		dealt = len(slots)
		for i, p := range places {
			if jobs[i] < min(cmp.Or(mostJobs, p.cores), p.cores) && len(slots) < trials {
				jobs[i]++
				slots = append(slots, func(ctx context.Context, t Trial) (Outcome, error) { return p.run(ctx, t, p.cores/jobs[i]) })
			}
		}
	}
	return slots
}

// deal gives each free slot the next trial, and a lost slot's trial to another.
func deal[Outcome any](ctx context.Context, trials []Trial, free []slot[Outcome], notify func(string), ended func(int, Outcome, error) error) error {
	type reply struct {
		trial   int
		slot    slot[Outcome]
		outcome Outcome
		err     error
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	queue, replies, losses, told := ByData(trials), make(chan reply, len(free)), map[int]int{}, map[string]bool{}
	for busy := 0; busy > 0 || len(queue) > 0; busy-- {
		for ; len(free) > 0 && len(queue) > 0; free, queue, busy = free[1:], queue[1:], busy+1 {
			r := reply{trial: queue[0], slot: free[0]}
			running.Go(func() {
				r.outcome, r.err = r.slot(ctx, trials[r.trial])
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
		if _, lost := errors.AsType[lostError](r.err); !lost {
			free = append(free, r.slot)
		} else {
			if note := "lost worker " + r.err.Error(); !told[note] {
				told[note] = true
				notify(note)
			}
			losses[r.trial]++
			if losses[r.trial] < mostLosses {
				queue = append(queue, r.trial)
				continue
			}
			r.err = fmt.Errorf("it lost its worker %d times; last, %w", mostLosses, r.err)
		}
		if err := ended(r.trial, r.outcome, r.err); err != nil {
			return err
		}
	}
	return nil
}

// budget is what the networks of all trials in this process may take together. The rest is for data and garbage.
var budget = sync.OnceValues(func() (*semaphore.Weighted, float64) {
	bytes := cmp.Or(int64(machine.Memory()/2), math.MaxInt64/2) // 0 is unknown
	return semaphore.NewWeighted(bytes), float64(bytes - 1)
})

// ReserveMemory waits until there is room. A trial that needs more than there is runs alone.
func ReserveMemory(ctx context.Context, bytes float64) (release func(), err error) {
	room, all := budget()
	share := int64(min(bytes, all))
	return func() { room.Release(share) }, room.Acquire(ctx, share)
}
