// Package launch starts workers, and gathers those of a run: local processes, or workers that listen already.
package launch

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/settle-sim/settle/actors/cluster"
	"github.com/settle-sim/settle/actors/mesh"
	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/netbuild"
)

// Group is the workers of one network.
type Group struct {
	Processes []*exec.Cmd // of local workers

	credentials *mesh.Credentials
	addresses   []string
	present     []int  // the positions in addresses of the workers that are used
	placement   string // describes the last one
}

// Listed returns the group of the workers at the addresses. It does not yet call them.
func Listed(addresses []string, credentials *mesh.Credentials) *Group {
	g := &Group{credentials: credentials, addresses: addresses}
	for i := range addresses {
		g.present = append(g.present, i)
	}
	return g
}

// Place spreads a graph over the workers, for batches of that many rows. Nodes that are pinned to a worker that was
// dropped go where they fit.
func (g *Group) Place(ctx context.Context, graph netbuild.Graph, rows int) (*cluster.Workers, error) {
	if len(g.present) < len(g.addresses) {
		graph.Nodes = slices.Clone(graph.Nodes)
		for i := range graph.Nodes {
			graph.Nodes[i].Worker = slices.Index(g.present, graph.Nodes[i].Worker-1) + 1
		}
	}
	placement, err := graph.Place(len(g.present), rows)
	if err != nil {
		return nil, err
	}
	workers := &cluster.Workers{Placement: placement.Worker, Credentials: g.credentials, Cancelled: ctx.Done()}
	for _, i := range g.present {
		workers.Addresses = append(workers.Addresses, g.addresses[i])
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

// ErrShutdown, as the cause that ends a worker's context, says that its runs may have been told to stop too.
var ErrShutdown = errors.New("the system asks the process to end")

// linger is how long a worker then waits for them to save. Slurm kills a job 30 seconds after it has asked.
const linger = 25 * time.Second

// Serve makes this process a worker until ctx ends. Ready, if set, hears the address once the worker listens.
func Serve(ctx context.Context, listen string, credentials *mesh.Credentials, log *zap.Logger, ready func(address string), more ...mesh.Service) error {
	worker, err := cluster.Listen(listen, credentials, config.CheckReceived, log, more...)
	if err != nil {
		return err
	}
	defer worker.Close()
	if ready != nil {
		ready(worker.Address())
	}
	<-ctx.Done()
	if errors.Is(context.Cause(ctx), ErrShutdown) && worker.Busy() {
		log.Info("waiting for the runs to save and end", zap.Duration("limit", linger))
		for deadline := time.Now().Add(linger); worker.Busy() && time.Now().Before(deadline); {
			time.Sleep(20 * time.Millisecond)
		}
	}
	return nil
}
