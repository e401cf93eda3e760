// Package dispatch runs protoactor actors whose messages take from tens of nanoseconds to many milliseconds.
//
// Waking a core takes as long as a layer's step, and moving an actor's state between cores can take longer than running
// it. So the goroutine that waits for a result runs the actors itself. Others take shares of a large actor's kernels, and
// whole actors only while enough work is waiting. They spin briefly before they park, so an idle pool uses no CPU.
package dispatch

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

// Work is counted in the multiplications of a matrix product, about a hundred to the nanosecond.
const (
	messageWork = 5_000
	// JoinWork is the least work, queued or running, at which a second worker runs actors beside the first. The bar
	// rises with the square of their number, since they share one lock.
	JoinWork = 1_000_000
)

// Pool runs the mailboxes that have mail. Only its actors and the goroutine that calls Work may send
// to them; any other must Ring.
type Pool struct {
	mu sync.Mutex
	// alone says that all workers but the caller are parked, so that it can do without the lock until it wakes one.
	alone bool
	queue queue
	work  int // queued or running
	// active counts the workers that run mailboxes, and the caller except while it idles in Work.
	active  int
	parked  []*worker
	failure error
	running sync.WaitGroup
	bell    chan struct{}

	idleSince time.Time    // when active last fell to 0
	idled     atomic.Int64 // nanoseconds in all

	// Spinning workers read these, so they are written only when they change, and have cache lines to themselves.
	_                         [128]byte
	offered, finished, closed atomic.Bool
	sleepers                  atomic.Int32
	workers                   []*worker // the first is the caller of Work
	jobs                      []job
	_                         [128]byte
}

// NewPool returns a pool of that many workers, the caller of Work included. Nothing runs until Open.
func NewPool(workers int) *Pool {
	p := &Pool{active: 1, jobs: make([]job, (workers+2)/4), bell: make(chan struct{}, 1)}
	for id := range workers {
		p.workers = append(p.workers, &worker{id: id, wake: make(chan struct{}, 1)})
	}
	return p
}

// Open starts the workers.
func (p *Pool) Open() {
	for _, w := range p.workers[1:] {
		p.running.Go(func() {
			for p.await(w, &p.closed, nil); !p.closed.Load(); p.await(w, &p.closed, nil) {
				p.serve(w, &p.closed, 0)
			}
		})
	}
}

// Work runs actors until one of them calls Finish or panics. If ctx ends before that, it calls interrupt and goes on.
func (p *Pool) Work(ctx context.Context, interrupt func()) error {
	const betweenChecks = 64
	w, cancelled := p.workers[0], ctx.Done()
	for !p.finished.Load() {
		if idle := p.serve(w, &p.finished, betweenChecks); idle {
			p.count(-1)
			p.await(w, &p.finished, cancelled)
			p.count(+1)
		}
		if cancelled != nil && ctx.Err() != nil {
			cancelled = nil
			interrupt()
		}
	}
	p.finished.Store(false)
	return p.Err()
}

// Attend is Work for a caller that brings mail from outside: it runs actors until Ring is called or one panics.
func (p *Pool) Attend() error {
	for w := p.workers[0]; !p.finished.Load(); {
		if idle := p.serve(w, &p.finished, 0); idle {
			p.count(-1)
			p.await(w, &p.finished, p.bell)
			p.count(+1)
		}
	}
	p.finished.Store(false)
	return p.Err()
}

// Ring makes Attend return, now or when it is next called. Any goroutine may call it.
func (p *Pool) Ring() {
	p.finished.Store(true)
	select {
	case p.bell <- struct{}{}:
	default:
	}
}

// Finish makes Work return.
func (p *Pool) Finish() {
	p.finished.Store(true)
	p.lock()
	p.unpark(p.workers[0])
	p.unlock()
}

// Err returns the first panic of an actor, as an error.
func (p *Pool) Err() error {
	p.lock()
	defer p.unlock()
	return p.failure
}

func (p *Pool) fail(name string, reason any) {
	stack := debug.Stack()
	if forked, ok := reason.(*forkedPanic); ok {
		reason, stack = forked.reason, forked.stack
	}
	p.lock()
	if p.failure == nil {
		p.failure = &PanicError{Actor: name, Reason: fmt.Sprint(reason), Stack: string(stack)}
	}
	p.unlock()
	p.Finish()
}

// PanicError is the panic of an actor.
type PanicError struct{ Actor, Reason, Stack string }

func (e *PanicError) Error() string { return e.Actor + " panicked: " + e.Reason }

// Close ends the workers, calls stop, which must stop every actor, and runs the actors until they have.
func (p *Pool) Close(stop func()) {
	p.closed.Store(true)
	p.rouse(len(p.workers))
	p.running.Wait()
	stop()
	p.serve(p.workers[0], new(atomic.Bool), 0)
}

// lock tries for a while before it lets the goroutine park, since the lock is only ever held for nanoseconds.
func (p *Pool) lock() {
	if !p.alone {
		p.contend()
	}
}

func (p *Pool) contend() {
	for range 1000 {
		if p.mu.TryLock() {
			return
		}
	}
	p.mu.Lock()
}

func (p *Pool) unlock() {
	if !p.alone {
		p.mu.Unlock()
	}
}

func (p *Pool) count(change int) {
	p.lock()
	p.activate(change)
	p.offer()
	p.unlock()
}

func (p *Pool) activate(change int) {
	if p.active == 0 {
		p.idled.Add(int64(time.Since(p.idleSince)))
	}
	p.active += change
	if p.active == 0 {
		p.idleSince = time.Now()
	}
}

// Idled returns how long the pool has had nothing to do, up to the last time that work came.
func (p *Pool) Idled() time.Duration { return time.Duration(p.idled.Load()) }

func (p *Pool) post(m *Mailbox, message any, work int) {
	p.lock()
	p.add(m, message, work)
	p.offer()
	p.unlock()
}

func (p *Pool) add(m *Mailbox, message any, work int) {
	m.posted = append(m.posted, message)
	m.work += work
	p.work += work
	if !m.scheduled {
		m.scheduled = true
		p.queue.push(m)
	}
}

// wanted reports whether a worker should take a mailbox while that many others are active.
func (p *Pool) wanted(others int) bool {
	return p.queue.waiting > 0 && p.work >= JoinWork*others*others
}

// offer tells idle workers whether there is a mailbox for them.
func (p *Pool) offer() {
	offered := p.wanted(p.active)
	if offered != p.offered.Load() {
		p.offered.Store(offered)
	}
	if offered && len(p.parked) > 0 {
		p.unpark(p.parked[len(p.parked)-1])
	}
}

// serve runs mailboxes while w is wanted, until the flag is set or, if most > 0, it has run that many. It reports
// whether it ran out of work.
func (p *Pool) serve(w *worker, until *atomic.Bool, most int) (idle bool) {
	p.lock()
	if w.id > 0 {
		p.activate(+1)
	} else if !p.alone && len(p.parked) == len(p.workers)-1 {
		p.alone = true
		p.mu.Unlock()
	}
	for count := 0; !idle && !until.Load() && (most == 0 || count < most); count++ {
		if idle = !p.wanted(p.active - 1); !idle {
			p.run(w)
		}
	}
	if w.id > 0 {
		p.activate(-1)
	}
	p.offer()
	p.unlock()
	return idle
}

// run runs the next mailbox, without the lock.
func (p *Pool) run(w *worker) {
	m := p.queue.pop()
	work := m.work
	w.taken, w.batches = w.taken[:0], p.queue.crowded()
	for i, message := range m.posted { // Usually one or two, for which the runtime's bulk copy is slower.
		w.taken, m.posted[i] = append(w.taken, message), nil
	}
	m.posted, m.work, m.worker = m.posted[:0], 0, w
	p.offer()
	p.unlock()
	m.deliver()
	for i := range w.outbox {
		l := &w.outbox[i]
		l.work = l.to.estimate(l.message)
	}
	p.lock()
	for _, l := range w.outbox {
		p.add(l.to, l.message, l.work)
	}
	w.outbox = w.outbox[:0]
	p.work -= work
	if m.scheduled = len(m.posted) > 0; m.scheduled {
		p.queue.push(m)
	}
}
