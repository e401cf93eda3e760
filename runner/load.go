package runner

import (
	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/modelfile"
	"github.com/settle-sim/settle/internal/runfolder"
)

// resolve checks the settings, and opens the model of network.load if there is one. They then have its architecture.
func resolve(chosen *Experiment) (*config.Resolved, *modelfile.File, error) {
	if chosen.Network.Load == "" {
		e, err := config.Resolve(chosen)
		return e, nil, err
	}
	saved, err := runfolder.OpenModel(chosen.Network.Load)
	if err != nil {
		return nil, nil, chosen.RefuseLoad(err)
	}
	e, err := config.ResolveFrom(chosen, saved.Experiment)
	if err != nil {
		saved.Close()
		return nil, nil, err
	}
	return e, saved, nil
}

// adopt scales the data as a saved model expects, if there is one.
func (n *Network) adopt(saved *modelfile.File) error {
	if saved == nil {
		return nil
	}
	note, err := saved.Adopt(n.source.file)
	if err != nil {
		return n.experiment.Refuse("network.load", "%v", err)
	}
	n.note(note)
	if saved.Experiment == nil {
		n.note(saved.Path + " does not say its activations, so its weights run under those of your network")
	}
	return nil
}

// note tells the user what was assumed, unless the text is empty.
func (n *Network) note(text string) {
	if notify := n.experiment.Data.Notify; notify != nil && text != "" {
		notify(text)
	}
}

// assign gives the saved parameters to the actors. A fault of the file passes through refuse.
func (n *Network) assign(saved *modelfile.File, refuse func(error) error) error {
	parameters, err := n.engine.Parameters(false)
	if err != nil {
		return err
	}
	load, err := saved.Loader(n.graph, parameters.Arrays, n.isFloat64())
	if err != nil {
		return refuse(err)
	}
	n.assigned = true
	return parameters.Change(func(array, from int, numbers []float64) error {
		if err := load(array, from, numbers); err != nil {
			return refuse(err)
		}
		return nil
	})
}
