// Package messages is the protocol: everything that nodes and the coordinator say to each other.
//
// One phase goes like this:
//
//	coordinator → every node   Start    with the node's data, if it is clamped
//	parent → child             Signal   Value: the rows of its value that changed
//	child → parent             Signal   Feedback: the rows of ∂(w ℓ)/∂v that changed, and which value they answer
//	either way                 Signal   Ack or Probe, where there is nothing else to say
//	every node → coordinator   Done     once: it, and all the work that it set off, has fallen silent
//	coordinator → every node   Poll     after the last Done
//	every node → coordinator   Report   scalars: residual, energy, steps
//	coordinator → every node   Learn    unless the phase diverged
//	copy → copy                Sum      with replicas: addends of the node's gradient, and then totals
//
// Signals may be delayed, reordered, duplicated and lost. Messages to and from the coordinator may be delayed, but
// arrive once and in order. Between phases, Inspect and Assign read and write a node's state for its user.
package messages

// Message is any message of the protocol.
type Message interface{ isMessage() }

// Tag makes the struct that embeds it a Message.
type Tag struct{}

func (Tag) isMessage() {}

// Coordinator stands where the number of a node's actor would.
const Coordinator = -1
