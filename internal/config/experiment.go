package config

import "github.com/settle-sim/settle/internal/settings"

// The fields' comments and tags are also the schema, the reference and shell completion: see schema.go.

// Experiment holds every setting of a run. Start from [NewExperiment], which has the defaults. In a field whose comment
// gives a default, the zero value stands for it.
type Experiment struct {
	// Draws the starting weights and each epoch's order.
	Seed uint64 `yaml:"seed"`
	// The type of every value and parameter.
	Precision string `yaml:"precision" choices:"float32 float64"`
	// Where the rows come from.
	Data Data `yaml:"data"`
	// A chain, or any graph.
	Network Topology `yaml:"network"`
	// How the nodes infer and learn; see docs/mathematics.md. An energy network takes `eqprop` or `stdp`.
	// Default: `pc`; in an energy network, `eqprop`.
	Algorithm string `yaml:"algorithm" choices:"@algorithms"`
	// How values settle.
	Inference Inference `yaml:"inference"`
	// How parameters change.
	Learning Learning `yaml:"learning"`
	// A simulated run is one thread in virtual time, with the faults in `simulation`. It repeats byte for byte.
	Runtime string `yaml:"runtime" choices:"live simulated"`
	// The delays and losses of a simulated run.
	Simulation Simulation `yaml:"simulation,omitempty"`
	// A number of local processes (up to 64), or a list of `HOST:PORT` (up to 1,024), to spread the actors over; see
	// docs/distributed.md.
	Workers Workers `yaml:"workers,omitempty,flow"`
	// The folder of the credentials that a run shares with listed workers; see docs/security.md.
	// Default: the user's, made on first use.
	Credentials string `yaml:"credentials,omitempty" choices:"@files"`

	origins settings.Origins
}

// Data says where the rows come from: Train or Inline.
type Data struct {
	// A table, a NumPy file, a folder of IDX or CIFAR-10 files, or a built-in set.
	Train string `yaml:"train,omitempty" choices:"@sets @files"`
	// The test rows, in the same forms.
	// Default: the set's own; otherwise `test_fraction` of `train`.
	Test string `yaml:"test,omitempty" choices:"@sets @files"`
	// The share of `train` that is held out, where there is no test set.
	// Default: `0.2`.
	TestFraction *float64 `yaml:"test_fraction,omitempty" jsonschema:"minimum=0,exclusiveMaximum=1"`
	// The share of the training rows that is held out. Choose settings on these, and leave the test rows for the end.
	ValidationFraction float64 `yaml:"validation_fraction" jsonschema:"minimum=0,exclusiveMaximum=1"`
	// Draws the splits. It is apart from `seed`, so that repeated runs share them.
	SplitSeed uint64 `yaml:"split_seed"`
	// The column to predict: a name or a number from 1, or a list of them.
	// Default: the last column.
	Target []string `yaml:"target,omitempty,flow"`
	// Columns to leave out.
	Ignore []string `yaml:"ignore,omitempty,flow"`
	// What is learned. A density has its own defaults; see docs/data.md#densities.
	// Default: inferred.
	Task string `yaml:"task,omitempty" choices:"classification regression density"`
	// How features are scaled. It is fitted on the training rows.
	// Default: `standard`; images: `unit`.
	Normalize string `yaml:"normalize,omitempty" choices:"none unit symmetric standard"`
	// Use only the first rows of `train`.
	// Default: all.
	Limit int `yaml:"limit,omitempty" jsonschema:"minimum=0"`
	// Columns to use even if they look like an index, identifiers or dates, or in which `NA` is a name.
	Keep []string `yaml:"keep,omitempty,flow"`
	// Columns to read as categories even if they hold numbers.
	Categories []string `yaml:"categories,omitempty,flow"`
	// What stands between a table's cells.
	// Default: inferred.
	Separator string `yaml:"separator,omitempty" choices:"comma semicolon tab pipe space"`
	// The decimal mark.
	// Default: inferred.
	Decimal string `yaml:"decimal,omitempty" choices:"point comma"`
	// The line of `train` with the columns' names, or 0 for none.
	// Default: inferred.
	Header *int `yaml:"header,omitempty" jsonschema:"minimum=0"`
	// In place of `train`: rows by node, used as given, as in `{x: [[2]], y: [[4]]}`. A `null` cell (NaN in Go) is free; see
	// docs/completion.md.
	Inline map[string]Rows `yaml:"inline,omitempty,flow" null:"nan"`
	// Test rows in the same form.
	// Default: those of `inline`.
	InlineTest map[string]Rows `yaml:"inline_test,omitempty,flow" null:"nan"`

	// Notify, if set, hears of downloads and of what was assumed about a file.
	Notify func(string) `yaml:"-"`
}

// Topology is the network section: any graph if it has Nodes, and otherwise the chain x, h1, h2, …, y.
type Topology struct {
	// The sizes of a chain's hidden nodes; `[]` for none.
	Hidden Sizes `yaml:"hidden,omitempty,flow"`
	// Of a chain's hidden nodes.
	Activation string `yaml:"activation,omitempty" choices:"@activations"`
	// Of a chain. In form `pre`, every node, `y` included, applies the activation to its parent.
	Form string `yaml:"form,omitempty" choices:"post pre"`
	// Of a chain's `y`. A loss that implies an activation gives `y` that one, in form `post`.
	// Default: `cross-entropy` for classes, else `squared`.
	Loss string `yaml:"loss,omitempty" choices:"@losses @formulas"`
	// Of a chain's hidden nodes, with the limits of a node's `loss`.
	HiddenLoss string `yaml:"hidden_loss,omitempty" choices:"@losses @formulas"`
	// Of a chain's hidden nodes. Larger weights bring the updates closer to backpropagation's.
	HiddenLossWeight float64 `yaml:"hidden_loss_weight,omitempty" jsonschema:"exclusiveMinimum=0"`
	// A chain node's own keys by its name, as in `{h1: {loss_weight: 10}}`. Overrides of `network.nodes.NAME` end up
	// here.
	Adjust map[string]Node `yaml:"adjust,omitempty"`
	// Any graph, in place of the chain: its nodes, in any order.
	Nodes []Node `yaml:"nodes,omitempty"`
	// A safetensors file of starting parameters, from a run or from PyTorch; see docs/models.md.
	Load string `yaml:"load,omitempty" choices:"@files"`
	// An energy network has symmetric weights and defaults of its own; see docs/energy-networks.md.
	// Default: `predictive`.
	Kind string `yaml:"kind,omitempty" choices:"predictive energy"`
	// The weights that carry errors back: the forward ones, or separate ones.
	// Default: `transpose`.
	Feedback string `yaml:"feedback,omitempty" choices:"transpose random learned"`
	// Of a chain. `mupc` draws weights from N(0, 1) and scales the drives by width and depth; see docs/depth.md.
	// Default: `standard`.
	Scaling string `yaml:"scaling,omitempty" choices:"standard mupc"`
	// Gives each of a chain's hidden nodes a `skip` from the one before, where their sizes agree.
	// Default: `false`; under `mupc`, always.
	Residual bool `yaml:"residual,omitempty"`
	// The most units in one actor, down to 1. Softmax and mixture nodes stay whole. Results and files keep whole nodes.
	// Default: whole nodes.
	Split int `yaml:"split,omitempty" jsonschema:"minimum=1"`
}

// Sizes lists the units of a chain's hidden nodes.
type Sizes []int

// IsZero keeps an empty list in a written file, where leaving it out would mean the default.
func (s Sizes) IsZero() bool { return s == nil }

// Node is one node of a graph. Fields left at zero take their defaults.
type Node struct {
	// Unique, without `.` or `=`.
	Name string `yaml:"name,omitempty"`
	// Units; required for a hidden node.
	// Default: its data's width.
	Size int `yaml:"size,omitempty" jsonschema:"minimum=1"`
	// The nodes that predict it. A node without parents is an input.
	Parents []string `yaml:"parents,omitempty,flow"`
	// Nodes of its own size whose values are added to its prediction as they are, as in a residual network; see docs/depth.md.
	Skip []string `yaml:"skip,omitempty,flow"`
	// What it makes of its parents' values. `gaussian-mixture` is their density, with size 1, activation `exp` and loss
	// `likelihood`. Go programs can register more; see docs/extending.md.
	// Default: `dense`.
	Function string `yaml:"function,omitempty" choices:"@functions"`
	// The σ of its prediction. Go programs can register more.
	// Default: by the loss, else `identity`.
	Activation string `yaml:"activation,omitempty" choices:"@activations"`
	// Whether the activation comes after the weights, or before them.
	// Default: `post`.
	Form string `yaml:"form,omitempty" choices:"post pre"`
	// Between its value `a` and its prediction `b`. `cross-entropy`, `binary-cross-entropy` and `likelihood` are for
	// outputs only. Go programs can register more.
	// Default: `squared`; with `columns`, by their kind.
	Loss string `yaml:"loss,omitempty" choices:"@losses @formulas"`
	// The factor of its loss in the energy, above 0.
	// Default: `1`.
	LossWeight float64 `yaml:"loss_weight,omitempty" jsonschema:"exclusiveMinimum=0"`
	// By parent, size × parent size: `{x: [[1, 0]]}`.
	// Default: drawn from `seed`.
	Weights map[string]Rows `yaml:"weights,omitempty,flow"`
	// `false` for none, or a list to start from. It is learned, and otherwise starts from zeros.
	// Default: `true`.
	Bias Bias `yaml:"bias,omitempty,flow"`
	// This node's own.
	// Default: that of `learning.rate`.
	LearningRate float64 `yaml:"learning_rate,omitempty" jsonschema:"minimum=0"`
	// This node's own.
	// Default: that of `network.split`.
	Split int `yaml:"split,omitempty" jsonschema:"minimum=0"`
	// Of `function: sum`: a formula in `a` and `w`; see docs/formulas.md.
	// Default: `w*a`.
	Phi string `yaml:"phi,omitempty"`
	// Of `function: sum`: a formula in `s` and `b`.
	// Default: `s+b`.
	Psi string `yaml:"psi,omitempty"`
	// Of `gaussian-mixture`, up to 10,000.
	// Default: `1`.
	Components int `yaml:"components,omitempty" jsonschema:"minimum=1"`
	// Of an input or a dense node: channels, height and width, for `conv` and `pool` below it.
	// Default: those of its images.
	Shape []int `yaml:"shape,omitempty,flow"`
	// Of `conv`: how many it has.
	Channels int `yaml:"channels,omitempty" jsonschema:"minimum=1"`
	// Of `conv` and `pool`: the side of the window.
	// Default: `3` for `conv`, and `2` for `pool`.
	Kernel int `yaml:"kernel,omitempty" jsonschema:"minimum=1"`
	// Of `conv` and `pool`: how far the window moves.
	// Default: `1` for `conv`, and the kernel for `pool`.
	Stride int `yaml:"stride,omitempty" jsonschema:"minimum=1"`
	// Of `conv` and `pool`: the cells added on each side.
	Padding int `yaml:"padding,omitempty" jsonschema:"minimum=0"`
	// Of `pool`: what it takes of each window.
	// Default: `max`.
	Pool string `yaml:"pool,omitempty" choices:"max mean"`
	// The data file's columns that clamp it; see docs/data.md#several-inputs-and-outputs.
	Columns []string `yaml:"columns,omitempty,flow"`
	// Pins the node to one of the `workers`, counted from 1. It is unused without workers, so that a run resumes with
	// any number.
	// Default: by work and traffic.
	Worker int `yaml:"worker,omitempty" jsonschema:"minimum=0"`
}

// Inference says how values settle. Under bp it has no effect.
type Inference struct {
	// `sync` is lock-step, which repeats bit for bit on one kind of CPU.
	Schedule string `yaml:"schedule" choices:"async sync"`
	// The size of a value's step: a number above 0, or `auto`.
	Rate Number `yaml:"rate" choices:"auto"`
	// From 0 to below 1. `auto` is 0 with a numeric rate.
	Momentum Number `yaml:"momentum" choices:"auto"`
	// The residual that counts as equilibrium. With 0, every node takes exactly `steps` steps.
	Tolerance Number `yaml:"tolerance" choices:"auto"`
	// The most that one node takes in a phase. A batch that reaches it still learns, and the run says so.
	Steps int `yaml:"steps" jsonschema:"minimum=0"`
	// Where hidden values start each phase.
	// Default: `forward`; `zero` with cycles and in an energy network.
	Init string `yaml:"init,omitempty" choices:"forward zero carry"`
	// `async` only: how many of a node's values a child may leave unanswered when it steps; or `unbounded`.
	Staleness Staleness `yaml:"staleness" choices:"unbounded"`
	// `pc-e` only: the size of an error value's step, between 0 and 2.
	ErrorRate float64 `yaml:"error_rate" jsonschema:"exclusiveMinimum=0,exclusiveMaximum=2"`
	// `pc-alm` only: how fast the multipliers follow the errors.
	// Default: `1`.
	DualRate *float64 `yaml:"dual_rate,omitempty" jsonschema:"minimum=0"`
	// Above 0, each step adds noise, so that values sample exp(−energy/temperature) under `pc`, `eqprop` or `stdp`; see
	// docs/energy-networks.md. Every node then takes exactly `steps` steps, and a tolerance or a momentum above 0 is
	// refused.
	Temperature float64 `yaml:"temperature,omitempty" jsonschema:"minimum=0"`
	// How strongly the outputs are nudged toward their data, under `pc` and in an energy network. It may be negative, but not 0.
	// Default: `1`; `0.25` in an energy network.
	Beta *float64 `yaml:"beta,omitempty"`
	// `centered` draws the sign of `beta` for each batch.
	// Default: `fixed`.
	Nudge string `yaml:"nudge,omitempty" choices:"fixed centered"`
	// The most that one node takes in the nudged phase.
	// Default: that of `steps`.
	NudgedSteps *int `yaml:"nudged_steps,omitempty" jsonschema:"minimum=0"`
}

// Learning says how parameters change.
type Learning struct {
	// How a gradient becomes an update.
	Optimizer string `yaml:"optimizer" choices:"sgd adam adamw"`
	// The optimizer's step size.
	Rate float64 `yaml:"rate" jsonschema:"exclusiveMinimum=0"`
	// `cosine` takes the rate down to 0 at the end of the run.
	Schedule string `yaml:"schedule" choices:"constant cosine"`
	// The fraction of the run over which the rate first rises from 0.
	Warmup float64 `yaml:"warmup" jsonschema:"minimum=0,exclusiveMaximum=1"`
	// Added to the gradient under `sgd` and `adam`; decoupled under `adamw`.
	WeightDecay float64 `yaml:"weight_decay" jsonschema:"minimum=0"`
	// Rows per update; an epoch's last batch may be shorter.
	// Default: 128; for a file of under 1,024 training rows, an eighth of them.
	Batch int `yaml:"batch,omitempty" jsonschema:"minimum=1"`
	// Passes over the training rows.
	Epochs int `yaml:"epochs" jsonschema:"minimum=1"`
}

// NewExperiment returns the default settings, which lack only data.
func NewExperiment() *Experiment {
	return &Experiment{
		Precision: "float32",
		Network: Topology{
			Hidden: []int{128, 128}, Activation: "silu", Form: "post", HiddenLoss: "squared", HiddenLossWeight: 100,
		},
		Algorithm: "pc", Runtime: "live",
		Inference: Inference{Schedule: "async", Rate: Auto, Momentum: Auto, Tolerance: Auto, Steps: 1000, ErrorRate: 0.5},
		Learning:  Learning{Optimizer: "adam", Rate: 1e-3, Schedule: "constant", Epochs: 10},
	}
}
