package runner

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/settle-sim/settle/actors/cluster"
	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/launch"
	"github.com/settle-sim/settle/internal/machine"
	"github.com/settle-sim/settle/internal/modelfile"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/internal/score"
	"github.com/settle-sim/settle/netbuild"
	"github.com/settle-sim/settle/tensor"
)

// Network is an experiment's running actors, with its data. Use it from one goroutine at a time, and close it.
type Network struct {
	experiment *config.Resolved
	graph      *netbuild.Graph
	engine     engine
	workers    *launch.Group    // nil if the nodes are in this process
	placed     *cluster.Workers // those of the present engine
	cores      int              // the most that it may use, or 0 for all
	log        *runfolder.Log

	source                  *source
	train, validation, test set
	whole                   set // the training rows, with those of learning.holdout
	outputs                 []score.Output

	loaded    *modelfile.File // that of network.load, kept open for a run's folder to copy; else nil
	startHash string          // its hash, once a folder has asked for that

	batch     int    // rows in a full training batch
	testBatch int    // and in one for evaluation
	shuffles  uint64 // epochs begun, so that a second Train draws new orders
	restarts  int    // that no result has counted yet
	setbacks  int    // the restarts since the last checkpoint

	onlyPredicts bool // It is a saved model, which needs no optimizer.
	assigned     bool // parameters or values have been set, so a recovery cannot go back to the seed
	brief        bool // Phases leave out their nodes.
	watch        watch

	predicted, unsettled int // batches, and those of them that hit the step limit

	unlearnable error // why Learn may not follow the last phase
}

// Build checks e, loads its data and starts its actors. It copies e's settings, but shares its lists and rows, which
// must not change while the network is open.
func Build(ctx context.Context, e *Experiment) (*Network, error) {
	e, err := onJob(ctx, e)
	if err != nil {
		return nil, err
	}
	open := func(n *Network, saved *modelfile.File) error { return n.open(ctx, saved) }
	var built *Network
	err = plan(ctx, e, open, func(n *Network, saved *modelfile.File) error {
		if err := n.startFrom(ctx, saved, e.Data.Notify); err != nil {
			return err
		}
		built, n.loaded = n, saved
		n.note(n.experiment.DataChange(n.source.hash))
		return nil
	})
	if err != nil {
		return nil, err
	}
	built.experiment.ForgetNodes()
	return built, nil
}

// open loads the data, scaled as the saved model expects, if there is one.
func (n *Network) open(ctx context.Context, saved *modelfile.File) (err error) {
	if n.source, err = openData(ctx, n.experiment); err != nil {
		return err
	}
	return n.adopt(saved)
}

// plan resolves and checks the settings, gets its data from open, and lets use have a network that lacks only its actors.
func plan(ctx context.Context, chosen *Experiment, open, use func(*Network, *modelfile.File) error) error {
	if err := tensor.CheckEnvironment(); err != nil {
		return &InputError{Message: err.Error()}
	}
	e, saved, err := resolve(chosen)
	if err != nil {
		return err
	}
	n := &Network{experiment: e, log: runfolder.NewLog()}
	defer func() {
		if n.loaded == nil {
			saved.Close()
		}
	}()
	if err := open(n, saved); err != nil {
		return err
	}
	if err := n.buildGraph(ctx, n.source.rows(), saved); err != nil {
		return err
	}
	for _, prepare := range []func() error{n.bindData, n.findOutputs, n.sizeBatches, n.spareRows} {
		if err := prepare(); err != nil {
			return err
		}
	}
	return use(n, saved)
}

// Close stops the actors.
func (n *Network) Close() {
	n.stop()
	n.loaded.Close()
}

func (n *Network) stop() {
	n.engine.Close()
	n.workers.Stop()
}

func (n *Network) isFloat64() bool { return n.experiment.Precision == "float64" }

const rowsPerEvaluation = 256

// sizeBatches chooses the rows per batch, and refuses a network that this machine could never hold.
func (n *Network) sizeBatches() error {
	n.batch = min(n.experiment.Learning.Batch, n.train.len)
	if n.testBatch = rowsPerEvaluation; !n.hasRoomToEvaluate() {
		n.testBatch = min(n.batch, rowsPerEvaluation)
	}
	largest := &n.graph.Nodes[0]
	for i := range n.graph.Nodes {
		if node := &n.graph.Nodes[i]; node.Size > largest.Size || node.Hidden() && !largest.Hidden() {
			largest = node
		}
	}
	if err := n.checkMemory(n.experiment.NodeKey(largest.Name, "size"), 1); err != nil {
		return err
	}
	return n.checkMemory("learning.batch", n.batch)
}

// Bytes estimates the memory that the actors take in this process at their peak, which is none if workers hold them.
func (n *Network) Bytes() float64 {
	if n.placed != nil {
		return 0
	}
	return n.bytes(max(n.batch, n.testBatch))
}

// bytes is that for batches of so many rows.
func (n *Network) bytes(rows int) float64 {
	element := n.experiment.ElementBytes()
	const counted = 4 // The graph's estimate has the weights, their transpose and two moments.
	more := float64(n.parameterCopies()-counted) * float64(n.graph.Parameters()) * float64(element)
	s := n.forNodes()
	return float64(s.Replicas) * (n.graph.Bytes(s.BatchesHeld()*(rows+s.Replicas-1)/s.Replicas, element) + more)
}

// parameterCopies counts the arrays that are as large as the parameters.
func (n *Network) parameterCopies() int {
	e := n.experiment
	if n.onlyPredicts {
		return 2
	}
	version := 3 // the parameters and Adam's moments
	if e.Learning.Optimizer == "sgd" {
		version = 1
	}
	copies := version + 1 // and the transpose
	if e.Traits().LearnsAsItSteps {
		copies += version
	}
	if e.Learning.Patience > 0 {
		copies++
	}
	s := n.forNodes()
	return copies + s.ExtraCopies()
}

// checkMemory leaves it to workers on other machines to check their shares.
func (n *Network) checkMemory(key string, rows int) error {
	workers := n.experiment.Workers
	need, have := machine.Peak(n.bytes(rows))+machine.ProgramBytes*float64(workers.Local), float64(machine.Memory())
	need += n.source.bytes()
	if have == 0 || need <= have || n.elsewhere() { // 0 is unknown
		return nil
	}
	return n.experiment.Refuse(key, "the network needs about %.3g GB at a batch of %d, and this machine or job has %.3g GB; "+
		"make it smaller, or spread it over workers on several machines", need/1e9, rows, have/1e9)
}

// index finds a node that the caller named.
func (n *Network) index(name string) (int, error) {
	if _, err := n.graph.Find(name); err != nil {
		return 0, &InputError{Message: err.Error()}
	}
	i, _ := n.graph.Index(name)
	return i, nil
}

// Settings returns the experiment with every default and derived value filled in. It shares the network's lists and rows.
func (n *Network) Settings() *Experiment { return n.experiment.Settings() }

// Actors returns the number of actors that hold the nodes.
func (n *Network) Actors() int { return n.graph.Actors() }

// Nodes lists the nodes' names, in the order of the experiment.
func (n *Network) Nodes() []string { return n.graph.Names() }

// Classes names the columns of y, if it is a class read from a file.
func (n *Network) Classes() []string { return n.ClassesOf(dataset.Output) }

// ClassesOf is [Network.Classes] for any output.
func (n *Network) ClassesOf(node string) []string {
	if e := n.source.encoding(node); e != nil {
		return e.Classes
	}
	return nil
}

const mostNodesShown = 40

// String describes the data, the algorithm and the nodes, in a few lines.
func (n *Network) String() string {
	var text strings.Builder
	e := n.experiment
	if file := n.source.file; file != nil {
		fmt.Fprintf(&text, "data: %s, %s, normalize %s; ", e.Data.Train, file.Task, file.Normalize)
	} else {
		text.WriteString("data: inline; ")
	}
	fmt.Fprintf(&text, "%d training, %d validation and %d test rows\n", n.train.len, n.validation.len, n.test.len)
	algorithm := e.Algorithm
	if e.Infers() {
		algorithm += ", " + e.Inference.Schedule
	}
	if e.Simulated() {
		algorithm += ", simulated"
	}
	if e.Learning.InFlight > 1 {
		algorithm += fmt.Sprintf(", %d batches in flight", e.Learning.InFlight)
	}
	fmt.Fprintf(&text, "network: %d actors, %d parameters; %s, %s, %v kernels\n",
		n.graph.Actors(), n.graph.Parameters(), algorithm, e.Precision, tensor.Current())
	if n.loaded != nil {
		fmt.Fprintf(&text, "parameters: from %s\n", e.Network.Load)
	}

	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  node\tsize\trole\tparents\tactivation\tform\tloss\tloss weight")
	for i := range n.graph.Nodes {
		node, role := &n.graph.Nodes[i], "hidden"
		if node.Output() {
			role = "output"
		}
		switch left := len(n.graph.Nodes) - i - 1; {
		case i == mostNodesShown && left > 0:
			fmt.Fprintf(table, "  …\t\t%d more\t\t\t\t\t\n", left)
		case i > mostNodesShown && left > 0:
		case node.Input():
			fmt.Fprintf(table, "  %s\t%d\tinput\t-\t-\t-\t-\t-\n", node.Name, node.Size)
		default:
			weight := fmt.Sprint(node.LossWeight)
			if node.AutoWeight {
				weight = "auto"
			}
			fmt.Fprintf(table, "  %s\t%d\t%s\t%.60s\t%s\t%s\t%s\t%s\n", node.Name, node.Size, role,
				strings.Join(node.Parents, ","), node.Activation, node.Form, node.Loss, weight)
		}
	}
	table.Flush()
	return text.String() + n.workers.String()
}
