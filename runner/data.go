package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/settle-sim/settle/internal/config"
	"github.com/settle-sim/settle/internal/dataset"
	"github.com/settle-sim/settle/internal/suggest"
	"github.com/settle-sim/settle/netbuild"
)

// set is some samples: a part of a file, or rows in memory.
type set struct {
	len    int
	file   *dataset.Set
	nodes  []int  // the graph's node for each of the file's encodings
	memory []Rows // indexed like the graph's nodes
	gaps   bool   // NaN cells, and nodes without rows, are free

	// Messages name the table that rows in memory come from, and count the rows before them.
	table  string
	before int
}

func fileSet(s *dataset.Set) set { return set{len: s.Len(), file: s} }

// source is an experiment's data, before there is a graph to bind it to.
type source struct {
	file   *dataset.Data // nil for inline rows
	inline map[string]Rows
	widths map[string]int // by clamped node
	task   string         // may be empty for inline rows
}

func openData(ctx context.Context, e *config.Resolved) (*source, error) {
	d := &e.Data
	spec, err := e.DataSpec()
	if err != nil {
		return nil, err
	}
	if d.Train == "" {
		s := &source{inline: d.Inline, widths: map[string]int{}, task: spec.Task}
		for _, name := range slices.Sorted(maps.Keys(d.Inline)) {
			rows := d.Inline[name]
			if len(rows) == 0 || len(rows[0]) == 0 {
				return nil, e.Refuse("data.inline."+name, "has no values; give a row per sample, as in [[1, 2], [3, 4]]")
			}
			s.widths[name] = len(rows[0])
		}
		return s, nil
	}
	file, err := dataset.Load(ctx, spec, d.Notify)
	if err != nil {
		return nil, e.Locate(err)
	}
	s := &source{file: file, task: file.Task, widths: map[string]int{}}
	for _, encoding := range file.Preprocessing.Nodes {
		s.widths[encoding.Node] = encoding.Width()
	}
	return s, nil
}

// checkClasses refuses to train on one class, unless a loaded model knows the others.
func (s *source) checkClasses(e *config.Resolved) error {
	if s.file == nil || e.Network.Load != "" {
		return nil
	}
	return e.Locate(s.file.CheckClasses())
}

// rows counts the training samples.
func (s *source) rows() (count int) {
	if s.file != nil {
		return s.file.Train.Len()
	}
	for _, rows := range s.inline {
		count = max(count, len(rows))
	}
	return count
}

// bytes is the memory that a file's data take.
func (s *source) bytes() float64 {
	if s.file == nil {
		return 0
	}
	return float64(s.file.Bytes)
}

// describe says what the settings need to know of the data, of which that many rows are for training.
func (s *source) describe(rows int) config.Source {
	described := config.Source{Rows: rows, Task: s.task, Clamped: map[string]config.Clamp{}}
	if s.file != nil {
		described.Normalize, described.Split = s.file.Normalize, s.file.Split
	}
	for name, width := range s.widths {
		clamp := config.Clamp{Width: width, Loss: s.defaultLoss(name)}
		if e := s.encoding(name); e != nil && e.Image != nil && (len(e.Image.Shape) == 2 || len(e.Image.Shape) == 3) {
			clamp.Shape = e.Image.Shape
		}
		if given := s.inline[name]; len(given) > 0 && s.task == "" && !slices.ContainsFunc(given, hasValue) {
			clamp.Loss = "" // Free cells do not tell classes from numbers.
		}
		described.Clamped[name] = clamp
	}
	return described
}

// encoding returns how a file's values become the named node's, or nil.
func (s *source) encoding(name string) *dataset.Encoding {
	if s.file == nil {
		return nil
	}
	return s.file.Preprocessing.Of(name)
}

// hash identifies the training samples.
func (s *source) hash() string {
	if s.file != nil {
		return s.file.Hash
	}
	h := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(s.inline)) {
		fmt.Fprintf(h, "%q %d %d", name, len(s.inline[name]), s.widths[name])
		for _, row := range s.inline[name] {
			_ = binary.Write(h, binary.LittleEndian, row) // a hash takes any write
		}
	}
	return fmt.Sprintf("sha256:%x", h.Sum(nil))
}

// bindData sets n's training, validation and test sets.
func (n *Network) bindData() (err error) {
	if file := n.source.file; file != nil {
		n.train, n.validation, n.test = fileSet(file.Train), fileSet(file.Validation), fileSet(file.Test)
		var nodes []int
		for _, encoding := range file.Preprocessing.Nodes {
			i, _ := n.graph.Index(encoding.Node)
			nodes = append(nodes, i)
		}
		n.train.nodes, n.validation.nodes, n.test.nodes = nodes, nodes, nodes
		return nil
	}
	data := &n.experiment.Data
	if n.train, err = n.memorySet("data.inline", data.Inline, (*netbuild.Node).NeedsData, true); err != nil {
		return err
	}
	if n.test = n.train; len(data.InlineTest) > 0 {
		n.test, err = n.memorySet("data.inline_test", data.InlineTest, (*netbuild.Node).NeedsData, true)
	}
	return err
}

// memorySet checks that byName has as many rows for every needed node, and that they fit it. With gaps, NaN is free.
func (n *Network) memorySet(key string, byName map[string]Rows, needed func(*netbuild.Node) bool, gaps bool) (set, error) {
	s, first := set{memory: make([]Rows, len(n.graph.Nodes)), table: key}, ""
	var names []string
	for i := range n.graph.Nodes {
		if node := &n.graph.Nodes[i]; needed(node) {
			names = append(names, node.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if i, ok := n.graph.Index(name); !ok || n.graph.Nodes[i].Hidden() && !needed(&n.graph.Nodes[i]) {
			return s, n.experiment.Refuse(key+"."+name, "no clamped node has this name; %s", suggest.Fix(name, names))
		}
	}
	for _, name := range names {
		i, _ := n.graph.Index(name)
		rows := byName[name]
		if err := n.checkRows(key+"."+name, rows, n.graph.Nodes[i].Size, gaps); err != nil {
			return s, err
		}
		s.gaps = s.gaps || gaps && slices.ContainsFunc(rows, hasGap)
		first, s.len, s.memory[i] = cmp.Or(first, name), cmp.Or(s.len, len(rows)), rows
		if len(rows) != s.len {
			return s, n.experiment.Refuse(key+"."+name, "has %d rows and %s has %d; give each node a row per sample",
				len(rows), first, s.len)
		}
	}
	return s, nil
}

// checkRows refuses rows that are absent, of another width, or not finite at the network's precision.
func (n *Network) checkRows(key string, rows Rows, width int, gaps bool) error {
	e, largest := n.experiment, math.MaxFloat64
	if e.Precision == "float32" {
		largest = math.MaxFloat32
	}
	if len(rows) == 0 {
		return e.Refuse(key, "has no rows; give at least one, of %d values", width)
	}
	for r, row := range rows {
		if len(row) != width {
			return e.Refuse(key, "row %d has %d values; give %d in every row", r+1, len(row), width)
		}
		if c := slices.IndexFunc(row, func(v float64) bool { return math.Abs(v) > largest || math.IsNaN(v) && !gaps }); c >= 0 {
			return e.Refuse(key, "row %d, column %d is %v; use a number that is finite in %s", r+1, c+1, row[c], e.Precision)
		}
	}
	return nil
}
