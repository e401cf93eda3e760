// Package dataset turns the files that an experiment's data section names into sets of rows: it decides what each
// column is for, splits the rows, and fills batches with their normalised values.
//
// A table (read.go, over package table) or a folder of images (images.go) becomes samples, which keep their own units.
// They have a block for each [Binding], that is, for each node that the file clamps. A [Set] is a list of their rows,
// and [Fill] applies a block's [Encoding] as it copies them into a batch.
package dataset

import (
	"github.com/settle-sim/settle/internal/setting"
	"github.com/settle-sim/settle/internal/table"
)

// The values of Spec.Task.
const (
	Classification = "classification"
	Regression     = "regression"
	Density        = "density" // there is no target
)

// Quantities is a Binding.Task: regression for a column of numbers, and otherwise classification.
const Quantities = "quantities"

// Mixed is the Data.Task of targets of both kinds.
const Mixed = "mixed"

// The nodes that a file clamps by default.
const Input, Output = "x", "y"

// The values of Spec.Normalize.
const (
	None      = "none"      // as in the file
	Unit      = "unit"      // the training rows span 0…1
	Symmetric = "symmetric" // the training rows span −1…1
	Standard  = "standard"  // the training rows have mean 0 and variance 1
)

// The values of Spec.Split.
const (
	Random  = "random"
	Ordered = "ordered" // the latest rows are held out
)

// Form says how a table is written.
type Form = table.Form

// DefaultTestFraction is the share of rows held out where there is no test set.
const DefaultTestFraction = 0.2

// Spec is an experiment's data section. Zero values ask for the defaults.
type Spec struct {
	Train, Test        string   // a built-in name, a table or a folder of images
	TestFraction       *float64 // of Train, where there is no test set
	ValidationFraction float64  // of the rows that the test split leaves
	SplitSeed          uint64
	Split              string
	Missing            []string // codes that stand for a missing cell
	Target, Ignore     []string // column names, or numbers from 1
	Keep, Categories   []string // columns that are features whatever they look like, and that are categories
	Form               Form
	Task, Normalize    string
	Limit              int       // use only the first rows of Train, before any split
	Bindings           []Binding // default: Input's features and, unless the task is density, Output's target
	// FirstReading reads files as the first release did, so that its runs go on with the rows that they began with.
	FirstReading bool
}

// Binding gives some of a table's columns to a node.
type Binding struct {
	Node string
	// Target says that the columns are classes or standardised quantities, and not normalised features.
	Target bool
	// Columns are names, or numbers from 1. Without any, a target is Spec.Target or else the last column left over, and
	// features are all the columns left over.
	Columns []string
	Key     string // the setting that gave Columns
	Task    string // of a target, in place of Spec.Task
	// Flags lets several target columns of 0s and 1s be labels, even if Task does not ask for classification.
	Flags bool
	// Probabilities says that the loss takes only numbers from 0 to 1.
	Probabilities bool
}

// Data is a loaded data set. It is never changed, so goroutines may share it.
type Data struct {
	Train, Validation, Test *Set // nil when absent
	Task, Normalize         string
	Split                   string // empty under Spec.FirstReading
	Hash                    string // of the samples in use, whatever their file's name, compression or split
	Preprocessing           Preprocessing
	Rows                    int      // of Spec.Train that are in use, before any split
	Columns                 []Report // of a table
	Bytes                   int      // of memory, without what is mapped from files

	oneClass error
}

func refuse(key, format string, args ...any) error { return setting.Refuse(key, format, args...) }
