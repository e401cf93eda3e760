package runner

import (
	"context"

	"github.com/settle-sim/settle/actors"
)

// coresKey holds, in the context of a trial, the most cores that its network may use.
type coresKey struct{}

// start starts the actors where the experiment says, with their starting parameters. Any earlier engine must be closed.
func (n *Network) start(ctx context.Context) (err error) {
	e, hosting := n.experiment, actors.Hosting{Log: n.log.Logger}
	hosting.Cores, _ = ctx.Value(coresKey{}).(int)
	if hosting.Simulation, err = e.Faults(); err != nil {
		return err
	}
	var started engine
	switch {
	case e.Workers.Local > 0:
		started, err = n.startOnLocal(ctx)
	case len(e.Workers.Addresses) > 0:
		started, err = n.startOnListed(ctx)
	default:
		started, err = n.startAt(hosting)
	}
	if err == nil {
		n.engine = started
	}
	return placeError(e, err)
}

func (n *Network) startAt(hosting actors.Hosting) (engine, error) {
	if n.experiment.Precision == "float64" {
		return startEngine[float64](n.graph, actorSettings(n.experiment), hosting)
	}
	return startEngine[float32](n.graph, actorSettings(n.experiment), hosting)
}
