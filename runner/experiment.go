package runner

import (
	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/setting"
)

// The settings. Each has a field for each of its keys, which [Keys] and docs/experiments.md describe.
type (
	// Experiment holds the settings that a user has chosen. Its methods are Override, Vary and HoldOut.
	Experiment = config.Experiment
	// Data says where the rows come from: Train or Inline.
	Data = config.Data
	// Topology is the network section: any graph if it has Nodes, and otherwise the chain x, h1, h2, …, y.
	Topology = config.Topology
	// Node is one node of a graph.
	Node = config.Node
	// Connection says which units of a parent feed which of a node's.
	Connection = config.Connection
	// Inference says how values settle.
	Inference = config.Inference
	// Signals says how coarsely nodes tell each other of changes.
	Signals = config.Signals
	// Learning says how parameters change.
	Learning = config.Learning
	// Simulation describes the conditions of a simulated run.
	Simulation = config.Simulation
	// Edge changes the conditions between some nodes.
	Edge = config.Edge
	// Incident is one of simulation.events: a pause, a lesion or a cut, or its end.
	Incident = config.Incident
	// Distribution says how a simulated time is drawn around its mean. It has a Name and a Shape.
	Distribution = config.Distribution
	// Workers says where the nodes run: on Local processes, on the workers at Addresses, or on those of a host File.
	Workers = config.Workers
	// Sizes lists the units of a chain's hidden nodes.
	Sizes = config.Sizes
	// Number is a setting that is a number from 0 up, or [Auto].
	Number = config.Number
	// Staleness is a count from 0 up, or [Unbounded].
	Staleness = config.Staleness
	// Bias is a node's bias: absent if Off, and otherwise learned, starting from Values or zeros.
	Bias = config.Bias
	// Rows is a matrix: a row per sample for values, and a row per unit for weights.
	Rows = config.Rows
	// Vector is a list of numbers.
	Vector = config.Vector
	// Key describes one key of an [Experiment].
	Key = config.Key
)

// InputError is a mistake in an experiment or its data. It has the fields Where ("file:line" or the override), Key,
// and Message, which includes the fix.
type InputError = setting.Error

const (
	// Unset marks as not chosen a number for which 0 is a choice, such as Steps, Tolerance or Patience.
	Unset = config.Unset
	// Auto lets each node choose a setting from what it knows locally.
	Auto = config.Auto
	// Unbounded lets a node step without waiting for its children.
	Unbounded = config.Unbounded
	// MaxLocalWorkers is the most processes that a network starts.
	MaxLocalWorkers = config.MaxLocalWorkers
)

// NewExperiment returns an experiment in which nothing is chosen. It lacks only data to run, and
// [Network.Settings] then shows the defaults.
func NewExperiment() *Experiment { return config.NewExperiment() }

// Load reads an experiment from a YAML or JSON file. Paths in it are relative to the file.
func Load(file string) (*Experiment, error) { return config.Load(file) }

// Parse reads an experiment from YAML or JSON text, which errors call by name.
func Parse(text []byte, name string) (*Experiment, error) { return config.Parse(text, name) }

// Keys lists the keys of an [Experiment], each before those inside it.
func Keys() []Key { return config.Keys() }

// Schema returns the JSON Schema of an experiment file, with the names that have been registered so far. It checks
// each key alone; [Build] also checks how they fit together.
func Schema() ([]byte, error) { return config.Schema() }
