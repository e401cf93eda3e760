// Package config turns text into settings, and settings into a graph. A setting travels one way: from text to an
// [Experiment], which holds only what the user chose, to a [Resolved], which adds the defaults, to the graph.
//
// A key is one field of Experiment or of a section. Its comment is its meaning, and may end in "Default: …" for what a
// tag cannot say. These tags give the check, the schema, the reference and shell completion:
//
//	yaml     its name
//	default  its value when unset, as YAML; Resolve and BuildGraph change those that depend on something
//	range    the interval of a number, or of each number in a list
//	choices  names, registries such as @algorithms, and @files or @formulas if it takes those too
//	zero     "chosen" if 0 is a choice, so that it takes Unset to be unset
//	drawn    the field that holds its distribution, if it is a time that may be drawn; see drawn.go
//	only     the condition in check.go without which it has no effect
//
// After a change, run go generate ./internal/config.
package config

//go:generate go test -run TestMeaningsAreCurrent -update
//go:generate go test ../../docs -run TestReference -update
