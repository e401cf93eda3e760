package node

import "slices"

// Offer is a node's answer to a host that chooses who steps.
type Offer struct {
	Again    bool // as from [Node.Act]
	Ready    bool // it would have stepped, and will in the next Act
	Residual float64
}

// Offer is [Node.Act] without the step. It is for asynchronous nodes under [Settings.OneAtATime].
func (n *Node[T]) Offer() Offer {
	a := &n.activity
	a.offering, a.offered = true, false
	offer := Offer{Again: a.act()}
	a.offering = false
	if a.offered {
		offer.Ready, offer.Residual = true, float64(slices.Max(a.Residual))
	}
	return offer
}

// offersStep reports whether the node has been asked for an offer, and has a step to offer.
func (a *activity[T]) offersStep() bool {
	a.offered = a.offering && a.canStep()
	return a.offered
}
