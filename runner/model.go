package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/modelfile"
	"github.com/settle-sim/settle/internal/predictions"
	"github.com/settle-sim/settle/internal/runfolder"
	"github.com/settle-sim/settle/internal/score"
	"github.com/settle-sim/settle/tensor"
)

// Model is a trained run, open for predictions. It needs neither the run's data nor its workers. Use it from one
// goroutine at a time, and close it.
type Model struct {
	network *Network
	// preprocessing reads tables. After inline rows it only names the columns.
	preprocessing *dataset.Preprocessing
	table         predictions.Table
	incomplete    int      // batches of CompleteFile that hit the step limit
	notes         []string // on the last table
	edited        []string // how the inference in experiment.yaml differs from the model's
}

// OpenModel starts the network that the run in dir has saved last, in this process and without simulated faults.
func OpenModel(ctx context.Context, dir string) (*Model, error) {
	if err := tensor.CheckEnvironment(); err != nil {
		return nil, &InputError{Message: err.Error()}
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, &InputError{Where: dir, Message: "no such folder; name the folder of a run"}
	}
	refuse := func(err error) error { return &InputError{Message: err.Error()} }
	saved, err := runfolder.OpenModel(dir)
	if err != nil {
		return nil, refuse(err)
	}
	defer saved.Close()
	settings, err := config.LoadModel(saved.Experiment, saved.Path, filepath.Join(dir, "experiment.yaml"))
	if err != nil {
		return nil, err
	}
	n, err := describeSaved(ctx, settings, saved)
	if err != nil {
		return nil, err
	}
	if err := n.start(ctx); err != nil {
		return nil, err
	}
	if err := n.assign(saved, refuse); err != nil {
		n.Close()
		return nil, err
	}
	m := &Model{network: n, preprocessing: saved.Preprocessing, edited: settings.Edited}
	m.table = predictions.New(n.graph, n.outputs, n.experiment.Precision == "float32")
	if m.preprocessing == nil {
		m.preprocessing = predictions.InlineColumns(n.graph, n.outputs)
	}
	return m, nil
}

// describeSaved returns the network of a run's settings, without data and not yet started.
func describeSaved(ctx context.Context, settings *config.Model, saved *modelfile.File) (*Network, error) {
	e, file, preprocessing := settings.Experiment, saved.Path, saved.Preprocessing
	e.Data, e.Network.Load = Data{Train: file, Task: e.Data.Task, ValidationFraction: Unset}, "" // The file is never read.
	e.Runtime, e.Simulation, e.Workers = "live", Simulation{}, Workers{}
	resolved, err := config.Resolve(e)
	if err != nil {
		return nil, err
	}
	data, inline := &source{task: resolved.Data.Task, widths: map[string]int{}}, settings.Inline
	if preprocessing != nil {
		data.file = &dataset.Data{Task: data.task, Preprocessing: *preprocessing}
		for _, encoding := range preprocessing.Nodes {
			data.widths[encoding.Node] = encoding.Width()
		}
	} else if len(inline) == 0 {
		return nil, &InputError{Where: file, Message: "it does not say how its data was read; restore it as the run wrote it"}
	}
	for name, node := range inline {
		data.widths[name] = node.Width
	}
	n := &Network{experiment: resolved, log: runfolder.NewLog(), source: data, train: set{len: rowsPerEvaluation}, onlyPredicts: true}
	if err := n.buildGraph(ctx, n.train.len, saved); err != nil {
		return nil, err
	}
	if err := cmp.Or(n.findOutputs(), n.sizeBatches()); err != nil {
		return nil, err
	}
	for i := range n.outputs {
		if node, ok := inline[n.outputs[i].Name]; ok {
			n.outputs[i].Kind = inlineKind(node)
		}
	}
	return n, nil
}

func inlineKind(node config.InlineNode) score.Kind {
	switch {
	case node.Classes:
		return score.OneHot
	case node.Flags:
		return score.Flags
	}
	return score.Quantities
}

// Close stops the actors.
func (m *Model) Close() { m.network.Close() }

// Classes names the columns of y, if it is a class read from a file.
func (m *Model) Classes() []string { return m.network.Classes() }

// ClassesOf is [Model.Classes] for any output.
func (m *Model) ClassesOf(node string) []string { return m.network.ClassesOf(node) }

// Predict is [Network.Predict].
func (m *Model) Predict(ctx context.Context, inputs map[string]Rows) (map[string]Rows, error) {
	return m.network.Predict(ctx, inputs)
}

// PredictTable is [Model.Predict] for rows of cells as a file would hold them, under the given column names.
func (m *Model) PredictTable(ctx context.Context, names []string, rows [][]string) (map[string]Rows, error) {
	chunk, err := m.preprocessing.Encode(names, rows, dataset.StreamOptions{Notify: m.hearNotes()})
	if err != nil {
		return nil, dataFault(err)
	}
	return m.predictChunk(ctx, chunk, "rows", 0)
}

// PredictFile passes the predictions for a data file to yield, a batch at a time and in the file's order. Columns are
// matched by name and read as in training. A table of text takes constant memory.
func (m *Model) PredictFile(ctx context.Context, path string, yield func(map[string]Rows) error) error {
	done := 0
	return dataFault(m.preprocessing.Stream(ctx, path, dataset.StreamOptions{Rows: m.network.testBatch, Notify: m.hearNotes()}, func(chunk *dataset.Chunk) error {
		outputs, err := m.predictChunk(ctx, chunk, path, done)
		if err != nil {
			return err
		}
		done += chunk.Rows
		return yield(outputs)
	}))
}

func dataFault(err error) error {
	if fault, ok := errors.AsType[*InputError](err); ok {
		return &InputError{Message: fault.Message}
	}
	return err
}

func (m *Model) predictChunk(ctx context.Context, chunk *dataset.Chunk, table string, done int) (map[string]Rows, error) {
	s, err := m.chunkSet(chunk, table, done)
	if err != nil {
		return nil, err
	}
	return m.network.predictSet(ctx, &s)
}

// chunkSet takes rows that follow done others of the named table.
func (m *Model) chunkSet(chunk *dataset.Chunk, table string, done int) (set, error) {
	n := m.network
	s := set{len: chunk.Rows, memory: make([]Rows, len(n.graph.Nodes)), table: table, before: done}
	for k, encoding := range m.preprocessing.Nodes {
		if values := chunk.Nodes[k]; values.Rows > 0 {
			i, _ := n.graph.Index(encoding.Node)
			s.memory[i] = rowsOf(values)
		}
	}
	return s, n.refuseWildCell(&s, indices(s.len), largestNumber(n.experiment))
}

// Notes says how the last table was read, and which of its cells were missing or unknown.
func (m *Model) Notes() []string { return m.notes }

// hearNotes starts those of another table.
func (m *Model) hearNotes() func(string) {
	m.notes = nil
	return func(note string) { m.notes = append(m.notes, note) }
}

// Warnings says what casts doubt on the predictions so far.
func (m *Model) Warnings() []string { return slices.Concat(m.edited, m.unsettledWarnings()) }

func (m *Model) unsettledWarnings() []string {
	n := m.network
	if in := &n.experiment.Inference; n.unsettled > 0 && n.experiment.Detects() {
		return []string{fmt.Sprintf("%d of %d batches hit the step limit, and were predicted before equilibrium; "+
			"raise inference.steps from %d in the run's experiment.yaml", n.unsettled, n.predicted, in.Steps)}
	}
	if completion := n.experiment.Completion(); m.incomplete > 0 && n.experiment.Traits().FixedSteps {
		return []string{fmt.Sprintf("%d of %d batches hit the step limit, and were completed before equilibrium; after %s, that limit is pc's default of %d",
			m.incomplete, n.predicted, n.experiment.Algorithm, completion.Inference.Steps)}
	}
	return n.timingWarnings()
}

// Complete is [Network.Complete].
func (m *Model) Complete(ctx context.Context, given map[string]Rows) (*Completion, error) {
	return m.network.Complete(ctx, given)
}

// CompleteFile is [Model.PredictFile] with [Model.Complete]: missing cells and absent columns are free, and targets are
// held where the file has them. It yields the values of every node.
func (m *Model) CompleteFile(ctx context.Context, path string, yield func(map[string]Rows) error) error {
	n, reader, done := m.network, *m.preprocessing, 0
	if reader.Order == nil { // Columns have names, and so any may be absent, as a target's may.
		reader.Nodes = slices.Clone(reader.Nodes)
		for k := range reader.Nodes {
			reader.Nodes[k].Target = true
		}
	}
	options := dataset.StreamOptions{Rows: n.testBatch, Targets: true, KeepMissing: true, Notify: m.hearNotes()}
	return dataFault(reader.Stream(ctx, path, options, func(chunk *dataset.Chunk) error {
		s, err := m.chunkSet(chunk, path, done)
		if err != nil {
			return err
		}
		if done == 0 && !slices.ContainsFunc(chunk.Nodes, func(m tensor.Matrix[float64]) bool { return hasValue(m.Data) }) {
			return &InputError{Where: path, Message: "its first rows have no value in any of the model's columns; name the columns as in training"}
		}
		c, err := n.completeSet(ctx, s)
		if err != nil {
			return err
		}
		done += chunk.Rows
		n.predicted++
		if c.Status != Equilibrium {
			n.unsettled++
			m.incomplete++
		}
		n.unscale(c.Values)
		for k := range reader.Nodes {
			e, given := &reader.Nodes[k], rowsOf(chunk.Nodes[k])
			mapCells(e, given, original)
			overlay(c.Values[e.Node], given)
		}
		return yield(c.Values)
	}))
}

// original inverts a scaling, to the short number that a file held if rounding has blurred it.
func original(s dataset.Scaling, z float64) float64 {
	if s.Apply(0) == z {
		return 0
	}
	v := s.Invert(z)
	for _, digits := range [...]int{8, 12, 15} {
		if short, err := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64); err == nil && s.Apply(short) == z {
			return short
		}
	}
	return v
}

// WriteCSV writes the predictions for a data file as `settle predict` does: a header, and a row for each of the file's.
// After an error, w holds whole rows.
func (m *Model) WriteCSV(ctx context.Context, w io.Writer, path string) error {
	return m.table.WriteCSV(w, func(yield func(map[string]Rows) error) error { return m.PredictFile(ctx, path, yield) })
}

// WriteCompletedCSV writes what `settle predict --complete` does: the columns of [Model.WriteCSV], and then the model's
// own, from [Model.CompleteFile].
func (m *Model) WriteCompletedCSV(ctx context.Context, w io.Writer, path string) error {
	table := m.table.WithData(m.preprocessing)
	return table.WriteCSV(w, func(yield func(map[string]Rows) error) error { return m.CompleteFile(ctx, path, yield) })
}
