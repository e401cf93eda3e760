// Package conditions decides what befalls a network's messages and actors: delays, losses, bandwidth, slow nodes, and
// events such as pauses, lesions and cuts.
//
// A [Description] says so by the nodes' names. [New] lays it over the actors of a graph, and a host then asks the
// [Network] for each message's [Fate]. That comes from a chain of hooks: first the built-in conditions, and then the
// one that a program may have registered. The package has no clock of its own, so any host can use it.
package conditions

import (
	"math/rand/v2"

	"github.com/settle-sim/settle/actors/event"
	"github.com/settle-sim/settle/internal/registry"
)

// Message is what a [Hook] knows of a signal between two actors. It is valid only during the call.
type Message struct {
	From, To *event.Actor
	At       float64 // when it leaves, in ticks since the phase began
	Bytes    int
	// Random follows from the run's seed and the phase. A hook that draws from nothing else repeats.
	Random *rand.Rand

	link int // numbers the direction of a link
}

// Fate is what becomes of a message.
type Fate struct {
	Delay float64 // the ticks until it arrives
	Lost  bool
	// Duplicated says that a copy arrives too, after CopyDelay.
	Duplicated bool
	CopyDelay  float64
}

// Hook returns a message's fate, given the one that the conditions before it have decided.
type Hook func(m *Message, fate Fate) Fate

type namedHook struct {
	name string
	make func() Hook
}

var hooks = registry.New("a hook", func(h *namedHook) string { return h.name })

// Register lets a [Description] name a hook. newHook is called for each phase, so what a hook keeps lasts for one.
func Register(name string, newHook func() Hook) error { return hooks.Add(&namedHook{name, newHook}) }

// Hooks lists the names that have been registered.
func Hooks() []string { return hooks.Names() }
