package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/messages"
	"github.com/settle-sim/settle/netbuild/function"
)

// savedModel is an open file of parameters.
type savedModel struct {
	*runfolder.ModelReader
	path          string
	preprocessing *dataset.Preprocessing // nil if the file has none
	mismatch      error                  // between that and the data, which gives a node another size
}

// loaded is what network.load gave, encoded for the run's folder.
type loaded struct{ content []byte }

// openSaved opens network.load. It returns nil if there is none.
func openSaved(e *config.Resolved) (*savedModel, error) {
	if e.Network.Load == "" {
		return nil, nil
	}
	saved, err := openModelFile(e.Network.Load)
	if err != nil {
		return nil, e.Refuse("network.load", "%v", err)
	}
	return saved, nil
}

// openModelFile takes a safetensors file or a run's folder.
func openModelFile(path string) (*savedModel, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		dir := path
		path = filepath.Join(dir, runfolder.ModelFile)
		if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("the folder %s has no %s; name the folder of a run that has saved its model", dir, runfolder.ModelFile)
		}
	}
	file, err := runfolder.OpenModel(path)
	if err != nil {
		return nil, err
	}
	saved := &savedModel{ModelReader: file, path: path}
	if file.Preprocessing != nil {
		saved.preprocessing = new(dataset.Preprocessing)
		if err = json.Unmarshal(file.Preprocessing, saved.preprocessing); err == nil {
			err = checkPreprocessing(saved.preprocessing)
		}
		if err != nil {
			saved.close()
			return nil, fmt.Errorf("%s has damaged preprocessing (%w); save or copy it again", path, err)
		}
	}
	return saved, nil
}

func (s *savedModel) close() {
	if s != nil {
		_ = s.Close() // it was only read
	}
}

// startFrom starts the actors, with the saved parameters if there are any.
func (n *Network) startFrom(ctx context.Context, saved *savedModel) error {
	if err := n.start(ctx); err != nil || saved == nil {
		return err
	}
	model, err := n.assign(saved, func(err error) error { return n.experiment.Refuse("network.load", "%v", err) })
	if err == nil {
		n.loaded = new(loaded)
		n.loaded.content, err = model.Encode()
	}
	if err != nil {
		n.engine.Close()
	}
	return err
}

// assign gives the saved parameters to the actors, and returns them under the network's own names. A fault of the
// file passes through refuse.
func (n *Network) assign(saved *savedModel, refuse func(error) error) (*runfolder.Model, error) {
	states, err := n.engine.Snapshot(messages.WantParameters, 0)
	if err != nil {
		return nil, err
	}
	sources, err := n.matchTensors(saved, func(node int) []messages.Parameter { return states[node].Parameters })
	if err = errors.Join(err, saved.mismatch); err != nil {
		return nil, refuse(err)
	}
	precision, largest := n.experiment.Precision, largestNumber(n.experiment)
	model := &runfolder.Model{Float64: precision == "float64", Tensors: map[string]runfolder.Tensor{}, Preprocessing: saved.Preprocessing}
	for i := range states {
		for k := range states[i].Parameters {
			p := &states[i].Parameters[k]
			name := n.graph.Nodes[i].Name + "." + p.Name
			if source, ok := sources[name]; ok {
				if p.Data, err = saved.Numbers(source); err != nil {
					return nil, refuse(err)
				}
				if at := slices.IndexFunc(p.Data, func(v float64) bool { return !(math.Abs(v) <= largest) }); at >= 0 {
					return nil, refuse(fmt.Errorf("the tensor %.80q of %s holds %v; use a model whose numbers are finite in %s",
						source, saved.path, p.Data[at], precision))
				}
			} else if p.Name == biasName {
				clear(p.Data)
			}
			model.Tensors[name] = runfolder.Tensor{Shape: p.Shape, Data: p.Data}
		}
		if err := n.engine.SetParameters(i, states[i].Parameters); err != nil {
			return nil, err
		}
	}
	return model, nil
}

// matchTensors returns the file's name for each of the network's parameters that it holds, having checked their shapes.
// Separate feedback weights may be absent, and so may the bias of a PyTorch layer.
func (n *Network) matchTensors(saved *savedModel, parameters func(node int) []messages.Parameter) (map[string]string, error) {
	layers, err := n.matchLayers(saved)
	if err != nil {
		return nil, err
	}
	sources, used := map[string]string{}, map[string]bool{}
	var missing error
	for i := range n.graph.Nodes {
		node := n.graph.Nodes[i].Name
		for _, p := range parameters(i) {
			name := node + "." + p.Name
			source, optional := name, strings.HasPrefix(p.Name, function.Feedback(""))
			if layer, ok := layers[node]; ok && p.Name == biasName {
				source, optional = layer+torchBias, true
			} else if ok && strings.HasPrefix(p.Name, weightsPrefix) {
				source = layer + torchWeight
			}
			switch shape, ok := saved.Shape(source); {
			case ok && !slices.Equal(shape, p.Shape):
				return nil, fmt.Errorf("the tensor %.80q of %s has the shape %v, but the network's %s has %v; "+
					"give the network and its data the sizes of the saved model", source, saved.path, shape, name, p.Shape)
			case ok:
				sources[name], used[source] = source, true
			case !optional && missing == nil:
				missing = fmt.Errorf("%s has no tensor %q, of shape %v; give the network the nodes of the saved model, which holds %s",
					saved.path, source, p.Shape, someOf(saved.Names()))
			}
		}
	}
	if left := slices.DeleteFunc(saved.Names(), func(name string) bool { return used[name] }); len(left) > 0 && missing == nil {
		return nil, fmt.Errorf("the network has no place for %s of %s; give it the nodes, biases and feedback of the saved model",
			someOf(left), saved.path)
	}
	return sources, missing
}

// largestNumber is the greatest number of the experiment's precision.
func largestNumber(e *config.Resolved) float64 {
	if e.Precision == "float32" {
		return math.MaxFloat32
	}
	return math.MaxFloat64
}

// someOf quotes the first few names, for a message.
func someOf(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%.60q and %d more", names[:most], len(names)-most)
	}
	return fmt.Sprintf("%.60q", names)
}
