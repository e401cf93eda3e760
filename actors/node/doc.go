// Package node holds the node and the coordinator. Both are pure state machines: a message goes in and messages come
// out, with no goroutine, clock or actor library inside. A host delivers the messages.
//
// A [Node] keeps two kinds of state apart. Its [Synapses] last for the run, and its activity for one batch.
//
// The cycle (cycle.go) is the same under every algorithm. What varies is a choice of [Parts]:
//
//   - a [Term] says what the node's share of the energy is;
//   - a [Stepper] says how its value moves down the gradient;
//   - a [Pace] says when it may move;
//   - a [Learner] says when, and from what, its parameters change.
//
// Terms, steppers and learners see only the node's [State]. links.go holds what a node knows of its neighbours, and
// termination.go how silence is detected.
package node
