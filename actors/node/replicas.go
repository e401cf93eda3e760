package node

import (
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/tensor"
)

// With N replicas, each copy of a node has the gradient of its own share of the rows. It cuts that into N slices, and
// sends slice k to copy k. That one adds them up in the replicas' order, and sends everybody the total. So all copies
// take the same step, and each sends and receives less than two gradients, however large N is.
//
// Sums need no numbering. A copy sends its next addend only once it has the receiver's total, and its next total only
// once it has the receiver's next addend.

// exchange is a node's part in that.
type exchange[T tensor.Float] struct {
	node *Node[T]
	own  int // replica

	numbers  []T   // the gradient, and then the news of the weight
	gradient [][]T // the same storage, laid out like the parameters
	total    []T   // of the own slice; others may read it after the gradient has been overwritten

	order   *messages.Learn      // nil unless a sum is under way
	held    []messages.Message   // later orders, which wait for it
	addends []*messages.Sum[T]   // by replica
	heard   int                  // of those
	added   bool                 // the own slice has its total
	missing int                  // totals
	sent    [][2]messages.Sum[T] // by replica: the addend and the total
}

func newExchange[T tensor.Float](n *Node[T], replicas int) *exchange[T] {
	return &exchange[T]{
		node: n, own: n.activity.Part.Replica, addends: make([]*messages.Sum[T], replicas), sent: make([][2]messages.Sum[T], replicas),
	}
}

// holdsBack keeps an order for later if the node is still learning, and reports whether it did.
func (x *exchange[T]) holdsBack(order messages.Message) bool {
	if x == nil || x.order == nil {
		return false
	}
	x.held = append(x.held, order)
	return true
}

func (x *exchange[T]) slice(replica int) []T {
	from, to := messages.Slice(len(x.numbers), replica, len(x.addends))
	return x.numbers[from:to]
}

func (x *exchange[T]) news() *weightNews[T] {
	return (*weightNews[T])(x.numbers[len(x.numbers)-len(weightNews[T]{}):])
}

// allocate waits for the first batch, since a network that only predicts needs no gradient.
func (x *exchange[T]) allocate(arrays [][]T) {
	x.numbers = tensor.New[T](1, elements(arrays)+len(weightNews[T]{})).Data
	rest := x.numbers
	for _, array := range arrays {
		x.gradient, rest = append(x.gradient, rest[:len(array)]), rest[len(array):]
	}
	x.total = make([]T, len(x.slice(x.own)))
}

// begin computes the gradient, and sends the addends.
func (x *exchange[T]) begin(order *messages.Learn) {
	a := &x.node.laneAt(order.Lane).activity
	if x.numbers == nil {
		x.allocate(a.Synapses.arrays)
	}
	x.order, x.missing = order, len(x.addends)
	if a.spareRow {
		clear(x.numbers)
	} else {
		a.Synapses.optimizer.eachTile(len(a.All), x)
	}
	*x.news() = a.weightNews()
	x.toOthers(false, x.slice)
	x.advance()
}

// Do implements [tensor.Task].
func (x *exchange[T]) Do(_, from, to int) {
	a := &x.node.laneAt(x.order.Lane).activity
	for _, t := range a.Synapses.tiles[from:to] {
		a.gradient(t, span(x.gradient, t))
	}
}

// toOthers starts with the next replica, so that not all copies send to the same one at once.
func (x *exchange[T]) toOthers(total bool, numbers func(replica int) []T) {
	for k := 1; k < len(x.sent); k++ {
		replica := (x.own + k) % len(x.sent)
		sum := &x.sent[replica][0]
		if total {
			sum = &x.sent[replica][1]
		}
		sum.From, sum.Total, sum.Numbers = x.own, total, numbers(replica)
		x.node.activity.ports.Pass(replica, sum)
	}
}

func (x *exchange[T]) hear(sum *messages.Sum[T]) {
	if sum.Total {
		copy(x.slice(sum.From), sum.Numbers)
		sum.Return()
		x.missing--
	} else {
		x.addends[sum.From] = sum
		x.heard++
	}
	if x.order != nil {
		x.advance()
	}
}

// advance adds up the own slice once it can, and learns once all totals are in.
func (x *exchange[T]) advance() {
	if x.heard == len(x.addends)-1 && !x.added {
		x.addUp()
	}
	if x.missing > 0 {
		return
	}
	order := x.order
	x.order, x.added = nil, false
	x.node.learn(order, x.gradient, *x.news())
	for x.order == nil && len(x.held) > 0 {
		next := x.held[0]
		x.held = slices.Delete(x.held, 0, 1)
		x.node.obey(next)
	}
}

func (x *exchange[T]) addUp() {
	own := x.slice(x.own)
	addend := func(replica int) []T {
		if replica == x.own {
			return own
		}
		return x.addends[replica].Numbers
	}
	for replica, sum := 1, addend(0); replica < len(x.addends); replica, sum = replica+1, x.total {
		tensor.VecAdd(x.total, sum, addend(replica), 1)
	}
	copy(own, x.total)
	for _, sum := range x.addends {
		if sum != nil {
			sum.Return()
		}
	}
	x.heard, x.missing, x.added = 0, x.missing-1, true
	x.toOthers(true, func(int) []T { return x.total })
}
