package actors

import "github.com/settle-sim/settle/messages"

// rank orders what happens at one instant, so that a node takes in all that has arrived before it acts.
type rank uint8

const (
	arriving rank = iota
	called
	selfCalled
	choosing // who steps next, under an [Order]
	ranks
)

// entry is a message's arrival or, without one, a node's turn.
type entry struct {
	at      float64
	rank    rank
	to      int
	message messages.Message
}

// agenda is a simulation's future: earliest first, then by rank, and then in the order of adding.
//
// Under fixed delays most entries share their time with many others. So the heap holds runs of entries with one time and
// rank, each a linked list, and most entries are added and taken without touching it. Package container/heap is left
// aside because its calls through an interface took most of a simulation's time.
type agenda struct {
	heap  []run
	cells []cell // cell 0 stands for none
	free  int32  // the first of the list of unused cells
	runs  uint64 // how many have been begun
	// open holds for each rank the newest runs of two times, which can still grow.
	open [ranks][2]openRun
}

type run struct {
	at    float64
	order uint64 // the rank in the top byte, and below it the run's number
	first int32
}

type openRun struct {
	at   float64
	last int32 // 0 once it is closed
}

type cell struct {
	message  messages.Message
	to, next int32
}

const rankShift = 56

func (a *run) before(b *run) bool { return a.at < b.at || a.at == b.at && a.order < b.order }

func (a *agenda) empty() bool       { return len(a.heap) == 0 }
func (a *agenda) nextTime() float64 { return a.heap[0].at }

func (a *agenda) add(e entry) {
	added, open := a.newCell(), &a.open[e.rank]
	a.cells[added] = cell{message: e.message, to: int32(e.to)}
	for i := range open {
		if o := &open[i]; o.last != 0 && o.at == e.at {
			a.cells[o.last].next, o.last = added, added
			return
		}
	}
	if open[0].last != 0 {
		open[1] = open[0]
	}
	open[0] = openRun{e.at, added}
	a.runs++
	a.push(run{at: e.at, order: uint64(e.rank)<<rankShift | a.runs, first: added})
}

func (a *agenda) newCell() int32 {
	if reused := a.free; reused != 0 {
		a.free = a.cells[reused].next
		return reused
	}
	if a.cells == nil {
		a.cells = make([]cell, 1)
	}
	a.cells = append(a.cells, cell{})
	return int32(len(a.cells) - 1)
}

func (a *agenda) next() entry {
	top := &a.heap[0]
	taken, c := top.first, a.cells[top.first]
	e := entry{at: top.at, rank: rank(top.order >> rankShift), to: int(c.to), message: c.message}
	a.cells[taken], a.free, top.first = cell{next: a.free}, taken, c.next
	if c.next != 0 {
		return e
	}
	for i := range a.open[e.rank] {
		if o := &a.open[e.rank][i]; o.last == taken {
			o.last = 0
		}
	}
	a.pop()
	return e
}

func (a *agenda) push(r run) {
	at := len(a.heap)
	a.heap = append(a.heap, r)
	for parent := (at - 1) / 2; at > 0 && r.before(&a.heap[parent]); parent = (at - 1) / 2 {
		a.heap[at], at = a.heap[parent], parent
	}
	a.heap[at] = r
}

func (a *agenda) pop() {
	size := len(a.heap) - 1
	last, at := a.heap[size], 0
	for child := 1; child < size; child = 2*at + 1 {
		if child+1 < size && a.heap[child+1].before(&a.heap[child]) {
			child++
		}
		if !a.heap[child].before(&last) {
			break
		}
		a.heap[at], at = a.heap[child], child
	}
	a.heap[at] = last
	a.heap = a.heap[:size]
}
