// Package launch starts workers, and gathers those of a run: local processes, processes started over ssh, the tasks of
// a Slurm job, or workers that listen already.
package launch

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"github.com/settle-sim/settle/actors/cluster"
	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/netbuild"
)

// Group is the workers of one network.
type Group struct {
	Processes   []*exec.Cmd // of local workers, or the ssh of others
	Credentials *mesh.Credentials
	// Resumes says that the run may have begun on more workers, so that a pin to one that the group lacks is no mistake.
	Resumes bool
	// OwnCores says that workers on one machine have their own cores, as the tasks of a job do.
	OwnCores bool

	inputs    []io.Closer // of the Processes
	addresses []string
	present   []int  // the positions in addresses of the workers that are used
	placement string // describes the last one
}

// Listed returns the group of the workers at the addresses. It does not yet call them.
func Listed(addresses []string, credentials *mesh.Credentials) *Group {
	g := &Group{Credentials: credentials, addresses: addresses}
	for i := range addresses {
		g.present = append(g.present, i)
	}
	return g
}

// Addresses returns those of the workers that have not been dropped.
func (g *Group) Addresses() (addresses []string) {
	for _, i := range g.present {
		addresses = append(addresses, g.addresses[i])
	}
	return addresses
}

// Place spreads a graph over the workers, in so many replicas. Nodes that are pinned to a worker that was
// dropped go where they fit.
func (g *Group) Place(ctx context.Context, graph netbuild.Graph, replicas int, w netbuild.Workload) (*cluster.Workers, error) {
	if len(g.present) < len(g.addresses) || g.Resumes {
		graph.Nodes = slices.Clone(graph.Nodes)
		for i := range graph.Nodes {
			pin := &graph.Nodes[i].Worker
			if replicas == 1 {
				*pin = slices.Index(g.present, *pin-1) + 1
			} else if *pin > len(g.present)/replicas {
				*pin = 0
			}
		}
	}
	placement, err := graph.Place(len(g.present), replicas, w)
	if err != nil {
		return nil, err
	}
	workers := &cluster.Workers{Placement: placement.Worker, Addresses: g.Addresses(), Credentials: g.Credentials, Cancelled: ctx.Done()}
	workers.OwnCores = g.OwnCores
	for _, i := range g.present {
		workers.Names = append(workers.Names, fmt.Sprintf("%d (%s)", i+1, g.addresses[i]))
	}
	g.placement = fmt.Sprintf("workers: %.300s\n%v", strings.Join(workers.Names, ", "), placement)
	return workers, nil
}

// Drop leaves workers out of the placements to come. They are given by their positions in the last one.
func (g *Group) Drop(positions []int) {
	for _, i := range positions {
		g.present[i] = -1
	}
	g.present = slices.DeleteFunc(g.present, func(worker int) bool { return worker < 0 })
}

// String says which worker holds which nodes. It is empty for a nil group.
func (g *Group) String() string {
	if g == nil {
		return ""
	}
	return g.placement
}
