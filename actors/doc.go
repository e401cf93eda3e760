// Package actors runs a graph's nodes. [Network] is the handle on a running set of them.
//
// The node and the coordinator are pure state machines, in package node, and package algorithm chooses their parts.
// Three hosts deliver their messages: package live on protoactor, package cluster across workers, and simulated.go in
// virtual time.
package actors
