// Package cluster is the host that spreads a graph's nodes over workers, and the worker that holds some of them.
//
// The coordinator stays in the run's process (host.go). A worker takes in each run as a job (worker.go), runs its share
// of the nodes under the live host (share.go), and checks every record before a node sees it (intake.go). It refuses
// what it cannot hold (memory.go), measures where its time goes (usage.go), and may delay and lose signals on purpose
// (hindrance.go).
package cluster
