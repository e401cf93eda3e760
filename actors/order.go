package actors

import (
	"container/heap"

	"github.com/settle-sim/settle/actors/node"
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/tensor"
)

// Order says who steps when. Beside the natural one, orders are yardsticks: they need a view of all nodes, which only a
// simulator has, and let one actor step at a time.
type Order string

// The orders of update.
const (
	Natural         Order = ""         // each actor steps as soon as it can
	Random          Order = "random"   // any of those that can, with equal chances
	LargestResidual Order = "residual" // Gauss and Southwell's
)

func (o Order) check(s *node.Settings) error {
	switch {
	case o == Natural:
	case s.Sync:
		return setting.Refuse("simulation.order", "in rounds all nodes step together; set inference.schedule=async, or remove this key")
	case o == LargestResidual && (s.Tolerance == 0 || s.Temperature > 0):
		return setting.Refuse("simulation.order", "nodes that take a fixed number of steps do not go by their residuals; use random, or set a tolerance")
	}
	return nil
}

// chooser picks the next actor to step under an [Order].
type chooser[T tensor.Float] struct {
	host   *simulated[T]
	order  Order
	ready  readyNodes[T]
	freeAt float64 // when the last step ends
	booked bool    // the agenda holds the next choice
}

// offer is a node's place among those that are ready.
type offer struct {
	residual float64
	place    int  // in the heap, from 1; 0 if it is not ready
	chosen   bool // it may step in this turn
}

// act is a node's Act, in which it steps only if it has been chosen.
func (c *chooser[T]) act(n *simulatedNode[T]) (again bool) {
	if n.place > 0 {
		heap.Remove(&c.ready, n.place-1)
	}
	if n.chosen {
		return n.Act()
	}
	offered := n.Offer()
	if offered.Ready {
		n.residual = offered.Residual
		heap.Push(&c.ready, n)
		c.book()
	}
	return offered.Again
}

func (c *chooser[T]) book() {
	if !c.booked && len(c.ready) > 0 {
		c.booked = true
		c.host.agenda.add(entry{at: max(c.host.now, c.freeAt), rank: choosing})
	}
}

// choose lets one node step. It comes last in its instant, so all have heard of the step before.
func (c *chooser[T]) choose() {
	if len(c.ready) > 0 {
		place := 0
		if c.order == Random {
			place = int(c.host.conditions.Uniform() * float64(len(c.ready)))
		}
		n := heap.Remove(&c.ready, place).(*simulatedNode[T])
		n.chosen, n.booked = true, true
		n.turn()
		n.chosen, c.freeAt = false, n.busyUntil
	}
	c.booked = false
	c.book()
}

// readyNodes is a heap of the nodes that could step, with the largest residual on top.
type readyNodes[T tensor.Float] []*simulatedNode[T]

func (r readyNodes[T]) Len() int           { return len(r) }
func (r readyNodes[T]) Less(i, j int) bool { return r[i].residual > r[j].residual }

func (r readyNodes[T]) Swap(i, j int) {
	r[i], r[j] = r[j], r[i]
	r[i].place, r[j].place = i+1, j+1
}

func (r *readyNodes[T]) Push(added any) {
	n := added.(*simulatedNode[T])
	*r = append(*r, n)
	n.place = len(*r)
}

func (r *readyNodes[T]) Pop() any {
	n := (*r)[len(*r)-1]
	*r, n.place = (*r)[:len(*r)-1], 0
	return n
}
