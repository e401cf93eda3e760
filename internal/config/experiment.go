package config

import (
	"math"
	"reflect"
	"strconv"

	"github.com/settle-sim/settle/actors/node"
)

// Experiment holds the settings that a user has chosen. Start from [NewExperiment], in which all are unset. A field
// is unset while it holds what NewExperiment puts there, which is its zero value or [Unset].
type Experiment struct {
	// Draws the starting weights and each epoch's order.
	Seed uint64 `yaml:"seed" default:"0"`
	// The type of every value and parameter.
	Precision string `yaml:"precision" choices:"float32 float64" default:"float32"`
	// Where the rows come from.
	Data Data `yaml:"data"`
	// A chain, or any graph.
	Network Topology `yaml:"network"`
	// How the nodes infer and learn; see docs/mathematics.md. An energy network takes `eqprop` or `stdp`.
	// Default: in an energy network, `eqprop`.
	Algorithm string `yaml:"algorithm" choices:"@algorithms" default:"pc"`
	// How values settle.
	Inference Inference `yaml:"inference"`
	// Cheaper messages between nodes; see docs/conditions.md#cheap-signals.
	Signals Signals `yaml:"signals"`
	// How parameters change.
	Learning Learning `yaml:"learning"`
	// A simulated run is one thread in virtual time, with the faults in `simulation`. It repeats byte for byte.
	Runtime string `yaml:"runtime" choices:"live simulated" default:"live"`
	// The delays and losses of a simulated run.
	Simulation Simulation `yaml:"simulation"`
	// A number of local processes (up to 64), or a host file or a list of `HOST:PORT` (up to 1,024), to spread the actors
	// over; see docs/clusters.md.
	// Default: `0`.
	Workers Workers `yaml:"workers" only:"live"`
	// Copies of the graph, which divide the workers and each batch's rows; see docs/distributed.md#replicas.
	// Default: with workers, no pins and a schedule other than `sync`, the number that should be fastest.
	Replicas int `yaml:"replicas" default:"1" range:"[1, 1024]"`
	// The folder of the credentials that a run shares with listed workers; see docs/security.md.
	// Default: the user's, made on first use.
	Credentials string `yaml:"credentials" choices:"@files"`

	origins origins
	record  *Provenance // if a run wrote the file that this was read from
}

// Data says where the rows come from: Train or Inline.
type Data struct {
	// A table, a NumPy file, a folder of images, or a built-in set.
	Train string `yaml:"train" choices:"@sets @files"`
	// The test rows, in the same forms.
	// Default: the set's own; otherwise `test_fraction` of `train`.
	Test string `yaml:"test" choices:"@sets @files" only:"file"`
	// The share of `train` that is held out, where there is no test set.
	// Default: `0.2`.
	TestFraction *float64 `yaml:"test_fraction" range:"[0, 1)" only:"file"`
	// The share of the training rows that is held out. Choose settings on these, and leave the test rows for the end.
	ValidationFraction float64 `yaml:"validation_fraction" default:"0" range:"[0, 1)" zero:"chosen" only:"file"`
	// Which rows are held out: random ones, or the last in time or else in the file.
	// Default: `ordered` if a column of dates makes the rows a series; otherwise `random`.
	Split string `yaml:"split" choices:"random ordered" only:"file"`
	// Draws the splits. It is apart from `seed`, so that repeated runs share them.
	SplitSeed uint64 `yaml:"split_seed" default:"0" only:"file"`
	// The column to predict: a name or a number from 1, or a list of them.
	// Default: a first column called `label` or `target`; otherwise the last.
	Target []string `yaml:"target" only:"file"`
	// Columns to leave out.
	Ignore []string `yaml:"ignore" only:"file"`
	// What is learned. A density has its own defaults; see docs/data.md#densities.
	// Default: inferred.
	Task string `yaml:"task" choices:"classification regression density"`
	// How features are scaled. It is fitted on the training rows.
	// Default: `standard`; images: `unit`.
	Normalize string `yaml:"normalize" choices:"none unit symmetric standard" only:"file"`
	// Use only the first rows of `train`.
	// Default: all.
	Limit int `yaml:"limit" range:"[0, inf)" only:"file"`
	// Columns to use even if they look like an index, identifiers or dates, in which `NA` is a name, or whose far numbers are
	// no codes.
	Keep []string `yaml:"keep" only:"file"`
	// Columns to read as categories even if they hold numbers.
	Categories []string `yaml:"categories" only:"file"`
	// Numbers or words that stand for a missing cell, in any column.
	Missing []string `yaml:"missing" only:"file"`
	// The sheet of a workbook.
	// Default: the one that has a table.
	Sheet string `yaml:"sheet" only:"file"`
	// What stands between a table's cells.
	// Default: inferred.
	Separator string `yaml:"separator" choices:"comma semicolon tab pipe space" only:"file"`
	// The decimal mark.
	// Default: inferred.
	Decimal string `yaml:"decimal" choices:"point comma" only:"file"`
	// The line of `train` with the columns' names, or 0 for none.
	// Default: inferred.
	Header *int `yaml:"header" range:"[0, 10000]" only:"file"`
	// In place of `train`: rows by node, used as given, as in `{x: [[2]], y: [[4]]}`. A `null` cell (NaN in Go) is free; see
	// docs/completion.md.
	Inline map[string]Rows `yaml:"inline" null:"nan"`
	// Test rows in the same form.
	// Default: those of `inline`.
	InlineTest map[string]Rows `yaml:"inline_test" null:"nan" only:"inline"`

	// Notify, if set, hears of downloads and of what was assumed about a file.
	Notify func(string) `yaml:"-"`
}

// Topology is the network section: any graph if it has Nodes, and otherwise the chain x, h1, h2, …, y.
type Topology struct {
	// The sizes of a chain's hidden nodes; `[]` for none.
	Hidden Sizes `yaml:"hidden" default:"[128, 128]" range:"[1, inf)" only:"chain"`
	// Of the hidden nodes that do not say their own.
	// Default: `hard-sigmoid` in an energy network; beside `nodes`, as for any node.
	Activation string `yaml:"activation" choices:"@activations" default:"silu"`
	// Of the hidden nodes that do not say their own, and of a chain's `y`. In form `pre`, a node applies the activation to
	// its parent.
	Form string `yaml:"form" choices:"post pre" default:"post"`
	// Of a chain's `y`. A loss that implies an activation gives `y` that one, in form `post`.
	// Default: `cross-entropy` for classes, else `squared`.
	Loss string `yaml:"loss" choices:"@losses @formulas" only:"chain"`
	// Of the hidden nodes that do not say their own, with the limits of a node's `loss`.
	HiddenLoss string `yaml:"hidden_loss" choices:"@losses @formulas" default:"squared"`
	// Of the hidden nodes that do not say their own. Larger weights bring the updates closer to backpropagation's. `auto`
	// starts at 100, and rises as needed; see docs/mathematics.md.
	// Default: `1` in an energy network, and beside `nodes` with inline data or a numeric `inference.rate`.
	HiddenLossWeight float64 `yaml:"hidden_loss_weight" choices:"auto" default:"auto" range:"(0, inf)"`
	// A chain node's own keys by its name, as in `{h1: {loss_weight: 10}}`. Overrides of `network.nodes.NAME` end up
	// here.
	Adjust map[string]Node `yaml:"adjust" only:"chain"`
	// Any graph, in place of the chain: its nodes, in any order.
	Nodes []Node `yaml:"nodes"`
	// A safetensors file of starting parameters, from a run or from PyTorch; see docs/models.md.
	Load string `yaml:"load" choices:"@files"`
	// An energy network has symmetric weights and defaults of its own; see docs/energy-networks.md.
	Kind string `yaml:"kind" choices:"predictive energy" default:"predictive"`
	// The weights that carry errors back: the forward ones, or separate ones.
	Feedback string `yaml:"feedback" choices:"transpose random learned" default:"transpose"`
	// Of a chain. `mupc` draws weights from N(0, 1) and scales the drives by width and depth; see docs/depth.md.
	Scaling string `yaml:"scaling" choices:"standard mupc" default:"standard" only:"chain"`
	// Gives each of a chain's hidden nodes a `skip` from the one before, where their sizes agree.
	// Default: `false`; under `mupc`, always.
	Residual bool `yaml:"residual" only:"chain"`
	// The most units in one actor. Softmax and mixture nodes stay whole. Results and files keep whole nodes.
	// Default: whole nodes.
	Split int `yaml:"split" range:"[1, inf)"`
}

// Sizes lists the units of a chain's hidden nodes.
type Sizes []int

// Node is one node of a graph. Fields left at zero take their defaults.
type Node struct {
	// Unique, without `.` or `=`.
	Name string `yaml:"name"`
	// Units; required for a hidden node.
	// Default: its data's width.
	Size int `yaml:"size" range:"[1, inf)"`
	// The nodes that predict it. A node without parents is an input. One that lists itself is a recurrent population, in
	// which no unit feeds itself.
	Parents []string `yaml:"parents"`
	// By parent, which of its units feed which: `{x: {rule: random, degree: 10}}`; see docs/sparse.md.
	// Default: all feed all.
	Connect map[string]Connection `yaml:"connect"`
	// Nodes of its own size whose values are added to its prediction as they are, as in a residual network; see docs/depth.md.
	Skip []string `yaml:"skip"`
	// What it makes of its parents' values. `gaussian-mixture` is their density, with size 1, activation `exp` and loss
	// `likelihood`. Go programs can register more; see docs/extending.md.
	// Default: `dense`.
	Function string `yaml:"function" choices:"@functions"`
	// The σ of its prediction. Go programs can register more.
	// Default: by the loss, else `identity`.
	Activation string `yaml:"activation" choices:"@activations"`
	// Whether the activation comes after the weights, or before them.
	// Default: `post`.
	Form string `yaml:"form" choices:"post pre"`
	// Between its value `a` and its prediction `b`. `cross-entropy`, `binary-cross-entropy` and `likelihood` are for
	// outputs only. Go programs can register more.
	// Default: `squared`; with `columns`, by their kind.
	Loss string `yaml:"loss" choices:"@losses @formulas"`
	// The factor of its loss in the energy. `auto` is for hidden nodes, as in `network.hidden_loss_weight`.
	// Default: `1`.
	LossWeight float64 `yaml:"loss_weight" choices:"auto" range:"(0, inf)"`
	// By parent, size × parent size: `{x: [[1, 0]]}`.
	// Default: drawn from `seed`.
	Weights map[string]Rows `yaml:"weights"`
	// `false` for none, or a list to start from. It is learned, and otherwise starts from zeros.
	// Default: `true`.
	Bias Bias `yaml:"bias"`
	// This node's own.
	// Default: that of `learning.rate`.
	LearningRate float64 `yaml:"learning_rate" range:"(0, inf)"`
	// This node's own.
	// Default: that of `network.split`.
	Split int `yaml:"split" range:"[1, inf)"`
	// Of `function: sum`: a formula in `a` and `w`; see docs/formulas.md.
	// Default: `w*a`.
	Phi string `yaml:"phi"`
	// Of `function: sum`: a formula in `s` and `b`.
	// Default: `s+b`.
	Psi string `yaml:"psi"`
	// Of `gaussian-mixture`, which keeps a number for each in every row of a batch.
	// Default: `1`.
	Components int `yaml:"components" range:"[1, 10000]"`
	// Of an input or a dense node: channels, height and width, for `conv` and `pool` below it, and for a `lattice`.
	// Default: those of its images.
	Shape []int `yaml:"shape"`
	// Of `conv`: how many it has.
	Channels int `yaml:"channels" range:"[0, inf)"`
	// Of `conv` and `pool`: the side of the window.
	// Default: `3` for `conv`, and `2` for `pool`.
	Kernel int `yaml:"kernel" range:"[1, inf)"`
	// Of `conv` and `pool`: how far the window moves.
	// Default: `1` for `conv`, and the kernel for `pool`.
	Stride int `yaml:"stride" range:"[1, inf)"`
	// Of `conv` and `pool`: the cells added on each side.
	Padding int `yaml:"padding" range:"[0, inf)"`
	// Of `pool`: what it takes of each window.
	// Default: `max`.
	Pool string `yaml:"pool" choices:"max mean"`
	// The data file's columns that clamp it; see docs/data.md#several-inputs-and-outputs.
	Columns []string `yaml:"columns"`
	// Pins the node to one of the `workers`, counted from 1. It is unused without workers, so that a run resumes with
	// any number.
	// Default: by work and traffic.
	Worker int `yaml:"worker" range:"[1, inf)"`
}

// Signals says how coarsely nodes tell each other of changes. A node sends what remains before it falls silent.
type Signals struct {
	// A node sends only the units that have changed by this much. It needs the schedule `async`, and makes that the default.
	Threshold float64 `yaml:"threshold" default:"0" range:"[0, inf)"`
	// A node sends each change in this many bits, and carries the remainder; 0 sends it exactly. It needs `async` likewise.
	Bits int `yaml:"bits" default:"0" range:"[0, 16]"`
}

// Inference says how values settle. Under bp it has no effect.
type Inference struct {
	// `waves` is the quickest way to equilibrium, `async` lets nodes run freely, and `sync` is lock-step. `waves` and `sync`
	// repeat bit for bit on one kind of CPU.
	// Default: `waves` for a live run of `pc` from a forward start, if no rate, momentum, staleness, temperature or `signals` is set.
	Schedule string `yaml:"schedule" choices:"async sync waves" default:"async"`
	// The size of a value's step.
	Rate Number `yaml:"rate" choices:"auto" default:"auto" range:"(0, inf)"`
	// The share of a value's last move that its next step keeps. `auto` is 0 with a numeric rate.
	Momentum Number `yaml:"momentum" choices:"auto" default:"auto" range:"[0, 1)" zero:"chosen"`
	// How `rate: auto` adapts; see docs/mathematics.md#rate-auto. `auto` takes the quickest that suits the schedule and the
	// staleness, so choose one to compare those. Results name the rule that ran.
	StepRule string `yaml:"step_rule" choices:"auto secant nesterov gentle safe spectral" default:"auto"`
	// The residual that counts as equilibrium. With 0, every node takes exactly `steps` steps.
	Tolerance Number `yaml:"tolerance" choices:"auto" default:"auto" range:"[0, inf)" zero:"chosen"`
	// The most that one node takes in a phase. A batch that reaches it still learns, and the run says so.
	Steps int `yaml:"steps" default:"1000" range:"[0, 1e9]" zero:"chosen"`
	// Where hidden values start each phase.
	// Default: `forward`; `zero` with cycles and in an energy network.
	Init string `yaml:"init" choices:"forward zero carry"`
	// `async` only: how many of a node's values a child may leave unanswered when it steps.
	Staleness Staleness `yaml:"staleness" choices:"unbounded" default:"0" range:"[0, 2e9]" only:"async"`

	ErrorRate float64  `yaml:"error_rate"` // which its algorithm describes
	DualRate  *float64 `yaml:"dual_rate"`  // which its algorithm describes

	// Above 0, each step adds noise, so that values sample exp(−energy/temperature) under `pc`, `eqprop` or `stdp`; see
	// docs/energy-networks.md. Every node then takes exactly `steps` steps, and a tolerance or a momentum above 0 is
	// refused.
	Temperature float64 `yaml:"temperature" default:"0" range:"[0, inf)"`
	// How strongly the outputs are nudged toward their data, under `pc` and in an energy network. It may be negative, but not 0.
	// Default: `0.25` in an energy network.
	Beta *float64 `yaml:"beta" default:"1" range:"[-1e30, 1e30]" only:"nudging"`
	// `centered` draws the sign of `beta` for each batch.
	Nudge string `yaml:"nudge" choices:"fixed centered" default:"fixed" only:"nudging"`
	// The most that one node takes in the nudged phase.
	// Default: that of `steps`.
	NudgedSteps *int `yaml:"nudged_steps" range:"[0, 1e9]" only:"energy"`

	// Own holds the other keys that algorithms add to this section, by name.
	Own map[string]float64 `yaml:"-"`
}

// Learning says how parameters change.
type Learning struct {
	// How a gradient becomes an update.
	// Default: with the default `weight_decay` of a `patience`, `adamw`.
	Optimizer string `yaml:"optimizer" choices:"sgd adam adamw" default:"adam"`
	// The optimizer's step size.
	// Default: for Adam, up to `0.005` with a `patience`, and `0.1` under `mupc`.
	Rate float64 `yaml:"rate" default:"0.001" range:"(0, inf)"`
	// `cosine` takes the rate down to 0 at the end of the run.
	Schedule string `yaml:"schedule" choices:"constant cosine" default:"constant"`
	// The fraction of the run over which the rate first rises from 0.
	Warmup float64 `yaml:"warmup" default:"0" range:"[0, 1)"`
	// Added to the gradient under `sgd` and `adam`; decoupled under `adamw`.
	// Default: with a `patience`, by the rows; see docs/training.md#defaults.
	WeightDecay float64 `yaml:"weight_decay" default:"0" range:"[0, inf)" zero:"chosen"`
	// The Frobenius norm past which learning may not grow weights that close a cycle; see docs/mathematics.md#cycles. 0 is no limit.
	// Default: `0.15` for a graph with cycles and a data file.
	LoopNorm float64 `yaml:"loop_norm" default:"0" range:"[0, inf)" zero:"chosen" only:"listed"`
	// Rows per update; an epoch's last batch may be shorter.
	// Default: 128; for a file of under 1,024 training rows, an eighth of them.
	Batch int `yaml:"batch" range:"[1, inf)"`
	// How many batches may be in the graph at once, so that updates come up to one fewer late; see docs/distributed.md#batches-in-flight.
	InFlight int `yaml:"in_flight" default:"1" range:"[1, 64]"`
	// Passes over the training rows: exactly so many, or with a `patience` at most.
	// Default: with a `patience`, `1000`.
	Epochs int `yaml:"epochs" default:"10" range:"[1, 1e9]"`
	// Epochs without improvement before the run stops, with the model of its best; see docs/training.md. With 0 it
	// takes all its `epochs`, and keeps the last.
	// Default: for a file without `epochs`, `warmup` or a cosine, 400 updates' worth, from 5 to 50.
	Patience int `yaml:"patience" default:"0" range:"[0, 1e9]" zero:"chosen"`
	// The share of the training rows that become the validation rows for `patience` to watch. Without any, it watches
	// the training rows.
	// Default: `0.15` with a `patience`, 50 training rows or more, and no `data.validation_fraction`.
	Holdout float64 `yaml:"holdout" default:"0" range:"[0, 1)" zero:"chosen" only:"file"`
	// The epochs from one evaluation to the next. The last epoch has one too, but with 0 there is none at all; see
	// docs/training.md#evaluating-less-often.
	// Default: `0` for a graph without inputs, unless it has `data.inline_test` or a `patience`.
	EvaluateEvery *int `yaml:"evaluate_every" default:"1" range:"[0, 1e9]"`

	// Own holds the keys that algorithms add to this section, by name.
	Own map[string]float64 `yaml:"-"`
}

// Unset marks as not chosen a number for which 0 is a choice, such as Steps, Tolerance or Patience.
const Unset = math.MinInt32

// Number is a setting that is a number from 0 up, or [Auto].
type Number float64

// Auto lets each node choose the setting from what it knows locally.
const Auto Number = node.Auto

// Staleness is a count from 0 up, or [Unbounded].
type Staleness int

// Unbounded lets a node step without waiting for its children.
const Unbounded Staleness = node.Unbounded

func (s Staleness) String() string {
	if s == Unbounded {
		return "unbounded"
	}
	return strconv.Itoa(int(s))
}

// Bias is a node's bias: absent if Off, and otherwise learned, starting from Values or zeros.
type Bias struct {
	Off    bool
	Values []float64
}

// NewExperiment returns an experiment in which nothing is chosen. It lacks only data to run.
func NewExperiment() *Experiment {
	e := &Experiment{origins: origins{}}
	unsetAll(reflect.ValueOf(e).Elem())
	return e
}
