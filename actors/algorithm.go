package actors

import (
	"slices"

	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/netbuild/loss"
	"github.com/settle-sim/settle/tensor"
)

// conduct is how a node behaves in one kind of phase.
type conduct[T tensor.Float] struct {
	term    term[T]
	head    loss.Head[T] // nil for the node's own loss
	stepper stepper[T]   // nil if the node's state does not move
	pace    pace[T]
	learner learner[T] // may be nil
	source  source
	// unseen says that the children keep the node's first value, and relays that its feedback includes theirs.
	unseen, relays bool
}

// source says where a node's value comes from.
type source uint8

const (
	usual     source = iota // see withDefaults
	given                   // it is the data
	predicted               // it is μ
	inferred                // the stepper moves it
)

// withDefaults fills in what an algorithm has left open.
func (c conduct[T]) withDefaults(n *Node[T], mode messages.Mode) conduct[T] {
	if c.head == nil {
		c.head = n.loss
	}
	switch {
	case c.source != usual:
	case n.part.Node.Clamped && mode == messages.Infer:
		c.source = given
	case c.stepper == nil:
		c.source = predicted
	default:
		c.source = inferred
	}
	return c
}

// algorithm says how nodes behave while they infer.
type algorithm[T tensor.Float] struct {
	name string
	// conduct is asked of every node that has parents.
	conduct func(n *Node[T]) conduct[T]
	// phases appends the phases of one batch to a list. Without it there is one.
	phases func(s *Settings, beta float64, to []messages.Plan) []messages.Plan
	// energy says that it is for energy networks, and samples that it takes a temperature.
	energy, samples bool
	// acyclic says that it sweeps along the edges, which it cannot do round a cycle.
	acyclic bool
	// forward says that it needs a forward start, rounds that it needs lock-step, and restless that no row ever rests.
	forward, rounds, restless bool
	// check, if any, refuses what the algorithm cannot run.
	check func(g *netbuild.Graph, s *Settings) error
}

func algorithms[T tensor.Float]() []algorithm[T] {
	return []algorithm[T]{
		{name: "pc", conduct: predictiveCoding[T], phases: nudgedPhases, check: checkNudged, samples: true},
		{name: "pc-e", conduct: errorValues[T], check: checkErrorValues},
		{name: "bp", conduct: backpropagation[T], acyclic: true},
		{name: "eqprop", conduct: equilibriumPropagation[T], phases: twoPhases, energy: true, samples: true},
		{name: "stdp", conduct: spikeTiming[T], phases: twoPhases, energy: true, samples: true},
		{name: "ipc", conduct: incrementalCoding[T], restless: true},
		{name: "z-il", conduct: zeroDivergence[T], check: checkZeroDivergence, acyclic: true, forward: true, rounds: true, restless: true},
		{name: "fixed-prediction", conduct: fixedPrediction[T], acyclic: true, forward: true},
		{name: "pc-alm", conduct: augmentedLagrangian[T], check: checkAugmentedLagrangian, restless: true},
		{name: "epc", conduct: errorCoding[T], acyclic: true, forward: true, rounds: true},
	}
}

// Algorithms lists the algorithms' names.
func Algorithms() (names []string) {
	for _, a := range algorithms[float64]() {
		names = append(names, a.name)
	}
	return names
}

func findAlgorithm[T tensor.Float](name string) algorithm[T] {
	all := algorithms[T]()
	return all[slices.IndexFunc(all, func(a algorithm[T]) bool { return a.name == name })]
}

// predictiveCoding is the thesis's Algorithm 2: hidden values descend the energy.
func predictiveCoding[T tensor.Float](n *Node[T]) conduct[T] {
	c := conduct[T]{term: lossTerm[T]{}, pace: scheduled[T](n.settings)}
	if n.settings.Temperature > 0 {
		c.pace = inTurns[T](n.settings)
	}
	if n.part.Node.Hidden() {
		c.stepper = newMotion[T](n.settings, true)
	}
	if isNudged(n.settings) {
		if c.learner = (perNudge[T]{}); n.part.Node.Output() {
			c.term = &nudgedTerm[T]{}
		}
	}
	return c
}
