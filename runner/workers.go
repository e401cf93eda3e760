package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/settle-sim/settle/actors"
	"github.com/settle-sim/settle/actors/mesh"
)

// spreadEngine is an engine whose nodes are on workers.
type spreadEngine struct {
	engine
	placement string
	local     []*localWorker
}

func (e *spreadEngine) Close() {
	e.engine.Close()
	stopLocal(e.local)
}

// placement describes which worker holds which nodes, or is empty.
func (n *Network) placement() string {
	if spread, ok := n.engine.(*spreadEngine); ok {
		return spread.placement
	}
	return ""
}

// startOnListed needs every worker at first. After a loss it makes do with those that answer.
func (n *Network) startOnListed(ctx context.Context) (engine, error) {
	e := n.experiment
	credentials, err := mesh.LoadCredentials(e.Credentials)
	if err != nil {
		return nil, e.Refuse("credentials", "%v", err)
	}
	present := indices(len(e.Workers.Addresses))
	for {
		started, err := n.spread(ctx, e.Workers.Addresses, present, credentials)
		absent, ok := errors.AsType[*actors.AbsentError](err)
		switch {
		case err == nil:
			return started, nil
		case !ok:
			return nil, err
		case n.engine == nil && (errors.Is(err, mesh.ErrCredentials) || errors.Is(err, mesh.ErrRefused)):
			return nil, e.Refuse("workers", "%v", err)
		case n.engine == nil:
			return nil, err
		case len(absent.Workers) == len(present):
			return nil, fmt.Errorf("no worker is left: %w", err)
		}
		for _, i := range absent.Workers {
			if e.Data.Notify != nil {
				e.Data.Notify("going on without worker " + workerName(e.Workers.Addresses, present[i]))
			}
			present[i] = -1
		}
		present = slices.DeleteFunc(present, func(worker int) bool { return worker < 0 })
	}
}

func workerName(addresses []string, i int) string { return fmt.Sprintf("%d (%s)", i+1, addresses[i]) }

// spread starts the actors on the workers that are present. Nodes that are pinned to others go where they fit.
func (n *Network) spread(ctx context.Context, addresses []string, present []int, credentials *mesh.Credentials) (*spreadEngine, error) {
	graph := *n.graph
	if len(present) < len(addresses) {
		graph.Nodes = slices.Clone(graph.Nodes)
		for i := range graph.Nodes {
			graph.Nodes[i].Worker = slices.Index(present, graph.Nodes[i].Worker-1) + 1
		}
	}
	placement, err := graph.Place(len(present), n.batch)
	if err != nil {
		return nil, err
	}
	workers := &actors.Workers{Placement: placement.Worker, Credentials: credentials, Cancelled: ctx.Done()}
	for _, i := range present {
		workers.Addresses, workers.Names = append(workers.Addresses, addresses[i]), append(workers.Names, workerName(addresses, i))
	}
	started, err := n.startAt(actors.Hosting{Log: n.log.Logger, Workers: workers})
	if err != nil {
		return nil, err
	}
	return &spreadEngine{engine: started, placement: fmt.Sprintf("workers: %.300s\n%v", strings.Join(workers.Names, ", "), placement)}, nil
}
